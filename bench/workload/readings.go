//go:build linux

package workload

import (
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/importers"
	"github.com/optbench/optbench/stats"
)

// A Reading is a number that a program reported of itself.
type Reading struct {
	Name string
	results.Value
	HigherIsBetter bool
}

const (
	benchmarkReport = "benchmark.json"
	// nothingMatched is what Google Benchmark says when its filter leaves nothing to run.
	nothingMatched = "Failed to match any benchmarks against regex"
	// maxReported is the most output that is searched for metrics.
	maxReported = 64 << 20
)

// reportingEnv makes Google Benchmark write its report without a flag.
func (s *Sandbox) reportingEnv() []string {
	if !s.w.Metrics.GoogleBenchmark {
		return nil
	}
	return []string{"BENCHMARK_OUT=" + s.path(benchmarkReport), "BENCHMARK_OUT_FORMAT=json"}
}

// Readings gives what the last execution reported. Where it reported one name
// several times, that is their median.
func (s *Sandbox) Readings() ([]Reading, error) {
	if s.w.Metrics.IsZero() {
		return nil, nil
	}
	stdout, stderr := tailOf(s.path("stdout"), maxReported), tailOf(s.path("stderr"), maxReported)
	var readings []Reading
	if s.w.Metrics.GoogleBenchmark && !strings.Contains(stderr, nothingMatched) {
		timings, err := s.Repetitions()
		if err != nil {
			return nil, err
		}
		seconds := map[string][]float64{}
		for _, t := range timings {
			if t.Error != "" {
				return nil, fmt.Errorf("%s: %s", t.Name, t.Error)
			}
			if seconds[t.Name] = append(seconds[t.Name], t.Values[0].Value); len(seconds[t.Name]) == 1 {
				readings = append(readings, Reading{Name: t.Name})
			}
		}
		for i, r := range readings {
			readings[i].Value = results.Value{Unit: results.Time, Value: middle(seconds[r.Name])}
		}
	}
	for _, p := range s.w.Metrics.Patterns {
		found, err := find(p, stdout+"\n"+stderr)
		if err != nil {
			return nil, &Failure{
				Status: results.Failed,
				Reason: fmt.Sprintf("metric %s: %v", p.Name, err),
				Log:    tail(s.path("stdout")),
			}
		}
		readings = append(readings, found...)
	}
	return readings, nil
}

// Repetitions gives the runs that Google Benchmark reported in the last execution.
func (s *Sandbox) Repetitions() ([]importers.Repetition, error) {
	stderr := tailOf(s.path("stderr"), maxReported)
	if len(suiteStart.FindAllStringIndex(stderr, 2)) > 1 {
		return nil, errors.New("the command runs several suites, whose reports would replace each other; " +
			"give each its own name under run")
	}
	text, err := os.ReadFile(s.path(benchmarkReport))
	if err != nil {
		text = []byte(tailOf(s.path("stdout"), maxReported))
	}
	repetitions, err := importers.GoogleBenchmark(text)
	if err != nil {
		reason := err.Error() + "; leave --benchmark_out to optbench"
		return nil, &Failure{Status: results.Failed, Reason: reason, Log: tail(s.path("stderr"))}
	}
	return repetitions, nil
}

var suiteStart = regexp.MustCompile(`(?m)^Run on \(\d+ X `)

func middle(xs []float64) float64 { return stats.Median(xs, 0.5).Center }

// thousands matches a number whose commas can only be separators.
var thousands = regexp.MustCompile(`^\d{1,3}((,\d{3}){2,}(\.\d+)?|,\d{3}\.\d+)$`)

func find(p matrix.MetricPattern, output string) (readings []Reading, err error) {
	var names []string
	values := map[string][]float64{}
	for _, m := range p.Pattern.FindAllStringSubmatch(output, -1) {
		name, text := p.Name, strings.TrimSpace(m[p.Value])
		if p.Row >= 0 {
			name += "/" + strings.TrimSpace(m[p.Row])
		}
		if thousands.MatchString(text) {
			text = strings.ReplaceAll(text, ",", "")
		}
		x, err := strconv.ParseFloat(text, 64)
		if err != nil || x < 0 || math.IsNaN(x) || math.IsInf(x, 0) {
			return nil, fmt.Errorf("%q is not a plain number of 0 or more", text)
		}
		if values[name] == nil {
			names = append(names, name)
		}
		values[name] = append(values[name], x)
	}
	if names == nil {
		return nil, fmt.Errorf("nothing in the output matches `%s`", strings.TrimPrefix(p.Pattern.String(), "(?m)"))
	}
	for _, name := range names {
		r := Reading{name, results.Value{Unit: results.Unit(p.Unit), Value: middle(values[name])}, p.HigherIsBetter}
		if scale := p.Seconds(); scale > 0 {
			r.Value = results.Value{Unit: results.Time, Value: scale * r.Value.Value}
		}
		readings = append(readings, r)
	}
	return readings, nil
}
