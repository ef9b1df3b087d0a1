package stats

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// Difference judges one part of a whole, such as a function's time, from paired
// samples: the mean of variant less baseline. Means, unlike medians, add up to
// the whole, and a difference, unlike a ratio, exists where one side has nothing.
//
// A part has moved if it did by half the margin of its own size. It is the same
// if it cannot have moved the whole by half the margin.
//
// Where one side counts rarer and larger events than the other, grain is what one of
// those adds to its mean, and otherwise 0. That side may have met none in any round,
// which looks certain and is not.
func (p Plan) Difference(variant, baseline []float64, whole, grain float64) (Interval, Verdict) {
	differences := floats.SubTo(make([]float64, len(variant)), variant, baseline)
	if len(differences) < p.MinRounds() {
		return Unbounded(stat.Mean(differences, nil)), Unresolved
	}
	alpha := p.alpha(len(differences))
	iv, _ := newMean(differences).at(alpha)
	// A Poisson count of 0 bounds the expected one by this many events.
	unseen := -math.Log(alpha/2) * grain
	iv.Lo, iv.Hi = min(iv.Lo, iv.Center-unseen), max(iv.Hi, iv.Center+unseen)
	switch least := p.Margin / 2 * stat.Mean(baseline, nil); {
	case iv.Lo > least:
		return iv, Worse
	case iv.Hi < -least:
		return iv, Better
	case max(math.Abs(iv.Lo), math.Abs(iv.Hi)) <= p.Margin/2*whole:
		return iv, Same
	}
	return iv, Unresolved
}
