package history

import (
	"cmp"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// An Acceptance is a matrix's entry for a change.
type Acceptance struct {
	Reason string
	// UpTo is the largest regression that it covers, or 0 for any.
	UpTo float64
	// Exceeded says that the change is larger than that, and so is not accepted.
	Exceeded bool
}

// Accepted reports whether the change is known, and within what was accepted.
func (c LevelChange) Accepted() bool { return c.Acceptance != nil && !c.Acceptance.Exceeded }

// IsRegression reports whether the change fails a nightly job.
func (c LevelChange) IsRegression() bool { return c.New && c.Verdict == stats.Worse && !c.Accepted() }

// An IdleEntry is a known change that fits none of those that were found.
type IdleEntry struct {
	results.KnownChange
	Lacks Lack
}

// A Lack says why a known change was not found.
type Lack int

// The folder has no series that the entry names, no run that it names, or no change at that run.
const (
	NoSeries Lack = iota
	NoRun
	NoChange
)

// Accept marks the known changes. Each entry covers, in each series that it names,
// the one change that came with its run. Those that cover nothing go to r.Idle.
func (r *Report) Accept(known []results.KnownChange) {
	for _, k := range known {
		runs := r.runsNamed(k.Run)
		lacks := NoSeries
		used := false
		for _, t := range r.Trends {
			if !t.isIn(k.Scope) {
				continue
			}
			lacks = NoChange
			if c := t.changeWith(runs); c != nil {
				c.accept(k.Reason, k.UpTo)
				used = true
			}
		}
		if lacks == NoChange && runs == nil {
			lacks = NoRun
		}
		if !used {
			r.Idle = append(r.Idle, IdleEntry{k, lacks})
		}
	}
}

// AcceptGated marks the new changes for the worse that a gate accepts, so that what
// a pull request was allowed does not fail a later night. If the last run has no date, it is taken to be of today.
func (r *Report) AcceptGated(accepted []results.Acceptance, today time.Time) {
	day := cmp.Or(r.Runs[len(r.Runs)-1].Started, today).UTC().Format(time.DateOnly)
	for _, a := range accepted {
		a.Metric = cmp.Or(a.Metric, results.PrimaryMetric)
		for _, t := range r.Trends {
			for i, c := range t.Changes {
				if c.IsRegression() && day <= a.Until && t.isIn(a.Scope) {
					t.Changes[i].accept(a.Reason, a.UpTo)
				}
			}
		}
	}
}

func (c *LevelChange) accept(reason string, upTo float64) {
	if c.Accepted() {
		return
	}
	// A change from zero has no ratio, and is beyond any limit.
	exceeded := upTo > 0 && c.Verdict != stats.Better && !(math.Abs(c.Ratio.Center-1) <= upTo)
	c.Acceptance = &Acceptance{reason, upTo, exceeded}
}

// isIn reports whether a scope covers the series. One that names no metric covers all.
func (s *Series) isIn(scope results.Scope) bool {
	ofMetric := scope.Metric == "" || scope.Metric == results.PrimaryMetric && s.primary || scope.Metric.Names(s.Unit)
	return ofMetric && slices.ContainsFunc(
		[]string{s.Workload, s.Workload + " (" + s.Package + ")"},
		func(name string) bool { return scope.Covers(results.CellName{Workload: name, Variant: s.Variant}) },
	)
}

// changeWith returns the change that may have come with one of the runs, or nil. Of two, it returns the nearer.
func (t *Trend) changeWith(runs []int) (found *LevelChange) {
	nearest := math.MaxInt
	for i, c := range t.Changes {
		for _, run := range runs {
			if distance := max(run-c.Run, c.Run-run); c.From < run && run <= c.To && distance < nearest {
				found, nearest = &t.Changes[i], distance
			}
		}
	}
	return found
}

// shortestCommit is the length to which a report cuts a commit.
const shortestCommit = 7

// runsNamed returns the indexes of the runs that have a name as their day, their file or their commit.
// A commit names only the first run that had it, since it cannot have caused a later change.
func (h *History) runsNamed(name string) (runs []int) {
	for i, run := range h.Runs {
		ofDay := !run.Started.IsZero() && run.Started.UTC().Format(time.DateOnly) == name
		if ofDay || run.File == name || path.Base(run.File) == name {
			runs = append(runs, i)
		}
	}
	first := slices.IndexFunc(h.Runs, func(run *RunInfo) bool {
		shared := min(len(name), len(run.Commit))
		return run.Commit == name || shared >= shortestCommit && strings.EqualFold(run.Commit[:shared], name[:shared])
	})
	if first >= 0 {
		runs = append(runs, first)
	}
	return runs
}
