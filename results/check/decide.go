package check

import (
	"math"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

// decide sets a measured row's outcome, and asks for the rounds that it lacks.
func (g gating) decide(f *Finding, most limit) {
	f.Outcome, f.Change = most.judge(f.Change)
	p, c := f.pair, f.Change
	if c.Higher && f.Limit >= 1 && !math.IsInf(f.Limit, 1) {
		f.note(RateLimit)
	}
	switch {
	case c.Identical:
		f.note(SameCode)
	case f.Outcome == Undecided:
		g.need(p, c, compare.WideInterval)
		f.note(undecidedBecause(p, c))
	case f.Outcome == Passed && c.LacksTailRounds(most.cost) && !math.IsInf(most.cost, 1):
		g.need(p, c, compare.FewRounds)
		f.note(most.passNote(c))
		f.Notes = append(f.Notes, Note{Kind: MissedTail, Count: c.Totals.Rounds})
	case f.Outcome == Passed && !c.Ratio.Bounded():
		g.need(p, c, compare.FewRounds)
	case f.Outcome == Passed:
		f.note(most.passNote(c))
	case p.varies(c):
		g.confirmRow(f)
	}
	if f.accepted && f.Outcome == Passed {
		f.Outcome = Accepted
	}
	if f.Outcome == Passed && !math.IsInf(f.Limit, 1) {
		g.noteGain(f)
	}
}

// confirmRow leaves a row that looks regressed undecided, until fresh rounds agree.
func (g gating) confirmRow(f *Finding) {
	fresh := g.confirm(f.pair, f.Change)
	if fresh == nil {
		f.Outcome = Undecided
		f.note(Unconfirmed)
		return
	}
	f.Notes = append(f.Notes, Note{Kind: Reproduced, Count: fresh.N})
	if f.Change.Tail {
		f.note(InTheTail)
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

func undecidedBecause(p pair, c *compare.Change) NoteKind {
	switch {
	case p.table.Meaning(p.unit).Better == results.Unknown && c.Ratio.Bounded():
		return Undirected
	case !c.Ratio.Bounded() && p.unit.OfBuild() && !p.table.Unpaired:
		return FewBuilds
	case !c.Ratio.Bounded() && !p.table.Unpaired:
		return FewRounds
	case !c.Ratio.Bounded():
		return FewSamples
	case c.Tail:
		return TailMoved
	case c.LayoutBound:
		return LayoutBound
	case p.table.Unpaired:
		return WideSamples
	}
	return WideRounds
}
