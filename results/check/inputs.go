package check

import (
	"slices"

	"github.com/optbench/optbench/results"
)

// ChangedInputs sums up the files that a run's programs read, and that differ between its two revisions.
type ChangedInputs struct {
	Files []string
	// Unobserved says that tracing failed, so some of the files are only those that a program might read.
	Unobserved bool
	// Equalled says that the code was also measured on equal inputs.
	Equalled bool
}

// InputsOf returns the changed inputs of a run.
func InputsOf(run *results.Run) (inputs ChangedInputs) {
	for _, w := range run.Tables {
		for _, c := range w.Cells {
			inputs.Files = append(inputs.Files, c.ChangedInputs...)
			inputs.Unobserved = inputs.Unobserved || c.Unobserved != "" && c.ChangedInputs != nil
			inputs.Equalled = inputs.Equalled || c.EqualInputs != ""
		}
	}
	slices.Sort(inputs.Files)
	inputs.Files = slices.Compact(inputs.Files)
	return inputs
}

// Role returns the role of the finding's cell. A geomean has none.
func (f Finding) Role() results.Role {
	if f.pair.table == nil || f.Rows > 0 {
		return ""
	}
	return f.pair.facts().Role
}

// OnlyInputsRegressed reports whether every regressed cell read a changed input, and passed on equal inputs.
func (g *GateResult) OnlyInputsRegressed() bool {
	found := false
	for _, f := range g.Findings {
		if f.Outcome != Regressed || f.Rows > 0 {
			continue
		}
		if f.pair.table == nil {
			return false
		}
		facts := f.pair.facts()
		passedOnEqual := func(other Finding) bool {
			return other.Workload == f.Workload && other.Variant == facts.EqualInputs && other.Unit == f.Unit &&
				other.Outcome == Passed
		}
		// A cell is not run on equal inputs if its code is the same.
		if facts.ChangedInputs == nil || facts.EqualInputs != "" && !slices.ContainsFunc(g.Findings, passedOnEqual) {
			return false
		}
		found = true
	}
	return found
}

// onEqualInputs reports whether a pair is there only to judge the code on equal inputs.
func (p pair) onEqualInputs() bool { return p.facts().Role == results.EqualInputsRole }

// reportedByNeither reports whether a pair on equal inputs is of a benchmark that neither side reports on those inputs.
func (p pair) reportedByNeither() bool {
	baseline := p.other()
	return p.onEqualInputs() && p.table.Parent != "" && baseline != nil &&
		len(p.cell.Samples[p.unit])+len(baseline.Samples[p.unit]) == 0
}

// withEqualInputs returns the pair that compares the same two programs on equal inputs, or p if there is none.
func (p pair) withEqualInputs() pair {
	if p.cell == nil || p.unit.OfBuild() {
		return p
	}
	if equal := p.table.Cell(p.facts().EqualInputs); equal != nil {
		p.cell, p.against = equal, p.table.Facts(equal).Baseline
	}
	return p
}

// inputsAlone returns a gap if the sides of a pair differ only in their inputs, and so say nothing about the code.
func (p pair) inputsAlone() *Gap {
	if p.cell == nil || p.unit.OfBuild() {
		return nil
	}
	if facts := p.facts(); facts.ChangedInputs != nil && facts.EqualInputs == "" {
		return &Gap{Kind: OtherInputs, Detail: facts.ChangedInputs[0]}
	}
	return nil
}
