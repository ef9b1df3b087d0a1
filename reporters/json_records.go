package reporters

import (
	"time"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// The types in this file are the public form of a run's records. They are copied field by
// field, so that a field which is added to a stored record is not printed until it is added here.

type jsonRun struct {
	ID        string            `json:"id"`
	Started   time.Time         `json:"started"`
	Version   string            `json:"version"`
	Matrix    string            `json:"matrix"`
	Commit    string            `json:"commit,omitempty"`
	Dirty     bool              `json:"dirty,omitempty"`
	Seed      uint64            `json:"seed"`
	Host      jsonHost          `json:"host"`
	Compilers []jsonCompiler    `json:"compilers"`
	Plan      jsonPlan          `json:"plan"`
	Lanes     int               `json:"lanes,omitempty"`
	Gate      *jsonGateRules    `json:"gate,omitempty"`
	Claims    []jsonStatedClaim `json:"claims,omitempty"`
	Sides     *jsonRevisions    `json:"sides,omitempty"`
	Inputs    jsonInputs        `json:"inputs,omitzero"`
	Shard     *jsonShard        `json:"shard,omitempty"`
	Shards    []jsonJoinedShard `json:"shards,omitempty"`
	RunID     string            `json:"run_id,omitempty"`
	Finished  bool              `json:"finished"`
	Sources   []string          `json:"sources,omitempty"`
}

func newJSONRun(r *results.Run) jsonRun {
	return jsonRun{
		ID:        r.ID,
		Started:   r.Started,
		Version:   r.Version,
		Matrix:    r.Matrix,
		Commit:    r.Commit,
		Dirty:     r.Dirty,
		Seed:      r.Seed,
		Host:      newJSONHost(r.Host),
		Compilers: convertAll(r.Compilers, newJSONCompiler),
		Plan:      newJSONPlan(r.Plan),
		Lanes:     r.Lanes,
		Gate:      convertOptional(r.Gate, newJSONGateRules),
		Claims:    convertAll(r.Claims, newJSONStatedClaim),
		Sides:     convertOptional(r.Sides, newJSONRevisions),
		Inputs:    jsonInputs{r.Inputs.Matrix, r.Inputs.Sources},
		Shard:     convertOptional(r.Shard, newJSONShard),
		Shards:    convertAll(r.Shards, newJSONJoinedShard),
		RunID:     r.RunID,
		Finished:  r.Finished,
		Sources:   r.Sources,
	}
}

type jsonHost struct {
	Name     string `json:"name"`
	Arch     string `json:"arch"`
	CPU      string `json:"cpu"`
	CPUs     int    `json:"cpus"`
	Kernel   string `json:"kernel"`
	Governor string `json:"governor"`
}

func newJSONHost(h results.Host) jsonHost {
	return jsonHost{h.Name, h.Arch, h.CPU, h.CPUs, h.Kernel, h.Governor}
}

type jsonCompiler struct {
	Name    string `json:"name"`
	Path    string `json:"path"`
	Version string `json:"version"`
	Linker  string `json:"linker"`
	Digest  string `json:"digest,omitempty"`
}

func newJSONCompiler(c results.Compiler) jsonCompiler {
	return jsonCompiler{c.Name, c.Path, c.Version, c.Linker, c.Digest}
}

type jsonPlan struct {
	Margin      float64 `json:"margin"`
	Confidence  float64 `json:"confidence"`
	Comparisons int     `json:"comparisons"`
	Sequential  bool    `json:"sequential"`
}

func newJSONPlan(p stats.Plan) jsonPlan {
	return jsonPlan{p.Margin, p.Confidence, p.Comparisons, p.Sequential}
}

type jsonInputs struct {
	Matrix  string `json:"matrix"`
	Sources string `json:"sources"`
}

type jsonShard struct {
	Index    int            `json:"index"`
	Count    int            `json:"count"`
	RunID    string         `json:"run_id,omitempty"`
	Split    string         `json:"split"`
	AllRows  int            `json:"all_rows,omitempty"`
	Rows     map[string]int `json:"rows,omitempty"`
	Variants map[string]int `json:"variants,omitempty"`
}

func newJSONShard(s results.Shard) jsonShard {
	return jsonShard{s.Index, s.Count, s.RunID, s.Split, s.AllRows, s.Rows, s.Variants}
}

type jsonJoinedShard struct {
	Index      int                `json:"index"`
	State      results.ShardState `json:"state"`
	ID         string             `json:"id,omitempty"`
	Host       jsonHost           `json:"host,omitzero"`
	Superseded int                `json:"superseded,omitempty"`
}

func newJSONJoinedShard(s results.JoinedShard) jsonJoinedShard {
	return jsonJoinedShard{s.Index, s.State, s.ID, newJSONHost(s.Host), s.Superseded}
}

type jsonWorkload struct {
	Name           string             `json:"name"`
	Command        string             `json:"command"`
	Plan           jsonPlan           `json:"plan"`
	CPUs           []int              `json:"cpus,omitempty"`
	LoadCPUs       []int              `json:"load_cpus,omitempty"`
	Counters       []jsonCounter      `json:"counters,omitempty"`
	SelfTimed      bool               `json:"self_timed,omitempty"`
	Parent         string             `json:"parent,omitempty"`
	Unit           results.Unit       `json:"unit,omitempty"`
	HigherIsBetter bool               `json:"higher_is_better,omitempty"`
	Layouts        int                `json:"layouts,omitempty"`
	LayoutSpans    []jsonLayoutSpan   `json:"fewer_layouts,omitempty"`
	StartUp        float64            `json:"start_up,omitempty"`
	Throttled      string             `json:"throttled,omitempty"`
	Unpaired       bool               `json:"unpaired,omitempty"`
	Done           bool               `json:"done,omitempty"`
	Notes          []string           `json:"notes,omitempty"`
	NoteKinds      []results.NoteKind `json:"note_kinds,omitempty"`
	// Interference is nil unless the workload had rounds while other lanes were running.
	Interference *jsonInterference `json:"interference,omitempty"`
}

func newJSONWorkload(w *results.Table, interference *jsonInterference) jsonWorkload {
	return jsonWorkload{
		Name:           w.Name,
		Command:        w.Command,
		Plan:           newJSONPlan(w.Plan),
		CPUs:           w.CPUs,
		LoadCPUs:       w.LoadCPUs,
		Counters:       convertAll(w.Counters, newJSONCounter),
		SelfTimed:      w.SelfTimed,
		Parent:         w.Parent,
		Unit:           w.Unit,
		HigherIsBetter: w.HigherIsBetter,
		Layouts:        w.Layouts,
		LayoutSpans:    convertAll(w.LayoutSpans, newJSONLayoutSpan),
		StartUp:        w.StartUp,
		Throttled:      w.Throttled,
		Unpaired:       w.Unpaired,
		Done:           w.Done,
		Notes:          storedTexts(w.Notes, len(w.CPUs)),
		NoteKinds:      convertAll(w.Notes, noteKind),
		Interference:   interference,
	}
}

func noteKind(n results.Note) results.NoteKind { return n.Kind }

type jsonCounter struct {
	Unit        results.Unit `json:"unit"`
	UserOnly    bool         `json:"user_only,omitempty"`
	Named       bool         `json:"named,omitempty"`
	Unavailable string       `json:"unavailable,omitempty"`
}

func newJSONCounter(c results.Counter) jsonCounter {
	return jsonCounter{c.Unit, c.UserOnly, c.Named, c.Unavailable}
}

type jsonLayoutSpan struct {
	Before  int `json:"before"`
	Layouts int `json:"layouts"`
}

func newJSONLayoutSpan(s results.LayoutSpan) jsonLayoutSpan {
	return jsonLayoutSpan{s.Before, s.Layouts}
}

// A jsonCellRecord is what was recorded of a cell, without the numbers that are computed from its samples.
type jsonCellRecord struct {
	Workload      string               `json:"workload"`
	Variant       string               `json:"variant"`
	Command       string               `json:"command,omitempty"`
	Flags         []string             `json:"flags,omitempty"`
	Revision      string               `json:"revision,omitempty"`
	Layouts       int                  `json:"layouts,omitempty"`
	Baseline      string               `json:"baseline"`
	Control       string               `json:"control,omitempty"`
	Role          results.Role         `json:"role,omitempty"`
	Status        results.Status       `json:"status"`
	Reason        string               `json:"reason"`
	Log           string               `json:"log,omitempty"`
	LogFile       string               `json:"log_file,omitempty"`
	Binary        string               `json:"binary"`
	Cached        bool                 `json:"cached"`
	Stages        []jsonStage          `json:"stages"`
	Identity      string               `json:"identity,omitempty"`
	Commands      []string             `json:"commands,omitempty"`
	Differs       string               `json:"output_differs,omitempty"`
	ChangedInputs []string             `json:"changed_inputs,omitempty"`
	EqualInputs   string               `json:"equal_inputs,omitempty"`
	Unobserved    string               `json:"unobserved,omitempty"`
	Suspected     map[results.Unit]int `json:"suspected,omitempty"`
	Notes         []string             `json:"notes,omitempty"`
	NoteKinds     []results.NoteKind   `json:"note_kinds,omitempty"`
}

func newJSONCellRecord(c *results.Cell) jsonCellRecord {
	return jsonCellRecord{
		Workload:      c.Workload,
		Variant:       c.Variant,
		Command:       c.Command,
		Flags:         c.Flags,
		Revision:      c.Revision,
		Layouts:       c.Layouts,
		Baseline:      c.Baseline,
		Control:       c.Control,
		Role:          c.Role,
		Status:        c.Status,
		Reason:        c.Reason,
		Log:           c.Log,
		LogFile:       c.LogFile,
		Binary:        c.Binary,
		Cached:        c.Cached,
		Stages:        orEmpty(convertAll(c.Stages, newJSONStage)),
		Identity:      c.Identity,
		Commands:      c.Commands,
		Differs:       c.Differs,
		ChangedInputs: c.ChangedInputs,
		EqualInputs:   c.EqualInputs,
		Unobserved:    c.Unobserved,
		Suspected:     c.Suspected,
		Notes:         storedTexts(c.Notes, 0),
		NoteKinds:     convertAll(c.Notes, noteKind),
	}
}

type jsonStage struct {
	Name     string   `json:"name"`
	Applied  bool     `json:"applied"`
	Evidence string   `json:"evidence"`
	Added    []string `json:"added,omitempty"`
}

func newJSONStage(s results.Stage) jsonStage {
	return jsonStage{s.Name, s.Applied, s.Evidence, s.Added}
}

// convertAll converts each record of a list. A nil list stays nil.
func convertAll[Record, Public any](records []Record, convert func(Record) Public) []Public {
	if records == nil {
		return nil
	}
	converted := make([]Public, len(records))
	for i, record := range records {
		converted[i] = convert(record)
	}
	return converted
}

// convertOptional converts a record that may be nil.
func convertOptional[Record, Public any](record *Record, convert func(Record) Public) *Public {
	if record == nil {
		return nil
	}
	return new(convert(*record))
}
