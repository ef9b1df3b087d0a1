// Package compare turns a run's records into tables of medians, ratios and
// verdicts. Reporters only format what it computes.
package compare

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// A Report is all that can be said of a run.
type Report struct {
	Run    *results.Run
	Tables []JudgedTable
	// Units holds every unit that was measured: the standard ones, then counters.
	Units    []results.Unit
	Geomeans []Geomean
	// Rankings is empty if no baseline was measured, or shards are missing.
	Rankings []*Ranking
}

// A JudgedTable compares the variants of one workload.
type JudgedTable struct {
	*results.Table
	Rows []Row
	// StartUp says that the workload is so short that starting a process is most of it.
	StartUp bool
	// Interference is nil unless the table had rounds while other lanes were at work.
	Interference *Interference
}

// Row returns the row of a variant. If the table has none, it returns an empty row and false.
func (t JudgedTable) Row(variant string) (Row, bool) {
	// A table has a row for each cell, in the same order.
	if i := t.Index(variant); i >= 0 {
		return t.Rows[i], true
	}
	return Row{Cell: &noCell}, false
}

// noCell is the cell of a row that a table lacks.
var noCell results.Cell

// A Row is a cell with its numbers. Only an OK cell has any.
type Row struct {
	// Cell may be the run's own record, and must not be changed.
	*results.Cell
	// Metrics is in the alphabetical order of the units.
	Metrics []Metric
	// Lost is the share of its time that other work took, if that is notable.
	Lost float64
	// Drift is the ratio of its last times to its first, if they clearly
	// differ, and otherwise 1.
	Drift float64
	// LayoutSpread is how far its link layout moves it, or NaN if that is unknown.
	LayoutSpread float64
}

// IsBaseline reports whether other rows are compared with this one.
func (r Row) IsBaseline() bool { return r.Baseline == r.Variant }

// Lookup returns the row's metric in a unit, and whether it was measured.
func (r Row) Lookup(unit results.Unit) (Metric, bool) {
	for i := range r.Metrics {
		if r.Metrics[i].Unit == unit {
			return r.Metrics[i], true
		}
	}
	return Metric{}, false
}

// Metric returns the row's metric in a unit, which is zero if it was not measured.
func (r Row) Metric(unit results.Unit) Metric {
	m, _ := r.Lookup(unit)
	return m
}

// Changes yields the row's comparisons in a unit, each with the variant that it
// is against: the baseline, then any control.
func (r Row) Changes(unit results.Unit) iter.Seq2[string, *Change] {
	return func(yield func(string, *Change) bool) {
		m := r.Metric(unit)
		if m.Change != nil && !yield(r.Baseline, m.Change) {
			return
		}
		if m.Net != nil {
			yield(r.Control, m.Net)
		}
	}
}

// A Metric is one unit of a row.
type Metric struct {
	Unit   results.Unit
	N      int
	Median stats.Interval
	// Change is nil for a baseline, and where the baseline has no value.
	Change *Change
	// Net is the change against the row's control, if it has one.
	Net *Change
}

const (
	// A workload is swamped if it takes less than this many process start-ups.
	swamped = 3
	// disturbed is the share of a program's time that other work may take before a row mentions it.
	disturbed = 0.03
	// leastLoss is the time in seconds that a few interrupts may take. A smaller loss is never mentioned.
	leastLoss = 0.005
)

// New analyses a run. It does not change the run.
func New(run *results.Run) *Report {
	r := &Report{Run: run, Tables: make([]JudgedTable, len(run.Tables))}
	inParallel(len(run.Tables), func(i int) { r.Tables[i] = newTable(run.Tables[i]) })
	r.addInterference()
	r.Tables = withReportedInPlace(r.Tables)
	measured := map[results.Unit]bool{}
	var counters []results.Unit
	for _, t := range r.Tables {
		for _, row := range t.Rows {
			for _, m := range row.Metrics {
				measured[m.Unit] = true
			}
		}
		for _, counter := range t.Counters {
			counters = append(counters, counter.Unit)
		}
	}
	for _, unit := range slices.Concat(results.StandardUnits, counters, slices.Sorted(maps.Keys(measured))) {
		if measured[unit] {
			r.Units = append(r.Units, unit)
			delete(measured, unit)
		}
	}
	if run.Partial() == "" {
		r.Geomeans = r.geomeans()
		referee := newReferee(run.Plan)
		referee.learn(r.Tables)
		r.Rankings = referee.rank(run)
	}
	return r
}

// inParallel calls do with each number below count. A goroutine for each call
// would take more time and memory than a small table does.
func inParallel(count int, do func(i int)) {
	var taken atomic.Int64
	var group sync.WaitGroup
	for range min(count, runtime.GOMAXPROCS(0)) {
		group.Go(func() {
			for n := int(taken.Add(1)); n <= count; n = int(taken.Add(1)) {
				do(n - 1)
			}
		})
	}
	group.Wait()
}

// withReportedInPlace puts the tables of reported metrics after their program's.
func withReportedInPlace(tables []JudgedTable) (ordered []JudgedTable) {
	if !slices.ContainsFunc(tables, func(t JudgedTable) bool { return t.Parent != "" }) {
		return tables
	}
	byParent := map[string][]JudgedTable{}
	for _, t := range tables {
		byParent[t.Parent] = append(byParent[t.Parent], t)
	}
	for _, t := range byParent[""] {
		ordered = append(ordered, t)
		ordered = append(ordered, byParent[t.Name]...)
	}
	return ordered
}

func newTable(w *results.Table) JudgedTable {
	t := JudgedTable{Table: w, Rows: make([]Row, 0, len(w.Cells))}
	for _, cell := range w.Cells {
		row := newRow(w, cell)
		if row.Status == results.OK && row.IsBaseline() && Swamped(w, cell) {
			t.StartUp = true
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// Swamped reports whether starting a process is most of a cell's time. It
// goes by the fastest execution, since waiting for a busy CPU is not work.
func Swamped(w *results.Table, cell *results.Cell) bool {
	isShort := func(seconds float64) bool { return seconds < swamped*w.StartUp }
	return slices.ContainsFunc(cell.Samples[results.Time], isShort)
}

// recordOf returns the record of a cell as its row shows it. It copies the stored record only if the two differ.
func recordOf(w *results.Table, cell *results.Cell) *results.Cell {
	facts := w.Facts(cell)
	isUnmeasured := facts.Status == results.OK && !usable(w, cell)
	if !isUnmeasured && facts.Workload == w.Name && facts.Role != results.ControlRole {
		return facts
	}
	shown := *facts
	shown.Workload = w.Name
	shown.Flags = flagsOf(w.Process(), facts)
	if isUnmeasured {
		shown.Status = results.Skipped
		shown.Reason = "the run ended before it was measured"
	}
	return &shown
}

func newRow(w *results.Table, cell *results.Cell) Row {
	row := Row{Cell: recordOf(w, cell), Drift: 1, LayoutSpread: math.NaN()}
	if row.Status != results.OK {
		return row
	}
	if !w.Unpaired {
		row.Drift = w.Plan.Drift(Values(cell, w.Primary()))
		row.LayoutSpread = LayoutSpread(w, cell)
		facts := w.Facts(cell)
		lost, total := facts.Total(results.LostTime).Seconds(), facts.Total(results.Time).Seconds()
		if lost > max(disturbed*total, leastLoss) {
			row.Lost = lost / total
		}
	}
	row.Metrics = make([]Metric, 0, len(cell.Samples))
	for unit, samples := range cell.Samples {
		if unit == results.LostTime {
			continue
		}
		m := summarise(w, unit, samples)
		m.Change = Against(w, cell, row.Baseline, unit)
		m.Net = Against(w, cell, row.Control, unit)
		row.Metrics = append(row.Metrics, m)
	}
	slices.SortFunc(row.Metrics, func(a, b Metric) int { return cmp.Compare(a.Unit, b.Unit) })
	return row
}

// summarise returns a metric without its comparisons.
func summarise(w *results.Table, unit results.Unit, samples []float64) Metric {
	// Imported samples come sorted and without gaps, so they need no copy.
	if !w.Unpaired || !slices.IsSorted(samples) {
		samples = slices.DeleteFunc(slices.Clone(samples), math.IsNaN)
		stats.Sort(samples)
	}
	m := Metric{Unit: unit, N: len(samples), Median: stats.Median(samples, w.Plan.Confidence)}
	isConstant := m.N > 0 && samples[0] == samples[m.N-1]
	if isConstant && (w.Meaning(unit).Exact || unit.Simulated()) {
		m.Median = stats.Exactly(m.Median.Center)
	}
	return m
}

// Values returns a copy of a cell's samples in a unit, without the rounds that lack one.
func Values(cell *results.Cell, unit results.Unit) []float64 {
	return slices.DeleteFunc(slices.Clone(cell.Samples[unit]), math.IsNaN)
}

func usable(w *results.Table, cell *results.Cell) bool {
	return cell != nil && w.Facts(cell).Status == results.OK && (w.Unpaired || len(cell.Samples[w.Primary()]) > 0)
}

// Count returns the number of cells with any of the statuses.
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

// Failures returns the number of cells that failed in any way.
func (r *Report) Failures() int { return r.Count(failures...) }

var failures = []results.Status{results.Failed, results.Timeout, results.WrongOutput}
