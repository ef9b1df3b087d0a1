//go:build linux

package explain

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/optbench/optbench/bench/explain/source"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// stacks maps a stack, such as "main;f", to its milliseconds in the baseline and in the variant.
type stacks map[string][2]float64

// scripted returns the diagnosis of two builds with such stacks, whose elapsed time has a ratio and a verdict.
func scripted(ratio float64, verdict stats.Verdict, times stacks) *diagnosis {
	timing := stats.Comparison{
		Ratio:   stats.Interval{Center: ratio, Lo: ratio - 0.01, Hi: ratio + 0.01},
		Verdict: verdict,
	}
	m := &measurement{
		table:   compare.JudgedTable{Table: new(results.Table)},
		judged:  &compare.Change{Comparison: timing},
		metrics: []results.MetricChange{{Name: "time", Vs: 0.1, Comparison: timing}},
		clock:   clock{baseline: 0.1, ratio: timing.Ratio},
	}
	m.table.Plan = stats.Plan{Margin: 0.02, Confidence: 0.95}
	cell := matrix.Cell{Variant: matrix.Variant{Compiler: new(matrix.Compiler), FlagSet: new(matrix.FlagSet)}}
	vs, of := newSide("old", cell, matrix.Row{}), newSide("new", cell, matrix.Row{})
	random := rand.New(rand.NewPCG(1, 2))
	for i, s := range []*side{vs, of} {
		s.sources = source.New(nil)
		for range 20 {
			s.executions = append(s.executions, map[*trace]float64{})
		}
		for _, stack := range sortedKeys(times) {
			t := new(trace)
			for name := range strings.SplitSeq(stack, ";") {
				t.owner = len(t.frames)
				t.frames = append(t.frames, &frame{function: function{name: name}, own: true})
			}
			s.traces[traceID{chain: stack}] = t
			for _, round := range s.executions {
				round[t] = times[stack][i] * (0.95 + 0.1*random.Float64()) / 1000
			}
		}
	}
	return &diagnosis{timing: m, of: of, vs: vs, breakdown: newBreakdown(m, of, vs)}
}

func TestTheCulpritIsTheFunctionThatTheSamplesShow(t *testing.T) {
	for name, c := range map[string]struct {
		ratio   float64
		verdict stats.Verdict
		times   stacks
		want    string
		extent  results.Extent
	}{
		"a small function grew": {
			1.1, stats.Worse, stacks{"main;big": {95, 95}, "main;small": {5, 15}}, "small", results.NearlyAll,
		},
		"a larger change goes the other way": {
			1.1, stats.Worse, stacks{"main;a": {20, 40}, "main;b": {20, 35}, "main;c": {60, 35}},
			"a", results.LargestOfOpposed,
		},
		"time moved across a short call": {
			0.9, stats.Better,
			stacks{"main;loop": {50, 30}, "main;loop;leaf": {20, 39}, "main;real": {30, 21}, "main;also": {9, 6}},
			"real", results.AboutShare,
		},
		"a function was merged with its twin": {
			1.1, stats.Worse, stacks{"main;alpha": {40, 80}, "main;beta": {40, 0}, "main;real": {20, 30}},
			"real", results.NearlyAll,
		},
		"a function was replaced by a slower one": {
			1.3, stats.Worse, stacks{"main;fast": {40, 0}, "main;slow": {0, 70}, "main;other": {60, 60}},
			"slow", results.NearlyAll,
		},
	} {
		got := scripted(c.ratio, c.verdict, c.times).culprit()
		if got == nil || got.Name != c.want || got.Extent != c.extent {
			t.Errorf("%s: the culprit is %#v, want %s with extent %d", name, got, c.want, c.extent)
		}
	}
}

func TestNoCulpritIsNamedUnlessCPUTimeHasAClearDifference(t *testing.T) {
	for name, c := range map[string]struct {
		ratio   float64
		verdict stats.Verdict
		times   stacks
		offCPU  bool
	}{
		"threads share the same work":    {0.5, stats.Better, stacks{"main": {100, 10}, "worker": {0, 95}}, true},
		"the time is spent waiting":      {1.5, stats.Worse, stacks{"main;a": {50, 50}, "main;b": {1, 2}}, true},
		"equal in all, unequal in parts": {1, stats.Same, stacks{"main;a": {50, 70}, "main;b": {50, 30}}, false},
		"the clock is undecided":         {1.02, stats.Unresolved, stacks{"main;a": {50, 70}}, false},
	} {
		d := scripted(c.ratio, c.verdict, c.times)
		var want []results.InferenceKind
		if c.offCPU {
			want = append(want, results.FromWaiting)
		}
		if d.culprit() != nil || d.offCPU() != c.offCPU || !slices.Equal(inferred(d), want) {
			t.Errorf("%s: culprit %#v, off CPU %v, inferred %v", name, d.culprit(), d.offCPU(), inferred(d))
		}
	}
}

func inferred(d *diagnosis) (kinds []results.InferenceKind) {
	for _, i := range d.inferences() {
		kinds = append(kinds, i.Kind)
	}
	return kinds
}

func TestAShareIsOfCPUTimeIfMuchOfTheDifferenceIsASleep(t *testing.T) {
	for variant, want := range map[float64]bool{130: true, 150: false} {
		c := scripted(1.5, stats.Worse, stacks{"main;a": {100, variant}}).culprit()
		if c.Extent != results.NearlyAll || c.ShareOfCPU != want {
			t.Errorf("with %g ms, the culprit is %#v", variant, c)
		}
	}
}

func TestARareInlinedCallIsNoCause(t *testing.T) {
	d := scripted(1.5, stats.Worse, stacks{"main;f": {98, 148}, "main;f;tiny": {2, 2}})
	d.decisions = []results.Decision{
		{Kind: results.InlinedCall, Only: "old", Function: "f", Callee: "tiny", Of: 0.002, Vs: 0.002},
	}
	if c := d.culprit(); c.Decision != nil {
		t.Errorf("a rare call is the cause: %#v", c)
	}
	d.decisions[0].Of = 0.03
	if c := d.culprit(); c.Code != results.OptimisedDifferently || c.Decision.Callee != "tiny" {
		t.Errorf("a frequent call is not the cause: %#v", c)
	}
}

func TestABusyHostIsNotTakenForWaiting(t *testing.T) {
	// The clock gives 100 ms to what takes 25 ms of CPU time.
	d := scripted(2, stats.Worse, stacks{"main;slow": {25, 50}})
	if !d.offCPU() {
		t.Error("on a quiet host, the rest is not taken for waiting")
	}
	d.of.preempted = 100
	if c := d.culprit(); d.offCPU() || c.Extent != results.NearlyAll || !c.ShareOfCPU {
		t.Errorf("on a busy host, the culprit is %#v", c)
	}
}

func TestCountersSuggestOnlyWhatCouldMatter(t *testing.T) {
	d := scripted(1.5, stats.Worse, stacks{"main": {100, 150}})
	count := func(event string, vs, of float64, verdict stats.Verdict) {
		m := results.MetricChange{Unit: results.CounterUnit(event), Of: of, Vs: vs}
		m.Comparison = stats.Comparison{Ratio: stats.Exactly(of / vs), N: 9, Verdict: verdict}
		d.timing.metrics = append(d.timing.metrics, m)
	}
	count("instructions", 1e9, 1e9, stats.Same)
	count("branch-misses", 1e6, 9e6, stats.Worse)
	count("cache-misses", 10, 90, stats.Worse)
	want := []results.InferenceKind{results.TryBisect, results.FromStalls, results.FromBranches}
	if got := inferred(d); !slices.Equal(got, want) {
		t.Errorf("inferred %v, want %v", got, want)
	}
}
