package stats

import (
	"math"
	"sort"

	"gonum.org/v1/gonum/stat/distuv"
)

// A shift estimates the centre of some differences (Hodges-Lehmann), with an
// interval and the p-value of a zero centre (Wilcoxon's signed ranks).
type shift struct {
	sorted walsh
	center float64
	// enough says that there are enough differences for an interval.
	enough bool
}

func newShift(differences []float64, fewest int) shift {
	sorted := walsh(sortedOf(differences))
	return shift{sorted, sorted.center(), len(sorted) >= fewest}
}

// interval implements [estimate]. Ranks cannot reach an alpha below 2/2ⁿ. There the
// interval is Student's, widened to hold every difference, so that one outlier
// prevents a verdict rather than causing one.
func (s shift) interval(alpha float64) Interval {
	if !s.enough {
		return Unbounded(s.center)
	}
	w := s.sorted
	if drop := signedRankBounds.get(signedRankQuery{len(w), alpha}); drop >= 0 {
		return Interval{s.center, w.nth(drop), w.nth(w.count() - 1 - drop)}
	}
	iv := newMean(w).interval(alpha)
	return Interval{s.center, min(iv.Lo, w[0]), max(iv.Hi, w[len(w)-1])}
}

// at implements [estimate]. The p-value is of the same test as the interval.
func (s shift) at(alpha float64) (Interval, float64) {
	w := s.sorted
	switch {
	case !s.enough:
		return s.interval(alpha), math.NaN()
	case signedRankBounds.get(signedRankQuery{len(w), alpha}) < 0:
		_, p := newMean(w).at(alpha)
		return s.interval(alpha), p
	}
	// Averages equal to zero count against the difference on both sides.
	atMostZero, atLeastZero := w.atMost(0), w.count()-w.atMost(-math.SmallestNonzeroFloat64)
	return s.interval(alpha), min(1, 2*signedRankCDF(len(w))(min(atMostZero, atLeastZero)))
}

type signedRankQuery struct {
	samples int
	alpha   float64
}

// signedRankBounds returns the largest signed-rank statistic that is significant at alpha, or -1.
var signedRankBounds = memo[signedRankQuery, int]{compute: func(q signedRankQuery) int {
	count, cdf := q.samples*(q.samples+1)/2, signedRankCDF(q.samples)
	return sort.Search(count/2, func(k int) bool { return 2*cdf(k) > q.alpha }) - 1
}}

// walsh is a sorted sample standing for the averages of all its pairs, each
// value with itself included. They are too many to list.
type walsh []float64

func (w walsh) count() int { return len(w) * (len(w) + 1) / 2 }

// atMost counts the averages that do not exceed x.
func (w walsh) atMost(x float64) int {
	count, _, _ := w.split(x)
	return count
}

// split also returns the averages nearest to x on either side.
func (w walsh) split(x float64) (count int, below, above float64) {
	// Sums are compared in place of averages, which doubling makes exact.
	limit, below, above := 2*x, math.Inf(-1), math.Inf(1)
	j := len(w) - 1
	for i, first := range w {
		for j >= i && first+w[j] > limit {
			j--
		}
		if next := max(j+1, i); next < len(w) && first+w[next] < above {
			above = first + w[next]
		}
		if j < i {
			break
		}
		count += j - i + 1
		if first+w[j] > below {
			below = first + w[j]
		}
	}
	return count, below / 2, above / 2
}

// nth returns the average of rank k, from 0.
func (w walsh) nth(k int) float64 { return selectRank(w.split, k, w.count(), w[0], w[len(w)-1]) }

func (w walsh) center() float64 { return median(w.split, w.nth, w.count()) }

// A splitter counts the members of a set as [walsh.split] does.
type splitter func(limit float64) (count int, below, above float64)

func median(split splitter, nth func(int) float64, count int) float64 {
	lower := nth((count - 1) / 2)
	if count%2 == 1 {
		return lower
	}
	if atMost, _, above := split(lower); atMost <= count/2 {
		return (lower + above) / 2
	}
	return lower
}

// selectRank finds the value of rank k in a set of count that lies from lo to hi.
// It guesses as if the set were evenly spread, and halves where that is slow.
func selectRank(split splitter, k, count int, lo, hi float64) float64 {
	first, end := 0, count
	for share, halve := 0.5, true; lo < hi; share = 0.5 {
		if !halve {
			share = (float64(k-first) + 0.5) / float64(end-first)
		}
		gap := min(k-first, end-1-k)
		if atMost, below, above := split(min(lo+(hi-lo)*share, math.Nextafter(hi, lo))); atMost > k {
			hi, end = below, atMost
		} else {
			lo, first = above, atMost
		}
		halve = !halve && 2*min(k-first, end-1-k) >= gap
	}
	return lo
}

// Beyond this size the normal approximation is used. It has heavier tails, so it errs on the safe side.
const maxExactRanks = 100

var exactRanks = memo[int, []float64]{compute: exactSignedRanks}

// signedRankCDF returns P(W ≤ k) for the signed-rank statistic of n values that
// are symmetric about zero.
func signedRankCDF(n int) func(k int) float64 {
	total := n * (n + 1) / 2
	if n > maxExactRanks {
		normal := distuv.Normal{Mu: float64(total) / 2, Sigma: math.Sqrt(float64(total) * float64(2*n+1) / 12)}
		return func(k int) float64 { return normal.CDF(float64(k) + 0.5) }
	}
	table := exactRanks.get(n)
	return func(k int) float64 { return table[k] }
}

func exactSignedRanks(n int) []float64 {
	total := n * (n + 1) / 2
	p := make([]float64, total+1)
	p[0] = math.Ldexp(1, -n)
	for rank := 1; rank <= n; rank++ {
		for sum := total; sum >= rank; sum-- {
			p[sum] += p[sum-rank]
		}
	}
	for sum := 1; sum <= total; sum++ {
		p[sum] += p[sum-1]
	}
	return p
}
