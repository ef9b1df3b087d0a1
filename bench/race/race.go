// Package race measures contenders in rounds, until a policy needs no more.
//
// It owns the method: the random order of each round, the looks at which a table
// may stop, budgets, drop-out, link layouts, repeats, confirmation and lanes. It
// knows nothing of processes, files or compilers, so the same loop serves every
// command that measures, and the simulations that calibrate it.
package race

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

// A Contender is one variant in a table.
type Contender struct {
	// Cell is its record. It takes part while the status is OK.
	Cell *results.Cell
	// Cost is about what one execution takes. Open may estimate it, and each
	// round replaces it.
	Cost time.Duration
	// BuildTime is what its build took, which its layouts may take too.
	BuildTime time.Duration
}

func (c *Contender) ok() bool { return c.Cell.Status == results.OK }

// A Table is one command under several variants, which share its rounds.
type Table struct {
	Record *results.Workload
	// Contenders is in declared order. A policy may add to it, and then needs the newcomer.
	Contenders []*Contender
	Executor   Executor
	// Linker is nil to measure the programs as they are.
	Linker Linker

	// Rounds and Layouts fix those counts, unless they are 0.
	Rounds, Layouts int
	// Budget is the time for all its rounds. Setting up and linking do not count.
	Budget time.Duration
	// Paced has the policy asked after each block of layouts, or each round if those are slow. A
	// policy that gives a verdict must then not stop on what was measured, since no error rate allows for that.
	Paced bool

	// The rest is for a race in [Lanes].

	// Lanes is the most tables that may have cores at once, this one included. Below 2, it is measured alone.
	Lanes int
	// Exclusive names things that it needs to itself. Tables that share one are never open at once.
	Exclusive []string
	// Metrics names what is checked against solo rounds, beside the primary units.
	Metrics []results.Metric
	// Unchecked spares the solo rounds, for a table that gives no verdict.
	Unchecked bool
	// Unfit, once set, ends the visit and voids the table's rounds. It is then measured alone,
	// and the note says why. An executor sets it in place of recording a failure that company caused.
	Unfit *results.Note
}

// allAlike reports whether the table compares builds that cannot differ at run time.
func (t *Table) allAlike() bool {
	identity := t.Contenders[0].Cell.Identity
	differs := func(c *Contender) bool { return c.Cell.Identity != identity }
	return len(t.Contenders) > 1 && identity != "" && !slices.ContainsFunc(t.Contenders, differs)
}

// A Round is what an executor is told of the round in progress.
type Round struct {
	// Number counts the planned rounds, from 0. A repeat has that of its original.
	Number int
	// Layout is the one to execute under, or AsBuilt.
	Layout int
	// Seed is random, and the same for each execution of the round.
	Seed uint64
	// Left is about how long it will be until the table can next stop.
	Left time.Duration
}

// AsBuilt is the layout of a program that has not been linked again.
const AsBuilt = -1

// An Executor runs the contenders of one table.
type Executor interface {
	// Open readies the table for a visit, of which there may be several. It
	// records the failure of any contender that cannot take part.
	Open(ctx context.Context)
	// Execute runs a contender once. It gives the contender's own sample, then
	// those of any metrics that it reported. If it fails, the executor records
	// that, and gives none.
	Execute(ctx context.Context, c *Contender, r Round) []results.Sample
	// Close ends a visit, even one that was interrupted.
	Close(ctx context.Context, v Visit)
}

// A Visit says how a stay at a table ended.
type Visit struct {
	Stop Stop
	// Spent is the time of all the table's rounds so far, and RoundCost that of the last.
	Spent, RoundCost time.Duration
}

// A Stop is why a table took no more rounds.
type Stop int

// The reasons. Finished means that no further round was needed, or could help.
const (
	Finished Stop = iota
	OutOfBudget
	OutOfRounds
	Interrupted
	// Withdrawn means that the table is unfit for company, and will start again alone.
	Withdrawn
)

// A Policy says what a run is for: a table, a gate, claims, or a step of a search.
type Policy interface {
	// Needs lists the comparisons that must go on. It is asked at each look.
	Needs(run *results.Run) []compare.Need
}

// A TablePolicy can also judge one table by itself. That spares a first visit in a lane
// from judging every other lane's table at each look. What spans tables is left to later visits.
type TablePolicy interface {
	NeedsOf(run *results.Run, table *results.Workload) []compare.Need
}

// A Clock tells the time.
type Clock interface{ Now() time.Time }

// WallClock is the real one.
type WallClock struct{}

// Now implements [Clock].
func (WallClock) Now() time.Time { return time.Now() }

// A Sink takes what is measured into the run. A [results.Recorder] is one.
type Sink interface {
	Workload(w *results.Workload)
	Cell(c *results.Cell)
	Round(w *results.Workload, r results.Round)
	Solo(s results.Solo)
	Withdraw(w *results.Workload, reason results.Note)
	// Err is the first error met in storing, which ends the race.
	Err() error
}

// A referee holds what all tables of a race share.
type referee struct {
	run    *results.Run
	policy Policy
	clock  Clock
	sink   Sink
	// lanes is nil if there is only one.
	lanes *Lanes
}

func (r *referee) err(ctx context.Context) error { return errors.Join(ctx.Err(), r.sink.Err()) }

// Run measures the tables of a run, one after another. It then goes back to those
// that the policy needs more of, as it may for a geomean. A table that has rounds
// already goes on from them.
func Run(ctx context.Context, run *results.Run, tables []*Table, p Policy, clock Clock, sink Sink) error {
	var single *Lanes
	return single.Run(ctx, run, tables, p, clock, sink)
}

func (r *referee) race(ctx context.Context, heats []*heat) error {
	unfinished := func(h *heat) bool { return !h.Record.Done }
	r.share(ctx, heats, unfinished, (*heat).startingField)
	for {
		// Those that were withdrawn from the lanes are unfinished again.
		for _, h := range heats {
			if unfinished(h) && r.err(ctx) == nil {
				h.visit(ctx, (*heat).startingField)
			}
		}
		if r.err(ctx) != nil || !r.revisit(ctx, heats) {
			return r.err(ctx)
		}
	}
}

// revisit goes back to the tables that the policy needs more of, and reports whether there were any.
func (r *referee) revisit(ctx context.Context, heats []*heat) (found bool) {
	needs := r.policy.Needs(r.run)
	needed := func(h *heat) bool {
		return !h.exhausted && h.Record.Rounds > 0 && len(h.fieldFor(h.own(needs))) > 0
	}
	if r.share(ctx, heats, needed, (*heat).look) {
		return true
	}
	for _, h := range heats {
		if needed(h) && r.err(ctx) == nil {
			h.visit(ctx, (*heat).look)
			found = true
			needs = r.policy.Needs(r.run)
		}
	}
	return found
}

// share visits in lanes the wanted tables that may have company, and reports whether there were several.
func (r *referee) share(ctx context.Context, heats []*heat, wanted func(*heat) bool, first opener) bool {
	if r.lanes == nil {
		return false
	}
	heats = slices.DeleteFunc(slices.Clone(heats), func(h *heat) bool { return !h.mayShare() || !wanted(h) })
	if len(heats) < 2 {
		return false
	}
	r.lanes.visitAll(ctx, r, heats, first)
	return true
}
