//go:build linux

package revision

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// A Change is the working tree set against a commit.
type Change struct {
	// Cells holds the old cell, if there is one, before each new one.
	Cells    []matrix.Cell
	Vanished []results.CellName
	Notes    []string
	// Base is the commit's matrix.
	Base *matrix.Base
}

// Against pairs the source's cells, which filters chose, with those of a
// commit, checked out beneath slot. That is built as its own matrix says.
func (s *Source) Against(ctx context.Context, commit, slot string, filters []string) (c Change, err error) {
	r, err := s.Checkout(ctx, commit, slot)
	if err != nil {
		return c, err
	}
	if !s.IsAncestor(ctx, commit, "HEAD") {
		c.Notes = append(c.Notes, r.Name+" has commits that HEAD lacks, and their gains count as losses here; "+
			"--base REV... takes the fork point")
	}
	comparison, err := s.Compare(ctx, commit, "")
	if err != nil {
		return c, err
	}
	changed := slices.Sorted(maps.Keys(comparison.Changed))
	if c.Base, err = s.matrix.BaseAt(r, changed, s.Borrows); err != nil {
		return c, err
	}
	if c.Base.Unreadable {
		c.Notes = append(c.Notes, fmt.Sprintf("the matrix of %s cannot be read, so today's builds both sides", r.Name))
	}
	old := c.Base.Carry(s.cells)
	c.Cells, c.Vanished = Pair(old, s.cells, comparison), s.vanished(c.Base.Chosen(filters))
	return c, checkAbsent(r, old)
}

// Pair makes each old cell the baseline of the new one at its index. What the
// old side lacks is its own baseline.
func Pair(old, now []matrix.Cell, c *matrix.Comparison) (cells []matrix.Cell) {
	for _, cell := range slices.Concat(old, now) {
		if w := cell.Workload; w != nil && w.Comparison != c {
			w.Compare(c)
		}
	}
	for i, cell := range now {
		if cell.Workload == nil {
			continue
		}
		if old[i].Workload != nil {
			cells, cell.Baseline = append(cells, old[i]), old[i].Variant
		}
		cells = append(cells, cell)
	}
	return cells
}

func (s *Source) vanished(before []matrix.Cell) (places []results.CellName) {
	of := func(cells []matrix.Cell) (places []results.CellName) {
		for _, cell := range cells {
			for _, row := range cell.Rows {
				places = append(places, results.CellName{Workload: row.Name, Variant: cell.Variant.String()})
			}
		}
		return places
	}
	kept := map[results.CellName]bool{}
	for _, place := range of(s.cells) {
		kept[place] = true
	}
	return slices.DeleteFunc(of(before), func(place results.CellName) bool { return kept[place] })
}
