package check

import (
	"cmp"
	"math"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// A Ruling is a verdict on a claim, with the figures on which it rests.
type Ruling struct {
	Verdict ClaimVerdict
	// Ratio is Of divided by Vs, turned so that lower is better. Gain is the same figure on the claim's scale.
	// Both are NaN if the verdict is Unmeasurable.
	Ratio, Gain stats.Interval
	// Side is where Ratio lies against the claimed range.
	Side stats.Side
	// ByMargin says that the claim is refuted although its interval reaches the claimed range. That happens to a claim
	// of no change if there is a certain change, and to a claim of any gain if the gain is certainly below the margin.
	ByMargin bool

	// atMost is the upper bound on the ratio that the verdict asserts, for the tail rule. It is 0 if there is none.
	atMost float64
}

func unmeasurable() Ruling {
	return Ruling{Verdict: Unmeasurable, Ratio: stats.Exactly(math.NaN()), Gain: stats.Exactly(math.NaN())}
}

// rangesOf returns the range of ratios within which an interval confirms a claim, and the range outside which it
// refutes the claim. No interval can show that a change is exactly zero. So for a claim of no change, or of any gain,
// the two ranges differ: as in a table, a change between half the margin and the margin may get either verdict.
func rangesOf(c results.Claim, margin float64) (confirming, refuting stats.Range) {
	switch {
	case c.Scale == results.Same && c.Least == 0:
		return stats.Within(margin), stats.Within(margin / 2)
	case c.Scale == results.Same:
		return stats.Within(c.Least), stats.Within(c.Least)
	case c.Least == 0 && c.Most == 0:
		// An exact metric has no margin, and equal values must not count as a gain.
		const least = 1e-9
		return stats.AtMost(1 - max(margin/2, least)), stats.AtMost(1 - max(margin, least))
	}
	claimed := stats.Range{Hi: ratioOf(c.Scale, c.Least)}
	if c.Most > 0 {
		claimed.Lo = ratioOf(c.Scale, c.Most)
	}
	return claimed, claimed
}

// rule sets a comparison, in which lower is better, against a claim.
func rule(c results.Claim, cost stats.Comparison, margin float64) Ruling {
	confirming, refuting := rangesOf(c, margin)
	at := cost.Place(confirming)
	if at.Side == stats.Inside {
		return Ruling{
			Verdict: Confirmed,
			Ratio:   at.Ratio,
			Gain:    GainOf(c.Scale, at.Ratio),
			Side:    at.Side,
			atMost:  confirming.Hi,
		}
	}
	tail := at.Tail
	at = cost.Place(refuting)
	r := Ruling{Verdict: Refuted, Ratio: at.Ratio, Side: at.Side}
	switch at.Side {
	case stats.Below:
		r.atMost = refuting.Lo
	case stats.Above:
		// This asserts no upper bound.
	default:
		r.Verdict = Unresolved
		if tail || at.Tail {
			// The total times are what crosses the bound, so the printed interval must include them.
			r.Ratio.Lo = min(r.Ratio.Lo, cost.Totals.Ratio)
			r.Ratio.Hi = max(r.Ratio.Hi, cost.HighestTotal())
		}
	}
	r.ByMargin = r.Verdict == Refuted && r.Ratio.Lo <= confirming.Hi && r.Ratio.Hi >= confirming.Lo
	r.Gain = GainOf(c.Scale, r.Ratio)
	return r
}

func ratioOf(scale results.Scale, gain float64) float64 {
	if scale == results.Speedup {
		return 1 / (1 + gain)
	}
	return 1 - gain
}

// GainOf puts a ratio, in which lower is better, on a claim's scale.
func GainOf(scale results.Scale, r stats.Interval) stats.Interval {
	switch scale {
	case results.Speedup:
		r = r.Inverse()
	case results.LessTime, results.Smaller:
		return stats.Interval{Center: 1 - r.Center, Lo: 1 - r.Hi, Hi: 1 - r.Lo}
	case results.Same:
	}
	return stats.Interval{Center: r.Center - 1, Lo: r.Lo - 1, Hi: r.Hi - 1}
}

// Claimed gives the gains within which a contest's interval must lie to confirm the claim.
func (c *ClaimResult) Claimed(contest Contest) (least, most float64) {
	switch {
	case c.Scale == results.Same:
		most = cmp.Or(c.Least, contest.Margin)
		return -most, most
	case c.AnyGain():
		return contest.Margin / 2, math.Inf(1)
	}
	return c.Least, cmp.Or(c.Most, math.Inf(1))
}

// AnyGain reports whether the claim gives no figure, as in "speedup: 0%".
func (c *ClaimResult) AnyGain() bool { return c.Scale != results.Same && c.Least == 0 && c.Most == 0 }

// otherReading returns the value of [ClaimResult.OtherReading].
func (c *ClaimResult) otherReading() ClaimVerdict {
	other := c.Claim
	switch {
	case c.Verdict == Unmeasurable, c.AnyGain():
		return ""
	case c.Scale == results.Speedup && max(c.Least, c.Most) < 1:
		other.Scale = results.LessTime
	case c.Scale == results.LessTime:
		other.Scale = results.Speedup
	default:
		return ""
	}
	verdict := Confirmed
	for _, contest := range c.Contests {
		if contest.Verdict == Unmeasurable {
			verdict = overruling(verdict, Unmeasurable)
		} else {
			verdict = overruling(verdict, rule(other, contest.mean, contest.Margin).Verdict)
		}
	}
	if verdict == c.Verdict {
		return ""
	}
	return verdict
}
