//go:build linux

package bisect

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// A lead is the comparison that a search follows, as it was measured between the two ends.
type lead struct {
	results.Probe
	results.CellName
	// Row names the command that is run. It differs from the table's name for a benchmark that a program reports.
	Row  string
	Unit results.Unit
	// Worse says that the change is a regression.
	Worse bool
	// Tail says that the change is in the total time, and not in the typical execution.
	Tail bool
	// Others names the other comparisons that changed.
	Others []string
}

// isOf reports whether the lead belongs to a cell.
func (l lead) isOf(c matrix.Cell) bool {
	isRow := func(row matrix.Row) bool { return row.Name == l.Row }
	return c.Variant.String() == l.Variant && slices.ContainsFunc(c.Rows, isRow)
}

// compareAsLeads puts regressions before gains, and the change with the largest lower bound first among each.
func compareAsLeads(a, b reading) int {
	order := []stats.Verdict{stats.Worse, stats.Better, stats.Unresolved, stats.Same}
	rank := func(r reading) int { return slices.Index(order, r.change.Verdict) }
	atLeast := func(r reading) float64 { return math.Abs(math.Log(r.change.Ratio.Center)) - r.change.Ratio.HalfWidth() }
	return cmp.Or(rank(a)-rank(b), cmp.Compare(atLeast(b), atLeast(a)))
}

// chooseLead measures the two ends, and picks the comparison to follow.
func (p *prober) chooseLead(ctx context.Context, cells []matrix.Cell) (lead, error) {
	run, err := p.measure(ctx, cells, differs)
	if err != nil {
		return lead{}, err
	}
	var candidates, zeros []reading
	for _, r := range p.readings(run) {
		switch {
		case r.change != nil && !r.hasZeroSide():
			candidates = append(candidates, r)
		case r.change != nil && r.change.Verdict != stats.Same:
			zeros = append(zeros, r)
		}
	}
	slices.SortStableFunc(candidates, compareAsLeads)
	anyMoved := len(candidates) > 0 && candidates[0].change.Verdict.Moved()
	switch {
	case !anyMoved && len(zeros) > 0:
		return lead{}, Failure{fmt.Errorf("the %s of %s is zero at one end, so there is no ratio to search for",
			zeros[0].unit.Label(), zeros[0].table.Name)}
	case len(candidates) == 0, !anyMoved && compare.New(run).Failures() > 0:
		return lead{}, p.endFailed(run)
	}
	// The lead is followed through many commits, so its names must not name a revision.
	plainNames := map[string]string{}
	for _, cell := range cells {
		plainNames[cell.Variant.String()] = cell.WithoutRevision()
	}
	variantOf := func(r reading) string { return cmp.Or(plainNames[r.cell.Variant], r.cell.Variant) }
	first := candidates[0]
	l := lead{
		Probe:    probeOf(first.change, differs),
		CellName: results.CellName{Workload: first.table.Name, Variant: variantOf(first)},
		Row:      cmp.Or(first.table.Parent, first.table.Name),
		Unit:     first.unit,
		Worse:    first.change.Verdict == stats.Worse,
		Tail:     first.change.Tail,
	}
	if anyMoved {
		// The budget may have ended before its size was known precisely, but it can still be searched for.
		l.Sign = results.Shows
	}
	for _, r := range candidates[1:] {
		if r.change.Verdict.Moved() {
			l.Others = append(l.Others, variantOf(r)+" on "+r.table.Name)
		}
	}
	return l, nil
}

// follow limits all further probes to a lead, whose two ends have the given names.
// If the ends were not shown to differ, it ends the search and returns false.
func (p *prober) follow(l lead, of, vs string) bool {
	l.Of, l.Vs = of, vs
	p.lead = &l
	p.CellName = l.CellName
	p.Unit = l.Unit
	p.record(l.Probe)
	switch {
	case l.Sign == results.Lacks:
		p.Ending = results.EndsSame
	case l.Sign == results.Unclear:
		p.Ending = results.EndsUnresolved
	case l.Others != nil:
		p.note(results.BisectionNote{Kind: results.OthersMoved, Names: l.Others})
	}
	return l.Sign == results.Shows
}
