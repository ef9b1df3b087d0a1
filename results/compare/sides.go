package compare

import (
	"math"
	"slices"
	"time"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// sides are two cells of a table, to be compared in a unit.
type sides struct {
	table          *results.Table
	cell, baseline *results.Cell
	unit           results.Unit
}

func (s sides) unpaired() *Change {
	ours, theirs := s.cell.Samples[s.unit], s.baseline.Samples[s.unit]
	meaning := s.table.Meaning(s.unit)
	if len(ours) == 0 || len(theirs) == 0 {
		return nil
	}
	if meaning.Exact && Constant(ours) && Constant(theirs) {
		return newChange(stats.Plan{}, stats.Plan{}.Exact(ours[0], theirs[0]), meaning.Better)
	}
	change := newChange(s.table.Plan, s.table.Plan.CompareUnpaired(ours, theirs), meaning.Better)
	change.Unchecked = !meaning.Exact
	change.markWithinLayout(s.unit == s.table.Primary())
	return change
}

func (s sides) paired(skipped int) *Change {
	rounds := s.rounds(skipped)
	if len(rounds) == 0 {
		return nil
	}
	plan := s.table.Plan
	meaning := s.table.Meaning(s.unit)
	first := rounds[0]
	facts, other := s.table.Facts(s.cell), s.table.Facts(s.baseline)
	differs := func(r stats.Round) bool { return r.Variant != first.Variant || r.Baseline != first.Baseline }
	switch {
	case meaning.Exact && !slices.ContainsFunc(rounds, differs):
		return newChange(stats.Plan{}, stats.Plan{}.Exact(first.Variant, first.Baseline), meaning.Better)
	case s.unit.OfBuild():
		// The count of builds is fixed beforehand.
		plan.Sequential = false
		change := newChange(plan, plan.Compare(rounds), meaning.Better)
		change.Paired = len(rounds) > 1
		return change
	case facts.Identity != "" && facts.Identity == other.Identity:
		change := newChange(plan, stats.Identical(len(rounds)), meaning.Better)
		change.Identical = true
		change.Paired = true
		return change
	case s.unit.Simulated():
		return newChange(plan, plan.Exact(first.Variant, first.Baseline), meaning.Better)
	}

	change := newChange(plan, s.compare(rounds), meaning.Better)
	change.Paired = true
	change.Sampled = true
	if s.table.Parent != "" {
		change.suite = s.table.Process()
		change.costRounds = rounds
	}
	change.Unchecked = min(facts.Layouts, other.Layouts) <= 1
	change.markWithinLayout(s.unit == s.table.Primary())
	if bound, ok := verdictBound(plan, change.Verdict); ok && change.LacksTailRounds(bound) {
		change.MissedTail = stats.MissedTail(change.Totals.Rounds)
	}
	roundsWouldDecide := change.Verdict == stats.Unresolved && !change.LayoutBound && !change.Tail
	if roundsWouldDecide && s.unit == s.table.Primary() {
		seconds := float64(plan.MoreRounds(change.Comparison)) * (TypicalTime(facts) + TypicalTime(other))
		// The limit keeps the duration from overflowing.
		const mostSeconds = 1e9
		change.Needs = time.Duration(min(seconds, mostSeconds) * float64(time.Second))
	}
	return change
}

// verdictBound returns the cost that a verdict rules out, if it rules any out.
func verdictBound(plan stats.Plan, v stats.Verdict) (bound float64, ok bool) {
	switch v {
	case stats.Same:
		return 1 + plan.Margin, true
	case stats.Better:
		return 1 - plan.Margin/2, true
	default:
		return 0, false
	}
}

func (s sides) layouts() int {
	return results.SharedLayouts(s.table.Facts(s.cell), s.table.Facts(s.baseline))
}

// compare judges the rounds. It turns rates into times, in place, since it is
// times that add up to a total.
func (s sides) compare(rounds []stats.Round) stats.Comparison {
	compare := s.table.Plan.Compare
	if s.layouts() > 1 {
		compare = s.table.Plan.CompareOverLayouts
	}
	if s.table.Meaning(s.unit).Better != results.Higher {
		return compare(rounds)
	}
	ourStall := slices.ContainsFunc(rounds, func(r stats.Round) bool { return r.Variant <= 0 })
	theirStall := slices.ContainsFunc(rounds, func(r stats.Round) bool { return r.Baseline <= 0 })
	if ourStall || theirStall {
		c := compare(rounds)
		// A rate of zero is an endless time, which no sum of rates makes up for.
		if fell := c.Verdict == stats.Better; !theirStall && !fell {
			return c.Unbounded()
		}
		return c
	}
	for i, r := range rounds {
		rounds[i].Variant, rounds[i].Baseline = 1/r.Variant, 1/r.Baseline
	}
	return compare(rounds).Inverse()
}

// rounds returns the rounds in which both sides have a value, without the first skipped rounds.
func (s sides) rounds(skipped int) []stats.Round {
	w := s.table
	ours, theirs := s.cell.Samples[s.unit], s.baseline.Samples[s.unit]
	ofRounds := !s.unit.OfBuild() && !s.unit.Simulated()
	indexes := make([]int, 0, max(0, len(ours)-skipped))
	first := w.PlannedBefore(skipped)
	for i := skipped; i < min(len(ours), len(theirs)); i++ {
		if !math.IsNaN(ours[i]) && !math.IsNaN(theirs[i]) && (!ofRounds || w.PlannedRound(i) >= first) {
			indexes = append(indexes, i)
		}
	}
	rounds := make([]stats.Round, len(indexes))
	for n, i := range indexes {
		rounds[n] = stats.Round{Variant: ours[i], Baseline: theirs[i]}
	}
	if !ofRounds {
		return rounds
	}
	return s.annotate(rounds, indexes)
}

// annotate records each round's layout, and whether it was disturbed or a repeat. It leaves out a disturbed round
// that was run again at once.
func (s sides) annotate(rounds []stats.Round, indexes []int) []stats.Round {
	w := s.table
	ours, theirs := s.table.Facts(s.cell).Losses(), s.table.Facts(s.baseline).Losses()
	byOthers := !disturbsItself(ours, theirs, indexes)
	layouts := s.layouts()
	kept := rounds[:0]
	// These are the planned round of the previous index, and the highest planned round so far.
	last, newest := -1, -1
	for n, i := range indexes {
		r := rounds[n]
		planned := w.PlannedRound(i)
		r.Layout = w.LayoutOf(i, layouts)
		r.Disturbed = byOthers && (ours.Disturbed(i) || theirs.Disturbed(i))
		r.Repeat = planned <= newest
		if planned == last && kept[len(kept)-1].Disturbed {
			r.Repeat = kept[len(kept)-1].Repeat
			kept = kept[:len(kept)-1]
		}
		kept = append(kept, r)
		last = planned
		newest = max(newest, planned)
	}
	return kept
}

// disturbsItself reports whether a cell lost its CPU so much more often than its baseline that the cell itself may
// be the cause, for example through work that it gives the kernel.
func disturbsItself(cell, baseline results.Losses, indexes []int) bool {
	ours, theirs := 0, 0
	for _, i := range indexes {
		switch disturbed := cell.Disturbed(i); {
		case disturbed == baseline.Disturbed(i):
			// Only a round that disturbed one side says which side is the cause.
		case disturbed:
			ours++
		default:
			theirs++
		}
	}
	return stats.Outnumbers(ours, theirs)
}
