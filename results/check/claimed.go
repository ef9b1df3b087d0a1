package check

import (
	"cmp"
	"math"

	"github.com/optbench/optbench/results"
)

// Claimed gives the gains within which a contest's interval must lie to confirm the claim.
func (c *Claim) Claimed(contest Contest) (least, most float64) {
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
func (c *Claim) AnyGain() bool { return c.Scale != results.Same && c.Least == 0 && c.Most == 0 }

// otherReading gives the verdict if a speed-up is taken for time saved, or the
// reverse. It is "" if that makes no difference.
func (c *Claim) otherReading() Verdict {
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
			verdict = graver(verdict, Unmeasurable)
		} else {
			verdict = graver(verdict, rule(other, contest.mean, contest.Margin).Verdict)
		}
	}
	if verdict == c.Verdict {
		return ""
	}
	return verdict
}
