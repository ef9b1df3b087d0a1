//go:build linux

package tune

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// A Job is what a search is about, as a matrix and its filters give it.
type Job struct {
	// subjects holds the baseline's cell of each workload.
	subjects []matrix.Cell
	// compilers holds the compilers that every workload may have, the baseline's first.
	compilers []*matrix.Compiler
	metric    results.Metric
}

// NewJob checks some cells of a matrix, and the metric to search for. Its errors are the user's to fix.
func NewJob(ctx context.Context, m *matrix.Matrix, cells []matrix.Cell, metric results.Metric) (*Job, error) {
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
	if i := slices.IndexFunc(j.subjects, isPrebuilt); i >= 0 && slices.ContainsFunc(j.subjects, isCompiled) {
		const format = "%s came built, so no flag can apply to it; leave it out with --only"
		return nil, fmt.Errorf(format, j.subjects[i].Workload.Name)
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
	if metric.Among(results.BuildUnits) != "" && !metric.IsSize() {
		return nil, errors.New("--for takes time, code, file, or a metric of an execution, and not the cost of a build")
	}
	question := bench.Question{Search: &bench.Search{Metric: metric, Steps: 1}}
	experiment, err := bench.NewCells(ctx, m, j.subjects, question)
	if err != nil {
		return nil, fmt.Errorf("--for: %w", err)
	}
	return j, experiment.Check()
}

func isPrebuilt(cell matrix.Cell) bool { return driver.KindOf(cell.Workload) == driver.Prebuilt }
func isCompiled(cell matrix.Cell) bool { return !isPrebuilt(cell) }

// Check refuses options that leave nothing to try.
func (j *Job) Check(o Options) error {
	switch {
	case o.OnlyExtra && o.Extra == nil && o.Allowed == nil:
		return errors.New("--only-tried leaves nothing to try; add --try or --allow")
	case isPrebuilt(j.subjects[0]) && (o.NoStages || o.Extra != nil || o.Allowed != nil || j.isForSize()):
		return fmt.Errorf("%s came built, so only +bolt can be tried, and only for speed", j.subjects[0].Workload.Name)
	}
	return nil
}

// Workloads returns the names of the job's workloads.
func (j *Job) Workloads() []string {
	return each(j.subjects, func(cell matrix.Cell) string { return cell.Workload.Name })
}

func (j *Job) isForSize() bool { return j.metric.IsSize() }

// ownCopies returns the cells with workloads of their own, whose rounds are the search's to decide.
func ownCopies(cells []matrix.Cell, total time.Duration) []matrix.Cell {
	return each(cells, func(cell matrix.Cell) matrix.Cell {
		cell.Workload = new(*cell.Workload)
		measure := &cell.Workload.Measure
		measure.Rounds = 0
		measure.Builds = 0
		measure.Budget = total
		// A metric that needs a counter switches it on.
		measure.Counters = nil
		return cell
	})
}
