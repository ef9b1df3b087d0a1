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
	// An execution gives about samplesEach samples, unless they would come
	// faster than shortestPeriod and cost more than a few percent of it.
	samplesEach    = 2000
	shortestPeriod = 200 * time.Microsecond
	// enoughSamples shows code that takes a hundredth of the time.
	enoughSamples = 4000
	// budgetShare is the part of the workload's budget after which sampling
	// settles for the intervals that it has.
	budgetShare = 1.0 / 20
)

// sample executes both builds in shuffled pairs, until the difference is placed.
func (p *pair) sample(ctx context.Context) error {
	var launcher launch.Launcher
	defer launcher.Close()
	for _, s := range p.sides() {
		var err error
		sameSetup := slices.Equal(s.annotated.Program.SetupVariables, p.of.annotated.Program.SetupVariables)
		if s == &p.vs && s.cell.Workload == p.of.cell.Workload && sameSetup {
			s.sandbox = p.of.sandbox
			continue
		}
		tree, program := s.sources.tree, s.annotated.Program
		s.sandbox, err = workload.NewSandbox(ctx, s.workspace, tree, s.cell.Workload, &launcher, program)
		if err != nil {
			return err
		}
		defer s.sandbox.Close()
	}
	machine, err := host.This()
	if err != nil {
		return err
	}
	machine.Vacate(p.table.CPUs)
	defer machine.Vacate(nil)

	s := newSampler(p)
	if err := race.Run(ctx, s.recorder.Run, []*race.Table{s.table}, s, race.WallClock{}, s.recorder); err != nil {
		return err
	}
	if s.err == nil {
		p.tabulate()
	}
	return s.err
}

// A sampler is the executor and the policy of a pair's sampled rounds.
type sampler struct {
	pair     *pair
	recorder *results.Recorder
	table    *race.Table
	sides    map[*race.Contender]*side
	start    time.Time
	// err is the failure that ended the sampling, if any.
	err error
}

func newSampler(p *pair) *sampler {
	s := &sampler{pair: p, recorder: results.InMemory(results.Header{Seed: p.Seed}), sides: map[*race.Contender]*side{}}
	measure := p.of.cell.Workload.Measure
	s.table = &race.Table{
		Record: &results.Workload{Name: p.Workload}, Executor: s, Rounds: measure.Rounds, Budget: measure.Budget,
	}
	s.recorder.Workload(s.table.Record)
	for _, own := range p.sides() {
		c := &race.Contender{Cell: &results.Cell{Workload: p.Workload, Variant: own.variant, Status: results.OK}}
		s.recorder.Cell(c.Cell)
		s.table.Contenders = append(s.table.Contenders, c)
		s.sides[c] = own
	}
	return s
}

func (s *sampler) Open(context.Context) { s.start = time.Now() }

func (s *sampler) Close(context.Context, race.Visit) {}

func (s *sampler) Execute(ctx context.Context, c *race.Contender, r race.Round) []results.Sample {
	p := s.pair
	p.Progress.Status(fmt.Sprintf("%s: sampling, round %d", p.Workload, r.Number+1), 0, 0, 0)
	// Under one period, the timer would stop each execution at the same points.
	jitter := 0.8 + 0.4*rand.New(rand.NewPCG(r.Seed, 0)).Float64()
	period := max(shortestPeriod, p.cpuTime()/samplesEach)
	start := time.Now()
	if err := p.execute(ctx, s.sides[c], time.Duration(float64(period)*jitter)); err != nil {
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

// enough reports whether so many rounds have placed the difference.
func (s *sampler) enough(rounds int) bool {
	p := s.pair
	switch {
	case rounds >= stats.FirstLook && time.Since(s.start).Seconds() > budgetShare*s.table.Budget.Seconds():
		return true
	case rounds <= stats.FirstLook || p.of.samples+p.vs.samples < enoughSamples:
		return false
	case !p.differs():
		return true
	}
	p.tabulate()
	const most, precise = 0.6, 0.25
	placed := math.Abs(p.placed())
	return placed > 0 && placed >= most*math.Abs(p.Sampling.Total.Difference.Center) &&
		math.Abs(p.Functions[0].Difference.Spread()) <= precise
}

// cpuTime is what the slower build has to sample in an execution. For a benchmark
// that is known only once it has run by itself, and 0 until then.
func (p *pair) cpuTime() time.Duration {
	seconds := 0.0
	for _, s := range p.sides() {
		if p.benchmark == "" {
			user, system := s.row.Metric(results.UserTime), s.row.Metric(results.SysTime)
			seconds = max(seconds, user.Median.Center+system.Median.Center)
		} else if s.reports != nil {
			seconds = max(seconds, s.reports[0].cpu*s.reports[0].iterations)
		}
	}
	return time.Duration(seconds * float64(time.Second))
}

// execute samples one side once.
func (p *pair) execute(ctx context.Context, s *side, period time.Duration) (err error) {
	command := s.command
	o := workload.Options{CPUs: p.table.CPUs, LoadCPUs: p.table.LoadCPUs, SamplePeriod: period}
	if p.benchmark != "" {
		if command, o.Env, err = runningOnly(p.benchmark, command); err != nil {
			return err
		}
	}
	e, err := s.sandbox.Execute(ctx, s.annotated.Program, command, o)
	if err != nil {
		return err
	}
	profile := e.Profile
	traces := make([]*trace, len(profile.Samples))
	for i, sample := range profile.Samples {
		chain, cut := s.unwind(sample, profile.Spaces[sample.Space])
		traces[i] = s.trace(chain, cut, sample.InKernel)
	}
	var times map[*trace]float64
	if p.benchmark == "" {
		times = s.executionTimes(e, traces, period)
	} else if times, err = s.benchmarkTimes(p.benchmark, s.ticksOf(profile, traces), period); err != nil {
		return err
	}
	for t, seconds := range times {
		t.time += seconds
	}
	// Those of a benchmark's setup are no part of the comparison.
	maps.DeleteFunc(s.traces, func(_ traceID, t *trace) bool { return t.time == 0 && p.benchmark != "" })
	s.executions = append(s.executions, times)
	s.userOnly = profile.UserOnly
	s.lost += profile.Lost
	s.periods += period
	p.waited += e.Waits
	p.preempted += e.Switches - e.Waits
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
		times[s.trace(nil, false, true)] += max(0, min(e.Sys.Seconds(), (e.User+e.Sys).Seconds()-sampled))
	}
	return times
}

// benchmarkTimes divides that of one iteration of the benchmark that has just run.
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
