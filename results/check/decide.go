package check

import (
	"math"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

// decide sets the outcome of a finding that has a comparison, and asks for any rounds that it still needs.
func (g *gating) decide(f *Finding, most limit) {
	f.Outcome, f.Change = most.judge(f.Change)
	p, c := f.pair, f.Change
	isLimited := !math.IsInf(f.Limit, 1)
	if c.Higher && f.Limit >= 1 && isLimited {
		f.note(RateLimit)
	}
	switch {
	case c.Identical:
		f.note(SameCode)
	case f.Outcome == Undecided:
		g.judge.need(p, c, compare.WideInterval)
		f.note(undecidedBecause(p, c))
	case f.Outcome == Passed && c.LacksTailRounds(most.cost) && !math.IsInf(most.cost, 1):
		g.judge.need(p, c, compare.FewRounds)
		f.note(most.passNote(c))
		f.Notes = append(f.Notes, Note{Kind: MissedTail, Count: c.Totals.Rounds})
	case f.Outcome == Passed && !c.Ratio.Bounded():
		g.judge.need(p, c, compare.FewRounds)
	case f.Outcome == Passed:
		f.note(most.passNote(c))
	case p.gainsFromRounds(c):
		g.judge.confirmFinding(f)
	}
	if f.accepted && f.Outcome == Passed {
		f.Outcome = Accepted
	}
	if f.Outcome == Passed && isLimited {
		g.noteGain(f)
	}
}

// undecidedBecause returns the reason why a comparison has neither passed nor failed.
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
