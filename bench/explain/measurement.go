//go:build linux

package explain

import (
	"cmp"
	"maps"
	"slices"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// A measurement is what the unsampled executions of two builds showed about one subject.
type measurement struct {
	subject
	// table holds the executions of the whole program.
	table compare.JudgedTable
	// of and vs name the variant and its baseline.
	of, vs string

	// judged is the change to explain, which is the change in the first metric. If the builds have no metric in
	// common, it is nil and the fields below are unset.
	judged  *compare.Change
	metrics []results.MetricChange
	clock   clock
}

// A clock is the change in elapsed time that the samples should account for.
// It is the time of an iteration for a benchmark, and otherwise the time of an execution.
type clock struct {
	// baseline is in seconds.
	baseline float64
	ratio    stats.Interval
}

// difference returns the variant's seconds minus the baseline's.
func (c clock) difference() float64 { return c.baseline * (c.ratio.Center - 1) }

// newMeasurement compares a row with its baseline, on a subject and then on the units that the run measured.
func newMeasurement(t compare.JudgedTable, row compare.Row, about subject, units []results.Unit) *measurement {
	m := &measurement{subject: about, table: t, of: row.Variant, vs: row.Baseline}
	if about.readings != nil {
		m.judged = about.readings[0].change
	} else if !t.SelfTimed {
		m.judged = row.Metric(results.Time).Change
		m.addMetric(t, results.Time, results.Time.Label())
	}
	if m.judged == nil {
		return m
	}
	for _, r := range about.readings {
		m.addMetric(r.JudgedTable, r.Primary(), r.name)
	}
	for _, unit := range units {
		// A build's time and memory say nothing about the program, but its sizes do.
		if unit != results.Time && (!unit.OfBuild() || unit.Exact()) {
			m.addMetric(t, unit, unit.Label())
		}
	}
	m.clock = clock{baseline: m.metrics[0].Vs, ratio: m.judged.Ratio}
	if m.kind() == results.PrintedNumbers {
		m.clock = m.executionClock()
	}
	return m
}

// addMetric adds a unit of a table, if it was compared.
func (m *measurement) addMetric(t compare.JudgedTable, unit results.Unit, name string) {
	of, vs := rowOf(t, m.of).Metric(unit), rowOf(t, m.vs).Metric(unit)
	if of.Change != nil {
		m.metrics = append(m.metrics, results.MetricChange{
			Name: name, Unit: unit, Of: of.Median.Center, Vs: vs.Median.Center, Comparison: of.Change.Comparison,
		})
	}
}

// name returns the name of the benchmark's table, or else of the program's.
func (m *measurement) name() string {
	if m.benchmark != "" {
		return m.readings[0].Name
	}
	return m.table.Name
}

func (m *measurement) kind() results.Subject {
	switch {
	case m.benchmark != "":
		return results.OneBenchmark
	case m.unchanged:
		return results.UnchangedSuite
	case m.table.SelfTimed:
		return results.PrintedNumbers
	}
	return results.WholeProgram
}

func (m *measurement) direction() stats.Verdict { return m.judged.Verdict }

func (m *measurement) differs() bool { return m.direction().Moved() }

// lost returns the largest part of either build's time that other work on the host took.
func (m *measurement) lost() float64 {
	return max(rowOf(m.table, m.of).Lost, rowOf(m.table, m.vs).Lost)
}

// instructions returns the count of instructions, real or else simulated. It reports whether there is one.
func (m *measurement) instructions() (results.MetricChange, bool) {
	count := results.MetricOf(m.metrics, results.CounterUnit("instructions"))
	if count.N == 0 {
		count = results.MetricOf(m.metrics, results.SimulatedInstructions)
	}
	return count, count.N > 0
}

func (m *measurement) notes() (notes []results.ExplanationNote) {
	if lost := m.lost(); lost > 0 {
		notes = append(notes, results.ExplanationNote{Kind: results.HostWasBusy, Share: lost})
	}
	if m.judged == nil {
		return notes
	}
	others := map[stats.Verdict][]string{}
	for _, r := range m.others {
		others[r.change.Verdict] = append(others[r.change.Verdict], r.name)
	}
	for _, v := range sortedKeys(others) {
		notes = append(notes, results.ExplanationNote{Kind: results.NotExplained, Verdict: v, Names: others[v]})
	}
	if m.table.SelfTimed {
		return notes
	}
	return append(notes, m.counterNotes()...)
}

// counterNotes names the counters that were unavailable, grouped by the reason.
func (m *measurement) counterNotes() (notes []results.ExplanationNote) {
	unavailable := map[string][]string{}
	for _, c := range m.table.Counters {
		if c.Unavailable != "" {
			unavailable[c.Unavailable] = append(unavailable[c.Unavailable], c.Unit.Label())
		}
	}
	for _, why := range sortedKeys(unavailable) {
		notes = append(notes, results.ExplanationNote{Kind: results.NotCounted, Names: unavailable[why], Text: why})
	}
	if _, counted := m.instructions(); !counted && notes != nil {
		notes = append(notes, results.ExplanationNote{Kind: results.CanSimulate})
	}
	return notes
}

func sortedKeys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }
