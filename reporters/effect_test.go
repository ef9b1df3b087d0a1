package reporters

import (
	"strings"
	"testing"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// changeOf makes a run in which each row's new side takes its times in turn, and the old one 1 s.
func changeOf(rows map[string][]float64) EffectReport {
	plan := stats.Plan{Margin: 0.02, Confidence: 0.95, Comparisons: len(rows)}
	r := results.InMemory(results.Header{Plan: plan, Sides: &results.Sides{New: "new", Old: "old"}})
	for name, times := range rows {
		r.Table(&results.Table{Name: name, Plan: plan})
		r.Cell(&results.Cell{Workload: name, Variant: "v@old", Baseline: "v@old", Revision: "old", Status: results.OK})
		r.Cell(&results.Cell{Workload: name, Variant: "v", Baseline: "v@old", Status: results.OK})
		w := r.Run.Table(name)
		for round := range 30 {
			r.Round(w, results.Round{Order: []int{0, 1}, Samples: []results.Sample{
				{Cell: w.Cells[0], Values: []results.Value{{Unit: results.Time, Value: 1}}},
				{Cell: w.Cells[1], Values: []results.Value{{Unit: results.Time, Value: times[round%len(times)]}}},
			}})
		}
	}
	r.Run.Finished = true
	view := View{Report: compare.New(r.Run)}
	return EffectReport{view, check.JudgeEffect(view.Report)}
}

func TestTheAnswerOnAChangeSaysNoMoreThanItsRows(t *testing.T) {
	noisy := []float64{0.5, 1, 2}
	for want, rows := range map[string]map[string][]float64{
		"Faster: new takes 10.0% less time than old on a": {"a": {0.9}},
		"Slower: new takes 50.0% more time than old on a": {"a": {1.5}},
		"No change: new is within ±2% of old on a":        {"a": {1.001}},
		"Unresolved: it is not yet known whether new":     {"a": noisy},
		"Faster: against old, new is better in 1 of 2":    {"a": {0.9}, "b": {1}},
		"Faster in places: ":                              {"a": {0.9}, "b": noisy},
		"Mixed: ":                                         {"a": {0.5}, "b": {1.1}},
	} {
		if got := changeOf(rows).words().headline(); !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
