package race

import (
	"context"
	"slices"
	"time"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// slowRound is the cost of a round from which the looks before [stats.FirstLook] are worth taking.
const slowRound = time.Second

// nextLook gives the first count of planned rounds, from n on, at which the policy is asked.
func (h *heat) nextLook(n int, f field) int {
	switch {
	case h.Rounds > 0:
		return (n + h.Rounds - 1) / h.Rounds * h.Rounds
	case n <= 1:
		// One round serves what is identical or exact.
		return 1
	case h.Paced && (n == 2 || f.cost() >= slowRound):
		return n
	case h.Paced:
		return (n + stats.Offsets - 1) / stats.Offsets * stats.Offsets
	case n <= RoundsPerSolo && h.Layouts <= RoundsPerSolo && h.company.needed():
		// This look spends less of the error rate than the one at [stats.FirstLook], which it replaces.
		return RoundsPerSolo
	case f.cost() < slowRound:
		n = max(n, stats.FirstLook)
	}
	return stats.NextLook(max(n, h.Layouts) - 1)
}

// lookAhead counts the rounds of the field that are sure to come: those up to the
// next look, as far as the budget goes.
func (h *heat) lookAhead(f field) int {
	n := h.Record.Planned()
	rounds := h.nextLook(n+1, f) - n
	if cost := f.cost(); cost > 0 {
		rounds = min(rounds, int((h.Budget-h.spent)/cost))
	}
	return max(rounds, 1)
}

// left is about the time until the table can be finished.
func (h *heat) left(f field) time.Duration {
	n := h.Record.Planned()
	rounds := h.nextLook(max(n+1, 2), f) - n
	if cost := f.cost(); cost > 0 && rounds < int((h.Budget-h.spent)/cost) {
		return cost * time.Duration(rounds)
	}
	return max(0, h.Budget-h.spent)
}

// next gives those that go on after a round of the field.
func (h *heat) next(ctx context.Context, f field) field {
	if h.mayGoOn(ctx) {
		h.company.afterRound(ctx)
	}
	f = f.alive()
	if n := h.Record.Planned(); len(f) == 0 || !h.mayGoOn(ctx) || h.nextLook(n, f) != n {
		return f
	}
	return h.look(ctx)
}

// needs asks the policy what the table lacks.
func (h *heat) needs() []compare.Need {
	if p, ok := h.policy.(TablePolicy); ok && h.floor != nil && h.before == 0 {
		return p.NeedsOf(h.run, h.Record)
	}
	return h.own(h.policy.Needs(h.run))
}

// look asks the policy, and gives those that must go on. A decided variant drops
// out, and a baseline stays while any of its variants does.
func (h *heat) look(ctx context.Context) field {
	needs := h.needs()
	// Three rounds of a layout have a median, so two retests settle it.
	for retests := 0; retests < 2 && h.Rounds == 0 && h.retest(ctx, needs); retests++ {
		needs = h.needs()
	}
	for _, need := range needs {
		if need.Lack == compare.Unconfirmed && need.Cell.Suspected[need.Unit] == 0 {
			h.suspect(need.Cell, need.Unit)
		}
	}
	f := h.named(append(h.variantsFor(needs), h.company.atLook(ctx)...))
	if len(f) == 0 && h.stop == OutOfBudget {
		// Only a repeat was cut short.
		h.stop = Finished
	}
	if len(f) > 0 && h.Rounds == 0 && h.Record.Planned() >= stats.MaxRounds {
		h.stop = OutOfRounds
	}
	return f
}

// suspect records where the rounds begin that must confirm a regression.
func (h *heat) suspect(cell *results.Cell, unit results.Unit) {
	if cell.Suspected == nil {
		cell.Suspected = map[results.Unit]int{}
	}
	cell.Suspected[unit] = h.Record.Rounds
	h.sink.Cell(cell)
}

// own keeps the needs that are for this table.
func (t *Table) own(needs []compare.Need) []compare.Need {
	other := func(need compare.Need) bool { return need.Table.Process() != t.Record }
	return slices.DeleteFunc(slices.Clone(needs), other)
}

// fieldFor gives the contenders of the needs that more rounds can meet.
func (h *heat) fieldFor(needs []compare.Need) field { return h.named(h.variantsFor(needs)) }

func (h *heat) variantsFor(needs []compare.Need) (variants []string) {
	for _, need := range needs {
		if !h.canMeet(need) {
			continue
		}
		variants = append(variants, need.Cell.Variant, need.Against)
		if !need.WithoutBaseline {
			variants = append(variants, need.Table.Facts(need.Cell).Baseline)
		}
	}
	return variants
}

func (h *heat) canMeet(need compare.Need) bool {
	n := h.Record.Planned()
	if h.Rounds > 0 && n >= h.Rounds {
		// A fixed count is run once more to confirm, and no further.
		return need.Lack == compare.Unconfirmed && n < 2*h.Rounds
	}
	layoutBound := need.Lack == compare.WideInterval && need.Change != nil && need.Change.LayoutBound
	return !layoutBound || !h.layouts.usedUp(need.Cell.Variant, need.Against)
}
