//go:build linux

package bench

import (
	"fmt"
	"slices"

	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/results"
)

// A program that times itself gets a table for each number that it reports,
// and those tables decide when it stops.

// readings gives what e has just reported, by table. The first variant of each
// revision to run declares those, since a commit may add or remove a benchmark.
func (m *measurement) readings(e *entrant) (map[string]results.Value, error) {
	readings, err := m.sandbox(e).Readings()
	if err != nil {
		return nil, err
	}
	expected, known := m.expected[e.revision()]
	if !known {
		if expected, err = m.expect(e, readings); err != nil {
			return nil, err
		}
		m.expected[e.revision()] = expected
	}
	values := make(map[string]results.Value, len(expected))
	for _, name := range expected {
		at := slices.IndexFunc(readings, func(r workload.Reading) bool { return m.reportedName(r) == name })
		if at < 0 {
			return nil, fmt.Errorf("it reported nothing for %s", name)
		}
		values[name] = readings[at].Value
	}
	if len(readings) > len(values) {
		m.note("%s reports more than the baseline does; the rest is left out", e.record.Variant)
	}
	return values, nil
}

// expect names the tables that e's revision must report: those that it has
// samples of, and otherwise those of these readings.
func (m *measurement) expect(e *entrant, readings []workload.Reading) (names []string, err error) {
	for _, w := range m.reported {
		if slices.ContainsFunc(m.entrants, func(other *entrant) bool {
			cell := w.Cell(other.record.Variant)
			return other.revision() == e.revision() && cell != nil && len(cell.Samples[w.Primary()]) > 0
		}) {
			names = append(names, w.Name)
		}
	}
	if names != nil {
		return names, nil
	}
	for _, r := range readings {
		names = append(names, m.reportedName(r))
	}
	return names, m.declareReported(readings)
}

func (m *measurement) reportedName(r workload.Reading) string {
	return m.row.Name + "/" + m.secrets.hide(r.Name)
}

func (m *measurement) declareReported(readings []workload.Reading) error {
	// The tables share the error rate that was planned for the one.
	plan := m.record.Plan
	plan.Comparisons *= len(readings)
	taken := map[string]bool{}
	for _, w := range m.recorder.Run.Workloads {
		// A killed run may have declared some of them.
		taken[w.Name] = w.Parent != m.row.Name
	}
	for _, r := range readings {
		name := m.reportedName(r)
		if taken[name] {
			return fmt.Errorf("two rows would be called %s", name)
		}
		taken[name] = true
	}
	for _, r := range readings {
		if slices.ContainsFunc(m.reported, func(w *results.Workload) bool { return w.Name == m.reportedName(r) }) {
			continue
		}
		w := &results.Workload{
			Name:           m.reportedName(r),
			Parent:         m.row.Name,
			Plan:           plan,
			Layouts:        m.record.Layouts,
			Unit:           r.Unit,
			HigherIsBetter: r.HigherIsBetter,
		}
		m.recorder.Workload(w)
		for _, e := range m.entrants {
			m.recorder.Cell(&results.Cell{Workload: w.Name, Variant: e.record.Variant})
		}
		m.reported = append(m.reported, m.recorder.Run.Workload(w.Name))
	}
	return nil
}

// decisive lists the tables whose verdicts say when to stop.
func (m *measurement) decisive() []*results.Workload {
	if m.reported != nil {
		return m.reported
	}
	return []*results.Workload{m.record}
}
