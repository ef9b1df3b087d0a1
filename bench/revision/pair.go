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

// A Pairing holds the cells that compare the working tree with a commit.
type Pairing struct {
	// Cells holds the old cell, if there is one, before each new one.
	Cells    []matrix.Cell
	Vanished []results.CellName
	Notes    []string
	// Base is the commit's matrix.
	Base *matrix.Base
}

// Against checks a commit out beneath slot, and pairs the source's cells with the commit's own.
// The commit is built as its own matrix says. The filters are those that chose the source's cells.
func (s *Source) Against(ctx context.Context, commit, slot string, filters []string) (c Pairing, err error) {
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
	c.Cells = Pair(old, s.cells, comparison)
	c.Vanished = s.vanished(c.Base.Chosen(filters))
	return c, checkAbsent(r, old)
}

// Pair makes each old cell the baseline of the new cell at the same index.
// A side that lacks a cell has one with a nil Workload there. A new cell with no old one stays its own baseline.
func Pair(old, now []matrix.Cell, c *matrix.RevisionDiff) (cells []matrix.Cell) {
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
			cells = append(cells, old[i])
			cell.Baseline = old[i].Variant
		}
		cells = append(cells, cell)
	}
	return cells
}

func namesOf(cells []matrix.Cell) (names []results.CellName) {
	for _, cell := range cells {
		for _, row := range cell.Rows {
			names = append(names, results.CellName{Workload: row.Name, Variant: cell.Variant.String()})
		}
	}
	return names
}

// vanished names the cells of the old side that the source no longer has.
func (s *Source) vanished(before []matrix.Cell) []results.CellName {
	kept := map[results.CellName]bool{}
	for _, name := range namesOf(s.cells) {
		kept[name] = true
	}
	return slices.DeleteFunc(namesOf(before), func(name results.CellName) bool { return kept[name] })
}
