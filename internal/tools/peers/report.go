//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// A suite is the shape of a file of Go benchmark text.
type suite struct {
	benchmarks, samples int
	// tied suites have times of three digits, and the two units of -benchmem.
	tied bool
}

func (s suite) String() string {
	if s.tied {
		return fmt.Sprintf("%d × %d, with ties", s.benchmarks, s.samples)
	}
	return fmt.Sprintf("%d × %d", s.benchmarks, s.samples)
}

// text gives a file in which every tenth benchmark is slower by a factor.
func (s suite) text(random *rand.Rand, slowdown float64) string {
	var text strings.Builder
	text.WriteString("goos: linux\ngoarch: amd64\npkg: example\ncpu: Example\n")
	for i := range s.benchmarks * s.samples {
		size := i / s.samples
		nanoseconds := 250 + 5*random.NormFloat64()
		if size%10 == 0 {
			nanoseconds *= slowdown
		}
		fmt.Fprintf(&text, "BenchmarkWork/size=%d-8\t1000\t", size)
		if s.tied {
			fmt.Fprintf(&text, "%.0f ns/op\t%d B/op\t%d allocs/op\n", nanoseconds, 64+size+random.IntN(2), size%5)
		} else {
			fmt.Fprintf(&text, "%.5f ns/op\n", nanoseconds)
		}
	}
	return text.String()
}

// foreignReport compares two files of Go benchmark text, in each of several shapes.
func foreignReport(l lab) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, tied := range []bool{false, true} {
		for _, s := range []suite{{10, 50_000, tied}, {1250, 40, tied}, {12_500, 10, tied}, {50_000, 5, tied}} {
			write(l.dir, "old.txt", s.text(random, 1))
			write(l.dir, "new.txt", s.text(random, 1.1))
			besideBenchstat(l, s.String(), "old.txt new.txt", "old.txt new.txt")
		}
	}
}

// besideBenchstat has optbench measure its own report and benchstat, in pairs.
func besideBenchstat(l lab, what, ourArgs, theirArgs string) {
	a := timeOnAllCPUs(l.dir, l.repeats(3), "optbench report "+ourArgs, benchstat()+" "+theirArgs)
	cpu := func(cell int) float64 { return a.median(cell, results.UserTime) + a.median(cell, results.SysTime) }
	memory := func(cell int) float64 { return a.median(cell, results.PeakRSS) / mebibyte }
	show("report on "+what, a.median(0, results.Time), "benchstat", a.median(1, results.Time), "s")
	show("  its CPU time", cpu(0), "benchstat", cpu(1), "s")
	show("  its peak memory", memory(0), "benchstat", memory(1), "MiB")
}

const mebibyte = 1 << 20

func timeOnAllCPUs(dir string, rounds int, commands ...string) answer {
	args := []string{"time", "--rounds", strconv.Itoa(rounds), "--cpus", strconv.Itoa(runtime.NumCPU())}
	return optbench(dir, append(args, commands...)...)
}

func benchstat() string { return strings.TrimSpace(run("", "go", "tool", "-n", "benchstat").output) }

// A runShape is the size of a simulated run.
type runShape struct{ workloads, variants, rounds, layouts int }

// largeRun has 500 cells.
var largeRun = runShape{workloads: 50, variants: 10, rounds: 200}

// store gives the file of a run.
func (s runShape) store(dir string) string {
	plan := stats.Plan{Margin: 0.02, Confidence: 0.95, Comparisons: s.workloads * (s.variants - 1)}
	r := must(results.Create(dir, results.Header{ID: results.NewID(time.Now()), Plan: plan}))
	random := rand.New(rand.NewPCG(1, 2))
	for i := range s.workloads {
		w := &results.Table{Name: fmt.Sprint("w", i), Plan: plan, Layouts: s.layouts}
		r.Table(w)
		for j := range s.variants {
			cell := simulatedCell(w, "gcc", j)
			cell.Layouts = s.layouts
			r.Cell(cell)
			r.Build(simulatedBuild(cell, 20_000+700*j, random))
		}
		simulateRounds(r, w, s.rounds, random)
	}
	check(r.Close())
	return r.Path
}

// largeReport reads stored runs with both tools.
func largeReport(l lab) {
	for _, s := range []runShape{largeRun, {50, 10, 200, 32}, {200, 5, 29, 29}} {
		path := s.store(l.dir)
		what := fmt.Sprintf("%d cells × %d rounds", s.workloads*s.variants, s.rounds)
		if s.layouts > 0 {
			what += ", layouts"
		}
		besideBenchstat(l, what, "--metric all "+path, "-col /flags "+path)
	}
}

// binarySize gives that of the optbench on PATH.
func binarySize(lab) {
	size := must(os.Stat(must(exec.LookPath("optbench")))).Size()
	fmt.Printf("the binary has %.1f MB; target 20 MB\n", float64(size)/1e6)
}

// simulatedCell gives the cell of a numbered flag set. Number 0 is the baseline.
func simulatedCell(w *results.Table, compiler string, flagSet int) *results.Cell {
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

func simulateRounds(r *results.Recorder, w *results.Table, rounds int, random *rand.Rand) {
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
