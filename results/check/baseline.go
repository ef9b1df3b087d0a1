package check

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats/changepoint"
)

// Noise returns the earlier runs of a benchmark.
type Noise func(w *results.Table, unit results.Unit) changepoint.Past

// baselines allows for the noise between two files that were measured separately. Such files differ by more than their
// own samples show. Earlier runs say by how much, and whether the old file is an outlier.
// For samples that were taken in pairs, it changes nothing.
type baselines struct {
	judge *Judge
	// noise is nil if there is no history.
	noise Noise
}

// past returns the earlier runs of a pair. It reports false if noise between runs does not affect the pair.
func (b baselines) past(p pair) (past changepoint.Past, isNoisy bool) {
	if !p.table.Unpaired || p.problem() != nil {
		return past, false
	}
	before, after := p.other().Samples[p.unit], p.cell.Samples[p.unit]
	if len(before) == 0 || len(after) == 0 {
		return past, false
	}
	isCount := p.unit != p.table.Primary() && len(before) > 2 && compare.Constant(before) && compare.Constant(after)
	if isCount || p.table.Meaning(p.unit).Exact {
		return past, false
	}
	if b.noise != nil {
		past = b.noise(p.table, p.unit)
	}
	return past, true
}

// noiseMargin returns how far a pair may move between two runs of the same code, and the number of earlier runs that
// show this. The margin is 0 for paired samples and for exact counts.
func (b baselines) noiseMargin(p pair) (margin float64, runs int) {
	if past, isNoisy := b.past(p); isNoisy {
		return past.Margin()
	}
	return 0, 0
}

// gainMargin returns the margin under which a pair is called better. The whole interval must lie beyond half of this
// margin, and therefore beyond the noise between runs.
func (b baselines) gainMargin(p pair) float64 {
	noise, _ := b.noiseMargin(p)
	return max(p.table.Plan.Margin, 2*noise)
}

// outlier reports whether the old side of a pair lies unusually far from the level of its history.
func (b baselines) outlier(p pair) (changepoint.Outlier, bool) {
	past, isNoisy := b.past(p)
	if !isNoisy || past.Runs == nil {
		return changepoint.Outlier{}, false
	}
	summarise := func(c *results.Cell) changepoint.Summary {
		return changepoint.Summarise(slices.Clone(c.Samples[p.unit]))
	}
	return past.Outlier(summarise(p.other()), summarise(p.cell), p.table.Plan.Margin/2)
}

// change compares a pair under a margin. If the history holds the old side and shows it to be an outlier,
// the new side is compared with the usual level instead.
func (b baselines) change(p pair, margin float64) *compare.Change {
	if odd, isOutlier := b.outlier(p); isOutlier && odd.Placed {
		return againstUsual(p, odd, margin)
	}
	return b.judge.change(p, margin, 0)
}

// againstUsual compares a pair as if the old side's samples lay around the usual level.
func againstUsual(p pair, odd changepoint.Outlier, margin float64) *compare.Change {
	baseline := *p.other()
	samples := slices.Clone(baseline.Samples[p.unit])
	floats.Scale(1/odd.Ratio, samples)
	baseline.Samples = map[results.Unit][]float64{p.unit: samples}
	table := *p.table
	table.Plan.Margin = margin
	table.Cells = []*results.Cell{&baseline, p.cell}
	return compare.Against(&table, p.cell, p.against, p.unit)
}

// allowForOutlier adds a note to a decided finding whose old side is an outlier.
// It makes the finding undecided if its outcome depends on why the old side is one.
func (b baselines) allowForOutlier(f *Finding, most limit) {
	p := f.pair
	odd, isOutlier := b.outlier(p)
	if !isOutlier {
		return
	}
	margin := min(f.Limit, maxMargin)
	fromOld := b.judge.change(p, margin, 0)
	fromUsual := againstUsual(p, odd, margin)
	outcomeFromOld, _ := most.judge(fromOld)
	outcomeFromUsual, _ := most.judge(fromUsual)
	note := Note{Kind: Unplaced, Ratio: odd.Ratio}
	switch {
	case odd.Placed && outcomeFromOld == Regressed && fromUsual.Cost().Ratio.Center < 1/most.cost:
		f.Outcome = Undecided
		f.Change = fromOld
		f.Improved = false
		note.Kind = LuckyOrLost
	case odd.Placed:
		note.Kind = AgainstUsual
	case outcomeFromOld != outcomeFromUsual:
		f.Outcome = Undecided
		f.Improved = false
	case f.Improved && !improves(fromUsual, b.gainMargin(p)):
		f.Improved = false
	default:
		// Both baselines give the same answer.
		return
	}
	f.Notes = append(f.Notes, note)
}

// IsAgainstUsual reports whether a finding was compared with the usual level of its history instead of the old side.
func (f Finding) IsAgainstUsual() bool { return f.has(AgainstUsual) }

// LacksBaseline reports whether a finding is undecided because its old side may be an outlier.
func (f Finding) LacksBaseline() bool {
	return f.Outcome == Undecided && (f.has(Unplaced) || f.has(LuckyOrLost))
}
