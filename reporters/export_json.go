package reporters

import (
	"io"

	"github.com/optbench/optbench/results"
)

type jsonExportReport struct {
	Schema int        `json:"schema"`
	Export jsonExport `json:"export"`
}

func (e Export) writeJSON(w io.Writer) error {
	return encodeJSON(w, jsonExportReport{jsonSchema, newJSONExport(*e.Export)})
}

type jsonExport struct {
	Script      string              `json:"script"`
	Reproduced  bool                `json:"reproduced"`
	Failure     *jsonExportFailure  `json:"failure,omitempty"`
	Workload    string              `json:"workload"`
	Variant     string              `json:"variant"`
	Compiler    string              `json:"compiler"`
	Flags       string              `json:"flags"`
	Variables   []string            `json:"variables,omitempty"`
	Program     string              `json:"program"`
	Sources     string              `json:"sources,omitempty"`
	Binary      string              `json:"binary"`
	Profiles    string              `json:"profiles,omitempty"`
	MeasuredIn  string              `json:"measured_in,omitempty"`
	OtherCodeIn string              `json:"other_code_in,omitempty"`
	Trains      bool                `json:"trains"`
	Untrainable string              `json:"untrainable,omitempty"`
	Settings    *jsonExportSettings `json:"settings,omitempty"`
	NamesFolder bool                `json:"names_folder,omitempty"`
	ByFunctions bool                `json:"by_functions,omitempty"`
	Outside     []string            `json:"outside,omitempty"`
}

func newJSONExport(e results.Export) jsonExport {
	return jsonExport{
		Script:      e.Script,
		Reproduced:  e.Reproduced,
		Failure:     convertOptional(e.Failure, newJSONExportFailure),
		Workload:    e.Workload,
		Variant:     e.Variant,
		Compiler:    e.Compiler,
		Flags:       e.Flags,
		Variables:   e.Variables,
		Program:     e.Program,
		Sources:     e.Sources,
		Binary:      e.Binary,
		Profiles:    e.Profiles,
		MeasuredIn:  e.MeasuredIn,
		OtherCodeIn: e.OtherCodeIn,
		Trains:      e.Trains,
		Untrainable: e.Untrainable,
		Settings:    convertOptional(e.Settings, newJSONExportSettings),
		NamesFolder: e.NamesFolder,
		ByFunctions: e.ByFunctions,
		Outside:     e.Outside,
	}
}

type jsonExportFailure struct {
	Reason    string   `json:"reason,omitempty"`
	Log       string   `json:"log,omitempty"`
	Differing []string `json:"differing,omitempty"`
}

func newJSONExportFailure(e results.ExportFailure) jsonExportFailure {
	return jsonExportFailure{
		Reason:    e.Reason,
		Log:       e.Log,
		Differing: e.Differing,
	}
}

type jsonExportSettings struct {
	System     string             `json:"system"`
	File       string             `json:"file"`
	Wrapped    bool               `json:"wrapped"`
	Commands   []string           `json:"commands"`
	Reproduced bool               `json:"reproduced"`
	Failure    *jsonExportFailure `json:"failure,omitempty"`
}

func newJSONExportSettings(e results.ExportSettings) jsonExportSettings {
	return jsonExportSettings{
		System:     e.System,
		File:       e.File,
		Wrapped:    e.Wrapped,
		Commands:   e.Commands,
		Reproduced: e.Reproduced,
		Failure:    convertOptional(e.Failure, newJSONExportFailure),
	}
}
