package check

import (
	"slices"

	"github.com/optbench/optbench/results"
)

// A GapKind is a reason for having no comparison.
type GapKind string

// The kinds of gap.
const (
	// SideFailed means that a side failed or was skipped. It sets Variant, Status, and Detail to the reason.
	SideFailed GapKind = "side-failed"
	// SideMissing means that the table lacks one of the two cells.
	SideMissing GapKind = "side-missing"
	// RowMissing means that the run does not have the workload.
	RowMissing GapKind = "row-missing"
	// CounterUnavailable means that an event could not be counted. It sets Metric, and Detail to the cause.
	CounterUnavailable GapKind = "counter-unavailable"
	// MetricMissing means that the cell has no samples of Metric.
	MetricMissing GapKind = "metric-missing"
	// IdleThreshold means that a threshold is set on Metric, which no cell has.
	IdleThreshold GapKind = "idle-threshold"
	// Swamped means that most of the time goes on starting the process.
	Swamped GapKind = "swamped"
	// ZeroBase means that there is no ratio, because Metric is zero for Variant.
	ZeroBase GapKind = "zero-base"
	// OtherCPUs means that the two files were measured on different CPUs. It sets Models.
	OtherCPUs GapKind = "other-cpus"
	// OtherInputs means that two revisions differ only in their inputs. Detail names one such input.
	OtherInputs GapKind = "other-inputs"
	// OnlyOld and OnlyNew mean that only one side has the cell, or the Metric if that is set.
	OnlyOld GapKind = "only-old"
	OnlyNew GapKind = "only-new"
)

// A Gap says why there is no comparison. Its kind tells which fields are set.
type Gap struct {
	Kind    GapKind
	Variant string
	Status  results.Status
	Metric  results.Metric
	// Detail is as the run recorded it.
	Detail string
	Models []string
}

// problem says why a pair has no numbers in any unit. It returns nil if both sides ran.
func (p pair) problem() *Gap {
	sides := []*results.Cell{p.other(), p.cell}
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
			return &Gap{Kind: CounterUnavailable, Metric: p.unit.Metric(), Detail: c.Unavailable}
		}
	}
	return &Gap{Kind: MetricMissing, Metric: p.unit.Metric()}
}
