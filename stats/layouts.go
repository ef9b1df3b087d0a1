package stats

import (
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// CompareOverLayouts is [Plan.Compare] for rounds that were spread over link
// layouts, round i under layout[i]. Each layout gives one estimate, and the
// interval is over those, since more rounds of one layout repeat its luck.
func (p Plan) CompareOverLayouts(variant, baseline []float64, layout []int) Comparison {
	c := p.Compare(variant, baseline)
	if len(variant) == 0 || min(slices.Min(variant), slices.Min(baseline)) <= 0 {
		return c
	}
	ours, theirs := byLayout(variant, layout), byLayout(baseline, layout)
	estimates := make([]float64, len(ours))
	for l := range ours {
		logs := make([]float64, len(ours[l]))
		for i := range logs {
			logs[i] = math.Log(ours[l][i] / theirs[l][i])
		}
		estimates[l] = walsh(slices.Sorted(slices.Values(logs))).center()
	}
	within, alpha := c, p.alpha(c.N)
	over, pValue := shift(estimates, alpha, p.MinRounds())
	if p.SiftLayouts {
		over = sifted(estimates, over, alpha, p.MinRounds())
	}
	c.Ratio, c.P, c.Layouts = over.apply(math.Exp), pValue, len(estimates)
	// Rounds alone would give a far narrower interval, so more of them cannot help.
	c.LayoutBound = c.N >= 3*c.Layouts && within.Ratio.Bounded() && !(c.Ratio.HalfWidth() < 2*within.Ratio.HalfWidth())

	totals, _ := p.at(c.N).totalRatio(sums(ours), sums(theirs))
	switch {
	case p.SiftLayouts && c.N >= 3*c.Layouts/2 && totals.side(1-p.Margin, 1+p.Margin) != Above:
		// A layout that is slow every time is luck, and no tail.
		within = p.Compare(levelled(ours, c.Ratio.Center), levelled(theirs, 1))
		c.Total, c.TotalWidth = within.Total, math.Hypot(within.TotalWidth, c.Ratio.HalfWidth())
	case totals.Bounded():
		c.TotalWidth = max(c.TotalWidth, totals.HalfWidth())
	default:
		c.TotalWidth = 0
	}
	c.Verdict = p.verdict(c.Ratio, c.Total)
	c.Tail = c.Verdict != p.verdict(c.Ratio, c.Ratio.Center)
	if within.Tail && (within.Verdict == Better || within.Verdict == Worse) && c.Tail {
		// The totals have decided, by more than the layouts disagree.
		if moved := c.Ratio.apply(
			func(x float64) float64 { return x * c.Total / c.Ratio.Center },
		); p.verdict(
			moved,
			c.Total,
		) == within.Verdict {
			c.Ratio, c.P, c.Verdict = Interval{
				c.Total,
				min(moved.Lo, within.Ratio.Lo),
				max(moved.Hi, within.Ratio.Hi),
			}, within.P, within.Verdict
		}
	}
	return c
}

// byLayout gives the values of each layout that has any.
func byLayout(xs []float64, layout []int) [][]float64 {
	groups := make([][]float64, slices.Max(layout)+1)
	for i, l := range layout {
		groups[l] = append(groups[l], xs[i])
	}
	return slices.DeleteFunc(groups, func(group []float64) bool { return group == nil })
}

func sums(groups [][]float64) (totals []float64) {
	for _, group := range groups {
		totals = append(totals, floats.Sum(group))
	}
	return totals
}

// levelled scales each layout's values so that their median is level.
func levelled(groups [][]float64, level float64) (xs []float64) {
	for _, group := range groups {
		typical := medianOf(group)
		for _, x := range group {
			xs = append(xs, x*level/typical)
		}
	}
	return xs
}

// sifted narrows an interval by the sign test's, which shares its error rate.
//
// Luck often comes in two sizes: a hot loop straddles some boundary or it does
// not. Ranks average each such layout with every other, and need several times
// as many layouts as signs do to see past them.
func sifted(estimates []float64, ranked Interval, alpha float64, fewest int) Interval {
	sorted, n := slices.Sorted(slices.Values(estimates)), len(estimates)
	signs := distuv.Binomial{N: float64(n), P: 0.5}
	drop := sort.Search(n/2, func(k int) bool { return 2*signs.CDF(float64(k)) > alpha/2 }) - 1
	if drop < 1 {
		return ranked
	}
	ranked, _ = shift(estimates, alpha/2, fewest)
	both := Interval{medianOf(sorted), sorted[drop], sorted[n-1-drop]}
	if lo, hi := max(both.Lo, ranked.Lo), min(both.Hi, ranked.Hi); lo <= hi {
		both.Lo, both.Hi = lo, hi
	}
	both.Center = min(max(both.Center, both.Lo), both.Hi)
	return both
}
