package check

import (
	"math"
	"slices"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// A meanGroup is the rows of one variant that one geomean is over.
type meanGroup struct {
	metric string
	rows   []Finding
}

func (g gating) meanGroups() (groups []*meanGroup) {
	metrics := []string{results.PrimaryMetric}
	for _, r := range g.rules {
		for _, t := range r.geomeans {
			if !slices.Contains(metrics, t.Metric) {
				metrics = append(metrics, t.Metric)
			}
		}
	}
	type key struct{ variant, baseline, metric string }
	known := map[key]*meanGroup{}
	for _, f := range g.Findings {
		if f.Change == nil || f.accepted || f.LacksBaseline() || !(f.Change.Ratio.Center > 0) ||
			f.pair.limit(0).eitherWay {
			continue
		}
		for _, metric := range metrics {
			if UnitOf(f.pair.table, metric) != f.Unit {
				continue
			}
			k := key{f.Variant, f.Baseline, metric}
			if known[k] == nil {
				known[k] = &meanGroup{metric: metric}
				groups = append(groups, known[k])
			}
			known[k].rows = append(known[k].rows, f)
		}
	}
	return groups
}

// geomeans gates each variant's mean over its rows, where small harms add up.
func (g gating) geomeans() {
	for _, group := range g.meanGroups() {
		if share, gated := g.geomeanShare(group, len(group.rows)); gated {
			g.geomean(group.rows, share)
		}
	}
	// Those were measured for the geomean alone.
	unlimited := func(f Finding) bool { return math.IsInf(f.Limit, 1) && f.Outcome == Passed }
	g.Findings = slices.DeleteFunc(g.Findings, unlimited)
}

// geomeanShare gives the harm that a mean over count rows may take, by the strictest rules.
func (g gating) geomeanShare(group *meanGroup, count int) (share float64, gated bool) {
	mean := func(of func(f Finding) float64) (sum float64) {
		for _, f := range group.rows {
			sum += of(f) / float64(len(group.rows))
		}
		return sum
	}
	// A night that is slow for one benchmark may be so for all, and then does not average out.
	widening := mean(func(f Finding) (margin float64) {
		if f.pair.table.Unpaired {
			margin, _ = g.nightly(f.pair)
		}
		return margin
	})
	var shares []float64
	for _, r := range g.rules {
		allowed := mean(func(f Finding) float64 {
			if own := r.share(f.pair); !math.IsInf(own, 1) {
				return max(own, f.Limit)
			}
			return f.Limit
		})
		shares = append(shares, r.meanShare(group.metric, allowed, count))
	}
	share = slices.Min(shares)
	// A default follows the limits of its rows, which are named themselves.
	if g.Base != nil && shares[0] > share && !slices.Equal(g.Geomeans, g.Base.Geomeans) {
		edit := results.Edit{Kind: results.LooserGeomean, Key: group.metric}
		edit.From, edit.To = results.SpellShare(share), results.SpellShare(shares[0])
		g.Named.Add(edit, group.rows[0].Variant)
	}
	return max(share, widening), !math.IsInf(share, 1)
}

func (g gating) geomean(rows []Finding, share float64) {
	first := rows[0]
	f := Finding{
		CellName: results.CellName{Variant: first.Variant},
		Rows:     len(rows), Baseline: first.Baseline, Unit: first.Unit, Limit: share,
	}
	if slices.ContainsFunc(rows, Finding.IsAgainstUsual) {
		f.note(AgainstUsual)
	}
	var pairs []pair
	var changes []*compare.Change
	// Equal rows and a mean of them get one verdict.
	most := limit{cost: 1}
	margin := 0.0
	for _, row := range rows {
		pairs = append(pairs, row.pair)
		changes = append(changes, row.Change)
		margin += g.gainMargin(row.pair) / float64(len(rows))
		most.cost *= math.Pow(row.pair.limit(share).cost, 1/float64(len(rows)))
	}
	mean := compare.Mean(stats.Plan{Margin: share}, changes)
	if slices.ContainsFunc(rows, func(row Finding) bool { return row.Unit != f.Unit }) {
		// Different units have only their cost in common.
		f.Unit, mean = results.Time, &compare.Change{Comparison: mean.Cost(), Paired: mean.Paired}
	}
	f.Outcome, f.Change = most.judge(mean)
	switch f.Outcome {
	case Passed:
		f.note(most.passNote(mean))
		// A gain that link layout may explain in each row is no surer in their mean.
		linkedOnce := slices.ContainsFunc(changes, func(c *compare.Change) bool { return c.Unchecked })
		inDoubt := slices.ContainsFunc(rows, func(row Finding) bool { return row.has(Unplaced) })
		f.Improved = !inDoubt && improves(mean, margin) && (!linkedOnce || improves(mean, 2*margin))
	case Regressed:
		if !g.confirmMean(rows, pairs, changes) {
			f.Outcome = Undecided
			f.note(Unconfirmed)
		}
	default:
		g.sharpen(pairs, changes)
	}
	g.Findings = append(g.Findings, f)
}

// confirmMean reports whether fresh rounds show a mean to be worse, and otherwise asks for them.
func (g gating) confirmMean(rows []Finding, pairs []pair, changes []*compare.Change) bool {
	fresh, complete := slices.Clone(changes), true
	for i, row := range rows {
		// A shard has taken fresh rounds of the rows that it found slow, and cannot come back.
		if !row.pair.varies(row.Change) || g.run.Shards != nil && row.pair.suspectedAt() == 0 {
			continue
		}
		var enough bool
		if fresh[i], enough = g.fresh(row.pair); enough {
			continue
		}
		complete = false
		g.need(row.pair, row.Change, compare.Unconfirmed)
	}
	if !complete {
		return false
	}
	if confirms(compare.Mean(stats.Plan{}, fresh)) {
		return true
	}
	g.sharpen(pairs, changes)
	return false
}

// serveGeomeans measures a shard's rows for the geomeans of the joined run, which
// it cannot see. Each row goes on until it passes or fails the geomean's limit by
// itself, or is so well known that a mean of such rows has a quarter of that
// limit for its half-width.
func (g gating) serveGeomeans() {
	for _, group := range g.meanGroups() {
		count := max(g.run.Shard.AllRows, len(group.rows))
		share, gated := g.geomeanShare(group, count)
		if !gated {
			continue
		}
		for _, row := range group.rows {
			outcome, c := row.pair.limit(share).judge(row.Change)
			switch {
			case outcome == Regressed:
				g.confirm(row.pair, c)
			case outcome == Undecided && !(c.Ratio.HalfWidth() <= share/4*math.Sqrt(float64(count))):
				g.need(row.pair, c, compare.WideInterval)
			case row.pair.suspectedAt() > 0:
				if _, enough := g.fresh(row.pair); !enough {
					g.need(row.pair, c, compare.Unconfirmed)
				}
			}
		}
	}
}

// awaitsRows reports whether a live run has yet to reach some of its tables.
func (j *Judge) awaitsRows() bool {
	return slices.ContainsFunc(j.run.Workloads, func(w *results.Workload) bool {
		return w.Parent == "" && !w.Unpaired && w.Rounds == 0 &&
			slices.ContainsFunc(w.Cells, func(c *results.Cell) bool { return c.Status == results.OK })
	})
}
