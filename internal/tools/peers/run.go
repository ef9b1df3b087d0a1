//go:build linux

package main

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/optbench/optbench/results"
)

// shippedMatrix times `make run`: the repository's own matrix, from an empty cache.
func shippedMatrix(l lab) {
	// The matrix has a budget of its own.
	l.budget = 0
	a := l.measure("", "run", "matrix.yaml")
	tally := verdictTally{}
	for _, row := range a.times() {
		tally[row.Verdict]++
	}
	fmt.Printf("matrix.yaml from an empty cache: %.0f s; target 75 s\n  %v\n", a.seconds, tally)
}

// emptyProgram compares what the tools themselves add to a time.
func emptyProgram(l lab) {
	dir := filepath.Join(l.dir, "empty")
	write(dir, "main.c", "int main(void) { return 0; }")
	write(dir, "matrix.yaml", "flags: -O2 -static\nworkloads: {empty: {sources: main.c}}")
	run(dir, "gcc", "-O2", "-static", "main.c", "-o", "empty")
	var ours, theirs []float64
	for range l.repeats(5) {
		ours = append(ours, l.measure(dir, "run", "--rounds", "300").median(0, results.Time))
		h, _ := hyperfine(dir, "-N", "--runs", "300", "./empty")
		theirs = append(theirs, h[0].Median)
	}
	show("time reported for an empty program", 1e6*median(ours), "hyperfine -N", 1e6*median(theirs), "µs")
}

// wholeMatrix takes 30 cells to their tables, from nothing and then again.
func wholeMatrix(l lab) {
	dir := filepath.Join(l.dir, "matrix")
	levels := []string{"-O2", "-O1", "-O3", "-Os", "-O2 -flto", "-O3 -flto"}
	var matrix, makefile strings.Builder
	fmt.Fprintf(&matrix, "flags: [%s]\nworkloads:\n", strings.Join(levels, ", "))
	var commands []string
	for _, name := range []string{"compressor", "hash-table", "interpreter", "json-parser", "regex"} {
		w := copyProgram(name, filepath.Join(dir, name))
		fmt.Fprintf(&matrix, "- corpus:%s\n", name)
		sources := fmt.Sprintf("$(addprefix %s/,%s)", name, strings.Join(w.Sources, " "))
		for i, flags := range levels {
			binary := name + "/" + strconv.Itoa(i)
			fmt.Fprintf(&makefile, "all: %s\n%[1]s: %s\n\tgcc %s $^ -o $@\n", binary, sources, flags)
			commands = append(commands, strings.Replace(w.Run, "$BIN", binary, 1))
		}
	}
	write(dir, "matrix.yaml", matrix.String())
	write(dir, "Makefile", makefile.String())
	for _, state := range []string{"cold", "warm"} {
		building := run(dir, "make", "-j", strconv.Itoa(runtime.NumCPU())).seconds
		_, timing := hyperfine(dir, commands...)
		show("30-cell matrix, "+state, l.measure(dir, "run").seconds, "make -j and hyperfine", building+timing, "s")
	}
}
