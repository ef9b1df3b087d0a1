// Package stats turns paired measurements into intervals and verdicts.
//
// It knows numbers only. A [Plan] makes a [Comparison] of rounds, and
// [Comparison.Place] sets that against bounds. Every verdict, of a table, a
// gate or a claim, is made of such placements.
package stats

import (
	"math"
	"slices"
)

// MaxRounds is where an undecided comparison gives up.
const MaxRounds = 2310

// FirstLook is the first stop of a run whose rounds are cheap.
const FirstLook = 8

// looks are the round counts at which a sequential run may stop. Those before
// FirstLook are for rounds that take seconds.
var looks = []int{4, 6, FirstLook, 12, 18, MostTailRounds, 40, 60, 92, 136, 204, 304, 456, 684, 1028, 1540, MaxRounds}

// A Plan fixes, before any measurement, how a table is judged.
type Plan struct {
	// Margin is the largest relative change that counts as none, such as 0.02.
	Margin float64 `json:"margin"`
	// Confidence is the chance that all of the table's intervals hold at once.
	Confidence float64 `json:"confidence"`
	// Comparisons is the number of planned rows that share the error rate.
	Comparisons int `json:"comparisons"`
	// Sequential says that the data chose the number of rounds.
	Sequential bool `json:"sequential"`
}

// NextLook is the first round count above n at which a sequential run may stop.
func NextLook(n int) int {
	k, _ := slices.BinarySearch(looks, n+1)
	return looks[min(k, len(looks)-1)]
}

// spending is the share of a row's error rate that an interval after n rounds may use.
//
// The two early looks spend a twentieth each. From FirstLook on, look k spends
// 4/((k+4)(k+5)) of the rest, which sums to less than one. A run that ends
// between two looks never reaches the second, so it may spend that look's share.
func (p Plan) spending(n int) float64 {
	if !p.Sequential {
		return 1
	}
	k, _ := slices.BinarySearch(looks, n)
	k -= slices.Index(looks, FirstLook)
	if k < 0 {
		return 0.05
	}
	return 0.9 * 4 / float64((k+4)*(k+5))
}

// RowAlpha is one row's part of the error rate, by Bonferroni's correction.
func (p Plan) RowAlpha() float64 { return (1 - p.Confidence) / float64(max(p.Comparisons, 1)) }

// alpha is the error rate of a simultaneous interval after n rounds.
func (p Plan) alpha(n int) float64 { return p.RowAlpha() * p.spending(n) }

// oneSidedAlpha is the error rate of an interval each of whose bounds may err at the full
// rate. A conclusion that needs every row's bound to hold needs no correction
// for their number: it is an intersection-union test.
func (p Plan) oneSidedAlpha(n int) float64 { return min(2*(1-p.Confidence)*p.spending(n), 0.99) }

// MinRounds is the fewest rounds that yield an interval: 4 for a lone
// comparison, and 8 among 200.
//
// On a host that flips between two speeds, one side may be fast and the other
// slow in all of n rounds, with a chance of 2/4ⁿ, and no method could tell.
// That must fit in the row's error rate, or in a fifth of it if there are looks.
func (p Plan) MinRounds() int {
	alpha := p.RowAlpha()
	if p.Sequential {
		alpha /= 5
	}
	return max(looks[0], int(math.Ceil(math.Log2(2/alpha)/2)))
}
