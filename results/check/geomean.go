package check

import (
	"math"
	"slices"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// geomeans gates each variant's mean over its rows, where small harms add up.
func (g gating) geomeans() {
	type group struct{ variant, baseline, metric string }
	var order []group
	members := map[group][]Finding{}
	metrics := []string{results.PrimaryMetric}
	for _, t := range g.Geomeans {
		if !slices.Contains(metrics, t.Metric) {
			metrics = append(metrics, t.Metric)
		}
	}
	for _, f := range g.Findings {
		for _, metric := range metrics {
			if f.Change == nil || f.accepted || !(f.Change.Ratio.Center > 0) ||
				UnitOf(f.pair.table, metric) != f.Unit ||
				harm(f.pair, f.Change).either {
				continue
			}
			key := group{f.Variant, f.Baseline, metric}
			if members[key] = append(members[key], f); len(members[key]) == 1 {
				order = append(order, key)
			}
		}
	}
	for _, key := range order {
		if limit, gated := g.geomeanLimit(key.metric, members[key]); gated {
			g.geomean(members[key], limit)
		}
	}
	// Those were measured for the geomean alone.
	g.Findings = slices.DeleteFunc(
		g.Findings,
		func(f Finding) bool { return math.IsInf(f.Limit, 1) && f.Outcome == Passed },
	)
}

// geomeanLimit is by default half of what the rows are allowed.
func (g gating) geomeanLimit(metric string, rows []Finding) (limit float64, gated bool) {
	var allowed, widening float64
	for _, f := range rows {
		allowed += f.Limit / float64(len(rows))
		if f.pair.table.Unpaired {
			margin, _ := g.nightly(f.pair)
			widening += margin / float64(len(rows))
		}
	}
	limit, gated = allowed/2, len(rows) >= geomeanRows
	for _, t := range g.Geomeans {
		if t.Metric == metric {
			limit, gated = t.Limit, !t.Off
		}
	}
	// A night that is slow for one benchmark may be so for all, and then does not average out.
	return max(limit, widening), gated
}

func (g gating) geomean(rows []Finding, limit float64) {
	first := rows[0]
	f := Finding{
		CellName: results.CellName{Variant: first.Variant},
		Rows:     len(rows),
		Baseline: first.Baseline,
		Unit:     first.Unit,
		Limit:    limit,
	}
	pairs, changes, fresh := make(
		[]pair,
		len(rows),
	), make(
		[]*compare.Change,
		len(rows),
	), make(
		[]*compare.Change,
		len(rows),
	)
	var lacking []int
	for i, row := range rows {
		pairs[i], changes[i], fresh[i] = row.pair, row.Change, row.Change
		if row.Unit != f.Unit || row.pair.table.HigherIsBetter {
			f.Unit = results.Time
		}
		if row.pair.varies(row.Change) {
			var enough bool
			if fresh[i], enough = g.fresh(row.pair, min(row.Limit, maxMargin)); !enough {
				lacking = append(lacking, i)
			}
		}
	}
	mean := meanCost(stats.Plan{Margin: limit}, pairs, changes)
	f.Change = &compare.Change{Comparison: mean, Paired: first.Change.Paired}
	switch f.Outcome = (harmed{Interval: mean.Ratio, total: mean.Total}).against(limit); {
	case f.Outcome == Undecided && !g.awaitsRows():
		g.sharpen(pairs, changes)
	case f.Outcome != Regressed:
	case lacking == nil && meanCost(stats.Plan{}, pairs, fresh).Ratio.Lo > 1:
	default:
		if lacking == nil {
			g.sharpen(pairs, changes)
		}
		if !g.awaitsRows() {
			for _, i := range lacking {
				g.need(pairs[i], changes[i], Need{Confirm: pairs[i].unit})
			}
		}
		f.Outcome, f.Note = Undecided, "it looks regressed, but fresh rounds have not confirmed that"
	}
	g.Findings = append(g.Findings, f)
}

// awaitsRows reports whether a live run has yet to reach some of its tables.
func (j *Judge) awaitsRows() bool {
	return slices.ContainsFunc(j.run.Workloads, func(w *results.Workload) bool {
		return w.Parent == "" && !w.Unpaired && w.Rounds == 0 &&
			slices.ContainsFunc(w.Cells, func(c *results.Cell) bool { return c.Status == results.OK })
	})
}

// meanCost combines rows, each turned so that lower is better.
func meanCost(plan stats.Plan, pairs []pair, changes []*compare.Change) stats.Comparison {
	costs := make([]stats.Comparison, len(pairs))
	for i, c := range changes {
		costs[i] = cost(pairs[i], c)
	}
	if len(costs) == 1 {
		return costs[0]
	}
	return plan.Geomean(costs)
}
