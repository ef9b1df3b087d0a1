//go:build linux

package export

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build"
	"github.com/optbench/optbench/matrix"
)

// Choose returns the one cell that a variant's name and the filters select, or an error that says how to narrow them.
// If several workloads only run the same build in different ways, it takes the first.
func Choose(m *matrix.Matrix, of string, filters []string) (matrix.Cell, error) {
	cells, err := m.Named(of, filters)
	if err != nil {
		return matrix.Cell{}, err
	}
	var variants, workloads []string
	for _, c := range cells {
		if !slices.Contains(variants, c.Variant.String()) {
			variants = append(variants, c.Variant.String())
		}
		workloads = append(workloads, c.Workload.Name)
	}
	switch {
	case len(variants) > 1:
		return matrix.Cell{}, fmt.Errorf("--of names several variants; give one of %s", strings.Join(variants, ", "))
	case len(Distinct(cells)) > 1:
		names := strings.Join(workloads, ", ")
		return matrix.Cell{}, fmt.Errorf("an export is one workload's build; choose among %s with --only", names)
	}
	return cells[0], nil
}

// isSameBuild reports whether two cells of a variant make the same program.
func isSameBuild(a, b matrix.Cell) bool {
	trains := build.Trains(a)
	buildKeys := func(w *matrix.Workload) matrix.Workload {
		kept := matrix.Workload{
			Dir: w.Dir, Files: w.Files, Sources: w.Sources, Build: w.Build, Binary: w.Binary,
			CFlags: w.CFlags, CXXFlags: w.CXXFlags, FFlags: w.FFlags, Libs: w.Libs,
		}
		if trains {
			kept.Train = w.Train
			kept.Stdin = w.Stdin
			kept.Env = w.Env
			kept.Setup = w.Setup
			kept.Prepare = w.Prepare
			kept.Serve = w.Serve
		}
		if trains && len(w.Train) == 0 {
			kept.Rows = w.Rows
		}
		return kept
	}
	return reflect.DeepEqual(buildKeys(a.Workload), buildKeys(b.Workload))
}

// Distinct takes cells of one variant, and keeps the first cell of each group that makes the same program.
func Distinct(cells []matrix.Cell) (distinct []matrix.Cell) {
	for _, cell := range cells {
		if !slices.ContainsFunc(distinct, func(other matrix.Cell) bool { return isSameBuild(cell, other) }) {
			distinct = append(distinct, cell)
		}
	}
	return distinct
}
