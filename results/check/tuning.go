package check

import (
	"slices"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// A TuningProof is what the confirming run of a search says about the build that the search chose.
type TuningProof struct {
	// Confirmed says that the choice is better, and no worse on the inputs that the search never measured.
	Confirmed bool
	// Searched compares the tuned metric on the rows that the search measured, and Other on the remaining rows.
	// Either may be nil.
	Searched, Other *compare.Duel
	// Losses holds each row that got worse, in the tuned metric or in time.
	Losses []Loss
	// Time and Code are those metrics on the searched rows, or nil.
	Time, Code *compare.Duel
	// Failure is the choice's record on a row where it failed, or nil.
	Failure *results.Cell
}

// A Loss is a row that got worse.
type Loss struct {
	compare.DuelRow
	Unit results.Unit
}

// ProveTuning judges a search's choice. Without a run, nothing is confirmed.
func ProveTuning(t *results.Tuning) (p TuningProof) {
	if t.Proof == nil || t.Best == nil {
		return p
	}
	var searched, other []*results.Table
	for _, w := range t.Proof.Tables {
		ours, theirs := w.Facts(w.Cell(t.Best.Variant)), w.Facts(w.Cell(t.Baseline.Variant))
		isOther := slices.Contains(t.OtherInputs, w.Process().Name)
		isUntimed := slices.Contains(t.UntimedInputs, w.Process().Name)
		switch {
		case theirs.Status != results.OK && (isOther || isUntimed):
			// The baseline cannot run this extra input, so it says nothing about the choice.
		case ours.Status == results.Skipped && !t.Proof.Finished:
			// The time ran out before it was built.
			return TuningProof{}
		case ours.Status != results.OK:
			p.Failure = ours
		case w.Process().Rounds == 0:
			// The time ran out before its output was checked here.
			return TuningProof{Failure: p.Failure}
		case isUntimed:
			// It was run only to check the output.
		case isOther:
			other = append(other, w)
		default:
			searched = append(searched, w)
		}
	}
	duel := func(tables []*results.Table, metric results.Metric) *compare.Duel {
		return Duel(t.Proof.Plan, tables, metric, t.Best.Variant, t.Baseline.Variant)
	}
	p.Searched, p.Other = duel(searched, t.Metric), duel(other, t.Metric)
	p.Time, p.Code = duel(searched, results.PrimaryMetric), duel(searched, results.TextSize.Metric())
	for _, metric := range slices.Compact([]results.Metric{t.Metric, results.PrimaryMetric}) {
		p.addLosses(duel(slices.Concat(searched, other), metric), metric)
	}
	isBetter := p.Searched != nil && p.Searched.Verdict == stats.Better
	p.Confirmed = isBetter && p.Failure == nil && (p.Other == nil || p.Other.Verdict != stats.Worse) &&
		t.Ending != results.Interrupted
	return p
}

func (p *TuningProof) addLosses(d *compare.Duel, metric results.Metric) {
	if d == nil {
		return
	}
	for _, row := range d.With(stats.Worse) {
		unit := metric.In(row.Table)
		isKnown := func(l Loss) bool { return l.Table == row.Table && l.Unit == unit }
		if !slices.ContainsFunc(p.Losses, isKnown) {
			p.Losses = append(p.Losses, Loss{row, unit})
		}
	}
}

// Duel compares two variants in a metric, over the tables that have the metric. It returns nil if none does.
func Duel(plan stats.Plan, tables []*results.Table, metric results.Metric, variant, against string) *compare.Duel {
	unitOf := func(w *results.Table) results.Unit { return metric.In(w) }
	tables = slices.DeleteFunc(slices.Clone(tables), func(w *results.Table) bool { return unitOf(w) == "" })
	if len(tables) == 0 {
		return nil
	}
	return compare.DuelIn(plan, unitOf, tables, variant, against)
}
