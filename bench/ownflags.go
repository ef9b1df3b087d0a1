//go:build linux

package bench

import (
	"slices"

	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// enterOwnFlags adds both sides of a gate as their own flags build them, wherever the change
// alters flags that a flag set overrides. It returns the cells that must be built for that.
func enterOwnFlags(b *builds) (added []matrix.Cell) {
	sets := map[string]*matrix.FlagSet{}
	asShipped := func(e *builtCell) matrix.Variant {
		set := matrix.OwnFlagsAt(e.revision(), e.source.FlagSet)
		if sets[set.Name] == nil {
			sets[set.Name] = set
		}
		return matrix.Variant{Compiler: e.source.Compiler, FlagSet: sets[set.Name]}
	}
	for _, l := range b.builtTables {
		for _, now := range slices.Clone(l.builtCells) {
			if !hidesChangedFlags(l, now) {
				continue
			}
			old := now.baseline
			rows := []matrix.Row{l.row}
			pair := []matrix.Cell{
				{Workload: old.source.Workload, Variant: asShipped(old), Baseline: asShipped(old), Rows: rows},
				{Workload: now.source.Workload, Variant: asShipped(now), Baseline: asShipped(old), Rows: rows},
			}
			for _, cell := range pair {
				if b.builtCells[buildOf(cell)] == nil {
					added = append(added, cell)
				}
				if l.record.Cell(cell.Variant.String()) == nil {
					record := unbuiltRecord(l.row, cell, cell.Baseline)
					record.Role = results.OwnFlagsRole
					b.out.Cell(record)
				}
			}
			b.enter(l, pair)
			l.shareErrorRate(b.out)
		}
	}
	return added
}

// hidesChangedFlags reports whether a flag set overrides flags that differ between a cell and its
// baseline's revision, and the table does not already have the two as they ship.
func hidesChangedFlags(l *builtTable, now *builtCell) bool {
	old := now.baseline
	asShipped := func(e *builtCell) bool {
		set := e.source.FlagSet
		return e.source.Compiler == now.source.Compiler && set.Project &&
			slices.Equal(set.Variables, now.source.FlagSet.Variables)
	}
	if old.revision() == now.revision() || !now.ok() || !old.ok() {
		return false
	}
	return now.product.Contested.Differ(old.product.Contested) && !slices.ContainsFunc(l.builtCells, asShipped)
}

// shareErrorRate makes room in a table's plan for the comparison that was last added to it.
func (l *builtTable) shareErrorRate(out *recording) {
	pairs := 0
	for _, e := range l.builtCells {
		if e.baseline != e {
			pairs++
		}
	}
	if pairs < 2 || l.record.Rounds > 0 {
		return
	}
	for _, w := range out.Run.Tables {
		if w.Process() == l.record {
			// The new pair gets as many comparisons as each earlier pair has, rounded up.
			w.Plan.Comparisons += (w.Plan.Comparisons + pairs - 2) / (pairs - 1)
			out.Table(w)
		}
	}
}
