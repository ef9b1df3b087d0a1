package changepoint

import (
	"math"
	"slices"

	moremath "github.com/aclements/go-moremath/stats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/optbench/optbench/stats"
)

// Fitted levels assume noise with light tails. On a pool in which one host in
// ten is slow, three slow runs in a row would pass for a step. So wherever a
// series has such outliers, a change must also hold in its ranks. A short series
// may have none but those three, so it must also outlast the streaks of its [NoiseModel].

// neighbourhood is how many runs on each side of a jump bear on it.
const neighbourhood = 100

// outliersNear counts the runs near b's start that differ from their level, or from
// their neighbours, by most of the jump from a to b.
func (k *track) outliersNear(a, b piece) (count int) {
	for i := max(b.start-neighbourhood, 0); i < min(b.start+neighbourhood, len(k.raw)); i++ {
		off := math.Abs(k.raw[i] - k.smooth[i])
		for _, p := range []piece{a, b} {
			if p.start <= i && i < p.end {
				off = max(off, math.Abs(k.raw[i]-p.at(i)))
			}
		}
		if off > math.Abs(a.jumpTo(b))*2/3 {
			count++
		}
	}
	return count
}

// chanceOfNoise returns the chance that outliers alone set b apart from a, or a bound on
// it that is as good at deciding against alpha.
func (k *track) chanceOfNoise(a, b piece, alpha float64) float64 {
	jump := a.jumpTo(b)
	halfway := a.at(a.end-1) + jump/2
	early, late := k.countBeyond(a, halfway, -jump), k.countBeyond(b, halfway, jump)
	s := streak{size: math.Abs(jump), runs: max(min(early, late), 1)}
	if k.outliersNear(a, b) == 0 {
		s.calm = max(early, late)
		return k.model.chanceOf(s)
	}
	// The rank test is better for a small step. Fisher's test is better for a step that outliers overshoot.
	p := k.rankTest(a, b, alpha)
	if p > alpha {
		p = min(p, 2*fisher(early, a.runs(), late, b.runs()))
	}
	if p > alpha {
		return p
	}
	return k.model.chanceOf(s)
}

// countBeyond counts the runs of a piece that lie on one side of a value, as sign does of zero.
func (k *track) countBeyond(p piece, value, sign float64) (count int) {
	for _, y := range k.raw[p.start:p.end] {
		if (y-value)*sign > 0 {
			count++
		}
	}
	return count
}

// fisher returns the two-sided p-value of Fisher's exact test, if low of n runs are
// on one side of a value, and high of the next m are on the other.
func fisher(low, n, high, m int) float64 {
	lows := moremath.HypergeometicDist{N: n + m, K: low + m - high, Draws: m}
	p := 0.0
	for count := range m - high + 1 {
		p += lows.PMF(float64(count))
	}
	return 2 * p
}

// rankTest returns the p-value of the Mann-Whitney test, exactly only where that may decide against alpha.
func (k *track) rankTest(a, b piece, alpha float64) float64 {
	// A slope is not taken out, since it may itself be fitted to a streak.
	reach := func(p piece) int {
		if p.sloped {
			return noiseBlock
		}
		return 3 * neighbourhood
	}
	// The runs between the two go to the later, so that none is overlooked.
	before := slices.Sorted(slices.Values(k.raw[max(a.start, a.end-reach(a)):a.end]))
	after := slices.Sorted(slices.Values(k.raw[a.end:min(b.end, b.start+reach(b))]))
	if a.jumpTo(b) < 0 {
		before, after = after, before
	}
	u := math.Ceil(stats.RankSumU(before, after))
	n, m := float64(len(before)), float64(len(after))
	// The normal tail is the heavier, by far for a few runs against many.
	p := 2 * distuv.Normal{Mu: n * m / 2, Sigma: math.Sqrt(n * m * (n + m + 1) / 12)}.CDF(u+0.5)
	if p > alpha && p < 0.1 && n*m*u < 2e5 {
		return 2 * moremath.UDist{N1: len(before), N2: len(after)}.CDF(u)
	}
	return p
}

// absorbStreaks joins to its neighbour each level that may be only noise, the likeliest first.
func (k *track) absorbStreaks(pieces []piece, alpha float64) []piece {
	chances := make([]float64, len(pieces))
	review := func(from, to int) {
		for i := max(from, 1); i < min(to, len(pieces)); i++ {
			a, b := pieces[i-1], pieces[i]
			// Where a slope sets off from a level there is no jump to explain.
			chances[i] = 0
			if !a.sloped && !b.sloped || math.Abs(a.jumpTo(b)) > 3*k.noise[b.start] {
				chances[i] = k.chanceOfNoise(a, b, alpha)
			}
		}
	}
	review(0, len(pieces))
	for len(pieces) > 1 && slices.Max(chances) > alpha {
		i := slices.Index(chances, slices.Max(chances))
		// The newest level may yet last, so it must not blur the one before.
		if pieces[i].end < len(k.raw) || pieces[i].runs() > pieces[i-1].runs() {
			pieces[i-1], _ = k.best(pieces[i-1].start, pieces[i].end, k.price())
		}
		pieces = slices.Delete(pieces, i, i+1)
		chances = slices.Delete(chances, i, i+1)
		review(i-1, i+1)
	}
	return pieces
}

// trends reports whether the runs around two corners move as sign does, by
// Spearman's test.
func (k *track) trends(a, b corner, sign, alpha float64) bool {
	span := b.run - a.run
	ys := k.raw[max(a.start, a.run-span):min(b.end, b.run+1+span)]
	sorted := slices.Sorted(slices.Values(ys))
	runs, ranks := make([]float64, len(ys)), make([]float64, len(ys))
	for i, y := range ys {
		rank, _ := slices.BinarySearch(sorted, y)
		runs[i], ranks[i] = float64(i), float64(rank)
	}
	r := stat.Correlation(runs, ranks, nil) * math.Copysign(1, sign)
	freedom := float64(len(ys) - 2)
	return r*math.Sqrt(freedom) > stats.StudentQuantile(alpha/2, freedom)*math.Sqrt(max(1-r*r, 0))
}
