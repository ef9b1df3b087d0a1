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

// A course is the tables of a run, with what they share.
type course struct {
	out *recording
	// startUp is about the seconds that starting any process takes, or 0 if unknown.
	startUp float64
	// done counts the tables that have had their first visit.
	done int
	// measuring is what the rounds and layouts of those took. Setting up is left
	// out, since the first one often does work that the later ones find done.
	measuring time.Duration
	// lanes is nil if the tables are measured one after another.
	lanes     *race.Lanes
	tables    []*race.Table
	executors map[*race.Table]*executor
}

func newCourse(ctx context.Context, out *recording) *course {
	c := &course{out: out, startUp: startUpTime(ctx, out.session), executors: map[*race.Table]*executor{}}
	if count := out.Run.Lanes; count > 1 {
		c.lanes = newLanes(out.session, count, c.executors)
		out.session.log("measuring up to %d workloads at once", count)
	}
	return c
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
	// raced is its table in the race.
	raced *race.Table
}

func (c *course) site(record *results.Workload, measure matrix.Measure) *site {
	record.StartUp = c.startUp
	return &site{course: c, session: c.out.session, record: record, measure: measure}
}

// table adds the site's table to the course, without contenders yet.
func (s *site) table(r runner) *race.Table {
	executor := &executor{site: s, runner: r}
	s.raced = &race.Table{
		Record:   s.record,
		Executor: executor,
		Rounds:   s.measure.Rounds,
		Budget:   s.measure.Budget,
		Lanes:    s.measure.Lanes,
	}
	s.tables, s.executors[s.raced] = append(s.tables, s.raced), executor
	return s.raced
}

// status says what the table's time goes on. It has at least left to go, unless that is 0.
func (s *site) status(left time.Duration, format string, args ...any) {
	total := len(s.tables)
	if s.done > 0 && left > 0 {
		lanes := max(1, s.out.Run.Lanes)
		left += s.measuring / time.Duration(s.done*lanes) * time.Duration(max(0, total-s.done-lanes))
	}
	s.session.Progress.Status(s.record.Name+": "+fmt.Sprintf(format, args...), s.done, total, left)
}

// withdraw takes the table out of its lane, because of a failure that company may have caused.
func (s *site) withdraw(failure error) {
	s.raced.Unfit = &results.Note{Kind: results.FailedInCompany, Text: workload.AsFailure(failure).Reason}
}

func (s *site) isWithdrawn() bool { return s.raced.Unfit != nil }

func (s *site) note(n results.Note) { s.out.note(&s.record.Notes, n) }

// options places an execution on the table's CPUs. Until it has any, the program is free within those that it may have.
func (s *site) options() workload.Options {
	o := workload.Options{CPUs: s.record.CPUs, LoadCPUs: s.record.LoadCPUs, Timeout: s.measure.ExecutionLimit}
	if o.CPUs == nil {
		o.CPUs = s.measure.Pin
	}
	return o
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

// placement gives the CPUs that the table has had, if any.
func (s *site) placement() placement { return placement{s.record.CPUs, s.record.LoadCPUs} }

// pin records the table's CPUs, and notes if they are fewer than it needs.
func (s *site) pin(p placement, d demand) {
	s.record.CPUs, s.record.LoadCPUs = p.cpus, p.loadCPUs
	if slices.Equal(p.cpus, p.loadCPUs) {
		s.note(results.Note{Kind: results.LoadSharesCPU})
	}
	if d.threads > len(p.cpus) {
		s.note(results.Note{Kind: results.SharedCPUs, Count: d.threads})
	}
}

// placeAlone gives the table's CPUs. It chooses them once, for a host that the table has to itself.
func (s *site) placeAlone(d demand) placement {
	if p := s.placement(); p.cpus != nil {
		return p
	}
	machine := s.session.machine
	return d.alone(machine, func() map[int]float64 { return machine.Busy(busySample) })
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
