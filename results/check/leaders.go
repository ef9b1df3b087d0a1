package check

import (
	"slices"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// leaderNeeds keeps in the variants that may tie with the fastest, until that is known.
// A ranking is over all tables, so it waits until the last has begun.
func leaderNeeds(run *results.Run) (needs []compare.Need) {
	waiting := func(w *results.Workload) bool { return w.Process().Rounds == 0 && !w.Process().Done }
	if slices.ContainsFunc(run.Workloads, waiting) {
		return nil
	}
	for _, ranking := range compare.Rank(run) {
		for _, tie := range ranking.Ties {
			if ranking.IsOpen(tie) {
				needs = append(needs, duelNeeds(tie)...)
			}
		}
		// A gain over another compiler's baseline is in no table, and must be as good as a row's.
		gain := ranking.Challenger(ranking.Recommended)
		if gain != nil && gain.Verdict == stats.Better && !ranking.Plan.Precise(gain.Comparison, stats.Rough) {
			needs = append(needs, duelNeeds(gain)...)
		}
	}
	return needs
}

// duelNeeds asks for more of the rows that make a duel's interval as wide as it is.
func duelNeeds(d *compare.Duel) (needs []compare.Need) {
	variance := func(row compare.DuelRow) float64 { return row.Ratio.HalfWidth() * row.Ratio.HalfWidth() }
	var total float64
	for _, row := range d.Rows {
		total += variance(row)
	}
	for _, row := range d.Rows {
		if w := row.Table; row.Sampled && variance(row) >= total/float64(2*len(d.Rows)) {
			needs = append(needs, compare.Need{
				Table: w, Cell: w.Cell(d.Variant), Against: d.Against, Unit: w.Primary(),
				Change: row.Change, Lack: compare.WideInterval, WithoutBaseline: true,
			})
		}
	}
	return needs
}
