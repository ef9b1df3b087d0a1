//go:build linux

package explain

import (
	"math/rand/v2"
	"testing"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// A printed number has a value in the baseline and one in the variant.
type printed struct {
	unit   results.Unit
	vs, of float64
}

// selfTimed returns a measurement whose executions take vs and of seconds, and report some numbers.
func selfTimed(vs, of float64, numbers ...printed) *measurement {
	random := rand.New(rand.NewPCG(1, 2))
	table := func(n printed) compare.JudgedTable {
		recorder := results.InMemory(results.Header{})
		recorder.Table(&results.Table{Name: "app", Unit: n.unit})
		for variant, value := range map[string]float64{"old": n.vs, "new": n.of} {
			recorder.Cell(&results.Cell{Workload: "app", Variant: variant})
			recorder.Run.Tables[0].Cell(variant).Samples = map[results.Unit][]float64{n.unit: {value, value, value}}
		}
		for _, variant := range []string{"old", "new"} {
			for i := range 3 {
				recorder.Run.Tables[0].Cell(variant).Samples[n.unit][i] *= 1 + 0.002*random.Float64()
			}
		}
		return compare.JudgedTable{Table: recorder.Run.Tables[0]}
	}
	p := &measurement{table: table(printed{results.Time, vs, of}), vs: "old", of: "new"}
	p.clock = clock{baseline: vs, ratio: stats.Exactly(of / vs)}
	for _, n := range numbers {
		change := &compare.Change{Higher: n.unit != results.Time}
		change.Ratio, change.Verdict = stats.Exactly(n.of/n.vs), stats.Better
		if (n.of > n.vs) != change.Higher {
			change.Verdict = stats.Worse
		}
		p.readings = append(p.readings, reading{JudgedTable: table(n), change: change})
	}
	p.judged = p.readings[0].change
	return p
}

func TestFunctionsAreComparedOnlyIfTheWorkIsEqual(t *testing.T) {
	const rate, seconds = results.Unit("ops/s"), results.Time
	for name, c := range map[string]struct {
		p     *measurement
		equal bool
	}{
		"a rate of fixed work":         {selfTimed(1.05, 2.05, printed{rate, 800, 400}), true},
		"a time for each operation":    {selfTimed(1, 2, printed{seconds, 1e-8, 2e-8}), true},
		"a timed part after a setup":   {selfTimed(5, 6, printed{seconds, 1, 2}), true},
		"two timed parts":              {selfTimed(5, 7, printed{seconds, 1, 2}, printed{seconds, 2, 3}), true},
		"a rate over a fixed time":     {selfTimed(1, 1, printed{rate, 800, 400}), false},
		"operations for a fixed time":  {selfTimed(1, 1.001, printed{seconds, 1e-8, 2e-8}), false},
		"a setup that grew too":        {selfTimed(2, 8, printed{seconds, 1, 2}), false},
		"a fixed time beside a part":   {selfTimed(5, 6, printed{seconds, 1, 2}, printed{seconds, 1e-8, 2e-8}), false},
		"a larger part that got quick": {selfTimed(9, 6, printed{seconds, 1, 2}, printed{seconds, 8, 4}), false},
	} {
		if err := c.p.checkEqualWork(); (err == nil) != c.equal {
			t.Errorf("%s: %v", name, err)
		}
	}
}
