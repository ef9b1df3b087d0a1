//go:build linux

package bench

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/optbench/optbench/bench/build"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/bench/race"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// A buildID tells apart the cells of a run.
type buildID struct {
	*matrix.Workload
	matrix.Variant
}

func buildOf(cell matrix.Cell) buildID { return buildID{cell.Workload, cell.Variant} }

// A builtCell is one variant in a table, with its program.
type builtCell struct {
	race.Contender
	source  matrix.Cell
	product build.Product
	// baseline may be the cell itself.
	baseline *builtCell
	// filesOf is the workload whose files it runs with: its own, or the same workload at another revision.
	filesOf *matrix.Workload
	// data holds files of that revision's build, which take the place of its own.
	data map[string]workload.File
	// ignoresBuildFolder says that its build does not seem to name the folder where it was made.
	ignoresBuildFolder bool
}

func (e *builtCell) ok() bool                   { return e.Cell.Status == results.OK }
func (e *builtCell) revision() *matrix.Revision { return e.source.Workload.Revision }

// A side is the revisions of a cell's code and of its files.
type side struct{ code, files *matrix.Revision }

func (e *builtCell) side() side { return side{e.revision(), e.filesOf.Revision} }

// A sandboxKey says which sandbox a cell runs in.
type sandboxKey struct {
	revision *matrix.Revision
	// setup spells the variables on which the workload's setup depends.
	setup string
}

func (e *builtCell) sandboxKey() sandboxKey {
	return sandboxKey{e.filesOf.Revision, cmdline.Join(e.product.Program.SetupVariables)}
}

// A builtTable is a table with its record and its built cells.
type builtTable struct {
	*table
	record     *results.Table
	builtCells []*builtCell
}

// builds makes the programs of a run's cells.
type builds struct {
	out         *recording
	cells       []matrix.Cell
	builtTables []*builtTable
	// builtCells lists the rows that use each build, and repeats says how often a build is to be timed.
	builtCells map[buildID][]*builtCell
	repeats    map[buildID]int
	question   Question
}

func newBuilds(out *recording, cells []matrix.Cell, q Question) *builds {
	return &builds{
		out:        out,
		cells:      slices.Clip(cells),
		question:   q,
		builtCells: map[buildID][]*builtCell{},
		repeats:    map[buildID]int{},
	}
}

// add takes in a table whose cells have been declared.
func (b *builds) add(t *table, record *results.Table) {
	l := &builtTable{table: t, record: record}
	b.builtTables = append(b.builtTables, l)
	b.enter(l, t.cells)
}

// enter adds some declared cells to a table. Their baselines must be among them.
func (b *builds) enter(l *builtTable, cells []matrix.Cell) {
	byName := map[string]*builtCell{}
	for _, cell := range cells {
		e := &builtCell{
			Contender: race.Contender{Cell: l.record.Cell(cell.Variant.String())},
			source:    cell,
			filesOf:   cell.Workload,
		}
		l.builtCells = append(l.builtCells, e)
		byName[e.Cell.Variant] = e
		b.builtCells[buildOf(cell)] = append(b.builtCells[buildOf(cell)], e)
		b.repeats[buildOf(cell)] = max(b.repeats[buildOf(cell)], l.measure.Builds)
	}
	for _, e := range byName {
		e.baseline = byName[e.Cell.Baseline]
	}
}

func (b *builds) build(ctx context.Context) error {
	if len(b.cells) == 0 {
		return nil
	}
	return b.out.session.Locked(ctx, host.Building, func(ctx context.Context) error {
		if err := b.buildAll(ctx, b.cells); err != nil || !b.question.wantsOwnFlags() {
			return err
		}
		added := enterOwnFlags(b)
		b.cells = append(b.cells, added...)
		return b.buildAll(ctx, added)
	})
}

// buildAll builds some cells. A build that fails is recorded, and does not stop the others.
func (b *builds) buildAll(ctx context.Context, cells []matrix.Cell) error {
	if len(cells) == 0 {
		return nil
	}
	s := b.out.session
	defer s.Builder.Close()
	produce := s.Builder.Build
	if b.question.pace() != Unpaced {
		produce = s.Builder.Reuse
	}
	tally := &buildTally{progress: s.Progress, total: len(cells), start: time.Now()}
	// mu guards the tally and the run's records.
	var mu sync.Mutex
	var group errgroup.Group
	// There are more goroutines than jobs, since some cells wait for a folder that another is using.
	group.SetLimit(2 * s.Jobs)
	for _, cell := range cells {
		group.Go(func() error {
			mu.Lock()
			tally.begin(cell)
			mu.Unlock()
			product, err := produce(ctx, cell)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			mu.Lock()
			defer mu.Unlock()
			tally.end(cell, product)
			return b.finish(cell, product, err)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	b.recordSizes()
	noteUnreadVariables(ctx, b.out, b.builtTables)
	s.log("builds: %d in %.1fs, %d of them from the cache", tally.done, time.Since(tally.start).Seconds(), tally.cached)
	if tally.whyUncached != "" {
		s.log("some builds are not cached, since what they read is not known: %s", tally.whyUncached)
	}
	return nil
}

// A buildTally counts a batch of builds, and shows their progress.
type buildTally struct {
	progress            Progress
	start               time.Time
	total, done, cached int
	underway            []string
	// whyUncached is the first reason for which a build's inputs could not be observed.
	whyUncached string
}

func (t *buildTally) begin(cell matrix.Cell) {
	t.underway = append(t.underway, cell.String())
	t.show()
}

func (t *buildTally) end(cell matrix.Cell, product build.Product) {
	t.underway = slices.DeleteFunc(t.underway, func(name string) bool { return name == cell.String() })
	t.done++
	if product.Cached {
		t.cached++
	}
	t.whyUncached = cmp.Or(t.whyUncached, product.Evidence.Blind())
	t.show()
}

func (t *buildTally) show() {
	if len(t.underway) > 0 {
		left := estimate(t.start, t.done, t.total)
		t.progress.Status("building "+phrase.List(t.underway), t.done, t.total, left)
	}
}

// finish records the outcome of a build in each row that uses it.
func (b *builds) finish(cell matrix.Cell, p build.Product, errBuild error) error {
	for _, e := range b.builtCells[buildOf(cell)] {
		// A resumed run keeps its record of a build. A failed build gets another try, unless rounds have begun.
		if e.Cell.Identity == "" && b.out.Run.Table(e.Cell.Workload).Rounds == 0 {
			b.record(e.Cell, p, withGaps(errBuild, e.revision()))
		} else if why := changedSince(e, p, errBuild); why != "" {
			return cannotResume(b.out.Path, b.out.session.Redact(why))
		}
		e.product = p
		e.BuildTime = p.Cost.Time
	}
	return b.out.Err()
}

func (b *builds) record(c *results.Cell, p build.Product, err error) {
	c.Commands = slices.Clone(p.Commands)
	c.Stages = slices.Clone(p.Stages)
	c.Notes = nil
	for _, text := range p.Notes {
		b.out.note(&c.Notes, results.Note{Kind: results.BuildNote, Text: text})
	}
	c.Log, c.LogFile = "", ""
	if err != nil {
		b.out.fail(c, err)
		return
	}
	c.Status = results.OK
	c.Reason = ""
	c.Binary = p.Program.Path
	c.Cached = p.Cached
	c.Identity = identity(p)
	if p.Unproven {
		b.out.note(&c.Notes, results.Note{Kind: results.Unproven})
	}
	if len(p.Program.Emulator) > 0 {
		b.out.note(&c.Notes, results.Note{Kind: results.Emulated, Text: p.Program.Emulator[0]})
	}
	b.out.Cell(c)
}

// changedSince says why a build is not the one that an earlier process measured, or returns "".
func changedSince(e *builtCell, p build.Product, err error) string {
	switch {
	case !e.ok():
		return ""
	case err != nil:
		return fmt.Sprintf("%s no longer builds: %v", e.source, err)
	case !IsBuildOf(p, e.Cell):
		return fmt.Sprintf("%s now builds to other code, so a header, library or tool has changed", e.source)
	}
	return ""
}

// recordSizes records the size and the cost of each build. It goes in
// declared order, since benchstat orders its columns by first appearance.
func (b *builds) recordSizes() {
	for _, l := range b.builtTables {
		for _, e := range l.builtCells {
			if !e.ok() || len(e.Cell.Samples[results.TextSize]) > 0 {
				continue
			}
			values := []results.Value{
				{Unit: results.TextSize, Value: float64(e.product.Info.TextSize)},
				{Unit: results.FileSize, Value: float64(e.product.Info.FileSize)},
			}
			if b.repeats[buildOf(e.source)] == 0 {
				values = append(values, costs(e.product)...)
			}
			b.out.Build(results.Sample{Cell: e.Cell, Values: values})
		}
	}
}

// costs returns what a build took. It returns nil for a program that came built, or
// whose compiler had done some of the work before.
func costs(p build.Product) []results.Value {
	if p.Cost == (step.Cost{}) || p.Incremental {
		return nil
	}
	return []results.Value{
		{Unit: results.BuildTime, Value: p.Cost.Time.Seconds()},
		{Unit: results.LinkTime, Value: p.LinkTime.Seconds()},
		{Unit: results.BuildPeak, Value: float64(p.Cost.Peak)},
	}
}

// buildAgain measures the builds of workloads that ask for it as executions are
// measured: one at a time, in shuffled rounds.
func (b *builds) buildAgain(ctx context.Context) error {
	s := b.out.session
	defer s.Builder.Close()
	random := rand.New(rand.NewPCG(b.out.Run.Seed, 0))
	done, total := 0, 0
	for _, count := range b.repeats {
		total += count
	}
	start := time.Now()
	for round := 0; done < total; round++ {
		for _, i := range random.Perm(len(b.cells)) {
			cell := b.cells[i]
			if round >= b.repeats[buildOf(cell)] {
				continue
			}
			s.Progress.Status("timing the build of "+cell.String(), done, total, estimate(start, done, total))
			done++
			if err := b.timeBuild(ctx, cell, round); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *builds) timeBuild(ctx context.Context, cell matrix.Cell, round int) error {
	// A resumed run may already have timed this build.
	lacking := slices.DeleteFunc(slices.Clone(b.builtCells[buildOf(cell)]), func(e *builtCell) bool {
		return !e.ok() || len(e.Cell.Samples[results.BuildTime]) > round
	})
	if len(lacking) == 0 {
		return nil
	}
	product, err := b.out.session.Builder.Rebuild(ctx, cell)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	for _, e := range lacking {
		if err != nil {
			b.out.fail(e.Cell, err)
		} else if values := costs(product); values != nil {
			b.out.Build(results.Sample{Cell: e.Cell, Values: values})
		}
	}
	return nil
}

func (b *builds) measurement(ctx context.Context) (*measurement, error) {
	if err := b.buildAgain(ctx); err != nil {
		return nil, err
	}
	m := newMeasurement(ctx, b.out)
	if m.lanes != nil {
		markSharableFolders(b.out, b.builtTables)
	}
	read := b.readByBuilds()
	for _, l := range b.builtTables {
		env := m.newEnv(l.record, l.measure)
		programs := newPrograms(env, l)
		programs.warmsBaselinesOnly = b.question.pace() == Screening
		t := env.addTable(programs)
		t.Paced = b.question.pace() != Unpaced
		t.Exclusive = programs.folders.toClaim(true)
		t.Metrics = b.question.metrics()
		t.Unchecked = b.question.pace() == Screening
		programs.revisions = &revisions{programs: programs, table: t, read: read, mayAdd: b.question.Search == nil}
		for _, e := range l.builtCells {
			t.Contenders = append(t.Contenders, &e.Contender)
		}
		if l.measure.Layouts != 1 {
			t.Linker = programs.linker
			t.Layouts = l.measure.Layouts
		}
	}
	return m, nil
}

// estimate returns the time left at the pace so far, or 0 before there is one.
func estimate(start time.Time, done, total int) time.Duration {
	if done == 0 {
		return 0
	}
	return time.Since(start) * time.Duration(total-done) / time.Duration(done)
}
