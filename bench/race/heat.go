package race

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

// A field is the contenders of one round, in declared order.
type field []*Contender

// alive leaves out those that have failed.
func (f field) alive() field {
	return slices.DeleteFunc(slices.Clone(f), func(c *Contender) bool { return !c.ok() })
}

// cost is about how long a round of the field takes.
func (f field) cost() (total time.Duration) {
	for _, c := range f {
		total += c.Cost
	}
	return total
}

// A heat is a table in progress.
type heat struct {
	*referee
	*Table
	random  *rand.Rand
	layouts *layouts
	host    disturbance
	// spent is how much of the budget has gone, and lastCost what the last planned round took of it.
	spent, lastCost time.Duration
	// stop is why the visit in progress must end, if it is not Finished.
	stop Stop
	// exhausted says that another visit would add nothing, and before counts the rounds before this one.
	exhausted bool
	before    int
	// floor is nil unless the visit in progress is in a lane.
	floor   *floor
	company companyCheck
}

func newHeat(r *referee, t *Table, index int) *heat {
	// A resumed table must not repeat the orders of its first rounds.
	stream := uint64(t.Record.Rounds)<<32 + uint64(index)
	h := &heat{referee: r, Table: t, random: rand.New(rand.NewPCG(r.run.Seed, stream))}
	h.takeUp()
	return h
}

// takeUp readies the heat to go on from the rounds in its record.
func (h *heat) takeUp() {
	h.layouts, h.host, h.company = newLayouts(h.Table, h.sink), disturbance{}, companyCheck{heat: h}
	h.spent, h.exhausted = 0, false
	for _, c := range h.Contenders {
		h.spent += c.Cell.Total(results.Time)
	}
}

// An opener gives the field that a visit starts with.
type opener func(*heat, context.Context) field

// visit measures from the field that first gives, until no contender is left.
func (h *heat) visit(ctx context.Context, first opener) {
	h.open(ctx)
	h.measure(ctx, first)
	h.close(ctx)
}

func (h *heat) open(ctx context.Context) {
	h.before, h.stop = h.Record.Rounds, Finished
	h.Executor.Open(ctx)
	if h.Record.Done {
		h.Record.Done = false
		h.sink.Workload(h.Record)
	}
}

func (h *heat) measure(ctx context.Context, first opener) {
	if !h.mayGoOn(ctx) {
		return
	}
	for f := first(h, ctx); len(f) > 0 && h.mayRun(ctx, f); f = h.next(ctx, f) {
		h.plannedRound(ctx, f)
	}
	if h.mayGoOn(ctx) {
		h.company.conclude(ctx)
	}
}

func (h *heat) close(ctx context.Context) {
	switch {
	case h.Unfit != nil:
		h.stop = Withdrawn
	case h.err(ctx) != nil:
		h.stop = Interrupted
	}
	h.layouts.finish()
	h.Executor.Close(ctx, Visit{Stop: h.stop, Spent: h.spent, RoundCost: h.lastCost})
	if h.Unfit != nil {
		h.sink.Withdraw(h.Record, *h.Unfit)
		h.Unfit = nil
		h.takeUp()
		return
	}
	h.exhausted = h.stop != Finished || h.Record.Rounds == h.before
	h.Record.Done = h.err(ctx) == nil
	h.sink.Workload(h.Record)
}

// mayGoOn reports whether the visit has been neither interrupted nor withdrawn.
func (h *heat) mayGoOn(ctx context.Context) bool { return h.Unfit == nil && h.err(ctx) == nil }

// startingField gives everyone, or those that a run had left when it was cut short.
func (h *heat) startingField(ctx context.Context) field {
	if h.Record.Rounds == 0 {
		return field(h.Contenders).alive()
	}
	last := h.Record.Rounds - 1
	for h.Record.PlannedBefore(last) == h.Record.Planned() {
		last--
	}
	absent := func(c *Contender) bool { return !c.Cell.Ran(last) }
	return h.next(ctx, slices.DeleteFunc(slices.Clone(h.Contenders), absent))
}

// mayRun reports whether a round of the field fits in the budget. The first always does.
func (h *heat) mayRun(ctx context.Context, f field) bool {
	if h.Record.Rounds > 0 && h.spent+f.cost() > h.Budget {
		h.stop = OutOfBudget
	}
	return h.stop == Finished && h.mayGoOn(ctx)
}

// plannedRound runs the next round, and again while other work disturbs it.
func (h *heat) plannedRound(ctx context.Context, f field) {
	number := h.Record.Planned()
	h.link(ctx, f, number, h.lookAhead(f))
	h.round(ctx, f, number)
	h.lastCost = f.cost()
	for h.Record.Planned() > number && h.Rounds == 0 && !h.allAlike() {
		f = h.withOpponents(h.host.observe(f, h.Record.Rounds-1))
		if len(f) == 0 || !h.host.mayPass(h.spent) || !h.mayRun(ctx, f) || !h.round(ctx, f, number) {
			return
		}
	}
}

// retest runs again the layouts that stand out in a comparison, and reports whether there were any.
// One that is slow again is slow by its layout. Otherwise it met a slow execution.
func (h *heat) retest(ctx context.Context, needs []compare.Need) bool {
	pairs := map[int][]string{}
	for _, need := range needs {
		if need.Change == nil || need.Lack == compare.FewRounds {
			continue
		}
		for _, layout := range need.Change.Outliers {
			number := h.layouts.lastRoundUnder(layout, need.Cell.Variant, need.Against)
			pairs[number] = append(pairs[number], need.Cell.Variant, need.Against)
		}
	}
	for number := range h.Record.Planned() {
		if f := h.named(pairs[number]); len(f) > 0 && h.mayRun(ctx, f) {
			h.link(ctx, f, number, 1)
			h.round(ctx, f, number)
		}
	}
	return len(pairs) > 0
}

// link makes sure that the field has the layouts of a planned round. If any is lacking, it links
// those of count rounds. Other lanes stop timing meanwhile, so a lane links them all in one pause.
func (h *heat) link(ctx context.Context, f field, number, count int) {
	switch {
	case h.floor == nil:
		h.layouts.prepare(ctx, f, number, count)
	case h.layouts.lacking(f, number, 1) != nil:
		h.floor.do(preparing, func() { h.layouts.prepareAll(ctx, f, number, count) })
	}
}

// execute runs the field in a random order. Each execution waits for the floor, unless that is nil.
func (h *heat) execute(ctx context.Context, f field, number int, floor *floor) results.Round {
	r := Round{Number: number, Seed: h.random.Uint64(), Left: h.left(f)}
	order := h.random.Perm(len(f))
	measured := make([][]results.Sample, len(f))
	var ours, theirs time.Duration
	for _, i := range order {
		c := f[i]
		if !c.ok() || ctx.Err() != nil || h.Unfit != nil {
			continue
		}
		r.Layout = h.layouts.of(c, number)
		theirs += floor.execute(c.Cost, func() {
			start := h.clock.Now()
			measured[i] = h.Executor.Execute(ctx, c, r)
			c.Cost = h.clock.Now().Sub(start)
		})
		ours += c.Cost
	}
	h.spent += ours
	round := assemble(f, measured, order)
	round.Neighbours = meanNeighbours(theirs, ours)
	return round
}

// round executes the field, and reports whether it had anything to record.
func (h *heat) round(ctx context.Context, f field, number int) bool {
	record := h.execute(ctx, f, number, h.floor)
	if ctx.Err() != nil || h.Unfit != nil || len(record.Samples) == 0 {
		return false
	}
	if number < h.Record.Planned() {
		record.Repeats = number + 1
	}
	h.sink.Round(h.Record, record)
	return true
}

// assemble makes a round of the samples of those that are still OK.
func assemble(f field, measured [][]results.Sample, order []int) (r results.Round) {
	var reported []results.Sample
	positions := map[int]int{}
	for i, samples := range measured {
		if f[i].ok() && samples != nil {
			positions[i] = len(r.Samples)
			r.Samples = append(r.Samples, samples[0])
			reported = append(reported, samples[1:]...)
		}
	}
	for _, i := range order {
		if position, ok := positions[i]; ok {
			r.Order = append(r.Order, position)
		}
	}
	r.Samples = append(r.Samples, reported...)
	return r
}

// named gives the living contenders among some variants.
func (t *Table) named(variants []string) field {
	if len(variants) == 0 {
		return nil
	}
	wanted := map[string]bool{}
	for _, variant := range variants {
		wanted[variant] = true
	}
	return slices.DeleteFunc(field(t.Contenders).alive(), func(c *Contender) bool { return !wanted[c.Cell.Variant] })
}

// withOpponents adds to some contenders of the last round those that they were compared with in it.
func (h *heat) withOpponents(some field) field {
	if len(some) == 0 {
		return nil
	}
	among := func(variant string) bool {
		return slices.ContainsFunc(some, func(c *Contender) bool { return c.Cell.Variant == variant })
	}
	var variants []string
	for _, c := range h.Contenders {
		cell := c.Cell
		if cell.Ran(h.Record.Rounds-1) && (among(cell.Variant) || among(cell.Baseline) || among(cell.Control)) {
			variants = append(variants, cell.Variant, cell.Baseline, cell.Control)
		}
	}
	return slices.DeleteFunc(h.named(variants), func(c *Contender) bool { return !c.Cell.Ran(h.Record.Rounds - 1) })
}
