package check

import (
	"fmt"
	"math"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

const unconfirmed = "it looks regressed, but fresh rounds have not confirmed that"

// decide sets a measured row's outcome, and asks for the rounds that it lacks.
func (g gating) decide(f *Finding, most limit) {
	f.Outcome, f.Change = most.judge(f.Change)
	p, c := f.pair, f.Change
	if c.Higher && f.Limit >= 1 && !math.IsInf(f.Limit, 1) {
		f.remark(fmt.Sprintf("a rate cannot fall by %s, so it may fall to 1/%.3g", percent(f.Limit), 1+f.Limit))
	}
	switch {
	case c.Identical:
		f.remark("the same code, data and inputs")
	case f.Outcome == Undecided:
		g.need(p, c, compare.WideInterval)
		f.remark(undecidedBecause(p, c))
	case f.Outcome == Passed && c.LacksTailRounds(most.cost) && !math.IsInf(most.cost, 1):
		g.need(p, c, compare.FewRounds)
		f.remark(most.passRemark(c))
		f.remark(compare.MissedTail(c.Totals.Rounds))
	case f.Outcome == Passed && !c.Ratio.Bounded():
		g.need(p, c, compare.FewRounds)
	case f.Outcome == Passed:
		f.remark(most.passRemark(c))
	case p.varies(c):
		g.confirmRow(f)
	}
	if f.accepted && f.Outcome == Passed {
		f.Outcome = Accepted
	}
}

// confirmRow leaves a row that looks regressed undecided, until fresh rounds agree.
func (g gating) confirmRow(f *Finding) {
	fresh := g.confirm(f.pair, f.Change)
	if fresh == nil {
		f.Outcome = Undecided
		f.remark(unconfirmed)
		return
	}
	f.remark(fmt.Sprintf("confirmed by %d fresh rounds", fresh.N))
	if f.Change.Tail {
		f.remark("that is the total: some executions are much slower, and the typical one is not")
	}
}

// confirm gives the comparison of the fresh rounds that show a pair to be worse.
// If there are none yet, it asks for more and gives nil.
func (g gating) confirm(p pair, c *compare.Change) *compare.Change {
	fresh, enough := g.fresh(p)
	switch {
	case !enough:
		g.need(p, c, compare.Unconfirmed)
	case confirms(fresh):
		return fresh
	default:
		g.need(p, fresh, compare.WideInterval)
	}
	return nil
}

// suspectedAt is the count of rounds at which a pair first looked regressed, or 0.
func (p pair) suspectedAt() int { return p.cell.Suspected[p.unit] }

// fresh compares the rounds since a pair was suspected, and says if they are enough to judge.
func (g gating) fresh(p pair) (c *compare.Change, enough bool) {
	since := p.suspectedAt()
	if since == 0 {
		return nil, false
	}
	c = g.change(p, p.table.Plan.Margin, since)
	return c, c != nil && c.N >= min(p.table.PlannedBefore(since), freshRounds)
}

func undecidedBecause(p pair, c *compare.Change) string {
	switch {
	case p.table.Meaning(p.unit).Better == results.Unknown && c.Ratio.Bounded():
		return fmt.Sprintf("nothing says which way is good; add a line `Unit %s better=lower`", p.unit)
	case !c.Ratio.Bounded() && p.unit.OfBuild() && !p.table.Unpaired:
		return "too few builds for an interval; raise builds"
	case !c.Ratio.Bounded() && !p.table.Unpaired:
		return "too few rounds for an interval; raise the budget, or rounds if that is set"
	case !c.Ratio.Bounded():
		return "too few samples for an interval"
	case c.Tail:
		return "the tail moved: the total changed by " + compare.Percent(c.Totals.Ratio)
	case c.LayoutBound:
		return "its link layouts differ so much that only more of them could decide it; raise layouts, or the budget if that ran out"
	case p.table.Unpaired:
		return "more samples would narrow it"
	}
	return "a larger budget would narrow it"
}
