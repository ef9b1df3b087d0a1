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

// A measurement is the tables of a run, with what they share.
type measurement struct {
	out *recording
	// startUp is about the seconds that starting any process takes, or 0 if unknown.
	startUp float64
	// done counts the tables that have had their first visit.
	done int
	// measuring is the time of these tables' rounds and layouts. Setting up is left
	// out, since the first table often does work for the later ones.
	measuring time.Duration
	// lanes is nil if the tables are measured one after another.
	lanes     *race.Lanes
	tables    []*race.LiveTable
	executors map[*race.LiveTable]*executor
}

func newMeasurement(ctx context.Context, out *recording) *measurement {
	c := &measurement{out: out, startUp: startUpTime(ctx, out.session), executors: map[*race.LiveTable]*executor{}}
	if count := out.Run.Lanes; count > 1 {
		c.lanes = newLanes(out.session, count, c.executors)
		out.session.log("measuring up to %d workloads at once", count)
	}
	return c
}

// startUpTime returns the least time, in seconds, that a program which does nothing takes. It returns 0 on failure.
func startUpTime(ctx context.Context, s *Session) float64 {
	log := filepath.Join(s.workspace, "start-up")
	spec := launch.Spec{Args: []string{"true"}, Env: os.Environ(), Dir: s.workspace, Stdout: log, Stderr: log}
	var times []float64
	const attempts = 5
	for range attempts {
		if r, err := s.launcher.Run(ctx, spec); err == nil {
			times = append(times, r.Wall.Seconds())
		}
	}
	if times == nil {
		return 0
	}
	return slices.Min(times)
}

// A tableEnv is what every part of one table's executor needs: the session, the record, the settings and the CPUs.
type tableEnv struct {
	*measurement
	session *Session
	record  *results.Table
	measure matrix.Measure
	// raced is the table as package race sees it.
	raced *race.LiveTable
}

func (c *measurement) newEnv(record *results.Table, measure matrix.Measure) *tableEnv {
	record.StartUp = c.startUp
	return &tableEnv{measurement: c, session: c.out.session, record: record, measure: measure}
}

// addTable adds the table to the measurement, without contenders yet.
func (s *tableEnv) addTable(r runner) *race.LiveTable {
	executor := &executor{tableEnv: s, runner: r}
	s.raced = &race.LiveTable{
		Record:   s.record,
		Executor: executor,
		Rounds:   s.measure.Rounds,
		Budget:   s.measure.Budget,
		Lanes:    s.measure.Lanes,
	}
	s.tables = append(s.tables, s.raced)
	s.executors[s.raced] = executor
	return s.raced
}

// status shows what the table is working on. Left is the least time that the table still needs, or 0 if unknown.
func (s *tableEnv) status(left time.Duration, format string, args ...any) {
	total := len(s.tables)
	if s.done > 0 && left > 0 {
		lanes := max(1, s.out.Run.Lanes)
		timePerTable := s.measuring / time.Duration(s.done*lanes)
		waiting := max(0, total-s.done-lanes)
		left += timePerTable * time.Duration(waiting)
	}
	s.session.Progress.Status(s.record.Name+": "+fmt.Sprintf(format, args...), s.done, total, left)
}

// withdraw takes the table out of its lane, because of a failure that company may have caused.
func (s *tableEnv) withdraw(failure error) {
	s.raced.Unfit = &results.Note{Kind: results.FailedInCompany, Text: workload.AsFailure(failure).Reason}
}

func (s *tableEnv) isWithdrawn() bool { return s.raced.Unfit != nil }

func (s *tableEnv) note(n results.Note) { s.out.note(&s.record.Notes, n) }

// options places an execution on the table's CPUs. Until the table has any, the program may use all that pin allows.
func (s *tableEnv) options() workload.Options {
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

// placement returns the CPUs that the table has had, if any.
func (s *tableEnv) placement() placement { return placement{s.record.CPUs, s.record.LoadCPUs} }

// pin records the table's CPUs, and notes if they are fewer than it needs.
func (s *tableEnv) pin(p placement, d demand) {
	s.record.CPUs, s.record.LoadCPUs = p.cpus, p.loadCPUs
	if slices.Equal(p.cpus, p.loadCPUs) {
		s.note(results.Note{Kind: results.LoadSharesCPU})
	}
	if d.threads > len(p.cpus) {
		s.note(results.Note{Kind: results.SharedCPUs, Count: d.threads})
	}
}

// placeAlone returns the table's CPUs. It chooses them once, for a host that the table has to itself.
func (s *tableEnv) placeAlone(d demand) placement {
	if p := s.placement(); p.cpus != nil {
		return p
	}
	machine := s.session.machine
	return d.alone(machine, func() map[int]float64 { return machine.Busy(busySample) })
}

// observe notes what was odd in an execution, and reports whether the execution counts.
// It does not count if optbench is being interrupted.
func (s *tableEnv) observe(ctx context.Context, e workload.Execution, failure error) bool {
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

// leastTerminationGrace is how long to wait for our own SIGTERM after a program has died of one.
const leastTerminationGrace = 250 * time.Millisecond

// awaitSignal keeps a program from being blamed for a signal that is sent to
// every process of a job in turn, and has yet to reach us.
func (s *tableEnv) awaitSignal(ctx context.Context, failure error) {
	grace := s.session.Grace
	if workload.AsFailure(failure).Signal == syscall.SIGTERM {
		grace = max(grace, leastTerminationGrace)
	}
	select {
	case <-ctx.Done():
	case <-time.After(grace):
	}
}

// inRound adds the round's number to a failure, unless it came in the warm-up.
func (s *tableEnv) inRound(o workload.Options, err error) error {
	if o.Inspect {
		return err
	}
	return fmt.Errorf("in round %d: %w", s.record.Rounds+1, err)
}
