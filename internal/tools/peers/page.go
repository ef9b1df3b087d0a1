//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
)

// largePage writes a run of 500 cells as HTML, with a table for every metric and without.
func largePage(l lab) {
	dir := l.dir
	path := largeRun.store(dir)
	for _, metrics := range []string{"time", "all"} {
		var seconds []float64
		for range l.repeats(5) {
			c := run(dir, "optbench", "report", path, "--metric", metrics, "-o", "report.html")
			seconds = append(seconds, c.seconds)
		}
		size := must(os.Stat(filepath.Join(dir, "report.html"))).Size()
		what := fmt.Sprintf("HTML of %d cells, --metric %s", largeRun.workloads*largeRun.variants, metrics)
		fmt.Printf("%-42s optbench %7.3g s    %.2f MB\n", what, median(seconds), float64(size)/1e6)
	}
}
