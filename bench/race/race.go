// Package race measures contenders in rounds, until a policy needs no more.
//
// It owns the method: the random order of each round, the looks at which a table
// may stop, budgets, drop-out, link layouts, repeats and confirmation. It knows
// nothing of processes, files or compilers, so the same loop serves every command
// that measures, and the simulations that calibrate it.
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
)

// A Policy says what a run is for: a table, a gate, claims, or a step of a search.
type Policy interface {
	// Needs lists the comparisons that must go on. It is asked at each look.
	Needs(run *results.Run) []compare.Need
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
	// Err is the first error met in storing, which ends the race.
	Err() error
}

// A referee holds what all tables of a race share.
type referee struct {
	run    *results.Run
	policy Policy
	clock  Clock
	sink   Sink
}

func (r *referee) err(ctx context.Context) error { return errors.Join(ctx.Err(), r.sink.Err()) }

// Run measures the tables of a run, one after another. It then goes back to those
// that the policy needs more of, as it may for a geomean. A table that has rounds
// already goes on from them.
func Run(ctx context.Context, run *results.Run, tables []*Table, p Policy, clock Clock, sink Sink) error {
	r := &referee{run, p, clock, sink}
	heats := make([]*heat, len(tables))
	for i, t := range tables {
		heats[i] = newHeat(r, t, i)
		if !t.Record.Done {
			heats[i].visit(ctx, heats[i].startingField)
		}
		if err := r.err(ctx); err != nil {
			return err
		}
	}
	for again := true; again; {
		again = false
		needs := p.Needs(run)
		for _, h := range heats {
			if h.exhausted || h.Record.Rounds == 0 || len(h.fieldFor(h.own(needs))) == 0 {
				continue
			}
			h.visit(ctx, h.look)
			if err := r.err(ctx); err != nil {
				return err
			}
			again = true
			needs = p.Needs(run)
		}
	}
	return nil
}
