package results

// An Export is a variant's build, written out to be repeated without optbench.
// Its paths start with the folder as the user named it.
type Export struct {
	Script string `json:"script"`
	// Reproduced says that the script, run in a clean copy, made the code and data of optbench's build.
	Reproduced bool `json:"reproduced"`
	// Failure, unless nil, says why it did not.
	Failure *ExportFailure `json:"failure,omitempty"`

	Workload string `json:"workload"`
	Variant  string `json:"variant"`
	Compiler string `json:"compiler"`
	Flags    string `json:"flags"`
	// Variables holds NAME=value for each one that the program is measured with, quoted for a shell.
	Variables []string `json:"variables,omitempty"`
	// Program is where the script leaves it, in the folder that it runs in.
	Program string `json:"program"`
	// Sources, unless empty, is that folder, for a workload that has none of its own.
	Sources string `json:"sources,omitempty"`
	// Binary is optbench's own build, and Profiles the folder of what its stages used, if anything.
	Binary   string `json:"binary"`
	Profiles string `json:"profiles,omitempty"`

	// MeasuredIn is the ID of the latest stored run that measured this code. Without one,
	// OtherCodeIn is that of the latest in which the variant had other code.
	MeasuredIn  string `json:"measured_in,omitempty"`
	OtherCodeIn string `json:"other_code_in,omitempty"`

	// Trains says that the script can collect its profiles anew. Untrainable names a stage that keeps it from that.
	Trains      bool   `json:"trains"`
	Untrainable string `json:"untrainable,omitempty"`
	// Settings is nil if the workload has no build system that is known.
	Settings *ExportSettings `json:"settings,omitempty"`

	// NamesFolder says that the program holds the path at which it was built. That is left out of the comparison.
	NamesFolder bool `json:"names_folder,omitempty"`
	// ByFunctions says that only the functions' names, sizes and order could be compared.
	ByFunctions bool `json:"by_functions,omitempty"`
	// Outside lists the flags that name the workload's folder by its path on this machine.
	Outside []string `json:"outside,omitempty"`
}

// An ExportFailure is a build that failed, or made other code.
type ExportFailure struct {
	// Reason and Log are those of a build that failed.
	Reason string `json:"reason,omitempty"`
	Log    string `json:"log,omitempty"`
	// Differing lists the files whose code or data is not optbench's.
	Differing []string `json:"differing,omitempty"`
}

// ExportSettings are a variant's compiler and flags in a build system's own terms.
type ExportSettings struct {
	System string `json:"system"`
	File   string `json:"file"`
	// Wrapped says that they name the export's wrapper as the compiler, since flags alone did not do.
	Wrapped bool `json:"wrapped"`
	// Commands build with them, in the workload's folder.
	Commands   []string       `json:"commands"`
	Reproduced bool           `json:"reproduced"`
	Failure    *ExportFailure `json:"failure,omitempty"`
}
