package results

// An Export is a variant's build, written out to be repeated without optbench.
// Its paths start with the folder as the user named it.
type Export struct {
	Script string
	// Reproduced says that the script, run in a clean copy, made the code and data of optbench's build.
	Reproduced bool
	// Failure, unless nil, says why it did not.
	Failure *ExportFailure

	Workload string
	Variant  string
	Compiler string
	Flags    string
	// Variables holds NAME=value for each variable that the program is measured with, quoted for a shell.
	Variables []string
	// Program is where the script leaves it, in the folder that it runs in.
	Program string
	// Sources, unless empty, is the folder to run the script in, for a workload that has no folder of its own.
	Sources string
	// Binary is optbench's own build, and Profiles the folder of what its stages used, if anything.
	Binary   string
	Profiles string

	// MeasuredIn is the ID of the latest stored run that measured this code. If there is no such run, OtherCodeIn
	// is the ID of the latest run in which the variant had other code.
	MeasuredIn  string
	OtherCodeIn string

	// Trains says that the script can collect its profiles anew. Untrainable names a stage that keeps it from that.
	Trains      bool
	Untrainable string
	// Settings is nil if the workload has no build system that is known.
	Settings *ExportSettings

	// NamesFolder says that the program holds the path at which it was built. That is left out of the comparison.
	NamesFolder bool
	// ByFunctions says that only the functions' names, sizes and order could be compared.
	ByFunctions bool
	// Outside lists the flags that name the workload's folder by its path on this machine.
	Outside []string
}

// An ExportFailure is a build that failed, or made other code.
type ExportFailure struct {
	// Reason and Log are set if the build failed.
	Reason string
	Log    string
	// Differing lists the files whose code or data is not optbench's.
	Differing []string
}

// ExportSettings are a variant's compiler and flags in a build system's own terms.
type ExportSettings struct {
	System string
	File   string
	// Wrapped says that they name the export's wrapper as the compiler, since flags alone did not do.
	Wrapped bool
	// Commands build with them, in the workload's folder.
	Commands   []string
	Reproduced bool
	Failure    *ExportFailure
}
