package results

import (
	"strconv"

	"github.com/optbench/optbench/stats"
)

// An Explanation says why one build of a workload differs from another. "Of"
// is the variant and "Vs" its baseline. Times are seconds an execution, or an
// iteration where Sampling says so.
type Explanation struct {
	// Workload is a row's name, which for a benchmark starts with that of its suite.
	Workload string
	Of, Vs   Side
	// Status is OK, or else that of the build or execution that failed, and
	// then nothing below Log is set.
	Status Status
	Reason string
	Log    string
	// Summary is three plain sentences: how much, where, and what changed there.
	Summary []string
	// Culprit is the function that Summary names as having most of the difference, or "".
	Culprit string
	// Plan judged the metrics. Its confidence is also that of all the intervals
	// of Functions and Loops at once.
	Plan stats.Plan
	// Identical says that both load the same code and data.
	Identical bool

	// Metrics come from executions that were not sampled. The first is the one
	// on which the workload is judged.
	Metrics []MetricChange
	// Sampling is nil if no functions are compared, and Summary or Notes then says why.
	Sampling *Sampling
	// Functions and Loops have the likeliest cause first.
	Functions []FunctionTime
	Loops     []LoopTime
	Stacks    []Stack
	Decisions []Decision
	// Edits has what differs in the source of two revisions, in the order of Functions.
	Edits []SourceEdit
	// Sections and Symbols have the largest change first.
	Sections, Symbols []SizeChange
	// Assembly is nil unless a hot function's code differs.
	Assembly *Assembly

	// Inferences are what the measurements suggest, and do not prove.
	Inferences []string
	// Measured, unless nil, is the table of its times, whose notes come first.
	Measured *Workload
	// Notes say what could not be had, and what weakens the rest.
	Notes []string
}

// Hide rewrites the text that quotes errors and commands, before a report is written.
func (e *Explanation) Hide(hide func(string) string) {
	for i := range e.Notes {
		e.Notes[i] = hide(e.Notes[i])
	}
}

// A Side is one of the two builds of an explanation.
type Side struct {
	Variant string
	// Binary is the program that was timed.
	Binary string
	// Altered says that debug information or remarks changed the machine code,
	// so that the build that was sampled is not quite the one that was timed.
	Altered bool
}

// A MetricChange compares the medians of one unit.
type MetricChange struct {
	// Name is the unit's label, or the name of a metric that the program reported.
	Name   string
	Unit   Unit
	Of, Vs float64
	stats.Comparison
}

// Sampling says how the samples were taken.
type Sampling struct {
	// Rounds is the number of executions of each build.
	Rounds  int
	Samples int
	// Period is the mean CPU time between two samples.
	Period float64
	// PerIteration says that times are of one iteration of a benchmark's timing loop.
	PerIteration bool
	// Total is the time of all functions together.
	Total TimeChange
}

// A TimeChange compares the mean CPU time that two builds spend in some code.
type TimeChange struct {
	Of, Vs float64
	// Difference is Of less Vs.
	Difference stats.Interval
	Verdict    stats.Verdict
}

// A Place is a line of source. Its file is relative to the workload's folder
// if it lies there, and empty if unknown.
type Place struct {
	File string
	Line int
	// Removed marks a line that only the baseline's revision has. All others are
	// numbered as in the variant's.
	Removed bool
}

func (p Place) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Removed:
		return p.File + ":" + strconv.Itoa(p.Line) + " (old)"
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// A FunctionTime is the time of a source function's own code, wherever it was
// inlined or cloned, with that of the library code and system calls under it.
type FunctionTime struct {
	// Name is demangled. One in brackets, such as "[kernel]", is no function.
	Name string
	Place
	TimeChange
	// Within lists the library functions that hold much of the time.
	Within []LibraryTime
}

// A LibraryTime is the part of a function's time that a library's code took.
type LibraryTime struct {
	Name   string
	Of, Vs float64
}

// A LoopTime is the part of a function's time that a loop of its source took,
// less that of the loops inside it.
type LoopTime struct {
	Function string
	Place
	// Text is the loop's first line.
	Text string
	TimeChange
}

// A Stack is a chain of calls, with the time that each build spent at its end.
// Inlined calls are frames like any other, so both builds have the same stacks.
type Stack struct {
	// Frames has the outermost first. Direct recursion is one frame.
	Frames []string
	Of, Vs float64
}

// An Optimisation is something that a compiler may or may not do to some code.
type Optimisation string

// The optimisations that an explanation compares.
const (
	VectorisedLoop  Optimisation = "loop vectorised"
	VectorisedBlock Optimisation = "statements vectorised"
	InlinedCall     Optimisation = "call inlined"
)

// A Decision is an optimisation of hot code that only one build has.
type Decision struct {
	Kind Optimisation
	// Only is the variant that has it.
	Only string
	Place
	// Function holds the place, and Callee is what an inlined call calls.
	Function, Callee string
	// Remark is the compiler's report of it, and Refusal the other build's
	// reason against. Either may be empty.
	Remark, Refusal string
	// Of and Vs are the times of the loop, the line, or the callee when called there.
	Of, Vs float64
}

// A SourceEditKind says what a revision did to some source.
type SourceEditKind string

// The kinds of edit. EditedOutside is one to a file's macros, types, data or declarations.
const (
	EditedFunction  SourceEditKind = "edited"
	AddedFunction   SourceEditKind = "added"
	RemovedFunction SourceEditKind = "removed"
	EditedOutside   SourceEditKind = "outside functions"
)

// A SourceEdit is a difference in source, other than one of comments or spacing.
type SourceEdit struct {
	Kind SourceEditKind
	// Function is empty, and the place has no line, for EditedOutside.
	Function string
	Place
}

// A SizeChange compares the bytes of a section or function.
type SizeChange struct {
	Name   string
	Of, Vs int64
}

// An Assembly is a function's hot machine code in both builds, side by side.
type Assembly struct {
	Function string
	Rows     []AssemblyRow
}

// An AssemblyRow pairs two instructions. One that a build lacks is zero, and a
// row that lacks both stands for code that is left out.
type AssemblyRow struct {
	Of, Vs Instruction
	// Differs ignores registers and addresses.
	Differs bool
}

// An Instruction is one line of a disassembly.
type Instruction struct {
	Text string
	// Label is set if a jump leads here. Jump is the label that this one leads to, with which its text ends.
	Label, Jump string
	// Line is that of the function's source, or 0.
	Line int
	// Share is its part of the build's samples. A timer mostly stops just
	// after the instruction that was slow.
	Share float64
}
