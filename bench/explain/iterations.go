//go:build linux

package explain

import (
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/optbench/optbench/bench/explain/source"
	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/importers"
)

// Google Benchmark runs a benchmark for about a fixed time, so its time in an
// execution says nothing. It first calibrates and warms up, in runs that it does
// not report, and then makes its repetitions. Each run has its own setup.
//
// So only the last samples in the timing loop count, as many as fit into the
// reported CPU time. The CPU time of one iteration is divided among them.

const (
	// leastFound is the part of the reported time that the timing loop's samples must hold.
	leastFound = 0.5
	// mostDoubt is the part of those samples that may be in doubt, or on other threads.
	mostDoubt = 0.1
	// Compilers attribute a few instructions of a loop to a line outside it. So up to mostStrays such samples in a row
	// count as timed, if they are less than strayShare of a repetition.
	mostStrays, strayShare = 3, 0.01
)

// runningOnly returns the command and variables that run one benchmark.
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
	// iterations is 0 if only aggregates were reported.
	iterations           float64
	repetitions, threads int
}

func newReport(benchmark string, repetitions []importers.Repetition) (r report, err error) {
	if slices.Contains(strings.Split(benchmark, "/"), "manual_time") {
		return r, incomparable{Kind: results.ManualTime}
	}
	weights := 0.0
	sums := map[results.Unit]float64{}
	for _, each := range repetitions {
		switch {
		case each.Name != benchmark:
			return r, incomparable{Kind: results.RunsWithOther, Name: each.Name}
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
	r.cpu = sums[results.CPUTime] / weights
	r.elapsed = sums[results.Time] / weights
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

// ticksOf returns the ticks of a profile, given the trace of each of its samples.
// The periods in which no sample was taken were spent in the kernel.
func (s *side) ticksOf(profile *launch.Profile, traces []*trace) (ticks []tick) {
	for i, sample := range profile.Samples {
		t := tick{process: sample.Process, thread: sample.Thread}
		for range sample.Skipped {
			t.trace = s.kernelTrace()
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
	return slices.ContainsFunc(t.frames, func(f *frame) bool {
		return f.phase == source.Untimed && f.code == last.code
	})
}

// A gap holds a thread's ticks since its last tick in a timing loop.
type gap struct {
	ticks []*tick
	// strays counts the ticks that seem to be just outside the loop.
	strays int
}

// extend adds a tick that is not in a timing loop. It returns false if the tick shows that the timer has stopped.
func (g *gap) extend(t *tick, allowedStrays int) bool {
	if t.phase == source.Paused {
		return false
	}
	if t.phase == source.Untimed {
		if g.strays == allowedStrays || !t.besideLoop() {
			return false
		}
		g.strays++
	}
	g.ticks = append(g.ticks, t)
	return true
}

// markTimed marks the ticks in a timing loop. It also marks the ticks between two of them, unless one of those
// shows that the timer has stopped.
func markTimed(ticks []tick, allowedStrays int) {
	gaps := map[uint32]*gap{}
	for i := range ticks {
		t := &ticks[i]
		g := gaps[t.thread]
		if t.phase != source.Timed {
			if g != nil && !g.extend(t, allowedStrays) {
				delete(gaps, t.thread)
			}
			continue
		}
		if g != nil {
			for _, between := range g.ticks {
				between.counts = true
				between.guessed = between.phase == source.Unknown
			}
		}
		t.counts = true
		gaps[t.thread] = new(gap)
	}
}

// reportedTicks returns the ticks of an execution during which the reported repetitions were timed.
func reportedTicks(ticks []tick, period time.Duration, r report) ([]tick, error) {
	reported := r.cpu * r.iterations / period.Seconds()
	markTimed(ticks, min(mostStrays, int(strayShare*reported/float64(r.repetitions))))
	counted := slices.DeleteFunc(slices.Clone(ticks), func(t tick) bool { return !t.counts })
	if len(counted) == 0 || float64(len(counted)) < leastFound*reported {
		return nil, incomparable{Kind: results.TimingLoopMissed}
	}
	if float64(onOtherThreads(ticks, r.threads)) > mostDoubt*float64(len(counted)) {
		return nil, incomparable{Kind: results.UntimedThreads}
	}
	if r.iterations == 0 {
		// Aggregates come from at least two repetitions, which together outlast the calibration.
		reported = float64(len(counted)) / 2
	}
	kept := min(len(counted), int(reported)+1)
	return counted[len(counted)-kept:], nil
}

// doubtful returns the number of counted ticks during which the timer may not have run.
func doubtful(counted, all []tick, r report) (count int) {
	pauses := slices.ContainsFunc(all, func(t tick) bool { return t.phase == source.Paused })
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

// checkDoubt refuses a benchmark with too many doubtful samples. It judges all rounds together, since one short round
// has too few ticks to judge by.
func checkDoubt(s *side) error {
	if float64(s.doubtful) > mostDoubt*float64(s.samples) {
		return incomparable{Kind: results.TimerInDoubt}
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
func checkPauses(s *side) error {
	shared := s.anyFrame(func(f *frame) bool { return f.own && f.sharesTimer })
	if at, found := s.sources.UntrackedPause(shared); found {
		return incomparable{Kind: results.UntrackedPause, Place: at}
	}
	return nil
}

// checkReproduced refuses a benchmark whose change is missing from both the CPU time and the elapsed time of the
// sampled rounds. If it is missing only from the CPU time, the benchmark waits.
func checkReproduced(b *breakdown) error {
	if !b.offCPU() {
		return nil
	}
	var logs []float64
	for round, r := range b.profiles.of.reports {
		logs = append(logs, math.Log(r.elapsed/b.profiles.vs.reports[round].elapsed))
	}
	if median(logs)/math.Log(b.timing.clock.ratio.Center) < half {
		return incomparable{Kind: results.NotReproduced}
	}
	return nil
}

// checkUndeclaredSuite refuses a suite that the matrix takes for a plain program.
func checkUndeclaredSuite(s *side) error {
	if s.anyFrame(func(f *frame) bool { return f.name == "benchmark::RunSpecifiedBenchmarks" }) {
		return incomparable{Kind: results.UndeclaredSuite}
	}
	return nil
}
