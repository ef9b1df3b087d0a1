package race

import (
	"context"
	"slices"

	"github.com/optbench/optbench/results"
)

// A Host gives tables cores of their own.
type Host interface {
	// Seat gives cores to a table that has been opened, and reports whether enough were free.
	// They always are while no other table has any. A table gets the same cores on each visit.
	Seat(t *Table) bool
	// Unseat frees the cores of a table that has been closed.
	Unseat(t *Table)
	// Reserve says whether the cores of the seated tables are for their executions alone.
	// They are not while tables are set up or linked, which is how a race in lanes starts and ends.
	Reserve(reserved bool)
}

// Lanes measures several tables at once.
//
// The tables take turns: their executors, their linkers, the policy, the sink and the host
// are called one at a time, as they are by [Run]. Only what goes through [Lanes.Aside] overlaps.
// Every method may be called on nil, which stands for a single lane.
type Lanes struct {
	// Count is the most tables that have cores at once.
	Count int
	Host  Host

	// floor is nil while tables are measured one after another.
	floor *floor
}

// Run is [Run], with as many tables at once as may be. Those that are not fit for company come last, alone.
func (l *Lanes) Run(ctx context.Context, run *results.Run, tables []*Table, p Policy, clock Clock, sink Sink) error {
	r := &referee{run: run, policy: p, clock: clock, sink: sink, lanes: l}
	heats := make([]*heat, len(tables))
	for i, t := range tables {
		heats[i] = newHeat(r, t, i)
	}
	return r.race(ctx, heats)
}

// Shared reports whether the visit in progress is one of several.
func (l *Lanes) Shared() bool { return l != nil && l.floor != nil }

// Aside lets other tables go on while an executor or a linker does some work, such
// as running a process. The work must not touch the run, nor call a method of l.
func (l *Lanes) Aside(work func()) {
	if l.Shared() {
		l.floor.aside(work)
	} else {
		work()
	}
}

// Alone pauses every other lane while an executor does some work, which may go aside.
func (l *Lanes) Alone(work func()) {
	if !l.Shared() {
		work()
		return
	}
	f := l.floor
	interrupted := f.current
	f.leave()
	f.do(soloing, work)
	f.enter(interrupted, 0)
}

// A rota takes some tables through the lanes, in their order as far as it can.
type rota struct {
	*Lanes
	// pending holds the tables that are still to be opened. Of the open ones, ready
	// holds those that wait for cores, and seated those that have them.
	pending, open, ready, seated []*heat
	// changed says that a table has become ready, or has been closed.
	changed bool
}

// visitAll visits each of the heats once.
func (l *Lanes) visitAll(ctx context.Context, r *referee, heats []*heat, first opener) {
	f := &floor{clock: r.clock, host: l.Host, current: preparing}
	l.floor = f
	<-f.join(nil)
	ro := &rota{Lanes: l, pending: heats}
	for {
		ro.seat()
		if r.err(ctx) == nil {
			for _, h := range ro.admit() {
				f.start(func() { ro.visit(ctx, h, first) })
			}
		}
		if len(ro.open) == 0 {
			break
		}
		ro.changed = false
		f.await(func() bool { return ro.changed })
	}
	l.floor = nil
	l.Host.Reserve(false)
}

// admit gives the tables to open now. Opening pauses all timing, so it is done
// for a whole batch at once, and only when a lane has no table to take.
func (ro *rota) admit() (batch []*heat) {
	opening := len(ro.open) - len(ro.ready) - len(ro.seated)
	if opening > 0 || len(ro.seated) == ro.Count || len(ro.open) > ro.Count {
		return nil
	}
	var rest []*heat
	for _, h := range ro.pending {
		if len(batch) == ro.Count || slices.ContainsFunc(ro.open, h.excludes) {
			rest = append(rest, h)
			continue
		}
		batch, ro.open = append(batch, h), append(ro.open, h)
	}
	ro.pending = rest
	return batch
}

// seat gives cores to each ready table that can have them.
func (ro *rota) seat() {
	for _, h := range slices.Clone(ro.ready) {
		full := func(other *heat) bool { return len(ro.seated) >= min(ro.Count, other.Lanes) }
		if !full(h) && !slices.ContainsFunc(ro.seated, full) && ro.Host.Seat(h.Table) {
			ro.ready, ro.seated = without(ro.ready, h), append(ro.seated, h)
		}
	}
}

func without(heats []*heat, h *heat) []*heat {
	return slices.DeleteFunc(heats, func(other *heat) bool { return other == h })
}

// visit is [heat.visit], with a wait for cores before the rounds.
func (ro *rota) visit(ctx context.Context, h *heat, first opener) {
	h.floor, h.company.expected = ro.floor, !h.Unchecked
	ro.floor.do(preparing, func() {
		h.open(ctx)
		h.company.getReady(ctx)
	})
	seated := h.Unfit == nil && h.err(ctx) == nil
	if seated {
		ro.ready, ro.changed = append(ro.ready, h), true
		ro.floor.await(func() bool { return slices.Contains(ro.seated, h) })
		h.measure(ctx, first)
	}
	ro.floor.do(timing, func() { h.close(ctx) })
	if seated {
		ro.Host.Unseat(h.Table)
	}
	h.floor = nil
	ro.open, ro.seated, ro.changed = without(ro.open, h), without(ro.seated, h), true
}

// excludes reports whether two tables need the same thing to themselves.
func (t *Table) excludes(other *heat) bool {
	return slices.ContainsFunc(t.Exclusive, func(name string) bool { return slices.Contains(other.Exclusive, name) })
}
