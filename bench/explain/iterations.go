//go:build linux

package explain

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/importers"
	"github.com/optbench/optbench/stats"
)

// Google Benchmark runs a benchmark for about a fixed time, so its time in an
// execution says nothing. It first calibrates and warms up, in runs that it does
// not report, and then makes its repetitions. Each run has its own setup.
//
// So of an execution's samples, only the last ones in the timing loop count: as
// many as the reported CPU time holds. They divide up that of one iteration.

const (
	// leastFound is the part of the reported time that the timing loop's samples must hold.
	leastFound = 0.5
	// mostDoubt is the part of them that may be in doubt, or on other threads.
	mostDoubt = 0.1
	// Compilers give a few instructions of a loop a line outside it. So up to
	// mostStrays such samples in a row are timed, if that is under strayShare of a repetition.
	mostStrays, strayShare = 3, 0.01
)

// runningOnly gives the command and variables that run one benchmark.
func runningOnly(benchmark string, command cmdline.Command) (cmdline.Command, []string, error) {
	const flag = "--benchmark_filter="
	row := matrix.Row{Benchmarks: matrix.OneBenchmark(benchmark)}
	if command.NeedsShell() || !strings.Contains(command.String(), flag) {
		return command, row.Env(), nil
	}
	// A flag wins over the environment, and the last flag over the others.
	command, err := cmdline.Parse(command.String() + " " + cmdline.Join([]string{flag + string(row.Benchmarks)}))
	return command, row.Env(), err
}

// A report is what Google Benchmark says of one benchmark's repetitions.
type report struct {
	// cpu and elapsed are the mean seconds of an iteration.
	cpu, elapsed float64
	// iterations is 0 if it gave only aggregates.
	iterations           float64
	repetitions, threads int
}

func newReport(benchmark string, repetitions []importers.Repetition) (r report, err error) {
	if slices.Contains(strings.Split(benchmark, "/"), "manual_time") {
		return r, incomparable{errors.New("the benchmark sets its own time, and its samples cannot tell of which code")}
	}
	weights, sums := 0.0, map[results.Unit]float64{}
	for _, each := range repetitions {
		switch {
		case each.Name != benchmark:
			return r, incomparable{fmt.Errorf("the benchmark cannot be run without %s; "+
				"give each benchmark a name of its own, and leave the filter to optbench", each.Name)}
		case each.Error != "":
			return r, errors.New(each.Error)
		}
		weight := max(1, each.Iterations)
		for _, v := range each.Values {
			sums[v.Unit] += weight * v.Value
		}
		weights += weight
		r.iterations += each.Iterations
		r.threads = each.Threads
	}
	r.cpu, r.elapsed = sums[results.CPUTime]/weights, sums[results.Time]/weights
	r.repetitions = len(repetitions)
	return r, nil
}

// A tick is one period of a thread's CPU time.
type tick struct {
	*trace
	process, thread uint32
	// counts says that the benchmark's timer ran, and guessed that only the ticks around it say so.
	counts, guessed bool
}

// ticksOf takes a trace for each sample.
func (s *side) ticksOf(profile *launch.Profile, traces []*trace) (ticks []tick) {
	for i, sample := range profile.Samples {
		t := tick{process: sample.Process, thread: sample.Thread}
		for range sample.Skipped {
			t.trace = s.trace(nil, false, true)
			ticks = append(ticks, t)
		}
		t.trace = traces[i]
		ticks = append(ticks, t)
	}
	return ticks
}

// besideLoop reports whether a trace ends in the machine code of a function with a timing loop.
func (t *trace) besideLoop() bool {
	last := t.frames[len(t.frames)-1]
	return slices.ContainsFunc(t.frames, func(f *frame) bool { return f.phase == untimed && f.code == last.code })
}

// markTimed marks the ticks in a timing loop, and those between two of them that
// have no more than some strays to say otherwise.
func markTimed(ticks []tick, strays int) {
	type gap struct {
		ticks   []*tick
		untimed int
	}
	// A thread has a gap from each timed tick on, until that is known to be a real one.
	gaps := map[uint32]*gap{}
	for i := range ticks {
		t := &ticks[i]
		g := gaps[t.thread]
		switch {
		case t.phase == timed:
			if g != nil {
				for _, between := range g.ticks {
					between.counts, between.guessed = true, between.phase == unknown
				}
			}
			t.counts, gaps[t.thread] = true, new(gap)
		case g == nil:
		case t.phase == paused, t.phase == untimed && (g.untimed == strays || !t.besideLoop()):
			delete(gaps, t.thread)
		case t.phase == untimed:
			g.untimed++
			fallthrough
		default:
			g.ticks = append(g.ticks, t)
		}
	}
}

// reportedTicks picks those of an execution in which the reported repetitions were timed.
func reportedTicks(ticks []tick, period time.Duration, r report) ([]tick, error) {
	reported := r.cpu * r.iterations / period.Seconds()
	markTimed(ticks, min(mostStrays, int(strayShare*reported/float64(r.repetitions))))
	counted := slices.DeleteFunc(slices.Clone(ticks), func(t tick) bool { return !t.counts })
	if len(counted) == 0 || float64(len(counted)) < leastFound*reported {
		return nil, incomparable{errors.New("too few samples were found in the benchmark's timing loop, as when it " +
			"is very short, waits for other threads, is written in a macro, or has no debug information")}
	}
	if float64(onOtherThreads(ticks, r.threads)) > mostDoubt*float64(len(counted)) {
		return nil, incomparable{errors.New("the benchmark has threads of its own, " +
			"whose samples cannot tell whether its timer ran")}
	}
	if r.iterations == 0 {
		// Aggregates are of two repetitions at least, which outlast the calibration.
		reported = float64(len(counted)) / 2
	}
	return counted[len(counted)-min(len(counted), int(reported)+1):], nil
}

// doubtful counts those of an execution's counted ticks in which the timer may not have run.
func doubtful(counted, all []tick, r report) (count int) {
	pauses := slices.ContainsFunc(all, func(t tick) bool { return t.phase == paused })
	if !pauses && r.repetitions == 1 && r.iterations > 0 {
		// Between two ticks of one unbroken run, the timer cannot have stopped.
		return 0
	}
	for _, t := range counted {
		if t.guessed {
			count++
		}
	}
	return count
}

// checkDoubt is for all rounds together, since a short one has too few ticks to judge by.
func (s *side) checkDoubt() error {
	if float64(s.doubtful) > mostDoubt*float64(s.samples) {
		return incomparable{errors.New("much of the benchmark's time is in stacks that cannot be followed, " +
			"or in a kernel that may not be sampled, and could as well belong to its setup or pauses")}
	}
	return nil
}

// onOtherThreads counts the ticks of a benchmark's process on threads that Google Benchmark does not time.
func onOtherThreads(ticks []tick, threads int) (count int) {
	processes, looping := map[uint32]bool{}, map[uint32]bool{}
	for _, t := range ticks {
		if t.counts {
			processes[t.process] = true
			looping[t.thread] = threads > 1
		}
	}
	for _, t := range ticks {
		if processes[t.process] && t.thread != t.process && !looping[t.thread] {
			count++
		}
	}
	return count
}

// checkPauses makes sure that no code which counted as timed may have stopped the timer.
func (s *side) checkPauses() error {
	shared := false
	for _, t := range s.traces {
		shared = shared || slices.ContainsFunc(t.frames, func(f *frame) bool { return f.own && f.sharesTimer })
	}
	for _, name := range s.sources.mentioning(pauseCall) {
		t := s.sources.file(name).timing()
		at := results.Place{File: name, Line: t.macroPause}
		if at.Line == 0 && shared {
			at.Line = t.hiddenPause
		}
		if at.Line > 0 {
			return incomparable{fmt.Errorf("the benchmark may stop its timer at %s, which samples cannot tell; "+
				"call %s and %s in one block of the timing loop", at, pauseCall, resumeCall)}
		}
	}
	return nil
}

// checkRepeated makes sure that what the samples lack of a benchmark's change was spent waiting.
func (p *pair) checkRepeated() error {
	var changes []float64
	for round, r := range p.of.reports {
		changes = append(changes, math.Log(r.elapsed/p.vs.reports[round].elapsed))
	}
	if p.differs() && p.waits() && stats.Median(changes, 0.5).Center/math.Log(p.clock.Ratio.Center) < 0.5 {
		return incomparable{errors.New("the benchmark lacks most of the change when it runs by itself, as built; " +
			"the cause may be in what ran before it")}
	}
	return nil
}

// checkUndeclaredSuite refuses a suite that the matrix takes for a plain program.
func (s *side) checkUndeclaredSuite() error {
	for _, t := range s.traces {
		if slices.ContainsFunc(t.frames, func(f *frame) bool { return f.name == "benchmark::RunSpecifiedBenchmarks" }) {
			return incomparable{errors.New("the program is a Google Benchmark suite, which runs for a fixed time; " +
				"give its workload `metrics: google-benchmark`")}
		}
	}
	return nil
}
