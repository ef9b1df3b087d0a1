package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/optbench/optbench/corpus"
)

// emptyProgram compares what the tools themselves add to a time.
func emptyProgram(dir string) {
	write(dir, "main.c", "int main(void) { return 0; }")
	write(dir, "matrix.yaml", "flags: -O2 -static\nworkloads: {empty: {sources: main.c}}")
	run(dir, "gcc", "-O2", "-static", "main.c", "-o", "empty")
	var ours, theirs []float64
	for range 5 {
		ours = append(ours, measure(dir, "sec/op", "--rounds", "300", "--cache", "cache"))
		theirs = append(theirs, hyperfine(dir, "-N", "--runs", "300", "./empty")[0].Median)
	}
	show("time reported for an empty program", 1e6*median(ours), "hyperfine -N", 1e6*median(theirs), "µs")
}

// measure runs the matrix in dir, and gives its first cell's median in a unit.
func measure(dir, unit string, args ...string) float64 {
	return medians(run(dir, append([]string{"optbench", "run", "--format", "json"}, args...)...).output)[0].Metrics[unit].Median
}

type cell struct {
	Metrics map[string]struct{ Median float64 }
}

func medians(text string) []cell {
	var report struct{ Cells []cell }
	check(json.Unmarshal([]byte(text), &report))
	return report.Cells
}

type hyperfineResult struct{ Mean, Median float64 }

func hyperfine(dir string, args ...string) []hyperfineResult {
	run(dir, append([]string{"hyperfine", "--style", "none", "--export-json", "hyperfine.json"}, args...)...)
	var export struct{ Results []hyperfineResult }
	check(json.Unmarshal(must(os.ReadFile(filepath.Join(dir, "hyperfine.json"))), &export))
	return export.Results
}

// wholeMatrix takes 30 cells to their tables, from nothing and then again.
func wholeMatrix(dir string) {
	levels := []string{"-O2", "-O1", "-O3", "-Os", "-O2 -flto", "-O3 -flto"}
	var matrix, makefile strings.Builder
	fmt.Fprintf(&matrix, "flags: [%s]\nworkloads:\n", strings.Join(levels, ", "))
	var commands []string
	for _, name := range []string{"compressor", "hash-table", "interpreter", "json-parser", "regex"} {
		w, _ := corpus.Find(name)
		fmt.Fprintf(&matrix, "- corpus:%s\n", name)
		check(os.CopyFS(filepath.Join(dir, name), w.Files()))
		for i, flags := range levels {
			binary := name + "/" + strconv.Itoa(i)
			fmt.Fprintf(
				&makefile,
				"all: %s\n%[1]s: $(addprefix %s/,%s)\n\tgcc %s $^ -o $@\n",
				binary,
				name,
				strings.Join(w.Sources, " "),
				flags,
			)
			commands = append(commands, strings.Replace(w.Run, "$BIN", binary, 1))
		}
	}
	write(dir, "matrix.yaml", matrix.String())
	write(dir, "Makefile", makefile.String())
	for _, state := range []string{"cold", "warm"} {
		theirs := run(dir, "make", "-j", strconv.Itoa(runtime.NumCPU())).seconds
		theirs += run(dir, append([]string{"hyperfine", "--style", "none"}, commands...)...).seconds
		show(
			"30-cell matrix, "+state,
			run(dir, "optbench", "run", "--cache", "cache").seconds,
			"make -j and hyperfine",
			theirs,
			"s",
		)
	}
}
