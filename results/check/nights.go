package check

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// Two files were measured on two nights, which differ by more than their samples
// show. Earlier nights say by how much, and whether the baseline was a usual one.

// A Noise gives the earlier nights of a benchmark.
type Noise func(w *results.Workload, unit results.Unit) stats.Past

// past gives the earlier nights of a pair, unless it was measured in rounds or is counted exactly.
func (g gating) past(p pair) (past stats.Past, varies bool) {
	if !p.table.Unpaired || p.problem() != nil {
		return past, false
	}
	old, now := p.table.Cell(p.against).Samples[p.unit], p.cell.Samples[p.unit]
	if len(old) == 0 || len(now) == 0 {
		return past, false
	}
	counted := p.unit != p.table.Primary() && len(old) > 2 && compare.Constant(old) && compare.Constant(now)
	if p.table.Meaning(p.unit).Exact || counted {
		return past, false
	}
	if g.noise != nil {
		past = g.noise(p.table, p.unit)
	}
	return past, true
}

// nightly gives how far a pair moves between two nights and not within either,
// and the count of nights that show it. It is 0 for what is counted exactly.
func (g gating) nightly(p pair) (margin float64, nights int) {
	if past, varies := g.past(p); varies {
		return past.Margin()
	}
	return 0, 0
}

// oddBaseline reports whether the baseline of a pair was an odd night.
func (g gating) oddBaseline(p pair) (stats.OddNight, bool) {
	past, varies := g.past(p)
	if !varies || past.Nights == nil {
		return stats.OddNight{}, false
	}
	nightOf := func(c *results.Cell) stats.Night { return stats.Summarise(slices.Clone(c.Samples[p.unit])) }
	return past.Odd(nightOf(p.table.Cell(p.against)), nightOf(p.cell), p.table.Plan.Margin/2)
}

// change is [Judge.change], but against the usual level if the history shows that the baseline was an odd night.
func (g gating) change(p pair, margin float64, skipped int) *compare.Change {
	if odd, isOdd := g.oddBaseline(p); isOdd && odd.Placed {
		return p.againstUsual(odd, margin)
	}
	return g.Judge.change(p, margin, skipped)
}

// againstUsual compares a pair as if the samples of its baseline lay around the usual level.
func (p pair) againstUsual(odd stats.OddNight, margin float64) *compare.Change {
	baseline := *p.table.Cell(p.against)
	samples := slices.Clone(baseline.Samples[p.unit])
	floats.Scale(1/odd.Ratio, samples)
	baseline.Samples = map[results.Unit][]float64{p.unit: samples}
	table := *p.table
	table.Plan.Margin, table.Cells = margin, []*results.Cell{&baseline, p.cell}
	return compare.Against(&table, p.cell, p.against, p.unit)
}

// weighBaseline says so if a decided row had an odd night for its baseline. It
// withdraws the verdict if that rests on a guess at why the night was odd.
func (g gating) weighBaseline(f *Finding, most limit) {
	p, margin := f.pair, min(f.Limit, maxMargin)
	odd, isOdd := g.oddBaseline(p)
	if !isOdd {
		return
	}
	asMeasured := g.Judge.change(p, margin, 0)
	measured, _ := most.judge(asMeasured)
	againstUsual := p.againstUsual(odd, margin)
	usual, _ := most.judge(againstUsual)
	note := Note{Kind: Unplaced, Ratio: odd.Ratio}
	switch {
	case odd.Placed && measured == Regressed && againstUsual.Cost().Ratio.Center < 1/most.cost:
		f.Outcome, f.Change, f.Improved, note.Kind = Undecided, asMeasured, false, LuckyOrLost
	case odd.Placed:
		note.Kind = AgainstUsual
	case measured != usual:
		f.Outcome, f.Improved = Undecided, false
	case f.Improved && !improves(againstUsual, g.gainMargin(p)):
		f.Improved = false
	default:
		// Either baseline gives the same answer.
		return
	}
	f.Notes = append(f.Notes, note)
}

// IsAgainstUsual reports whether a finding is set against the usual level of its history, and not against the old side.
func (f Finding) IsAgainstUsual() bool { return f.has(AgainstUsual) }

// LacksBaseline reports whether a finding is undecided because its baseline may have been an odd night.
func (f Finding) LacksBaseline() bool {
	return f.Outcome == Undecided && (f.has(Unplaced) || f.has(LuckyOrLost))
}
