// Package race measures contenders in rounds, until a policy needs no more.
//
// It owns the method: the random order of each round, the looks at which a table
// may stop, budgets, drop-out, link layouts, repeats, confirmation and lanes. It
// knows nothing of processes, files or compilers, so the same loop serves every
// command that measures, and the simulations that calibrate it.
package race

import (
	"context"
	"time"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

// A Contender is one variant in a table.
type Contender struct {
	// Cell is the variant's record. The contender takes part while the cell's status is OK.
	Cell *results.Cell
	// Cost is about what one execution takes. Open may estimate it, and each
	// round replaces it.
	Cost time.Duration
	// BuildTime is how long its build took. Linking its layouts may take as long again.
	BuildTime time.Duration
}

func (c *Contender) ok() bool { return c.Cell.Status == results.OK }

// A LiveTable is one command under several variants, which share its rounds.
type LiveTable struct {
	Record *results.Table
	// Contenders is in declared order. One that is added later joins the rounds when the policy needs it.
	Contenders []*Contender
	Executor   Executor
	// Linker is nil to measure the programs as they are.
	Linker Linker

	// Rounds and Layouts fix those counts, unless they are 0.
	Rounds, Layouts int
	// Budget is the time for all its rounds. Setting up and linking do not count.
	Budget time.Duration
	// Paced means that the policy is asked after each block of layouts, or each round if rounds are slow.
	// The error rate does not cover so many looks, so a policy that leads to a verdict must not stop on the data.
	Paced bool

	// The remaining fields matter only in [Lanes].

	// Lanes is the most tables that may have cores at once, this one included. Below 2, it is measured alone.
	Lanes int
	// Exclusive names things that it needs to itself. Tables that share one are never open at once.
	Exclusive []string
	// Metrics names what is checked against solo rounds, beside the primary units.
	Metrics []results.Metric
	// Unchecked turns solo rounds off, for a table that gives no verdict.
	Unchecked bool
	// Unfit, once set, ends the visit and voids the table's rounds. It is then measured alone,
	// and the note says why. An executor sets it in place of recording a failure that company caused.
	Unfit *results.Note
}

// A Round is what an executor is told of the round in progress.
type Round struct {
	// Number counts the planned rounds, from 0. A repeated round has the number of its original.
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
	// Execute runs a contender once. It returns the contender's own sample, followed by a sample for each
	// metric that the program reported. If the execution fails, it records the failure and returns nil.
	Execute(ctx context.Context, c *Contender, r Round) []results.Sample
	// Close ends a visit, even one that was interrupted.
	Close(ctx context.Context, v Visit)
}

// A Visit describes one uninterrupted series of a table's rounds, after it has ended.
type Visit struct {
	Stop Stop
	// Spent is the time of all the table's rounds so far, and RoundCost is the time of the last round.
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

// A Policy decides when to stop measuring. Plain runs, gates, claims and searches each have one.
type Policy interface {
	// Needs lists the comparisons that need more rounds. It must not change the run.
	//
	// It is called at each look of a table. The table goes on with the variants that the needs name, and stops if
	// none names it. Needs of other tables are ignored then. When all tables have stopped, Needs is called again,
	// and any table that it names is measured further. A table also stops when its budget or fixed count is used.
	//
	// In lanes, a table's rounds may be voided and begun again, so a count of rounds does not identify its data.
	Needs(run *results.Run) []compare.Need
}

// A TablePolicy can also judge one table by itself. A first visit in a lane then avoids
// judging every other lane's table at each look. Needs that span tables are met by later visits.
type TablePolicy interface {
	NeedsOf(run *results.Run, table *results.Table) []compare.Need
}

// A Clock tells the time.
type Clock interface{ Now() time.Time }

// WallClock is the real clock.
type WallClock struct{}

// Now implements [Clock].
func (WallClock) Now() time.Time { return time.Now() }

// A Sink takes what is measured into the run. A [results.Recorder] is one.
type Sink interface {
	Table(w *results.Table)
	Cell(c *results.Cell)
	Round(w *results.Table, r results.Round)
	Solo(s results.Solo)
	Withdraw(w *results.Table, reason results.Note)
	// Err is the first error met in storing, which ends the race.
	Err() error
}

// Run measures the tables of a run, one after another. It then returns to the tables that the policy needs more of,
// as it may for a geomean. A table that already has rounds continues from them.
func Run(ctx context.Context, run *results.Run, tables []*LiveTable, p Policy, clock Clock, sink Sink) error {
	e := &engine{run: run, policy: p, clock: clock, sink: sink}
	return e.measure(ctx, tables)
}
