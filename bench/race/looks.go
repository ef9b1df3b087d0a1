package race

import (
	"context"
	"slices"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// looks decides which contenders of a table go on, by asking the policy at each look.
type looks struct {
	*tableState
	rounds  rounds
	company companyCheck
}

// nextGroup returns the contenders that go on after a planned round of a group.
func (l looks) nextGroup(ctx context.Context, g group) group {
	if l.mayGoOn(ctx) {
		l.company.afterRound(ctx)
	}
	g = g.alive()
	if len(g) == 0 || !l.mayGoOn(ctx) {
		return g
	}
	if n := l.Record.Planned(); l.nextLook(n, g) != n {
		return g
	}
	return l.look(ctx)
}

// mostRetests is how often a look repeats an outlying layout. Three rounds of a layout have a median.
const mostRetests = 2

// look asks the policy, and returns the contenders that must go on. A decided
// variant drops out, and a baseline stays while any of its variants does.
func (l looks) look(ctx context.Context) group {
	needs := l.needs()
	for range mostRetests {
		if l.Rounds > 0 || !l.rounds.retestOutliers(ctx, needs) {
			break
		}
		needs = l.needs()
	}
	for _, need := range needs {
		if need.Lack == compare.Unconfirmed && need.Cell.Suspected[need.Unit] == 0 {
			l.suspect(need.Cell, need.Unit)
		}
	}
	variants := l.variantsFor(needs)
	variants = append(variants, l.company.atLook(ctx)...)
	g := l.named(variants)
	if len(g) == 0 && l.stop == OutOfBudget {
		// Only a repeat was cut short.
		l.stop = Finished
	}
	if len(g) > 0 && l.Rounds == 0 && l.Record.Planned() >= stats.MaxRounds {
		l.stop = OutOfRounds
	}
	return g
}

// needs asks the policy what the table lacks.
func (l looks) needs() []compare.Need {
	isFirstVisitInLane := l.lock != nil && l.earlierRounds == 0
	if p, ok := l.engine.policy.(TablePolicy); ok && isFirstVisitInLane {
		return p.NeedsOf(l.engine.run, l.Record)
	}
	return l.own(l.engine.policy.Needs(l.engine.run))
}

// own returns the needs that are for this table, or for a metric that it reports.
func (l looks) own(needs []compare.Need) []compare.Need {
	isOther := func(need compare.Need) bool { return need.Table.Process() != l.Record }
	return slices.DeleteFunc(slices.Clone(needs), isOther)
}

// suspect records where the rounds begin that must confirm a regression.
func (l looks) suspect(cell *results.Cell, unit results.Unit) {
	if cell.Suspected == nil {
		cell.Suspected = map[results.Unit]int{}
	}
	cell.Suspected[unit] = l.Record.Rounds
	l.engine.sink.Cell(cell)
}

// canMeetAny reports whether more rounds of the table could meet any of a run's needs.
func (l looks) canMeetAny(needs []compare.Need) bool {
	return len(l.named(l.variantsFor(l.own(needs)))) > 0
}

// variantsFor names the variants of the needs that more rounds can meet.
func (l looks) variantsFor(needs []compare.Need) (variants []string) {
	for _, need := range needs {
		if !l.canMeet(need) {
			continue
		}
		variants = append(variants, need.Cell.Variant, need.Against)
		if !need.WithoutBaseline {
			variants = append(variants, need.Table.Facts(need.Cell).Baseline)
		}
	}
	return variants
}

func (l looks) canMeet(need compare.Need) bool {
	n := l.Record.Planned()
	if l.Rounds > 0 && n >= l.Rounds {
		// A fixed count is run once more to confirm a regression, and no further.
		return need.Lack == compare.Unconfirmed && n < 2*l.Rounds
	}
	needsLayouts := need.Lack == compare.WideInterval && need.Change != nil && need.Change.LayoutBound
	return !needsLayouts || !l.layouts.usedUp(need.Cell.Variant, need.Against)
}
