// Package importers reads what other benchmark tools write, one format a file.
package importers

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
)

// A Timing is the samples of one benchmark, in seconds for each operation.
type Timing struct {
	Name    string
	Seconds []float64
	// Error, unless empty, says why the benchmark has no samples.
	Error string
}

// nonFinite matches the bare words that the library writes for a counter with
// no value, which are not JSON.
var nonFinite = regexp.MustCompile(`(?m)(": )-?(NaN|Infinity)(,?\s*)$`)

var gbenchUnits = map[string]float64{"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "": 1e-9}

// GoogleBenchmark reads the real times in a Google Benchmark JSON report. Each
// repetition is a sample; aggregates are none.
func GoogleBenchmark(text []byte) ([]Timing, error) {
	var report struct {
		Benchmarks []struct {
			Name     string   `json:"name"`
			RunType  string   `json:"run_type"`
			RealTime *float64 `json:"real_time"`
			TimeUnit string   `json:"time_unit"`
			Failed   bool     `json:"error_occurred"`
			Message  string   `json:"error_message"`
			Skipped  bool     `json:"skipped"`
		} `json:"benchmarks"`
	}
	// A program may print other lines around its report.
	text = text[max(0, bytes.IndexByte(text, '{')):]
	if err := json.NewDecoder(bytes.NewReader(nonFinite.ReplaceAll(text, []byte("${1}null$3")))).Decode(&report); err != nil {
		return nil, fmt.Errorf("not Google Benchmark's JSON: %w", err)
	}
	var timings []Timing
	index := map[string]int{}
	for _, b := range report.Benchmarks {
		if b.RunType == "aggregate" || b.Skipped || b.RealTime == nil && !b.Failed {
			continue
		}
		i, seen := index[b.Name]
		if !seen {
			i, index[b.Name], timings = len(timings), len(timings), append(timings, Timing{Name: b.Name})
		}
		switch scale, known := gbenchUnits[b.TimeUnit]; {
		case b.Failed:
			timings[i].Error = "it reported an error: " + b.Message
		case !known:
			return nil, fmt.Errorf("%s has the unknown time unit %q", b.Name, b.TimeUnit)
		default:
			timings[i].Seconds = append(timings[i].Seconds, *b.RealTime*scale)
		}
	}
	if len(timings) == 0 {
		return nil, errors.New("Google Benchmark's report holds no timed run, or only aggregates") //nolint:staticcheck // A name.
	}
	return timings, nil
}
