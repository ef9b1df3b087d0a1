// Package compare turns a run's records into tables of medians, ratios and
// verdicts. Reporters only format what it computes.
package compare

import (
	"iter"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// A Report is all that can be said of a run.
type Report struct {
	Run    *results.Run
	Tables []Table
	// Units holds every unit that was measured: the standard ones, then counters.
	Units    []results.Unit
	Geomeans []Geomean
	// Conclusion says in plain words what won.
	Conclusion string
}

// A Table compares the variants of one workload.
type Table struct {
	*results.Workload
	Rows []Row
	// StartUp says that the workload is so short that starting a process is most of it.
	StartUp bool
}

// A Row is a cell with its numbers. Only an OK cell has any.
type Row struct {
	results.Cell
	Metrics map[results.Unit]Metric
}

// IsBaseline reports whether other rows are compared with this one.
func (r Row) IsBaseline() bool { return r.Baseline == r.Variant }

// Changes yields the row's comparisons in a unit, each with the variant that it
// is against: the baseline, then any control.
func (r Row) Changes(unit results.Unit) iter.Seq2[string, *Change] {
	return func(yield func(string, *Change) bool) {
		if m := r.Metrics[unit]; (m.Change == nil || yield(r.Baseline, m.Change)) && m.Net != nil {
			yield(r.Control, m.Net)
		}
	}
}

// A Metric is one unit of a row.
type Metric struct {
	N      int
	Median stats.Interval
	// Change is nil for a baseline, and where the baseline has no value.
	Change *Change
	// Net is the change against the row's control, if it has one.
	Net *Change
}

// A Change is a row against its baseline.
type Change struct {
	stats.Comparison
	// Identical says that both load the same code and data, so the clock was not asked.
	Identical bool
	// WithinLayout says that link order alone could explain the difference.
	WithinLayout bool
}

const (
	// layoutEffect is about how far link order alone moves a program's time.
	layoutEffect = 0.02
	// startUpSeconds is the time below which starting a process is most of it.
	startUpSeconds = 0.002
)

// New analyses a run.
func New(run *results.Run) *Report {
	r := &Report{Run: run, Tables: make([]Table, len(run.Workloads))}
	var group sync.WaitGroup
	for i, w := range run.Workloads {
		group.Go(func() { r.Tables[i] = newTable(w) })
	}
	group.Wait()
	r.Tables = withReportedInPlace(r.Tables)
	measured := map[results.Unit]bool{}
	var counters []results.Unit
	for _, t := range r.Tables {
		for _, row := range t.Rows {
			for unit := range row.Metrics {
				measured[unit] = true
			}
		}
		for _, counter := range t.Counters {
			counters = append(counters, counter.Unit)
		}
	}
	for _, unit := range slices.Concat(results.StandardUnits, counters, slices.Sorted(maps.Keys(measured))) {
		if measured[unit] {
			r.Units, measured[unit] = append(r.Units, unit), false
		}
	}
	r.Geomeans = r.geomeans()
	r.Conclusion = r.conclude()
	return r
}

// withReportedInPlace puts the tables of reported metrics after their program's.
func withReportedInPlace(tables []Table) (ordered []Table) {
	byParent := map[string][]Table{}
	for _, t := range tables {
		byParent[t.Parent] = append(byParent[t.Parent], t)
	}
	for _, t := range byParent[""] {
		ordered = append(append(ordered, t), byParent[t.Name]...)
	}
	return ordered
}

func newTable(w *results.Workload) Table {
	t := Table{Workload: w}
	for _, cell := range w.Cells {
		row := newRow(w, cell)
		if time, ok := row.Metrics[results.Time]; ok && row.IsBaseline() && w.Parent == "" {
			t.StartUp = t.StartUp || time.Median.Center < startUpSeconds
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

func newRow(w *results.Workload, cell *results.Cell) Row {
	row := Row{Cell: *w.Facts(cell), Metrics: map[results.Unit]Metric{}}
	if row.Workload = w.Name; row.Status == results.OK && !usable(w, cell) {
		row.Status, row.Reason = results.Skipped, "the run ended before it was measured"
	}
	if row.Status != results.OK {
		return row
	}
	for unit, samples := range cell.Samples {
		values := slices.DeleteFunc(slices.Clone(samples), math.IsNaN)
		m := Metric{N: len(values), Median: stats.Median(values, w.Plan.Confidence), Change: Against(w, cell, row.Baseline, unit)}
		if m.Net = Against(w, cell, row.Control, unit); unit.Exact() || unit.Simulated() {
			m.Median = stats.Exactly(m.Median.Center)
		}
		row.Metrics[unit] = m
	}
	return row
}

func usable(w *results.Workload, cell *results.Cell) bool {
	return cell != nil && w.Facts(cell).Status == results.OK && len(cell.Samples[w.Primary()]) > 0
}

// Against compares a cell with a variant over the rounds that they share,
// or gives nil if there is nothing to compare. The runner stops on this same
// judgement, so a stored run gives the verdict that the live one reached.
func Against(w *results.Workload, cell *results.Cell, variant string, unit results.Unit) *Change {
	baseline := w.Cell(variant)
	// A program that times itself fills the same time however slow its code is.
	meaningless := w.SelfTimed && !unit.OfBuild() && unit != results.PeakRSS
	if baseline == cell || meaningless || !usable(w, cell) || !usable(w, baseline) {
		return nil
	}
	var ours, theirs []float64
	for i, x := range cell.Samples[unit] {
		if other := baseline.Samples[unit]; i < len(other) && !math.IsNaN(x) && !math.IsNaN(other[i]) {
			ours, theirs = append(ours, x), append(theirs, other[i])
		}
	}
	plan := w.Plan
	// The count of builds is fixed beforehand.
	plan.Sequential = plan.Sequential && !unit.OfBuild()
	switch identity := w.Facts(cell).Identity; {
	case len(ours) == 0:
		return nil
	case unit.Exact():
		return &Change{Comparison: stats.Plan{}.Exact(ours[0], theirs[0])}
	case !unit.OfBuild() && identity != "" && identity == w.Facts(baseline).Identity:
		return &Change{Comparison: stats.Identical(len(ours)), Identical: true}
	case unit.Simulated():
		return &Change{Comparison: plan.Exact(ours[0], theirs[0])}
	}
	return new(newChange(plan.Compare(ours, theirs), unit == w.Primary(), w.HigherIsBetter))
}

func newChange(c stats.Comparison, primary, higherIsBetter bool) Change {
	small := c.Verdict == stats.Better && c.Ratio.Hi > 1-layoutEffect || c.Verdict == stats.Worse && c.Ratio.Lo < 1+layoutEffect
	if higherIsBetter {
		c.Verdict = c.Verdict.Reversed()
	}
	return Change{Comparison: c, WithinLayout: small && primary}
}

// Count gives the number of cells with any of the statuses.
func (r *Report) Count(statuses ...results.Status) (n int) {
	for _, t := range r.Tables {
		for _, row := range t.Rows {
			if slices.Contains(statuses, row.Status) && t.Parent == "" {
				n++
			}
		}
	}
	return n
}

// Failures gives the number of cells that failed in any way.
func (r *Report) Failures() int { return r.Count(results.Failed, results.Timeout, results.WrongOutput) }
