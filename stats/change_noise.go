package stats

import (
	"math"
	"slices"
)

// A Night sums up the samples that one run took of one benchmark.
type Night struct {
	Median float64
	N      int
	// Scatter is the standard deviation of a sample, relative to the median.
	Scatter float32
}

// Summarise sorts samples, of which there must be some, and sums them up.
func Summarise(samples []float64) Night {
	slices.Sort(samples)
	n := Night{Median: middle(samples), N: len(samples)}
	if n.N > 1 && n.Median > 0 {
		// The slow tail counts, since a comparison heeds it, but no sample for
		// more than a quarter: one wild execution must not set a margin.
		const wild = 0.25
		var sum, squares float64
		for _, x := range samples {
			d := min(max(x/n.Median-1, -wild), wild)
			sum, squares = sum+d, squares+d*d
		}
		n.Scatter = float32(math.Sqrt(max(squares-sum*sum/float64(n.N), 0) / float64(n.N-1)))
	}
	return n
}

// quartile is the median size of a standard normal value.
const quartile = 0.6745

func middle(sorted []float64) float64 { return sorted[(len(sorted)-1)/2]/2 + sorted[len(sorted)/2]/2 }

// medianOf leaves xs as it is.
func medianOf(xs []float64) float64 {
	// A small sample stays on the stack.
	sorted := append(make([]float64, 0, 16), xs...)
	slices.Sort(sorted)
	return middle(sorted)
}

// jitter estimates the standard deviation of the difference of successive
// values, less those too large to be noise, with its degrees of freedom.
func jitter(xs []float64) (scale, freedom float64) {
	sizes := make([]float64, len(xs)-1)
	for i := range sizes {
		sizes[i] = math.Abs(xs[i+1] - xs[i])
	}
	limit := 4 * medianOf(sizes) / quartile
	var squares, kept float64
	for _, size := range sizes {
		if size <= limit {
			squares, kept = squares+size*size, kept+1
		}
	}
	// Neighbouring differences share a value, which costs a third of their worth.
	return math.Sqrt(squares / kept), kept * 2 / 3
}

// recurringExcursion gives the size of the second largest departure that ended
// within two nights. Once is an accident; twice is how this host behaves, though
// too seldom for [jitter] to count it.
func recurringExcursion(xs []float64) float64 {
	sizes := make([]float64, len(xs))
	for i := 2; i < len(xs)-2; i++ {
		sizes[i] = math.Abs(xs[i] - medianOf(xs[i-2:i+3]))
	}
	largest := slices.Index(sizes, slices.Max(sizes))
	clear(sizes[max(largest-1, 0):min(largest+2, len(sizes))])
	return slices.Max(sizes)
}
