//go:build linux

package tune

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/bench/build"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

// A candidate counts as hung once it has taken the baseline's time multiplied by the factor, plus the slack.
const (
	timeoutFactor = 10
	timeoutSlack  = time.Second
	// trainingFactor is the same for an instrumented program.
	trainingFactor = 30
	// buildFactor is the same for one command of a build, against all of the baseline's.
	buildFactor = 10
	buildSlack  = 10 * time.Second
)

func (t *tuner) buildBaseline(ctx context.Context) error {
	l := t.lab
	start := l.space.Start()
	defer l.session.Builder.Close()
	began := time.Now()
	e := l.make(ctx, l.space.Baseline)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	l.built[start.Key()] = &e
	if e.failure != nil {
		return baselineError(l.space.Baseline, *e.failure)
	}
	m := l.describe(start, &e, true)
	t.clock.noteBuilds([]buildResult{m}, time.Since(began))
	c := t.ledger.enter(start, 0)
	c.noteBuild(m)
	// The baseline's cost is exactly 0, by definition.
	c.Weight = 1 / (finest * finest)
	c.Timed = true
	return nil
}

// A rowCost is what the baseline takes on a row.
type rowCost struct {
	// execution is the time that is measured. A round also links, runs hooks and checks.
	execution, round time.Duration
}

// A costPolicy steers a run that learns what a round of each row takes.
type costPolicy struct {
	// quick is the longest execution that is worth a second round, whose overhead the clock can then see too.
	quick  time.Duration
	looked time.Time
	costs  map[string]rowCost
}

func (s *costPolicy) Needs(run *results.Run) (needs []compare.Need) {
	for _, w := range run.Tables {
		if w.Parent != "" || w.Done || w.Rounds == 0 {
			continue
		}
		execution := max(w.Cells[0].Total(results.Time)/time.Duration(w.Rounds), time.Microsecond)
		cost := rowCost{execution, execution}
		if w.Planned() > 1 {
			cost.round = max(execution, time.Since(s.looked))
		} else if execution < s.quick {
			needs = append(needs, compare.Need{Table: w, Cell: w.Cells[0]})
		}
		s.costs[w.Name] = cost
	}
	s.looked = time.Now()
	return needs
}

// timeRows runs some built cells, and notes what each row takes. It returns the time spent on setting up.
func (t *tuner) timeRows(ctx context.Context, cells []matrix.Cell) (*results.Run, time.Duration, error) {
	const quickShare = 0.01
	policy := &costPolicy{quick: t.clock.share(quickShare), costs: t.rowCosts}
	start := time.Now()
	question := bench.Question{Policy: policy, Search: &bench.Search{Pace: bench.Screening, OneLane: true}}
	run, err := t.lab.measure(ctx, cells, nil, question, bench.Memory{})
	if err != nil {
		return nil, 0, err
	}
	setUp := time.Since(start)
	for _, w := range run.Tables {
		setUp -= time.Duration(w.Rounds) * t.rowCosts[w.Name].round
	}
	return run, max(setUp, 0), nil
}

// measureBaseline runs the baseline, and sets the limits within which a candidate must build and run.
func (t *tuner) measureBaseline(ctx context.Context) error {
	l := t.lab
	run, setUp, err := t.timeRows(ctx, l.subjects)
	if err != nil {
		return err
	}
	if f := failureIn(run, l.space.Baseline.String()); f != nil {
		return baselineError(l.space.Baseline, *f)
	}
	if err := checkMetric(run, t.Metric); err != nil {
		return err
	}
	for _, cost := range t.rowCosts {
		t.clock.round += cost.round
	}
	t.clock.setUp = setUp
	if slices.ContainsFunc(l.subjects, func(cell matrix.Cell) bool { return cell.Workload.Measure.Lanes > 1 }) {
		t.clock.roundInOneLane = t.clock.round
	}
	t.proofCells = slices.Clone(l.subjects)
	for i := range t.proofCells {
		if err := t.addOtherInput(ctx, &t.proofCells[i]); err != nil {
			return err
		}
		t.limit(t.proofCells[i], l.baseline().products[i])
	}
	return nil
}

// limit sets when a candidate counts as hung on a cell's workload, given the baseline's build.
func (t *tuner) limit(cell matrix.Cell, baseline build.Product) {
	var longest time.Duration
	for _, row := range cell.Rows {
		longest = max(longest, t.rowCosts[row.Name].round)
	}
	if cell.Workload.Serve != nil {
		// The limit covers a server's start too.
		longest += t.clock.setUp
	}
	m := &cell.Workload.Measure
	m.ExecutionLimit = min(m.Timeout, timeoutFactor*longest+timeoutSlack)
	// An incremental baseline may only have been linked, which says nothing of a build that compiles everything.
	if !baseline.Incremental {
		m.BuildTimeout = min(m.BuildTimeout, buildFactor*baseline.Cost.Time+buildSlack)
	}
	m.TrainingLimit = trainingFactor*longest + timeoutSlack
	if slices.ContainsFunc(cell.Workload.Train, func(c cmdline.Command) bool { return !isRowOf(cell, c) }) {
		// The time of a training command that is not a row is unknown.
		const unknownTrainingShare = 0.25
		m.TrainingLimit = max(m.TrainingLimit, t.clock.share(unknownTrainingShare))
	}
}

func isRowOf(cell matrix.Cell, command cmdline.Command) bool {
	return slices.ContainsFunc(cell.Rows, func(row matrix.Row) bool { return row.Command.String() == command.String() })
}

// checkMetric makes sure that a run of the baseline has a value to improve on.
func checkMetric(run *results.Run, metric results.Metric) error {
	found := false
	for _, w := range run.Tables {
		unit := metric.In(w)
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

// Training may be a whole test suite. These are the shares of the time that one execution of
// the other inputs may take, to be timed, and to have its output checked.
const timedInputs, checkedInputs = 0.01, 0.04

// addOtherInput gives a cell of the proof a row that the search never measures, if its workload has a command for one.
func (t *tuner) addOtherInput(ctx context.Context, cell *matrix.Cell) error {
	w := cell.Workload
	missing := results.MissingInput{Workload: w.Name}
	k := slices.IndexFunc(w.Train, func(command cmdline.Command) bool { return !isRowOf(*cell, command) })
	if k < 0 {
		t.out.NoOtherInput = append(t.out.NoOtherInput, missing)
		return nil
	}
	allowed := func(share float64) time.Duration {
		return max(t.clock.share(share), 2*t.clock.round) / time.Duration(len(t.proofCells))
	}
	row := matrix.Row{Name: w.Name + otherInputName, Command: w.Train[k], Benchmarks: cell.Rows[0].Benchmarks}
	other := *cell
	other.Rows = []matrix.Row{row}
	w.Measure.ExecutionLimit = allowed(checkedInputs)
	if w.Serve != nil {
		w.Measure.ExecutionLimit += t.clock.setUp
	}
	run, setUp, err := t.timeRows(ctx, []matrix.Cell{other})
	if err != nil {
		return err
	}
	if f := failureIn(run, cell.Variant.String()); f != nil {
		missing.Status = f.Status
		t.out.NoOtherInput = append(t.out.NoOtherInput, missing)
		return nil
	}
	cell.Rows = append(slices.Clip(cell.Rows), row)
	cost := t.rowCosts[row.Name]
	t.clock.otherSetUp += setUp
	if cost.execution < allowed(timedInputs) {
		t.clock.otherRound += cost.round
		t.out.OtherInputs = append(t.out.OtherInputs, row.Name)
		return nil
	}
	// Each side is warmed up, and runs one round.
	t.clock.otherSetUp += 3 * cost.round
	missing.Status = results.OK
	t.out.NoOtherInput = append(t.out.NoOtherInput, missing)
	t.out.UntimedInputs = append(t.out.UntimedInputs, row.Name)
	return nil
}
