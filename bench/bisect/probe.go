//go:build linux

package bisect

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// A prober makes the comparisons of a search, and keeps its record.
type prober struct {
	Options
	results.Bisection
	// steps is about how many probes share the error rate.
	steps int
	// lead is the comparison that the search follows. It is nil until the two ends have been measured.
	lead *lead
}

// A reading is one cell of a run against its baseline.
type reading struct {
	table *results.Table
	cell  *results.Cell
	unit  results.Unit
	// change is nil if either side failed.
	change *compare.Change
}

// hasZeroSide reports whether a side measured 0, which leaves no ratio to search for.
func (r reading) hasZeroSide() bool {
	return r.change != nil && (!(r.change.Ratio.Center > 0) || math.IsInf(r.change.Ratio.Center, 0))
}

// readings returns a run's comparisons in the search's metric. Once there is a lead, they are only of its table.
func (p *prober) readings(run *results.Run) (all []reading) {
	for _, w := range run.Tables {
		unit := p.Metric.In(w)
		if unit == "" || p.lead != nil && w.Name != p.lead.Workload {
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

// A policy keeps a probe's run going until its criterion is decided.
type policy struct {
	*prober
	judge criterion
}

func (p policy) Needs(run *results.Run) (needs []compare.Need) {
	all := p.readings(run)
	shows := func(r reading) bool { return r.change != nil && p.judge(r.change) == results.Shows }
	// Once one comparison of the two ends can be followed, the others are worth only a limited number of rounds.
	hasCandidate := p.lead == nil && slices.ContainsFunc(all, shows)
	for _, r := range all {
		c := r.change
		if c == nil || !c.Sampled {
			continue
		}
		if r.hasZeroSide() && c.N >= stats.FirstLook || hasCandidate && c.N >= stats.MostTailRounds {
			continue
		}
		against := r.table.Facts(r.cell).Baseline
		need := compare.Need{Table: r.table, Cell: r.cell, Against: against, Unit: r.unit, Change: c}
		switch sign := p.judge(c); {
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

// lacksTailRounds reports whether c may seem to lack the change only because it has met no slow execution yet.
// That is possible for the two ends, and for any probe of a change that is known to lie in the tail.
func (p *prober) lacksTailRounds(c *compare.Change) bool {
	return (p.lead == nil || p.lead.Tail) && c.Totals.Rounds < stats.MostTailRounds
}

// measure runs cells until the criterion is decided for each. The run is not stored.
func (p *prober) measure(ctx context.Context, cells []matrix.Cell, judge criterion) (*results.Run, error) {
	cells = slices.Clone(cells)
	isNotFollowed := func(row matrix.Row) bool { return p.lead != nil && row.Name != p.lead.Row }
	for i, c := range cells {
		cells[i].Rows = slices.DeleteFunc(slices.Clone(c.Rows), isNotFollowed)
	}
	search := &bench.Search{Metric: p.Metric, Steps: p.steps}
	experiment, err := bench.NewCells(ctx, p.Matrix, cells, bench.Question{Search: search, Policy: policy{p, judge}})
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

// outcome applies a criterion to a run that has one comparison.
func (p *prober) outcome(run *results.Run, judge criterion) results.Probe {
	all := p.readings(run)
	if len(all) == 0 || all[0].change == nil {
		return results.Probe{Sign: results.Broken, Note: p.trouble(run)}
	}
	return probeOf(all[0].change, judge)
}

// record adds a probe to the search's record and to the progress log, and returns it.
func (p *prober) record(probe results.Probe) results.Probe {
	p.Probes = append(p.Probes, probe)
	line := fmt.Sprintf("%s against %s: %s", probe.Of, probe.Vs, probe.Sign)
	if probe.Sign == results.Broken {
		line += ": " + probe.Note
	} else if probe.Ratio > 0 {
		line += ", " + phrase.Percent(probe.Ratio)
	}
	p.Progress.Log(p.Redact(line))
	return probe
}

func (p *prober) note(n results.BisectionNote) { p.Notes = append(p.Notes, n) }
