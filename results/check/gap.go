package check

import (
	"slices"

	"github.com/optbench/optbench/results"
)

// A GapKind is a reason for having no comparison.
type GapKind string

// The kinds of gap.
const (
	// SideFailed has the Variant, its Status, and its reason as the Detail.
	SideFailed GapKind = "side-failed"
	// SideMissing is that of a table that lacks one of the two cells.
	SideMissing GapKind = "side-missing"
	// RowMissing is that of a row that the run does not have.
	RowMissing GapKind = "row-missing"
	// CounterUnavailable has the Metric, and the cause as the Detail.
	CounterUnavailable GapKind = "counter-unavailable"
	// MetricMissing has the Metric that a row was not measured in.
	MetricMissing GapKind = "metric-missing"
	// IdleThreshold has the Metric that a threshold is set on, and that no row has.
	IdleThreshold GapKind = "idle-threshold"
	// Swamped is that of a time that is mostly the start of a process.
	Swamped GapKind = "swamped"
	// ZeroBase has the Metric that is zero for the Variant, which leaves no ratio.
	ZeroBase GapKind = "zero-base"
	// OtherCPUs has the Models that two files were measured on.
	OtherCPUs GapKind = "other-cpus"
	// OtherInputs is that of two revisions with the same code. Its Detail is an input that differs.
	OtherInputs GapKind = "other-inputs"
	// OnlyOld and OnlyNew are those of a row, or of its Metric, that only one side has.
	OnlyOld GapKind = "only-old"
	OnlyNew GapKind = "only-new"
)

// A Gap says why there is no comparison. Its kind tells which fields are set.
type Gap struct {
	Kind    GapKind
	Variant string
	Status  results.Status
	Metric  string
	// Detail is as the run recorded it.
	Detail string
	Models []string
}

// problem says why a pair has no numbers at all, or gives nil.
func (p pair) problem() *Gap {
	sides := []*results.Cell{p.table.Cell(p.against), p.cell}
	for _, c := range sides {
		if facts := p.table.Facts(c); c != nil && facts.Status != results.OK {
			return &Gap{Kind: SideFailed, Variant: c.Variant, Status: facts.Status, Detail: facts.Reason}
		}
	}
	if slices.Contains(sides, nil) {
		return &Gap{Kind: SideMissing}
	}
	return nil
}

// absence says why a pair has no comparison.
func (p pair) absence() *Gap {
	if problem := p.problem(); problem != nil {
		return problem
	}
	for _, c := range p.table.Counters {
		if c.Unit == p.unit && c.Unavailable != "" {
			return &Gap{Kind: CounterUnavailable, Metric: p.unit.Label(), Detail: c.Unavailable}
		}
	}
	return &Gap{Kind: MetricMissing, Metric: p.unit.Label()}
}
