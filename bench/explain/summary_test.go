//go:build linux

package explain

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// scripted gives a pair in which each stack, as "main;f", takes so many
// milliseconds in the baseline and in the variant. The clock found ratio.
func scripted(ratio float64, verdict stats.Verdict, stacks map[string][2]float64) *pair {
	timing := stats.Comparison{
		Ratio:   stats.Interval{Center: ratio, Lo: ratio - 0.01, Hi: ratio + 0.01},
		Verdict: verdict,
	}
	p := &pair{
		Job:    new(Job),
		table:  compare.Table{Workload: new(results.Workload)},
		judged: &compare.Change{Comparison: timing},
	}
	p.Workload, p.Plan = "app", stats.Plan{Margin: 0.02, Confidence: 0.95}
	p.Metrics = []results.MetricChange{{Name: "time", Vs: 0.1, Comparison: timing}}
	p.clock = clock{Vs: 0.1, Ratio: timing.Ratio}
	gcc := new(matrix.Compiler)
	random := rand.New(rand.NewPCG(1, 2))
	for i, s := range []*side{&p.vs, &p.of} {
		*s = side{
			variant:    []string{"old", "new"}[i],
			sources:    &sources{},
			cell:       matrix.Cell{Variant: matrix.Variant{Compiler: gcc, FlagSet: new(matrix.FlagSet)}},
			traces:     map[traceID]*trace{},
			executions: make([]map[*trace]float64, 20),
		}
		for round := range s.executions {
			s.executions[round] = map[*trace]float64{}
		}
		for _, stack := range slices.Sorted(maps.Keys(stacks)) {
			t := new(trace)
			for name := range strings.SplitSeq(stack, ";") {
				t.owner, t.frames = len(t.frames), append(t.frames, &frame{function: function{name: name}, own: true})
			}
			s.traces[traceID{chain: stack}] = t
			for _, times := range s.executions {
				times[t] = stacks[stack][i] * (0.95 + 0.1*random.Float64()) / 1000
			}
		}
	}
	p.tabulate()
	p.infer()
	p.summarise()
	return p
}

func TestTheSummaryNamesOnlyWhatTheSamplesShow(t *testing.T) {
	type stacks = map[string][2]float64
	for name, c := range map[string]struct {
		p       *pair
		says    string
		guesses bool
	}{
		"a small function grew": {
			scripted(1.1, stats.Worse, stacks{"main;big": {95, 95}, "main;small": {5, 15}}),
			"Nearly all of the difference is in small.", true,
		},
		"a larger change goes the other way": {
			scripted(1.1, stats.Worse, stacks{"main;a": {20, 40}, "main;b": {20, 35}, "main;c": {60, 35}}),
			"is in a.", true,
		},
		"time moved across a short call": {
			scripted(0.9, stats.Better,
				stacks{"main;loop": {50, 30}, "main;loop;leaf": {20, 39}, "main;real": {30, 21}}),
			"is in real.", true,
		},
		"a function was merged with its twin": {
			scripted(1.1, stats.Worse, stacks{"main;alpha": {40, 80}, "main;beta": {40, 0}, "main;real": {20, 30}}),
			"is in real.", true,
		},
		"a function was replaced by a slower one": {
			scripted(1.3, stats.Worse, stacks{"main;fast": {40, 0}, "main;slow": {0, 70}, "main;other": {60, 60}}),
			"Nearly all of the difference is in slow.", true,
		},
		"much of the difference is a sleep": {
			scripted(1.5, stats.Worse, stacks{"main;a": {100, 130}}),
			"Nearly all of the difference in CPU time is in a.", true,
		},
		"threads share the same work": {
			scripted(0.5, stats.Better, stacks{"main": {100, 10}, "worker": {0, 95}}),
			"is not CPU time", true,
		},
		"equal in all, unequal in parts": {
			scripted(1, stats.Same, stacks{"main;a": {50, 70}, "main;b": {50, 30}}),
			"There is no difference to explain.", false,
		},
		"the clock is undecided": {
			scripted(1.02, stats.Unresolved, stacks{"main;a": {50, 70}}),
			"No cause is named", false,
		},
		"the time is spent waiting": {
			scripted(1.5, stats.Worse, stacks{"main;a": {50, 50}, "main;b": {1, 2}}),
			"is not CPU time", true,
		},
	} {
		text := strings.Join(c.p.Summary, " ")
		if len(c.p.Summary) != 3 || !strings.Contains(text, c.says) || (c.p.Inferences != nil) != c.guesses {
			t.Errorf("%s: %s Inferred: %q; want %q", name, text, c.p.Inferences, c.says)
		}
	}
}

func TestAChangeOfSizeIsNotCalledNoDifference(t *testing.T) {
	p := scripted(1, stats.Same, map[string][2]float64{"main": {100, 100}})
	grown := stats.Comparison{Ratio: stats.Exactly(1.5), Verdict: stats.Worse}
	p.Metrics = append(p.Metrics, results.MetricChange{Name: "code", Unit: results.TextSize, Comparison: grown})
	if p.summarise(); p.Summary[2] != "They do differ in code (+50.0%)." {
		t.Error(p.Summary)
	}
}

func TestARareInlinedCallIsNoCause(t *testing.T) {
	p := scripted(1.5, stats.Worse, map[string][2]float64{"main;f": {98, 148}, "main;f;tiny": {2, 2}})
	p.Decisions = []results.Decision{
		{Kind: results.InlinedCall, Only: "old", Function: "f", Callee: "tiny", Of: 0.002, Vs: 0.002},
	}
	if got := p.whatChanged(); strings.Contains(got, "inlines") {
		t.Error(got)
	}
	if p.Decisions[0].Of = 0.03; !strings.Contains(p.whatChanged(), "inlines tiny") {
		t.Error(p.whatChanged())
	}
}

func TestABusyHostIsNotTakenForWaiting(t *testing.T) {
	// The clock gives 100 ms to what takes 25 ms of CPU time.
	p := scripted(2, stats.Worse, map[string][2]float64{"main;slow": {25, 50}})
	p.preempted = 100
	if got := p.where(); got != "Nearly all of the difference in CPU time is in slow." {
		t.Error(got)
	}
}

func TestCountersSuggestOnlyWhatCouldMatter(t *testing.T) {
	p := scripted(1.5, stats.Worse, map[string][2]float64{"main": {100, 150}})
	counter := func(event string, vs, of float64, verdict stats.Verdict) results.MetricChange {
		return results.MetricChange{
			Name:       event,
			Unit:       results.CounterUnit(event),
			Of:         of,
			Vs:         vs,
			Comparison: stats.Comparison{Ratio: stats.Exactly(of / vs), N: 9, Verdict: verdict},
		}
	}
	p.Metrics = append(
		p.Metrics,
		counter("instructions", 1e9, 1e9, stats.Same),
		counter("branch-misses", 1e6, 9e6, stats.Worse),
		counter("cache-misses", 10, 90, stats.Worse),
	)
	p.infer()
	text := strings.Join(p.Inferences, " ")
	if !strings.Contains(text, "stalls") || !strings.Contains(text, "branch-misses moved") ||
		strings.Contains(text, "cache-misses") {
		t.Errorf("inferred %s", text)
	}
}
