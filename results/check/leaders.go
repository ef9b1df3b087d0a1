package check

import (
	"slices"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// leaderNeeds asks for more rounds of the variants that may tie with the fastest, until it is known whether they do.
// A ranking covers all tables, so nothing is asked for until the last table has begun.
func leaderNeeds(run *results.Run) (needs []compare.Need) {
	waiting := func(w *results.Table) bool { return w.Process().Rounds == 0 && !w.Process().Done }
	if slices.ContainsFunc(run.Tables, waiting) {
		return nil
	}
	for _, ranking := range compare.Rank(run) {
		for _, tie := range ranking.Ties {
			if ranking.IsOpen(tie) {
				needs = append(needs, duelNeeds(tie)...)
			}
		}
		// The answer may quote a gain over another compiler's baseline. No table has that, so it is refined here.
		gain := ranking.Challenger(ranking.Recommended)
		if gain != nil && gain.Verdict == stats.Better && !ranking.Plan.Precise(gain.Comparison, stats.Rough) {
			needs = append(needs, duelNeeds(gain)...)
		}
	}
	return needs
}

// duelNeeds asks for more rounds of the rows whose variance is at least half of the mean variance.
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
