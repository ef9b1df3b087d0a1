//go:build linux

package build

import (
	"context"
	"fmt"
	"slices"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/driver/project"
	"github.com/optbench/optbench/bench/build/kit"
	"github.com/optbench/optbench/bench/build/stage"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/matrix"
)

// An Exported is a built cell, with what repeats its build.
type Exported struct {
	Product
	Kit *kit.Kit
	// CleanCopy returns a copy of the workload's folder in which to try the kit.
	CleanCopy func(ctx context.Context) (dir string, release func(), err error)
}

// Export builds a cell as Build does, and gathers its kit in the empty folder dir.
func (b *Builder) Export(ctx context.Context, cell matrix.Cell, dir string) (Exported, error) {
	e := Exported{Kit: &kit.Kit{Dir: dir}}
	gather := func(j *job, a *driver.Artifact) error {
		exporter, ok := j.driver.(driver.Exporter)
		if a.Unproven {
			exporter, ok = project.NewUnwrapped(j.cell), true
		}
		if !ok {
			return fmt.Errorf("no script can be written for a build such as %s's", cell.Workload.Name)
		}
		e.CleanCopy = exporter.CleanCopy
		e.Kit.Compiler = j.cell.Toolchain.Release()
		if err := j.pipeline.Export(ctx, e.Kit, exporter, a); err != nil {
			return err
		}
		return e.Kit.Err()
	}
	built, err := b.build(ctx, cell, step.Cached, variation{then: gather})
	e.Product = built.Product
	return e, err
}

// Trains reports whether a cell has a stage that learns from running the program.
func Trains(cell matrix.Cell) bool {
	p, _, err := stage.C.New(slices.Concat(cell.Compiler.Flags, cell.FlagSet.Flags), cell.FlagSet.Stages)
	return err == nil && p.Trains()
}
