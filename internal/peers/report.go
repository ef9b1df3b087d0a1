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
func foreignReport(dir string) {
	const benchmarks, samples = 500, 1000
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"old.txt", "new.txt"} {
		var text strings.Builder
		text.WriteString("goos: linux\npkg: example\n")
		for i := range benchmarks * samples {
			fmt.Fprintf(
				&text,
				"BenchmarkWork/size=%d-8\t1000\t%.1f ns/op\t%d B/op\n",
				i/samples,
				1000+20*random.NormFloat64(),
				64+i/samples,
			)
		}
		write(dir, name, text.String())
	}
	// Both are measured by optbench, in pairs.
	cells := medians(
		run(dir, "optbench", "time", "--rounds", "5", "--cpus", strconv.Itoa(runtime.NumCPU()), "--format", "json",
			"optbench report old.txt new.txt", benchstat()+" old.txt new.txt").output,
	)
	ours, theirs := cells[0].Metrics, cells[1].Metrics
	show("report on a million lines", ours["sec/op"].Median, "benchstat", theirs["sec/op"].Median, "s")
	show(
		"  its peak memory",
		ours["peak-rss-B"].Median/(1<<20),
		"benchstat",
		theirs["peak-rss-B"].Median/(1<<20),
		"MiB",
	)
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
			r.Cell(
				&results.Cell{
					Workload: w.Name,
					Variant:  fmt.Sprint("gcc/f", j),
					Baseline: "gcc/f0",
					Status:   results.OK,
				},
			)
		}
		for j, cell := range w.Cells {
			r.Build(
				results.Sample{
					Cell: cell,
					Values: []results.Value{
						{Unit: results.TextSize, Value: float64(20_000 + 700*j)},
						{Unit: results.BuildTime, Value: 1 + random.Float64()},
					},
				},
			)
		}
		simulateRounds(r, w, rounds, random)
	}
	check(r.Close())
	return r.Path
}

// largeReport reads one stored run with both tools.
func largeReport(dir string) {
	path := storeLargeRun(dir)
	var ours, theirs []float64
	for range 3 {
		ours = append(ours, run(dir, "optbench", "report", path, "--metric", "all").seconds)
		theirs = append(theirs, run(dir, benchstat(), "-col", "/flags", path).seconds)
	}
	show(
		fmt.Sprintf("report on %d stored lines", workloads*variants*rounds),
		median(ours),
		"benchstat",
		median(theirs),
		"s",
	)
}

func simulateRounds(r *results.Recorder, w *results.Workload, rounds int, random *rand.Rand) {
	for range rounds {
		var samples []results.Sample
		for _, cell := range w.Cells {
			s := results.Sample{Cell: cell}
			for _, unit := range []results.Unit{results.Time, results.UserTime, results.SysTime, results.PeakRSS, results.PageFaults, results.Switches} {
				s.Values = append(s.Values, results.Value{Unit: unit, Value: float64(35_000+random.IntN(1000)) / 1e6})
			}
			samples = append(samples, s)
		}
		r.Round(w, samples, random.Perm(len(samples)))
	}
}
