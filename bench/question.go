//go:build linux

package bench

import (
	"errors"
	"slices"

	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/bench/race"
	"github.com/optbench/optbench/internal/suggest"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// A Question is what an experiment is to decide. At most one of Gate, Claims and
// Search is set. With none, the experiment fills its tables.
type Question struct {
	Gate   *results.Gate
	Claims []results.Claim
	Search *Search
	// Sides is set if the tables, or the claims, are about a change.
	Sides *results.Sides
	// Policy decides when the tables stop. If it is nil, they stop when the
	// gate or the claims are decided, or else when each comparison has a verdict.
	Policy race.Policy
}

// A Search describes a run that is one step of a larger job, such as a bisection. Such a run has no controls.
type Search struct {
	// Metric is the metric that the search compares.
	Metric results.Metric
	// Steps counts the runs that share its error rate.
	Steps int
	Pace  Pace
	// OneLane keeps its tables out of lanes, for a policy that depends on the time that each table takes.
	OneLane bool
}

// A Pace says how the runs of a search with a time limit stop. Such a search has already built their cells.
type Pace int

// The paces.
const (
	// Unpaced runs stop at the usual looks.
	Unpaced Pace = iota
	// Screening runs give no verdict. They may stop after any block of layouts, and warm up only their baselines.
	Screening
	// ByClock runs may stop as often, but never because of what they have measured.
	ByClock
)

func (q Question) pace() Pace {
	if q.Search == nil {
		return Unpaced
	}
	return q.Search.Pace
}

// wantsControls reports whether the question gives stages credit, which takes controls.
func (q Question) wantsControls() bool { return q.Gate == nil && q.Search == nil && q.Sides == nil }

// wantsOwnFlags reports whether the question is about all that a change did.
// A claim is only about the variants that it names.
func (q Question) wantsOwnFlags() bool { return q.Gate != nil || q.Sides != nil && q.Claims == nil }

// scopes lists the metrics that the question is about.
func (q Question) scopes() (scopes []results.Scope) {
	if q.Search != nil {
		scopes = append(scopes, results.Scope{Metric: q.Search.Metric})
	}
	if q.Gate != nil {
		scopes = append(scopes, limited(q.Gate.Thresholds, q.Gate.Geomeans)...)
	}
	for _, c := range q.Claims {
		for _, contest := range c.Contests {
			for _, row := range contest.Workloads {
				scopes = append(scopes, results.Scope{Workload: row, Metric: c.Metric})
			}
		}
	}
	return scopes
}

// baseScopes lists the metrics that the matrix of a gate's base has limits on.
func (q Question) baseScopes() []results.Scope {
	if q.Gate == nil || q.Gate.Base == nil {
		return nil
	}
	return limited(q.Gate.Base.Thresholds, q.Gate.Base.Geomeans)
}

// limited lists the scopes of the thresholds that are not switched off.
func limited(thresholds, geomeans []results.Threshold) (scopes []results.Scope) {
	for _, t := range slices.Concat(thresholds, geomeans) {
		if !t.Off {
			scopes = append(scopes, t.Scope)
		}
	}
	return scopes
}

// intervalCount counts the intervals that share the error rate, given the pairs of cells.
func (q Question) intervalCount(pairs int) int {
	switch {
	case q.Claims != nil:
		return max(pairs, len(q.scopes()))
	case q.Search != nil:
		return pairs * q.Search.Steps
	}
	noisy := map[results.Metric]bool{results.PrimaryMetric: true}
	for _, s := range slices.Concat(q.scopes(), q.baseScopes()) {
		if !s.Metric.IsSize() {
			noisy[s.Metric] = true
		}
	}
	return pairs * len(noisy)
}

// measureFor returns a workload's settings, with the additions that the question's metrics need.
func (q Question) measureFor(w *matrix.Workload) (matrix.Measure, error) {
	measure := w.Measure
	own := q.scopes()
	for i, s := range slices.Concat(own, q.baseScopes()) {
		covers := func(row matrix.Row) bool { return s.Covers(results.CellName{Workload: row.Name}) }
		if s.Metric == results.StartUpMetric || !slices.ContainsFunc(w.Rows, covers) {
			continue
		}
		// A metric that only the base knows has vanished, as the gate will say.
		if err := switchOn(&measure, s.Metric, w.Metrics); err != nil && i < len(own) {
			return measure, err
		}
	}
	return measure, nil
}

// switchOn makes sure that a metric is measured, or that the program may report it.
func switchOn(measure *matrix.Measure, metric results.Metric, reported matrix.Metrics) error {
	count := func(event string) {
		if !slices.Contains(measure.Counters, event) {
			measure.Counters = append(slices.Clip(measure.Counters), event)
		}
	}
	known := unitsWith(nil)
	if unit := metric.Among(known); unit != "" {
		switch {
		case unit.Simulated():
			count(matrix.SimulatedCounters)
		case unit == results.MajorFaults:
			measure.Cold = true
		case unit.OfBuild() && !unit.Exact() && measure.Builds == 0:
			measure.Builds = matrix.JudgedBuilds
		}
		return nil
	}
	reports := func(p matrix.MetricPattern) bool { return metric.NamesReported(p.Name, p.Stored()) }
	// Only a harness knows the names of its benchmarks.
	if reported.Harness != "" || slices.ContainsFunc(reported.Patterns, reports) {
		return nil
	}
	if event := metric.Label(); checkCounters([]string{event}) == nil {
		count(event)
		return nil
	}
	if metric.Among(unitsWith(measure.Counters)) != "" {
		return nil
	}
	labels := slices.Clone(launch.DefaultEvents)
	for _, unit := range known {
		labels = append(labels, unit.Label())
	}
	return errors.New(suggest.Unknown("metric", string(metric), labels))
}
