package check

import (
	"cmp"
	"slices"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// A Trend is what a change did, over all of a run's rows.
type Trend string

// The trends.
const (
	// Gained and Lost say that some rows, or a geomean, moved that way, and none the other.
	Gained Trend = "better"
	Lost   Trend = "worse"
	Mixed  Trend = "mixed"
	// Unchanged says that every row is the same.
	Unchanged Trend = "same"
	// Unclear says that nothing has moved, and some row is unresolved.
	Unclear Trend = "unresolved"
	// Unknown says that the run is incomplete, or that a side of some row was not measured.
	Unknown Trend = "unmeasured"
)

// An Effect is the answer of a run that sets the working tree against a revision.
type Effect struct {
	Trend Trend
	// Rows holds what both sides have, in declared order. Where both their code and
	// their inputs differ, it is the comparison on equal inputs.
	Rows []Shift
	// Means holds each variant's geomean, where it has several rows.
	Means []compare.Geomean
	// Sizes holds the notable changes in the size of the code.
	Sizes []Shift
	// Added holds what only the new side has, and Vanished what only the old one has.
	Added, Vanished []results.CellName
	// Gaps holds the rows that both have, and that could not be compared.
	Gaps []Missing
}

// A Shift is a row of the new side against the old, in one unit.
type Shift struct {
	results.CellName
	Unit results.Unit
	Role results.Role
	*compare.Change
}

// Missing is a row that has no comparison, with the reason.
type Missing struct {
	results.CellName
	*Gap
}

// With returns the rows that have the given verdict, those that moved most first.
func (e *Effect) With(v stats.Verdict) []Shift {
	rows := slices.DeleteFunc(slices.Clone(e.Rows), func(s Shift) bool { return s.Verdict != v })
	slices.SortStableFunc(rows, func(a, b Shift) int { return cmp.Compare(b.factor(), a.factor()) })
	return rows
}

// factor returns the ratio by which a row moved, turned so that it is at least 1.
func (s Shift) factor() float64 { return max(s.Ratio.Center, 1/s.Ratio.Center) }

// JudgeEffect says what the change of a run with [results.Sides] did.
func JudgeEffect(r *compare.Report) *Effect {
	e := &Effect{Vanished: slices.Clone(r.Run.Sides.Vanished)}
	for _, t := range r.Tables {
		for _, row := range t.Rows {
			if row.Revision == "" {
				e.add(t, row)
			}
		}
	}
	for _, mean := range r.Geomeans {
		if mean.Primary && len(mean.Workloads) > 1 && e.hasRowsOf(mean) {
			e.Means = append(e.Means, mean)
		}
	}
	e.Trend = e.trend(r.Run)
	return e
}

// hasRowsOf reports whether a geomean is over only the effect's rows.
func (e *Effect) hasRowsOf(mean compare.Geomean) bool {
	averaged := map[string]bool{}
	for _, name := range mean.Workloads {
		averaged[name] = true
	}
	count := 0
	for _, row := range e.Rows {
		if row.Variant == mean.Variant && averaged[row.Workload] {
			count++
		}
	}
	return count == len(mean.Workloads)
}

// add sorts a row of the new side into the list where it belongs.
func (e *Effect) add(t compare.JudgedTable, row compare.Row) {
	p := pair{t.Table, t.Cell(row.Variant), row.Baseline, t.Primary()}
	problem := p.problem()
	switch {
	case p.reportedByNeither():
		// There is nothing to compare.
	case t.Parent != "" && (row.IsBaseline() || problem != nil):
		// If a whole program is new or has failed, its own row says so for all the benchmarks that it reports.
	case row.IsBaseline() && problem == nil, problem == nil && p.reportedOnlyBy(row.Variant):
		e.Added = append(e.Added, p.name())
	case problem == nil && p.reportedOnlyBy(row.Baseline):
		e.Vanished = append(e.Vanished, p.name())
	case problem != nil || !t.SelfTimed && row.Metric(p.unit).Change == nil:
		e.Gaps = append(e.Gaps, Missing{p.name(), p.absence()})
	default:
		e.addShifts(t, row)
	}
}

func (e *Effect) addShifts(t compare.JudgedTable, row compare.Row) {
	shift := func(unit results.Unit) Shift {
		place := results.CellName{Workload: t.Name, Variant: row.Variant}
		return Shift{place, unit, row.Role, row.Metric(unit).Change}
	}
	if !t.SelfTimed && row.EqualInputs == "" {
		e.Rows = append(e.Rows, shift(t.Primary()))
	}
	if size := shift(results.TextSize); size.Change != nil && size.factor() > 1+notableSize {
		e.Sizes = append(e.Sizes, size)
	}
}

// notableSize is the share by which code must grow or shrink for the answer to mention it.
const notableSize = 0.05

func (e *Effect) trend(run *results.Run) Trend {
	found := map[stats.Verdict]bool{}
	for _, row := range e.Rows {
		found[row.Verdict] = true
	}
	for _, mean := range e.Means {
		found[mean.Verdict] = found[mean.Verdict] || mean.Verdict.Moved()
	}
	switch {
	case !run.Finished || run.Partial() != "" || len(e.Rows) == 0 || len(e.Gaps) > 0:
		return Unknown
	case found[stats.Better] && found[stats.Worse]:
		return Mixed
	case found[stats.Better]:
		return Gained
	case found[stats.Worse]:
		return Lost
	case found[stats.Unresolved]:
		return Unclear
	}
	return Unchanged
}
