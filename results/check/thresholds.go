package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

// nightly gives how far a pair moves between two nights and not within either,
// and what that is known from. It is 0 for what is counted exactly.
func (g gating) nightly(p pair) (margin float64, source string) {
	old, now := p.table.Cell(p.against).Samples[p.unit], p.cell.Samples[p.unit]
	counted := p.unit != p.table.Primary() && len(old) > 2 && compare.Constant(old) && compare.Constant(now)
	if p.table.Meaning(p.unit).Exact || counted {
		return 0, ""
	}
	nights := 0
	if g.noise != nil {
		margin, nights = g.noise(p.table, p.unit)
	}
	if margin == 0 {
		return unknownNoise, "for want of history"
	}
	return margin, "from " + compare.Plural(nights, "night") + " of history"
}

// idleThresholds finds those on a metric that no row has, which would guard nothing.
func (g gating) idleThresholds() {
	for _, t := range slices.Concat(g.Thresholds, g.Geomeans) {
		covered := slices.ContainsFunc(
			g.Findings,
			func(f Finding) bool { return t.Covers(f.CellName) && f.Change != nil },
		)
		used := slices.ContainsFunc(g.Findings, func(f Finding) bool {
			return f.pair.table != nil && f.Outcome != New && t.Covers(f.CellName) &&
				UnitOf(f.pair.table, t.Metric) == f.Unit
		})
		// What a program reports is known only now, so no typing mistake was caught before.
		if row, _, part := strings.Cut(t.Workload, "/"); part && !t.Off && g.reportsButNot(row, t.Scope) {
			g.Warnings = append(g.Warnings, fmt.Sprintf("no benchmark matches %q, which has a threshold", t.Workload))
		}
		if covered && !used && !t.Off {
			g.Findings = append(g.Findings, Finding{
				CellName: results.CellName{
					Workload: cmp.Or(t.Workload, "all workloads"),
				},
				Unit:    results.Unit(t.Metric),
				Limit:   t.Limit,
				Outcome: Unmeasured,
				Note:    "a threshold is set on " + t.Metric + ", which nothing measured",
			})
		}
	}
}

// reportsButNot says whether a workload has reported benchmarks, and none in the scope.
func (g gating) reportsButNot(workload string, scope results.Scope) bool {
	return slices.ContainsFunc(g.run.Workloads, func(w *results.Workload) bool {
		return w.Parent != "" && !w.Unpaired && results.MatchesName(workload, w.Parent)
	}) && !slices.ContainsFunc(g.run.Workloads, func(w *results.Workload) bool { return scope.Covers(results.CellName{Workload: w.Name}) })
}
