//go:build linux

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
func manyShards(l lab) {
	dir := l.dir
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
		for range l.repeats(5) {
			seconds = append(seconds, run(dir, append([]string{"optbench"}, c.args...)...).seconds)
		}
		fmt.Printf("%-42s optbench %7.3g s", c.what, median(seconds))
		if c.target != "" {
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
		header := results.Header{ID: results.NewID(time.Now()), Started: time.Now(), Plan: plan, Shard: shard}
		r := must(results.Create(dir, header))
		for group := index; group < groups; group += nightlyShards {
			w := &results.Table{Name: fmt.Sprint("w", group/nightlyCompilers), Plan: plan}
			compiler := fmt.Sprint("cc", group%nightlyCompilers)
			r.Table(w)
			for i := range nightlyFlagSets {
				cell := simulatedCell(w, compiler, i)
				r.Cell(cell)
				r.Build(simulatedBuild(cell, 4096, random))
			}
			simulateRounds(r, w, rounds, random)
		}
		r.Finish()
		check(r.Close())
	}
}
