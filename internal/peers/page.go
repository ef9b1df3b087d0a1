package main

import (
	"fmt"
	"os"
	"path/filepath"
)

// largePage writes a run of 500 cells as HTML, with a table for every metric and without.
func largePage(dir string) {
	path := storeLargeRun(dir)
	for _, metrics := range []string{"time", "all"} {
		var seconds []float64
		for range 5 {
			seconds = append(
				seconds,
				run(dir, "optbench", "report", path, "--metric", metrics, "-o", "report.html").seconds,
			)
		}
		size := must(os.Stat(filepath.Join(dir, "report.html"))).Size()
		fmt.Printf(
			"%-42s optbench %7.3g s    %.2f MB\n",
			fmt.Sprintf("HTML of %d cells, --metric %s", workloads*variants, metrics),
			median(seconds),
			float64(size)/1e6,
		)
	}
}
