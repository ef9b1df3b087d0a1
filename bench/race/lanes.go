package race

import (
	"context"
	"slices"

	"github.com/optbench/optbench/results"
)

// A Host gives tables cores of their own.
type Host interface {
	// Assign gives cores to a table that has been opened, and reports whether enough were free.
	// They always are while no other table has any. A table gets the same cores on each visit.
	Assign(t *LiveTable) bool
	// Release frees the cores of a table that has been closed.
	Release(t *LiveTable)
	// Reserve says whether the assigned cores are for their tables' executions alone.
	// They are not while tables are set up or linked, which is how a race in lanes starts and ends.
	Reserve(reserved bool)
}

// Lanes measures several tables at once.
//
// The tables take turns: their executors, their linkers, the policy, the sink and the host are called
// one at a time, as they are by [Run]. Only the work that is passed to [Lanes.Concurrently] overlaps.
// Every method may be called on nil, which stands for a single lane.
type Lanes struct {
	// Count is the most tables that have cores at once.
	Count int
	Host  Host

	// lock is nil while tables are measured one after another.
	lock *activityLock
}

// Run is like [Run], but measures several tables at once. Tables that are unfit for company come last, alone.
func (l *Lanes) Run(
	ctx context.Context,
	run *results.Run,
	tables []*LiveTable,
	p Policy,
	clock Clock,
	sink Sink,
) error {
	e := &engine{run: run, policy: p, clock: clock, sink: sink, lanes: l}
	return e.measure(ctx, tables)
}

// Shared reports whether the visit in progress is one of several.
func (l *Lanes) Shared() bool { return l != nil && l.lock != nil }

// Concurrently lets other tables go on while an executor or a linker does some work, such as running a process.
// The work must not touch the run, call a method of l, or wait for anything that another open table holds.
func (l *Lanes) Concurrently(work func()) {
	if l.Shared() {
		l.lock.concurrently(work)
	} else {
		work()
	}
}

// Alone pauses every other lane while an executor does some work. The work may call [Lanes.Concurrently].
func (l *Lanes) Alone(work func()) {
	if !l.Shared() {
		work()
		return
	}
	interrupted := l.lock.current
	l.lock.leave()
	l.lock.do(soloing, work)
	l.lock.enter(interrupted, 0)
}

// visitAll visits each of some tables once, in lanes.
func (l *Lanes) visitAll(ctx context.Context, e *engine, visitors []*visitor) {
	l.lock = &activityLock{clock: e.clock, host: l.Host, current: preparing}
	<-l.lock.join(nil)
	s := &scheduler{count: l.Count, host: l.Host, lock: l.lock, pending: visitors}
	s.run(ctx, e)
	l.lock = nil
	l.Host.Reserve(false)
}

// A scheduler takes tables through the lanes, in their declared order as far as it can.
// Each open table has a goroutine of its own.
type scheduler struct {
	count int
	host  Host
	lock  *activityLock

	// pending holds the tables that are still to be opened, and open holds the tables that have not been closed yet.
	pending, open []*visitor
	// Of the open tables, waiting holds the ones that wait for cores, and running the ones that have cores.
	waiting, running []*visitor
	// changed says that a table has begun to wait, or has been closed.
	changed bool
}

// run returns when every table has been visited. After an interruption, it only waits for the open tables.
func (s *scheduler) run(ctx context.Context, e *engine) {
	for {
		s.assignCores()
		if e.err(ctx) == nil {
			s.openBatch(ctx)
		}
		if len(s.open) == 0 {
			return
		}
		s.changed = false
		s.lock.await(func() bool { return s.changed })
	}
}

// openBatch starts the visits of some pending tables. Opening a table pauses all timing,
// so a whole batch is opened at once, and only when a lane has no table to take.
func (s *scheduler) openBatch(ctx context.Context) {
	beingOpened := len(s.open) - len(s.waiting) - len(s.running)
	if beingOpened > 0 || len(s.running) == s.count || len(s.open) > s.count {
		return
	}
	mostOpen := len(s.open) + s.count
	var rest []*visitor
	for _, v := range s.pending {
		if len(s.open) == mostOpen || s.conflictsWithOpenTable(v) {
			rest = append(rest, v)
			continue
		}
		s.open = append(s.open, v)
		s.lock.start(func() { s.visit(ctx, v) })
	}
	s.pending = rest
}

// conflictsWithOpenTable reports whether a table needs something to itself that an open table needs too.
func (s *scheduler) conflictsWithOpenTable(v *visitor) bool {
	isNeeded := func(name string) bool { return slices.Contains(v.Exclusive, name) }
	return slices.ContainsFunc(s.open, func(other *visitor) bool {
		return slices.ContainsFunc(other.Exclusive, isNeeded)
	})
}

// assignCores gives cores to each waiting table that can have them.
func (s *scheduler) assignCores() {
	isAtLimit := func(v *visitor) bool { return len(s.running) >= min(s.count, v.Lanes) }
	for _, v := range slices.Clone(s.waiting) {
		if isAtLimit(v) || slices.ContainsFunc(s.running, isAtLimit) {
			continue
		}
		if s.host.Assign(v.LiveTable) {
			s.waiting = without(s.waiting, v)
			s.running = append(s.running, v)
		}
	}
}

func without(visitors []*visitor, v *visitor) []*visitor {
	return slices.DeleteFunc(visitors, func(other *visitor) bool { return other == v })
}

// visit is like [visitor.visit], but waits for cores before the rounds.
func (s *scheduler) visit(ctx context.Context, v *visitor) {
	v.lock = s.lock
	v.usedLane = true
	s.lock.do(preparing, func() {
		v.open(ctx)
		v.company.prepare(ctx)
	})
	getsCores := v.mayGoOn(ctx)
	if getsCores {
		s.waiting = append(s.waiting, v)
		s.changed = true
		s.lock.await(func() bool { return slices.Contains(s.running, v) })
		v.measure(ctx)
	}
	s.lock.do(timing, func() { v.close(ctx) })
	if getsCores {
		s.host.Release(v.LiveTable)
	}
	v.lock = nil
	s.open = without(s.open, v)
	s.running = without(s.running, v)
	s.changed = true
}
