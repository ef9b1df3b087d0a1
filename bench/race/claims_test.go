package race_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/optbench/optbench/reporters"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
	"github.com/optbench/optbench/stats"
)

// newClaimTrial sets "cN/new" against "cN/old", for a compiler N with each list
// of ratios and a workload for each of its entries.
func newClaimTrial(t *testing.T, seed int, claim results.Claim, ratios ...[]float64) *world {
	w := newWorld(t, seed)
	w.alsoMeasures = func(seconds float64) []results.Value {
		return []results.Value{{Unit: results.PageFaults, Value: 1e5 * seconds}}
	}
	var names []string
	for range ratios[0] {
		table := w.table()
		table.Budget = 10 * time.Second
		names = append(names, table.Record.Name)
	}
	for n, own := range ratios {
		sides := results.Contest{Of: fmt.Sprintf("c%d/new", n), Vs: fmt.Sprintf("c%d/old", n), Workloads: names}
		claim.Contests = append(claim.Contests, sides)
		for i, table := range w.tables {
			for _, p := range []program{{name: sides.Vs, ratio: 1}, {name: sides.Of, ratio: own[i]}} {
				p.against = sides.Vs
				w.join(table, p).Cell.Samples[results.FileSize] = []float64{math.Round(1e5 * p.ratio)}
			}
		}
	}
	claim.Metric = cmp.Or(claim.Metric, results.PrimaryMetric)
	w.Claims = []results.Claim{claim}
	return w
}

// judge measures as `claim` does.
func (w *world) judge() reporters.ClaimReport {
	w.race(new(check.Judge))
	claims, _ := check.JudgeClaims(w.Run)
	return reporters.ClaimReport{ClaimResult: claims[0], Run: w.Run}
}

func claimOf(scale results.Scale, least, most float64, metric results.Metric) results.Claim {
	return results.Claim{Scale: scale, Least: least, Most: most, Metric: metric}
}

var thirtyPercent = claimOf(results.Speedup, 0.3, 0, "")

func expectAnswer(t *testing.T, c reporters.ClaimReport, verdict check.ClaimVerdict, parts ...string) {
	t.Helper()
	text := c.Answer() + "\n" + strings.Join(c.NoteLines(), "\n")
	if c.Verdict != verdict ||
		slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) }) {
		t.Errorf("got %s\nwant %s, with %q", text, verdict, parts)
	}
}

func TestAClaimIsJudgedOnItsOwnScale(t *testing.T) {
	for i, c := range []struct {
		claim   results.Claim
		ratio   float64
		verdict check.ClaimVerdict
		says    string
	}{
		{thirtyPercent, 0.6, check.Confirmed, "which meets the claimed 30%."},
		{thirtyPercent, 0.73, check.Confirmed, "; read as 30% less time, it would be refuted."},
		{thirtyPercent, 0.9, check.Refuted, "short of the claimed 30%."},
		{thirtyPercent, 1 / 1.3, check.Unresolved, "may yet meet or miss the claimed 30%"},
		{thirtyPercent, 2, check.Refuted, "c0/new is 0.50× as fast as c0/old on w0 (0."},
		{claimOf(results.LessTime, 0.3, 0, ""), 0.73, check.Refuted, "; read as 30% more speed, it would be confirmed."},
		{claimOf(results.Speedup, 1.3, 0, ""), 0.4, check.Confirmed, "which meets the claimed 2.3×."},
		{claimOf(results.Speedup, 0.05, 0.15, ""), 0.91, check.Confirmed, "within the claimed 5% to 15%."},
		{claimOf(results.Speedup, 0.05, 0.15, ""), 0.7, check.Refuted, "more than the claimed 5% to 15%."},
		{claimOf(results.Speedup, 0.05, 0.15, ""), 0.99, check.Refuted, "short of the claimed 5% to 15%."},
		{claimOf(results.Speedup, 0, 0, ""), 0.95, check.Confirmed, "which is a gain."},
		{claimOf(results.Speedup, 0, 0, ""), 1, check.Refuted, "under the 2% margin."},
		{claimOf(results.Speedup, 0, 0, ""), 1.1, check.Refuted, "which is no gain."},
		{claimOf(results.Same, 0, 0, ""), 1, check.Confirmed, "within the claimed ±2%."},
		{claimOf(results.Same, 0, 0, ""), 0.9, check.Refuted, "outside the claimed ±2%."},
		{claimOf(results.Same, 0, 0, ""), 1.02, check.Refuted, "a real difference, of about the 2% margin."},
		{claimOf(results.Same, 0.1, 0, ""), 1.05, check.Confirmed, "% higher than c0/old in time on w0"},
		{claimOf(results.Smaller, 0.1, 0, "faults"), 0.8, check.Confirmed, "% lower than c0/old in page faults"},
		{claimOf(results.Smaller, 0.1, 0, "file"), 0.9, check.Confirmed, "is 10.0% lower than c0/old in file size on w0 (exact)"},
		{claimOf(results.Smaller, 0.1, 0, "file"), 0.9001, check.Refuted, "is 9.99% lower"},
		{claimOf(results.Smaller, 0, 0, "file"), 1, check.Refuted, "is no different from c0/old in file size on w0 (exact), which is no gain."},
		{claimOf(results.Smaller, 0, 0, "file"), 0.999, check.Confirmed, "is 0.1% lower"},
		{claimOf(results.Smaller, 0.1, 0, "cycles"), 0.5, check.Unmeasurable, "cycles was not measured"},
	} {
		expectAnswer(t, newClaimTrial(t, i, c.claim, []float64{c.ratio}).judge(), c.verdict, c.says)
	}
}

func TestAClaimOnItsBoundIsRarelyDecided(t *testing.T) {
	const trials = 200
	decided := 0
	for seed := range trials {
		trial := newClaimTrial(t, seed, thirtyPercent, []float64{1 / 1.3})
		trial.host = normal(trial.random, 0.03)
		if trial.judge().Verdict != check.Unresolved {
			decided++
		}
	}
	if decided > trials/20 {
		t.Errorf("%d of %d were decided, under 95%% confidence", decided, trials)
	}
}

func TestAClaimNearItsBoundIsDecidedRightly(t *testing.T) {
	for gain, want := range map[float64]check.ClaimVerdict{0.26: check.Refuted, 0.34: check.Confirmed} {
		for seed := range 50 {
			trial := newClaimTrial(t, seed, thirtyPercent, []float64{1 / (1 + gain)})
			trial.host = normal(trial.random, 0.03)
			expectAnswer(t, trial.judge(), want)
		}
	}
}

func TestMeasuringStopsOnTheClaimsBound(t *testing.T) {
	// Under this noise, telling a ratio of 1 from the margin would take hundreds of rounds.
	// These are too slow to be spent on the size of the gain.
	for ratio, want := range map[float64]int{1: 4, 0.3: 4, 0.7: stats.MostTailRounds} {
		trial := newClaimTrial(t, 1, thirtyPercent, []float64{ratio})
		trial.host = normal(trial.random, 0.05)
		trial.unit, trial.tables[0].Budget = 5*time.Second, time.Hour
		if c := trial.judge(); c.Verdict == check.Unresolved || trial.Tables[0].Rounds != want {
			t.Errorf("after %d rounds, not %d: %s", trial.Tables[0].Rounds, want, c.Answer())
		}
	}
}

func TestEachCompilerMustBearAClaimOutOnItsGeomean(t *testing.T) {
	c := newClaimTrial(t, 1, thirtyPercent, []float64{0.5, 0.5, 1}).judge()
	expectAnswer(
		t,
		c,
		check.Confirmed,
		"over 3 workloads",
		"under one link layout",
		"confirmed on the geomean, but refuted on w2",
	)
	if got, want := c.Contests[0].Ratio, math.Cbrt(0.25); got.Lo > want || got.Hi < want {
		t.Errorf("the geomean is %v, and %v was measured", want, got)
	}
	c = newClaimTrial(t, 1, thirtyPercent, []float64{0.5, 0.5}, []float64{0.7, 1}).judge()
	expectAnswer(
		t,
		c,
		check.Refuted,
		"Refuted: c1/new is",
		"; c0/new is",
		"for c1/new it is refuted on the geomean, but confirmed on w0",
	)
}

func TestACellThatIsNotOKNeverConfirms(t *testing.T) {
	for _, status := range []results.Status{results.WrongOutput, results.Failed, results.Skipped, results.Timeout} {
		for side := range 2 {
			trial := newClaimTrial(t, 1, thirtyPercent, []float64{0.1, 0.1})
			cell := trial.Tables[1].Cells[side]
			cell.Status, cell.Reason = status, "the reason"
			expectAnswer(
				t,
				trial.judge(),
				check.Unmeasurable,
				"on w1, "+cell.Variant+": "+string(status)+": the reason",
			)
		}
	}
}

func TestAnUnfinishedRunNeverConfirms(t *testing.T) {
	trial := newClaimTrial(t, 1, thirtyPercent, []float64{0.5})
	trial.judge()
	trial.Finished = false
	claims, _ := check.JudgeClaims(trial.Run)
	expectAnswer(t, reporters.ClaimReport{ClaimResult: claims[0], Run: trial.Run}, check.Unmeasurable, "did not finish")
}

func TestIdenticalCodeGainsNothingWhateverTheClockSays(t *testing.T) {
	trial := newClaimTrial(t, 1, thirtyPercent, []float64{0.5})
	trial.Tables[0].Cells[1].Identity = "c0/old"
	expectAnswer(t, trial.judge(), check.Refuted, "(exact)", "has the same code and data as c0/old")
}

func TestRareSlowExecutionsCountAgainstAClaim(t *testing.T) {
	trial := newClaimTrial(t, 1, thirtyPercent, []float64{0.7})
	trial.programs[trial.tables[0].Contenders[1]].byExecution = func(n int, _ *rand.Rand) float64 {
		return 1 + 5*float64(count(n%10 == 9))
	}
	if c := trial.judge(); c.Verdict == check.Confirmed {
		t.Errorf("it takes longer in all: %s", c.Answer())
	}
}

func TestStartUpSwampsAllButAClaimAboutIt(t *testing.T) {
	for metric, want := range map[results.Metric]check.ClaimVerdict{results.PrimaryMetric: check.Unmeasurable, results.StartUpMetric: check.Confirmed} {
		trial := newClaimTrial(t, 1, claimOf(results.Speedup, 0.3, 0, metric), []float64{0.5})
		trial.Tables[0].StartUp = 0.4 * trial.unit.Seconds()
		expectAnswer(t, trial.judge(), want, "start")
	}
}

func TestARateGainsByRising(t *testing.T) {
	for scale, says := range map[results.Scale]string{results.Speedup: "× as fast as c0/old in rps", results.LessTime: "% lower than c0/old in 1/rps"} {
		trial := newClaimTrial(t, 1, claimOf(scale, 0.3, 0, "rps"), []float64{1.0 / 3})
		trial.reportRates()
		expectAnswer(t, trial.judge(), check.Confirmed, says)
	}
}
