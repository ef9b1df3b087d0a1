//go:build linux

package bench

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// withoutControls returns the cells that every host agrees on. Which cells
// get a control depends on the tools that a host has.
func withoutControls(cells []matrix.Cell) []matrix.Cell {
	added := func(c matrix.Cell) bool { return c.FlagSet.Control && !c.FlagSet.Asked }
	return slices.DeleteFunc(slices.Clone(cells), added)
}

// Narrow reduces the experiment to one shard, whose index, count and
// run ID are given. An earlier run, unless nil, says how long cells take.
func (e *Cells) Narrow(shard results.Shard, earlier *results.Run) {
	var split strings.Builder
	own := map[matrix.RowVariant]bool{}
	for i, cells := range matrix.Split(withoutControls(e.cells), shard.Count, e.ties(), durations(earlier)) {
		for _, cell := range cells {
			for _, row := range cell.Rows {
				line := matrix.RowVariant{Row: row.Name, Variant: cell.Variant.String()}
				fmt.Fprintln(&split, i, line)
				own[line] = own[line] || i+1 == shard.Index
			}
		}
	}
	shard.Split = string(cache.NewKey(split.String())[:digestLength])
	shard.AllRows = len(e.tables)
	shard.Rows = map[string]int{}
	shard.Variants = map[string]int{}
	places := e.variantOrder()
	rows := map[buildID][]matrix.Row{}
	for i, t := range e.tables {
		kept := map[matrix.Variant]bool{}
		for _, cell := range t.cells {
			if own[matrix.RowVariant{Row: t.row.Name, Variant: cell.Variant.String()}] {
				kept[cell.Variant] = true
				kept[e.controls[cell.Variant]] = true
			}
		}
		t.cells = slices.DeleteFunc(t.cells, func(cell matrix.Cell) bool { return !kept[cell.Variant] })
		for _, cell := range t.cells {
			name := cell.Variant.String()
			shard.Rows[t.row.Name] = i
			shard.Variants[name] = places[name]
			rows[buildOf(cell)] = append(rows[buildOf(cell)], t.row)
		}
	}
	e.shard = &shard
	e.cells = nil
	e.tables = slices.DeleteFunc(e.tables, func(t *table) bool { return len(t.cells) == 0 })
	for _, cell := range e.whole {
		cell.Rows = rows[buildOf(cell)]
		if cell.Rows != nil {
			e.cells = append(e.cells, cell)
		}
	}
}

// variantOrder numbers the variants as the fullest table has them. The numbers
// do not depend on which controls this host makes.
func (e *Cells) variantOrder() map[string]int {
	declared := make([][]matrix.Cell, len(e.tables))
	for i, t := range e.tables {
		declared[i] = withoutControls(t.cells)
	}
	slices.SortStableFunc(declared, func(a, b []matrix.Cell) int { return len(b) - len(a) })
	places := map[string]int{}
	next := 0
	for _, cell := range slices.Concat(declared...) {
		name := cell.Variant.String()
		if _, known := places[name]; known {
			continue
		}
		places[name] = next
		if control, ok := e.controls[cell.Variant]; ok {
			places[control.String()] = next + 1
		}
		next += 2
	}
	return places
}

// ties returns the pairs of variants that claims compare, and that must therefore stay in one shard.
func (e *Cells) ties() (ties []matrix.Tie) {
	variants := map[string]matrix.Variant{}
	for _, cell := range e.cells {
		variants[cell.Variant.String()] = cell.Variant
	}
	for _, claim := range e.question.Claims {
		for _, contest := range claim.Contests {
			ties = append(ties, matrix.Tie{variants[contest.Of], variants[contest.Vs]})
		}
	}
	return ties
}

// durations returns what each cell of a run took, with its control.
func durations(run *results.Run) matrix.Durations {
	if run == nil {
		return nil
	}
	known := matrix.Durations{}
	for _, w := range run.Tables {
		for _, c := range w.Cells {
			if w.Parent != "" || c.Role == results.ControlRole || c.Revision != "" || c.Status == results.Skipped {
				continue
			}
			var d matrix.Duration
			for _, part := range []*results.Cell{c, w.Cell(c.Control)} {
				if part != nil {
					// Builds share the host's CPUs.
					d.Build += part.Total(results.BuildTime) / time.Duration(max(1, run.Host.CPUs))
					d.Measure += part.Total(results.Time)
				}
			}
			known[matrix.RowVariant{Row: w.Name, Variant: c.Variant}] = d
		}
	}
	return known
}
