//go:build linux

// Package bisect finds the commit, or the flags, behind a change. Each step is
// a paired measurement, and an answer is measured afresh before it is given.
package bisect

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// Options say what a search follows, and the session that measures for it.
type Options struct {
	*bench.Session
	Metric string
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
	// inTail says that the change is that of a few slow executions.
	inTail bool
}

// A test says what a comparison shows, or Unclear while it needs more rounds.
type test func(c *compare.Change) results.Sign

// differs is the test of a change in any direction, to be known well enough to search for.
func differs(c *compare.Change) results.Sign {
	const precision = 0.35
	switch {
	case c.Verdict == stats.Same:
		return results.Lacks
	case c.Verdict != stats.Unresolved && c.Tail:
		return results.Shows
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
		cost, whole := c.Cost(), change
		if c.Higher {
			whole = 1 / change
		}
		// Mirror a gain, so that more of the change always lies above.
		if whole < 1 {
			cost, whole = cost.Inverse(), 1/whole
		}
		upTo := func(part float64) stats.Placement { return cost.Place(stats.AtMost(math.Pow(whole, part))) }
		if at := upTo(share - slack); at.Side == stats.Above && at.Ratio.Center >= math.Pow(whole, share) {
			return results.Shows
		}
		if at := upTo(share + slack); at.Side == stats.Inside && at.Ratio.Center < math.Pow(whole, share) {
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

// A policy keeps a run going until its test is decided.
type policy struct {
	*prober
	test test
}

func (p policy) Needs(run *results.Run) (needs []compare.Need) {
	all := p.readings(run)
	shows := func(r reading) bool { return r.change != nil && p.test(r.change) == results.Shows }
	// Once there is a row to follow, the others are only of interest.
	found := p.table == "" && slices.ContainsFunc(all, shows)
	for _, r := range all {
		c := r.change
		if c == nil || !c.Sampled || r.zero() && c.N >= stats.FirstLook || found && c.N >= stats.MostTailRounds {
			continue
		}
		against := r.table.Facts(r.cell).Baseline
		need := compare.Need{Table: r.table, Cell: r.cell, Against: against, Unit: r.unit, Change: c}
		switch sign := p.test(c); {
		case sign == results.Unclear:
			need.Lack = compare.WideInterval
		case sign == results.Lacks && p.lacksTailRounds(c):
			need.Lack = compare.FewRounds
		default:
			continue
		}
		needs = append(needs, need)
	}
	return needs
}

// lacksTailRounds reports whether c may seem to lack the change only because it
// has met no slow execution yet. That can be so for the two ends, and for any
// probe of a change that is known to lie in the tail.
func (p *prober) lacksTailRounds(c *compare.Change) bool {
	return (p.table == "" || p.inTail) && c.Totals.Rounds < stats.MostTailRounds
}

// measure runs cells until the test is decided for each. Probes are no runs to keep.
func (p *prober) measure(ctx context.Context, cells []matrix.Cell, t test) (*results.Run, error) {
	cells = slices.Clone(cells)
	other := func(row matrix.Row) bool { return p.row != "" && row.Name != p.row }
	for i, c := range cells {
		cells[i].Rows = slices.DeleteFunc(slices.Clone(c.Rows), other)
	}
	search := &bench.Search{Policy: policy{p, t}, Metric: p.Metric, Steps: p.steps}
	experiment, err := bench.NewCells(ctx, p.Matrix, cells, bench.Question{Search: search})
	if err != nil {
		return nil, err
	}
	if err := experiment.Check(); err != nil {
		return nil, err
	}
	run, err := p.Measure(ctx, experiment, bench.Memory{})
	if err != nil {
		return nil, Failure{err}
	}
	return run, nil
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

// record keeps a probe, and tells of it.
func (p *prober) record(probe results.Probe) results.Probe {
	p.Probes = append(p.Probes, probe)
	line := fmt.Sprintf("%s against %s: %s", probe.Of, probe.Vs, probe.Sign)
	if probe.Sign == results.Broken {
		line += ": " + probe.Note
	} else if probe.Ratio > 0 {
		line += ", " + describe(probe)
	}
	p.Progress.Log(p.Redact(line))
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
	// Tail says that the typical execution has not moved as the totals have.
	Tail bool
}

// isOf reports whether a cell is the one that has the lead.
func (l lead) isOf(c matrix.Cell) bool {
	isRow := func(row matrix.Row) bool { return row.Name == l.Row }
	return c.Variant.String() == l.Variant && slices.ContainsFunc(c.Rows, isRow)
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
	moved := func(r reading) bool { return r.change.Verdict.Moved() }
	zeros := slices.DeleteFunc(p.readings(run), func(r reading) bool {
		return !r.zero() || r.change.Verdict == stats.Same
	})
	if len(zeros) > 0 && (len(all) == 0 || !moved(all[0])) {
		return l, Failure{fmt.Errorf("the %s of %s is zero at one end, so there is no ratio to search for",
			zeros[0].unit.Label(), zeros[0].table.Name)}
	}
	if len(all) == 0 || !moved(all[0]) && compare.New(run).Failures() > 0 {
		return l, p.endFailed(run)
	}
	first := all[0]
	l = lead{
		Probe:    probeOf(first.change, differs),
		CellName: results.CellName{Workload: first.table.Name, Variant: first.cell.Variant},
		Row:      cmp.Or(first.table.Parent, first.table.Name),
		Unit:     first.unit,
		Worse:    first.change.Verdict == stats.Worse,
		Tail:     first.change.Tail,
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
	p.inTail = l.Tail
	l.Of, l.Vs = of, vs
	p.record(l.Probe)
	switch {
	case l.Sign == results.Lacks:
		p.Summary = fmt.Sprintf("There is nothing to bisect: %s is the same as %s in %s, at %s on %s.",
			of, vs, l.Unit.Label(), describe(l.Probe), l.Workload)
	case l.Sign == results.Unclear:
		p.Summary = fmt.Sprintf("Nothing was bisected: %s and %s were not shown to differ on %s; "+
			"raise the budget, or rounds if that is set.", of, vs, l.Workload)
	case l.Others != nil:
		note := compare.List(l.Others) + " moved too, perhaps for another reason; follow one with --only"
		p.Notes = append(p.Notes, note)
	}
	return l.Sign == results.Shows
}
