// Package check judges tables, gates and claims from a run's records. A live run asks this same code what to measure
// next, so a stored run gives the verdict that the live run reached.
package check

import (
	"slices"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

// A Judge steers a run that is made for a gate or for claims. The zero Judge is ready for use.
type Judge struct {
	run *results.Run
	// changes caches comparisons from one look to the next.
	changes map[changeKey]*compare.Change
	// tables maps a workload's name to its own table, followed by those of the benchmarks that it reports.
	// It is filled only for claims.
	tables map[string][]*results.Table
	needs  []compare.Need
}

// A changeKey holds everything on which a comparison depends.
type changeKey struct {
	cell            *results.Cell
	against         string
	unit            results.Unit
	margin          float64
	skipped, rounds int
	// withdrawn tells a table's new rounds apart from the rounds that were voided when it left its lane.
	withdrawn bool
}

// Needs lists the comparisons that need more rounds before the run's gate or claims can be decided.
func (j *Judge) Needs(run *results.Run) []compare.Need {
	j.open(run)
	if run.Gate != nil {
		g := newGating(j, nil)
		g.live = true
		g.judgeAll()
	}
	for _, c := range run.Claims {
		j.claim(c)
	}
	return j.needs
}

// open prepares for a new look at a run. Cached comparisons are kept if it is the same run as before.
func (j *Judge) open(run *results.Run) {
	if j.run != run {
		j.run = run
		j.changes = map[changeKey]*compare.Change{}
	}
	j.needs = nil
	j.tables = map[string][]*results.Table{}
	if run.Claims == nil {
		return
	}
	for _, w := range run.Tables {
		if w.Parent == "" {
			j.tables[w.Name] = slices.Insert(j.tables[w.Name], 0, w)
		} else {
			j.tables[w.Parent] = append(j.tables[w.Parent], w)
		}
	}
}

// change compares a pair under a margin, leaving out the first skipped rounds.
// It returns nil if the pair has nothing to compare.
func (j *Judge) change(p pair, margin float64, skipped int) *compare.Change {
	if p.problem() != nil {
		return nil
	}
	key := changeKey{
		cell: p.cell, against: p.against, unit: p.unit, margin: margin,
		skipped: skipped, rounds: len(p.cell.Samples[p.unit]), withdrawn: p.table.Process().MustBeAlone(),
	}
	if c := j.changes[key]; c != nil {
		return c
	}
	together := p.table.Together(p.cell.Variant, p.against)
	if together == nil {
		return nil
	}
	table := *together
	table.Plan.Margin = margin
	if skipped > 0 {
		// The later rounds were run to confirm this one comparison, so it has the whole error rate.
		table.Plan.Comparisons = 1
	}
	j.changes[key] = compare.Since(skipped, &table, table.Cell(p.cell.Variant), p.against, p.unit)
	return j.changes[key]
}

// need asks for more rounds of a pair, if they could tell more. The variant's control is kept in with it.
func (j *Judge) need(p pair, c *compare.Change, lack compare.Lack) {
	if !p.gainsFromRounds(c) {
		return
	}
	need := compare.Need{Table: p.table, Cell: p.cell, Against: p.against, Unit: p.unit, Change: c, Lack: lack}
	j.needs = append(j.needs, need)
	control := p.table.Cell(p.facts().Control)
	if control != nil && p.table.Facts(control).Status == results.OK {
		need.Against = control.Variant
		j.needs = append(j.needs, need)
	}
}

// narrowMean asks for more rounds of the pairs that contribute most to the width of their geomean's interval.
func (j *Judge) narrowMean(pairs []pair, changes []*compare.Change) {
	// A pair rests while its interval is narrower than this share of the mean width.
	const narrowEnough = 0.8
	meanWidth := 0.0
	for _, c := range changes {
		meanWidth += c.Ratio.HalfWidth() / float64(len(changes))
	}
	for i, c := range changes {
		// The negation also holds for a width that is NaN.
		if !(c.Ratio.HalfWidth() < narrowEnough*meanWidth) {
			j.need(pairs[i], c, compare.WideInterval)
		}
	}
}

// awaitsTables reports whether a live run has not yet begun to measure some of its tables.
func (j *Judge) awaitsTables() bool {
	isOK := func(c *results.Cell) bool { return c.Status == results.OK }
	return slices.ContainsFunc(j.run.Tables, func(w *results.Table) bool {
		return w.Parent == "" && !w.Unpaired && w.Rounds == 0 && slices.ContainsFunc(w.Cells, isOK)
	})
}
