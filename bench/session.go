//go:build linux

// Package bench carries out experiments on this host. A [Session] builds what an
// [Experiment] needs, has package race measure it, and returns the run.
package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/optbench/optbench/bench/build"
	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/bench/race"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// Progress is told what a session is doing. It is not called during a timed execution, except from another lane.
type Progress interface {
	// Log reports something that is worth a line of its own.
	Log(line string)
	// Status says what the session is working on now. Total is 0 if there is nothing
	// to count, and left is an estimate, or 0 if there is none.
	Status(text string, done, total int, left time.Duration)
}

// Options say where and how a session works.
type Options struct {
	// Store and Matrix are nil for a session of plain commands.
	Store  *cache.Store
	Matrix *matrix.Matrix
	// Omit holds paths that are no part of any workload's files.
	Omit []string
	// Jobs is how many build tools may run at once; 0 is one for each CPU.
	Jobs int
	// Seed decides the order of rounds, and the layouts.
	Seed     uint64
	Version  string
	Progress Progress
	// Quiet keeps what each run did out of the log, for a search that makes many.
	Quiet bool
	// Grace is how long a failed execution waits to see whether we are being ended too.
	Grace time.Duration
}

// A Session holds what the runs of one command share: the host, the cache, the
// builder and the launcher.
type Session struct {
	Options
	// Builder is nil for a session of plain commands.
	Builder *build.Builder

	machine  *host.Machine
	launcher launch.Launcher
	secrets  redactor
	// workspace is a private folder, which removeWorkspace deletes.
	workspace       string
	removeWorkspace func() error
	// runs counts the runs so far, so that each has a seed of its own.
	runs uint64
}

// Open starts a session, which must be closed.
func Open(o Options) (*Session, error) {
	machine, err := host.This()
	if err != nil {
		return nil, err
	}
	o.Jobs = cmp.Or(o.Jobs, len(machine.Allowed))
	s := &Session{Options: o, machine: machine, secrets: newRedactor(o.Matrix)}
	return s, s.openWorkspace()
}

func (s *Session) openWorkspace() error {
	s.removeWorkspace = func() error { return nil }
	if s.Store == nil {
		dir, err := os.MkdirTemp("", "optbench")
		s.workspace = dir
		s.removeWorkspace = func() error { return os.RemoveAll(dir) }
		return err
	}
	workspace, err := s.Store.NewWorkspace()
	if err != nil {
		return fmt.Errorf("cannot use the cache: %w", err)
	}
	s.workspace = workspace.Dir
	s.removeWorkspace = workspace.Remove
	s.Builder = build.New(build.Options{
		Store: s.Store, Workspace: workspace.Dir, Jobs: s.Jobs, Matrix: s.Matrix, Omit: s.Omit,
	})
	return nil
}

// Close ends the session's processes, and deletes its files.
func (s *Session) Close() {
	s.launcher.Close()
	if s.Builder != nil {
		s.Builder.Close()
	}
	// The cache clears away what is left.
	_ = s.removeWorkspace()
}

// Refresh forgets what the session has read of sources and tools, which have changed.
func (s *Session) Refresh() error {
	s.Close()
	return s.openWorkspace()
}

// Locked does something once the host is free for that activity.
func (s *Session) Locked(ctx context.Context, a host.Activity, do func(context.Context) error) error {
	unlock, err := host.Lock(ctx, a, func(holder string) {
		waiting := "waiting for another optbench on this host"
		if holder != "" {
			waiting += " (" + holder + ")"
		}
		s.Progress.Log(waiting)
		s.Progress.Status(waiting, 0, 0, 0)
	})
	if err != nil {
		return err
	}
	defer unlock()
	return do(ctx)
}

// Redact puts $NAME in place of the environment's values in text, as runs do.
func (s *Session) Redact(text string) string { return s.secrets.hide(text) }

func (s *Session) log(format string, args ...any) {
	if !s.Quiet {
		s.Progress.Log(s.Redact(fmt.Sprintf(format, args...)))
	}
}

// An Experiment is something to measure: [Cells] or [Commands].
type Experiment interface {
	// Check makes sure that this host has the CPUs and counters that it asks for.
	Check() error
	// Units lists all that it could measure.
	Units() []results.Unit

	// describe adds to a header what the experiment is made of.
	describe(ctx context.Context, s *Session, h *results.Header) error
	// declare records its tables and their cells, so that the run shows what it
	// never reached, and returns what builds and measures them.
	declare(r *recording) preparation
	policy() race.Policy
}

// A preparation is a declared experiment.
type preparation interface {
	// build makes its programs, while other sessions may be building too.
	build(ctx context.Context) error
	// measurement returns its tables, ready for the race. It is called once the host is quiet.
	measurement(ctx context.Context) (*measurement, error)
}

// Measure builds and measures an experiment. The run is nil only if it could not
// begin. If ctx ends first, the run and the sink hold every finished round.
func (s *Session) Measure(ctx context.Context, e Experiment, sink Sink) (*results.Run, error) {
	now := time.Now()
	h := results.Header{
		ID: results.NewID(now), Started: now.UTC().Truncate(time.Second), Version: s.Version,
		Seed: s.Seed + s.runs, Host: s.machine.Describe(),
	}
	s.runs++
	if err := cmp.Or(e.Check(), e.describe(ctx, s, &h)); err != nil {
		return nil, err
	}
	recorder, err := sink.open(s, h)
	if err != nil {
		return nil, err
	}
	if !recorder.Run.Finished {
		err = s.complete(ctx, e, &recording{recorder, s})
	}
	if errStore := recorder.Close(); errStore != nil {
		err = fmt.Errorf("cannot store results: %w", errStore)
	}
	return recorder.Run, err
}

func (s *Session) complete(ctx context.Context, e Experiment, r *recording) error {
	p := e.declare(r)
	if err := errors.Join(r.Err(), p.build(ctx)); err != nil {
		return err
	}
	if !hasCellToMeasure(r.Run) {
		r.Finish()
		return nil
	}
	return s.Locked(ctx, host.Measuring, func(ctx context.Context) error {
		m, err := p.measurement(ctx)
		if err != nil {
			return err
		}
		if err := m.lanes.Run(ctx, r.Run, m.tables, e.policy(), race.WallClock{}, r); err != nil {
			return err
		}
		r.Finish()
		return nil
	})
}

func hasCellToMeasure(run *results.Run) bool {
	return slices.ContainsFunc(run.Tables, func(w *results.Table) bool {
		return slices.ContainsFunc(w.Cells, func(c *results.Cell) bool { return c.Status == results.OK })
	})
}
