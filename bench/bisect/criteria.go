//go:build linux

package bisect

import (
	"math"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// A criterion says whether a comparison shows a change or lacks it. It returns Unclear while it needs more rounds.
type criterion func(c *compare.Change) results.Sign

// leastShare is the part of a change that a commit or a set of flags must make to be called its cause.
const leastShare = 1.0 / 3

// differs is the criterion for a change in either direction, whose size is known well enough to search for it.
func differs(c *compare.Change) results.Sign {
	// The interval's half-width may be this share of the change.
	const precision = 0.35
	isPrecise := c.Ratio.HalfWidth() <= precision*math.Abs(math.Log(c.Ratio.Center))
	switch {
	case c.Verdict == stats.Same:
		return results.Lacks
	case c.Verdict != stats.Unresolved && (c.Tail || isPrecise):
		return results.Shows
	}
	return results.Unclear
}

// reaches returns the criterion for making at least a share of a change, which is given as a ratio.
// Close to that share either answer will do, so that no probe needs endless rounds.
func reaches(share, change float64) criterion {
	slack := 0.4 * min(share, 1-share+0.35)
	return func(c *compare.Change) results.Sign {
		cost, whole := c.Cost(), change
		if c.Higher {
			whole = 1 / change
		}
		// A gain is inverted, so that more of the change is always a higher ratio.
		if whole < 1 {
			cost, whole = cost.Inverse(), 1/whole
		}
		threshold := math.Pow(whole, share)
		placeAgainst := func(part float64) stats.Placement { return cost.Place(stats.AtMost(math.Pow(whole, part))) }
		if at := placeAgainst(share - slack); at.Side == stats.Above && at.Ratio.Center >= threshold {
			return results.Shows
		}
		if at := placeAgainst(share + slack); at.Side == stats.Inside && at.Ratio.Center < threshold {
			return results.Lacks
		}
		return results.Unclear
	}
}

// causes returns the criterion for a culprit. It must make enough of the whole change, and be a change by itself.
func causes(change float64) criterion {
	return func(c *compare.Change) results.Sign {
		if sign := reaches(leastShare, change)(c); sign != results.Shows {
			return sign
		}
		return differs(c)
	}
}

// probeOf applies a criterion to a comparison.
func probeOf(c *compare.Change, judge criterion) results.Probe {
	probe := results.Probe{Rounds: c.N, Sign: judge(c)}
	if r := c.Ratio; r.Bounded() && r.Lo > 0 && !math.IsInf(r.Hi, 0) {
		probe.Ratio, probe.Lo, probe.Hi = r.Center, r.Lo, r.Hi
	}
	return probe
}

// probeOfSameCode applies a criterion to two builds that have the same code, and so need no measuring.
func probeOfSameCode(judge criterion) results.Probe {
	return probeOf(&compare.Change{Comparison: stats.Identical(0)}, judge)
}

// shareOf returns the part that one ratio makes of another, in logarithms.
func shareOf(part, whole float64) float64 { return math.Log(part) / math.Log(whole) }
