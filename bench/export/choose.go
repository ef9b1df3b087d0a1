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

// Choose gives the cell that a variant's name and the filters leave, or says how to narrow them.
// Of workloads that only run one build in different ways, it takes the first.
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
		return matrix.Cell{}, fmt.Errorf(
			"an export is one workload's build; choose among %s with --only",
			strings.Join(workloads, ", "),
		)
	}
	return cells[0], nil
}

// isSameBuild reports whether two cells of a variant make the same program.
func isSameBuild(a, b matrix.Cell) bool {
	trains := build.Trains(a)
	essence := func(w *matrix.Workload) matrix.Workload {
		kept := matrix.Workload{
			Dir: w.Dir, Files: w.Files, Sources: w.Sources, Build: w.Build, Binary: w.Binary,
			CFlags: w.CFlags, CXXFlags: w.CXXFlags, FFlags: w.FFlags, Libs: w.Libs,
		}
		if trains {
			kept.Train, kept.Stdin, kept.Env = w.Train, w.Stdin, w.Env
			kept.Setup, kept.Prepare, kept.Serve = w.Setup, w.Prepare, w.Serve
		}
		if trains && len(w.Train) == 0 {
			kept.Rows = w.Rows
		}
		return kept
	}
	return reflect.DeepEqual(essence(a.Workload), essence(b.Workload))
}

// Distinct keeps the first of those of a variant's cells that make the same program.
func Distinct(cells []matrix.Cell) (distinct []matrix.Cell) {
	for _, cell := range cells {
		if !slices.ContainsFunc(distinct, func(other matrix.Cell) bool { return isSameBuild(cell, other) }) {
			distinct = append(distinct, cell)
		}
	}
	return distinct
}
