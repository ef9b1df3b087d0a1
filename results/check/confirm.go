package check

import (
	"github.com/optbench/optbench/results/compare"
)

// A comparison that looks regressed is only suspected. It fails a gate once the rounds
// that were run after the suspicion, judged by themselves, also show it to be worse.

// freshRounds is the number of rounds that confirm a regression. If fewer raised the suspicion, that many will do.
const freshRounds = 8

// confirmFinding makes a regressed finding undecided, unless fresh rounds have confirmed it.
func (j *Judge) confirmFinding(f *Finding) {
	fresh := j.confirm(f.pair, f.Change)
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

// confirm returns the comparison of the fresh rounds, if it shows the pair to be worse.
// Otherwise it asks for more rounds, and returns nil.
func (j *Judge) confirm(p pair, c *compare.Change) *compare.Change {
	fresh, enough := j.freshChange(p)
	switch {
	case !enough:
		j.need(p, c, compare.Unconfirmed)
	case showsWorse(fresh):
		return fresh
	default:
		j.need(p, fresh, compare.WideInterval)
	}
	return nil
}

// suspectedAt returns the number of rounds after which a pair first looked regressed, or 0 if it never has.
func (p pair) suspectedAt() int { return p.cell.Suspected[p.unit] }

// freshChange compares the rounds since a pair was suspected, and reports whether there are enough to judge.
func (j *Judge) freshChange(p pair) (c *compare.Change, enough bool) {
	since := p.suspectedAt()
	if since == 0 {
		return nil, false
	}
	c = j.change(p, p.table.Plan.Margin, since)
	return c, c != nil && c.N >= min(p.table.PlannedBefore(since), freshRounds)
}
