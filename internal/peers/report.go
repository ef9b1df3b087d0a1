package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// largeReport reads one stored run of 500 cells with both tools.
func largeReport(dir string) {
	const workloads, variants, rounds = 50, 10, 200
	plan := stats.Plan{Margin: 0.02, Confidence: 0.95, Comparisons: workloads * (variants - 1)}
	r := must(results.Create(dir, results.Header{ID: results.NewID(time.Now()), Plan: plan}))
	random := rand.New(rand.NewPCG(1, 2))
	for i := range workloads {
		w := &results.Workload{Name: fmt.Sprint("w", i), Plan: plan}
		r.Workload(w)
		for j := range variants {
			r.Cell(&results.Cell{Workload: w.Name, Variant: fmt.Sprint("gcc/f", j), Baseline: "gcc/f0", Status: results.OK})
		}
		for range rounds {
			var samples []results.Sample
			for _, cell := range w.Cells {
				s := results.Sample{Cell: cell}
				for _, unit := range []results.Unit{results.Time, results.UserTime, results.SysTime, results.PeakRSS, results.PageFaults, results.Switches} {
					s.Values = append(s.Values, results.Value{Unit: unit, Value: float64(35_000+random.IntN(1000)) / 1e6})
				}
				samples = append(samples, s)
			}
			r.Round(w, samples, random.Perm(variants))
		}
	}
	check(r.Close())
	benchstat := strings.TrimSpace(run("", "go", "tool", "-n", "benchstat").output)
	var ours, theirs []float64
	for range 3 {
		ours = append(ours, run(dir, "optbench", "report", r.Path, "--metric", "all").seconds)
		theirs = append(theirs, run(dir, benchstat, "-col", "/flags", r.Path).seconds)
	}
	show(fmt.Sprintf("report on %d stored lines", workloads*variants*rounds), median(ours), "benchstat", median(theirs), "s")
}
