package race_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/optbench/optbench/bench/race"
	"github.com/optbench/optbench/results"
)

// A machine puts a world's tables on several cores, under the fake clock of package synctest.
// It is their host, executor and linker, and fails the test if the rules of lanes are broken.
type machine struct {
	*world
	lanes *race.Lanes
	// free counts the cores that no table has, and widths those that a table needs beyond one.
	free   int
	widths map[*race.LiveTable]int
	// quiet holds the tables whose executions slow no other.
	quiet map[*race.LiveTable]bool
	// onExecute, unless nil, is called before each execution, and fails it by reporting false.
	onExecute func(t *race.LiveTable) bool

	open, running, executing []*race.LiveTable
	preparing                int
	reserved                 bool
	// mostAtOnce counts the executions that ever overlapped, and took is the time of the race.
	mostAtOnce int
	took       time.Duration
}

// withLanes has the world's tables measured in so many lanes, on as many cores.
func (w *world) withLanes(count int) *machine {
	m := &machine{world: w, free: count, widths: map[*race.LiveTable]int{}, quiet: map[*race.LiveTable]bool{}}
	m.lanes = &race.Lanes{Count: count, Host: m}
	w.machine = m
	return m
}

func (m *machine) run(ctx context.Context, p race.Policy) (err error) {
	m.linked = map[*race.Contender][]int{}
	for _, t := range m.tables {
		t.Executor, t.Linker = tableHost{m, t}, tableHost{m, t}
		if t.Lanes == 0 {
			t.Lanes = m.lanes.Count
		}
	}
	synctest.Test(m.t, func(*testing.T) {
		start := time.Now()
		err = m.lanes.Run(ctx, m.Run, m.tables, p, race.WallClock{}, m.recorder)
		m.took += time.Since(start)
	})
	if len(m.open)+len(m.running) > 0 || m.reserved {
		m.t.Errorf("%d tables were left open, and %d running", len(m.open), len(m.running))
	}
	return err
}

func (m *machine) Assign(t *race.LiveTable) bool {
	if m.free <= m.widths[t] {
		return false
	}
	m.free -= 1 + m.widths[t]
	m.running = append(m.running, t)
	return true
}

func (m *machine) Release(t *race.LiveTable) {
	m.free += 1 + m.widths[t]
	m.running = remove(m.running, t)
}

func (m *machine) Reserve(reserved bool) { m.reserved = reserved }

func remove(tables []*race.LiveTable, t *race.LiveTable) []*race.LiveTable {
	return slices.DeleteFunc(tables, func(other *race.LiveTable) bool { return other == t })
}

// A tableHost is the executor and the linker of one table on a machine.
type tableHost struct {
	*machine
	table *race.LiveTable
}

func (s tableHost) prepare(took time.Duration) {
	if len(s.executing) > 0 || s.reserved {
		s.t.Errorf("%s was set up or linked while lanes were timing", s.table.Record.Name)
	}
	// Tables that differ a little in this never wake at the same instant, whose order would be random.
	took += time.Duration(s.random.IntN(1e6))
	s.preparing++
	s.lanes.Concurrently(func() { time.Sleep(took) })
	s.preparing--
}

func (s tableHost) Open(context.Context) {
	for _, other := range s.open {
		if s.table.Exclusive != nil && slices.Equal(s.table.Exclusive, other.Exclusive) {
			s.t.Errorf("%s and %s were open at once", s.table.Record.Name, other.Record.Name)
		}
	}
	s.open = append(s.open, s.table)
	var warmUp time.Duration
	for _, c := range s.table.Contenders {
		delete(s.linked, c)
		c.Cost = time.Duration(float64(s.unit) * s.programs[c].ratio)
		warmUp += c.Cost
	}
	s.prepare(warmUp)
}

func (s tableHost) Close(ctx context.Context, v race.Visit) {
	s.open = remove(s.open, s.table)
	s.world.Close(ctx, v)
}

func (s tableHost) Link(ctx context.Context, numbers map[*race.Contender][]int) map[*race.Contender]time.Duration {
	start := s.now
	costs := s.world.Link(ctx, numbers)
	s.prepare(s.now.Sub(start) / time.Duration(s.lanes.Count))
	return costs
}

// Execute slows a program for each part of its time in which a noisy neighbour is executing.
func (s tableHost) Execute(ctx context.Context, c *race.Contender, r race.Round) []results.Sample {
	hasCores := s.reserved && slices.Contains(s.running, s.table)
	if s.preparing > 0 || s.lanes.Shared() && !hasCores {
		s.t.Errorf("%s ran without cores of its own", s.table.Record.Name)
	}
	if s.onExecute != nil && !s.onExecute(s.table) {
		return nil
	}
	samples := s.world.Execute(ctx, c, r)
	s.executing = append(s.executing, s.table)
	s.mostAtOnce = max(s.mostAtOnce, len(s.executing))
	isNoisy := func(other *race.LiveTable) bool { return other != s.table && !s.quiet[other] }
	parts, seconds := 1, &samples[0].Values[0].Value
	if s.programs[c].inCompany != 0 {
		parts = 4
	}
	alone := *seconds / float64(parts)
	*seconds = 0
	for range parts {
		part := alone
		if slices.ContainsFunc(s.executing, isNoisy) {
			part *= 1 + s.programs[c].inCompany
		}
		*seconds += part
		s.lanes.Concurrently(func() { time.Sleep(time.Duration(part*1e9) + time.Duration(r.Seed%1000)) })
	}
	s.executing = remove(s.executing, s.table)
	return samples
}
