package importers

import (
	"fmt"
	"maps"
	"slices"

	"golang.org/x/perf/benchproc"

	"github.com/optbench/optbench/results"
)

// Narrow drops what a filter in benchstat's syntax does not match from one of
// our own runs. Its pairs stay whole, and the baselines of what is left stay too.
func Narrow(run *results.Run, query string) error {
	filter, err := benchproc.NewFilter(query)
	if err != nil {
		return fmt.Errorf("--filter: %w", err)
	}
	keep := map[*results.Cell]bool{}
	for _, w := range run.Tables {
		for _, cell := range w.Cells {
			result := record(results.BenchmarkName(cell), results.Value{Unit: w.Primary()})
			for _, unit := range slices.Sorted(maps.Keys(cell.Samples)) {
				result.Values = append(result.Values, record("", results.Value{Unit: unit}).Values...)
			}
			match, _ := filter.Match(result)
			for i, v := range result.Values {
				if unit := results.Unit(v.Unit); match.Any() && !match.Test(i) && unit != w.Primary() {
					delete(cell.Samples, unit)
				}
			}
			if facts := w.Facts(cell); match.Any() {
				for _, kept := range []*results.Cell{cell, w.Cell(facts.Baseline), w.Cell(facts.Control)} {
					keep[kept], keep[w.Facts(kept)] = true, true
				}
			}
		}
	}
	run.Tables = slices.DeleteFunc(run.Tables, func(w *results.Table) bool {
		w.Cells = slices.DeleteFunc(w.Cells, func(c *results.Cell) bool { return !keep[c] })
		return len(w.Cells) == 0
	})
	if len(run.Tables) == 0 {
		return fmt.Errorf(
			"nothing matches %q; keys are .name, .fullname, .unit, /compiler, /flags and those of params",
			query,
		)
	}
	return nil
}
