package stats

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// A Past is the earlier nights of one benchmark, which a comparison of two nights draws on.
type Past struct {
	// Nights is oldest first. Their medians are positive.
	Nights []Night
	// Plan has the error rate, and the count of benchmarks that share it.
	Plan Plan
}

const (
	// FewestNights is the shortest history that tells a benchmark's noise.
	FewestNights = 6
	// UnknownNoise is how far two nights are taken to differ, where the history is shorter.
	UnknownNoise = 0.05
	// noiseNights is how many of the latest nights tell the present noise.
	noiseNights = 40
)

func (p Past) recent() []Night { return p.Nights[max(0, len(p.Nights)-noiseNights):] }

func logMedians(nights []Night) []float64 {
	logs := make([]float64, len(nights))
	for i, n := range nights {
		logs[i] = math.Log(n.Median)
	}
	return logs
}

// Margin bounds the upper end of [Plan.CompareUnpaired]'s interval for two further
// nights between which nothing changed, as a relative change. It also gives the
// count of nights behind it, which is 0 if they are too few.
//
// It is the sum of how far the centre may move and how far the interval reaches
// beyond it. The first is Student's prediction bound on the differences of
// successive nights, in which a real step is one outlier.
func (p Past) Margin() (margin float64, nights int) {
	recent, alpha := p.recent(), p.Plan.rowAlpha()
	if len(recent) < FewestNights {
		return UnknownNoise, 0
	}
	var errs, reaches []float64
	for _, n := range recent {
		err := float64(n.Scatter) * math.Sqrt(2/float64(n.N))
		errs = append(errs, err)
		reaches = append(reaches, err*student(alpha/2, float64(max(n.N-1, 1))))
	}
	logs := logMedians(recent)
	scale, freedom := jitter(logs)
	// Nights that happened to agree cannot be steadier than their samples allow.
	moves := max(
		scale*student(alpha, freedom),
		medianOf(errs)*-distuv.UnitNormal.Quantile(alpha),
		recurringExcursion(logs),
	)
	const least = 0.001
	return max(math.Expm1(moves+medianOf(reaches)), least), len(recent)
}

// An OddNight is one that was much faster or slower than those around it.
type OddNight struct {
	// Ratio is its median over the usual level.
	Ratio float64
	// Placed says that it is one of the past's nights. Otherwise the usual level is
	// the nearest, and the night may as well be of another time, or of other code.
	Placed bool
}

// Odd reports whether a baseline lies off the usual level by more than nights
// commonly differ, and by more than least. next is the night that is set against it.
//
// The usual level is the running median, so a new one takes over once it has lasted
// ConfirmingNights. A baseline that is not among the nights is odd only if it fits
// none of the levels that they have had.
func (p Past) Odd(baseline, next Night, least float64) (OddNight, bool) {
	if len(p.Nights) < ConfirmingNights || !(baseline.Median > 0) {
		return OddNight{}, false
	}
	last := len(p.Nights) - 1
	at := last
	for at >= 0 && p.Nights[at] != baseline {
		at--
	}
	reach := math.Log1p(UnknownNoise)
	if len(p.Nights) >= FewestNights {
		// The night in question must not widen what is common.
		others := p
		if at >= 0 {
			others.Nights = slices.Concat(p.Nights[:at], p.Nights[at+1:])
		}
		scale, freedom := jitter(logMedians(others.recent()))
		// A night differs less from a median of five than from another night.
		const fromMedian = 0.8
		reach = max(fromMedian*scale*student(0.025, freedom), math.Log1p(least))
	}
	own, logs := math.Log(baseline.Median), logMedians(p.Nights)
	agrees := func(other float64) bool { return math.Abs(other-own) <= reach }
	levels := runningMedian(logs)
	switch {
	case at < 0:
		byDistance := func(a, b float64) int { return cmp.Compare(math.Abs(a-own), math.Abs(b-own)) }
		nearest := slices.MinFunc(levels, byDistance)
		return OddNight{Ratio: math.Exp(own - nearest)}, !agrees(nearest)
	case at == last && agrees(logs[last-1]) && agrees(math.Log(next.Median)):
		// The next night is the third of a new level.
		return OddNight{}, false
	}
	return OddNight{Ratio: math.Exp(own - levels[at]), Placed: true}, !agrees(levels[at])
}
