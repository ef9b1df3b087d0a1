package check

import (
	"slices"
	"strings"

	"github.com/optbench/optbench/results"
)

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
