//go:build linux

// Package explain says why two builds of a workload differ.
//
// It times them as any run does, which gives a [measurement]. Then it builds each [side] again with debug information
// and the compiler's remarks, checks that the code is the same, and samples those builds in shuffled pairs. A
// [breakdown] divides the difference among functions and loops, and a [diagnosis] names the likely cause.
//
// The result is a [results.Explanation] of typed facts, which package reporters words.
package explain

import (
	"context"
	"slices"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

// A Job is a set of cells to explain, which has been checked against this host.
type Job struct {
	cells      []matrix.Cell
	experiment *bench.Cells
}

// Prepare returns a job that explains each cell against its baseline. Its errors are the user's to fix.
func Prepare(ctx context.Context, m *matrix.Matrix, cells []matrix.Cell) (*Job, error) {
	// The cells are timed as for a table, but without controls.
	search := &bench.Search{Metric: results.PrimaryMetric, Steps: 1}
	experiment, err := bench.NewCells(ctx, m, withAllPatterns(cells), bench.Question{Search: search})
	if err != nil {
		return nil, err
	}
	return &Job{cells: cells, experiment: experiment}, experiment.Check()
}

// withAllPatterns removes the benchmark filter from programs that cannot obey it. Their samples cover everything
// that they do, so every number that they print must be known.
func withAllPatterns(cells []matrix.Cell) []matrix.Cell {
	cells = slices.Clone(cells)
	for i, cell := range cells {
		if cell.Workload.Metrics.IsGoogleBenchmark() {
			continue
		}
		cells[i].Rows = slices.Clone(cell.Rows)
		for j := range cell.Rows {
			cells[i].Rows[j].Benchmarks = ""
		}
	}
	return cells
}

// Do returns an explanation for each row of each variant, and for each benchmark that changed.
// It stores no results, because they would become part of a history.
func (j *Job) Do(ctx context.Context, s *bench.Session) ([]*results.Explanation, error) {
	run, err := s.Measure(ctx, j.experiment, bench.Memory{})
	if err != nil {
		return nil, err
	}
	var explanations []*results.Explanation
	for _, m := range j.measurements(compare.New(run)) {
		p := pair{session: s, timing: m, of: j.newSide(m.table.Name, m.of), vs: j.newSide(m.table.Name, m.vs)}
		explanations = append(explanations, p.explain(ctx))
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	return explanations, nil
}

// measurements divides a report into the things to explain.
func (j *Job) measurements(report *compare.Report) []*measurement {
	var chosen, unmatched []*measurement
	for _, t := range report.Tables {
		for _, row := range t.Rows {
			if t.Parent != "" || row.IsBaseline() {
				continue
			}
			cell, command := j.find(t.Name, row.Variant)
			subjects := subjectsOf(readingsOf(report, t.Name, row.Variant), cell.Workload.Metrics, command.Benchmarks)
			for _, about := range subjects {
				chosen = append(chosen, newMeasurement(t, row, about, report.Units))
			}
			if subjects != nil {
				continue
			}
			whole := newMeasurement(t, row, subject{}, report.Units)
			if command.Benchmarks != "" && !failed(row) && !failed(rowOf(t, row.Baseline)) {
				unmatched = append(unmatched, whole)
			} else {
				chosen = append(chosen, whole)
			}
		}
	}
	// A benchmark's name is tried on every suite. The suites that lack it are reported only if all of them do.
	if chosen == nil {
		return unmatched
	}
	return chosen
}

func failed(row compare.Row) bool { return row.Status != results.OK && row.Status != results.Skipped }

// find returns the cell and the row of the matrix from which a variant of a table was measured.
func (j *Job) find(table, variant string) (matrix.Cell, matrix.Row) {
	for _, cell := range j.cells {
		for _, row := range cell.Rows {
			if row.Name == table && cell.Variant.String() == variant {
				return cell, row
			}
		}
	}
	return matrix.Cell{}, matrix.Row{}
}

func (j *Job) newSide(table, variant string) *side {
	cell, row := j.find(table, variant)
	return newSide(variant, cell, row)
}
