package race

import (
	"context"
	"math"
	"time"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

// rounds runs and records the rounds of a table. A planned round adds to the count that looks go by.
// A repeat runs a planned round again, under the same layouts.
type rounds struct{ *tableState }

// runPlanned runs the next planned round, and repeats it while other work disturbs it.
func (r rounds) runPlanned(ctx context.Context, g group) {
	number := r.Record.Planned()
	r.link(ctx, g, number, r.roundsToLook(g))
	recorded := r.run(ctx, g, number)
	r.lastCost = g.cost()
	if r.Rounds > 0 || r.allAlike() {
		return
	}
	for recorded {
		disturbed := g.disturbedIn(r.Record.Rounds - 1)
		r.disturbances.count(len(disturbed) > 0)
		g = r.withOpponents(disturbed)
		if len(g) == 0 || !r.disturbances.mayPass(r.spent) || !r.mayRun(ctx, g) {
			return
		}
		recorded = r.run(ctx, g, number)
	}
}

// withOpponents adds to some contenders of the last round the contenders that they were compared with in it.
func (r rounds) withOpponents(some group) group {
	if len(some) == 0 {
		return nil
	}
	among := map[string]bool{}
	for _, c := range some {
		among[c.Cell.Variant] = true
	}
	last := r.Record.Rounds - 1
	var variants []string
	for _, c := range group(r.Contenders).ranIn(last) {
		if among[c.Cell.Variant] || among[c.Cell.Baseline] || among[c.Cell.Control] {
			variants = append(variants, c.Cell.Variant, c.Cell.Baseline, c.Cell.Control)
		}
	}
	return r.named(variants).ranIn(last)
}

// retestOutliers repeats the rounds whose layouts stand out in a comparison, and reports whether there were any.
// If such a round is slow again, its layout is the cause. Otherwise it met a rare slow execution.
func (r rounds) retestOutliers(ctx context.Context, needs []compare.Need) bool {
	variantsByRound := map[int][]string{}
	for _, need := range needs {
		if need.Change == nil || need.Lack == compare.FewRounds {
			continue
		}
		for _, layout := range need.Change.Outliers {
			number := r.layouts.lastRoundUnder(layout, need.Cell.Variant, need.Against)
			variantsByRound[number] = append(variantsByRound[number], need.Cell.Variant, need.Against)
		}
	}
	for number := range r.Record.Planned() {
		g := r.named(variantsByRound[number])
		if len(g) > 0 && r.mayRun(ctx, g) {
			r.link(ctx, g, number, 1)
			r.run(ctx, g, number)
		}
	}
	return len(variantsByRound) > 0
}

// link makes sure that a group has the layouts of a planned round. If any is missing, it links the
// layouts of count rounds. Other lanes stop timing meanwhile, so a lane links them all in one pause.
func (r rounds) link(ctx context.Context, g group, number, count int) {
	switch {
	case r.lock == nil:
		r.layouts.prepare(ctx, g, number, count)
	case r.layouts.lacking(g, number, 1) != nil:
		r.lock.do(preparing, func() { r.layouts.prepareAll(ctx, g, number, count) })
	}
}

// run executes a group as the planned round of a number, or as its repeat. It reports whether a round was recorded.
func (r rounds) run(ctx context.Context, g group, number int) bool {
	record := r.execute(ctx, g, number, r.lock)
	if ctx.Err() != nil || r.Unfit != nil || len(record.Samples) == 0 {
		return false
	}
	if number < r.Record.Planned() {
		record.Repeats = number + 1
	}
	r.engine.sink.Round(r.Record, record)
	return true
}

// execute runs a group in a random order, and records nothing. Each execution takes the lock, unless that is nil.
func (r rounds) execute(ctx context.Context, g group, number int, lock *activityLock) results.Round {
	round := Round{Number: number, Seed: r.random.Uint64(), Left: r.timeLeft(g)}
	order := r.random.Perm(len(g))
	samples := make([][]results.Sample, len(g))
	clock := r.engine.clock
	var ownTime, neighboursTime time.Duration
	for _, i := range order {
		c := g[i]
		if !c.ok() || ctx.Err() != nil || r.Unfit != nil {
			continue
		}
		round.Layout = r.layouts.of(c, number)
		neighboursTime += lock.execute(c.Cost, func() {
			start := clock.Now()
			samples[i] = r.Executor.Execute(ctx, c, round)
			c.Cost = clock.Now().Sub(start)
		})
		ownTime += c.Cost
	}
	r.spent += ownTime
	record := assemble(g, samples, order)
	if ownTime > 0 {
		// This is the mean number of other lanes that were at work, to two decimals.
		record.Neighbours = math.Round(100*neighboursTime.Seconds()/ownTime.Seconds()) / 100
	}
	return record
}

// assemble makes a round from the samples of the contenders that have not failed.
// The contenders' own samples come first, and then the metrics that they reported.
func assemble(g group, measured [][]results.Sample, order []int) (r results.Round) {
	var reported []results.Sample
	positions := map[int]int{}
	for i, samples := range measured {
		if g[i].ok() && samples != nil {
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
