package stats

import "math"

// differences stands for every x - y of two sorted samples. They are too many to list.
type differences struct{ xs, ys []float64 }

func (d differences) count() int       { return len(d.xs) * len(d.ys) }
func (d differences) lowest() float64  { return d.xs[0] - d.ys[len(d.ys)-1] }
func (d differences) highest() float64 { return d.xs[len(d.xs)-1] - d.ys[0] }

// nth returns the difference of rank k, from 0.
func (d differences) nth(k int) float64 {
	if value, ok := d.nthNearEstimate(k); ok {
		return value
	}
	return selectRank(d.split, k, d.count(), d.lowest(), d.highest())
}

// split is a [splitter].
func (d differences) split(limit float64) (count int, below, above float64) {
	below, above = math.Inf(-1), math.Inf(1)
	j := 0
	for _, x := range d.xs {
		for j < len(d.ys) && x-d.ys[j] > limit {
			j++
		}
		count += len(d.ys) - j
		if j < len(d.ys) && x-d.ys[j] > below {
			below = x - d.ys[j]
		}
		if j > 0 && x-d.ys[j-1] < above {
			above = x - d.ys[j-1]
		}
	}
	return count, below, above
}

// thinning is how many values each value of a thinned sample stands for. It is odd, so that one lies in their middle.
const thinning = 15

// nthNearEstimate finds a rank of large samples in one pass, where a search takes a dozen.
// Thinned samples give a narrow range, and only the differences in that are listed.
// The result is exact, but there is none if the range misses the rank or holds many ties.
func (d differences) nthNearEstimate(k int) (value float64, ok bool) {
	if min(len(d.xs), len(d.ys)) < 64*thinning {
		return 0, false
	}
	thin := differences{thinned(d.xs), thinned(d.ys)}
	rank := int(float64(k) / float64(d.count()) * float64(thin.count()))
	// Each thinned value errs by a fraction of a rank, and those errors add in quadrature.
	reach := 1 + int(math.Sqrt(float64(len(thin.xs)+len(thin.ys))))
	if rank < reach || rank+reach >= thin.count() {
		return 0, false
	}
	most := 4 * reach * thinning * thinning
	below, listed := d.within(thin.nth(rank-reach), thin.nth(rank+reach), most)
	if k < below || k >= below+len(listed) {
		return 0, false
	}
	Sort(listed)
	return listed[k-below], true
}

// thinned returns evenly spaced quantiles of a sorted sample.
func thinned(sorted []float64) []float64 {
	thin := make([]float64, len(sorted)/thinning)
	for i := range thin {
		thin[i] = sorted[(2*i+1)*len(sorted)/(2*len(thin))]
	}
	return thin
}

// within counts the differences below lo, and lists those from lo to hi. It lists none if they are more than most.
func (d differences) within(lo, hi float64, most int) (below int, listed []float64) {
	listed = make([]float64, 0, most)
	end := 0
	for _, x := range d.xs {
		for end < len(d.ys) && x-d.ys[end] >= lo {
			end++
		}
		below += len(d.ys) - end
		for j := end - 1; j >= 0 && x-d.ys[j] <= hi; j-- {
			if len(listed) == most {
				return 0, nil
			}
			listed = append(listed, x-d.ys[j])
		}
	}
	return below, listed
}
