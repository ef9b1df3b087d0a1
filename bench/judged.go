//go:build linux

package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/internal/suggest"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
	"github.com/optbench/optbench/stats"
)

// A Judge steers a run that is made to answer a question.
type Judge interface {
	// Needs lists the comparisons that must go on.
	Needs(run *results.Run) []check.Need
}

// A Question is a gate, claims, or whatever else its Judge decides.
type Question struct {
	Gate   *results.Gate
	Claims []results.Claim
	// The rest is for any other question. Metric is what it is about, and Steps
	// counts the runs that share its error rate.
	Judge  Judge
	Metric string
	Steps  int
}

const (
	// A question starts with this many layouts, and triples them up to the most.
	firstLayouts, mostLayouts = 8, 72
	// judgedBuilds is how often a cell is built if the cost of that is in question.
	judgedBuilds = 8
)

// PrepareQuestion is [Prepare] for a run that goes on until a question is
// answered. It adds to the workloads' measure what the question needs.
func PrepareQuestion(ctx context.Context, m *matrix.Matrix, cells []matrix.Cell, q Question) (*Run, error) {
	var controls map[matrix.Variant]matrix.Variant
	if q.Claims != nil {
		cells, controls = withControls(ctx, m, cells)
	}
	if q.Judge == nil {
		q.Judge = new(check.Judge)
	}
	var errs []error
	for _, cell := range cells {
		if errs == nil {
			errs = q.equip(cell.Workload)
		}
	}
	r, err := prepare(m, cells, controls)
	if errs != nil || r == nil {
		return nil, errors.Join(append(errs, err)...)
	}
	r.question = &q
	r.planned = r.comparisons()
	for _, cell := range cells {
		if measure := &cell.Workload.Measure; !measure.FixedLayouts {
			measure.Layouts = max(
				firstLayouts,
				stats.Plan{Confidence: measure.Confidence, Comparisons: r.planned, Sequential: true}.MinRounds(),
			)
		}
	}
	return r, err
}

// scopes lists the metrics that the question is about.
func (q *Question) scopes() (scopes []results.Scope) {
	if q.Metric != "" {
		scopes = append(scopes, results.Scope{Metric: q.Metric})
	}
	if q.Gate != nil {
		for _, t := range slices.Concat(q.Gate.Thresholds, q.Gate.Geomeans) {
			if !t.Off {
				scopes = append(scopes, t.Scope)
			}
		}
	}
	for _, c := range q.Claims {
		for _, contest := range c.Contests {
			for _, row := range contest.Workloads {
				scopes = append(scopes, results.Scope{Workload: row, Metric: c.Metric})
			}
		}
	}
	return scopes
}

// equip makes a workload measure the metrics that the question is about.
func (q *Question) equip(w *matrix.Workload) (errs []error) {
	known := slices.Clone(results.StandardUnits)
	for _, s := range simulatedEvents {
		known = append(known, s.unit)
	}
	count := func(event string) {
		if !slices.Contains(w.Measure.Counters, event) {
			w.Measure.Counters = append(slices.Clip(w.Measure.Counters), event)
		}
	}
	for _, s := range q.scopes() {
		if !slices.ContainsFunc(
			w.Rows,
			func(row matrix.Row) bool { return s.Covers(results.CellName{Workload: row.Name}) },
		) ||
			s.Metric == results.StartUpMetric {
			continue
		}
		i := slices.IndexFunc(known, func(u results.Unit) bool { return u.Is(s.Metric) })
		event := results.Unit(s.Metric).Label()
		switch {
		case i >= 0 && known[i].Simulated():
			count(matrix.SimulatedCounters)
		case i >= 0 && known[i] == results.MajorFaults:
			w.Measure.Cold = true
		case i >= 0 && known[i].OfBuild() && !known[i].Exact() && w.Measure.Builds == 0:
			w.Measure.Builds = judgedBuilds
		case i >= 0, w.Metrics.GoogleBenchmark:
		case slices.ContainsFunc(w.Metrics.Patterns, func(p matrix.MetricPattern) bool { return p.Name == s.Metric || results.Unit(p.Unit).Is(s.Metric) }):
		case checkCounters([]string{event}) == nil:
			count(event)
		case !slices.ContainsFunc(w.Measure.Counters, func(name string) bool { return results.CounterUnit(name).Is(s.Metric) }):
			labels := slices.Clone(launch.DefaultEvents)
			for _, unit := range known {
				labels = append(labels, unit.Label())
			}
			return []error{errors.New(suggest.Unknown("metric", s.Metric, labels))}
		}
	}
	return nil
}

// comparisons counts those that share the run's error rate.
func (r *Run) comparisons() (n int) {
	for _, t := range r.tables {
		for _, e := range t.entrants {
			if e.baseline != e {
				n++
			}
			if e.control != nil {
				n++
			}
		}
	}
	if r.question == nil {
		return n
	}
	if r.question.Claims != nil {
		return max(n, len(r.question.scopes()))
	}
	if r.question.Steps > 0 {
		return n * r.question.Steps
	}
	noisy := map[string]bool{results.PrimaryMetric: true}
	for _, s := range r.question.scopes() {
		if !results.TextSize.Is(s.Metric) && !results.FileSize.Is(s.Metric) {
			noisy[s.Metric] = true
		}
	}
	return n * len(noisy)
}

// wanted gives the entrants that the question needs more rounds of, and
// whether more layouts would help.
func (m *measurement) wanted() (stay map[*entrant]bool, layouts bool) {
	stay = map[*entrant]bool{}
	n, fixed := m.record.Rounds, m.workload.Measure.Rounds
	for _, need := range m.question.Judge.Needs(m.recorder.Run) {
		if need.Table != m.record && need.Table.Parent != m.record.Name {
			continue
		}
		if need.Confirm != "" && need.Cell.Suspected[need.Confirm] == 0 {
			if need.Cell.Suspected == nil {
				need.Cell.Suspected = map[results.Unit]int{}
			}
			need.Cell.Suspected[need.Confirm] = n
			m.recorder.Cell(need.Cell)
		}
		// A fixed count is run once more to confirm, and no further.
		if fixed > 0 && n >= fixed && (need.Confirm == "" || n >= 2*fixed) {
			continue
		}
		if need.Open && n >= 2*m.record.Layouts && m.mayAddLayouts() {
			layouts = true
		} else if need.LayoutBound && n >= 10*m.record.Layouts {
			continue
		}
		for _, e := range m.entrants {
			if e.record.Variant == need.Cell.Variant || e.record.Variant == need.Against {
				stay[e], stay[e.baseline], stay[e.control] = true, true, true
			}
		}
	}
	return stay, layouts
}

// judged is [measurement.remaining] for a run with a question.
func (m *measurement) judged(ctx context.Context, field []*entrant) []*entrant {
	n, fixed := m.record.Rounds, m.workload.Measure.Rounds
	early := n < m.record.Layouts || n < stats.FirstLook && m.cost(field) < slowRound
	// One round serves what is identical or exact.
	if fixed > 0 && n%fixed != 0 || fixed == 0 && n > 1 && (!stats.IsLook(n) || early) {
		return field
	}
	stay, layouts := m.wanted()
	if layouts {
		m.addLayouts(ctx)
	}
	return m.fieldOf(stay)
}

func (m *measurement) fieldOf(stay map[*entrant]bool) []*entrant {
	if m.record.Rounds >= stats.MaxRounds {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(m.entrants), func(e *entrant) bool { return !e.ok() || !stay[e] })
}

// revisit goes back to the tables that a geomean needs more of, until none does.
func (r *Run) revisit(ctx context.Context, measurements []*measurement) error {
	for again := r.question != nil; again; {
		again = false
		for _, m := range measurements {
			if m.exhausted || m.record.Rounds == 0 {
				continue
			}
			if stay, _ := m.wanted(); len(m.fieldOf(stay)) > 0 {
				before := m.record.Rounds
				m.do(ctx)
				m.exhausted, again = m.exhausted || m.record.Rounds == before, true
			}
			if err := errors.Join(ctx.Err(), r.recorder.Err()); err != nil {
				return err
			}
		}
	}
	return nil
}

// mayAddLayouts reports whether linking twice as many again fits in half of
// the budget that is left.
func (m *measurement) mayAddLayouts() bool {
	measure, each := m.workload.Measure, time.Duration(0)
	for _, e := range m.alive() {
		if e.record.Layouts > 0 && e.cell.Workload.Build.IsZero() {
			each += e.product.LinkTime + 50*time.Millisecond
		} else if e.record.Layouts > 0 {
			each += e.product.Cost.Time
		}
	}
	return !measure.FixedLayouts && measure.Rounds == 0 && each > 0 && 3*m.record.Layouts <= mostLayouts &&
		2*time.Duration(m.record.Layouts)*each < (measure.Budget-m.spent())/2
}

// addLayouts triples the table's layouts, since their luck is what keeps it undecided.
func (m *measurement) addLayouts(ctx context.Context) {
	defer m.builder.Close()
	count := 3 * m.record.Layouts
	m.Progress.Status(fmt.Sprintf("%s: linking %d layouts", m.row.Name, count), m.index, len(m.tables), 0)
	m.machine.Vacate(nil)
	defer m.machine.Vacate(m.record.CPUs)
	m.releaseHomes()
	defer m.claimHomes(ctx)
	alive := slices.DeleteFunc(m.alive(), func(e *entrant) bool { return e.record.Layouts == 0 })
	var groups [][]*entrant
	for _, e := range alive {
		groups = append(groups, []*entrant{e})
	}
	if m.link(ctx, groups, func(*entrant) int { return count }) == nil {
		m.record.Fewer = append(m.record.Fewer, results.LayoutSpan{Before: m.record.Rounds, Layouts: m.record.Layouts})
		m.record.Layouts = count
		m.recorder.Workload(m.record)
	}
}
