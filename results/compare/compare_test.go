package compare

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

var plan = stats.Plan{Margin: 0.02, Confidence: 0.95, Comparisons: 4}

// table has a baseline, "base", and variants whose times are multiples of its.
// The host slows by a tenth each round.
func table(name string, ratios ...float64) *results.Table {
	w := &results.Table{Name: name, Plan: plan}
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

func report(tables ...*results.Table) *Report {
	return New(&results.Run{Header: results.Header{Plan: plan}, Tables: tables})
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
	row := report(w).Tables[0].Rows[1]
	if c := row.Metric(results.Time).Change; c.Verdict != stats.Same || !c.Identical {
		t.Errorf("time: %+v", c)
	}
	if c := row.Metric(results.TextSize).Change; c.Verdict != stats.Worse || c.Ratio != stats.Exactly(1.001) {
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
	if m := report(w).Tables[0].Rows[1].Metric("cycles/op"); m.N != 6 || m.Change.N != 6 ||
		math.Abs(m.Change.Ratio.Center-2) > 1e-9 {
		t.Errorf("got %+v, %+v", m, m.Change)
	}
}

func TestTheSimplestOfTheFastestIsRecommended(t *testing.T) {
	pgo, bolt := results.Stage{Name: "pgo"}, results.Stage{Name: "bolt", Added: []string{"-Wl,-q"}}
	for name, test := range map[string]struct {
		ratios []float64
		edit   func(a, b *results.Cell)
		want   string
	}{
		"a clear winner": {[]float64{0.9, 0.8}, func(_, b *results.Cell) {
			b.Stages = []results.Stage{pgo}
		}, "b [] []"},
		"declared first": {[]float64{0.805, 0.8}, func(_, _ *results.Cell) {}, "a [] [b]"},
		"the baseline":   {[]float64{0.995, 2}, func(_, _ *results.Cell) {}, "base [] [a]"},
		"fewest flags": {[]float64{0.8, 0.805}, func(a, b *results.Cell) {
			a.Flags, b.Flags = []string{"-O3", "-fno-plt"}, []string{"-O3"}
		}, "b [-O3] [a]"},
		"stages before flags": {[]float64{0.8, 0.805}, func(a, b *results.Cell) {
			a.Stages, b.Flags = []results.Stage{pgo}, []string{"-O3", "-fno-plt"}
		}, "b [-O3 -fno-plt] [a]"},
		"a control": {[]float64{0.8, 0.805}, func(a, b *results.Cell) {
			a.Flags, a.Stages, a.Control = []string{"-O2", "+pgo", "+bolt"}, []results.Stage{pgo, bolt}, "b"
			b.Flags, b.Stages, b.Role = a.Flags, []results.Stage{pgo}, results.ControlRole
		}, "b [-O2 +pgo -Wl,-q] [a]"},
	} {
		w := table("w", test.ratios...)
		test.edit(w.Cells[1], w.Cells[2])
		r := report(w).Rankings[0]
		if got := fmt.Sprint(r.Recommended, " ", r.Recipe(r.Recommended).Words, r.Equals()); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestAVariantThatWentWrongAnywhereIsNotRecommended(t *testing.T) {
	one, two := table("one", 0.9, 0.1), table("two", 0.9, 0.1)
	two.Cells[2].Status = results.WrongOutput
	if r := report(one, two).Rankings[0]; r.Recommended != "a" || !slices.Equal(r.Failed, []string{"b"}) {
		t.Errorf("got %+v", r)
	}
}

func TestVariantsOfDifferentBaselinesAreRankedTogether(t *testing.T) {
	w := table("w", 0.9, 0.7)
	w.Cells[1].Baseline, w.Cells[2].Baseline = "a", "a"
	r := report(w).Rankings[0]
	gain := r.Challenger("b")
	if r.Recommended != "b" || gain.Against != "base" || math.Abs(gain.Ratio.Center-0.7) > 0.01 {
		t.Errorf("got %s, with %+v", r.Recommended, gain)
	}
	w.Notes.Add(results.Note{Kind: results.BaselinesDiffer})
	if rankings := report(w).Rankings; len(rankings) != 2 || rankings[1].Challenger("b").Against != "a" {
		t.Errorf("baselines that print different output have the rankings %+v", rankings)
	}
}

func TestAnalysisLeavesTheOrderOfSamplesAlone(t *testing.T) {
	for _, unpaired := range []bool{false, true} {
		w := table("w", 0.5)
		w.Unpaired = unpaired
		want := report(w).Tables[0].Rows[1].Metric(results.Time).Median
		samples := w.Cells[1].Samples[results.Time]
		slices.Reverse(samples)
		before := slices.Clone(samples)
		got := report(w).Tables[0].Rows[1].Metric(results.Time).Median
		if got != want || !slices.Equal(samples, before) {
			t.Errorf("unpaired %v: the median is %v, not %v; the samples are %v", unpaired, got, want, samples)
		}
	}
}
