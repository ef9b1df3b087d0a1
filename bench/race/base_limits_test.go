package race_test

import (
	"slices"
	"testing"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
)

func TestTheStricterOfTwoMatricesLimitsEachRow(t *testing.T) {
	onRow := func(row string, limit float64) []results.Threshold {
		return []results.Threshold{{Scope: results.Scope{Workload: row, Metric: "time"}, Limit: limit}}
	}
	off := []results.Threshold{{Scope: results.Scope{Metric: "time"}, Off: true}}
	type base = results.BaseLimits
	wider := map[string]results.Margins{"w0": {Own: 0.2, Base: 0.02}}
	for name, c := range map[string]struct {
		ratios []float64
		gate   results.Gate
		want   check.Outcome
		named  results.EditKind
	}{
		"raised": {
			[]float64{1.1}, results.Gate{Thresholds: onTime(0.2), Base: &base{}},
			check.Regressed, results.LooserThreshold,
		},
		"lowered": {[]float64{1.1}, results.Gate{Base: &base{Thresholds: off}}, check.Regressed, ""},
		"raised beyond what is needed": {
			[]float64{1.1}, results.Gate{Thresholds: off, Base: &base{Thresholds: onTime(0.2)}},
			check.Passed, results.LooserThreshold,
		},
		"moved to another row": {
			[]float64{1, 1.1}, results.Gate{Thresholds: onRow("w1", 0.2), Base: &base{Thresholds: onRow("w0", 0.2)}},
			check.Regressed, results.LooserThreshold,
		},
		"written as a margin": {
			[]float64{1.1}, results.Gate{Base: &base{Thresholds: onTime(0.2), Margins: wider}}, check.Passed, "",
		},
		"no geomean": {
			slices.Repeat([]float64{1.016}, 8), results.Gate{Geomeans: off, Base: &base{}},
			check.Regressed, results.LooserGeomean,
		},
	} {
		w := newWorld(t, 1)
		for _, ratio := range c.ratios {
			w.pair(ratio)
		}
		g := w.gate(c.gate)
		var named results.EditKind
		for _, edit := range g.Named {
			named += edit.Kind
		}
		if g.Verdict != c.want || named != c.named {
			t.Errorf("%s: %s, with the edits %v", name, g.Verdict, g.Named)
		}
	}
}
