package race

import (
	"context"
	"slices"

	"github.com/optbench/optbench/results"
)

// soloRounds runs earlier rounds again while the other lanes are paused, under the same layouts and on the same cores.
type soloRounds struct {
	*tableState
	rounds rounds
}

// anyVariant asks for a solo round of whichever variants took part.
const anyVariant = ""

// run repeats a round in which a variant took part, and reports whether it recorded a solo round.
func (s soloRounds) run(ctx context.Context, variant string) bool {
	index, found := s.chooseRound(variant)
	if !found || !s.mayGoOn(ctx) {
		return false
	}
	number := s.Record.PlannedRound(index)
	g := s.alive().ranIn(index)
	s.rounds.link(ctx, g, number, 1)
	var round results.Round
	s.lock.do(soloing, func() { round = s.rounds.execute(ctx, g, number, nil) })
	if !s.mayGoOn(ctx) {
		return false
	}
	pairs := s.pairs(round, index)
	s.engine.sink.Solo(results.Solo{Workload: s.Record.Name, Index: index, After: s.Record.Planned(), Pairs: pairs})
	return true
}

// chooseRound returns the index of a recent round that has no solo round yet, in which a variant
// took part, and which had about as much company as is usual for the table.
func (s soloRounds) chooseRound(variant string) (index int, found bool) {
	const enoughCompany, choices = 0.8, 3
	w := s.Record
	// A repeat may lack some contenders, so it serves only if no planned round had company.
	isRepeat := func(r results.SharedRound) bool { return w.PlannedBefore(r.Index+1) == w.PlannedBefore(r.Index) }
	shared := slices.DeleteFunc(slices.Clone(w.Company.Rounds), isRepeat)
	if len(shared) == 0 {
		shared = w.Company.Rounds
	}
	usual := 0.0
	for _, r := range shared {
		usual += r.Neighbours / float64(len(shared))
	}
	var latest []int
	for _, r := range slices.Backward(shared) {
		hasSolo := slices.ContainsFunc(w.Company.Solos, func(solo results.Solo) bool { return solo.Index == r.Index })
		hasVariant := variant == anyVariant || w.Cell(variant).Ran(r.Index)
		if !hasSolo && hasVariant && r.Neighbours >= enoughCompany*usual {
			latest = append(latest, r.Index)
		}
		if len(latest) == choices {
			break
		}
	}
	if latest == nil {
		return 0, false
	}
	// A round that no other work disturbed tells the most.
	for _, index := range latest {
		if len(group(s.Contenders).disturbedIn(index)) == 0 {
			return index, true
		}
	}
	return latest[0], true
}

// pairs matches each value of a solo round with the same value in the round at an index.
func (s soloRounds) pairs(round results.Round, index int) (pairs []results.SoloPair) {
	disturbed := map[string]bool{}
	for _, sample := range round.Samples[:len(round.Order)] {
		disturbed[sample.Cell.Variant] = sample.Disturbed() || sample.Cell.Disturbed(index)
	}
	for _, sample := range round.Samples {
		cell := sample.Cell
		table := s.engine.run.Table(cell.Workload)
		for _, alone := range sample.Values {
			earlier := cell.Samples[alone.Unit]
			hasRatio := index < len(earlier) && earlier[index] > 0 && alone.Value > 0
			if !hasRatio || !s.checksUnit(table, alone.Unit) {
				continue
			}
			pairs = append(pairs, results.SoloPair{
				Table: table.Name, Variant: cell.Variant, Unit: alone.Unit,
				Company: earlier[index], Alone: alone.Value, Disturbed: disturbed[cell.Variant],
			})
		}
	}
	return pairs
}

// checksUnit reports whether a unit is checked. The table is this one, or the table of a metric that it reports.
func (s soloRounds) checksUnit(w *results.Table, unit results.Unit) bool {
	namesUnit := func(m results.Metric) bool { return m.Names(unit) }
	return w.Tells(unit) && (unit == w.Primary() || slices.ContainsFunc(s.Metrics, namesUnit))
}
