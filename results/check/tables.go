package check

import (
	"slices"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// Tables steers a plain run, which has no gate or claims. Each comparison goes on until it has a verdict and a figure
// that is precise enough to quote. The fastest variants go on until it is known which of them tie.
type Tables struct{}

// slowPair is the time of two executions, in seconds, from which a rough figure is accepted to save rounds.
const slowPair = 1

// Needs lists the comparisons of the tables in progress that need more rounds, and then those of the ranking.
func (Tables) Needs(run *results.Run) []compare.Need {
	inProgress := func(process *results.Table) bool { return !process.Done && process.Rounds > 0 }
	return append(tableNeeds(run, inProgress), leaderNeeds(run)...)
}

// NeedsOf lists the comparisons of one table that need more rounds, whatever the ranking may ask of it later.
func (Tables) NeedsOf(run *results.Run, table *results.Table) []compare.Need {
	return tableNeeds(run, func(process *results.Table) bool { return process == table })
}

func tableNeeds(run *results.Run, wanted func(process *results.Table) bool) (needs []compare.Need) {
	for _, w := range run.Tables {
		if !wanted(w.Process()) || w.SelfTimed {
			continue
		}
		for _, cell := range w.Cells {
			if w.Facts(cell).Status == results.OK {
				needs = append(needs, cellNeeds(w, cell)...)
			}
		}
	}
	return needs
}

func cellNeeds(w *results.Table, cell *results.Cell) (needs []compare.Need) {
	facts := w.Facts(cell)
	compared := false
	for _, against := range []string{facts.Baseline, facts.Control} {
		c := compare.Against(w, cell, against, w.Primary())
		if c == nil {
			continue
		}
		compared = true
		share := stats.Quotable
		if compare.TypicalTime(facts)+compare.TypicalTime(w.Facts(w.Cell(against))) >= slowPair {
			share = stats.Rough
		}
		need := compare.Need{Table: w, Cell: cell, Against: against, Unit: w.Primary(), Change: c}
		switch {
		case c.N < w.Plan.MinRounds(), c.MissedTail > 0:
			need.Lack = compare.FewRounds
		case c.Verdict == stats.Unresolved, !w.Plan.Precise(c.Comparison, share):
			need.Lack = compare.WideInterval
		default:
			continue
		}
		needs = append(needs, need)
	}
	if !compared && !servesAsBaseline(w, cell) && !medianIsKnown(w, cell) {
		needs = append(needs, compare.Need{Table: w, Cell: cell, Unit: w.Primary()})
	}
	return needs
}

func servesAsBaseline(w *results.Table, cell *results.Cell) bool {
	return slices.ContainsFunc(w.Cells, func(other *results.Cell) bool {
		facts := w.Facts(other)
		return other != cell && facts.Baseline == cell.Variant && facts.Status == results.OK
	})
}

// medianIsKnown is the stopping rule for a cell that has nothing to be compared with.
func medianIsKnown(w *results.Table, cell *results.Cell) bool {
	median := stats.Median(compare.Values(cell, w.Primary()), w.Plan.Confidence)
	return w.Planned() >= stats.MostTailRounds || median.Spread() <= w.Plan.Margin
}
