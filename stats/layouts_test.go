package stats

import (
	"math"
	"math/rand/v2"
	"testing"
)

// A fifth of each side's layouts are 30% slower. Rounds take 72 layouts in turn.
func unluckyTrials(trials int, change func(*rand.Rand) float64) (verdicts map[Verdict]int, missed int) {
	const layouts, rounds = 72, 203
	plan, random := Plan{
		Margin:      0.02,
		Confidence:  0.95,
		Sequential:  true,
		SiftLayouts: true,
	}, rand.New(
		rand.NewPCG(5, 0),
	)
	verdicts = map[Verdict]int{}
	for range trials {
		var luck [2][layouts]float64
		for side := range luck {
			for l := range layouts {
				luck[side][l] = (1 + 0.3*float64(random.IntN(5)/4)) * math.Exp(0.003*random.NormFloat64())
			}
		}
		variant, baseline, layout := make([]float64, rounds), make([]float64, rounds), make([]int, rounds)
		for i := range rounds {
			layout[i] = i % layouts
			variant[i] = change(random) * luck[0][layout[i]] * math.Exp(0.005*random.NormFloat64())
			baseline[i] = luck[1][layout[i]] * math.Exp(0.005*random.NormFloat64())
		}
		c := plan.CompareOverLayouts(variant, baseline, layout)
		if verdicts[c.Verdict]++; c.Ratio.Lo > change(random) || c.Ratio.Hi < change(random) {
			missed++
		}
	}
	return verdicts, missed
}

func TestAFewSlowLayoutsHideNoVerdict(t *testing.T) {
	const trials = 200
	for ratio, want := range map[float64]Verdict{1: Same, 1.05: Worse} {
		verdicts, missed := unluckyTrials(trials, func(*rand.Rand) float64 { return ratio })
		if verdicts[want] < trials*97/100 || verdicts[want]+verdicts[Unresolved] < trials || missed > 3 {
			t.Errorf("at %v: %v, and %d intervals missed", ratio, verdicts, missed)
		}
	}
}

func TestATailIsStillSeenAmongSlowLayouts(t *testing.T) {
	if verdicts, _ := unluckyTrials(
		100,
		func(r *rand.Rand) float64 { return 1 + float64(r.IntN(10)/9) },
	); verdicts[Same]+verdicts[Better] > 1 {
		t.Error(verdicts)
	}
}
