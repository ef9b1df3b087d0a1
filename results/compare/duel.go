package compare

import (
	"slices"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// A Duel sets any two variants against each other, over some tables.
type Duel struct {
	Variant, Against string
	// Change is the geometric mean of the rows.
	Change
	Rows []DuelRow
}

// A DuelRow is a duel on one table.
type DuelRow struct {
	Table *results.Table
	*Change
}

// With returns the rows that have the given verdict, the largest change first.
func (d *Duel) With(verdict stats.Verdict) []DuelRow {
	rows := slices.DeleteFunc(slices.Clone(d.Rows), func(row DuelRow) bool { return row.Verdict != verdict })
	slices.SortStableFunc(rows, func(a, b DuelRow) int { return b.compareSize(a.Change) })
	return rows
}

// Count returns the number of rows that have a verdict.
func (d *Duel) Count(verdict stats.Verdict) (n int) {
	for _, row := range d.Rows {
		if row.Verdict == verdict {
			n++
		}
	}
	return n
}

// Reversed is the duel as the other side sees it. Its verdicts are mirrored, and not judged again.
func (d *Duel) Reversed() *Duel {
	reversed := &Duel{Variant: d.Against, Against: d.Variant, Change: *d.reversed()}
	for _, row := range d.Rows {
		reversed.Rows = append(reversed.Rows, DuelRow{row.Table, row.reversed()})
	}
	return reversed
}

// A pair is two cells of a table, in a unit.
type pair struct {
	table            *results.Table
	variant, against string
	unit             results.Unit
}

// A referee compares pairs of variants, and caches each comparison.
type referee struct {
	plan  stats.Plan
	known map[pair]*Change
	// shown holds the tables of a report, whose comparisons are known too.
	shown map[*results.Table]*JudgedTable
}

func newReferee(plan stats.Plan) *referee { return &referee{plan: plan, known: map[pair]*Change{}} }

// learn lets the referee reuse the comparisons that a report's tables already hold.
func (r *referee) learn(tables []JudgedTable) {
	r.shown = make(map[*results.Table]*JudgedTable, len(tables))
	for i, t := range tables {
		r.shown[t.Table] = &tables[i]
	}
}

// change returns nil if the two cannot be compared.
func (r *referee) change(p pair) *Change {
	if t := r.shown[p.table]; t != nil {
		row, _ := t.Row(p.variant)
		for against, c := range row.Changes(p.unit) {
			if against == p.against {
				return c
			}
		}
	}
	c, known := r.known[p]
	if known {
		return c
	}
	c = Against(p.table, p.table.Cell(p.variant), p.against, p.unit)
	if c == nil && p.table.Together(p.variant, p.against) == nil {
		c = r.throughBaseline(p)
	}
	r.known[p] = c
	return c
}

// throughBaseline compares variants that different shards measured, each beside the same baseline.
func (r *referee) throughBaseline(p pair) *Change {
	w := p.table
	cell, other := w.Cell(p.variant), w.Cell(p.against)
	if cell == nil || other == nil {
		return nil
	}
	baseline := w.Facts(cell).Baseline
	ours, theirs := Against(w, cell, baseline, p.unit), Against(w, other, baseline, p.unit)
	if ours == nil || theirs == nil {
		return nil
	}
	c := &Change{Comparison: w.Plan.Quotient(ours.Cost(), theirs.Cost()), Higher: ours.Higher}
	if c.Higher {
		c.Comparison = c.Inverse()
	}
	return c
}

// duel compares two variants in what each table is judged on. Where a table shows
// the pair the other way round, the duel mirrors that, so that the two agree.
func (r *referee) duel(tables []*results.Table, variant, against string) *Duel {
	other := tables[0].Facts(tables[0].Cell(against))
	isShownReversed := other != nil && (other.Baseline == variant || other.Control == variant)
	if !isShownReversed {
		return r.duelIn((*results.Table).Primary, tables, variant, against)
	}
	if d := r.duelIn((*results.Table).Primary, tables, against, variant); d != nil {
		return d.Reversed()
	}
	return nil
}

// duelIn returns nil if any table lacks the pair, or a zero leaves no mean.
func (r *referee) duelIn(
	unitOf func(*results.Table) results.Unit, tables []*results.Table, variant, against string,
) *Duel {
	d := &Duel{Variant: variant, Against: against, Rows: make([]DuelRow, 0, len(tables))}
	changes := make([]*Change, 0, len(tables))
	for _, w := range tables {
		c := r.change(pair{w, variant, against, unitOf(w)})
		if c == nil || !(c.Ratio.Center > 0) {
			return nil
		}
		changes = append(changes, c)
		d.Rows = append(d.Rows, DuelRow{w, c})
	}
	first := tables[0]
	unit := unitOf(first)
	subject := Subject{Unit: unit, Primary: unit == first.Primary(), Better: first.Meaning(unit).Better}
	d.Change = combine(r.plan, subject, changes)
	return d
}

// DuelIn compares two variants in a unit of each table. It returns nil if any
// table lacks the pair, or a zero leaves no mean.
func DuelIn(
	plan stats.Plan, unitOf func(*results.Table) results.Unit, tables []*results.Table, variant, against string,
) *Duel {
	return newReferee(plan).duelIn(unitOf, tables, variant, against)
}
