//go:build linux

package explain

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/results"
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
		if s == &p.vs && s.cell.Workload == p.of.cell.Workload {
			s.sandbox = p.of.sandbox
			continue
		}
		if s.sandbox, err = workload.NewSandbox(
			ctx,
			s.workspace,
			s.sources.tree,
			s.cell.Workload,
			&launcher,
			s.annotated.Program,
		); err != nil {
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

	random, start := rand.New(rand.NewPCG(p.Seed, 1)), time.Now()
	period := max(shortestPeriod, p.cpuTime()/samplesEach)
	for rounds := 0; !p.sampledEnough(rounds, time.Since(start)); rounds++ {
		p.Progress.Status(fmt.Sprintf("%s: sampling, round %d", p.Workload, rounds+1), 0, 1, 0)
		for _, i := range random.Perm(2) {
			// Under one period, the timer would stop each execution at the same points.
			if err := p.execute(
				ctx,
				p.sides()[i],
				time.Duration(float64(period)*(0.8+0.4*random.Float64())),
			); err != nil {
				return fmt.Errorf("%s: %w", p.sides()[i].variant, err)
			}
		}
	}
	p.tabulate()
	return nil
}

// cpuTime is that of the slower build's execution.
func (p *pair) cpuTime() time.Duration {
	seconds := 0.0
	for _, s := range p.sides() {
		seconds = max(
			seconds,
			s.row.Metrics[results.UserTime].Median.Center+s.row.Metrics[results.SysTime].Median.Center,
		)
	}
	return time.Duration(seconds * float64(time.Second))
}

func (p *pair) sampledEnough(rounds int, spent time.Duration) bool {
	measure := p.of.cell.Workload.Measure
	switch {
	case measure.Rounds > 0:
		return rounds >= measure.Rounds
	case rounds == 0:
		return false
	case rounds >= stats.MaxRounds,
		spent > measure.Budget,
		rounds >= stats.FirstLook && spent.Seconds() > budgetShare*measure.Budget.Seconds():
		return true
	case rounds <= stats.FirstLook || !stats.IsLook(rounds) || p.of.samples+p.vs.samples < enoughSamples:
		return false
	case !p.differs():
		return true
	}
	p.tabulate()
	placed := p.placed()
	const most, precise = 0.6, 0.25
	return placed != 0 && math.Abs(placed) >= most*math.Abs(p.Sampling.Total.Difference.Center) &&
		math.Abs(p.Functions[0].Difference.Spread()) <= precise
}

func (p *pair) execute(ctx context.Context, s *side, period time.Duration) error {
	e, err := s.sandbox.Execute(
		ctx,
		s.annotated.Program,
		s.command,
		workload.Options{CPUs: p.table.CPUs, LoadCPUs: p.table.LoadCPUs, SamplePeriod: period},
	)
	if err != nil {
		return err
	}
	profile, times := e.Profile, map[*trace]float64{}
	sampled := period.Seconds() * float64(len(profile.Samples)+profile.Lost)
	for _, sample := range profile.Samples {
		chain, cut := s.unwind(sample, profile.Spaces[sample.Space])
		times[s.trace(chain, cut, sample.InKernel)] += sampled / float64(len(profile.Samples))
	}
	if profile.UserOnly {
		// What the samples lack is the kernel's time, and any ticks that a busy host dropped.
		times[s.trace(nil, false, true)] += max(0, min(e.Sys.Seconds(), (e.User+e.Sys).Seconds()-sampled))
	}
	for t, seconds := range times {
		t.time += seconds
	}
	s.userOnly, s.executions = profile.UserOnly, append(s.executions, times)
	p.waited, p.preempted = p.waited+e.Waits, p.preempted+e.Switches-e.Waits
	s.samples, s.lost, s.periods = s.samples+len(profile.Samples), s.lost+profile.Lost, s.periods+period
	return nil
}
