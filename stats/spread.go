package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// An Execution is one value of one program.
type Execution struct {
	Value  float64
	Layout int
	// Repeat says that its layout was picked to run again, and is no fair sample.
	Repeat bool
}

// LayoutSpread estimates how far its link layout moves one program: the standard
// deviation of the logarithm of its value over layouts. The executions are in order.
//
// Only what can be told from noise counts: differences between the offsets, and
// what a layout repeated when it ran again. So the true spread may be larger.
// The result is NaN if there are too few executions to show either.
func LayoutSpread(executions []Execution) float64 {
	rounds := againstNeighbours(executions)
	if rounds == nil || hasZero(rounds) {
		return math.NaN()
	}
	sample := byLayout(rounds)
	logs := sample.logRatios()
	firsts := make([]float64, len(logs))
	for i := range logs {
		firsts[i] = logs[i][0]
	}

	variance := 0.0
	centers := slices.Repeat([]float64{stat.Mean(firsts, nil)}, len(logs))
	if sample.fewestPerOffset() >= 2 {
		strata := sample.byOffset(firsts)
		variance = varianceBetween(strata)
		if variance > 0 {
			var means [Offsets]float64
			for offset, stratum := range strata {
				means[offset] = stat.Mean(stratum, nil)
			}
			for i := range centers {
				centers[i] = means[sample.offset(i)]
			}
		}
	}
	return math.Sqrt(variance + repeatedVariance(logs, centers))
}

// againstNeighbours sets each execution against the median of those around it,
// which removes the host's drift. It gives nil if there are too few.
func againstNeighbours(executions []Execution) (rounds []Round) {
	planned := make([]float64, 0, len(executions))
	for _, e := range executions {
		if !e.Repeat {
			planned = append(planned, e.Value)
		}
	}
	if len(planned) < 2*Offsets {
		return nil
	}
	size := min(3*Offsets, len(planned))
	// The window holds the planned values from start on, sorted.
	window := slices.Sorted(slices.Values(planned[:size]))
	start, at := 0, 0
	rounds = make([]Round, 0, len(executions))
	for _, e := range executions {
		if start < min(at-size/2, len(planned)-size) {
			replaceSorted(window, planned[start], planned[start+size])
			start++
		}
		rounds = append(rounds, Round{Variant: e.Value, Baseline: middle(window), Layout: e.Layout})
		if !e.Repeat {
			at++
		}
	}
	return rounds
}

// replaceSorted replaces a value of a sorted slice with another, and keeps it sorted.
func replaceSorted(sorted []float64, old, added float64) {
	i, _ := slices.BinarySearch(sorted, old)
	for ; i > 0 && sorted[i-1] > added; i-- {
		sorted[i] = sorted[i-1]
	}
	for ; i+1 < len(sorted) && sorted[i+1] < added; i++ {
		sorted[i] = sorted[i+1]
	}
	sorted[i] = added
}

// varianceBetween is the variance of the strata's true means, by one-way
// analysis of variance, or 0 unless they differ significantly.
func varianceBetween(strata [][]float64) float64 {
	const significance = 0.01
	var means []float64
	var noise, freedom float64
	for _, xs := range strata {
		m := newMean(xs)
		means = append(means, m.center)
		noise += m.error * m.error / float64(len(strata))
		freedom += m.freedom
	}
	between, count := stat.Variance(means, nil), float64(len(strata))
	if between <= noise || noise > 0 && (distuv.F{D1: count - 1, D2: freedom}).Survival(between/noise) > significance {
		return 0
	}
	return (between - noise) * (count - 1) / count
}

// repeatedVariance is the covariance of a layout's first round with its later
// ones, about its center, or 0 unless that is significant. A layout that ran
// once adds nothing.
func repeatedVariance(logs [][]float64, centers []float64) float64 {
	var products []float64
	for i, own := range logs {
		if len(own) > 1 {
			products = append(products, (own[0]-centers[i])*(stat.Mean(own[1:], nil)-centers[i]))
		}
	}
	if len(products) < fewestUnits {
		return 0
	}
	m := newMean(products)
	if m.center <= 2*m.error {
		return 0
	}
	return m.center * float64(len(products)) / float64(len(logs))
}
