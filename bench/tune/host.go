//go:build linux

package tune

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/bench/build"
	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/bench/tune/space"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// A hostLab is the lab of a session.
type hostLab struct {
	session *bench.Session
	space   *space.Space
	metric  results.Metric
	// subjects holds the baseline's cell of each workload.
	subjects []matrix.Cell
	// built holds what has been built, by its key.
	built map[string]*builtCandidate
	// hot holds the functions in which each foundation's programs spend their time, by its key.
	hot map[string]hotCode
	// noise holds the variance of an execution of each row, as it was last seen.
	noise map[string]float64
}

// A builtCandidate is a build with its programs, one for each workload.
type builtCandidate struct {
	variant  matrix.Variant
	products []build.Product
	failure  *failure
}

func (*hostLab) now() time.Time { return time.Now() }

func (l *hostLab) baseline() *builtCandidate { return l.built[l.space.Start().Key()] }

// cells returns a variant of each workload.
func (l *hostLab) cells(v matrix.Variant) []matrix.Cell {
	return each(l.subjects, func(cell matrix.Cell) matrix.Cell {
		cell.Variant = v
		return cell
	})
}

func (l *hostLab) moves(ctx context.Context, f space.Foundation) ([]space.Offer, error) {
	offers, err := l.space.Moves(ctx, f)
	if err != nil || len(offers) == 0 || l.metric != results.PrimaryMetric {
		return offers, err
	}
	b := space.Build{Foundation: f}
	if _, err := l.build(ctx, []space.Build{b}); err != nil {
		return nil, err
	}
	if e := l.built[b.Key()]; e.failure == nil {
		l.hot[f.Key()] = findHotCode(ctx, l.session, l.cells(e.variant), e.products)
	}
	return offers, ctx.Err()
}

func (l *hostLab) build(ctx context.Context, builds []space.Build) ([]buildResult, error) {
	fresh := map[string]*builtCandidate{}
	err := l.session.Locked(ctx, host.Building, func(ctx context.Context) error {
		defer l.session.Builder.Close()
		var group errgroup.Group
		group.SetLimit(2 * l.session.Jobs)
		for _, b := range builds {
			if l.built[b.Key()] != nil || fresh[b.Key()] != nil {
				continue
			}
			e := new(builtCandidate)
			name := fmt.Sprint("candidate-", len(l.built)+len(fresh))
			slot := len(fresh) % l.buildSlots()
			fresh[b.Key()] = e
			group.Go(func() error {
				*e = l.makeSharing(ctx, b, name, slot)
				return ctx.Err()
			})
		}
		return group.Wait()
	})
	if err != nil {
		return nil, err
	}
	return each(builds, func(b space.Build) buildResult {
		if e := fresh[b.Key()]; e != nil {
			l.built[b.Key()] = e
		}
		return l.describe(b, l.built[b.Key()], fresh[b.Key()] != nil)
	}), nil
}

// buildSlots is how many builds that share a profile are made at once. Each slot trains for itself.
func (l *hostLab) buildSlots() int {
	isProject := func(cell matrix.Cell) bool { return driver.KindOf(cell.Workload) == driver.Project }
	if slices.ContainsFunc(l.subjects, isProject) {
		// A project's build keeps several CPUs busy by itself, but not while it links.
		return min(l.session.Jobs, max(2, l.session.Jobs/4))
	}
	const mostSlots = 8
	return min(l.session.Jobs, mostSlots)
}

// makeSharing builds with another build's profile, if the compiler finds that it fits.
func (l *hostLab) makeSharing(ctx context.Context, b space.Build, name string, slot int) builtCandidate {
	v := l.space.Sharing(b, name)
	if v.FlagSet.Late == nil {
		return l.make(ctx, v)
	}
	v.FlagSet.BuildSlot = slot
	e := l.make(ctx, v)
	unproved := func(s results.Stage) bool { return !s.Applied }
	if slices.ContainsFunc(e.products, func(p build.Product) bool { return slices.ContainsFunc(p.Stages, unproved) }) {
		return l.make(ctx, l.space.Variant(b, name))
	}
	return e
}

func (l *hostLab) make(ctx context.Context, v matrix.Variant) builtCandidate {
	e := builtCandidate{variant: v, products: make([]build.Product, len(l.subjects))}
	errs := make([]error, len(l.subjects))
	var group errgroup.Group
	group.SetLimit(l.session.Jobs)
	for i, cell := range l.cells(v) {
		group.Go(func() error {
			e.products[i], errs[i] = l.session.Builder.Reuse(ctx, cell)
			return nil
		})
	}
	// Each workload keeps its own error.
	_ = group.Wait()
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		f := workload.AsFailure(errs[i])
		e.failure = &failure{l.subjects[i].Workload.Name, f.Status, l.session.Redact(f.Reason)}
	}
	return e
}

func (l *hostLab) describe(b space.Build, e *builtCandidate, isNew bool) buildResult {
	m := buildResult{failure: e.failure}
	if e.failure != nil {
		return m
	}
	hot := l.hot[b.Foundation.Key()]
	var parts []string
	for i, p := range e.products {
		m.size += math.Log(float64(max(p.Info.TextSize, 1))) / float64(len(e.products))
		m.cost += p.Cost.Time
		m.fresh = m.fresh || isNew && !p.Cached
		if digest := hot.digest(i, p.Program); digest != "" {
			parts = append(parts, digest, placing(b))
			continue
		}
		parts = append(parts, p.Info.Image, placing(b))
		if l.metric == results.FileSize.Metric() {
			parts = append(parts, fmt.Sprint(p.Info.FileSize))
		}
	}
	m.code = string(cache.NewKey(parts...))
	return m
}

// placing names a build's moves whose effect its code may not show.
func placing(b space.Build) (names string) {
	for _, m := range b.Moves {
		if m.Places {
			names += m.Name + "\n"
		}
	}
	return names
}

// measure runs the baseline and some variants on each workload's rows. It fills in the metric of the question's search.
func (l *hostLab) measure(
	ctx context.Context, subjects []matrix.Cell, variants []matrix.Variant, q bench.Question, sink bench.Sink,
) (*results.Run, error) {
	var cells []matrix.Cell
	for _, cell := range subjects {
		cells = append(cells, cell)
		for _, v := range variants {
			if v != cell.Baseline {
				cell.Variant = v
				cells = append(cells, cell)
			}
		}
	}
	q.Search.Metric = l.metric
	q.Search.Steps = 1
	experiment, err := bench.NewCells(ctx, l.session.Matrix, cells, q)
	if err != nil {
		return nil, err
	}
	return l.session.Measure(ctx, experiment, sink)
}

func (l *hostLab) screen(ctx context.Context, anchor space.Build, rivals []space.Build, e effort) (screening, error) {
	variantOf := func(b space.Build) matrix.Variant { return l.built[b.Key()].variant }
	variants := each(append([]space.Build{anchor}, rivals...), variantOf)
	names := each(variants, matrix.Variant.String)
	policy := &screener{effort: e, metric: l.metric, anchor: names[0], rivals: names[1:], noise: l.noise}
	question := bench.Question{Policy: policy, Search: &bench.Search{Pace: bench.Screening}}
	run, err := l.measure(ctx, l.subjects, variants, question, bench.Memory{})
	if run == nil {
		return screening{}, err
	}
	if f := failureIn(run, l.space.Baseline.String()); f != nil {
		return screening{}, baselineError(l.space.Baseline, *f)
	}
	return policy.conclude(run), err
}

// failureIn returns how a variant failed in a run, or nil. A run that was cut off skips what it never reached.
func failureIn(run *results.Run, variant string) *failure {
	for _, w := range run.Tables {
		if w.Parent != "" {
			continue
		}
		cell := w.Cell(variant)
		isUnreached := !run.Finished && cell.Status == results.Skipped
		if cell.Status != results.OK && !isUnreached {
			return &failure{w.Name, cell.Status, cell.Reason}
		}
	}
	return nil
}

func baselineError(baseline matrix.Variant, f failure) error {
	const format = "the baseline %s on %s: %s: %s; `optbench run` shows more"
	return fmt.Errorf(format, baseline, f.Workload, f.Status, f.Reason)
}
