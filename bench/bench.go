//go:build linux

// Package bench carries out a matrix: it builds the cells, then measures each
// workload's variants in shuffled rounds until they are decided.
package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/optbench/optbench/bench/build"
	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// Progress hears what a run is doing. It is never called during a timed execution.
type Progress interface {
	// Log reports something that is worth a line of its own.
	Log(line string)
	// Status replaces the last one. Left is an estimate, or 0 if there is none.
	Status(text string, done, total int, left time.Duration)
}

// Options say where and how a run is made.
type Options struct {
	// Store is not needed for plain commands.
	Store *cache.Store
	// Results is the folder of stored runs.
	Results string
	// Omit holds paths that are no part of any workload's files.
	Omit []string
	// Jobs is how many build tools may run at once; 0 is one for each CPU.
	Jobs     int
	Seed     uint64
	Version  string
	Progress Progress
	// Resume goes on with the last run of the same command, if there is one.
	Resume bool
	// Grace is how long a failed execution waits to see whether we are being ended too.
	Grace time.Duration
}

// A Run is a matrix that has been checked against this host.
type Run struct {
	Options
	matrix  *matrix.Matrix
	cells   []matrix.Cell
	machine *host.Machine
	tables  []*table

	// whole holds the cells of all shards, and planned counts their comparisons.
	whole   []matrix.Cell
	planned int
	// part is nil unless the run is a shard.
	part *results.Shard

	// comparison is nil unless the run is of plain commands.
	comparison *Comparison
	// question is nil for a run that only fills its tables.
	question *Question

	workspace string
	recorder  *results.Recorder
	builder   *build.Builder
	secrets   redactor
}

// A table is one row of a workload, under all of its variants.
type table struct {
	workload *matrix.Workload
	row      matrix.Row
	record   *results.Workload
	entrants []*entrant
}

// An entrant is one variant in a table.
type entrant struct {
	cell    matrix.Cell
	record  *results.Cell
	product build.Product
	// layouts holds the program under each layout but the plain one.
	layouts []build.Product
	// command stands in place of cell and product in a comparison.
	command *Command
	// control is nil unless a stage added flags.
	baseline, control *entrant
}

func (e *entrant) ok() bool { return e.record.Status == results.OK }

func (t *table) check(machine *host.Machine) error {
	_, err := machine.Usable(t.workload.Measure.Pin, t.workload.Measure.CPUs)
	return errors.Join(err, checkCounters(t.workload.Measure.Counters))
}

// Prepare checks that cells can be measured here as the matrix asks. It
// changes nothing, and its errors are the user's to fix.
func Prepare(ctx context.Context, m *matrix.Matrix, cells []matrix.Cell) (*Run, error) {
	cells, controls := withControls(ctx, m, cells)
	return prepare(m, cells, controls)
}

// PrepareWithoutControls is [Prepare] for a caller that wants only these cells timed.
func PrepareWithoutControls(m *matrix.Matrix, cells []matrix.Cell) (*Run, error) {
	return prepare(m, cells, nil)
}

func prepare(m *matrix.Matrix, cells []matrix.Cell, controls map[matrix.Variant]matrix.Variant) (*Run, error) {
	machine, err := host.This()
	if err != nil {
		return nil, err
	}
	r := &Run{matrix: m, cells: cells, whole: cells, machine: machine}
	tables := map[string]*table{}
	for _, cell := range cells {
		for _, row := range cell.Rows {
			if tables[row.Name] == nil {
				tables[row.Name] = &table{workload: cell.Workload, row: row}
				r.tables = append(r.tables, tables[row.Name])
			}
			tables[row.Name].entrants = append(tables[row.Name].entrants, &entrant{cell: cell})
		}
	}
	var errs []error
	// Trying a counter's name reads files, and most workloads ask for the same.
	checked := map[string]bool{}
	for _, t := range r.tables {
		byVariant := map[matrix.Variant]*entrant{}
		for _, e := range t.entrants {
			byVariant[e.cell.Variant] = e
		}
		for _, e := range t.entrants {
			// A row may be new since its baseline's revision.
			e.baseline, e.control = cmp.Or(byVariant[e.cell.Baseline], e), byVariant[controls[e.cell.Variant]]
		}
		asked := fmt.Sprint(t.workload.Measure.Pin, t.workload.Measure.CPUs, t.workload.Measure.Counters)
		if checked[asked] {
			continue
		}
		checked[asked] = true
		if err := t.check(
			machine,
		); err != nil &&
			!slices.ContainsFunc(errs, func(e error) bool { return e.Error() == err.Error() }) {
			errs = append(errs, err)
		}
	}
	if errs != nil {
		return r, UnfitHost{errors.Join(errs...)}
	}
	return r, nil
}

// UnfitHost is the error of a matrix that asks for CPUs or counters that are not
// here. The run that comes with it can still be handed to other hosts.
type UnfitHost struct{ error }

// Do builds and measures, and returns the path of the stored run. The path is
// set, and the file holds every finished round, even if ctx ends first.
func (r *Run) Do(ctx context.Context, o Options) (path string, err error) {
	r.Options = o
	if r.Jobs == 0 {
		r.Jobs = len(r.machine.Allowed)
	}
	remove, err := r.makeWorkspace()
	if err != nil {
		return "", err
	}
	defer remove()
	r.secrets = newRedactor(r.matrix)
	if err := r.begin(ctx); errors.Is(err, ErrCannotResume) {
		return "", err
	} else if err != nil {
		return "", fmt.Errorf("cannot store results: %w; choose another folder with --results", err)
	}
	if !r.recorder.Run.Finished {
		err = r.complete(ctx)
	}
	if errStore := r.recorder.Close(); errStore != nil {
		err = fmt.Errorf("cannot store results: %w", errStore)
	}
	return r.recorder.Path, err
}

func (r *Run) complete(ctx context.Context) (err error) {
	if r.comparison == nil {
		err = r.Locked(ctx, host.Building, r.buildAll)
	}
	if err == nil {
		err = r.Locked(ctx, host.Measuring, r.measureAll)
	}
	if err == nil {
		r.recorder.Finish()
	}
	return err
}

func (r *Run) makeWorkspace() (remove func(), err error) {
	if r.comparison != nil {
		r.workspace, err = os.MkdirTemp("", "optbench")
		return func() { _ = os.RemoveAll(r.workspace) }, err
	}
	workspace, err := r.Store.NewWorkspace()
	if err != nil {
		return nil, fmt.Errorf("cannot use the cache: %w", err)
	}
	r.workspace = workspace.Dir
	r.builder = build.New(
		build.Options{Store: r.Store, Workspace: workspace.Dir, Jobs: r.Jobs, Matrix: r.matrix, Omit: r.Omit},
	)
	return func() { _ = workspace.Remove() }, nil
}

// Locked does something once the host is free for that activity.
func (o Options) Locked(ctx context.Context, a host.Activity, do func(context.Context) error) error {
	unlock, err := host.Lock(ctx, a, func() { o.Progress.Log("waiting for another optbench on this host") })
	if err != nil {
		return err
	}
	defer unlock()
	return do(ctx)
}

// begin stores the header and declares every cell, so that the file shows what
// an interrupted run never reached.
func (r *Run) begin(ctx context.Context) error {
	h, err := r.header(ctx)
	if r.recorder = nil; err == nil && r.Resume {
		r.recorder, err = r.reopen(&h)
	}
	if err == nil && r.recorder == nil {
		r.recorder, err = results.Create(r.Results, h)
	}
	if err != nil || r.recorder.Run.Finished {
		return err
	}
	for _, t := range r.tables {
		r.declare(t)
	}
	return nil
}

// declare records a table and its cells, or takes up the records that there are.
func (r *Run) declare(t *table) {
	if t.record = r.recorder.Run.Workload(t.row.Name); t.record == nil {
		t.record = t.unmeasured(r.plan(t.workload.Measure))
		r.recorder.Workload(t.record)
	}
	for _, e := range t.entrants {
		if e.layouts = nil; e.command != nil {
			e.record = e.command.record(r.secrets)
			e.record.Baseline = e.baseline.record.Variant
		} else if e.record = t.record.Cell(e.cell.Variant.String()); e.record == nil {
			e.record = e.unbuilt(t.row.Name)
		} else {
			continue
		}
		r.recorder.Cell(e.record)
	}
}

func (t *table) unmeasured(plan stats.Plan) *results.Workload {
	w := t.workload
	record := &results.Workload{
		Name:      t.row.Name,
		Command:   t.row.Command.String(),
		Plan:      plan,
		SelfTimed: !w.Metrics.IsZero(),
		Layouts:   w.Measure.Layouts,
	}
	if first := t.entrants[0].command; t.row.Command.NeedsShell() && !record.SelfTimed ||
		first != nil && first.Line.NeedsShell() {
		record.Notes = append(record.Notes, "the command runs through a shell, whose start-up is part of the time")
	}
	if w.Measure.Cold {
		record.Notes = append(record.Notes, "each execution starts with the program's own files out of the page cache")
	}
	return record
}

func (e *entrant) unbuilt(row string) *results.Cell {
	c := &results.Cell{
		Workload: row, Variant: e.cell.Variant.String(), Baseline: e.baseline.cell.Variant.String(),
		Status: results.Skipped, Reason: "the run ended before it was built",
	}
	if r := e.cell.Workload.Revision; r != nil {
		c.Revision = r.Commit
	}
	if e.control != nil {
		c.Control = e.control.cell.Variant.String()
	}
	if e.cell.FlagSet.Control {
		c.Role = results.ControlRole
	}
	return c
}

func (r *Run) measureAll(ctx context.Context) error {
	if err := r.repeatBuilds(ctx); err != nil {
		return err
	}
	var launcher launch.Launcher
	defer launcher.Close()
	startUp := startUpTime(ctx, &launcher, r.workspace)
	start := time.Now()
	var measurements []*measurement
	for i, t := range r.tables {
		t.record.StartUp = startUp
		m := &measurement{
			Run:      r,
			table:    t,
			launcher: &launcher,
			index:    i,
			random:   rand.New(rand.NewPCG(r.Seed, uint64(t.record.Rounds)<<32+uint64(i))),
		}
		measurements = append(measurements, m)
		if i > 0 {
			m.typical = time.Since(start) / time.Duration(i)
		}
		if m.pickUp(); !t.record.Done {
			m.do(ctx)
		}
		if err := errors.Join(ctx.Err(), r.recorder.Err()); err != nil {
			return err
		}
	}
	return r.revisit(ctx, measurements)
}
