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
	env        *tableEnv
	builtTable *builtTable
	folders    *buildFolders
	// warned says that the layout spread has been logged.
	warned bool

	// The remaining fields belong to the visit in progress.
	layouts map[*builtCell]*cellLayouts
	count   int
	took    time.Duration
}

// A cellLayouts holds the layouts of one cell.
type cellLayouts struct {
	// maker is nil if the layouts could not be prepared.
	maker *build.Layouts

	mu       sync.Mutex
	programs map[int]workload.Program
	// took and err belong to the batch in progress.
	took time.Duration
	err  error
}

func (l *linker) open() {
	l.layouts = map[*builtCell]*cellLayouts{}
	l.count = 0
	l.took = 0
}

func (l *linker) close() {
	for _, s := range l.layouts {
		if s.maker != nil {
			s.maker.Close()
		}
	}
	l.layouts = nil
}

// program returns a cell's program under a layout that has been linked.
func (l *linker) program(e *builtCell, layout int) workload.Program {
	if layout == race.AsBuilt {
		return e.product.Program
	}
	return l.layouts[e].programs[layout]
}

// seed differs between tables, even of one build, since a geomean takes their
// errors to be independent. It is the same for all cells of a table.
func (l *linker) seed() uint64 {
	name := fnv.New64a()
	fmt.Fprint(name, l.env.record.Name)
	return l.env.out.Run.Seed ^ name.Sum64()
}

// Link frees the whole host for the linkers, and takes the table's CPUs back afterwards.
func (l *linker) Link(ctx context.Context, numbers map[*race.Contender][]int) map[*race.Contender]time.Duration {
	l.warnOfSpread()
	s := l.env.session
	start := time.Now()
	defer func() { l.took += time.Since(start) }()
	// In lanes, the coreAllocator does this once for all tables that link together.
	if !l.env.lanes.Shared() {
		s.machine.Vacate(nil)
		defer s.machine.Vacate(l.env.record.CPUs)
		defer s.Builder.Close()
	}
	l.folders.release()
	defer l.folders.claim(ctx)

	var builtCells []*builtCell
	for _, e := range l.builtTable.builtCells {
		if numbers[&e.Contender] != nil {
			builtCells = append(builtCells, e)
		}
	}
	l.env.status(0, "linking layouts")
	builtCells = l.prepare(ctx, builtCells)
	l.linkAll(ctx, builtCells, numbers)

	costs := map[*race.Contender]time.Duration{}
	for _, e := range builtCells {
		linked := l.layouts[e]
		count := len(numbers[&e.Contender])
		switch {
		case ctx.Err() != nil:
			return costs
		case linked.err != nil:
			l.env.out.fail(e.Cell, linked.err)
		case linked.maker.Method == build.ByRebuilding:
			// A layout from the cache costs nothing, but the next one might not be there.
			costs[&e.Contender] = e.BuildTime
			l.count += count
		default:
			costs[&e.Contender] = linked.took / time.Duration(count)
			l.count += count
		}
	}
	return costs
}

// prepare readies some cells for linking, and returns the cells that can have layouts.
func (l *linker) prepare(ctx context.Context, builtCells []*builtCell) []*builtCell {
	var group sync.WaitGroup
	var added []*builtCell
	seed := l.seed()
	for _, e := range builtCells {
		if l.layouts[e] == nil {
			s := &cellLayouts{programs: map[int]workload.Program{}}
			l.layouts[e] = s
			added = append(added, e)
			group.Go(func() { s.maker, s.err = l.env.session.Builder.Layouts(ctx, e.source, seed) })
		}
	}
	l.env.lanes.Concurrently(group.Wait)
	for _, e := range added {
		if ctx.Err() == nil {
			l.tellMethod(e, l.layouts[e])
		}
	}
	return slices.DeleteFunc(builtCells, func(e *builtCell) bool {
		s := l.layouts[e]
		return s.err != nil || s.maker.Method == build.NoLayouts
	})
}

// tellMethod says why a cell's layouts are not simply relinks, if they are not.
func (l *linker) tellMethod(e *builtCell, s *cellLayouts) {
	out := l.env.out
	switch {
	case s.err != nil:
		out.fail(e.Cell, fmt.Errorf("preparing its layouts: %w", s.err))
	case s.maker.Method == build.NoLayouts:
		out.note(&e.Cell.Notes, results.Note{Kind: results.NotRelinked})
		out.Cell(e.Cell)
	case s.maker.Method == build.ByRebuilding:
		const format = "%s: each layout is a whole build, since %s; `layouts: 1` spares that"
		l.env.session.log(format, e.source, s.maker.Reason)
		out.note(&e.Cell.Notes, results.Note{Kind: results.LayoutsRebuilt, Text: s.maker.Reason})
		out.Cell(e.Cell)
	}
}

func (l *linker) linkAll(ctx context.Context, builtCells []*builtCell, numbers map[*race.Contender][]int) {
	var group errgroup.Group
	group.SetLimit(l.env.session.Jobs)
	for _, e := range builtCells {
		s := l.layouts[e]
		s.took = 0
		for _, number := range numbers[&e.Contender] {
			if s.maker.Method == build.ByRebuilding {
				l.env.status(0, "building %s again for layout %d; `layouts: 1` spares that", e.Cell.Variant, number+1)
			}
			l.env.lanes.Concurrently(func() {
				group.Go(func() error {
					s.link(ctx, number)
					return nil
				})
			})
		}
	}
	// Each cell keeps its own error.
	l.env.lanes.Concurrently(func() { _ = group.Wait() })
}

func (s *cellLayouts) link(ctx context.Context, number int) {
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
	for _, w := range l.env.out.Run.Tables {
		if w.Process() != l.env.record {
			continue
		}
		for _, cell := range w.Cells {
			if spread := compare.LayoutSpread(w, cell); spread > w.Plan.Margin {
				l.warned = true
				l.env.session.log("%s: link layout alone moves %s by ±%.1f%%", w.Name, cell.Variant, 100*spread)
				return
			}
		}
	}
}
