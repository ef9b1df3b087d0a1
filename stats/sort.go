package stats

import (
	"math"
	"slices"
)

// sortedOf sorts a copy, unless xs is sorted already.
func sortedOf(xs []float64) []float64 {
	if slices.IsSorted(xs) {
		return xs
	}
	sorted := slices.Clone(xs)
	Sort(sorted)
	return sorted
}

// Sort sorts samples as [slices.Sort] does, and several times as fast if they are many.
//
// It first deals them into buckets of equal width, about two to a bucket. Samples
// that crowd into a few buckets are left to the general sort, so it is never much slower than that.
func Sort(xs []float64) {
	const fewest = 128
	if len(xs) < fewest {
		slices.Sort(xs)
		return
	}
	buckets := len(xs) / 2
	lo := slices.Min(xs)
	scale := float64(buckets-1) / (slices.Max(xs) - lo)
	if !(scale > 0) || math.IsInf(scale, 0) {
		slices.Sort(xs)
		return
	}
	bucketOf := func(x float64) int { return int((x - lo) * scale) }
	// next holds the position at which each bucket takes its next sample.
	next := make([]int, buckets+1)
	for _, x := range xs {
		next[bucketOf(x)+1]++
	}
	for b := range buckets {
		next[b+1] += next[b]
	}
	for _, x := range slices.Clone(xs) {
		b := bucketOf(x)
		xs[next[b]] = x
		next[b]++
	}
	start := 0
	for _, end := range next[:buckets] {
		if end-start > 1 {
			slices.Sort(xs[start:end])
		}
		start = end
	}
}

// middle returns the median of a sorted sample.
func middle(sorted []float64) float64 { return sorted[(len(sorted)-1)/2]/2 + sorted[len(sorted)/2]/2 }

// MedianOf returns the median of a sample, which it leaves as it is.
func MedianOf(xs []float64) float64 {
	// A small sample stays on the stack.
	sorted := append(make([]float64, 0, 16), xs...)
	slices.Sort(sorted)
	return middle(sorted)
}
