package compare

import (
	"math"
	"slices"
	"time"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// A Change is a row against its baseline. Its ratios are in the unit's own
// terms, and its verdict knows which way is good.
type Change struct {
	stats.Comparison
	// Higher says that the unit is better high.
	Higher bool
	// Identical says that both load the same code and data, so the clock was not asked.
	Identical bool
	// WithinLayout says that link order alone could explain the difference.
	WithinLayout bool
	Paired       bool
	// Sampled says that it is of rounds, so that more of them could tell more.
	Sampled bool
	// Undirected says that the unit has moved, and nothing says which way is good.
	Undirected bool
	// Needs is about how much more measuring would decide an unresolved time.
	Needs time.Duration
	// MissedTail is 0 unless the verdict had too few rounds for the tail rule. It
	// is then the frequency of a slow execution that they could have missed.
	MissedTail float64

	// suite is the program that reported the unit, if any. The rounds are then
	// kept, with rates turned into times.
	suite      *results.Workload
	costRounds []stats.Round
}

// Showing gives a copy of c with the interval of a placement of its cost.
func (c *Change) Showing(at stats.Placement) *Change {
	shown := *c
	shown.Ratio, shown.Tail = at.Ratio, at.Tail
	if c.Higher {
		shown.Ratio = at.Ratio.Inverse()
	}
	return &shown
}

// Cost gives the comparison with its ratios turned so that lower is better.
func (c *Change) Cost() stats.Comparison {
	if c.Higher {
		return c.Inverse()
	}
	return c.Comparison
}

// LacksTailRounds reports whether there were too few rounds to conclude that the
// cost is at most bound. See [stats.Comparison.TailRounds].
func (c *Change) LacksTailRounds(bound float64) bool {
	return c.Sampled && c.Totals.Rounds < c.Cost().TailRounds(bound)
}

// layoutEffect is about how far link order alone moves a program's time.
const layoutEffect = 0.02

// Against compares a cell with a variant, over the rounds that they share, or
// gives nil if there is nothing to compare. A live run stops on this same
// judgement, so a stored run gives the verdict that the live one reached.
func Against(w *results.Workload, cell *results.Cell, variant string, unit results.Unit) *Change {
	return Since(0, w, cell, variant, unit)
}

// Since is [Against] without the first rounds, and without any that repeat those.
func Since(skipped int, w *results.Workload, cell *results.Cell, variant string, unit results.Unit) *Change {
	if cell == nil {
		return nil
	}
	part := w.Together(cell.Variant, variant)
	if part == nil {
		return nil
	}
	if part != w {
		w, cell = part, part.Cell(cell.Variant)
	}
	baseline := w.Cell(variant)
	if baseline == cell || !w.Tells(unit) || !usable(w, cell) || !usable(w, baseline) {
		return nil
	}
	s := sides{w, cell, baseline, unit}
	if w.Unpaired {
		return s.unpaired()
	}
	return s.paired(skipped)
}

// sides are two cells of a table, to be compared in a unit.
type sides struct {
	table          *results.Workload
	cell, baseline *results.Cell
	unit           results.Unit
}

func (s sides) unpaired() *Change {
	ours, theirs, meaning := s.cell.Samples[s.unit], s.baseline.Samples[s.unit], s.table.Meaning(s.unit)
	if len(ours) == 0 || len(theirs) == 0 {
		return nil
	}
	if meaning.Exact && Constant(ours) && Constant(theirs) {
		return newChange(stats.Plan{}, stats.Plan{}.Exact(ours[0], theirs[0]), meaning.Better)
	}
	change := newChange(s.table.Plan, s.table.Plan.CompareUnpaired(ours, theirs), meaning.Better)
	change.markUnchecked(s.unit == s.table.Primary() && !meaning.Exact)
	return change
}

func (s sides) paired(skipped int) *Change {
	rounds := s.rounds(skipped)
	if len(rounds) == 0 {
		return nil
	}
	plan, meaning, first := s.table.Plan, s.table.Meaning(s.unit), rounds[0]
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
		change.Identical, change.Paired = true, true
		return change
	case s.unit.Simulated():
		return newChange(plan, plan.Exact(first.Variant, first.Baseline), meaning.Better)
	}

	change := newChange(plan, s.compare(rounds), meaning.Better)
	change.Paired, change.Sampled = true, true
	if s.table.Parent != "" {
		change.suite, change.costRounds = s.table.Process(), rounds
	}
	change.markUnchecked(s.unit == s.table.Primary())
	if bound, ok := verdictBound(plan, change.Verdict); ok && change.LacksTailRounds(bound) {
		change.MissedTail = stats.MissedTail(change.Totals.Rounds)
	}
	if s.unit == s.table.Primary() && change.Verdict == stats.Unresolved && !change.LayoutBound && !change.Tail {
		seconds := float64(plan.MoreRounds(change.Comparison)) * (TypicalTime(facts) + TypicalTime(other))
		change.Needs = time.Duration(min(seconds, 1e9) * float64(time.Second))
	}
	return change
}

// verdictBound gives the cost that a verdict rules out, if it rules any out.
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

// layouts counts those that the two sides had in common. Counts that the cost of
// linking cut short are powers of two, so the smaller divides the larger.
func (s sides) layouts() int {
	return min(s.table.Facts(s.cell).Layouts, s.table.Facts(s.baseline).Layouts)
}

// compare judges the rounds. It turns rates into times, in place, since it is
// times that add up to a total.
func (s sides) compare(rounds []stats.Round) stats.Comparison {
	compare := s.table.Plan.Compare
	if s.layouts() > 1 {
		compare = s.table.Plan.CompareOverLayouts
	}
	stalls := func(r stats.Round) bool { return r.Variant <= 0 || r.Baseline <= 0 }
	if s.table.Meaning(s.unit).Better != results.Higher || slices.ContainsFunc(rounds, stalls) {
		return compare(rounds)
	}
	for i, r := range rounds {
		rounds[i].Variant, rounds[i].Baseline = 1/r.Variant, 1/r.Baseline
	}
	return compare(rounds).Inverse()
}

// rounds gives those in which both sides have a value. A disturbed round that
// was run again at once is left out.
func (s sides) rounds(skipped int) []stats.Round {
	w, ours, theirs := s.table, s.cell.Samples[s.unit], s.baseline.Samples[s.unit]
	facts, other := w.Facts(s.cell), w.Facts(s.baseline)
	count := min(len(ours), len(theirs))
	rounds := make([]stats.Round, 0, count)
	ofRounds := !s.unit.OfBuild() && !s.unit.Simulated()
	first, last, layouts := w.PlannedBefore(skipped), -1, s.layouts()
	for i := skipped; i < count; i++ {
		r := stats.Round{Variant: ours[i], Baseline: theirs[i]}
		if math.IsNaN(r.Variant) || math.IsNaN(r.Baseline) {
			continue
		}
		if ofRounds {
			planned := w.PlannedRound(i)
			if planned < first {
				continue
			}
			if planned == last && rounds[len(rounds)-1].Disturbed {
				rounds = rounds[:len(rounds)-1]
			}
			last = planned
			r.Layout, r.Disturbed = w.LayoutOf(i, layouts), facts.Disturbed(i) || other.Disturbed(i)
		}
		rounds = append(rounds, r)
	}
	return rounds
}

// Constant reports whether samples, of which there must be some, are all equal.
func Constant(xs []float64) bool { return slices.Min(xs) == slices.Max(xs) }

// TypicalTime is the median of a cell's executions, in seconds.
func TypicalTime(cell *results.Cell) float64 {
	return stats.Median(Values(cell, results.Time), 0.5).Center
}

// newChange gives a comparison the verdict that its unit's direction calls for.
func newChange(plan stats.Plan, c stats.Comparison, better results.Direction) *Change {
	change := &Change{Comparison: c, Higher: better == results.Higher}
	switch {
	case change.Higher && c.Typical.Lo > 0:
		change.Comparison = plan.Judge(c.Inverse()).Inverse()
	case change.Higher:
		// With a zero on one side there is no inverse, and perhaps a verdict.
		change.Verdict = c.Verdict.Reversed()
	case better == results.Unknown && change.moved():
		change.Verdict, change.Undirected = stats.Unresolved, true
	}
	return change
}

func (c *Change) moved() bool { return c.Verdict == stats.Better || c.Verdict == stats.Worse }

// markUnchecked marks a small change of speed that was measured under one layout.
func (c *Change) markUnchecked(ofSpeed bool) {
	small := c.Ratio.Hi > 1-layoutEffect && c.Ratio.Lo < 1+layoutEffect
	c.WithinLayout = ofSpeed && c.Layouts == 0 && c.moved() && small
}
