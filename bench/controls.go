//go:build linux

package bench

import (
	"context"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build"
	"github.com/optbench/optbench/matrix"
)

// withControls puts a control after each cell whose stages add flags, so that the stages
// do not get the credit for those flags. It also returns the control of each such variant.
func withControls(
	ctx context.Context,
	m *matrix.Matrix,
	cells []matrix.Cell,
) (all []matrix.Cell, controls map[matrix.Variant]matrix.Variant) {
	builder := build.New(build.Options{Jobs: 1, Matrix: m})
	controls = map[matrix.Variant]matrix.Variant{}
	// What a stage adds depends on the workload only through its kind and flags.
	type buildKind struct {
		variant         matrix.Variant
		prebuilt        bool
		dir, ownOptions string
	}
	needsControl := map[buildKind]bool{}
	for _, cell := range cells {
		all = append(all, cell)
		w := cell.Workload
		kind := buildKind{
			variant:    cell.Variant,
			prebuilt:   w.Binary != "" && w.Build.IsZero(),
			dir:        w.Dir,
			ownOptions: strings.Join(w.OwnFlags(), " "),
		}
		needed, known := needsControl[kind]
		if !known {
			needed = !cell.FlagSet.Control && build.HasStages(cell) && builder.NeedsControl(ctx, cell)
			needsControl[kind] = needed
		}
		if !needed {
			continue
		}
		if _, made := controls[cell.Variant]; !made {
			controls[cell.Variant] = matrix.Variant{Compiler: cell.Compiler, FlagSet: m.ControlOf(cell.FlagSet)}
		}
		cell.Variant = controls[cell.Variant]
		isControl := func(other matrix.Cell) bool { return buildOf(other) == buildOf(cell) }
		if !cell.FlagSet.Asked || !slices.ContainsFunc(cells, isControl) {
			all = append(all, cell)
		}
	}
	return all, controls
}
