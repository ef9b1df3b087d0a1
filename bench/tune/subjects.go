//go:build linux

package tune

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
	"github.com/optbench/optbench/results/compare"
)

// A Job is what a search is about, as a matrix and its filters give it.
type Job struct {
	// subjects holds the baseline's cell of each workload.
	subjects []matrix.Cell
	// compilers holds those that every workload may have, the baseline's first.
	compilers []*matrix.Compiler
	metric    string
}

// NewJob checks some cells of a matrix, and the metric to search for. Its errors are the user's to fix.
func NewJob(ctx context.Context, m *matrix.Matrix, cells []matrix.Cell, metric string) (*Job, error) {
	baseline := cells[0].Baseline
	j := &Job{compilers: []*matrix.Compiler{baseline.Compiler}, metric: metric}
	for _, cell := range cells {
		if cell.Variant == baseline {
			cell.Baseline = baseline
			j.subjects = append(j.subjects, cell)
		}
	}
	for _, cell := range cells {
		isOwn := func(subject matrix.Cell) bool { return subject.Workload == cell.Workload }
		if !slices.ContainsFunc(j.subjects, isOwn) {
			const format = "%s has no %s to be tuned against; leave it out with --only"
			return nil, fmt.Errorf(format, cell.Workload.Name, baseline)
		}
	}
	for _, c := range m.Compilers {
		lacks := func(subject matrix.Cell) bool {
			has := func(cell matrix.Cell) bool { return cell.Workload == subject.Workload && cell.Compiler == c }
			return !slices.ContainsFunc(cells, has)
		}
		if c != baseline.Compiler && !slices.ContainsFunc(j.subjects, lacks) {
			j.compilers = append(j.compilers, c)
		}
	}
	if i := slices.IndexFunc(results.BuildUnits, func(u results.Unit) bool { return u.Is(metric) }); i >= 0 &&
		!results.BuildUnits[i].Exact() {
		return nil, errors.New("--for takes time, code, file, or a metric of an execution, and not the cost of a build")
	}
	question := bench.Question{Search: &bench.Search{Metric: metric, Steps: 1}}
	experiment, err := bench.NewCells(ctx, m, j.subjects, question)
	if err != nil {
		return nil, fmt.Errorf("--for: %w", err)
	}
	return j, experiment.Check()
}

// Workloads names those of the job.
func (j *Job) Workloads() []string {
	return each(j.subjects, func(cell matrix.Cell) string { return cell.Workload.Name })
}

func (j *Job) isForSize() bool { return results.TextSize.Is(j.metric) || results.FileSize.Is(j.metric) }

// A candidate has hung once it has taken so many times as long as the baseline, and the slack besides.
const (
	timeoutFactor = 10
	timeoutSlack  = time.Second
	// buildFactor is the same for one command of a build, against all of the baseline's.
	buildFactor = 10
	buildSlack  = 10 * time.Second
)

// ownCopies gives the cells with workloads of their own, whose rounds are the search's to decide.
func ownCopies(cells []matrix.Cell, total time.Duration) []matrix.Cell {
	return each(cells, func(cell matrix.Cell) matrix.Cell {
		cell.Workload = new(*cell.Workload)
		measure := &cell.Workload.Measure
		measure.Rounds, measure.Builds, measure.Budget = 0, 0, total
		// A metric that needs a counter switches it on.
		measure.Counters = nil
		return cell
	})
}

// once is the policy of a run that takes one round.
type once struct{}

func (once) Needs(*results.Run) []compare.Need { return nil }

// runOnce runs some built cells, and notes what each row takes.
func (t *tuner) runOnce(ctx context.Context, cells []matrix.Cell) (*results.Run, error) {
	run, err := t.lab.measure(ctx, cells, nil, bench.Search{Policy: once{}, Pace: bench.Screening}, bench.Memory{})
	if err != nil {
		return nil, err
	}
	for _, w := range run.Workloads {
		if cell := w.Cells[0]; w.Parent == "" && cell.Status == results.OK {
			t.rowCosts[w.Name] = max(cell.Total(results.Time)/time.Duration(w.Rounds), time.Microsecond)
		}
	}
	return run, nil
}

func (t *tuner) buildBaseline(ctx context.Context) error {
	l, start := t.lab, t.lab.space.Start()
	defer l.session.Builder.Close()
	began := time.Now()
	e := l.make(ctx, l.space.Baseline)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if l.entrants[start.Key()] = &e; e.failure != nil {
		return baselineError(l.space.Baseline, *e.failure)
	}
	m := l.describe(start, &e, true)
	t.clock.noteBuilds([]made{m}, time.Since(began))
	c := t.ledger.enter(start, 0)
	c.Code, c.Size, c.BuildCost, c.Weight, c.Timed = m.code, m.size, m.cost, 1/(finest*finest), true
	return nil
}

// meetBaseline runs the baseline, and sets the limits within which a candidate must build and run.
func (t *tuner) meetBaseline(ctx context.Context) error {
	l := t.lab
	products := l.baseline().products
	run, err := t.runOnce(ctx, l.subjects)
	if err != nil {
		return err
	}
	if f := failureIn(run, l.space.Baseline.String()); f != nil {
		return baselineError(l.space.Baseline, *f)
	}
	if err := checkMetric(run, t.Metric); err != nil {
		return err
	}
	var searched time.Duration
	for _, cost := range t.rowCosts {
		searched += cost
	}
	// Each round also links, copies and checks.
	t.clock.round = scale(searched, 1.1) + time.Duration(len(t.rowCosts))*15*time.Millisecond
	other, err := t.addOtherInputs(ctx)
	t.clock.otherInputs = float64(other) / float64(searched)
	for i, cell := range t.proofCells {
		var longest time.Duration
		for _, row := range cell.Rows {
			longest = max(longest, t.rowCosts[row.Name])
		}
		measure := &cell.Workload.Measure
		measure.Timeout = min(measure.Timeout, timeoutFactor*longest+timeoutSlack)
		measure.BuildTimeout = min(measure.BuildTimeout, buildFactor*products[i].Cost.Time+buildSlack)
	}
	return err
}

// checkMetric makes sure that a run of the baseline has a value to improve on.
func checkMetric(run *results.Run, metric string) error {
	found := false
	for _, w := range run.Workloads {
		unit := check.UnitOf(w, metric)
		values := compare.Values(w.Cells[0], unit)
		if len(values) > 0 && values[0] <= 0 {
			return fmt.Errorf("the %s of %s is zero, so there is no ratio to improve", unit.Label(), w.Name)
		}
		found = found || len(values) > 0
	}
	if !found {
		return fmt.Errorf("no workload has measured %s; `optbench run --metric all` shows what they have", metric)
	}
	return nil
}

// otherInputName ends the name of the row that runs a workload's training input.
const otherInputName = "/training-input"

// addOtherInputs gives the proof a row for each workload that has a command which the search
// never measures, and gives what those take.
func (t *tuner) addOtherInputs(ctx context.Context) (took time.Duration, err error) {
	t.proofCells = slices.Clone(t.lab.subjects)
	for i, cell := range t.lab.subjects {
		w := cell.Workload
		missing := results.MissingInput{Workload: w.Name}
		k := slices.IndexFunc(w.Train, func(command cmdline.Command) bool {
			isSame := func(row matrix.Row) bool { return row.Command.String() == command.String() }
			return !slices.ContainsFunc(cell.Rows, isSame)
		})
		if k < 0 {
			t.out.NoOtherInput = append(t.out.NoOtherInput, missing)
			continue
		}
		row := matrix.Row{Name: w.Name + otherInputName, Command: w.Train[k], Benchmarks: cell.Rows[0].Benchmarks}
		// Training may be a whole test suite.
		timeout := w.Measure.Timeout
		w.Measure.Timeout = min(timeout, max(t.clock.share(0.01)/time.Duration(len(t.lab.subjects)), 2*t.clock.round))
		cell.Rows = []matrix.Row{row}
		run, err := t.runOnce(ctx, []matrix.Cell{cell})
		if w.Measure.Timeout = timeout; err != nil {
			return 0, err
		}
		if f := failureIn(run, cell.Variant.String()); f != nil {
			missing.Status = f.Status
			t.out.NoOtherInput = append(t.out.NoOtherInput, missing)
			continue
		}
		t.proofCells[i].Rows = append(slices.Clip(t.proofCells[i].Rows), row)
		t.out.OtherInputs = append(t.out.OtherInputs, row.Name)
		took += t.rowCosts[row.Name]
	}
	return took, nil
}
