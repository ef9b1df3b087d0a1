//go:build linux

package bench

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

const (
	// padVariable changes length each round, and with it where the stack starts.
	padVariable = "OPTBENCH_PAD"
	maxPadding  = 4096
	// soloRounds is the most that a cell gets when it has nothing to compare with.
	soloRounds = 27
	// From this cost of a round, it is worth looking early and settling for less.
	slowRound = time.Second
)

// rounds measures until every variant is decided, or the count or the budget
// runs out. Rounds take turns at the sets of events.
func (m *measurement) rounds(ctx context.Context, eventSets [][]launch.Event) {
	measure := m.workload.Measure
	field := slices.DeleteFunc(slices.Clone(m.entrants), func(e *entrant) bool { return !e.ok() })
	switch {
	case m.record.Rounds == 0:
		m.warnOfBudget(field)
	case m.cutShort:
		field, m.cutShort = m.remaining(ctx, m.lastField()), false
	case m.question != nil:
		field = m.remaining(ctx, field)
	}
	m.since = time.Now()
	defer func() { m.earlier, m.since = m.spent(), time.Time{} }()
	for len(field) > 0 && m.recorder.Err() == nil {
		n := m.record.Rounds
		if n > 0 && m.spent()+m.cost(field) > measure.Budget {
			m.exhausted = true
			m.note(
				"the budget of %v ran out after %s; raise it with --budget",
				measure.Budget,
				compare.Plural(n, "round"),
			)
			break
		}
		m.showRound(field, measure.Budget-m.spent())
		o := workload.Options{
			CPUs: m.record.CPUs, LoadCPUs: m.record.LoadCPUs, Cold: measure.Cold,
			Env: []string{padVariable + "=" + strings.Repeat("x", m.random.IntN(maxPadding))},
		}
		if len(eventSets) > 0 {
			o.Events = eventSets[n%len(eventSets)]
		}
		if m.round(ctx, field, m.random.Perm(len(field)), o); ctx.Err() != nil {
			return
		}
		field = m.remaining(ctx, field)
	}
	m.Progress.Log(
		fmt.Sprintf("%s: %s in %.1fs", m.row.Name, compare.Plural(m.record.Rounds, "round"), m.spent().Seconds()),
	)
}

// round executes the field in the given order, and records those that passed.
func (m *measurement) round(ctx context.Context, field []*entrant, order []int, o workload.Options) {
	executions := make([]execution, len(field))
	for _, i := range order {
		if !field[i].ok() {
			continue
		}
		if executions[i], _ = m.execute(ctx, field[i], o); ctx.Err() != nil {
			return
		}
	}
	var samples []results.Sample
	line := map[int]int{}
	for i, e := range field {
		if e.ok() {
			line[i], samples = len(
				samples,
			), append(
				samples,
				results.Sample{Cell: e.record, Values: valuesOf(executions[i].Result, o)},
			)
		}
	}
	for _, w := range m.reported {
		for i, e := range field {
			if value, reported := executions[i].reported[w.Name]; reported && e.ok() {
				samples = append(
					samples,
					results.Sample{Cell: w.Cell(e.record.Variant), Values: []results.Value{value}},
				)
			}
		}
	}
	var executed []int
	for _, i := range order {
		if field[i].ok() {
			executed = append(executed, line[i])
		}
	}
	if len(samples) > 0 {
		m.recorder.Round(m.record, samples, executed)
	}
}

func valuesOf(r launch.Result, o workload.Options) []results.Value {
	values := []results.Value{
		{Unit: results.Time, Value: r.Wall.Seconds()},
		{Unit: results.UserTime, Value: r.User.Seconds()},
		{Unit: results.SysTime, Value: r.Sys.Seconds()},
		{Unit: results.PeakRSS, Value: float64(r.PeakRSS)},
		{Unit: results.PageFaults, Value: float64(r.PageFaults)},
		{Unit: results.Switches, Value: float64(r.Switches)},
	}
	// A process that never waits, alone on its CPU, runs all the time.
	if lost := r.Wall - r.User - r.Sys; len(o.CPUs) == 1 && o.LoadCPUs == nil && r.Waits <= 2 && r.Switches > r.Waits &&
		lost > 0 {
		values = append(values, results.Value{Unit: results.LostTime, Value: lost.Seconds()})
	}
	if o.Cold {
		values = append(values, results.Value{Unit: results.MajorFaults, Value: float64(r.MajorFaults)})
	}
	for i, event := range o.Events {
		if count := r.Counts[i]; !math.IsNaN(count) {
			values = append(values, results.Value{Unit: results.CounterUnit(event.Name), Value: count})
		}
	}
	return values
}

// remaining gives those of the field that go on to the next round. A decided
// variant drops out, and a baseline stays while any of its variants does.
func (m *measurement) remaining(ctx context.Context, field []*entrant) []*entrant {
	field = slices.DeleteFunc(field, func(e *entrant) bool { return !e.ok() })
	n, fixed := m.record.Rounds, m.workload.Measure.Rounds
	switch {
	case m.question != nil:
		return m.judged(ctx, field)
	case n == fixed:
		return nil
	case fixed > 0, !stats.IsLook(n), n < m.record.Layouts, n < stats.FirstLook && m.cost(field) < slowRound:
		return field
	}
	stay := map[*entrant]bool{}
	for _, w := range m.decisive() {
		for _, e := range field {
			for _, needed := range m.undecided(w, e) {
				stay[needed] = true
			}
		}
	}
	for _, e := range field {
		stay[e.baseline] = stay[e.baseline] || stay[e]
	}
	field = slices.DeleteFunc(field, func(e *entrant) bool { return !stay[e] })
	if len(field) > 0 && n == stats.MaxRounds {
		m.note("stopped at the limit of %d rounds; a quieter host or a wider margin would decide more", n)
		return nil
	}
	return field
}

// undecided lists the entrants that must go on for e's row of w to be settled.
func (m *measurement) undecided(w *results.Workload, e *entrant) (needed []*entrant) {
	cell, compared, share := w.Cell(e.record.Variant), false, stats.Quotable
	if m.costs[e]+m.costs[e.baseline] >= slowRound {
		share = stats.Rough
	}
	for _, other := range []*entrant{e.baseline, e.control} {
		if other == nil {
			continue
		}
		if change := compare.Against(w, cell, other.record.Variant, w.Primary()); change != nil {
			if compared = true; !w.Plan.Settled(change.Comparison, share) {
				needed = append(needed, e, other)
			}
		}
	}
	if compared ||
		slices.ContainsFunc(m.entrants, func(v *entrant) bool { return v != e && v.baseline == e && v.ok() }) {
		return needed
	}
	if median := stats.Median(
		cell.Samples[w.Primary()],
		w.Plan.Confidence,
	); m.record.Rounds < soloRounds &&
		!(median.Spread() <= w.Plan.Margin) {
		return []*entrant{e}
	}
	return nil
}

// cost is about how long a round of the field takes.
func (m *measurement) cost(field []*entrant) (total time.Duration) {
	for _, e := range field {
		total += m.costs[e]
	}
	return total
}

// target is the next round count at which the table could be finished.
func (m *measurement) target() int {
	if fixed := m.workload.Measure.Rounds; fixed > 0 {
		return fixed
	}
	return stats.NextLook(max(m.record.Rounds, stats.FirstLook-1, m.record.Layouts-1))
}

// warnOfBudget says at once if the warm-up shows that no verdict will fit.
func (m *measurement) warnOfBudget(field []*entrant) {
	measure, fewest := m.workload.Measure, m.record.Plan.MinRounds()
	if measure.Layouts > 0 && measure.Layouts < fewest {
		m.note("among so many comparisons, a verdict needs at least %d layouts", fewest)
	}
	if measure.Rounds > 0 && measure.Rounds < fewest {
		m.note("a verdict needs at least %d rounds", fewest)
	} else if cost := m.cost(field); time.Duration(fewest)*cost > measure.Budget {
		enough := (time.Duration(max(fewest, stats.FirstLook)) * cost * 5 / 4).Truncate(time.Second) + time.Second
		m.note("no verdict fits the budget of %v: a round takes %v; use --budget %v, or a smaller input",
			measure.Budget, cost.Round(time.Millisecond), enough)
		m.Progress.Log(m.row.Name + ": " + m.record.Notes[len(m.record.Notes)-1])
	}
}

func (m *measurement) showRound(field []*entrant, budget time.Duration) {
	cost := m.cost(field)
	typical := m.typical
	if typical == 0 {
		typical = cost * time.Duration(m.target())
	}
	left := min(cost*time.Duration(m.target()-m.record.Rounds), budget) + typical*time.Duration(len(m.tables)-m.index-1)
	m.Progress.Status(
		fmt.Sprintf("%s: round %d, %s", m.row.Name, m.record.Rounds+1, compare.Plural(len(field), "variant")),
		m.index,
		len(m.tables),
		left,
	)
}
