//go:build linux

package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/bench/race"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// A course is the tables of a run, as its progress line sees them.
type course struct {
	out *recording
	// startUp is about the seconds that starting any process takes, or 0 if unknown.
	startUp float64
	// total counts the tables, and done those that have had their first visit.
	total, done int
	// measuring is what the rounds and layouts of those took. Setting up is left
	// out, since the first one often does work that the later ones find done.
	measuring time.Duration
}

func newCourse(ctx context.Context, out *recording, tables int) *course {
	return &course{out: out, startUp: startUpTime(ctx, out.session), total: tables}
}

func startUpTime(ctx context.Context, s *Session) float64 {
	log := filepath.Join(s.workspace, "start-up")
	spec := launch.Spec{Args: []string{"true"}, Env: os.Environ(), Dir: s.workspace, Stdout: log, Stderr: log}
	var times []float64
	for range 5 {
		if r, err := s.launcher.Run(ctx, spec); err == nil {
			times = append(times, r.Wall.Seconds())
		}
	}
	if times == nil {
		return 0
	}
	return slices.Min(times)
}

// A site is the place of one table in a run: its record, its settings and its CPUs.
type site struct {
	*course
	session *Session
	record  *results.Workload
	measure matrix.Measure
}

func (c *course) site(record *results.Workload, measure matrix.Measure) *site {
	record.StartUp = c.startUp
	return &site{c, c.out.session, record, measure}
}

// table gives the site's table, without contenders yet.
func (s *site) table(r runner) *race.Table {
	executor := &executor{site: s, runner: r}
	return &race.Table{Record: s.record, Executor: executor, Rounds: s.measure.Rounds, Budget: s.measure.Budget}
}

// status says what the table's time goes on. It has at least left to go, unless that is 0.
func (s *site) status(left time.Duration, format string, args ...any) {
	if s.done > 0 && left > 0 {
		left += s.measuring / time.Duration(s.done) * time.Duration(max(0, s.total-s.done-1))
	}
	s.session.Progress.Status(s.record.Name+": "+fmt.Sprintf(format, args...), s.done, s.total, left)
}

func (s *site) note(n results.Note) { s.out.note(&s.record.Notes, n) }

// options places an execution on the table's CPUs.
func (s *site) options() workload.Options {
	return workload.Options{CPUs: s.record.CPUs, LoadCPUs: s.record.LoadCPUs, Timeout: s.measure.ExecutionLimit}
}

// checkHost makes sure that this host has the CPUs and the counters of a measure.
func checkHost(measure matrix.Measure) error {
	machine, err := host.This()
	if err != nil {
		return err
	}
	_, err = machine.Usable(measure.Pin, measure.CPUs)
	return errors.Join(err, checkCounters(measure.Counters))
}

// pin chooses the table's CPUs, once, given how many threads its program keeps
// busy. A server's load gets the rest.
func (s *site) pin(threads int, isServer bool) {
	if s.record.CPUs == nil {
		s.chooseCPUs(threads, isServer)
	}
	if threads > len(s.record.CPUs) {
		s.note(results.Note{Kind: results.SharedCPUs, Count: threads})
	}
}

func (s *site) chooseCPUs(threads int, isServer bool) {
	machine := s.session.machine
	// The experiment has checked these.
	usable, _ := machine.Usable(s.measure.Pin, s.measure.CPUs)
	count := s.measure.CPUs
	if count == 0 && isServer {
		count = max(1, min(threads, len(usable)-1))
	} else if count == 0 {
		count = max(1, threads)
	}
	var busy map[int]float64
	if count < len(usable) {
		busy = machine.Busy(30 * time.Millisecond)
	}
	cpus := machine.Choose(usable, count, busy)
	s.record.CPUs = cpus
	if !isServer {
		return
	}
	s.record.LoadCPUs = slices.DeleteFunc(
		slices.Clone(usable),
		func(cpu int) bool { return slices.Contains(cpus, cpu) },
	)
	if len(s.record.LoadCPUs) == 0 {
		s.record.LoadCPUs = cpus
		s.note(results.Note{Kind: results.LoadSharesCPU})
	}
}

// observe notes what was odd in an execution, and reports whether it stands. It
// does not if we are being interrupted.
func (s *site) observe(ctx context.Context, e workload.Execution, failure error) bool {
	if failure != nil {
		s.awaitSignal(ctx, failure)
	}
	if ctx.Err() != nil {
		return false
	}
	if e.Killed {
		s.note(results.Note{Kind: results.ServerKilled})
	}
	if e.Orphans {
		s.note(results.Note{Kind: results.Orphans})
	}
	return true
}

// awaitSignal keeps a program from being blamed for a signal that is sent to
// every process of a job in turn, and has yet to reach us.
func (s *site) awaitSignal(ctx context.Context, failure error) {
	grace := s.session.Grace
	if workload.AsFailure(failure).Signal == syscall.SIGTERM {
		grace = max(grace, 250*time.Millisecond)
	}
	select {
	case <-ctx.Done():
	case <-time.After(grace):
	}
}

// inRound says when a failure came, unless that was in the warm-up.
func (s *site) inRound(o workload.Options, err error) error {
	if o.Inspect {
		return err
	}
	return fmt.Errorf("in round %d: %w", s.record.Rounds+1, err)
}
