//go:build linux

package bench

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// withoutControls leaves the cells that every host agrees on. Which have a
// control depends on the tools that it has.
func withoutControls(cells []matrix.Cell) []matrix.Cell {
	return slices.DeleteFunc(slices.Clone(cells), func(c matrix.Cell) bool { return c.FlagSet.Control })
}

// Narrow leaves of the run what falls to one shard, whose index, count and run
// ID are given. An earlier run, unless nil, says how long cells take.
func (r *Run) Narrow(shard results.Shard, earlier *results.Run) {
	r.planned, r.part = r.comparisons(), &shard
	shards := matrix.Split(withoutControls(r.cells), shard.Count, r.ties(), durations(earlier))
	var split strings.Builder
	own := map[matrix.RowVariant]bool{}
	for i, cells := range shards {
		for _, cell := range cells {
			for _, row := range cell.Rows {
				line := matrix.RowVariant{Row: row.Name, Variant: cell.Variant.String()}
				if fmt.Fprintln(&split, i, line); i+1 == shard.Index {
					own[line] = true
				}
			}
		}
	}
	shard.Split, shard.Rows, shard.Variants = string(
		cache.NewKey(split.String())[:digestLength],
	), map[string]int{}, map[string]int{}
	places, rows := r.variantOrder(), map[buildID][]matrix.Row{}
	for i, t := range r.tables {
		kept := map[*entrant]bool{}
		for _, e := range t.entrants {
			if own[matrix.RowVariant{Row: t.row.Name, Variant: e.cell.Variant.String()}] {
				kept[e], kept[e.control] = true, true
			}
		}
		t.entrants = slices.DeleteFunc(t.entrants, func(e *entrant) bool { return !kept[e] })
		for _, e := range t.entrants {
			name := e.cell.Variant.String()
			shard.Rows[t.row.Name], shard.Variants[name], rows[buildOf(e.cell)] = i, places[name], append(
				rows[buildOf(e.cell)],
				t.row,
			)
		}
	}
	r.tables = slices.DeleteFunc(r.tables, func(t *table) bool { return len(t.entrants) == 0 })
	r.cells = nil
	for _, cell := range r.whole {
		if cell.Rows = rows[buildOf(cell)]; cell.Rows != nil {
			r.cells = append(r.cells, cell)
		}
	}
}

// variantOrder numbers the variants as the fullest table has them. The numbers
// do not depend on which controls this host makes.
func (r *Run) variantOrder() map[string]int {
	tables := slices.Clone(r.tables)
	declared := func(t *table) (n int) {
		for _, e := range t.entrants {
			if !e.cell.FlagSet.Control {
				n++
			}
		}
		return n
	}
	slices.SortStableFunc(tables, func(a, b *table) int { return declared(b) - declared(a) })
	places, next := map[string]int{}, 0
	for _, t := range tables {
		for _, e := range t.entrants {
			name := e.cell.Variant.String()
			if _, known := places[name]; !known && !e.cell.FlagSet.Control {
				places[name], next = next, next+2
			}
			if e.control != nil {
				places[e.control.cell.Variant.String()] = places[name] + 1
			}
		}
	}
	return places
}

// ties gives the sides of the run's claims.
func (r *Run) ties() (ties []matrix.Tie) {
	if r.question == nil {
		return nil
	}
	variants := map[string]matrix.Variant{}
	for _, cell := range r.cells {
		variants[cell.Variant.String()] = cell.Variant
	}
	for _, claim := range r.question.Claims {
		for _, contest := range claim.Contests {
			ties = append(ties, matrix.Tie{variants[contest.Of], variants[contest.Vs]})
		}
	}
	return ties
}

// durations gives what each cell of a run took, with its control.
func durations(run *results.Run) matrix.Durations {
	if run == nil {
		return nil
	}
	known := matrix.Durations{}
	for _, w := range run.Workloads {
		for _, c := range w.Cells {
			if w.Parent != "" || c.Role == results.ControlRole || c.Revision != "" || c.Status == results.Skipped {
				continue
			}
			var d matrix.Duration
			for _, part := range []*results.Cell{c, w.Cell(c.Control)} {
				if part != nil {
					// Builds share the host's CPUs.
					d.Build += total(part.Samples[results.BuildTime]) / time.Duration(max(1, run.Host.CPUs))
					d.Measure += total(part.Samples[results.Time])
				}
			}
			known[matrix.RowVariant{Row: w.Name, Variant: c.Variant}] = d
		}
	}
	return known
}

func total(seconds []float64) (sum time.Duration) {
	for _, x := range seconds {
		if !math.IsNaN(x) {
			// No sample of a damaged file can make a sum overflow.
			sum += time.Duration(min(x, 1e5) * 1e9)
		}
	}
	return sum
}
