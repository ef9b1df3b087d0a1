package stats

import "math"

// A Range is a span of ratios that a comparison is set against.
type Range struct{ Lo, Hi float64 }

// AtMost is the range of all ratios up to hi.
func AtMost(hi float64) Range { return Range{0, hi} }

// Within is the range of the changes no larger than margin.
func Within(margin float64) Range { return Range{1 - margin, 1 + margin} }

// A Side is where a ratio lies against a range.
type Side int

// The sides. An interval is Unplaced if it crosses a bound of the range, or is unbounded.
const (
	Unplaced Side = iota
	Below
	Inside
	Above
)

func (r Range) side(lo, hi float64) Side {
	// Exact ratios of whole numbers must not miss a bound by rounding.
	const slack = 1e-12
	switch {
	case lo >= r.Lo-slack && hi <= r.Hi+slack:
		return Inside
	case hi < r.Lo:
		return Below
	case lo > r.Hi:
		return Above
	}
	return Unplaced
}

// A Placement is where a comparison lies against a range, and why.
type Placement struct {
	Side Side
	// Ratio is the interval that shows it.
	Ratio Interval
	// Tail says that the totals disagree with the typical round. If the side is
	// known all the same, Ratio is the interval of the totals.
	Tail bool
}

// Place sets c, in which lower is better, against a range.
//
// The typical round decides, if the totals agree: a robust interval ignores a
// slowdown that hits few executions. Where the totals clearly say something
// else, they decide.
func (c Comparison) Place(r Range) Placement { return c.place(c.Typical, r) }

// RulesOut reports whether a one-sided bound shows the ratio to be at most limit.
func (c Comparison) RulesOut(limit float64) bool {
	return c.place(c.OneSided, AtMost(limit)).Side == Inside
}

// HighestTotal is how high the ratio of the totals may be. Where they exceed the
// typical round, slow executions have been seen, and may be more common than they
// have been so far. One that was seen once may well be four times as common. So the excess
// counts four times, but no further than the totals' one-sided bound.
func (c Comparison) HighestTotal() float64 {
	excess := math.Log(c.Totals.Ratio / c.Typical.Center)
	if !(excess > 0) {
		return c.Totals.Ratio
	}
	return c.Totals.Ratio * math.Exp(min(3*excess, c.Totals.Slack))
}

// notableTail is how far the totals must lie from the typical round to be shown
// in its place, where both say the same.
const notableTail = 0.05

// leastTail is how far they must lie from it to be called a tail, where its interval holds them.
const leastTail = 0.02

func (c Comparison) place(typical Interval, r Range) Placement {
	total, totals := c.Totals.Ratio, c.Totals.Interval
	totalsSide := r.side(total, c.HighestTotal())
	side := r.side(typical.Lo, typical.Hi)
	typicalDecides := side != Unplaced && side == totalsSide
	departs := typical.excludes(total) || totals.excludes(typical.Center)
	totalsDecide := departs && totalsSide != Unplaced && r.side(totals.Lo, totals.Hi) == totalsSide
	departure := math.Abs(math.Log(total / typical.Center))
	switch {
	case totalsDecide && (!typicalDecides || departure > notableTail):
		// On a busy host the totals may only be sharper, since they leave out the disturbed rounds.
		return Placement{Side: totalsSide, Ratio: totals, Tail: typical.excludes(total) || departure > leastTail}
	case typicalDecides:
		return Placement{Side: side, Ratio: typical}
	}
	return Placement{Side: Unplaced, Ratio: typical, Tail: side != Unplaced}
}

const (
	// rarestTail is the rarest slow execution that a conclusion must have had the
	// chance to see, and tailMiss the chance of missing it all the same.
	rarestTail, tailMiss = 0.1, 0.05
	// MostTailRounds is the [Comparison.TailRounds] of that rarest one.
	MostTailRounds = 29
)

// TailRounds is how many undisturbed rounds it takes to conclude that the ratio
// is at most bound. They are enough to have met an execution twice as slow that
// comes often enough to overturn that.
func (c Comparison) TailRounds(bound float64) int {
	frequency := bound/c.Ratio.Hi - 1
	switch {
	case frequency >= 1:
		return 0
	case frequency > rarestTail:
		return int(math.Ceil(math.Log(tailMiss) / math.Log(1-frequency)))
	}
	return MostTailRounds
}

// MissedTail returns the frequency of the commonest slow execution that so many
// rounds may well have missed.
func MissedTail(rounds int) float64 { return 1 - math.Pow(tailMiss, 1/float64(rounds)) }
