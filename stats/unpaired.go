package stats

import (
	"math"

	"gonum.org/v1/gonum/stat"
)

// CompareUnpaired judges samples that were taken apart. The p is benchstat's,
// and the ratio the two-sample Hodges-Lehmann estimate on logarithms.
func (p Plan) CompareUnpaired(variant, baseline []float64) Comparison {
	v, b := sortedOf(variant), sortedOf(baseline)
	n := min(len(variant), len(baseline))
	enough := n > 2 && len(variant)+len(baseline) >= 2*p.MinRounds()
	c := unknown(n)
	switch {
	case enough && allZero(v) && allZero(b):
		c = exactly(1, n)
	case min(v[0], b[0]) <= 0:
		// Zero has no logarithm.
		c.Totals.Ratio = ratioOfMeans(variant, baseline)
		c.Typical = Unbounded(c.Totals.Ratio)
	default:
		between := newShiftBetween(Logs(v), Logs(b), enough)
		c.Typical = between.at(p.alpha(n)).Apply(math.Exp)
		c.OneSided = between.at(p.oneSidedAlpha(n)).Apply(math.Exp)
		c.Totals.Ratio = ratioOfMeans(variant, baseline)
	}
	c.P = rankSumP(b, v)
	c = p.Judge(c)
	// Tied samples can make an interval narrower than their number warrants.
	if c.Verdict.Moved() && c.P > 1-p.Confidence {
		c.Typical, c.OneSided = Unbounded(c.Typical.Center), Unbounded(c.Typical.Center)
		c = p.Judge(c)
	}
	// One side may always be zero while the other never is, as with allocations.
	switch {
	case !enough || c.P > p.alpha(n):
		// There are too few samples to tell.
	case allZero(b) && v[0] > 0:
		c.Verdict = Worse
	case allZero(v) && b[0] > 0:
		pValue := c.P
		c = exactly(0, n)
		c.P, c.Verdict = pValue, Better
	}
	return c
}

func allZero(sorted []float64) bool { return sorted[0] == 0 && sorted[len(sorted)-1] == 0 }

func ratioOfMeans(variant, baseline []float64) float64 {
	if base := stat.Mean(baseline, nil); base > 0 {
		return stat.Mean(variant, nil) / base
	}
	return math.NaN()
}

// Logs returns the natural logarithms of the values.
func Logs(xs []float64) []float64 {
	logs := make([]float64, len(xs))
	for i, x := range xs {
		if i > 0 && x == xs[i-1] {
			logs[i] = logs[i-1]
		} else {
			logs[i] = math.Log(x)
		}
	}
	return logs
}

// A shiftBetween is a [shift] for two sorted samples.
type shiftBetween struct {
	differences
	center float64
	enough bool
}

func newShiftBetween(xs, ys []float64, enough bool) shiftBetween {
	d := differences{xs, ys}
	return shiftBetween{d, median(d.split, d.nth, d.count()), enough}
}

// at returns the interval at an error rate. Where ranks cannot reach that, it is Welch's.
func (s shiftBetween) at(alpha float64) Interval {
	if !s.enough {
		return Unbounded(s.center)
	}
	if drop := rankSumBound(len(s.xs), len(s.ys), alpha); drop >= 0 {
		return Interval{s.center, s.nth(drop), s.nth(s.count() - 1 - drop)}
	}
	x, y := newMean(s.xs), newMean(s.ys)
	welch := mean{x.center - y.center, math.Hypot(x.error, y.error), min(x.freedom, y.freedom)}.interval(alpha)
	return Interval{s.center, min(welch.Lo, s.lowest()), max(welch.Hi, s.highest())}
}
