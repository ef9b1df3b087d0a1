//go:build linux

package explain

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// A subject is what one explanation is about: a program, or one of its benchmarks.
type subject struct {
	// benchmark is Google Benchmark's name for it, if it is one.
	benchmark string
	// readings are what the program reported of it. The first is the one to explain.
	readings []reading
	// unchanged says that the readings are a whole suite, of which none changed.
	unchanged bool
	// others holds the benchmarks of its suite that get no explanation.
	others []reading
}

// A reading is a number that both builds reported of themselves.
type reading struct {
	compare.Table
	// name is the program's own for it.
	name   string
	change *compare.Change
}

func (r reading) moved() bool { return r.change.Verdict.Moved() }

// readingsOf has those that moved first, the unresolved next, and larger changes before smaller.
func readingsOf(report *compare.Report, program, variant string) (readings []reading) {
	for _, t := range report.Tables {
		if t.Parent != program {
			continue
		}
		if change := rowOf(t, variant).Metric(t.Primary()).Change; change != nil {
			readings = append(readings, reading{t, strings.TrimPrefix(t.Name, program+"/"), change})
		}
	}
	size := func(r reading) float64 { return math.Abs(math.Log(r.change.Ratio.Center)) }
	slices.SortStableFunc(readings, func(a, b reading) int {
		return cmp.Or(
			falseFirst(!a.moved(), !b.moved()),
			falseFirst(a.change.Verdict == stats.Same, b.change.Verdict == stats.Same),
			cmp.Compare(size(b), size(a)),
		)
	})
	return readings
}

// rowOf is empty if the table lacks the variant.
func rowOf(t compare.Table, variant string) compare.Row {
	row, _ := t.Row(variant)
	return row
}

// subjectsOf divides what a program reported. Each benchmark that changed is a
// subject. What patterns found is a single one, since it cannot be run apart.
func subjectsOf(readings []reading, metrics matrix.Metrics, only matrix.BenchmarkFilter) (subjects []subject) {
	var printed, still []reading
	for _, r := range readings {
		isPattern := func(p matrix.MetricPattern) bool { return strings.HasPrefix(r.name+"/", p.Name+"/") }
		switch {
		case !metrics.IsGoogleBenchmark() || slices.ContainsFunc(metrics.Patterns, isPattern):
			printed = append(printed, r)
		case r.moved():
			subjects = append(subjects, subject{benchmark: r.name, readings: []reading{r}})
		default:
			still = append(still, r)
		}
	}
	switch {
	case subjects != nil:
		subjects[0].others = still
	case len(still) == 1:
		subjects = []subject{{benchmark: still[0].name, readings: still}}
	case still != nil:
		subjects = []subject{{readings: still, unchanged: true}}
	}
	chosen := func(r reading) bool { return only.Keeps(r.name) }
	if slices.ContainsFunc(printed, chosen) {
		slices.SortStableFunc(printed, func(a, b reading) int { return falseFirst(!chosen(a), !chosen(b)) })
		subjects = append(subjects, subject{readings: printed})
	}
	return subjects
}

// movedReadings gives those that are better or worse.
func (s subject) movedReadings() []reading {
	return slices.DeleteFunc(slices.Clone(s.readings), func(r reading) bool { return !r.moved() })
}
