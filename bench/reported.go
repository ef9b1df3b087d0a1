//go:build linux

package bench

import (
	"fmt"
	"slices"

	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// reports reads the metrics that a program reports. Each metric gets a table of
// its own, and these tables decide when the rounds of the program stop.
type reports struct {
	env        *tableEnv
	builtTable *builtTable
	only       matrix.BenchmarkFilter
	tables     []*results.Table
	// expected holds the tables that each revision reports, since a commit may add or remove a benchmark.
	expected map[side][]*results.Table
}

// newReports continues with the tables that earlier rounds have filled.
func newReports(s *tableEnv, l *builtTable, only matrix.BenchmarkFilter) *reports {
	r := &reports{env: s, builtTable: l, only: only, expected: map[side][]*results.Table{}}
	for _, w := range s.out.Run.Tables {
		if w.Parent == s.record.Name && s.record.Rounds > 0 {
			r.tables = append(r.tables, w)
		}
	}
	return r
}

// read returns what e has just reported. The first variant of each revision to run declares the tables.
func (r *reports) read(e *builtCell, sandbox *workload.Sandbox) ([]results.Sample, error) {
	readings, err := sandbox.Readings()
	if err != nil {
		return nil, err
	}
	readings = slices.DeleteFunc(readings, func(reading results.Reading) bool { return !r.only.Keeps(reading.Name) })
	if len(readings) == 0 && r.env.record.SelfTimed {
		return nil, &workload.Failure{Status: results.Skipped, Reason: "none of its benchmarks matches the filter"}
	}
	expected, known := r.expected[e.side()]
	if !known {
		if expected, err = r.expect(e.side(), readings); err != nil {
			return nil, err
		}
		r.expected[e.side()] = expected
	}
	values := make(map[string]results.Value, len(readings))
	for _, reading := range slices.Backward(readings) {
		values[r.name(reading)] = reading.Value
	}
	var samples []results.Sample
	for _, w := range expected {
		value, ok := values[w.Name]
		if !ok {
			return nil, fmt.Errorf("it reported nothing for %s", w.Name)
		}
		samples = append(samples, results.Sample{Cell: w.Cell(e.Cell.Variant), Values: []results.Value{value}})
	}
	if len(readings) > len(samples) {
		r.env.note(results.Note{Kind: results.ReportsMore, Text: e.Cell.Variant})
	}
	return samples, nil
}

// admit adds a new variant to the existing tables.
func (r *reports) admit(e *builtCell) {
	for _, w := range r.tables {
		if w.Cell(e.Cell.Variant) == nil {
			r.env.out.Cell(&results.Cell{Workload: w.Name, Variant: e.Cell.Variant})
		}
	}
}

func (r *reports) name(reading results.Reading) string {
	return r.env.record.Name + "/" + r.env.out.name(reading.Name)
}

// expect returns the tables that a revision must report: the tables in which it
// already has samples, or else a table for each of the readings.
func (r *reports) expect(of side, readings []results.Reading) ([]*results.Table, error) {
	var tables []*results.Table
	for _, w := range r.tables {
		hasSamples := func(e *builtCell) bool {
			cell := w.Cell(e.Cell.Variant)
			return e.side() == of && cell != nil && len(cell.Samples[w.Primary()]) > 0
		}
		if slices.ContainsFunc(r.builtTable.builtCells, hasSamples) {
			tables = append(tables, w)
		}
	}
	if tables != nil {
		return tables, nil
	}
	if err := r.checkNames(readings); err != nil {
		return nil, err
	}
	for _, reading := range readings {
		tables = append(tables, r.declare(reading, len(readings)))
	}
	return tables, nil
}

func (r *reports) checkNames(readings []results.Reading) error {
	seen := map[string]bool{}
	for _, reading := range readings {
		name := r.name(reading)
		// A killed run may have declared some of them.
		if w := r.env.out.Run.Table(name); seen[name] || w != nil && w.Parent != r.env.record.Name {
			return fmt.Errorf("two rows would be called %s", name)
		}
		seen[name] = true
	}
	return nil
}

// declare returns the table of one of count readings, which share their program's error rate.
func (r *reports) declare(reading results.Reading, count int) *results.Table {
	out, parent, name := r.env.out, r.env.record, r.name(reading)
	if w := out.Run.Table(name); slices.Contains(r.tables, w) {
		return w
	}
	plan := parent.Plan
	plan.Comparisons *= count
	out.Table(&results.Table{
		Name: name, Parent: parent.Name, Plan: plan, Unit: reading.Unit, HigherIsBetter: reading.HigherIsBetter,
	})
	for _, e := range r.builtTable.builtCells {
		out.Cell(&results.Cell{Workload: name, Variant: e.Cell.Variant})
	}
	w := out.Run.Table(name)
	r.tables = append(r.tables, w)
	return w
}
