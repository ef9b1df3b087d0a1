// Package matrix reads a matrix file and expands it into cells.
package matrix

import (
	"cmp"
	"io/fs"
	"path"
	"regexp"
	"slices"

	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/results"
)

// A Matrix is a validated matrix file. Its lists are in declared order.
type Matrix struct {
	// Path is the file as the user named it, and Dir its absolute folder.
	Path, Dir string
	Compilers []*Compiler
	FlagSets  []*FlagSet
	Workloads []*Workload
	Measure   Measure
	Claims    []DeclaredClaim
	Gate      results.Gate

	// If baseline has no compiler, each compiler is compared with its own build of the baseline's flag set.
	baseline Variant
	excludes exclusions
	// declared finds compilers and flag sets by name, and workloads does the same for workloads.
	declared  *declarations
	workloads map[string]*Workload
	// options and revision are what the file was read with, and top holds its keys as they are written.
	options  Options
	revision *Revision
	top      map[string]node
}

// A Compiler is a toolchain as the user named it.
type Compiler struct {
	Name string
	// CC is a path or a name on PATH. CXX and FC are empty unless the user gave them.
	CC, CXX, FC string
	Flags       []string
	// Exec is the emulator that runs its programs, if any.
	Exec []string
}

// ProjectFlags names the flag set that leaves a workload's own flags alone.
const ProjectFlags = "project"

// A FlagSet is one way to build.
type FlagSet struct {
	Name string
	// nameInMatrix is Name without the revision's suffix. It is empty in a flag set of the working tree.
	nameInMatrix string
	// Parts holds the names of the flag set and axis values that were crossed to make this set, if any were.
	Parts  []string
	Flags  []string
	Stages []StageWord
	// Variables are set for its builds, its training and its commands.
	Variables Variables `json:",omitempty"`
	// Project keeps the workload's own LTO and profile flags in force.
	Project bool
	// Control marks a set that optbench adds. It has the extra flags that the original's stages need, but not
	// the stages.
	Control bool
	// Asked marks a control that the user named, and that therefore stands by itself.
	Asked bool
	// Late holds flags for the final build alone. Sets that differ only in Late share their profiles.
	Late []string
	// BuildSlot gives such sets separate build folders, so that they can be built at once. Each slot has its own
	// training run.
	BuildSlot int
	// Exceptions holds the source files that are compiled differently, by their names in Sources.
	Exceptions map[string]Exception
}

// plainName returns the name without the suffix of a revision.
func (f *FlagSet) plainName() string { return cmp.Or(f.nameInMatrix, f.Name) }

// An Exception is how one source file is compiled, unlike the rest.
type Exception struct {
	// Flags follow the set's own.
	Flags []string
	// With Limited, clang runs only its first Passes on the file's IR.
	Limited bool
	Passes  int
}

// A StageWord is "+name" or "+name=argument".
type StageWord struct{ Name, Argument string }

// A Workload is a program and the ways to run it.
type Workload struct {
	Name string
	// Its files are in Dir, which is absolute, or else embedded in Files.
	Dir   string
	Files fs.FS
	// Revision, unless nil, has the files that are used in place of the files in Dir.
	Revision *Revision
	// Comparison is nil unless the workload is compared with another revision; see [Workload.Compare].
	Comparison *RevisionDiff
	// Shared holds patterns for the files that git ignores and all revisions may take from the working tree.
	Shared []string
	// Sources has its patterns expanded. Paths are relative to the folder.
	Sources                []string
	CFlags, CXXFlags, Libs []string
	FFlags                 []string `json:",omitempty"`
	// Binary, relative to the folder, takes the place of Sources. Build makes
	// it, or else it is there already.
	Binary string
	Build  cmdline.Command

	Rows []Row
	// Train is empty if the rows' commands serve for training.
	Train []cmdline.Command
	// Stdin is a file, for commands that name none.
	Stdin string
	// Env holds NAME=VALUE, with variables not yet expanded.
	Env []string
	// Variables is empty except in the copy that [Workload.Under] returns.
	Variables Variables `json:",omitempty"`
	// Setup runs once in a fresh copy of the folder, Prepare before each execution.
	Setup, Prepare []cmdline.Command
	// ExitCodes holds the statuses of success, beside 0.
	ExitCodes []int
	Output    Output
	Metrics   Metrics
	// Serve is nil unless the program is a server.
	Serve   *Server
	Measure Measure

	// missing says that the workload's files are not in its revision.
	missing bool
	// shared holds the paths that Shared matches, and aboveShared holds their parent folders.
	shared, aboveShared Paths
	// entry holds the workload's keys as they are written. corpus names its built-in program, if it is one.
	entry  map[string]node
	corpus string
}

// OwnFlags returns all of the workload's own flags, whichever language or step they are for.
func (w *Workload) OwnFlags() []string { return slices.Concat(w.CFlags, w.CXXFlags, w.FFlags, w.Libs) }

// A Row is a command that gets a row in the tables.
type Row struct {
	// Name is the workload's, or "workload/command" for a named command.
	Name    string
	Command cmdline.Command
	// Benchmarks narrows what a program that times itself is measured on.
	Benchmarks BenchmarkFilter
}

// Output says when two executions gave the same answer.
type Output struct {
	// Ignore matches text to drop from each line.
	Ignore []*regexp.Regexp
	// Tolerance is the relative difference that numbers may have.
	Tolerance float64
	// Files are compared as well as stdout.
	Files []string
	// Check, if set, judges an execution in place of the comparison.
	Check cmdline.Command
}

// A Variant is a compiler with a flag set: a column of a table.
type Variant struct {
	Compiler *Compiler
	FlagSet  *FlagSet
}

func (v Variant) String() string { return v.Compiler.Name + "/" + v.FlagSet.Name }

// WithoutRevision returns the name that the same variant has in the working tree.
func (v Variant) WithoutRevision() string { return v.Compiler.Name + "/" + v.FlagSet.plainName() }

// A Cell is one build: a variant of a workload.
type Cell struct {
	Workload *Workload
	Variant
	Baseline Variant
	// Rows holds the workload's rows that were selected.
	Rows []Row
}

func (c Cell) String() string { return c.Variant.String() + " on " + c.Workload.Name }

// A Language is what a source file is written in.
type Language int

// The languages. NotSource stands for any other file.
const (
	NotSource Language = iota
	C
	CXX
	Assembly
	Fortran
)

var languages = map[string]Language{
	".c": C, ".cc": CXX, ".cpp": CXX, ".cxx": CXX, ".c++": CXX, ".C": CXX, ".CPP": CXX, ".s": Assembly, ".S": Assembly,

	".f": Fortran, ".for": Fortran, ".ftn": Fortran, ".fpp": Fortran,
	".F": Fortran, ".FOR": Fortran, ".FTN": Fortran, ".FPP": Fortran,
	".f90": Fortran, ".f95": Fortran, ".f03": Fortran, ".f08": Fortran,
	".F90": Fortran, ".F95": Fortran, ".F03": Fortran, ".F08": Fortran,
}

// LanguageOf tells a file's language by its name, as compilers do.
func LanguageOf(file string) Language { return languages[path.Ext(file)] }

// Extensions lists the extensions of the language's source files.
func (l Language) Extensions() (extensions []string) {
	for extension, language := range languages {
		if language == l {
			extensions = append(extensions, extension)
		}
	}
	slices.Sort(extensions)
	return extensions
}
