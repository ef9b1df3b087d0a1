//go:build linux

package main

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/optbench/optbench/stats"
)

//go:embed tuner.py
var peerTuner string

// A tunable is a program to tune. None of them has shaped tune's prior.
type tunable struct {
	name, dir string
	// workload is its entry in a matrix. A peer builds it with build, from the flags in $TUNED, and runs it with run.
	workload, build, run string
	time                 time.Duration
}

var tunedCorpus = []string{"compressor", "json-parser", "regex", "hash-table", "shortest-path", "interpreter"}

func (l lab) corpusTunable(name string) tunable {
	s := tunable{name: name, dir: filepath.Join(l.dir, name), workload: "corpus:" + name, time: time.Minute}
	w := copyProgram(name, s.dir)
	s.build = "gcc $TUNED " + strings.Join(w.Sources, " ") + " -o trial " + w.Libs
	s.run = strings.Replace(w.Run, "$BIN", "./trial", 1)
	return s
}

// projectTunable gives a project the time of 20 of its builds at -O3.
func (l lab) projectTunable(p project) tunable {
	s := tunable{name: p.name, dir: filepath.Join(l.dir, p.name)}
	p.unpack(filepath.Join(s.dir, "source"))
	write(s.dir, "source/other", p.otherInput())
	train := strings.Replace(p.args, "input", "other", 1)
	s.workload = strings.TrimSuffix(p.workload("source"), "}") + ", train: [$BIN " + train + "]}"
	// The flags must come last to win over the project's own.
	for _, name := range []string{"cc", "gcc"} {
		write(s.dir, "wrappers/"+name, "#!/bin/sh\nexec /usr/bin/gcc \"$@\" $TUNED\n")
		check(os.Chmod(filepath.Join(s.dir, "wrappers", name), 0o755))
	}
	s.build = fmt.Sprintf(`rm -rf trial; cp -r source trial; cd trial; export PATH=%s/wrappers:$PATH JOBS=%d; %s`,
		s.dir, runtime.NumCPU(), p.build)
	s.run = "trial/" + p.binary + " " + strings.Replace(p.args, "input", "source/input", 1)
	s.time = time.Duration(20 * run(s.dir, "env", "TUNED=-O3", "sh", "-c", s.build).seconds * float64(time.Second))
	return s
}

// tuned is what a tuner gave, with what the judge made of it.
type tuned struct {
	Flags         string
	Ratio, Lo, Hi float64
	Verdict       stats.Verdict
	Candidates    int
	Shares        []struct{ Flags string }
	Workloads     []struct{ N int }
	// timeShare is the wall time over what was given, and judged the judge's ratio to -O3.
	timeShare, judged float64
}

func (l lab) tune(dir string, limit time.Duration, seed int, options ...string) tuned {
	// Each search starts with an empty cache, as a peer does.
	check(os.RemoveAll(l.cache()))
	args := []string{"optbench", "tune", "--format", "json", "--cache", l.cache(), "--results", l.results()}
	c := run(dir, slices.Concat(args, []string{"--time", limit.String(), "--seed", strconv.Itoa(seed)}, options)...)
	var report struct{ Tuned tuned }
	check(json.Unmarshal([]byte(c.output), &report))
	report.Tuned.timeShare = c.seconds / limit.Seconds()
	return report.Tuned
}

func (s tunable) tuneByPeer(method string, seed int) (t tuned) {
	seconds := strconv.Itoa(int(s.time.Seconds()))
	// Debian's python3-optuna is for its own Python.
	c := run(s.dir, "/usr/bin/python3", "-c", peerTuner, method, seconds, strconv.Itoa(seed), s.build, s.run)
	check(json.Unmarshal([]byte(c.output), &t))
	return t
}

// A contest is the tuners on one subject with one seed.
type contest struct{ full, flagsOnly, tpe, random, stages tuned }

func (c *contest) entries() []*tuned {
	return []*tuned{&c.full, &c.flagsOnly, &c.tpe, &c.random, &c.stages}
}

func (l lab) holdContest(s tunable, seed int) *contest {
	entry := fmt.Sprintf("workloads: {%s: %s}\nflags:\n  O3: -O3\n", s.name, s.workload)
	write(s.dir, "matrix.yaml", entry)
	c := &contest{
		full: l.tune(s.dir, s.time, seed), flagsOnly: l.tune(s.dir, s.time/2, seed, "--no-stages"),
		tpe: s.tuneByPeer("tpe", seed), random: s.tuneByPeer("random", seed), stages: tuned{Flags: "-O3 +lto +pgo"},
	}
	// One judge measures each different answer, with four times the rounds of the longest confirmation.
	rounds, sets := 32, []string{"-O3"}
	for _, t := range c.entries() {
		for _, w := range t.Workloads[:min(1, len(t.Workloads))] {
			rounds = max(rounds, w.N)
		}
		if !slices.Contains(sets, t.Flags) {
			entry += fmt.Sprintf("  set%d: %q\n", len(sets), t.Flags)
			sets = append(sets, t.Flags)
		}
	}
	write(s.dir, "judge.yaml", entry)
	count := strconv.Itoa(min(4*rounds, 1000))
	a := l.measure(s.dir, "run", "judge.yaml", "--rounds", count, "--layouts", count)
	for _, t := range c.entries() {
		t.judged = 1
		for _, row := range a.times() {
			if row.Variant == fmt.Sprint("gcc/set", slices.Index(sets, t.Flags)) && row.Baseline == "gcc/O3" {
				t.judged = row.Ratio
			}
		}
	}
	return c
}

// tuning sets optbench tune against Optuna's TPE and random search.
func tuning(l lab) {
	var all []*contest
	hold := func(s tunable, seed int) {
		c := l.holdContest(s, seed)
		all = append(all, c)
		fmt.Printf(
			"%s, seed %d, %v: -O3 +lto +pgo gives %.3f\n",
			s.name,
			seed,
			s.time.Round(time.Second),
			c.stages.judged,
		)
		for _, t := range []struct {
			name string
			tuned
		}{{"tune", c.full}, {"--no-stages", c.flagsOnly}} {
			fmt.Printf("  %s: %.3f, said %.3f (%.3f … %.3f); %d builds in %.0f%% of its time; %s\n",
				t.name, t.judged, t.Ratio, t.Lo, t.Hi, t.Candidates, 100*t.timeShare, t.Flags)
		}
		for name, t := range map[string]tuned{"TPE": c.tpe, "random": c.random} {
			fmt.Printf("  %s: %.3f, said %.3f; %d builds; %d flags\n",
				name, t.judged, t.Ratio, t.Candidates, len(strings.Fields(t.Flags))-1)
		}
	}
	for n := range l.repeats(3) {
		seed := l.firstSeed + n
		for _, name := range tunedCorpus {
			if l.wants(name) {
				hold(l.fresh().corpusTunable(name), seed)
			}
		}
		for _, p := range append(slices.Clip(projects), libdeflate) {
			if l.wants(p.name) {
				hold(l.fresh().projectTunable(p), seed)
			}
		}
	}
	summariseContests(all)
}

// fresh gives the lab with a folder of its own.
func (l lab) fresh() lab {
	l.dir = must(os.MkdirTemp(l.dir, "subject"))
	return l
}

func summariseContests(all []*contest) {
	geomean := func(ratio func(*contest) float64) float64 {
		var sum float64
		for _, c := range all {
			sum += math.Log(ratio(c))
		}
		return math.Exp(sum / float64(len(all)))
	}
	gain := func(of func(*contest) tuned) float64 {
		return 100 * (1 - geomean(func(c *contest) float64 { return of(c).judged }))
	}
	tpe := gain(func(c *contest) tuned { return c.tpe })
	fmt.Printf("gain over -O3: tune %.1f%%, TPE %.1f%%, random %.1f%%; target twice TPE's\n",
		gain(func(c *contest) tuned { return c.full }), tpe, gain(func(c *contest) tuned { return c.random }))
	fmt.Printf("with --no-stages, in half the time: %.1f%%; target no less than TPE's\n",
		gain(func(c *contest) tuned { return c.flagsOnly }))

	var overStages, flags, times []float64
	claims, held := 0, 0
	for _, c := range all {
		overStages = append(overStages, c.full.judged/c.stages.judged)
		flags = append(flags, float64(max(0, len(c.full.Shares)-1)))
		for _, t := range []tuned{c.full, c.flagsOnly} {
			times = append(times, t.timeShare)
			if t.Verdict != stats.Better {
				continue
			}
			if claims++; t.Lo <= t.judged && t.judged <= t.Hi {
				held++
			}
		}
	}
	fmt.Printf("against -O3 +lto +pgo: %.3f in geomean, %.3f at worst; targets 0.96 and 1.02\n",
		geomean(func(c *contest) float64 { return c.full.judged / c.stages.judged }), slices.Max(overStages))
	fmt.Printf("the judge's figure lies in %d of %d confirmed intervals; target 9 in 10\n", held, claims)
	fmt.Printf("flags beyond level and stages: a median of %g; target 4\n", stats.Median(flags, 0.5).Center)
	fmt.Printf(
		"wall time: %.0f%% to %.0f%% of --time; target within 10%%\n",
		100*slices.Min(times),
		100*slices.Max(times),
	)
}

// tuningOnPadding gives tune a space whose flags only move code about.
func tuningOnPadding(l lab) {
	trials := l.repeats(100)
	var wins, builds int
	for n := range trials {
		dir := must(os.MkdirTemp(l.dir, "padded"))
		w := copyProgram(tunedCorpus[n%len(tunedCorpus)], filepath.Join(dir, "source"))
		write(dir, "matrix.yaml", fmt.Sprintf("flags: -O2\nworkloads: {app: {dir: source, sources: [%s], run: %s}}\n",
			strings.Join(w.Sources, ", "), shortened(w, 8, 1)))
		options := []string{"--only-tried"}
		for _, bytes := range []int{16, 32, 48, 80, 176, 320} {
			options = append(options, "--try", paddingFlag(dir, bytes))
		}
		answer := l.tune(dir, 3*time.Second, l.firstSeed+n, options...)
		builds += answer.Candidates
		if answer.Verdict == stats.Better {
			wins++
		}
	}
	fmt.Printf("wins claimed among flags that only move code: %d of %d; target 1 in 100\n", wins, trials)
	fmt.Printf("  those searches tried %d builds\n", builds)
}
