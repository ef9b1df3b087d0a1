//go:build linux

package workload

import (
	"cmp"
	"fmt"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/importers"
)

// maxReported is the most output that is searched for metrics.
const maxReported = 64 << 20

// harnessEnv returns the variables that tell the workload's harness where to write its results.
func harnessEnv(area *workArea) []string {
	harness := area.w.Metrics.Harness
	if harness == "" {
		return nil
	}
	return harness.Env(area.benchmarkReport())
}

// Output returns what the last execution printed, and where its harness wrote.
func (s *Sandbox) Output() importers.Output {
	return importers.Output{
		Stdout: tailOf(s.area.stdout(), maxReported),
		Stderr: tailOf(s.area.stderr(), maxReported),
		Report: s.area.benchmarkReport(),
	}
}

// harnessAdvice returns the end of a message about differing output. It is empty unless the output holds the
// timings of a harness that the workload does not declare.
func harnessAdvice(area *workArea) string {
	const searched = 1 << 20
	if area.w.Metrics.Harness != "" {
		return ""
	}
	if harness := importers.HarnessOf(tailOf(area.stdout(), searched)); harness != "" {
		return fmt.Sprintf("; it prints benchmark results, so give the workload `metrics: %s`", harness)
	}
	return ""
}

// Readings returns the metrics that the last execution reported. A name that it reported several times gets the
// median of its values.
func (s *Sandbox) Readings() (readings []results.Reading, err error) {
	if s.area.w.Metrics.IsZero() {
		return nil, nil
	}
	output := s.Output()
	failure := func(reason string) error {
		return &Failure{
			Status: results.Failed, Reason: reason, Log: cmp.Or(tail(s.area.stdout()), tail(s.area.stderr())),
		}
	}
	if harness := s.area.w.Metrics.Harness; harness != "" {
		if readings, err = harness.Read(output); err != nil {
			return nil, failure(err.Error())
		}
	}
	for _, p := range s.area.w.Metrics.Patterns {
		found, err := find(p, output.Stdout+"\n"+output.Stderr)
		if err != nil {
			return nil, failure(fmt.Sprintf("metric %s: %v", p.Name, err))
		}
		readings = append(readings, found...)
	}
	return readings, nil
}
