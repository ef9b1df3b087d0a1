package check

import (
	"slices"
	"testing"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

func threshold(workload string, metric results.Metric, limit float64) results.Threshold {
	return results.Threshold{Scope: results.Scope{Workload: workload, Metric: metric}, Limit: limit}
}

// judgeOne judges a finished gate of one table, "app", whose time has changed by a ratio that fresh rounds repeat.
func judgeOne(gate results.Gate, ratio float64) *GateResult {
	r := newRecording(results.Header{Gate: &gate})
	w := r.addTable("app")
	r.addCodeSizes(w, 1000, 1030)
	r.addRounds(w, 29, ratio)
	suspect(w)
	r.addRounds(w, 11, ratio)
	r.Finish()
	return JudgeGate(r.Run, nil)
}

func TestThresholdsAndAcceptancesDecideTheVerdict(t *testing.T) {
	thresholds := func(list ...results.Threshold) results.Gate { return results.Gate{Thresholds: list} }
	accepting := func(metric results.Metric, upTo float64, until string) results.Gate {
		scope := results.Scope{Workload: "app", Metric: metric}
		return results.Gate{Accepted: []results.Acceptance{{Scope: scope, UpTo: upTo, Until: until}}}
	}
	loosened := thresholds(threshold("", "time", 0.1))
	loosened.Base = &results.BaseLimits{}
	for _, test := range []struct {
		name  string
		gate  results.Gate
		ratio float64
		want  Outcome
	}{
		{"within the margin", results.Gate{}, 1.01, Passed},
		{"beyond the margin", results.Gate{}, 1.05, Regressed},
		{"within a raised limit", thresholds(threshold("", "time", 0.1)), 1.05, Passed},
		{"the last threshold counts", thresholds(threshold("", "time", 0.1), threshold("a*", "time", 0.03)), 1.05, Regressed},
		{"a limit for another workload", thresholds(threshold("other", "time", 0.1)), 1.05, Regressed},
		{"a limit that the base lacks", loosened, 1.05, Regressed},
		{"code beyond its limit", thresholds(threshold("", "code", 0.02)), 1, Regressed},
		{"code within its limit", thresholds(threshold("", "code", 0.04)), 1, Passed},
		{"a limit on a metric that nothing has", thresholds(threshold("", "latency", 0.04)), 1, Unmeasured},
		{"accepted until today", accepting("", 0, "2030-01-15"), 1.05, Passed},
		{"accepted until yesterday", accepting("", 0, "2030-01-14"), 1.05, Regressed},
		{"accepted up to less", accepting("", 0.03, "2030-01-15"), 1.05, Regressed},
		{"accepted in another metric", accepting("code", 0, "2030-01-15"), 1.05, Regressed},
	} {
		if got := judgeOne(test.gate, test.ratio).Verdict; got != test.want {
			t.Errorf("%s: the gate is %s, want %s", test.name, got, test.want)
		}
	}
}

func TestOnlyFreshRoundsConfirmARegression(t *testing.T) {
	for freshRatio, want := range map[float64]Outcome{1.1: Regressed, 0.999: Undecided} {
		r := newRecording(results.Header{Gate: &results.Gate{}})
		w := r.addTable("app")
		r.addRounds(w, 29, 1.1)
		if needs := new(Judge).Needs(r.Run); len(needs) != 1 || needs[0].Lack != compare.Unconfirmed {
			t.Fatalf("a row that looks regressed needs %+v", needs)
		}
		suspect(w)
		r.addRounds(w, 11, freshRatio)
		r.Finish()
		if got := JudgeGate(r.Run, nil).Verdict; got != want {
			t.Errorf("with fresh rounds at %v the gate is %s, want %s", freshRatio, got, want)
		}
	}
}

func TestSmallRegressionsAddUpInTheGeomean(t *testing.T) {
	r := newRecording(results.Header{Gate: &results.Gate{}})
	for _, name := range []string{"a", "b", "c", "d"} {
		w := r.addTable(name)
		r.addRounds(w, 29, 1.015)
		suspect(w)
		r.addRounds(w, 11, 1.015)
	}
	r.Finish()
	gate := JudgeGate(r.Run, nil)
	if mean := gate.Findings[0]; gate.Count(Passed) != 4 || mean.Rows != 4 || mean.Outcome != Regressed {
		t.Errorf("%d rows passed, and the first finding is %+v", gate.Count(Passed), mean)
	}
}

func TestAGateNamesAGainAndARaisedLimit(t *testing.T) {
	rules := results.Gate{Thresholds: []results.Threshold{threshold("", "time", 0.1)}, Base: &results.BaseLimits{}}
	gate := judgeOne(rules, 0.9)
	if !slices.ContainsFunc(gate.Findings, func(f Finding) bool { return f.Improved }) {
		t.Errorf("10%% less time is no improvement: %+v", gate.Findings)
	}
	if len(gate.Named) != 1 || gate.Named[0].From != "2%" || gate.Named[0].To != "10%" {
		t.Errorf("the named edits are %+v", gate.Named)
	}
}
