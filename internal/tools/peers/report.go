//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// foreignReport compares two files of Go benchmark text, a million lines in all.
func foreignReport(l lab) {
	dir := l.dir
	const benchmarks, samples = 500, 1000
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"old.txt", "new.txt"} {
		var text strings.Builder
		text.WriteString("goos: linux\npkg: example\n")
		for i := range benchmarks * samples {
			size := i / samples
			nanoseconds := 1000 + 20*random.NormFloat64()
			fmt.Fprintf(&text, "BenchmarkWork/size=%d-8\t1000\t%.1f ns/op\t%d B/op\n", size, nanoseconds, 64+size)
		}
		write(dir, name, text.String())
	}
	// Both are measured by optbench, in pairs.
	a := timeOnAllCPUs(dir, 5, "optbench report old.txt new.txt", benchstat()+" old.txt new.txt")
	show("report on a million lines", a.median(0, results.Time), "benchstat", a.median(1, results.Time), "s")
	ours, theirs := a.median(0, results.PeakRSS), a.median(1, results.PeakRSS)
	show("  its peak memory", ours/mebibyte, "benchstat", theirs/mebibyte, "MiB")
}

const mebibyte = 1 << 20

func timeOnAllCPUs(dir string, rounds int, commands ...string) answer {
	args := []string{"time", "--rounds", strconv.Itoa(rounds), "--cpus", strconv.Itoa(runtime.NumCPU())}
	return optbench(dir, append(args, commands...)...)
}

func benchstat() string { return strings.TrimSpace(run("", "go", "tool", "-n", "benchstat").output) }

// The shape of a large run.
const workloads, variants, rounds = 50, 10, 200

// storeLargeRun gives the file of a run of 500 cells.
func storeLargeRun(dir string) string {
	plan := stats.Plan{Margin: 0.02, Confidence: 0.95, Comparisons: workloads * (variants - 1)}
	r := must(results.Create(dir, results.Header{ID: results.NewID(time.Now()), Plan: plan}))
	random := rand.New(rand.NewPCG(1, 2))
	for i := range workloads {
		w := &results.Workload{Name: fmt.Sprint("w", i), Plan: plan}
		r.Workload(w)
		for j := range variants {
			cell := simulatedCell(w, "gcc", j)
			r.Cell(cell)
			r.Build(simulatedBuild(cell, 20_000+700*j, random))
		}
		simulateRounds(r, w, rounds, random)
	}
	check(r.Close())
	return r.Path
}

// largeReport reads one stored run with both tools.
func largeReport(l lab) {
	dir := l.dir
	path := storeLargeRun(dir)
	var ours, theirs []float64
	for range l.repeats(3) {
		ours = append(ours, run(dir, "optbench", "report", path, "--metric", "all").seconds)
		theirs = append(theirs, run(dir, benchstat(), "-col", "/flags", path).seconds)
	}
	what := fmt.Sprintf("report on %d stored lines", workloads*variants*rounds)
	show(what, median(ours), "benchstat", median(theirs), "s")
}

// simulatedCell gives the cell of a numbered flag set. Number 0 is the baseline.
func simulatedCell(w *results.Workload, compiler string, flagSet int) *results.Cell {
	return &results.Cell{
		Workload: w.Name,
		Variant:  fmt.Sprint(compiler, "/f", flagSet),
		Baseline: compiler + "/f0",
		Status:   results.OK,
	}
}

func simulatedBuild(cell *results.Cell, codeBytes int, random *rand.Rand) results.Sample {
	return results.Sample{Cell: cell, Values: []results.Value{
		{Unit: results.TextSize, Value: float64(codeBytes)},
		{Unit: results.BuildTime, Value: 1 + random.Float64()},
	}}
}

var simulatedUnits = []results.Unit{
	results.Time, results.UserTime, results.SysTime, results.PeakRSS, results.PageFaults, results.Switches,
}

func simulateRounds(r *results.Recorder, w *results.Workload, rounds int, random *rand.Rand) {
	for range rounds {
		var samples []results.Sample
		for _, cell := range w.Cells {
			s := results.Sample{Cell: cell}
			for _, unit := range simulatedUnits {
				s.Values = append(s.Values, results.Value{Unit: unit, Value: float64(35_000+random.IntN(1000)) / 1e6})
			}
			samples = append(samples, s)
		}
		r.Round(w, results.Round{Samples: samples, Order: random.Perm(len(samples))})
	}
}
