package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// Totals compares the sums of the two sides, which a few slow executions move.
type Totals struct {
	Ratio float64
	// Slack is how far above it a one-sided bound lies, in logarithms, or 0 if that is unknown.
	Slack    float64
	Interval Interval
	P        float64
	// Rounds counts the rounds that are in the sums.
	Rounds int
}

// undisturbed leaves out the rounds in which other work took the CPU. If those
// are most of them, disturbance is normal for this host, and all rounds count.
func undisturbed(rounds []Round) []Round {
	if !slices.ContainsFunc(rounds, func(r Round) bool { return r.Disturbed }) {
		return rounds
	}
	kept := slices.DeleteFunc(slices.Clone(rounds), func(r Round) bool { return r.Disturbed })
	if 2*len(kept) < len(rounds) {
		return rounds
	}
	return kept
}

// Outnumbers reports whether one count exceeds another by more than the toss of a
// coin is likely to explain (the sign test, one-sided, at 2%).
func Outnumbers(a, b int) bool {
	return a > b && distuv.Binomial{N: float64(a + b), P: 0.5}.CDF(float64(b)) < 0.02
}

func sums(rounds []Round) (variant, baseline float64) {
	for _, r := range rounds {
		variant += r.Variant
		baseline += r.Baseline
	}
	return variant, baseline
}

// totalsByRound takes each round as a unit of repetition.
func (p Plan) totalsByRound(rounds []Round) Totals {
	counted := undisturbed(rounds)
	units := make([][]Round, len(counted))
	for i := range counted {
		units[i] = counted[i : i+1]
	}
	return p.totals(counted, units, len(rounds), newMean)
}

// totals bounds the ratio of the sums by the delta method on its logarithm.
// The units divide the counted rounds into independent groups, and average
// estimates the mean of a value of each. The look is that after n rounds.
func (p Plan) totals(counted []Round, units [][]Round, n int, average func([]float64) mean) Totals {
	variant, baseline := sums(counted)
	t := Totals{Ratio: math.NaN(), P: math.NaN(), Rounds: len(counted)}
	if baseline > 0 {
		t.Ratio = variant / baseline
	}
	t.Interval = Unbounded(t.Ratio)
	if !(t.Ratio > 0) || len(counted) < p.MinRounds() || len(units) < fewestUnits {
		return t
	}
	terms := make([]float64, len(units))
	logRatio := math.Log(t.Ratio)
	for i, unit := range units {
		ours, theirs := sums(unit)
		terms[i] = logRatio + float64(len(units))*(ours/variant-theirs/baseline)
	}
	m := average(terms)
	logs, pValue := m.at(p.alpha(n))
	oneSided := m.interval(p.oneSidedAlpha(n))
	t.Slack, t.Interval, t.P = oneSided.Hi-oneSided.Center, logs.Apply(math.Exp), pValue
	return t
}
