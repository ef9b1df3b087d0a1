// Package stats turns paired measurements into intervals and verdicts.
//
// It knows numbers only. [Plan.Compare] is the one decision function: the
// runner calls it to decide when to stop, and reports call it again on the
// stored samples.
package stats

import "slices"

// MinRounds is the fewest paired rounds that yield an interval.
const MinRounds = 5

// MaxRounds is where an undecided comparison gives up.
const MaxRounds = 2310

// looks are the round counts at which a sequential run may stop.
var looks = []int{8, 12, 18, 27, 40, 60, 90, 135, 203, 304, 456, 684, 1026, 1540, MaxRounds}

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

// IsLook reports whether a sequential run may stop after n rounds.
func IsLook(n int) bool { return slices.Contains(looks, n) }

// alpha is the error rate of one interval formed after n rounds.
//
// Look k spends 4/((k+4)(k+5)) of a row's share, which sums to less than one.
// A run that ends between two looks never reaches the second, so it may spend
// that look's part.
func (p Plan) alpha(n int) float64 {
	alpha := (1 - p.Confidence) / float64(max(p.Comparisons, 1))
	if p.Sequential {
		k, _ := slices.BinarySearch(looks, n)
		alpha *= 4 / float64((k+4)*(k+5))
	}
	return alpha
}

// NextLook is the first round count above n at which a sequential run may stop.
func NextLook(n int) int {
	k, _ := slices.BinarySearch(looks, n+1)
	return looks[min(k, len(looks)-1)]
}
