package check

import (
	"math/rand/v2"
	"time"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// A recording is a run under construction, whose tables each compare the variant "new" with "old".
type recording struct {
	*results.Recorder
	noise *rand.Rand
}

var testPlan = stats.Plan{Confidence: 0.95, Margin: 0.02, Comparisons: 1}

func newRecording(h results.Header) recording {
	h.Plan = testPlan
	h.Started = time.Date(2030, 1, 15, 12, 0, 0, 0, time.UTC)
	return recording{results.InMemory(h), rand.New(rand.NewPCG(1, 2))}
}

// addTable declares a table that has no rounds yet.
func (r recording) addTable(name string) *results.Table {
	w := &results.Table{Name: name, Plan: testPlan}
	r.Table(w)
	for _, variant := range []string{"old", "new"} {
		r.Cell(&results.Cell{Workload: name, Variant: variant, Baseline: "old", Status: results.OK})
	}
	return w
}

// addRounds adds rounds in which "new" takes ratio times as long as "old", with 0.1% of noise.
func (r recording) addRounds(w *results.Table, count int, ratio float64) {
	sample := func(variant string, seconds float64) results.Sample {
		seconds *= 1 + 0.001*r.noise.NormFloat64()
		return results.Sample{Cell: w.Cell(variant), Values: []results.Value{{Unit: results.Time, Value: seconds}}}
	}
	for range count {
		r.Round(w, results.Round{Order: []int{0, 1}, Samples: []results.Sample{sample("old", 1), sample("new", ratio)}})
	}
}

// suspect marks "new" as suspected from the present round on, as the round loop does.
func suspect(w *results.Table) {
	w.Cell("new").Suspected = map[results.Unit]int{results.Time: w.Rounds}
}

func (r recording) addCodeSizes(w *results.Table, before, after float64) {
	r.Build(results.Sample{Cell: w.Cell("old"), Values: []results.Value{{Unit: results.TextSize, Value: before}}})
	r.Build(results.Sample{Cell: w.Cell("new"), Values: []results.Value{{Unit: results.TextSize, Value: after}}})
}
