//go:build linux

package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/optbench/optbench/bench/race"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
	"github.com/optbench/optbench/stats"
)

// Cells is an experiment on cells of a matrix. It changes nothing in the matrix.
type Cells struct {
	matrix   *matrix.Matrix
	question Question
	cells    []matrix.Cell
	tables   []*table
	// controls holds the control of each variant that has one.
	controls map[matrix.Variant]matrix.Variant

	// whole holds the cells of all shards, and comparisons counts the intervals that share the error rate.
	whole       []matrix.Cell
	comparisons int
	// shard is nil unless the experiment has been narrowed to a shard.
	shard *results.Shard
}

// A table is one row of a workload, under all of its variants.
type table struct {
	workload *matrix.Workload
	row      matrix.Row
	// measure holds the workload's settings, with the additions that the question needs.
	measure matrix.Measure
	cells   []matrix.Cell
}

func (t *table) has(v matrix.Variant) bool {
	return slices.ContainsFunc(t.cells, func(c matrix.Cell) bool { return c.Variant == v })
}

// baselineOf returns a cell's baseline. If the baseline's revision lacks the row, it returns the cell's own variant.
func (t *table) baselineOf(cell matrix.Cell) matrix.Variant {
	if t.has(cell.Baseline) {
		return cell.Baseline
	}
	return cell.Variant
}

// NewCells plans the measuring of cells, for a question or, with the zero
// Question, to fill their tables. Its errors are the user's to fix.
func NewCells(ctx context.Context, m *matrix.Matrix, cells []matrix.Cell, q Question) (*Cells, error) {
	e := &Cells{matrix: m, question: q, cells: cells}
	if q.wantsControls() {
		e.cells, e.controls = withControls(ctx, m, cells)
	}
	e.whole = e.cells
	tables := map[string]*table{}
	measures := map[*matrix.Workload]matrix.Measure{}
	for _, cell := range e.cells {
		w := cell.Workload
		if _, known := measures[w]; !known {
			measure, err := q.measureFor(w)
			if err != nil {
				return nil, err
			}
			if q.Search != nil && q.Search.OneLane {
				measure.Lanes = 1
			}
			measures[w] = measure
		}
		for _, row := range cell.Rows {
			if tables[row.Name] == nil {
				tables[row.Name] = &table{workload: w, row: row, measure: measures[w]}
				e.tables = append(e.tables, tables[row.Name])
			}
			tables[row.Name].cells = append(tables[row.Name].cells, cell)
		}
	}
	e.comparisons = q.intervalCount(e.pairs())
	return e, nil
}

// pairs counts the comparisons of the tables.
func (e *Cells) pairs() (n int) {
	for _, t := range e.tables {
		for _, cell := range t.cells {
			if t.baselineOf(cell) != cell.Variant {
				n++
			}
			if _, ok := e.controlOf(t, cell); ok {
				n++
			}
		}
	}
	return n
}

func (e *Cells) controlOf(t *table, cell matrix.Cell) (control matrix.Variant, ok bool) {
	control, ok = e.controls[cell.Variant]
	return control, ok && t.has(control)
}

// Check implements [Experiment]. An experiment that fails it can still be handed to other hosts.
func (e *Cells) Check() error {
	var errs []error
	// Trying a counter's name reads files, and most workloads ask for the same.
	asked, said := map[string]bool{}, map[string]bool{}
	for _, t := range e.tables {
		key := fmt.Sprint(t.measure.Pin, t.measure.CPUs, t.measure.Counters)
		if asked[key] {
			continue
		}
		asked[key] = true
		if err := checkHost(t.measure); err != nil && !said[err.Error()] {
			said[err.Error()] = true
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// Units implements [Experiment].
func (e *Cells) Units() []results.Unit {
	var counters []string
	for _, t := range e.tables {
		counters = append(counters, t.measure.Counters...)
	}
	return unitsWith(counters)
}

func (e *Cells) policy() race.Policy {
	switch q := e.question; {
	case q.Policy != nil:
		return q.Policy
	case q.Gate != nil || q.Claims != nil:
		return new(check.Judge)
	}
	return check.Tables{}
}

// plan is [planOf] for the experiment's question.
func (e *Cells) plan(m matrix.Measure) stats.Plan {
	plan := planOf(m, e.comparisons)
	plan.Sequential = plan.Sequential && e.question.pace() != ByClock
	return plan
}

// planOf says how a table is judged. The error rate is shared among comparisons.
func planOf(m matrix.Measure, comparisons int) stats.Plan {
	return stats.Plan{Margin: m.Margin, Confidence: m.Confidence, Comparisons: comparisons, Sequential: m.Rounds == 0}
}

func (e *Cells) declare(r *recording) preparation {
	b := newBuilds(r, e.cells, e.question)
	for _, t := range e.tables {
		record := r.Run.Table(t.row.Name)
		if record == nil {
			record = t.newRecord(e.plan(t.measure))
			r.Table(record)
		}
		for _, cell := range t.cells {
			if record.Cell(cell.Variant.String()) == nil {
				r.Cell(e.newRecord(t, cell))
			}
		}
		b.add(t, record)
	}
	return b
}

func (t *table) newRecord(plan stats.Plan) *results.Table {
	record := &results.Table{
		Name: t.row.Name, Command: t.row.Command.String(), Plan: plan, SelfTimed: !t.workload.Metrics.IsZero(),
	}
	if t.row.Command.NeedsShell() && !record.SelfTimed {
		record.Notes.Add(results.Note{Kind: results.ThroughShell})
	}
	if t.measure.Cold {
		record.Notes.Add(results.Note{Kind: results.ColdStart})
	}
	if t.measure.Layouts == 1 && len(t.cells) > 1 {
		record.Notes.Add(results.Note{Kind: results.AsLinked})
	}
	return record
}

func unbuiltRecord(row matrix.Row, cell matrix.Cell, baseline matrix.Variant) *results.Cell {
	c := &results.Cell{
		Workload: row.Name, Variant: cell.Variant.String(), Baseline: baseline.String(),
		Flags: cell.FlagSet.Words(), Status: results.Skipped, Reason: "the run ended before it was built",
	}
	if revision := cell.Workload.Revision; revision != nil {
		c.Revision = revision.Commit
	}
	return c
}

func (e *Cells) newRecord(t *table, cell matrix.Cell) *results.Cell {
	c := unbuiltRecord(t.row, cell, t.baselineOf(cell))
	if control, ok := e.controlOf(t, cell); ok {
		c.Control = control.String()
	}
	if cell.FlagSet.Control {
		c.Role = results.ControlRole
	}
	return c
}
