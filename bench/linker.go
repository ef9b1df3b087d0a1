//go:build linux

package bench

import (
	"context"
	"fmt"
	"hash/fnv"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/optbench/optbench/bench/build"
	"github.com/optbench/optbench/bench/race"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

// A linker makes the link layouts of one table. It implements [race.Linker].
type linker struct {
	site   *site
	lineup *lineup
	homes  *homes
	// warned says that the log has told of the layouts' spread.
	warned bool

	// The rest is of the visit in progress.
	stocks map[*entrant]*stock
	count  int
	took   time.Duration
}

// A stock is the layouts of one entrant.
type stock struct {
	// maker is nil if the layouts could not be prepared.
	maker *build.Layouts

	mu       sync.Mutex
	programs map[int]workload.Program
	// took and err are of the batch in progress.
	took time.Duration
	err  error
}

func (l *linker) open() { l.stocks, l.count, l.took = map[*entrant]*stock{}, 0, 0 }

func (l *linker) close() {
	for _, s := range l.stocks {
		if s.maker != nil {
			s.maker.Close()
		}
	}
	l.stocks = nil
}

// program gives an entrant under a layout that has been linked.
func (l *linker) program(e *entrant, layout int) workload.Program {
	if layout == race.AsBuilt {
		return e.product.Program
	}
	return l.stocks[e].programs[layout]
}

// seed differs between tables, even of one build, since a geomean takes their
// errors to be independent. It is the same for all entrants of a table.
func (l *linker) seed() uint64 {
	name := fnv.New64a()
	fmt.Fprint(name, l.site.record.Name)
	return l.site.out.Run.Seed ^ name.Sum64()
}

// Link frees the whole host for the linkers, and takes the table's CPUs back afterwards.
func (l *linker) Link(ctx context.Context, numbers map[*race.Contender][]int) map[*race.Contender]time.Duration {
	l.warnOfSpread()
	s, start := l.site.session, time.Now()
	defer func() { l.took += time.Since(start) }()
	// Among lanes, the usher does this for all that link at once.
	if !l.site.lanes.Shared() {
		s.machine.Vacate(nil)
		defer s.machine.Vacate(l.site.record.CPUs)
		defer s.Builder.Close()
	}
	l.homes.release()
	defer l.homes.claim(ctx)

	var entrants []*entrant
	for _, e := range l.lineup.entrants {
		if numbers[&e.Contender] != nil {
			entrants = append(entrants, e)
		}
	}
	l.site.status(0, "linking layouts")
	entrants = l.prepare(ctx, entrants)
	l.linkAll(ctx, entrants, numbers)

	costs := map[*race.Contender]time.Duration{}
	for _, e := range entrants {
		stock, count := l.stocks[e], len(numbers[&e.Contender])
		switch {
		case ctx.Err() != nil:
		case stock.err != nil:
			l.site.out.fail(e.Cell, stock.err)
		case stock.maker.Method == build.ByRebuilding:
			// One from the cache costs nothing, but the next might not be there.
			costs[&e.Contender] = e.BuildTime
			l.count += count
		default:
			costs[&e.Contender] = stock.took / time.Duration(count)
			l.count += count
		}
	}
	return costs
}

// prepare gives each entrant a stock, and returns those that can have layouts.
func (l *linker) prepare(ctx context.Context, entrants []*entrant) []*entrant {
	var group sync.WaitGroup
	var added []*entrant
	seed := l.seed()
	for _, e := range entrants {
		if l.stocks[e] == nil {
			s := &stock{programs: map[int]workload.Program{}}
			l.stocks[e] = s
			added = append(added, e)
			group.Go(func() { s.maker, s.err = l.site.session.Builder.Layouts(ctx, e.source, seed) })
		}
	}
	l.site.lanes.Aside(group.Wait)
	for _, e := range added {
		if ctx.Err() == nil {
			l.tellMethod(e, l.stocks[e])
		}
	}
	return slices.DeleteFunc(entrants, func(e *entrant) bool {
		s := l.stocks[e]
		return s.err != nil || s.maker.Method == build.NoLayouts
	})
}

// tellMethod says why an entrant's layouts are not simply relinks, if they are not.
func (l *linker) tellMethod(e *entrant, s *stock) {
	out := l.site.out
	switch {
	case s.err != nil:
		out.fail(e.Cell, fmt.Errorf("preparing its layouts: %w", s.err))
	case s.maker.Method == build.NoLayouts:
		out.note(&e.Cell.Notes, results.Note{Kind: results.NotRelinked})
		out.Cell(e.Cell)
	case s.maker.Method == build.ByRebuilding:
		const format = "%s: each layout is a whole build, since %s; `layouts: 1` spares that"
		l.site.session.log(format, e.source, s.maker.Reason)
		out.note(&e.Cell.Notes, results.Note{Kind: results.LayoutsRebuilt, Text: s.maker.Reason})
		out.Cell(e.Cell)
	}
}

func (l *linker) linkAll(ctx context.Context, entrants []*entrant, numbers map[*race.Contender][]int) {
	var group errgroup.Group
	group.SetLimit(l.site.session.Jobs)
	for _, e := range entrants {
		s := l.stocks[e]
		s.took = 0
		for _, number := range numbers[&e.Contender] {
			if s.maker.Method == build.ByRebuilding {
				l.site.status(0, "building %s again for layout %d; `layouts: 1` spares that", e.Cell.Variant, number+1)
			}
			l.site.lanes.Aside(func() {
				group.Go(func() error {
					s.link(ctx, number)
					return nil
				})
			})
		}
	}
	// Each stock keeps its own error.
	l.site.lanes.Aside(func() { _ = group.Wait() })
}

func (s *stock) link(ctx context.Context, number int) {
	layout, err := s.maker.Link(ctx, number)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.programs[number] = layout.Program
	s.took += layout.Took
	if err != nil && s.err == nil {
		s.err = err
	}
}

// warnOfSpread says early that layouts move a program by more than the margin,
// which is why its table takes long.
func (l *linker) warnOfSpread() {
	if l.warned {
		return
	}
	for _, w := range l.site.out.Run.Workloads {
		if w.Process() != l.site.record {
			continue
		}
		for _, cell := range w.Cells {
			if spread := compare.LayoutSpread(w, cell); spread > w.Plan.Margin {
				l.warned = true
				l.site.session.log("%s: link layout alone moves %s by ±%.1f%%", w.Name, cell.Variant, 100*spread)
				return
			}
		}
	}
}
