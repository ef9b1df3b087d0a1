//go:build linux

package main

import (
	"fmt"
	"log"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
)

// harmlessPrograms leaves out the interpreter, whose layouts differ by far more
// than a gate's limit. The trial `gate` is of that program.
var harmlessPrograms = []string{"compressor", "hash-table", "json-parser", "regex", "shortest-path"}

// harmlessGates gates commits that change the size of dead functions in every
// program of a suite. Each program has four rows, of about 5 ms.
func harmlessGates(l lab) {
	const rowsEach = 4
	dir := filepath.Join(l.dir, "suite")
	var matrix strings.Builder
	matrix.WriteString("flags: -O2\nworkloads:\n")
	for _, name := range harmlessPrograms {
		w := copyProgram(name, filepath.Join(dir, name))
		addDeadFunctions(w, filepath.Join(dir, name))
		fmt.Fprintf(&matrix, "  %s:\n    dir: %[1]s\n    sources: [%s]\n    cflags: -include dead.h\n    run:\n",
			name, strings.Join(w.Sources, ", "))
		for seed := 1; seed <= rowsEach; seed++ {
			fmt.Fprintf(&matrix, "      seed%d: %s\n", seed, shortened(w, 7, seed))
		}
	}
	write(dir, "matrix.yaml", matrix.String())
	commit := func(deadBytes int) string {
		for _, name := range harmlessPrograms {
			write(dir, name+"/dead.h", fmt.Sprintf("#define DEAD_BYTES %d\n", deadBytes))
		}
		return commitAll(dir)
	}
	base := commit(1)
	random := rand.New(rand.NewPCG(1, 2))
	gates := l.repeats(10)
	onBothHosts(l, func(host, cpu string) {
		tally := gateTally{}
		var seconds []float64
		for i := range gates {
			commit(16 + random.IntN(305))
			a := l.measure(dir, "gate", "--base", base, "--pin", cpu)
			a.expectChangedRows(rowsEach * len(harmlessPrograms))
			tally[a.code]++
			seconds = append(seconds, a.seconds)
			showProgress(i+1, gates, tally)
		}
		fmt.Printf("  the median took %.0f s\n", median(seconds))
		showShare("harmless gates of 20 rows that pass, "+host, tally[passed], gates, "90%")
	})
}

// expectChangedRows ends the program unless a gate had so many rows, all with
// different binaries. Equal binaries would pass without being measured.
func (a answer) expectChangedRows(count int) {
	rows := a.times()
	if len(rows) != count || slices.ContainsFunc(rows, func(c comparison) bool { return c.Identical }) {
		log.Fatalf("expected %d rows whose binaries differ, got %+v", count, rows)
	}
}

// unchangedFiles gates pairs of Go benchmark files that are drawn from one distribution.
func unchangedFiles(l lab) {
	const benchmarks, samples, noise = 100, 10, 0.02
	random := rand.New(rand.NewPCG(1, 2))
	gates := l.repeats(200)
	tally := gateTally{}
	for i := range gates {
		for _, name := range []string{"old.txt", "new.txt"} {
			var text strings.Builder
			for line := range benchmarks * samples {
				nanoseconds := 1000 * (1 + noise*random.NormFloat64())
				fmt.Fprintf(&text, "BenchmarkWork%d-8 100 %.2f ns/op\n", line/samples, nanoseconds)
			}
			write(l.dir, name, text.String())
		}
		tally[optbench(l.dir, "gate", "--files", "old.txt", "new.txt").code]++
		showProgress(i+1, gates, tally)
	}
	showShare("gates on files of 100 unchanged benchmarks that pass", tally[passed], gates, "90%")
}
