package check

import (
	"slices"
	"strings"

	"github.com/optbench/optbench/results"
)

// findUnusedThresholds reports the thresholds that guard nothing, which are probably typing mistakes.
// The names of what a program reports are known only after it has run, so the matrix could not be checked for them.
func (g *gating) findUnusedThresholds() {
	for _, t := range slices.Concat(g.result.Thresholds, g.result.Geomeans) {
		if t.Off {
			continue
		}
		if namesNoBenchmark(g.judge.run, t.Scope) {
			g.warn(Warning{Kind: Unmatched, Detail: t.Workload})
		}
		if namesNoMetric(g.result.Findings, t.Scope) {
			g.add(Finding{
				CellName: results.CellName{Workload: t.Workload},
				Unit:     results.Unit(t.Metric),
				Limit:    t.Limit,
				Outcome:  Unmeasured,
				Gap:      &Gap{Kind: IdleThreshold, Metric: t.Metric},
			})
		}
	}
}

// namesNoMetric reports whether a scope covers cells that were compared, but none of them has its metric.
func namesNoMetric(findings []Finding, scope results.Scope) bool {
	isCompared := func(f Finding) bool { return scope.Covers(f.CellName) && f.Change != nil }
	hasMetric := func(f Finding) bool {
		return scope.Covers(f.CellName) && f.pair.table != nil && f.Outcome != New &&
			scope.Metric.In(f.pair.table) == f.Unit
	}
	return slices.ContainsFunc(findings, isCompared) && !slices.ContainsFunc(findings, hasMetric)
}

// namesNoBenchmark reports whether a scope such as "suite/BM_x" names a program that reports benchmarks,
// but none of those benchmarks.
func namesNoBenchmark(run *results.Run, scope results.Scope) bool {
	program, _, namesBenchmark := strings.Cut(scope.Workload, "/")
	isOfProgram := func(w *results.Table) bool {
		return w.Parent != "" && !w.Unpaired && results.MatchesName(program, w.Parent)
	}
	isCovered := func(w *results.Table) bool { return scope.Covers(results.CellName{Workload: w.Name}) }
	return namesBenchmark && slices.ContainsFunc(run.Tables, isOfProgram) &&
		!slices.ContainsFunc(run.Tables, isCovered)
}
