package changepoint

import (
	"math"
	"slices"

	"github.com/optbench/optbench/stats"
)

// A Summary describes the samples that one run took of one benchmark.
type Summary struct {
	Median float64
	N      int
	// Scatter is the standard deviation of a sample, relative to the median.
	Scatter float32
}

// Summarise sorts samples, of which there must be some, and describes them.
func Summarise(samples []float64) Summary {
	slices.Sort(samples)
	n := Summary{Median: stats.MedianOf(samples), N: len(samples)}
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

// jitter estimates the standard deviation of the difference of successive
// values, less those too large to be noise, with its degrees of freedom.
func jitter(xs []float64) (scale, freedom float64) {
	sizes := make([]float64, len(xs)-1)
	for i := range sizes {
		sizes[i] = math.Abs(xs[i+1] - xs[i])
	}
	limit := 4 * stats.MedianOf(sizes) / quartile
	var squares, kept float64
	for _, size := range sizes {
		if size <= limit {
			squares, kept = squares+size*size, kept+1
		}
	}
	// Neighbouring differences share a value, which costs a third of the degrees of freedom.
	return math.Sqrt(squares / kept), kept * 2 / 3
}

// recurringExcursion returns the size of the second largest departure that ended
// within two runs. Once is an accident; twice is how this host behaves, though
// too seldom for [jitter] to count it.
func recurringExcursion(xs []float64) float64 {
	sizes := make([]float64, len(xs))
	for i := 2; i < len(xs)-2; i++ {
		sizes[i] = math.Abs(xs[i] - stats.MedianOf(xs[i-2:i+3]))
	}
	largest := slices.Index(sizes, slices.Max(sizes))
	clear(sizes[max(largest-1, 0):min(largest+2, len(sizes))])
	return slices.Max(sizes)
}
