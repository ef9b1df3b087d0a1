package check

import (
	"math"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// A limit is the most that a row, or a geomean, may cost.
type limit struct {
	// cost is a ratio, such as 1.02. It may be infinite.
	cost float64
	// eitherWay says that a fall may be harm too, since nothing says which way is good.
	eitherWay bool
}

// newLimit lets a unit get worse by a share. A rate may fall by that share. No
// rate can fall by 100% or more, so such a share is of the time for each operation.
func newLimit(share float64, better results.Direction) limit {
	if better == results.Higher && share < 1 {
		return limit{cost: 1 / (1 - share)}
	}
	return limit{cost: 1 + share, eitherWay: better == results.Unknown}
}

func (p pair) limit(share float64) limit { return newLimit(share, p.table.Meaning(p.unit).Better) }

// judge passes a change whose one-sided bound rules out more than the limit. It
// fails one that is estimated beyond the limit, and whose simultaneous interval
// lies beyond half of it. It also gives the change with the interval that shows that.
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
	// A typical round between half the limit and the limit must not hide totals beyond it.
	for _, bound := range []float64{(1 + l.cost) / 2, l.cost} {
		if at := cost.Place(stats.AtMost(bound)); at.Side == stats.Above && at.Ratio.Center > l.cost {
			return Regressed, c.Showing(at)
		}
	}
	// With zero on one side there is a verdict and no ratio.
	switch {
	case c.Ratio.Lo > 0:
	case c.Verdict == stats.Worse:
		return Regressed, c
	case c.Verdict == stats.Better:
		return Passed, c
	}
	return Undecided, c
}

// confirms reports whether fresh rounds show, by themselves, that a change is for the worse.
func confirms(fresh *compare.Change) bool {
	if !(fresh.Ratio.Lo > 0) {
		return fresh.Verdict == stats.Worse
	}
	return fresh.Cost().Place(stats.AtMost(1)).Side == stats.Above
}

// passNote explains a pass whose printed interval reaches beyond the limit, or gives "".
func (l limit) passNote(c *compare.Change) NoteKind {
	switch {
	case !(c.Cost().Ratio.Hi > l.cost+1e-12):
		return ""
	case !(c.Cost().OneSided.Hi <= l.cost):
		return TotalsWithin
	}
	return OneSided
}
