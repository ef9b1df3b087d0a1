//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"time"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// The long history has a step of 8% in every tenth series.
const (
	historyNights = 1000
	historySeries = 500
)

func nightly(random *rand.Rand, night, series int) float64 {
	level := 0.035 * math.Exp(0.01*random.NormFloat64())
	if series%10 == 0 && night >= 100+series {
		level *= 1.08
	}
	return level
}

// longHistory follows 500 series through 1,000 nights, in each of three shapes.
func longHistory(l lab) {
	dir := l.dir
	random := rand.New(rand.NewPCG(1, 2))
	for night := range historyNights {
		var text strings.Builder
		fmt.Fprintf(&text, "goos: linux\ngoarch: amd64\npkg: example\ncpu: Example\ncommit: %040x\n", night)
		for series := range historySeries {
			level := nightly(random, night, series)
			for range 10 {
				nanoseconds := 1e9 * level * (1 + 0.005*random.NormFloat64())
				fmt.Fprintf(&text, "BenchmarkWork/size=%d-8\t1000\t%.0f ns/op\n", series, nanoseconds)
			}
		}
		write(dir, fmt.Sprintf("go/night-%d.txt", night), text.String())
		storeNight(filepath.Join(dir, "few"), random, night, historySeries/5, 5)
		storeNight(filepath.Join(dir, "many"), random, night, historySeries, 1)
	}
	timeHistory(dir, "go", "Go text, 10 samples")
	timeHistory(dir, "few --metric user,system,memory,faults", "stored, 5 metrics of 100 cells")
	timeHistory(dir, "many", "stored, the time of 500 cells")
}

// storeNight writes 8 rounds with the metrics of a real run, of which the first few are series.
func storeNight(dir string, random *rand.Rand, night, cells, followed int) {
	const variants, rounds = 10, 8
	units := []results.Unit{
		results.Time,
		results.UserTime,
		results.SysTime,
		results.PeakRSS,
		results.PageFaults,
		results.Switches,
		results.LostTime,
	}
	plan := stats.Plan{Margin: 0.02, Confidence: 0.95}
	started := time.Date(2024, 1, 1+night, 0, 0, 0, 0, time.UTC)
	header := results.Header{
		ID:      results.NewID(started),
		Started: started,
		Commit:  fmt.Sprintf("%040x", night),
		Plan:    plan,
	}
	r := must(results.Create(dir, header))
	for first := 0; first < cells; first += variants {
		w := &results.Table{Name: fmt.Sprint("w", first), Plan: plan}
		r.Table(w)
		var levels [variants][]float64
		for j := range variants {
			r.Cell(simulatedCell(w, "gcc", j))
			for u := range units {
				levels[j] = append(levels[j], nightly(random, night, (first+j)*followed+min(u, followed-1)))
			}
		}
		for range rounds {
			samples := make([]results.Sample, variants)
			for j, cell := range w.Cells {
				samples[j].Cell = cell
				for u, level := range levels[j] {
					value := math.Round(1e6*level*(1+0.005*random.NormFloat64())) / 1e6
					samples[j].Values = append(samples[j].Values, results.Value{Unit: units[u], Value: value})
				}
			}
			r.Round(w, results.Round{Samples: samples, Order: random.Perm(variants)})
		}
	}
	r.Finish()
	check(r.Close())
}

func timeHistory(dir, args, shape string) {
	command := "optbench history --format json " + args
	var report struct {
		Series []struct{ Changes []struct{ Index int } }
	}
	check(json.Unmarshal([]byte(run(dir, strings.Fields(command)...).output), &report))
	changes := 0
	for _, s := range report.Series {
		changes += len(s.Changes)
	}
	a := timeOnAllCPUs(dir, 3, command)
	fmt.Printf("history of %d nights × %d series (%s): %.2f s, %.0f MiB, %d changes found of %d planted\n",
		historyNights, len(report.Series), shape,
		a.median(0, results.Time), a.median(0, results.PeakRSS)/mebibyte, changes, historySeries/10)
}
