package stats

import (
	"math"

	moremath "github.com/aclements/go-moremath/stats"
)

// An Interval is an estimate with its bounds. What is unknown is NaN.
type Interval struct{ Center, Lo, Hi float64 }

// Exactly is the interval of a value with no uncertainty.
func Exactly(x float64) Interval { return Interval{x, x, x} }

// Unbounded is the interval of an estimate whose uncertainty is unknown.
func Unbounded(x float64) Interval { return Interval{x, math.NaN(), math.NaN()} }

// Bounded reports whether both bounds are known.
func (iv Interval) Bounded() bool { return !math.IsNaN(iv.Lo) && !math.IsNaN(iv.Hi) }

func (iv Interval) excludes(x float64) bool { return x < iv.Lo || x > iv.Hi }

// Spread is the farther bound's distance from the centre, relative to it.
func (iv Interval) Spread() float64 {
	return max(iv.Hi-iv.Center, iv.Center-iv.Lo) / iv.Center
}

// Inverse is the interval of the reciprocal.
func (iv Interval) Inverse() Interval { return Interval{1 / iv.Center, 1 / iv.Hi, 1 / iv.Lo} }

// HalfWidth is half the width of a ratio's interval, in logarithms.
func (iv Interval) HalfWidth() float64 { return math.Log(iv.Hi/iv.Lo) / 2 }

// Apply returns the interval with an increasing function applied to its centre and its bounds.
func (iv Interval) Apply(f func(float64) float64) Interval {
	return Interval{f(iv.Center), f(iv.Lo), f(iv.Hi)}
}

// Median returns benchstat's median and interval. It leaves xs as it is.
func Median(xs []float64, confidence float64) Interval {
	if len(xs) == 0 {
		return Unbounded(math.NaN())
	}
	ranks := medianRanks.get(medianQuery{len(xs), confidence})
	center, lo, hi := ranks.SampleCI(moremath.Sample{Xs: sortedOf(xs), Sorted: true})
	if math.IsInf(lo, 0) || math.IsInf(hi, 0) {
		return Unbounded(center)
	}
	return Interval{center, lo, hi}
}

type medianQuery struct {
	samples    int
	confidence float64
}

// medianRanks says which of some sorted samples bound their median.
var medianRanks = memo[medianQuery, moremath.QuantileCIResult]{
	compute: func(q medianQuery) moremath.QuantileCIResult {
		return moremath.QuantileCI(q.samples, 0.5, q.confidence)
	},
}
