//go:build linux

package bench

import (
	"context"

	"github.com/optbench/optbench/bench/build"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/matrix"
)

// A PlannedCell is what a run would do for a cell.
type PlannedCell struct {
	matrix.Cell
	Commands, Notes []string
	// Failure, unless nil, says why the cell could not be built.
	Failure *workload.Failure
}

// Plan lists the cells with their commands. It builds, runs and writes nothing.
func (e *Cells) Plan(ctx context.Context) []PlannedCell {
	builder := build.New(build.Options{Jobs: 1, Matrix: e.matrix})
	secrets := newRedactor(e.matrix)
	var planned []PlannedCell
	for _, cell := range e.cells {
		product, err := builder.Plan(ctx, cell)
		p := PlannedCell{Cell: cell, Commands: secrets.hideAll(product.Commands), Notes: secrets.hideAll(product.Notes)}
		if variables := cell.FlagSet.Variables; len(variables) > 0 {
			p.Notes = append(p.Notes, secrets.hide("it runs with "+cmdline.Join(variables)))
		}
		if err != nil {
			p.Failure = new(workload.AsFailure(err))
		}
		planned = append(planned, p)
	}
	return planned
}
