package compare

import (
	"math"
	"strings"
	"testing"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

var plan = stats.Plan{Margin: 0.02, Confidence: 0.95, Comparisons: 4}

// table has a baseline, "base", and variants whose times are multiples of its.
// The host slows by a tenth each round.
func table(name string, ratios ...float64) *results.Workload {
	w := &results.Workload{Name: name, Plan: plan}
	for i, ratio := range append([]float64{1}, ratios...) {
		variant := []string{"base", "a", "b"}[i]
		c := &results.Cell{
			Variant:  variant,
			Baseline: "base",
			Status:   results.OK,
			Identity: variant,
			Samples:  map[results.Unit][]float64{},
		}
		for round := range 20 {
			jitter := 1 + 0.002*math.Sin(float64(round*(i+1)))
			c.Samples[results.Time] = append(c.Samples[results.Time], ratio*jitter*math.Pow(1.1, float64(round)))
		}
		c.Samples[results.TextSize] = []float64{1000 + float64(i)}
		w.Cells = append(w.Cells, c)
	}
	return w
}

func report(tables ...*results.Workload) *Report {
	return New(&results.Run{Header: results.Header{Plan: plan}, Workloads: tables})
}

func TestAGeomeanUsesPairedRatiosOfSharedWorkloads(t *testing.T) {
	one, two, three := table("one", 0.5), table("two", 0.8), table("three", 9)
	one.Cells[1].Samples[results.Time] = one.Cells[1].Samples[results.Time][:8]
	three.Cells[1].Status = results.WrongOutput
	r := report(one, two, three)
	if g := r.Geomeans[0]; len(g.Workloads) != 2 || g.Ratio.Lo > math.Sqrt(0.4) || g.Ratio.Hi < math.Sqrt(0.4) ||
		g.Ratio.Spread() > 0.01 {
		t.Errorf("got %+v, want about %v over two workloads", g, math.Sqrt(0.4))
	}
	if row := r.Tables[2].Rows[1]; len(row.Metrics) != 0 || r.Failures() != 1 {
		t.Errorf("a wrong answer has numbers: %+v", row)
	}
}

func TestIdenticalCodeIsTheSameWhateverTheClockSays(t *testing.T) {
	w := table("w", 1.5)
	w.Cells[1].Identity = "base"
	metrics := report(w).Tables[0].Rows[1].Metrics
	if c := metrics[results.Time].Change; c.Verdict != stats.Same || !c.Identical {
		t.Errorf("time: %+v", c)
	}
	if c := metrics[results.TextSize].Change; c.Verdict != stats.Worse || c.Ratio != stats.Exactly(1.001) {
		t.Errorf("size: %+v", c)
	}
}

func TestRoundsWithoutACountAreLeftOutOfThePairs(t *testing.T) {
	w := table("w", 1)
	for i, c := range w.Cells {
		for round := range 12 {
			count := float64((i + 1) * (round + 1))
			if round%2 == 0 {
				count = math.NaN()
			}
			c.Samples["cycles/op"] = append(c.Samples["cycles/op"], count)
		}
	}
	if m := report(w).Tables[0].Rows[1].Metrics["cycles/op"]; m.N != 6 || m.Change.N != 6 ||
		math.Abs(m.Change.Ratio.Center-2) > 1e-9 {
		t.Errorf("got %+v, %+v", m, m.Change)
	}
}

func TestTheConclusionClaimsOnlyWhatWasShown(t *testing.T) {
	short, failed, partial := table("w", 0.5), table("w", 0.5), table("two", 0.9, 0.1)
	short.Cells[1].Samples[results.Time] = short.Cells[1].Samples[results.Time][:3]
	failed.Cells[0].Status, partial.Cells[2].Status = results.Failed, results.Timeout
	for want, r := range map[string]*Report{
		"a won on w: 1.30× as fast as base (-23.1% time).": report(table("w", 1/1.3, 0.9)),
		"too close to":                                                                                   report(table("w", 0.8, 0.8002)),
		"which link order alone could explain":                                                           report(table("w", 0.979)),
		"Nothing beat base on w; a matched it within the margin.":                                        report(table("w", 1, 2)),
		"base, the baseline, won on w: the nearest, b, is 0.50×":                                         report(table("w", 3, 2)),
		"Nothing was shown to beat base on w; more samples":                                              report(short),
		"Nothing won: no variant was measured beside its baseline":                                       report(failed),
		"a won over 2 workloads: 1.11× as fast as base (-10.0% time); b ran on fewer and went unranked.": report(table("one", 0.9, 0.1), partial),
		"Nothing was measured.":                                                                          report(),
	} {
		if !strings.Contains(r.Conclusion, want) {
			t.Errorf("got  %s\nwant %s", r.Conclusion, want)
		}
	}
}
