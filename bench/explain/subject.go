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

// A subject is what one explanation is about. The zero value is a whole program.
type subject struct {
	// benchmark is the name of a benchmark of Google Benchmark, or "".
	benchmark string
	// readings are the numbers that the program reported. The first is the one to explain.
	readings []reading
	// unchanged says that the readings are a whole suite, in which no benchmark changed.
	unchanged bool
	// others holds the benchmarks of the same suite that get no explanation.
	others []reading
}

// A reading is a number that both builds reported about themselves.
type reading struct {
	compare.JudgedTable
	// name is the name that the program gave it.
	name   string
	change *compare.Change
}

func (r reading) moved() bool { return r.change.Verdict.Moved() }

// readingsOf returns the readings of a program. Those that changed come first and the unresolved ones next.
// Within each group, larger changes come first.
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
			trueFirst(a.moved(), b.moved()),
			trueFirst(a.change.Verdict != stats.Same, b.change.Verdict != stats.Same),
			cmp.Compare(size(b), size(a)),
		)
	})
	return readings
}

// rowOf returns the zero row if the table lacks the variant.
func rowOf(t compare.JudgedTable, variant string) compare.Row {
	row, _ := t.Row(variant)
	return row
}

// subjectsOf divides the readings of a program into subjects. Each benchmark that changed is a subject.
// The numbers that patterns found make up a single subject, since they cannot be run separately.
func subjectsOf(readings []reading, metrics matrix.Metrics, only matrix.BenchmarkFilter) (subjects []subject) {
	var printed, unchanged []reading
	for _, r := range readings {
		isPattern := func(p matrix.MetricPattern) bool { return strings.HasPrefix(r.name+"/", p.Name+"/") }
		switch {
		case !metrics.IsGoogleBenchmark() || slices.ContainsFunc(metrics.Patterns, isPattern):
			printed = append(printed, r)
		case r.moved():
			subjects = append(subjects, subject{benchmark: r.name, readings: []reading{r}})
		default:
			unchanged = append(unchanged, r)
		}
	}
	switch {
	case subjects != nil:
		subjects[0].others = unchanged
	case len(unchanged) == 1:
		subjects = []subject{{benchmark: unchanged[0].name, readings: unchanged}}
	case unchanged != nil:
		subjects = []subject{{readings: unchanged, unchanged: true}}
	}
	chosen := func(r reading) bool { return only.Keeps(r.name) }
	if slices.ContainsFunc(printed, chosen) {
		slices.SortStableFunc(printed, func(a, b reading) int { return trueFirst(chosen(a), chosen(b)) })
		subjects = append(subjects, subject{readings: printed})
	}
	return subjects
}

// movedReadings returns the readings that are better or worse.
func (s subject) movedReadings() []reading {
	return slices.DeleteFunc(slices.Clone(s.readings), func(r reading) bool { return !r.moved() })
}
