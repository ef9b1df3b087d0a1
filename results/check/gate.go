package check

import (
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

// An Outcome is the result of one finding, or of a whole gate.
type Outcome string

// The outcomes, the most severe first. A whole gate is Regressed, Unmeasured, Undecided or Passed.
const (
	Regressed  Outcome = "regressed"
	Unmeasured Outcome = "unmeasured"
	Undecided  Outcome = "unresolved"
	Accepted   Outcome = "accepted"
	New        Outcome = "new"
	Passed     Outcome = "passed"
)

var bySeverity = []Outcome{Regressed, Unmeasured, Undecided, Accepted, New, Passed}

// A GateResult is a judged [results.Gate].
type GateResult struct {
	*results.Gate
	Verdict Outcome
	Ground  Ground
	// Findings has the most severe first.
	Findings []Finding
	Warnings []Warning
	// Named holds the edits of the matrix that the verdict must name. They are the
	// stored edits, and any limits that the new side's matrix has raised.
	Named results.Edits
}

// A Finding is a gate's conclusion about one metric of one cell, or about a geomean.
type Finding struct {
	// CellName has no workload if the finding is about a geomean.
	results.CellName
	// Rows is the number of findings that a geomean is over, and 0 otherwise.
	Rows     int
	Baseline string
	Unit     results.Unit
	// Limit is the regression that was allowed, such as 0.02.
	Limit float64
	// Change is nil if there is no comparison, and Gap then says why.
	Change  *compare.Change
	Gap     *Gap
	Outcome Outcome
	// Improved says that the finding passed, and is also shown to be better.
	Improved bool
	Notes    []Note

	// pair is zero for a geomean, and for a finding that has no metric.
	pair pair
	// accepted says that an acceptance raised its limit.
	accepted bool
}

func newFinding(p pair) Finding {
	return Finding{CellName: p.name(), Baseline: p.against, Unit: p.unit, pair: p}
}

// JudgeGate decides a run's gate. The noise is used for unpaired samples, and may be nil.
func JudgeGate(run *results.Run, noise Noise) *GateResult {
	var j Judge
	j.open(run)
	g := newGating(&j, noise)
	g.judgeAll()
	g.result.conclude(run)
	return g.result
}
