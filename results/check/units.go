package check

import (
	"iter"

	"github.com/optbench/optbench/results"
)

// UnitOf returns the unit that a metric's name stands for in a table, or "" if the table has no such metric.
// A metric of the process, such as memory, belongs to the program's own table and not to those of the benchmarks
// that it reports. That is so even if the metric was not measured.
func UnitOf(w *results.Workload, metric string) results.Unit {
	if namesPrimary(w, metric) {
		if w.SelfTimed {
			return ""
		}
		return w.Primary()
	}
	for unit := range unitsOf(w) {
		if !unit.Answers(metric) {
			continue
		}
		if w.Parent == "" && w.Tells(unit) {
			return unit
		}
		return ""
	}
	return ""
}

// namesPrimary reports whether a metric's name stands for the unit on which a table is judged.
func namesPrimary(w *results.Workload, metric string) bool {
	if metric == results.PrimaryMetric || metric == results.StartUpMetric {
		return true
	}
	return w.Parent != "" && (w.Unit.Is(metric) || w.Name == w.Parent+"/"+metric)
}

// unitsOf yields a table's units, the standard ones first. It may yield a unit more than once.
func unitsOf(w *results.Workload) iter.Seq[results.Unit] {
	return func(yield func(results.Unit) bool) {
		for _, unit := range results.StandardUnits {
			if !yield(unit) {
				return
			}
		}
		for _, c := range w.Counters {
			if !yield(c.Unit) {
				return
			}
		}
		for _, cell := range w.Cells {
			for unit := range cell.Samples {
				if !yield(unit) {
					return
				}
			}
		}
	}
}
