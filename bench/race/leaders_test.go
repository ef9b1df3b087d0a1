package race_test

import (
	"math"
	"testing"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

// rank races a baseline and some variants on as many workloads, on a host with 3% of noise.
func rank(t *testing.T, seed, workloads int, ratios ...float64) (*world, *compare.Ranking) {
	w := newWorld(t, seed)
	w.host = normal(w.random, 0.03)
	for range workloads {
		programs := []program{{ratio: 1}}
		for _, ratio := range ratios {
			programs = append(programs, program{ratio: ratio})
		}
		w.table(programs...)
	}
	return w, w.report().Rankings[0]
}

func TestLeadersStayInUntilItIsKnownWhetherTheyTie(t *testing.T) {
	// Both are decided against the baseline long before 3% between them can show.
	for _, workloads := range []int{1, 3} {
		wrong, n := 0, trials(10)
		for seed := range n {
			if _, r := rank(t, seed, workloads, 0.515, 0.5); r.Recommended != "v2" {
				wrong++
			}
		}
		if wrong > plausible(n, 0.05) {
			t.Errorf("on %d workloads, the slower leader was recommended in %d of %d runs", workloads, wrong, n)
		}
	}
}

func TestLeadersAHairApartDoNotRunForEver(t *testing.T) {
	for seed := range trials(5) {
		w, _ := rank(t, seed, 1, 0.5*1.015, 0.5, 2)
		table := w.tables[0]
		straggler := len(table.Contenders[3].Cell.Samples[results.Time])
		if table.Record.Rounds > 304 || straggler > 40 {
			t.Errorf("the leaders took %d rounds, and a slow variant %d", table.Record.Rounds, straggler)
		}
	}
}

func TestTheGainOfTheRecommendedIsNotFlattered(t *testing.T) {
	var chosen, fastest float64
	n := trials(20)
	for seed := range n {
		_, r := rank(t, seed, 1, 0.7, 0.7, 0.7, 0.7, 0.7, 0.7)
		chosen += math.Log(r.Challenger(r.Recommended).Ratio.Center/0.7) / float64(n)
		fastest += math.Log(r.Challenger(r.Fastest).Ratio.Center/0.7) / float64(n)
	}
	t.Logf("the gain is off by %.2f%%, and that of the fastest by %.2f%%", 100*chosen, 100*fastest)
	if math.Abs(chosen) > 0.002 || fastest > chosen {
		t.Fail()
	}
}
