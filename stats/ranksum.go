package stats

import (
	"math"
	"slices"
	"sort"

	"github.com/aclements/go-moremath/mathx"
	moremath "github.com/aclements/go-moremath/stats"
	"golang.org/x/perf/benchmath"
	"gonum.org/v1/gonum/stat/distuv"
)

// rankSumP returns benchstat's p-value for two sorted samples: that of the two-sided
// Mann-Whitney U test. Benchstat's own code works out the distribution of U anew for
// each pair of samples, which takes longer than all else in a report.
func rankSumP(xs, ys []float64) float64 {
	n, m := len(xs), len(ys)
	// The buffer holds the groups of any samples that are small enough for an exact test.
	r := rankSamples(xs, ys, make([]int, 0, 100))
	// U is a multiple of a half, so it is kept doubled.
	smaller := min(r.twiceU, 2*n*m-r.twiceU)
	isTied := r.tieCorrection > 0
	switch {
	case smaller == n*m:
		return 1
	case !isTied && max(n, m) <= moremath.MannWhitneyExactLimit:
		return 2 * untiedRankSums.get([2]int{min(n, m), max(n, m)})[smaller]
	case !isTied || max(n, m) > moremath.MannWhitneyTiesExactLimit:
		total := float64(n + m)
		deviation := math.Sqrt(float64(n*m) * (total + 1 - r.tieCorrection/(total*(total-1))) / 12)
		// The half is the correction for continuity.
		distance := float64(n*m-smaller)/2 - 0.5
		return 2 * distuv.UnitNormal.CDF(-distance/deviation)
	case n == m:
		return 2 * rankSumCDF(n, m, r.groups, smaller)[smaller]
	}
	// Here the distribution is not symmetric, and only benchstat's code gives benchstat's result.
	sample := func(values []float64) *benchmath.Sample {
		return &benchmath.Sample{Values: values, Thresholds: &benchmath.DefaultThresholds}
	}
	return benchmath.AssumeNothing.Compare(sample(xs), sample(ys)).P
}

// RankSumU returns the Mann-Whitney statistic of two sorted samples. That is the number
// of pairs in which xs has the greater value, with each tie counted as a half.
func RankSumU(xs, ys []float64) float64 { return float64(rankSamples(xs, ys, nil).twiceU) / 2 }

// A ranking is what the U test needs to know of two samples.
type ranking struct {
	// twiceU counts each pair in which the first sample has the greater value twice, and each tied pair once.
	twiceU int
	// groups holds how often each distinct value occurs, in order, as far as its buffer had room.
	groups []int
	// tieCorrection is the sum of t³ - t over the sizes t of all groups.
	tieCorrection float64
}

func rankSamples(xs, ys []float64, buffer []int) ranking {
	r := ranking{groups: buffer}
	for i, j := 0, 0; i < len(xs) || j < len(ys); {
		var value float64
		if j == len(ys) || i < len(xs) && xs[i] < ys[j] {
			value = xs[i]
		} else {
			value = ys[j]
		}
		firstX, firstY := i, j
		for i < len(xs) && !(xs[i] > value) {
			i++
		}
		for j < len(ys) && !(ys[j] > value) {
			j++
		}
		size := i - firstX + j - firstY
		r.twiceU += (i - firstX) * (firstY + j)
		r.tieCorrection += float64(size) * float64(size*size-1)
		if len(r.groups) < cap(r.groups) {
			r.groups = append(r.groups, size)
		}
	}
	return r
}

// untiedRankSums returns the lower half of [rankSumCDF] for two sizes of samples without ties.
var untiedRankSums = memo[[2]int, []float64]{compute: func(sizes [2]int) []float64 {
	n, m := sizes[0], sizes[1]
	return slices.Clone(rankSumCDF(n, m, slices.Repeat([]int{1}, n+m), n*m))
}}

// rankSumCDF returns P(2U ≤ u) for each u up to limit, if n of n+m values are drawn at
// random as the first sample. The values are tied in groups of the given sizes, in order.
func rankSumCDF(n, m int, groups []int, limit int) []float64 {
	// ways(k)[u] counts the ways to have drawn k of the values so far, with 2U = u.
	table := make([]float64, (n+1)*(limit+1))
	ways := func(k int) []float64 { return table[k*(limit+1) : (k+1)*(limit+1)] }
	table[0] = 1
	seen := 0
	for _, size := range groups {
		// Going down, each row is read before this group adds to it.
		for k := min(n, seen); k >= max(0, seen-m); k-- {
			from := ways(k)[:min(limit, 2*k*(seen-k))+1]
			choices := 1.0
			for drawn := 1; drawn <= min(size, n-k); drawn++ {
				choices = choices * float64(size-drawn+1) / float64(drawn)
				// Each drawn value beats the earlier ones that were not drawn, and ties with the rest of its group.
				gain := drawn * (2*(seen-k) + size - drawn)
				to := ways(k + drawn)[min(gain, limit+1):]
				for u := range min(len(from), len(to)) {
					to[u] += choices * from[u]
				}
			}
		}
		seen += size
	}
	cdf, sum, all := ways(n), 0.0, mathx.Choose(n+m, n)
	for u, count := range cdf {
		sum += count
		cdf[u] = sum / all
	}
	return cdf
}

// rankSumBound returns the largest U that is significant at alpha, or -1.
func rankSumBound(n, m int, alpha float64) int { return rankSumBounds.get(rankSumQuery{n, m, alpha}) }

type rankSumQuery struct {
	n, m  int
	alpha float64
}

var rankSumBounds = memo[rankSumQuery, int]{compute: func(q rankSumQuery) int {
	n, m := q.n, q.m
	cdf := moremath.UDist{N1: n, N2: m}.CDF
	if n*m > 30*30 {
		// The normal approximation has heavier tails than the exact distribution, so it errs on the safe side.
		normal := distuv.Normal{
			Mu:    float64(n) * float64(m) / 2,
			Sigma: math.Sqrt(float64(n) * float64(m) * float64(n+m+1) / 12),
		}
		cdf = func(u float64) float64 { return normal.CDF(u + 0.5) }
	}
	return sort.Search(n*m/2, func(u int) bool { return 2*cdf(float64(u)) > q.alpha }) - 1
}}
