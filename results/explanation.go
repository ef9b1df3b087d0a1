package results

import (
	"strconv"

	"github.com/optbench/optbench/stats"
)

// An Explanation says why one build of a workload differs from another. Throughout, "Of" is the variant and "Vs" is
// its baseline. Times are seconds per execution, or per iteration if Sampling says so.
type Explanation struct {
	// Workload is a row's name. The name of a benchmark starts with the name of its suite.
	Workload string
	Of, Vs   Side
	// Status is OK unless a build or an execution failed. After a failure, nothing is compared.
	Status Status
	Reason string
	Log    string

	Subject Subject
	// Benchmarks is the number of benchmarks in an UnchangedSuite.
	Benchmarks int
	// Plan judged the metrics. Its confidence also holds for all intervals of Functions and Loops together.
	Plan stats.Plan
	// Identical says that both builds load the same code and data.
	Identical bool
	// Metrics come from executions that were not sampled. The first metric is the one that is explained.
	Metrics []MetricChange

	// Sampling is nil if no functions are compared. Obstacle or Notes then says why.
	Sampling *Sampling
	// Obstacle is nil unless samples could be taken, but would mislead.
	Obstacle *Obstacle
	// Functions and Loops have the likeliest cause first.
	Functions []FunctionTime
	Loops     []LoopTime
	Stacks    []Stack
	Decisions []Decision
	// Edits lists the differences between the source of two revisions, in the order of Functions.
	Edits []SourceEdit
	// Sections and Symbols have the largest change first.
	Sections, Symbols []SizeChange
	// Assembly is nil unless a hot function's code differs.
	Assembly *Assembly

	// Culprit is nil unless one function clearly has a large part of the difference.
	Culprit *Culprit
	// OffCPU says that CPU time clearly changed by less than half as much as the elapsed time.
	OffCPU bool
	// Inferences are what the measurements suggest, but do not prove.
	Inferences []Inference
	// Measured is the table of the unsampled executions, or nil. Reports show its notes first.
	Measured *Table
	// Notes say what is missing, and what weakens the rest.
	Notes []ExplanationNote
}

// A Subject says what an explanation is about.
type Subject int

// The subjects.
const (
	// WholeProgram is the time of a program's executions.
	WholeProgram Subject = iota
	// OneBenchmark is the time per iteration of one benchmark of a Google Benchmark suite.
	OneBenchmark
	// UnchangedSuite is a Google Benchmark suite in which no benchmark clearly changed.
	UnchangedSuite
	// PrintedNumbers are the numbers that patterns found in a program's output.
	PrintedNumbers
)

// Hide rewrites the text that quotes errors and commands, before a report is written.
func (e *Explanation) Hide(hide func(string) string) {
	for i := range e.Notes {
		note := &e.Notes[i]
		note.Text = hide(note.Text)
		note.Variant = hide(note.Variant)
		for j, name := range note.Names {
			note.Names[j] = hide(name)
		}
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

// MetricOf returns the first metric that has a unit, or the zero value if there is none.
func MetricOf(metrics []MetricChange, unit Unit) MetricChange {
	for _, m := range metrics {
		if m.Unit == unit {
			return m
		}
	}
	return MetricChange{}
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
	// Difference is Of minus Vs.
	Difference stats.Interval
	Verdict    stats.Verdict
}

// MovedLike reports whether the time clearly changed, and in the same direction as from vs to of.
func (c TimeChange) MovedLike(of, vs float64) bool {
	return c.Verdict == stats.Worse && of > vs || c.Verdict == stats.Better && of < vs
}

// A Place is a line of source. File is relative to the workload's folder if it lies there, and empty if unknown.
type Place struct {
	File string
	Line int
	// Removed marks a line that only the baseline's revision has.
	// Every other line is numbered as in the variant's revision.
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

// A FunctionTime is the time of a source function's own code, wherever that was inlined or cloned.
// It includes the library code and system calls that the function called.
type FunctionTime struct {
	// Name is demangled. A name in brackets, such as "[kernel]", stands for code that is not one function.
	Name string
	Place
	TimeChange
	// Within lists the library functions that hold much of the time.
	Within []LibraryTime
}

// OtherFunctions is the name under which the functions that are too small for a row are added up.
const OtherFunctions = "[the rest]"

// A LibraryTime is the part of a function's time that a library's code took.
type LibraryTime struct {
	Name   string
	Of, Vs float64
}

// A LoopTime is the part of a function's time that one source loop took, without the loops inside it.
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
	// Frames has the outermost call first. Direct recursion is one frame.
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
	// Function is the function around the place. Callee is set only for an inlined call.
	Function, Callee string
	// Remark is the compiler's report of the optimisation. Refusal is the reason that the other build's compiler gave
	// against it. Either may be empty.
	Remark, Refusal string
	// Of and Vs are the times of the loop, the line, or the callee when called there.
	Of, Vs float64
}

// A SourceEditKind says what a revision did to some source.
type SourceEditKind string

// The kinds of edit. EditedOutside is an edit to a file's macros, types, data or declarations.
const (
	EditedFunction  SourceEditKind = "edited"
	AddedFunction   SourceEditKind = "added"
	RemovedFunction SourceEditKind = "removed"
	EditedOutside   SourceEditKind = "outside functions"
)

// A SourceEdit is a difference in source, other than in comments or spacing.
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

// An AssemblyRow pairs two instructions. An instruction is zero if its build has no counterpart.
// A row in which both are zero stands for code that is left out.
type AssemblyRow struct {
	Of, Vs Instruction
	// Differs ignores registers and addresses.
	Differs bool
}

// An Instruction is one line of a disassembly.
type Instruction struct {
	Text string
	// Label is set if a jump leads here. Jump is the label to which this instruction jumps, and Text ends with it.
	Label, Jump string
	// Line is the instruction's line in the function's source, or 0.
	Line int
	// Share is the instruction's part of the build's samples. A sample usually lands just after the slow instruction.
	Share float64
}
