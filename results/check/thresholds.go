package check

import (
	"slices"
	"strings"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

// nightly gives how far a pair moves between two nights and not within either,
// and the count of nights that show it. It is 0 for what is counted exactly.
func (g gating) nightly(p pair) (margin float64, nights int) {
	old, now := p.table.Cell(p.against).Samples[p.unit], p.cell.Samples[p.unit]
	counted := p.unit != p.table.Primary() && len(old) > 2 && compare.Constant(old) && compare.Constant(now)
	if p.table.Meaning(p.unit).Exact || counted {
		return 0, 0
	}
	if g.noise != nil {
		margin, nights = g.noise(p.table, p.unit)
	}
	if margin == 0 {
		return unknownNoise, 0
	}
	return margin, nights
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
			g.Warnings = append(g.Warnings, Warning{Kind: Unmatched, Detail: t.Workload})
		}
		if covered && !used && !t.Off {
			g.Findings = append(g.Findings, Finding{
				CellName: results.CellName{Workload: t.Workload},
				Unit:     results.Unit(t.Metric),
				Limit:    t.Limit,
				Outcome:  Unmeasured,
				Gap:      &Gap{Kind: IdleThreshold, Metric: t.Metric},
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
