package changepoint

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/optbench/optbench/stats"
)

// A Past is the earlier runs of one benchmark, from which a comparison of two runs learns the noise.
type Past struct {
	// Runs is oldest first. Their medians are positive.
	Runs []Summary
	// Plan has the error rate, and the count of benchmarks that share it.
	Plan stats.Plan
}

const (
	// FewestRuns is the shortest history that tells a benchmark's noise.
	FewestRuns = 6
	// UnknownNoise is how far two runs are taken to differ, where the history is shorter.
	UnknownNoise = 0.05
	// noiseRuns is how many of the latest runs tell the present noise.
	noiseRuns = 40
)

func (p Past) recent() []Summary { return p.Runs[max(0, len(p.Runs)-noiseRuns):] }

func logMedians(runs []Summary) []float64 {
	logs := make([]float64, len(runs))
	for i, n := range runs {
		logs[i] = math.Log(n.Median)
	}
	return logs
}

// Margin bounds the upper end of [stats.Plan.CompareUnpaired]'s interval for two further
// runs between which nothing changed, as a relative change. It also gives the
// count of runs behind it, which is 0 if they are too few.
//
// It is the sum of how far the centre may move and how far the interval reaches
// beyond it. The first is Student's prediction bound on the differences of
// successive runs, in which a real step is one outlier.
func (p Past) Margin() (margin float64, runs int) {
	recent, alpha := p.recent(), p.Plan.RowAlpha()
	if len(recent) < FewestRuns {
		return UnknownNoise, 0
	}
	var errs, reaches []float64
	for _, n := range recent {
		err := float64(n.Scatter) * math.Sqrt(2/float64(n.N))
		errs = append(errs, err)
		reaches = append(reaches, err*stats.StudentQuantile(alpha/2, float64(max(n.N-1, 1))))
	}
	logs := logMedians(recent)
	scale, freedom := jitter(logs)
	// Runs that happened to agree cannot be steadier than their samples allow.
	moves := max(
		scale*stats.StudentQuantile(alpha, freedom),
		stats.MedianOf(errs)*-distuv.UnitNormal.Quantile(alpha),
		recurringExcursion(logs),
	)
	const least = 0.001
	return max(math.Expm1(moves+stats.MedianOf(reaches)), least), len(recent)
}

// An Outlier is a run that was much faster or slower than those around it.
type Outlier struct {
	// Ratio is its median over the usual level.
	Ratio float64
	// Placed says that it is one of the past's runs. Otherwise the usual level is
	// the nearest, and the run may as well be of another time, or of other code.
	Placed bool
}

// Outlier reports whether a baseline lies off the usual level by more than runs
// commonly differ, and by more than least. next is the run that is set against it.
//
// The usual level is the running median, so a new one takes over once it has lasted
// ConfirmingRuns. A baseline that is not among the runs is an outlier only if it fits
// none of the levels that they have had.
func (p Past) Outlier(baseline, next Summary, least float64) (Outlier, bool) {
	if len(p.Runs) < ConfirmingRuns || !(baseline.Median > 0) {
		return Outlier{}, false
	}
	last := len(p.Runs) - 1
	at := last
	for at >= 0 && p.Runs[at] != baseline {
		at--
	}
	reach := math.Log1p(UnknownNoise)
	if len(p.Runs) >= FewestRuns {
		// The run in question must not widen what is common.
		others := p
		if at >= 0 {
			others.Runs = slices.Concat(p.Runs[:at], p.Runs[at+1:])
		}
		scale, freedom := jitter(logMedians(others.recent()))
		// A run differs less from a median of five than from another run.
		const fromMedian = 0.8
		reach = max(fromMedian*scale*stats.StudentQuantile(0.025, freedom), math.Log1p(least))
	}
	own, logs := math.Log(baseline.Median), logMedians(p.Runs)
	agrees := func(other float64) bool { return math.Abs(other-own) <= reach }
	levels := runningMedian(logs)
	switch {
	case at < 0:
		byDistance := func(a, b float64) int { return cmp.Compare(math.Abs(a-own), math.Abs(b-own)) }
		nearest := slices.MinFunc(levels, byDistance)
		return Outlier{Ratio: math.Exp(own - nearest)}, !agrees(nearest)
	case at == last && agrees(logs[last-1]) && agrees(math.Log(next.Median)):
		// The next run is the third of a new level.
		return Outlier{}, false
	}
	return Outlier{Ratio: math.Exp(own - levels[at]), Placed: true}, !agrees(levels[at])
}
