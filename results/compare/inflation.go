package compare

import (
	"math"
	"slices"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// An Inflation is the part of a better or worse comparison's change that the solo rounds attribute to other lanes.
//
// A verdict rests on ten times as many rounds as there are solo rounds. Other lanes can therefore cause
// a small change without moving either side by enough for [InterferenceOf] to detect it.
type Inflation struct {
	Series
	Against string
	// Effect is the ratio of the two sides in company, over their ratio alone. Pairs counts its solo rounds.
	Effect stats.Interval
	Pairs  int
	// Share is the part of the change that the effect makes up, in logarithms. It is
	// negative if company works against the change.
	Share stats.Interval
}

// Inflations returns the inflations of a table and of the metrics that it reports. Each interval has the error
// rate alpha.
func Inflations(run *results.Run, w *results.Table, alpha float64) (found []Inflation) {
	all := soloSeriesOf(run, w.Company.Solos)
	bySeries := map[Series]soloSeries{}
	for _, s := range all {
		bySeries[s.Series] = s
	}
	for _, ours := range all {
		table := run.Table(ours.Table)
		cell := table.Cell(ours.Variant)
		for _, against := range opponents(run, table.Facts(cell)) {
			theirs := bySeries[Series{ours.Table, against, ours.Unit}]
			pairs := ours.pairs.minus(theirs.pairs).values()
			if len(pairs) == 0 {
				continue
			}
			c := Against(table, cell, against, ours.Unit)
			if c == nil || !c.Verdict.Moved() {
				continue
			}
			effect := stats.MeanOfFew(pairs, ours.rounds.minus(theirs.rounds).steps(), alpha)
			found = append(found, Inflation{ours.Series, against, effect, len(pairs), shareOf(effect, c.Ratio.Center)})
		}
	}
	return found
}

func shareOf(effect stats.Interval, ratio float64) stats.Interval {
	share := func(x float64) float64 { return math.Log(x) / math.Log(ratio) }
	a, b := share(effect.Lo), share(effect.Hi)
	return stats.Interval{Center: share(effect.Center), Lo: min(a, b), Hi: max(a, b)}
}

// opponents names the variants that a cell is set against: by its table, and by claims.
func opponents(run *results.Run, cell *results.Cell) []string {
	variants := []string{cell.Baseline, cell.Control}
	for _, claim := range run.Claims {
		for _, contest := range claim.Contests {
			if contest.Of == cell.Variant {
				variants = append(variants, contest.Vs)
			}
		}
	}
	slices.Sort(variants)
	return slices.DeleteFunc(slices.Compact(variants), func(v string) bool { return v == cell.Variant })
}

// minus returns the differences between two tracks, at the positions that both have.
func (t track) minus(other track) track {
	differences := track{}
	for place, value := range t {
		if theirs, ok := other[place]; ok {
			differences[place] = value - theirs
		}
	}
	return differences
}
