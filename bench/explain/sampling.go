//go:build linux

package explain

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/bench/race"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/results/importers"
	"github.com/optbench/optbench/stats"
)

const (
	// An execution yields about samplesEach samples, but they never come faster than shortestPeriod, at which they
	// already cost a few percent of its time.
	samplesEach    = 2000
	shortestPeriod = 200 * time.Microsecond
	// mostJitter is the part by which a round's period may be longer or shorter.
	mostJitter = 0.2
	// enoughSamples shows code that takes a hundredth of the time.
	enoughSamples = 4000
	// budgetShare is the part of the workload's budget after which sampling settles for the intervals that it has.
	budgetShare = 1.0 / 20
	// Sampling can stop early once the functions that clearly moved have enoughAttributed of the difference,
	// and the relative spread of the first function's interval is at most preciseEnough.
	enoughAttributed, preciseEnough = 0.6, 0.25
)

// A sampler executes two builds in shuffled pairs and samples them. It is the executor and the policy of its rounds.
type sampler struct {
	session *bench.Session
	timing  *measurement
	of, vs  *side

	recorder *results.Recorder
	table    *race.LiveTable
	sides    map[*race.Contender]*side
	start    time.Time
	// err is the failure that ended the sampling, if any.
	err error
}

func newSampler(session *bench.Session, m *measurement, of, vs *side) *sampler {
	s := &sampler{session: session, timing: m, of: of, vs: vs, sides: map[*race.Contender]*side{}}
	s.recorder = results.InMemory(results.Header{Seed: session.Seed})
	measure := of.cell.Workload.Measure
	s.table = &race.LiveTable{
		Record: &results.Table{Name: m.name()}, Executor: s, Rounds: measure.Rounds, Budget: measure.Budget,
	}
	s.recorder.Table(s.table.Record)
	for _, each := range []*side{of, vs} {
		c := &race.Contender{Cell: &results.Cell{Workload: m.name(), Variant: each.variant, Status: results.OK}}
		s.recorder.Cell(c.Cell)
		s.table.Contenders = append(s.table.Contenders, c)
		s.sides[c] = each
	}
	return s
}

// run samples until the difference is attributed to functions, or the budget is spent.
func (s *sampler) run(ctx context.Context) error {
	var launcher launch.Launcher
	defer launcher.Close()
	if err := s.of.openSandbox(ctx, &launcher); err != nil {
		return err
	}
	defer s.of.sandbox.Close()
	sameSetup := slices.Equal(s.of.annotated.Program.SetupVariables, s.vs.annotated.Program.SetupVariables)
	if s.of.cell.Workload == s.vs.cell.Workload && sameSetup {
		s.vs.sandbox = s.of.sandbox
	} else {
		if err := s.vs.openSandbox(ctx, &launcher); err != nil {
			return err
		}
		defer s.vs.sandbox.Close()
	}

	machine, err := host.This()
	if err != nil {
		return err
	}
	machine.Vacate(s.timing.table.CPUs)
	defer machine.Vacate(nil)
	if err := race.Run(ctx, s.recorder.Run, []*race.LiveTable{s.table}, s, race.WallClock{}, s.recorder); err != nil {
		return err
	}
	return s.err
}

func (s *side) openSandbox(ctx context.Context, launcher *launch.Launcher) (err error) {
	program := s.annotated.Program
	s.sandbox, err = workload.NewSandbox(ctx, s.workspace, s.sources.Tree, s.cell.Workload, launcher, program)
	return err
}

func (s *sampler) Open(context.Context) { s.start = time.Now() }

func (s *sampler) Close(context.Context, race.Visit) {}

func (s *sampler) Execute(ctx context.Context, c *race.Contender, r race.Round) []results.Sample {
	s.session.Progress.Status(fmt.Sprintf("%s: sampling, round %d", s.timing.name(), r.Number+1), 0, 0, 0)
	// With a fixed period, the timer would interrupt every execution at the same points.
	jitter := 1 - mostJitter + 2*mostJitter*rand.New(rand.NewPCG(r.Seed, 0)).Float64()
	period := max(shortestPeriod, s.cpuTime()/samplesEach)
	start := time.Now()
	if err := s.sampleOnce(ctx, s.sides[c], time.Duration(float64(period)*jitter)); err != nil {
		s.err = fmt.Errorf("%s: %w", c.Cell.Variant, err)
		for other := range s.sides {
			other.Cell.Status = results.Failed
		}
		return nil
	}
	return []results.Sample{
		{Cell: c.Cell, Values: []results.Value{{Unit: results.Time, Value: time.Since(start).Seconds()}}},
	}
}

func (s *sampler) Needs(*results.Run) []compare.Need {
	w := s.table.Record
	if w.Done || s.enough(w.Rounds) {
		return nil
	}
	return []compare.Need{{Table: w, Cell: w.Cells[0], Against: w.Cells[1].Variant}}
}

// enough reports whether sampling can stop after so many rounds.
func (s *sampler) enough(rounds int) bool {
	switch {
	case rounds >= stats.FirstLook && time.Since(s.start).Seconds() > budgetShare*s.table.Budget.Seconds():
		return true
	case rounds <= stats.FirstLook || s.of.samples+s.vs.samples < enoughSamples:
		return false
	case !s.timing.differs():
		return true
	}
	b := newBreakdown(s.timing, s.of, s.vs)
	attributed := math.Abs(b.attributed())
	if attributed == 0 || attributed < enoughAttributed*math.Abs(b.sampling.Total.Difference.Center) {
		return false
	}
	return math.Abs(b.functions[0].Difference.Spread()) <= preciseEnough
}

// cpuTime returns the CPU time that the slower build has to sample in one execution.
// For a benchmark it returns 0 until the benchmark has run by itself.
func (s *sampler) cpuTime() time.Duration {
	seconds := 0.0
	for _, each := range s.sides {
		if s.timing.benchmark == "" {
			row := rowOf(s.timing.table, each.variant)
			user, system := row.Metric(results.UserTime), row.Metric(results.SysTime)
			seconds = max(seconds, user.Median.Center+system.Median.Center)
		} else if each.reports != nil {
			seconds = max(seconds, each.reports[0].cpu*each.reports[0].iterations)
		}
	}
	return time.Duration(seconds * float64(time.Second))
}

// sampleOnce executes one build, and adds the samples to it.
func (s *sampler) sampleOnce(ctx context.Context, target *side, period time.Duration) (err error) {
	benchmark := s.timing.benchmark
	command := target.command
	o := workload.Options{CPUs: s.timing.table.CPUs, LoadCPUs: s.timing.table.LoadCPUs, SamplePeriod: period}
	if benchmark != "" {
		command, o.Env, err = runningOnly(benchmark, command)
		if err != nil {
			return err
		}
	}
	e, err := target.sandbox.Execute(ctx, target.annotated.Program, command, o)
	if err != nil {
		return err
	}
	return target.record(e, benchmark, period)
}

// record adds the samples of an execution, which ran one benchmark unless benchmark is empty.
func (s *side) record(e workload.Execution, benchmark string, period time.Duration) (err error) {
	profile := e.Profile
	traces := make([]*trace, len(profile.Samples))
	for i, sample := range profile.Samples {
		chain, cut := s.unwind(sample, profile.Spaces[sample.Space])
		traces[i] = s.trace(chain, cut, sample.InKernel)
	}
	var times map[*trace]float64
	if benchmark == "" {
		times = s.executionTimes(e, traces, period)
	} else {
		times, err = s.benchmarkTimes(benchmark, s.ticksOf(profile, traces), period)
		if err != nil {
			return err
		}
	}
	for t, seconds := range times {
		t.time += seconds
	}
	if benchmark != "" {
		// The traces of a benchmark's setup are no part of the comparison.
		maps.DeleteFunc(s.traces, func(_ traceID, t *trace) bool { return t.time == 0 })
	}
	s.executions = append(s.executions, times)
	s.userOnly = profile.UserOnly
	s.lost += profile.Lost
	s.periods += period
	s.waited += e.Waits
	s.preempted += e.Switches - e.Waits
	return nil
}

// executionTimes divides the CPU time of a whole execution among the traces of its samples.
func (s *side) executionTimes(e workload.Execution, traces []*trace, period time.Duration) map[*trace]float64 {
	s.samples += len(traces)
	times := map[*trace]float64{}
	sampled := period.Seconds() * float64(len(traces)+e.Profile.Lost)
	for _, t := range traces {
		times[t] += sampled / float64(len(traces))
	}
	if e.Profile.UserOnly {
		// What the samples lack is the kernel's time, and any ticks that a busy host dropped.
		unsampled := (e.User + e.Sys).Seconds() - sampled
		times[s.kernelTrace()] += max(0, min(e.Sys.Seconds(), unsampled))
	}
	return times
}

// benchmarkTimes divides the CPU time of one iteration among traces, for the benchmark that has just run.
func (s *side) benchmarkTimes(benchmark string, ticks []tick, period time.Duration) (map[*trace]float64, error) {
	repetitions, err := importers.GoogleBenchmarkRepetitions(s.sandbox.Output())
	if err != nil {
		return nil, err
	}
	r, err := newReport(benchmark, repetitions)
	if err != nil {
		return nil, err
	}
	s.reports = append(s.reports, r)
	counted, err := reportedTicks(ticks, period, r)
	if err != nil {
		return nil, err
	}
	s.samples += len(counted)
	s.doubtful += doubtful(counted, ticks, r)
	times := map[*trace]float64{}
	for _, t := range counted {
		times[t.trace] += r.cpu / float64(len(counted))
	}
	return times, nil
}
