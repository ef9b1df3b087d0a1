package stats

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

// A profile of 30 functions, from 30% of the samples down to 0.3%, on a host
// whose speed changes from one execution to the next. Only the third is slower.
func TestDifferencesHoldAcrossAWholeProfile(t *testing.T) {
	const functions, rounds, trials, slowed, slowdown = 30, 27, 400, 2, 1.5
	random := rand.New(rand.NewPCG(1, 2))
	plan := Plan{Margin: 0.02, Confidence: 0.95, Comparisons: functions}
	mean := func(f int) float64 { return 100 * math.Pow(0.85, float64(f)) }
	missed, found := 0, 0
	for range trials {
		var counts [2][functions][rounds]float64
		for side := range counts {
			for round := range rounds {
				speed := 0.8 + 0.4*random.Float64()
				for f := range functions {
					expected := mean(f) * speed
					if side == 1 && f == slowed {
						expected *= slowdown
					}
					counts[side][f][round] = distuv.Poisson{Lambda: expected, Src: random}.Rand()
				}
			}
		}
		holds := true
		for f := range functions {
			iv, verdict := plan.Difference(counts[1][f][:], counts[0][f][:], 660, 0)
			truth := 0.0
			if f == slowed {
				if truth = mean(f) * (slowdown - 1); verdict == Worse {
					found++
				}
			}
			holds = holds && iv.Lo <= truth && truth <= iv.Hi
		}
		if !holds {
			missed++
		}
	}
	// 5% of the trials, and two standard errors.
	if missed > 29 || found < 0.95*trials {
		t.Errorf(
			"an interval missed in %d of %d profiles, and the slow function was found in %d",
			missed,
			trials,
			found,
		)
	}
}

func TestADifferenceNeedsRoundsAndASize(t *testing.T) {
	plan := Plan{Margin: 0.02, Confidence: 0.95}
	baseline := []float64{100, 100, 100, 100, 100}
	for _, c := range []struct {
		variant []float64
		want    Verdict
	}{
		{[]float64{200, 201, 199}, Unresolved},
		{[]float64{200, 201, 199, 200, 202}, Worse},
		{[]float64{0, 0, 1, 0, 0}, Better},
		{[]float64{100.5, 100.6, 100.5, 100.4, 100.5}, Same},
		{[]float64{60, 150, 90, 130, 100}, Unresolved},
	} {
		if _, got := plan.Difference(c.variant, baseline[:len(c.variant)], 100, 0); got != c.want {
			t.Errorf("%v: %s, want %s", c.variant, got, c.want)
		}
	}
}

func TestNoEventsOnTheCoarserSideAreNoGain(t *testing.T) {
	plan := Plan{Margin: 0.02, Confidence: 0.95}
	none, steady := make([]float64, 8), []float64{3, 3.1, 2.9, 3, 3.2, 2.8, 3, 3}
	// With a grain of 1, three events are expected, and one run in twenty has none.
	for grain, want := range map[float64]Verdict{1: Unresolved, 0.1: Better} {
		if iv, got := plan.Difference(none, steady, 100, grain); got != want {
			t.Errorf("with a grain of %v, %v is %s, want %s", grain, iv, got, want)
		}
	}
}
