package check

import (
	"math"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// A limit is the largest regression that a comparison or a geomean may show.
type limit struct {
	// cost is the largest allowed ratio, turned so that lower is better, such as 1.02. It may be infinite.
	cost float64
	// eitherWay says that a fall may be a regression too, because it is not known which direction is better.
	eitherWay bool
}

// newLimit lets a unit get worse by a share. A rate may fall by that share. No rate
// can fall by 100% or more, so such a share applies to the time for one operation instead.
func newLimit(share float64, better results.Direction) limit {
	if better == results.Higher && share < 1 {
		return limit{cost: 1 / (1 - share)}
	}
	return limit{cost: 1 + share, eitherWay: better == results.Unknown}
}

func (p pair) limit(share float64) limit { return newLimit(share, p.table.Meaning(p.unit).Better) }

// hasDirection reports whether it is known which direction is better for the pair's unit.
func (p pair) hasDirection() bool { return p.table.Meaning(p.unit).Better != results.Unknown }

// judge sets a change against the limit. The change passes if its one-sided bound is within the limit. It has regressed
// if its estimate is beyond the limit, and its simultaneous interval is beyond half of the limit.
// The returned change has the interval on which the outcome rests, which may be that of the total times.
func (l limit) judge(c *compare.Change) (Outcome, *compare.Change) {
	cost := c.Cost()
	switch {
	case math.IsInf(l.cost, 1):
		return Passed, c
	case cost.RulesOut(l.cost) && (!l.eitherWay || cost.OneSided.Lo >= 2-l.cost):
		return Passed, c
	case l.eitherWay:
		return Undecided, c
	}
	// Both bounds are tried, so that a typical round between them cannot hide total times beyond the limit.
	for _, bound := range []float64{(1 + l.cost) / 2, l.cost} {
		if at := cost.Place(stats.AtMost(bound)); at.Side == stats.Above && at.Ratio.Center > l.cost {
			return Regressed, c.Showing(at)
		}
	}
	// If one side is zero, there is no ratio, but there may be a verdict.
	hasRatio := c.Ratio.Lo > 0
	switch {
	case !hasRatio && c.Verdict == stats.Worse:
		return Regressed, c
	case !hasRatio && c.Verdict == stats.Better:
		return Passed, c
	}
	return Undecided, c
}

// showsWorse reports whether a comparison of fresh rounds shows any regression at all.
func showsWorse(fresh *compare.Change) bool {
	if !(fresh.Ratio.Lo > 0) {
		return fresh.Verdict == stats.Worse
	}
	return fresh.Cost().Place(stats.AtMost(1)).Side == stats.Above
}

// passNote explains a pass whose printed interval reaches beyond the limit. For any other pass it returns "".
func (l limit) passNote(c *compare.Change) NoteKind {
	switch {
	case !(c.Cost().Ratio.Hi > l.cost+1e-12):
		return ""
	case !(c.Cost().OneSided.Hi <= l.cost):
		return TotalsWithin
	}
	return OneSided
}
