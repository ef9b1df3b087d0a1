package check

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// A world gives the true ratio of a row in a round, before noise.
type world func(row int, random *rand.Rand) float64

// playGate measures as the runner does, until the judge needs nothing more.
func playGate(t *testing.T, seed uint64, rows int, policy results.Gate, truth world) (*Gate, *results.Run) {
	t.Helper()
	recorder, err := results.Create(t.TempDir(), results.Header{ID: "run", Gate: &policy})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = recorder.Close() }()
	random, run := rand.New(rand.NewPCG(seed, 0)), recorder.Run
	for i := range rows {
		name := fmt.Sprint("w", i)
		recorder.Workload(
			&results.Workload{
				Name: name,
				Plan: stats.Plan{Margin: 0.02, Confidence: 0.95, Comparisons: rows, Sequential: true},
			},
		)
		for _, variant := range []string{"old", "new"} {
			recorder.Cell(&results.Cell{Workload: name, Variant: variant, Baseline: "old", Status: results.OK})
		}
	}
	advance := func(w *results.Workload) {
		for target := stats.NextLook(max(w.Rounds, stats.FirstLook-1)); w.Rounds < target; {
			var samples []results.Sample
			for i, ratio := range []float64{1, truth(slices.Index(run.Workloads, w), random)} {
				samples = append(
					samples,
					results.Sample{
						Cell: w.Cells[i],
						Values: []results.Value{
							{Unit: results.Time, Value: ratio * math.Exp(0.01*random.NormFloat64())},
						},
					},
				)
			}
			recorder.Round(w, samples, []int{0, 1})
		}
	}
	for _, w := range run.Workloads {
		advance(w)
	}
	var judge Judge
	for moved := true; moved; {
		moved = false
		done := map[*results.Workload]bool{}
		for _, need := range judge.Needs(run) {
			if need.Confirm != "" && need.Cell.Suspected == nil {
				need.Cell.Suspected = map[results.Unit]int{need.Confirm: need.Table.Rounds}
			}
			if !done[need.Table] && need.Table.Rounds < 300 {
				done[need.Table], moved = true, true
				advance(need.Table)
			}
		}
	}
	recorder.Finish()
	return JudgeGate(run, nil), run
}

func steady(ratio float64) world { return func(int, *rand.Rand) float64 { return ratio } }

func TestGateVerdictsOnKnownTruth(t *testing.T) {
	off := results.Gate{Geomeans: []results.Threshold{{Scope: results.Scope{Metric: "time"}, Off: true}}}
	wide := results.Gate{Thresholds: []results.Threshold{{Scope: results.Scope{Metric: "time"}, Limit: 0.1}}}
	for _, c := range []struct {
		name         string
		rows, trials int
		policy       results.Gate
		truth        world
		want         Outcome
		misses       int
	}{
		{"no change passes", 1, 200, results.Gate{}, steady(1), Passed, 0},
		{"no change in many rows passes", 30, 5, results.Gate{}, steady(1), Passed, 0},
		{"a gain passes", 1, 20, results.Gate{}, steady(0.8), Passed, 0},
		{"5% fails", 1, 200, results.Gate{}, steady(1.05), Regressed, 0},
		{"7% passes a limit of 10%", 1, 100, wide, steady(1.07), Passed, 0},
		{"one row of many fails", 10, 10, results.Gate{}, func(row int, _ *rand.Rand) float64 { return 1 + 0.05*float64(row/9) }, Regressed, 0},
		{"thirty rows of 1.3% fail together", 30, 3, results.Gate{}, steady(1.013), Regressed, 0},
		{"and pass with no geomean", 30, 1, off, steady(1.013), Passed, 0},
		{"a tail fails", 1, 100, results.Gate{}, func(_ int, r *rand.Rand) float64 { return 1 + float64(r.IntN(5)/4) }, Regressed, 3},
	} {
		t.Run(c.name, func(t *testing.T) {
			var missed []string
			for seed := range c.trials {
				if g, _ := playGate(t, uint64(seed), c.rows, c.policy, c.truth); g.Verdict != c.want {
					missed = append(missed, g.Summary)
				}
			}
			if len(missed) > c.misses {
				t.Errorf("%d of %d trials missed: %s", len(missed), c.trials, missed[0])
			}
		})
	}
}

func TestAPassTakesEnoughRoundsToMeetATail(t *testing.T) {
	if _, run := playGate(t, 1, 1, results.Gate{}, steady(0.5)); run.Workloads[0].Rounds != stats.TailRounds {
		t.Errorf("passed after %d rounds", run.Workloads[0].Rounds)
	}
}

func TestADisturbanceThatEndsIsNotConfirmed(t *testing.T) {
	rounds := 0
	g, run := playGate(t, 1, 1, results.Gate{}, func(int, *rand.Rand) float64 {
		if rounds++; rounds <= stats.FirstLook {
			return 1.2
		}
		return 1
	})
	if suspected := run.Workloads[0].Cells[1].Suspected[results.Time]; g.Verdict == Regressed ||
		suspected != stats.FirstLook {
		t.Errorf("suspected after %d rounds: %s", suspected, g.Summary)
	}
}

func TestAnUnfinishedRunNeverPasses(t *testing.T) {
	_, run := playGate(t, 1, 1, results.Gate{Lenient: true}, steady(1))
	if run.Finished = false; JudgeGate(run, nil).Verdict != Unmeasured {
		t.Error(JudgeGate(run, nil).Summary)
	}
}
