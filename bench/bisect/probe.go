//go:build linux

// Package bisect finds the commit, or the flags, behind a change. Each step is
// a paired measurement, and an answer is measured afresh before it is given.
package bisect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// Options say what a search follows, and where it works.
type Options struct {
	// Results is not used: probes are no runs to keep.
	bench.Options
	Matrix *matrix.Matrix
	Metric string
	// Workspace is a private folder in the store.
	Workspace string
}

// A Failure is an error of the work, and not of what was asked.
type Failure struct{ error }

func (f Failure) Unwrap() error { return f.error }

// A prober measures for a search, and keeps its record.
type prober struct {
	Options
	results.Bisection
	// steps is about how many probes share the error rate.
	steps int
	// table names the one that is followed, once it is chosen, and row its command's.
	table, row string
}

// A test says what a comparison shows, or Unclear while it needs more rounds.
type test func(c *compare.Change) results.Sign

// differs is the test of a change in any direction, to be known well enough to search for.
func differs(c *compare.Change) results.Sign {
	const precision = 0.35
	switch {
	case c.Verdict == stats.Same:
		return results.Lacks
	case c.Verdict != stats.Unresolved && c.Ratio.HalfWidth() <= precision*math.Abs(math.Log(c.Ratio.Center)):
		return results.Shows
	}
	return results.Unclear
}

// reaches is the test of having at least a share of a change. Close to that
// share either answer will do, so that no probe needs endless rounds.
func reaches(share, change float64) test {
	slack := 0.4 * min(share, 1-share+0.35)
	return func(c *compare.Change) results.Sign {
		part := func(ratio float64) float64 { return math.Log(ratio) / math.Log(change) }
		lo, hi := min(part(c.Ratio.Lo), part(c.Ratio.Hi)), max(part(c.Ratio.Lo), part(c.Ratio.Hi))
		switch centre := part(c.Ratio.Center); {
		case c.Tail && c.Verdict == stats.Unresolved:
		case centre >= share && lo > share-slack:
			return results.Shows
		case centre < share && hi < share+slack:
			return results.Lacks
		}
		return results.Unclear
	}
}

// A reading is a cell of a table against its baseline.
type reading struct {
	table *results.Workload
	cell  *results.Cell
	unit  results.Unit
	// change is nil if either side failed.
	change *compare.Change
}

// zero reports whether a side measured 0, which leaves no ratio to search for.
func (r reading) zero() bool {
	return r.change != nil && (!(r.change.Ratio.Center > 0) || math.IsInf(r.change.Ratio.Center, 0))
}

func (p *prober) readings(run *results.Run) (all []reading) {
	for _, w := range run.Workloads {
		unit := check.UnitOf(w, p.Metric)
		if unit == "" || p.table != "" && w.Name != p.table {
			continue
		}
		for _, cell := range w.Cells {
			if baseline := w.Facts(cell).Baseline; baseline != cell.Variant {
				all = append(all, reading{w, cell, unit, compare.Against(w, cell, baseline, unit)})
			}
		}
	}
	return all
}

// A judge keeps a run going until its test is decided.
type judge struct {
	*prober
	test test
}

func (j judge) Needs(run *results.Run) (needs []check.Need) {
	all := j.readings(run)
	found := j.table == "" &&
		slices.ContainsFunc(all, func(r reading) bool { return r.change != nil && j.test(r.change) == results.Shows })
	for _, r := range all {
		c := r.change
		if r.zero() && c.N >= stats.FirstLook {
			continue
		}
		// Once there is a row to follow, the others are only of interest.
		if c != nil && !r.unit.OfBuild() && !r.unit.Simulated() && j.test(c) == results.Unclear &&
			(!found || c.N < stats.TailRounds) {
			needs = append(
				needs,
				check.Need{
					Table:       r.table,
					Cell:        r.cell,
					Against:     r.table.Facts(r.cell).Baseline,
					Open:        true,
					LayoutBound: c.LayoutBound,
				},
			)
		}
	}
	return needs
}

// quiet drops a probe's own log, but for why it is not moving.
type quiet struct{ bench.Progress }

func (q quiet) Log(line string) {
	if strings.HasPrefix(line, "waiting") {
		q.Progress.Log(line)
	}
}

// measure runs cells until the test is decided for each.
func (p *prober) measure(ctx context.Context, cells []matrix.Cell, t test) (*results.Run, error) {
	cells = slices.Clone(cells)
	own := map[*matrix.Workload]*matrix.Workload{}
	for i, c := range cells {
		// A run adds to its workloads' settings.
		own[c.Workload] = cmp.Or(own[c.Workload], new(*c.Workload))
		cells[i].Workload = own[c.Workload]
		cells[i].Rows = slices.DeleteFunc(
			slices.Clone(c.Rows),
			func(row matrix.Row) bool { return p.row != "" && row.Name != p.row },
		)
	}
	run, err := bench.PrepareQuestion(
		ctx,
		p.Matrix,
		cells,
		bench.Question{Judge: judge{p, t}, Metric: p.Metric, Steps: p.steps},
	)
	if err != nil {
		return nil, err
	}
	o := p.Options.Options
	o.Results, o.Progress, o.Seed = p.Workspace, quiet{p.Progress}, p.Seed+uint64(len(p.Probes))
	path, err := run.Do(ctx, o)
	if err != nil {
		return nil, Failure{err}
	}
	stored, _, err := results.Load(path)
	if err := errors.Join(err, os.Remove(path)); err != nil {
		return nil, Failure{err}
	}
	return stored, nil
}

// outcome gives what a run with one comparison showed.
func (p *prober) outcome(run *results.Run, t test) results.Probe {
	all := p.readings(run)
	if len(all) == 0 || all[0].change == nil {
		return results.Probe{Sign: results.Broken, Note: p.trouble(run)}
	}
	return probeOf(all[0].change, t)
}

func probeOf(c *compare.Change, t test) results.Probe {
	probe := results.Probe{Rounds: c.N, Sign: t(c)}
	if r := c.Ratio; r.Bounded() && r.Lo > 0 && !math.IsInf(r.Hi, 0) {
		probe.Ratio, probe.Lo, probe.Hi = r.Center, r.Lo, r.Hi
	}
	return probe
}

// trouble says why a run lacks a comparison.
func (p *prober) trouble(run *results.Run) string {
	for _, w := range run.Workloads {
		for _, c := range w.Cells {
			if w.Parent == "" && c.Status != results.OK {
				return fmt.Sprintf("%s on %s: %s: %s", c.Variant, w.Name, c.Status, c.Reason)
			}
		}
	}
	return p.Metric + " was not measured"
}

// record keeps a probe, and tells of it.
func (p *prober) record(probe results.Probe) results.Probe {
	p.Probes = append(p.Probes, probe)
	line := fmt.Sprintf("%s against %s: %s", probe.Of, probe.Vs, probe.Sign)
	if probe.Sign == results.Broken {
		line += ": " + probe.Note
	} else if probe.Ratio > 0 {
		line += ", " + describe(probe)
	}
	p.Progress.Log(line)
	return probe
}

func describe(p results.Probe) string {
	if p.Lo == p.Hi {
		return compare.Percent(p.Ratio)
	}
	return fmt.Sprintf("%s (%s … %s)", compare.Percent(p.Ratio), compare.Percent(p.Lo), compare.Percent(p.Hi))
}

// A lead is the row that a search follows.
type lead struct {
	results.Probe
	results.CellName
	Row  string
	Unit results.Unit
	// Worse says which way it moved, and Others names the rest that did.
	Worse  bool
	Others []string
}

// choose measures the two ends, and picks the row that has surely moved most,
// one that got worse before any that got better.
func (p *prober) choose(ctx context.Context, cells []matrix.Cell) (l lead, err error) {
	run, err := p.measure(ctx, cells, differs)
	if err != nil {
		return l, err
	}
	all := slices.DeleteFunc(p.readings(run), func(r reading) bool { return r.change == nil || r.zero() })
	rank := map[stats.Verdict]int{stats.Worse: 0, stats.Better: 1, stats.Unresolved: 2, stats.Same: 3}
	sure := func(r reading) float64 { return math.Abs(math.Log(r.change.Ratio.Center)) - r.change.Ratio.HalfWidth() }
	slices.SortStableFunc(all, func(a, b reading) int {
		return cmp.Or(rank[a.change.Verdict]-rank[b.change.Verdict], cmp.Compare(sure(b), sure(a)))
	})
	moved := func(r reading) bool { return r.change.Verdict == stats.Worse || r.change.Verdict == stats.Better }
	zeros := slices.DeleteFunc(
		p.readings(run),
		func(r reading) bool { return !r.zero() || r.change.Verdict == stats.Same },
	)
	if len(zeros) > 0 && (len(all) == 0 || !moved(all[0])) {
		return l, Failure{
			fmt.Errorf(
				"the %s of %s is zero at one end, so there is no ratio to search for",
				zeros[0].unit.Label(),
				zeros[0].table.Name,
			),
		}
	}
	if len(all) == 0 || !moved(all[0]) && compare.New(run).Failures() > 0 {
		return l, Failure{errors.New("the two ends cannot be compared: " + p.trouble(run))}
	}
	first := all[0]
	l = lead{
		Probe: probeOf(
			first.change,
			differs,
		),
		CellName: results.CellName{Workload: first.table.Name, Variant: first.cell.Variant},
		Row:      cmp.Or(first.table.Parent, first.table.Name),
		Unit:     first.unit,
		Worse:    first.change.Verdict == stats.Worse,
	}
	if moved(first) {
		l.Sign = results.Shows
	}
	for _, r := range all[1:] {
		if moved(r) {
			l.Others = append(l.Others, r.cell.Variant+" on "+r.table.Name)
		}
	}
	return l, nil
}

// follow narrows all further probes to a lead. It ends the search, and returns
// false, if the ends do not differ.
func (p *prober) follow(l lead, of, vs string) bool {
	p.table, p.row, p.CellName, p.Unit = l.Workload, l.Row, l.CellName, l.Unit
	l.Of, l.Vs = of, vs
	switch p.record(l.Probe); {
	case l.Sign == results.Lacks:
		p.Summary = fmt.Sprintf(
			"There is nothing to bisect: %s is the same as %s in %s, at %s on %s.",
			of,
			vs,
			l.Unit.Label(),
			describe(l.Probe),
			l.Workload,
		)
	case l.Sign == results.Unclear:
		p.Summary = fmt.Sprintf(
			"Nothing was bisected: %s and %s were not shown to differ on %s; raise the budget, or rounds if that is set.",
			of,
			vs,
			l.Workload,
		)
	case l.Others != nil:
		p.Notes = append(
			p.Notes,
			fmt.Sprintf("%s moved too, perhaps for another reason; follow one with --only", compare.List(l.Others)),
		)
	}
	return l.Sign == results.Shows
}
