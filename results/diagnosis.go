package results

import "github.com/optbench/optbench/stats"

// A Culprit is the function that has the largest part of the difference between two builds.
type Culprit struct {
	FunctionTime
	// NameHasPlace says that Name includes the function's place, because other functions have the same name.
	NameHasPlace bool

	Extent Extent
	// Share is the function's part of the difference.
	Share float64
	// ShareOfCPU says that Share is a part of the difference in CPU time, which is unlike that in elapsed time.
	ShareOfCPU bool
	// Loop is the loop that has at least half of the function's change, or nil.
	Loop *LoopTime
	// Callee is the library function that has at least half of the function's change, or "".
	Callee string

	Code CodeChange
	// Decision is set if Code is OptimisedDifferently.
	Decision *Decision
}

// An Extent says how much of a difference a culprit is known to have.
type Extent int

// The extents.
const (
	// AboutShare means that the culprit has about its Share of the difference.
	AboutShare Extent = iota
	// NearlyAll means that it has nearly all of the difference.
	NearlyAll
	// LargestPart means that it seems to have nearly all, but that its interval is too wide to say so.
	LargestPart
	// LargestOfOpposed means that other functions moved the opposite way, so that shares add up to more than one.
	LargestOfOpposed
	// LargestOfCPUTime means that CPU time has less than half of the difference.
	LargestOfCPUTime
	// LargestOverNumbers means that several printed numbers changed, and the samples cannot tell them apart.
	LargestOverNumbers
)

// A CodeChange says how a culprit's code differs between two builds.
type CodeChange int

// The changes. Instructions count as the same if they differ only in registers and addresses.
const (
	// CodeNotCompared means that nothing is known about the code.
	CodeNotCompared CodeChange = iota
	// ForeignCode means that the culprit is the kernel, a library or other code that is not the workload's.
	ForeignCode
	// SourceEdited means that its source differs between two revisions.
	SourceEdited
	// EditedToSameCode means that its source differs, but its instructions are the same.
	EditedToSameCode
	// SourceAdded means that only the newer revision has it.
	SourceAdded
	// OptimisedDifferently means that only one build vectorised or inlined some of it.
	OptimisedDifferently
	// SameCode means that its instructions are the same.
	SameCode
	// CallerDiffers means that its instructions are the same, but not those of the code that it is inlined into.
	CallerDiffers
	// CodeDiffers means that its instructions differ, for no known reason.
	CodeDiffers
	// SampledInOne means that only one build has samples in it.
	SampledInOne
)

// An Obstacle is a reason why comparing the samples of two builds would mislead. Its kind says which fields are set.
type Obstacle struct {
	Kind ObstacleKind
	// Name is the name of a benchmark, or of a printed number.
	Name string
	// Ratio is the change in a printed number, and ExecutionRatio the change in the time of whole executions.
	Ratio, ExecutionRatio float64
	Place                 Place
}

// An ObstacleKind identifies an obstacle.
type ObstacleKind int

// The kinds of obstacle.
const (
	// NoBenchmarkChanged means that the subject is an UnchangedSuite.
	NoBenchmarkChanged ObstacleKind = iota
	// WorkUnknown means that no printed number changed, so nothing shows that both builds do the same work.
	WorkUnknown
	// WorkUnequal means that the time of whole executions did not change as the printed number Name did.
	WorkUnequal
	// UndeclaredSuite means that the matrix takes a Google Benchmark suite for a plain program.
	UndeclaredSuite
	// ManualTime means that the benchmark sets its own time.
	ManualTime
	// RunsWithOther means that the benchmark cannot be run without the benchmark Name.
	RunsWithOther
	// TimingLoopMissed means that too few samples were found in the benchmark's timing loop.
	TimingLoopMissed
	// UntimedThreads means that the benchmark works on threads that Google Benchmark does not time.
	UntimedThreads
	// TimerInDoubt means that too many samples do not show whether the benchmark's timer ran.
	TimerInDoubt
	// UntrackedPause means that the benchmark may stop its timer at Place, in a way that samples cannot follow.
	UntrackedPause
	// NotReproduced means that the benchmark lacks most of the change when it runs by itself.
	NotReproduced
)

// An Inference is a likely cause of a difference, or a way to find it. Its kind says which fields are set.
type Inference struct {
	Kind InferenceKind
	// Variables names environment variables.
	Variables []string
	Decision  *Decision
	Counter   MetricChange
}

// An InferenceKind identifies an inference.
type InferenceKind int

// The kinds of inference.
const (
	// FromVariables says that the builds are equal, and run with different Variables.
	FromVariables InferenceKind = iota
	// FromEdit says that the edit to the culprit is the cause.
	FromEdit
	// FromConstantOrUse says that the culprit was edited, but that at most a constant in its code changed.
	FromConstantOrUse
	// FromUseOrAddress says that the culprit's code is the same, so its calls, data or address must differ.
	FromUseOrAddress
	// FromOptimisation and FromHarmfulOptimisation say that Decision makes its build faster, or slower.
	FromOptimisation
	FromHarmfulOptimisation
	// FromLayout says that link order alone could explain the difference.
	FromLayout
	// FromWaiting says that the cause is waiting or parallelism, because CPU time changed little.
	FromWaiting
	// FromWork and FromStalls say that the instruction count in Counter did, or did not, move with the time.
	FromWork
	FromStalls
	// FromBranches and the kinds up to FromSystemTime say that Counter moved with the time by enough to matter.
	FromBranches
	FromMemory
	FromDataLayout
	FromCodeCache
	FromCodePages
	FromDataPages
	FromFreshMemory
	FromSystemTime
	// TryBisect says that the builds differ only in flags, which a bisection could search.
	TryBisect
)

// An ExplanationNote says what an explanation lacks, or what weakens it. Its kind says which fields are set.
type ExplanationNote struct {
	Kind    ExplanationNoteKind
	Variant string
	// Text is an error's message, or the whole of a VerbatimNote.
	Text string
	// Names holds benchmarks, counters, or pairs of functions one after another.
	Names   []string
	Verdict stats.Verdict
	Share   float64
	Count   int
	// SampledSize and TimedSize are the bytes of code in two builds of Variant.
	SampledSize, TimedSize int64
}

// An ExplanationNoteKind identifies a note on an explanation.
type ExplanationNoteKind int

// The kinds of note.
const (
	// VerbatimNote was worded elsewhere, such as by the checkout of a revision.
	VerbatimNote ExplanationNoteKind = iota
	// HostWasBusy says that other work took up to a Share of the measured time.
	HostWasBusy
	// NotExplained says that the benchmarks in Names have Verdict, and so get no explanation.
	NotExplained
	// NotCounted says that the counters in Names were unavailable, for the reason in Text.
	NotCounted
	// CanSimulate says that simulation could supply the missing instruction count.
	CanSimulate

	// OnlyMetrics, NoSizes, NoSamples and NoAssembly say that a part is missing because of the error in Text.
	OnlyMetrics
	NoSizes
	NoSamples
	NoAssembly
	// NoDebugBuild says that building Variant with debug information failed with the error in Text.
	NoDebugBuild
	// DebugBuildDiffers says that debug information changed the code of Variant.
	DebugBuildDiffers

	// DebugInfoUnreadable says that reading the debug information of Variant failed with the error in Text.
	DebugInfoUnreadable
	// NoDebugInfo says that most samples of a build have no source file.
	NoDebugInfo
	// NoOwnSamples says that no sample of Variant is in a function of the workload.
	NoOwnSamples
	// CallersMissing says that a Share of the time of Variant is in stacks that could not be unwound.
	CallersMissing
	// SamplesLost says that the kernel dropped Count samples of Variant.
	SamplesLost
	// KernelHidden says that the kernel's time changed most, and that this user may not sample the kernel.
	KernelHidden
	// ShortCalls says that time moved between the pairs of caller and callee in Names.
	ShortCalls
	// ReplacedCalls says that one build calls one function of each pair in Names in place of the other.
	ReplacedCalls
	// OneLayoutSampled says that the time is over Count layouts, of which only one was sampled.
	OneLayoutSampled
)
