package stats

import (
	"math"
	"slices"
)

// A Verdict says how a variant stands against its baseline. Lower is better.
type Verdict string

// The four verdicts. Unresolved is not "no change": it is "not known yet".
const (
	Better     Verdict = "better"
	Worse      Verdict = "worse"
	Same       Verdict = "same"
	Unresolved Verdict = "unresolved"
)

// Moved reports whether the verdict is of a change, in either direction.
func (v Verdict) Moved() bool { return v == Better || v == Worse }

// Reversed is the verdict where higher is better.
func (v Verdict) Reversed() Verdict {
	switch v {
	case Better:
		return Worse
	case Worse:
		return Better
	default:
		return v
	}
}

// A Round is one execution of each side of a comparison.
type Round struct {
	Variant, Baseline float64
	// Layout numbers the link layout that both ran under.
	Layout int
	// Disturbed says that other work took the CPU from either.
	Disturbed bool
	// Repeat says that it ran an earlier round's layout again, to check that round.
	Repeat bool
}

func (r Round) logRatio() float64 { return math.Log(r.Variant / r.Baseline) }

// A Comparison is a ratio, variant over baseline, and what follows from it.
type Comparison struct {
	// Ratio is the interval behind the verdict: Typical, or that of Totals.
	Ratio   Interval
	Verdict Verdict
	// P is the p-value of a ratio of one, before any correction. NaN if unknown.
	P float64
	N int
	// Tail says that the totals disagree with the typical round.
	Tail bool

	// Typical is the ratio of a typical round. It holds together with the other
	// intervals of its plan. Each bound of OneSided holds by itself.
	Typical, OneSided Interval
	Totals            Totals

	// Layouts counts the link layouts that the interval is over, if it is.
	// LayoutBound says that they, and not the rounds, make it as wide as it is.
	Layouts     int
	LayoutBound bool
	// Outliers lists the layouts whose ratio stands out, and which must run again
	// to tell their own speed from a slow execution.
	Outliers []int
}

func unknown(n int) Comparison {
	none := Unbounded(math.NaN())
	return Comparison{
		Ratio: none, Verdict: Unresolved, P: math.NaN(), N: n, Typical: none, OneSided: none,
		Totals: Totals{Ratio: math.NaN(), Interval: none, P: math.NaN()},
	}
}

func exactly(ratio float64, n int) Comparison {
	iv := Exactly(ratio)
	return Comparison{
		Ratio: iv, P: math.NaN(), N: n, Typical: iv, OneSided: iv,
		Totals: Totals{Ratio: ratio, Interval: iv, P: math.NaN(), Rounds: n},
	}
}

// Identical is the comparison of two things known to be the same.
func Identical(n int) Comparison {
	c := exactly(1, n)
	c.Verdict, c.P = Same, 1
	return c
}

// Exact compares values that have no noise, such as sizes. The zero Plan has
// no margin, so that any difference counts.
func (p Plan) Exact(variant, baseline float64) Comparison {
	switch {
	case variant == baseline:
		return p.Judge(exactly(1, 1))
	case baseline > 0 && variant >= 0:
		return p.Judge(exactly(variant/baseline, 1))
	}
	// There is a difference, and no ratio.
	c := unknown(1)
	c.Verdict = Worse
	if variant < baseline {
		c.Verdict = Better
	}
	return c
}

// Compare judges rounds that all ran the same two binaries.
func (p Plan) Compare(rounds []Round) Comparison {
	n := len(rounds)
	if n == 0 {
		return unknown(0)
	}
	if hasZero(rounds) {
		return p.compareTotals(rounds)
	}
	logs := make([]float64, n)
	for i, r := range rounds {
		logs[i] = r.logRatio()
	}
	c := p.bound(newShift(logs, p.MinRounds()), n)
	c.Totals = p.totalsByRound(rounds)
	return p.Judge(c)
}

func hasZero(rounds []Round) bool {
	return slices.ContainsFunc(rounds, func(r Round) bool { return r.Variant <= 0 || r.Baseline <= 0 })
}

// An estimate is a logarithm of a ratio, with its uncertainty.
type estimate interface {
	// at gives its interval at an error rate, and the p-value of no change.
	at(alpha float64) (Interval, float64)
	// interval gives that interval alone, which costs less.
	interval(alpha float64) Interval
}

// bound returns the typical ratio of n rounds its two intervals.
func (p Plan) bound(e estimate, n int) Comparison {
	simultaneous, pValue := e.at(p.alpha(n))
	oneSided := e.interval(p.oneSidedAlpha(n))
	return Comparison{N: n, P: pValue, Typical: simultaneous.Apply(math.Exp), OneSided: oneSided.Apply(math.Exp)}
}

// compareTotals compares rounds that have zeros, which have no logarithm. Rare events
// are best judged by their totals anyway.
func (p Plan) compareTotals(rounds []Round) Comparison {
	n := len(rounds)
	all := func(holds func(Round) bool) bool {
		return !slices.ContainsFunc(rounds, func(r Round) bool { return !holds(r) })
	}
	if n >= p.MinRounds() && all(func(r Round) bool { return r.Variant == 0 && r.Baseline == 0 }) {
		return Identical(n)
	}
	c := unknown(n)
	c.Totals = p.totalsByRound(rounds)
	c.Typical, c.OneSided, c.P = c.Totals.Interval, c.Totals.Interval, c.Totals.P
	c = p.Judge(c)

	// If one side is always zero and the other never is, there is no ratio to bound. The sign test decides.
	signs := math.Ldexp(2, -n)
	switch {
	case signs > p.alpha(n):
		// There are too few rounds for it.
	case all(func(r Round) bool { return r.Variant > 0 && r.Baseline == 0 }):
		c.P, c.Verdict = signs, Worse
	case all(func(r Round) bool { return r.Variant == 0 && r.Baseline > 0 }):
		c = exactly(0, n)
		c.P, c.Verdict = signs, Better
	}
	return c
}

// Judge returns c the verdict that follows under the plan's margin.
func (p Plan) Judge(c Comparison) Comparison {
	verdict := Same
	placement := c.Place(Within(p.Margin))
	if placement.Side != Inside {
		change := c.Place(Within(p.Margin / 2))
		switch change.Side {
		case Below:
			verdict = Better
		case Above:
			verdict = Worse
		default:
			verdict = Unresolved
			change = Placement{Ratio: c.Typical, Tail: placement.Tail || change.Tail}
		}
		placement = change
	}
	c.Verdict, c.Ratio, c.Tail = verdict, placement.Ratio, placement.Tail
	if c.Tail && verdict != Unresolved {
		c.P = c.Totals.P
	}
	return c
}

// VerdictOn judges an interval that has no rounds behind it, and so no tail.
func (p Plan) VerdictOn(ratio Interval) Verdict {
	c := exactly(ratio.Center, 1)
	c.Typical, c.Totals.Interval = ratio, ratio
	return p.Judge(c).Verdict
}

// Unbounded is c without its intervals, and so without a verdict.
func (c Comparison) Unbounded() Comparison {
	none := Unbounded(c.Ratio.Center)
	c.Ratio, c.Typical, c.OneSided, c.Totals.Interval = none, none, none, Unbounded(c.Totals.Ratio)
	c.Verdict, c.Tail = Unresolved, true
	return c
}

// Inverse is c with its two sides swapped. The verdict is left as it is.
func (c Comparison) Inverse() Comparison {
	c.Ratio, c.Typical, c.OneSided = c.Ratio.Inverse(), c.Typical.Inverse(), c.OneSided.Inverse()
	c.Totals.Ratio, c.Totals.Interval = 1/c.Totals.Ratio, c.Totals.Interval.Inverse()
	return c
}
