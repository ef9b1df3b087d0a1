package check

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// A claimTrial is a made-up run of one claim, whose true ratios are known.
type claimTrial struct {
	*results.Run
	random *rand.Rand
	noise  float64
	truth  map[*results.Cell]float64
}

// newClaimTrial sets "cN/new" against "cN/old", for a compiler N with each list
// of ratios and a workload for each of its entries.
func newClaimTrial(seed uint64, claim results.Claim, ratios ...[]float64) *claimTrial {
	plan := stats.Plan{Margin: 0.02, Confidence: 0.95, Comparisons: len(ratios) * len(ratios[0]), Sequential: true}
	trial := &claimTrial{
		&results.Run{Finished: true},
		rand.New(rand.NewPCG(seed, 0)),
		0.005,
		map[*results.Cell]float64{},
	}
	var names []string
	for i := range ratios[0] {
		names = append(names, fmt.Sprint("w", i))
		trial.Workloads = append(trial.Workloads, &results.Workload{Name: names[i], Plan: plan, StartUp: 0.001})
	}
	for n, own := range ratios {
		sides := results.Contest{Of: fmt.Sprintf("c%d/new", n), Vs: fmt.Sprintf("c%d/old", n), Workloads: names}
		claim.Contests = append(claim.Contests, sides)
		for i, w := range trial.Workloads {
			for j, variant := range []string{sides.Vs, sides.Of} {
				ratio := []float64{1, own[i]}[j]
				c := &results.Cell{Variant: variant, Baseline: sides.Vs, Status: results.OK, Identity: variant}
				c.Samples = map[results.Unit][]float64{results.FileSize: {math.Round(1e5 * ratio)}}
				w.Cells, trial.truth[c] = append(w.Cells, c), ratio
			}
		}
	}
	claim.Metric = cmp.Or(claim.Metric, results.PrimaryMetric)
	trial.Plan, trial.Claims = plan, []results.Claim{claim}
	return trial
}

// measureTo adds rounds, on a host whose speed changes between them.
func (trial *claimTrial) measureTo(w *results.Workload, rounds int) {
	for ; w.Rounds < rounds; w.Rounds++ {
		host := 1 + trial.random.Float64()
		for _, c := range w.Cells {
			x := host * trial.truth[c] * math.Exp(trial.noise*trial.random.NormFloat64())
			c.Samples[results.Time], c.Samples[results.PageFaults] = append(
				c.Samples[results.Time],
				x,
			), append(
				c.Samples[results.PageFaults],
				1000*x,
			)
		}
	}
}

// judge measures what the judge asks for, as the runner does, up to a budget.
func (trial *claimTrial) judge() Claim {
	const budget = 135
	var j Judge
	for _, w := range trial.Workloads {
		trial.measureTo(w, stats.FirstLook)
	}
	for more := true; more; {
		more = false
		needs := j.Needs(trial.Run)
		for _, w := range trial.Workloads {
			if w.Rounds < budget && slices.ContainsFunc(needs, func(n Need) bool { return n.Table == w }) {
				trial.measureTo(w, stats.NextLook(w.Rounds))
				more = true
			}
		}
	}
	claims, _ := JudgeClaims(trial.Run)
	return claims[0]
}

func claimOf(scale results.Scale, least, most float64, metric string) results.Claim {
	return results.Claim{Scale: scale, Least: least, Most: most, Metric: metric}
}

var thirtyPercent = claimOf(results.Speedup, 0.3, 0, "")

func expectAnswer(t *testing.T, c Claim, verdict Verdict, parts ...string) {
	t.Helper()
	text := c.Answer + "\n" + strings.Join(c.Notes, "\n")
	if c.Verdict != verdict ||
		slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) }) {
		t.Errorf("got %s\nwant %s, with %q", text, verdict, parts)
	}
}

func TestAClaimIsJudgedOnItsOwnScale(t *testing.T) {
	for i, c := range []struct {
		claim   results.Claim
		ratio   float64
		verdict Verdict
		says    string
	}{
		{thirtyPercent, 0.6, Confirmed, "which meets the claimed 30%."},
		{thirtyPercent, 0.73, Confirmed, "; read as 30% less time, it would be refuted."},
		{thirtyPercent, 0.9, Refuted, "short of the claimed 30%."},
		{thirtyPercent, 1 / 1.3, Unresolved, "may yet meet or miss the claimed 30%"},
		{thirtyPercent, 2, Refuted, "c0/new is 0.50× as fast as c0/old on w0 (0."},
		{claimOf(results.LessTime, 0.3, 0, ""), 0.73, Refuted, "; read as 30% more speed, it would be confirmed."},
		{claimOf(results.Speedup, 1.3, 0, ""), 0.4, Confirmed, "which meets the claimed 2.3×."},
		{claimOf(results.Speedup, 0.05, 0.15, ""), 0.91, Confirmed, "within the claimed 5% to 15%."},
		{claimOf(results.Speedup, 0.05, 0.15, ""), 0.7, Refuted, "more than the claimed 5% to 15%."},
		{claimOf(results.Speedup, 0.05, 0.15, ""), 0.99, Refuted, "short of the claimed 5% to 15%."},
		{claimOf(results.Speedup, 0, 0, ""), 0.95, Confirmed, "which is a gain."},
		{claimOf(results.Speedup, 0, 0, ""), 1, Refuted, "under the 2% margin."},
		{claimOf(results.Speedup, 0, 0, ""), 1.1, Refuted, "which is no gain."},
		{claimOf(results.Same, 0, 0, ""), 1, Confirmed, "within the claimed ±2%."},
		{claimOf(results.Same, 0, 0, ""), 0.9, Refuted, "outside the claimed ±2%."},
		{claimOf(results.Same, 0, 0, ""), 1.02, Refuted, "a real difference, of about the 2% margin."},
		{claimOf(results.Same, 0.1, 0, ""), 1.05, Confirmed, "% higher than c0/old in time on w0"},
		{claimOf(results.Smaller, 0.1, 0, "faults"), 0.8, Confirmed, "% lower than c0/old in page faults"},
		{claimOf(results.Smaller, 0.1, 0, "file"), 0.9, Confirmed, "is 10.0% lower than c0/old in file size on w0 (exact)"},
		{claimOf(results.Smaller, 0.1, 0, "file"), 0.9001, Refuted, "is 9.99% lower"},
		{claimOf(results.Smaller, 0, 0, "file"), 1, Refuted, "is no different from c0/old in file size on w0 (exact), which is no gain."},
		{claimOf(results.Smaller, 0, 0, "file"), 0.999, Confirmed, "is 0.1% lower"},
		{claimOf(results.Smaller, 0.1, 0, "cycles"), 0.5, Unmeasurable, "cycles was not measured"},
	} {
		expectAnswer(t, newClaimTrial(uint64(i), c.claim, []float64{c.ratio}).judge(), c.verdict, c.says)
	}
}

func TestAClaimOnItsBoundIsRarelyDecided(t *testing.T) {
	const trials = 200
	decided := 0
	for seed := range uint64(trials) {
		trial := newClaimTrial(seed, thirtyPercent, []float64{1 / 1.3})
		if trial.noise = 0.03; trial.judge().Verdict != Unresolved {
			decided++
		}
	}
	if decided > trials/20 {
		t.Errorf("%d of %d were decided, under 95%% confidence", decided, trials)
	}
}

func TestAClaimNearItsBoundIsDecidedRightly(t *testing.T) {
	for gain, want := range map[float64]Verdict{0.26: Refuted, 0.34: Confirmed} {
		for seed := range uint64(50) {
			trial := newClaimTrial(seed, thirtyPercent, []float64{1 / (1 + gain)})
			trial.noise = 0.03
			expectAnswer(t, trial.judge(), want)
		}
	}
}

func TestMeasuringStopsOnTheClaimsBound(t *testing.T) {
	// Under this noise, telling a ratio of 1 from the margin would take hundreds of rounds.
	for ratio, want := range map[float64]int{1: stats.FirstLook, 0.5: stats.TailRounds} {
		trial := newClaimTrial(1, thirtyPercent, []float64{ratio})
		trial.noise = 0.05
		if c := trial.judge(); c.Verdict == Unresolved || trial.Workloads[0].Rounds != want {
			t.Errorf("after %d rounds, not %d: %s", trial.Workloads[0].Rounds, want, c.Answer)
		}
	}
}

func TestEachCompilerMustBearAClaimOutOnItsGeomean(t *testing.T) {
	c := newClaimTrial(1, thirtyPercent, []float64{0.5, 0.5, 1}).judge()
	expectAnswer(
		t,
		c,
		Confirmed,
		"over 3 workloads",
		"under one link layout",
		"confirmed on the geomean, but refuted on w2",
	)
	if got, want := c.Contests[0].Ratio, math.Cbrt(0.25); got.Lo > want || got.Hi < want {
		t.Errorf("the geomean is %v, and %v was measured", want, got)
	}
	c = newClaimTrial(1, thirtyPercent, []float64{0.5, 0.5}, []float64{0.7, 1}).judge()
	expectAnswer(
		t,
		c,
		Refuted,
		"Refuted: c1/new is",
		"; c0/new is",
		"for c1/new it is refuted on the geomean, but confirmed on w0",
	)
}

func TestACellThatIsNotOKNeverConfirms(t *testing.T) {
	for _, status := range []results.Status{results.WrongOutput, results.Failed, results.Skipped, results.Timeout} {
		for side := range 2 {
			trial := newClaimTrial(1, thirtyPercent, []float64{0.1, 0.1})
			cell := trial.Workloads[1].Cells[side]
			cell.Status, cell.Reason = status, "the reason"
			expectAnswer(t, trial.judge(), Unmeasurable, "on w1, "+cell.Variant+": "+string(status)+": the reason")
		}
	}
}

func TestAnUnfinishedRunNeverConfirms(t *testing.T) {
	trial := newClaimTrial(1, thirtyPercent, []float64{0.5})
	trial.Finished = false
	expectAnswer(t, trial.judge(), Unmeasurable, "did not finish")
}

func TestIdenticalCodeGainsNothingWhateverTheClockSays(t *testing.T) {
	trial := newClaimTrial(1, thirtyPercent, []float64{0.5})
	trial.Workloads[0].Cells[1].Identity = "c0/old"
	expectAnswer(t, trial.judge(), Refuted, "(exact)", "has the same code and data as c0/old")
}

func TestRareSlowExecutionsCountAgainstAClaim(t *testing.T) {
	trial := newClaimTrial(1, thirtyPercent, []float64{0.7})
	w := trial.Workloads[0]
	trial.measureTo(w, 135)
	for i := 0; i < w.Rounds; i += 10 {
		w.Cells[1].Samples[results.Time][i] *= 6
	}
	if c := trial.judge(); c.Verdict == Confirmed {
		t.Errorf("it takes longer in all: %s", c.Answer)
	}
}

func TestStartUpSwampsAllButAClaimAboutIt(t *testing.T) {
	for metric, want := range map[string]Verdict{results.PrimaryMetric: Unmeasurable, results.StartUpMetric: Confirmed} {
		trial := newClaimTrial(1, claimOf(results.Speedup, 0.3, 0, metric), []float64{0.5})
		w := trial.Workloads[0]
		trial.measureTo(w, 40)
		// On a busy host, most executions take longer than three start-ups.
		w.StartUp = 0.4
		expectAnswer(t, trial.judge(), want, "start")
	}
}

func TestARateGainsByRising(t *testing.T) {
	for scale, says := range map[results.Scale]string{results.Speedup: "× as fast as c0/old in rps", results.LessTime: "% lower than c0/old in 1/rps"} {
		trial := newClaimTrial(1, claimOf(scale, 0.3, 0, "rps"), []float64{3})
		w := trial.Workloads[0]
		trial.measureTo(w, 40)
		w.HigherIsBetter = true
		for _, c := range w.Cells {
			c.Samples["rps"] = c.Samples[results.Time]
		}
		expectAnswer(t, trial.judge(), Confirmed, says)
	}
}
