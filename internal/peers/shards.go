package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// A nightly matrix of 10,000 cells.
const nightlyWorkloads, nightlyCompilers, nightlyFlagSets, nightlyShards = 250, 4, 10, 200

// manyShards plans one shard of a large matrix, and joins them all. The joined
// samples are simulated.
func manyShards(dir string) {
	var text strings.Builder
	text.WriteString("compilers:\n")
	for i := range nightlyCompilers {
		fmt.Fprintf(&text, "  cc%d: {cc: gcc, flags: -DC%[1]d}\n", i)
	}
	text.WriteString("flags:\n")
	for i := range nightlyFlagSets {
		fmt.Fprintf(&text, "  f%d: -O2 -DF%[1]d %s\n", i, []string{"", "+lto", "+pgo"}[i%3])
	}
	text.WriteString("workloads:\n")
	for i := range nightlyWorkloads {
		fmt.Fprintf(&text, "  w%d: {dir: w%[1]d, sources: main.c}\n", i)
		write(dir, fmt.Sprintf("w%d/main.c", i), "int main(void) { return 0; }\n")
	}
	write(dir, "matrix.yaml", text.String())
	simulateShards(dir + "/shards")
	shard := fmt.Sprint("7/", nightlyShards)
	for _, c := range []struct {
		what, target string
		args         []string
	}{
		{"planning a shard of 10,000 cells", "1 s", []string{"run", "--dry-run", "--shard", shard}},
		{"  reading 10,000 durations too", "", []string{"run", "--dry-run", "--shard", shard, "--durations", "shards"}},
		{"joining 200 shards into a report", "5 s", []string{"report", "shards"}},
	} {
		var seconds []float64
		for range 5 {
			seconds = append(seconds, run(dir, append([]string{"optbench"}, c.args...)...).seconds)
		}
		if fmt.Printf("%-42s optbench %7.3g s", c.what, median(seconds)); c.target != "" {
			fmt.Printf("    target %s", c.target)
		}
		fmt.Println()
	}
}

// simulateShards stores 27 rounds of each cell, with five groups to a shard.
func simulateShards(dir string) {
	const rounds, groups = 27, nightlyWorkloads * nightlyCompilers
	plan := stats.Plan{Margin: 0.02, Confidence: 0.95, Comparisons: groups * (nightlyFlagSets - 1), Sequential: true}
	random := rand.New(rand.NewPCG(1, 2))
	for index := range nightlyShards {
		shard := &results.Shard{
			Index:    index + 1,
			Count:    nightlyShards,
			Rows:     map[string]int{},
			Variants: map[string]int{},
		}
		r := must(
			results.Create(
				dir,
				results.Header{ID: results.NewID(time.Now()), Started: time.Now(), Plan: plan, Shard: shard},
			),
		)
		for group := index; group < groups; group += nightlyShards {
			w, compiler := &results.Workload{
				Name: fmt.Sprint("w", group/nightlyCompilers),
				Plan: plan,
			}, fmt.Sprint(
				"cc",
				group%nightlyCompilers,
			)
			r.Workload(w)
			for i := range nightlyFlagSets {
				c := &results.Cell{
					Workload: w.Name,
					Variant:  fmt.Sprint(compiler, "/f", i),
					Baseline: compiler + "/f0",
					Status:   results.OK,
				}
				r.Cell(c)
				r.Build(
					results.Sample{
						Cell: c,
						Values: []results.Value{
							{Unit: results.TextSize, Value: 4096},
							{Unit: results.BuildTime, Value: 1 + random.Float64()},
						},
					},
				)
			}
			simulateRounds(r, w, rounds, random)
		}
		r.Finish()
		check(r.Close())
	}
}
