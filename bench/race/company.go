package race

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

// RoundsPerSolo is how many planned rounds pay for one solo round, so that those are a tenth of all at most.
const RoundsPerSolo = 9

const (
	// earlyShare is the part of the error rate with which a table is withdrawn before its visit is over.
	earlyShare = 0.2
	// hintAlpha is the error rate of an interval that only hints at an effect.
	hintAlpha = 0.3

	// A change gets up to mostPairs solo rounds while company seems to make up doubtfulShare
	// of it. Its table is unfit if company then makes up unfitShare, and surely some of it.
	mostPairs                 = 6
	doubtfulShare, unfitShare = 1.0 / 3, 1.0 / 2
)

// A companyCheck finds out whether other lanes move the values of a table. It runs a round
// again while they are paused, under the same layout and on the same cores.
type companyCheck struct {
	*heat
	// expected says that the table has been in a lane, and so must have the rounds that pay for a solo round.
	expected bool
}

// mayShare reports whether the table may be measured in a lane.
func (t *Table) mayShare() bool { return t.Lanes > 1 && !t.Record.MustBeAlone() }

// getReady links the layouts of a new table's first rounds, unless they are too few to be checked.
func (c *companyCheck) getReady(ctx context.Context) {
	f := field(c.Contenders).alive()
	if c.Record.Rounds > 0 || c.Unfit != nil || c.err(ctx) != nil {
		return
	}
	count := c.lookAhead(f)
	if c.needed() {
		fits := int(c.Budget / max(f.cost(), 1))
		if c.Rounds > 0 {
			fits = min(fits, c.Rounds)
		}
		if fits >= c.Record.Plan.MinRounds() && fits < RoundsPerSolo {
			c.Unfit = tooShortToCheck()
			return
		}
		count = max(count, min(fits, RoundsPerSolo))
	}
	c.layouts.prepareAll(ctx, f, 0, count)
}

func tooShortToCheck() *results.Note {
	return &results.Note{Kind: results.TooShortToCheck, Count: RoundsPerSolo}
}

// needed reports whether a verdict of the table could depend on its company.
func (c *companyCheck) needed() bool {
	return !c.Unchecked && !c.allAlike() && (c.expected || len(c.Record.Company.Rounds) > 0)
}

// afterRound has a solo round if one is due, and finds the table unfit if company clearly moves it.
func (c *companyCheck) afterRound(ctx context.Context) {
	planned, solos := c.Record.Planned(), c.Record.Company.Solos
	if planned%RoundsPerSolo != 0 || !c.affordable() {
		return
	}
	// While nothing is amiss, the gaps between solo rounds grow, since each one stops all lanes.
	if len(solos) == 0 || planned >= 3*solos[len(solos)-1].After || c.inDoubt() || len(c.doubtful()) > 0 {
		c.solo(ctx, "")
		c.judge(earlyShare)
	}
}

// atLook gives solo rounds to the changes that company may have brought about. It
// names the variants that must go on, because only further rounds can pay for more.
func (c *companyCheck) atLook(ctx context.Context) (variants []string) {
	doubtful := c.doubtful()
	for len(doubtful) > 0 && c.affordable() && c.solo(ctx, doubtful[0].Variant) {
		doubtful = c.doubtful()
	}
	if c.Rounds > 0 || c.Record.Planned() >= mostPairs*RoundsPerSolo {
		return nil
	}
	for _, i := range doubtful {
		variants = append(variants, i.Variant, i.Against)
	}
	return variants
}

// doubtful lists the changes that need another solo round. A single one does not
// clear a change that is within its noise, since it may have met a slow execution.
func (c *companyCheck) doubtful() []compare.Inflation {
	const strictAlpha = 0.01
	cleared := func(i compare.Inflation) bool {
		return i.Pairs >= mostPairs || i.Share.Center < doubtfulShare && (i.Pairs > 1 || i.Share.Hi < 1)
	}
	return slices.DeleteFunc(compare.Inflations(c.run, c.Record, strictAlpha), cleared)
}

// conclude ends a visit. A table that had company is unfit unless it has been checked, and not found moved.
func (c *companyCheck) conclude(ctx context.Context) {
	w := c.Record
	if !c.needed() || len(w.Company.Rounds) == 0 || w.Planned() < w.Plan.MinRounds() {
		return
	}
	if c.affordable() && (len(w.Company.Solos) == 0 || c.inDoubt()) {
		c.solo(ctx, "")
	}
	if c.err(ctx) != nil || c.Unfit != nil || len(field(c.Contenders).alive()) == 0 {
		return
	}
	if len(w.Company.Solos) == 0 {
		c.Unfit = tooShortToCheck()
		return
	}
	c.judge(1)
	for _, i := range compare.Inflations(c.run, w, 2*(1-w.Plan.Confidence)) {
		if c.Unfit == nil && i.Share.Center >= unfitShare && i.Share.Lo > 0 {
			c.Unfit = &results.Note{Kind: results.ChangedByCompany, Text: i.Variant, Ratio: i.Effect.Center}
		}
	}
}

// affordable reports whether the planned rounds and the budget allow another solo round.
// The budget always allows the first, without which the table would have to start again.
func (c *companyCheck) affordable() bool {
	solos := len(c.Record.Company.Solos)
	paid := c.Record.Planned() >= RoundsPerSolo*(solos+1)
	return c.needed() && paid && (solos == 0 || c.spent+c.lastCost <= c.Budget)
}

// inDoubt reports whether the solo rounds so far hint at an effect, or are out of date.
func (c *companyCheck) inDoubt() bool {
	i := compare.InterferenceOf(c.run, c.Record, hintAlpha)
	return i.Shifted || i.Exceeds(c.Record.Plan.Margin/4)
}

// judge finds the table unfit if company changes a value by as much as a verdict calls a change.
// Share is the part of the plan's error rate at which it may do so wrongly.
func (c *companyCheck) judge(share float64) {
	plan := c.Record.Plan
	i := compare.InterferenceOf(c.run, c.Record, share*(1-plan.Confidence))
	if c.Unfit == nil && i.Exceeds(plan.Margin/2) {
		c.Unfit = &results.Note{Kind: results.MovedByCompany, Text: i.Clearest.Variant, Ratio: i.Clearest.Ratio.Center}
	}
}

// toRepeat gives the index of the latest unchecked round that had about as much company as is usual
// for the table, or -1. The round has the variant, unless that is empty.
func (c *companyCheck) toRepeat(variant string) int {
	const enoughCompany, choices = 0.8, 3
	w := c.Record
	// A repeat may lack some of the field, so it serves only if no planned round had company.
	rounds := slices.DeleteFunc(slices.Clone(w.Company.Rounds), func(r results.SharedRound) bool {
		return w.PlannedBefore(r.Index+1) == w.PlannedBefore(r.Index)
	})
	if len(rounds) == 0 {
		rounds = w.Company.Rounds
	}
	usual := 0.0
	for _, r := range rounds {
		usual += r.Neighbours / float64(len(rounds))
	}
	var indexes []int
	for _, r := range slices.Backward(rounds) {
		checked := slices.ContainsFunc(w.Company.Solos, func(s results.Solo) bool { return s.Index == r.Index })
		hasVariant := variant == "" || w.Cell(variant).Ran(r.Index)
		if !checked && hasVariant && r.Neighbours >= enoughCompany*usual && len(indexes) < choices {
			indexes = append(indexes, r.Index)
		}
	}
	if indexes == nil {
		return -1
	}
	// Of the last few, one that no other work disturbed tells most.
	undisturbed := func(index int) bool {
		return !slices.ContainsFunc(c.Contenders, func(c *Contender) bool { return c.Cell.Disturbed(index) })
	}
	return indexes[max(0, slices.IndexFunc(indexes, undisturbed))]
}

// solo runs a round again with the host to itself, and reports whether there was one to record.
func (c *companyCheck) solo(ctx context.Context, variant string) bool {
	index := c.toRepeat(variant)
	if index < 0 || !c.mayGoOn(ctx) {
		return false
	}
	number := c.Record.PlannedRound(index)
	f := slices.DeleteFunc(field(c.Contenders).alive(), func(c *Contender) bool { return !c.Cell.Ran(index) })
	c.link(ctx, f, number, 1)
	var round results.Round
	c.floor.do(soloing, func() { round = c.execute(ctx, f, number, nil) })
	if !c.mayGoOn(ctx) {
		return false
	}
	pairs := c.pairs(round, index)
	c.sink.Solo(results.Solo{Workload: c.Record.Name, Index: index, After: c.Record.Planned(), Pairs: pairs})
	return true
}

// pairs sets the values of a solo round against those of the round at an index.
func (c *companyCheck) pairs(round results.Round, index int) (pairs []results.SoloPair) {
	disturbed := map[string]bool{}
	for _, s := range round.Samples[:len(round.Order)] {
		disturbed[s.Cell.Variant] = s.Disturbed() || s.Cell.Disturbed(index)
	}
	for _, s := range round.Samples {
		table := c.run.Workload(s.Cell.Workload)
		for _, v := range s.Values {
			before := s.Cell.Samples[v.Unit]
			if c.watches(table, v.Unit) && index < len(before) && before[index] > 0 && v.Value > 0 {
				pairs = append(pairs, results.SoloPair{
					Table: table.Name, Variant: s.Cell.Variant, Unit: v.Unit,
					Company: before[index], Alone: v.Value, Disturbed: disturbed[s.Cell.Variant],
				})
			}
		}
	}
	return pairs
}

// watches reports whether a unit of the table, or of one that it reports, is checked.
func (c *companyCheck) watches(w *results.Workload, unit results.Unit) bool {
	names := func(m results.Metric) bool { return m.Names(unit) }
	return w.Tells(unit) && (unit == w.Primary() || slices.ContainsFunc(c.Metrics, names))
}

// meanNeighbours gives how many other lanes were at work during a round, to two decimals.
func meanNeighbours(theirs, ours time.Duration) float64 {
	if ours <= 0 {
		return 0
	}
	return math.Round(100*theirs.Seconds()/ours.Seconds()) / 100
}
