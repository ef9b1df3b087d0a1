package stats

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// MeanOfFew returns the ratio that a few paired measurements have in common, at an error rate.
// Pairs holds their logarithms, of which there must be at least one.
//
// So few say little of their own noise. Steps therefore holds the differences between
// successive measurements of the same thing, whose noise is at least that of a pair. Each
// of the two sources gives an interval at half of the error rate, and the narrower counts.
func MeanOfFew(pairs, steps []float64, alpha float64) Interval {
	center := stat.Mean(pairs, nil)
	var estimates []mean
	if len(pairs) > 1 {
		estimates = append(estimates, newMean(pairs))
	}
	if n := float64(len(steps)); n > 0 {
		// Successive steps share a measurement, which costs a third of the degrees of freedom.
		freedom := math.Ceil(2 * n / 3)
		spread := floats.Norm(steps, 2) / math.Sqrt(n)
		estimates = append(estimates, mean{center, stat.StdErr(spread, float64(len(pairs))), freedom})
	}
	narrowest := Unbounded(center)
	for _, estimate := range estimates {
		iv, _ := estimate.at(alpha / float64(len(estimates)))
		if !narrowest.Bounded() || iv.Hi < narrowest.Hi {
			narrowest = iv
		}
	}
	return narrowest.Apply(math.Exp)
}
