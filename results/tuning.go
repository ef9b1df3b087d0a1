package results

import (
	"time"

	"github.com/optbench/optbench/stats"
)

// A Tuning is what a search for the best build found.
type Tuning struct {
	// Metric is what it searched for, as the user named it.
	Metric   Metric
	Baseline TunedBuild
	// Best is the search's choice, or nil if it found nothing but the baseline. Only Proof says whether Best is
	// better.
	Best   *TunedBuild
	Ending TuningEnd
	// Proof is a fresh run of Best against Baseline, or nil if there was none.
	Proof *Run
	// OtherInputs names the rows of Proof that the search never measured. NoOtherInput names the workloads that
	// have no such row.
	OtherInputs  []string
	NoOtherInput []MissingInput
	// UntimedInputs names further rows, which were too slow for more than a check of their output.
	UntimedInputs []string
	// Shares says what each part of Best contributes. It is measured in separate rounds.
	Shares []FlagShare
	Faults []TuningFault

	// Trials lists the builds that were measured, in order. Their figures are rough, and flatter the best.
	Trials []Trial
	// Candidates counts all builds that were tried. Unchanged counts the builds that needed no timing, since their
	// hot code had been timed already.
	Candidates, Unchanged int
	// Took is the wall time of this search, and Earlier is the wall time of the searches that it resumed.
	Took, Earlier time.Duration
	// Enough estimates the time that the search needs, if it ended with TooLittleTime.
	Enough  time.Duration
	Exports []*Export
}

// A TunedBuild is a variant that a search names.
type TunedBuild struct {
	Variant, Compiler string
	// Flags is its flag set, as a matrix takes it.
	Flags string
}

// A TuningEnd says how a search ended.
type TuningEnd string

// These are the ways in which a search ends.
const (
	Completed     TuningEnd = "completed"
	Interrupted   TuningEnd = "interrupted"
	TooLittleTime TuningEnd = "too-little-time"
)

// A MissingInput says why a workload was confirmed only on what was searched on.
type MissingInput struct {
	Workload string
	// Status is empty if the workload has no other input, and OK if that input was too slow to be timed. Otherwise
	// it is the baseline's status on that input.
	Status Status
}

// A FlagShare is what one part of a winner does.
type FlagShare struct {
	// Flags is empty for the part that is the compiler, level and stages, which is compared with the baseline. For
	// any other part, the winner is compared with itself without these flags.
	Flags []string
	Ratio stats.Interval
}

// A TuningFault is a build that failed where the baseline does not.
type TuningFault struct {
	TunedBuild
	Workload string
	Status   Status
	Reason   string
	// InBuild says that a tool failed, and not the program.
	InBuild bool
	// Smallest says that none of its flags or stages can be taken away.
	Smallest bool
	// Asked says that it has a flag which the user named or allowed.
	Asked bool
}

// A Trial is one build that a search measured.
type Trial struct {
	TunedBuild
	// At is how long the search had gone on.
	At time.Duration
	// Cost is its metric over the baseline's, turned so that lower is better. Time and Code are such ratios too.
	Cost, Time, Code float64
	// Led says that it became the best so far.
	Led bool
	// Shippable says that it is a level with its stages, or has only flags that were seen to matter.
	Shippable bool
}
