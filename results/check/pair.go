package check

import (
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// A pair is a cell, the variant with which it is compared, and the unit of the comparison.
type pair struct {
	table   *results.Table
	cell    *results.Cell
	against string
	unit    results.Unit
}

// in returns the same pair of cells in another unit.
func (p pair) in(unit results.Unit) pair {
	p.unit = unit
	return p
}

func (p pair) name() results.CellName {
	return results.CellName{Workload: p.table.Name, Variant: p.cell.Variant}
}

// facts returns the record that holds the cell's status and build.
func (p pair) facts() *results.Cell { return p.table.Facts(p.cell) }

// other returns the cell with which the pair's own is compared, or nil if the table lacks it.
func (p pair) other() *results.Cell { return p.table.Cell(p.against) }

// gainsFromRounds reports whether more rounds could tell more about a comparison, which may be nil.
func (p pair) gainsFromRounds(c *compare.Change) bool {
	return !p.table.Unpaired && !p.unit.OfBuild() && !p.unit.Simulated() && (c == nil || !c.Identical)
}

// mayAwaitItsTurn reports whether a unit without samples may still get some.
// Counters that the hardware cannot count together take turns in the first rounds.
func (p pair) mayAwaitItsTurn() bool { return p.table.Rounds < stats.FirstLook && p.table.Parent == "" }

// reportedOnlyBy reports whether the pair is of a benchmark that only the given side's program reports.
func (p pair) reportedOnlyBy(variant string) bool {
	if p.table.Parent == "" || p.table.Unpaired {
		return false
	}
	reports := func(variant string) bool { return len(p.table.Cell(variant).Samples[p.unit]) > 0 }
	return reports(variant) && reports(p.cell.Variant) != reports(p.against)
}
