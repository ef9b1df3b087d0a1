//go:build linux

package workload

import (
	"cmp"
	"fmt"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/importers"
)

const (
	// benchmarkReport is the file or the folder to which a harness writes its results.
	benchmarkReport = "benchmarks"
	// maxReported is the most output that is searched for metrics.
	maxReported = 64 << 20
)

// reportingEnv tells the workload's harness where to write its results.
func (s *Sandbox) reportingEnv() []string {
	if s.w.Metrics.Harness == "" {
		return nil
	}
	return s.w.Metrics.Harness.Env(s.path(benchmarkReport))
}

// Output gives what the last execution printed, and where its harness wrote.
func (s *Sandbox) Output() importers.Output {
	return importers.Output{
		Stdout: tailOf(s.path("stdout"), maxReported),
		Stderr: tailOf(s.path("stderr"), maxReported),
		Report: s.path(benchmarkReport),
	}
}

// harnessAdvice ends a message about differing output, if that is so because it holds a harness's timings.
func (s *Sandbox) harnessAdvice() string {
	const searched = 1 << 20
	if s.w.Metrics.Harness != "" {
		return ""
	}
	if harness := importers.HarnessOf(tailOf(s.path("stdout"), searched)); harness != "" {
		return fmt.Sprintf("; it prints benchmark results, so give the workload `metrics: %s`", harness)
	}
	return ""
}

// Readings gives what the last execution reported. Where it reported one name
// several times, that is their median.
func (s *Sandbox) Readings() (readings []results.Reading, err error) {
	if s.w.Metrics.IsZero() {
		return nil, nil
	}
	output := s.Output()
	failure := func(reason string) error {
		return &Failure{
			Status: results.Failed, Reason: reason, Log: cmp.Or(tail(s.path("stdout")), tail(s.path("stderr"))),
		}
	}
	if harness := s.w.Metrics.Harness; harness != "" {
		if readings, err = harness.Read(output); err != nil {
			return nil, failure(err.Error())
		}
	}
	for _, p := range s.w.Metrics.Patterns {
		found, err := find(p, output.Stdout+"\n"+output.Stderr)
		if err != nil {
			return nil, failure(fmt.Sprintf("metric %s: %v", p.Name, err))
		}
		readings = append(readings, found...)
	}
	return readings, nil
}
