package race_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
	"github.com/optbench/optbench/stats"
)

func onTime(limit float64) []results.Threshold {
	return []results.Threshold{{Scope: results.Scope{Metric: results.PrimaryMetric}, Limit: limit}}
}

func TestGateVerdictsOnKnownTruth(t *testing.T) {
	noMean := results.Gate{Geomeans: []results.Threshold{{Scope: results.Scope{Metric: "time"}, Off: true}}}
	rows := func(count int, ratio float64) []float64 { return slices.Repeat([]float64{ratio}, count) }
	for _, c := range []struct {
		name   string
		ratios []float64
		runs   int
		policy results.Gate
		want   check.Outcome
	}{
		{"no change passes", rows(1, 1), 100, results.Gate{}, check.Passed},
		{"no change in many rows passes", rows(30, 1), 5, results.Gate{}, check.Passed},
		{"a gain passes", rows(1, 0.8), 20, results.Gate{}, check.Passed},
		{"5% fails", rows(1, 1.05), 100, results.Gate{}, check.Regressed},
		{"7% passes a limit of 10%", rows(1, 1.07), 100, results.Gate{Thresholds: onTime(0.1)}, check.Passed},
		{"one row of many fails", append(rows(9, 1), 1.05), 10, results.Gate{}, check.Regressed},
		{"thirty rows of 1.3% fail together", rows(30, 1.013), 3, results.Gate{}, check.Regressed},
		{"and pass with no geomean", rows(30, 1.013), 1, noMean, check.Passed},
	} {
		t.Run(c.name, func(t *testing.T) {
			for seed := range c.runs {
				w := newWorld(t, seed)
				w.host = normal(w.random, 0.01)
				for _, ratio := range c.ratios {
					w.table(program{ratio: 1, linkTime: relink}, program{ratio: ratio, linkTime: relink})
				}
				if g := w.gate(c.policy); g.Verdict != c.want {
					t.Fatalf("seed %d: %s", seed, w.headline(g))
				}
			}
		})
	}
}

func TestAPassTakesEnoughRoundsToMeetATail(t *testing.T) {
	for ratio, want := range map[float64]int{1: stats.MostTailRounds, 0.5: stats.FirstLook} {
		w := newWorld(t, 1)
		w.pair(ratio)
		if g := w.gate(results.Gate{}); g.Verdict != check.Passed || w.Tables[0].Rounds != want {
			t.Errorf("at %v, after %d rounds: %s", ratio, w.Tables[0].Rounds, w.headline(g))
		}
	}
}

func TestNoGatePassesWithTotalsBeyondItsLimit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	outcomes := map[check.Outcome]int{}
	for seed := range 300 {
		w := newWorld(t, seed)
		slow := []int{random.IntN(28), random.IntN(60), random.IntN(200)}[:1+random.IntN(3)]
		linkTime := relink * time.Duration(seed%2)
		table := w.table(
			program{ratio: 1, linkTime: linkTime},
			program{ratio: 1, linkTime: linkTime, byExecution: at(1.2+9*random.Float64(), slow...)},
		)
		table.Budget = time.Duration(1+random.IntN(30)) * time.Second
		g := w.gate(results.Gate{})
		outcomes[g.Verdict]++
		total := table.Record.Cells[1].Total(results.Time).
			Seconds() /
			table.Record.Cells[0].Total(results.Time).
				Seconds()
		if g.Verdict == check.Passed && total > 1.02 {
			t.Errorf("seed %d: the totals are at %.3f: %s", seed, total, w.headline(g))
		}
	}
	if outcomes[check.Passed] < 20 || outcomes[check.Undecided] < 20 {
		t.Errorf("the trials should go both ways: %v", outcomes)
	}
}

func TestADisturbanceThatEndsIsNotConfirmed(t *testing.T) {
	w := newWorld(t, 1)
	table := w.table(program{ratio: 1}, program{ratio: 1, byExecution: at(1.2, 0, 1, 2, 3, 4, 5, 6, 7)})
	table.Budget = 1400 * time.Millisecond
	g := w.gate(results.Gate{})
	if suspected := table.Record.Cells[1].Suspected[results.Time]; g.Verdict != check.Undecided || suspected != 8 {
		t.Errorf("suspected after %d rounds: %s", suspected, w.headline(g))
	}
}

func TestAFixedCountIsRunOnceMoreToConfirm(t *testing.T) {
	for ratio, want := range map[float64]int{1: 10, 1.2: 20} {
		w := newWorld(t, 1)
		w.pair(ratio).Rounds = 10
		if g := w.gate(results.Gate{}); w.Tables[0].Rounds != want || g.Verdict == check.Undecided {
			t.Errorf("at %v, after %d rounds: %s", ratio, w.Tables[0].Rounds, w.headline(g))
		}
	}
}

func TestAnUnfinishedRunNeverPasses(t *testing.T) {
	w := newWorld(t, 1)
	w.pair(1)
	w.gate(results.Gate{Lenient: true})
	w.Finished = false
	if g := check.JudgeGate(w.Run, nil); g.Verdict != check.Unmeasured {
		t.Error(w.headline(g))
	}
}

// reportRates makes each table's primary metric a rate: the inverse of its time.
func (w *world) reportRates() {
	w.alsoMeasures = func(seconds float64) []results.Value { return []results.Value{{Unit: "rps", Value: 1 / seconds}} }
	for _, t := range w.tables {
		t.Record.Unit, t.Record.HigherIsBetter = "rps", true
	}
}

func TestEqualRatesAndTheirGeomeanGetOneVerdict(t *testing.T) {
	for _, c := range []struct {
		rate, limit float64
		want        check.Outcome
	}{{0.82, 0.2, check.Passed}, {0.78, 0.2, check.Regressed}, {0.6, 1, check.Passed}, {0.01, 1, check.Regressed}} {
		w := newWorld(t, 1)
		for range 4 {
			w.pair(1 / c.rate)
		}
		w.reportRates()
		g := w.gate(results.Gate{Thresholds: onTime(c.limit), Geomeans: onTime(c.limit)})
		if g.Count(c.want) != 5 {
			t.Errorf("%+v: %+v", c, g.Findings)
		}
		for _, f := range g.Findings {
			if !holds(f.Change.Ratio, c.rate) {
				t.Errorf("%+v: %s is shown as %v", c, f.CellName, f.Change.Ratio)
			}
		}
	}
}

func TestARateThatStallsNowAndThenFails(t *testing.T) {
	w := newWorld(t, 1)
	// The sum of the rates falls by under 2%, and the time rises by 18%.
	w.table(program{ratio: 1}, program{ratio: 1, byExecution: func(n int, _ *rand.Rand) float64 {
		return 1 + 9*float64(count(n%50 == 20))
	}})
	w.reportRates()
	if g := w.gate(results.Gate{}); g.Verdict != check.Regressed {
		t.Error(w.headline(g))
	}
}

func TestJoinedShardsGiveTheVerdictOfOneHost(t *testing.T) {
	for _, c := range []struct {
		ratio float64
		want  check.Outcome
	}{{1, check.Passed}, {1.005, check.Passed}, {1.016, check.Regressed}} {
		for seed := range 10 {
			var shards []*results.Run
			for index := range 4 {
				w := newWorld(t, 4*seed+index)
				w.host, w.firstTable = normal(w.random, 0.01), 2*index
				w.pair(c.ratio)
				w.pair(c.ratio)
				w.Plan.Comparisons, w.Shard = 8, &results.Shard{Index: index + 1, Count: 4, AllRows: 8}
				if g := w.gate(results.Gate{}); strings.HasPrefix(w.headline(g), "Passed") {
					t.Errorf("a lone shard says: %s", w.headline(g))
				}
				shards = append(shards, w.Run)
			}
			joined, err := results.Join(shards)
			if err != nil {
				t.Fatal(err)
			}
			if g := check.JudgeGate(joined, nil); g.Verdict != c.want {
				t.Errorf("at %v, seed %d: %s", c.ratio, seed, g.Verdict)
			}
		}
	}
}

func TestManyUnchangedBenchmarksPassFromFiles(t *testing.T) {
	const benchmarks, samples = 100, 10
	runs, passed := trials(20), 0
	for seed := range runs {
		w := newWorld(t, seed)
		for range benchmarks {
			record := w.pair(1).Record
			record.Unpaired, record.Plan = true, stats.Plan{Margin: 0.02, Confidence: 0.95, Comparisons: benchmarks}
			for _, cell := range record.Cells {
				for range samples {
					cell.Samples[results.Time] = append(cell.Samples[results.Time], 1+0.02*w.random.NormFloat64())
				}
			}
		}
		w.Gate, w.Finished = &results.Gate{}, true
		passed += count(check.JudgeGate(w.Run, nil).Verdict == check.Passed)
	}
	t.Logf("%s of %d passed", phrase.Plural(passed, "gate"), runs)
	if passed < runs*9/10 {
		t.Error("that is too few")
	}
}

func TestATailThatLooksLikeOtherWorkIsNotDropped(t *testing.T) {
	w := newWorld(t, 1)
	quiet := w.host
	w.host = func() (float64, float64) {
		if w.log[len(w.log)-1].Cell.Variant == "new" && w.random.IntN(3) == 0 {
			return 2, 1
		}
		return quiet()
	}
	w.pair(1)
	if g := w.gate(results.Gate{}); g.Verdict != check.Regressed {
		t.Error(w.headline(g))
	}
}

func TestARateThatFallsToZeroNowAndThenDoesNotPass(t *testing.T) {
	w := newWorld(t, 1)
	w.pair(0.7).Budget = 10 * time.Second
	w.reportRates()
	w.alsoMeasures = func(seconds float64) []results.Value {
		if e := w.log[len(w.log)-1]; e.Cell.Variant == "new" && e.Number%10 == 3 {
			return []results.Value{{Unit: "rps"}}
		}
		return []results.Value{{Unit: "rps", Value: 1 / seconds}}
	}
	if g := w.gate(results.Gate{}); g.Verdict != check.Undecided {
		t.Error(w.headline(g))
	}
}

func TestOneSideThatCannotBeLinkedAgainKeepsTheOthersLayouts(t *testing.T) {
	w := newWorld(t, 1)
	w.table(program{ratio: 1}, program{ratio: 1, linkTime: time.Minute, byLayout: spread(0.05)})
	if c := w.change(); c.Layouts != 4 || !c.Unchecked || c.Verdict != stats.Unresolved {
		t.Errorf("%+v", c)
	}
}
