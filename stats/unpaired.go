package stats

import (
	"math"
	"slices"
	"sort"
	"sync"

	moremath "github.com/aclements/go-moremath/stats"
	"golang.org/x/perf/benchmath"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// CompareUnpaired judges samples that were taken apart. The p is benchstat's,
// and the ratio the two-sample Hodges-Lehmann estimate on logarithms.
func (p Plan) CompareUnpaired(variant, baseline []float64) Comparison {
	v, b := sampleOf(variant), sampleOf(baseline)
	c := Comparison{N: min(len(variant), len(baseline)), P: benchmath.AssumeNothing.Compare(b, v).P, Total: math.NaN()}
	if mean := stat.Mean(baseline, nil); mean > 0 {
		c.Total = stat.Mean(variant, nil) / mean
	}
	enough := c.N > 2 && len(variant)+len(baseline) >= 2*p.MinRounds()
	switch lowest, highest := min(v.Values[0], b.Values[0]), max(slices.Max(variant), slices.Max(baseline)); {
	case lowest == 0 && highest == 0 && enough:
		c.Ratio, c.Total = Exactly(1), 1
	case lowest <= 0:
		// Zero has no logarithm.
		c.Ratio = unbounded(c.Total)
	default:
		c.Ratio = shiftBetween(logsOf(v.Values), logsOf(b.Values), p.alpha(c.N), enough).apply(math.Exp)
	}
	c.Verdict = p.verdict(c.Ratio, c.Total)
	c.Tail = c.Verdict != p.verdict(c.Ratio, c.Ratio.Center)
	// Tied samples can make an interval narrower than their number warrants.
	if (c.Verdict == Better || c.Verdict == Worse) && c.P > 1-p.Confidence {
		c.Ratio, c.Verdict = unbounded(c.Ratio.Center), Unresolved
	}
	// Always something against always nothing, as with allocations.
	if enough && c.P <= p.alpha(c.N) && slices.Max(baseline) == 0 && b.Values[0] == 0 && v.Values[0] > 0 {
		c.Verdict = Worse
	} else if enough && c.P <= p.alpha(c.N) && slices.Max(variant) == 0 && v.Values[0] == 0 && b.Values[0] > 0 {
		c.Ratio, c.Verdict = Exactly(0), Better
	}
	return c
}

// sampleOf sorts a copy, unless xs is sorted already.
func sampleOf(xs []float64) *benchmath.Sample {
	if !slices.IsSorted(xs) {
		xs = slices.Sorted(slices.Values(xs))
	}
	return &benchmath.Sample{Values: xs, Thresholds: &benchmath.DefaultThresholds}
}

func logsOf(xs []float64) []float64 {
	logs := make([]float64, len(xs))
	for i, x := range xs {
		if i > 0 && x == xs[i-1] {
			logs[i] = logs[i-1]
		} else {
			logs[i] = math.Log(x)
		}
	}
	return logs
}

// shiftBetween is [shift] for two sorted samples. Its small-sample interval is Welch's.
func shiftBetween(xs, ys []float64, alpha float64, enough bool) Interval {
	d := differences{xs, ys}
	count, lowest, highest := len(xs)*len(ys), xs[0]-ys[len(ys)-1], xs[len(xs)-1]-ys[0]
	nth := func(k int) float64 { return selectRank(d.split, k, count, lowest, highest) }
	center := median(d.split, nth, count)
	if !enough {
		return unbounded(center)
	}
	if drop := rankSumBound(len(xs), len(ys), alpha); drop >= 0 {
		return Interval{center, nth(drop), nth(count - 1 - drop)}
	}
	meanX, varX := stat.MeanVariance(xs, nil)
	meanY, varY := stat.MeanVariance(ys, nil)
	t := distuv.StudentsT{Sigma: 1, Nu: float64(min(len(xs), len(ys)) - 1)}
	half := -t.Quantile(alpha/2) * math.Sqrt(varX/float64(len(xs))+varY/float64(len(ys)))
	return Interval{center, min(meanX-meanY-half, lowest), max(meanX-meanY+half, highest)}
}

// differences stands for every x - y of two sorted samples.
type differences struct{ xs, ys []float64 }

func (d differences) split(limit float64) (count int, below, above float64) {
	below, above = math.Inf(-1), math.Inf(1)
	j := 0
	for _, x := range d.xs {
		for j < len(d.ys) && x-d.ys[j] > limit {
			j++
		}
		if count += len(d.ys) - j; j < len(d.ys) && x-d.ys[j] > below {
			below = x - d.ys[j]
		}
		if j > 0 && x-d.ys[j-1] < above {
			above = x - d.ys[j-1]
		}
	}
	return count, below, above
}

var rankSumBounds sync.Map

// rankSumBound gives the largest U that is significant at alpha, or -1.
func rankSumBound(n, m int, alpha float64) int {
	key := [3]float64{float64(n), float64(m), alpha}
	if bound, ok := rankSumBounds.Load(key); ok {
		return bound.(int)
	}
	cdf := moremath.UDist{N1: n, N2: m}.CDF
	if n*m > 30*30 {
		// Its tails are the heavier.
		normal := distuv.Normal{
			Mu:    float64(n) * float64(m) / 2,
			Sigma: math.Sqrt(float64(n) * float64(m) * float64(n+m+1) / 12),
		}
		cdf = func(u float64) float64 { return normal.CDF(u + 0.5) }
	}
	bound := sort.Search(n*m/2, func(u int) bool { return 2*cdf(float64(u)) > alpha }) - 1
	rankSumBounds.Store(key, bound)
	return bound
}
