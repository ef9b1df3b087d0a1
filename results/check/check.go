// Package check judges gates and claims from a run's records. A live run asks it
// what to measure next, so a stored run gives the verdict of the live one.
package check

import (
	"iter"
	"slices"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

// A Judge steers a run that is made for a gate or for claims. The zero Judge is ready for use.
type Judge struct {
	run     *results.Run
	changes map[question]*compare.Change
	// tables gives each row's own table, then those of what it reports, for claims.
	tables map[string][]*results.Workload
	needs  []compare.Need
}

// A question is all that a comparison depends on.
type question struct {
	cell            *results.Cell
	against         string
	unit            results.Unit
	margin          float64
	skipped, rounds int
}

// Needs lists what the run's gate or claims still lack.
func (j *Judge) Needs(run *results.Run) []compare.Need {
	j.open(run)
	if run.Gate != nil {
		gating{Judge: j, Gate: &Gate{Gate: run.Gate}, live: true}.judge()
	}
	for _, c := range run.Claims {
		j.claim(c)
	}
	return j.needs
}

func (j *Judge) open(run *results.Run) {
	if j.run != run {
		j.run, j.changes = run, map[question]*compare.Change{}
	}
	j.needs, j.tables = nil, map[string][]*results.Workload{}
	if run.Claims == nil {
		return
	}
	for _, w := range run.Workloads {
		if w.Parent == "" {
			j.tables[w.Name] = slices.Insert(j.tables[w.Name], 0, w)
		} else {
			j.tables[w.Parent] = append(j.tables[w.Parent], w)
		}
	}
}

// A pair is a cell and what it is set against, in one unit.
type pair struct {
	table   *results.Workload
	cell    *results.Cell
	against string
	unit    results.Unit
}

// change compares a pair under a margin, without its first rounds.
func (j *Judge) change(p pair, margin float64, skipped int) *compare.Change {
	if p.problem() != nil {
		return nil
	}
	q := question{p.cell, p.against, p.unit, margin, skipped, len(p.cell.Samples[p.unit])}
	if c := j.changes[q]; c != nil {
		return c
	}
	w := p.table.Together(p.cell.Variant, p.against)
	if w == nil {
		return nil
	}
	own := *w
	own.Plan.Margin = margin
	if skipped > 0 {
		// It is the one row that these rounds are for.
		own.Plan.Comparisons = 1
	}
	j.changes[q] = compare.Since(skipped, &own, own.Cell(p.cell.Variant), p.against, p.unit)
	return j.changes[q]
}

// varies reports whether more rounds could tell more of a comparison.
func (p pair) varies(c *compare.Change) bool {
	return !p.table.Unpaired && !p.unit.OfBuild() && !p.unit.Simulated() && (c == nil || !c.Identical)
}

// need asks for more rounds of a pair, if they could tell more. A control goes
// on with its variant.
func (j *Judge) need(p pair, c *compare.Change, lack compare.Lack) {
	if !p.varies(c) {
		return
	}
	need := compare.Need{Table: p.table, Cell: p.cell, Against: p.against, Unit: p.unit, Change: c, Lack: lack}
	j.needs = append(j.needs, need)
	if control := p.table.Facts(
		p.cell,
	).Control; p.table.Cell(control) != nil &&
		p.table.Facts(p.table.Cell(control)).Status == results.OK {
		need.Against = control
		j.needs = append(j.needs, need)
	}
}

// sharpen asks for more of the rows that make a geomean's interval wide.
func (j *Judge) sharpen(pairs []pair, changes []*compare.Change) {
	mean := 0.0
	for _, c := range changes {
		mean += c.Ratio.HalfWidth() / float64(len(changes))
	}
	for i, c := range changes {
		if !(c.Ratio.HalfWidth() < 0.8*mean) {
			j.need(pairs[i], c, compare.WideInterval)
		}
	}
}

// UnitOf finds what a metric's name means in a table, or gives "". A metric of
// the process belongs to the row's own table, even if it was not measured.
func UnitOf(w *results.Workload, metric string) results.Unit {
	if metric == results.PrimaryMetric || metric == results.StartUpMetric ||
		w.Parent != "" && (w.Unit.Is(metric) || w.Name == w.Parent+"/"+metric) {
		if w.SelfTimed {
			return ""
		}
		return w.Primary()
	}
	for unit := range unitsOf(w) {
		if !unit.Answers(metric) {
			continue
		} else if w.Parent == "" && w.Tells(unit) {
			return unit
		}
		break
	}
	return ""
}

// unitsOf gives a table's units, the usual ones first, and some many times.
func unitsOf(w *results.Workload) iter.Seq[results.Unit] {
	return func(yield func(results.Unit) bool) {
		for _, unit := range results.StandardUnits {
			if !yield(unit) {
				return
			}
		}
		for _, c := range w.Counters {
			if !yield(c.Unit) {
				return
			}
		}
		for _, cell := range w.Cells {
			for unit := range cell.Samples {
				if !yield(unit) {
					return
				}
			}
		}
	}
}
