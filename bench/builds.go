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
	"github.com/optbench/optbench/internal/cache"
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

// An entrant is one built variant in a table.
type entrant struct {
	race.Contender
	source  matrix.Cell
	product build.Product
	// baseline may be the entrant itself.
	baseline *entrant
	// among is the workload among whose files it runs: its own, or else that of another revision.
	among *matrix.Workload
	// data holds files of that revision's build, which take the place of its own.
	data map[string]workload.File
	// ignoresHome says that its build does not seem to name the folder where it was made.
	ignoresHome bool
}

func (e *entrant) ok() bool                   { return e.Cell.Status == results.OK }
func (e *entrant) revision() *matrix.Revision { return e.source.Workload.Revision }

// A side is the revisions of an entrant's code and of its files.
type side struct{ code, files *matrix.Revision }

func (e *entrant) side() side { return side{e.revision(), e.among.Revision} }

// A place says which sandbox an entrant runs in.
type place struct {
	revision *matrix.Revision
	// setup spells the variables on which the workload's setup depends.
	setup string
}

func (e *entrant) place() place {
	return place{e.among.Revision, cmdline.Join(e.product.Program.SetupVariables)}
}

// A lineup is a table with its record and its entrants.
type lineup struct {
	*table
	record   *results.Workload
	entrants []*entrant
}

// builds makes the programs of a run's cells.
type builds struct {
	out     *recording
	cells   []matrix.Cell
	lineups []*lineup
	// entrants has one for each named command of a cell, and repeats how often it is to be built afresh.
	entrants map[buildID][]*entrant
	repeats  map[buildID]int
	question Question
}

func newBuilds(out *recording, cells []matrix.Cell, q Question) *builds {
	return &builds{
		out:      out,
		cells:    slices.Clip(cells),
		question: q,
		entrants: map[buildID][]*entrant{},
		repeats:  map[buildID]int{},
	}
}

// add takes in a table whose cells have been declared.
func (b *builds) add(t *table, record *results.Workload) {
	l := &lineup{table: t, record: record}
	b.lineups = append(b.lineups, l)
	b.enter(l, t.cells)
}

// enter gives a lineup entrants for some declared cells, which include their baselines.
func (b *builds) enter(l *lineup, cells []matrix.Cell) {
	byName := map[string]*entrant{}
	for _, cell := range cells {
		e := &entrant{
			Contender: race.Contender{Cell: l.record.Cell(cell.Variant.String())},
			source:    cell,
			among:     cell.Workload,
		}
		l.entrants = append(l.entrants, e)
		byName[e.Cell.Variant] = e
		b.entrants[buildOf(cell)] = append(b.entrants[buildOf(cell)], e)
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

// buildAll builds some cells. One that fails is recorded, and stops no other.
func (b *builds) buildAll(ctx context.Context, cells []matrix.Cell) error {
	if len(cells) == 0 {
		return nil
	}
	s := b.out.session
	defer s.Builder.Close()
	var (
		group        errgroup.Group
		mu           sync.Mutex
		underway     []string
		done, cached int
		blind        string
		start        = time.Now()
	)
	show := func() {
		if len(underway) > 0 {
			s.Progress.Status(
				"building "+phrase.List(underway),
				done,
				len(cells),
				estimate(start, done, len(cells)),
			)
		}
	}
	produce := s.Builder.Build
	if b.question.pace() != Unpaced {
		produce = s.Builder.Reuse
	}
	// Some cells wait for a folder that another is using.
	group.SetLimit(2 * s.Jobs)
	for _, cell := range cells {
		group.Go(func() error {
			mu.Lock()
			underway = append(underway, cell.String())
			show()
			mu.Unlock()
			product, err := produce(ctx, cell)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			mu.Lock()
			defer mu.Unlock()
			underway = slices.DeleteFunc(underway, func(name string) bool { return name == cell.String() })
			done++
			if product.Cached {
				cached++
			}
			blind = cmp.Or(blind, product.Evidence.Blind())
			show()
			return b.finish(cell, product, err)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	b.recordSizes()
	noteUnreadVariables(ctx, b.out, b.lineups)
	s.log("builds: %d in %.1fs, %d of them from the cache", done, time.Since(start).Seconds(), cached)
	if blind != "" {
		s.log("some builds are not cached, since what they read is not known: %s", blind)
	}
	return nil
}

// finish gives a cell's entrants what came of its build.
func (b *builds) finish(cell matrix.Cell, p build.Product, errBuild error) error {
	for _, e := range b.entrants[buildOf(cell)] {
		// An earlier process's record stands. One that failed to build gets another try, until rounds begin.
		if e.Cell.Identity == "" && b.out.Run.Workload(e.Cell.Workload).Rounds == 0 {
			b.record(e.Cell, p, withGaps(errBuild, e.revision()))
		} else if why := changedSince(e, p, errBuild); why != "" {
			return cannotResume(b.out.Path, b.out.session.Redact(why))
		}
		e.product, e.BuildTime = p, p.Cost.Time
	}
	return b.out.Err()
}

func (b *builds) record(c *results.Cell, p build.Product, err error) {
	c.Commands, c.Notes, c.Stages = slices.Clone(p.Commands), nil, slices.Clone(p.Stages)
	for _, text := range p.Notes {
		b.out.note(&c.Notes, results.Note{Kind: results.BuildNote, Text: text})
	}
	c.Log, c.LogFile = "", ""
	if err != nil {
		b.out.fail(c, err)
		return
	}
	c.Status, c.Reason, c.Binary, c.Cached, c.Identity = results.OK, "", p.Program.Path, p.Cached, identity(p)
	if p.Unproven {
		b.out.note(&c.Notes, results.Note{Kind: results.Unproven})
	}
	if len(p.Program.Emulator) > 0 {
		b.out.note(&c.Notes, results.Note{Kind: results.Emulated, Text: p.Program.Emulator[0]})
	}
	b.out.Cell(c)
}

// changedSince says why a build is not the one that an earlier process measured, or gives "".
func changedSince(e *entrant, p build.Product, err error) string {
	switch {
	case !e.ok():
		return ""
	case err != nil:
		return fmt.Sprintf("%s no longer builds: %v", e.source, err)
	case e.Cell.Identity != identity(p) && e.Cell.Identity != amidOtherFiles(identity(p), e.Cell.Revision):
		return fmt.Sprintf("%s now builds to other code, so a header, library or tool has changed", e.source)
	}
	return ""
}

func identity(p build.Product) string { return p.Program.Identity(p.Info.Image) }

// amidOtherFiles is the identity of a program that has read files of its own revision.
func amidOtherFiles(identity, revision string) string {
	return string(cache.NewKey(identity, revision))
}

// recordSizes goes in declared order, since benchstat orders its columns by first appearance.
func (b *builds) recordSizes() {
	for _, l := range b.lineups {
		for _, e := range l.entrants {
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

// costs gives nil for a program that came built, or whose compiler had done some of the work before.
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
	// A resumed run has some already.
	lacking := slices.DeleteFunc(slices.Clone(b.entrants[buildOf(cell)]), func(e *entrant) bool {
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

func (b *builds) course(ctx context.Context) (*course, error) {
	if err := b.buildAgain(ctx); err != nil {
		return nil, err
	}
	course := newCourse(ctx, b.out)
	if course.lanes != nil {
		examineHomes(b.out, b.entrants)
	}
	read := b.readByBuilds()
	for _, l := range b.lineups {
		site := course.site(l.record, l.measure)
		programs := newPrograms(site, l)
		programs.warmsBaselinesOnly = b.question.pace() == Screening
		t := site.table(programs)
		t.Paced = b.question.pace() != Unpaced
		t.Exclusive, t.Metrics = programs.homes.trees(true), b.question.metrics()
		t.Unchecked = b.question.pace() == Screening
		programs.revisions = &revisions{programs: programs, table: t, read: read, adds: b.question.Search == nil}
		for _, e := range l.entrants {
			t.Contenders = append(t.Contenders, &e.Contender)
		}
		if l.measure.Layouts != 1 {
			t.Linker, t.Layouts = programs.linker, l.measure.Layouts
		}
	}
	return course, nil
}

// estimate gives the time left at the pace so far, or 0 before there is one.
func estimate(start time.Time, done, total int) time.Duration {
	if done == 0 {
		return 0
	}
	return time.Since(start) * time.Duration(total-done) / time.Duration(done)
}
