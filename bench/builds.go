//go:build linux

package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/optbench/optbench/bench/build"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// A buildID tells apart the cells of a run.
type buildID struct {
	*matrix.Workload
	matrix.Variant
}

func buildOf(cell matrix.Cell) buildID { return buildID{cell.Workload, cell.Variant} }

// entrantsByBuild gives each cell's entrants: one for each of its named commands.
func (r *Run) entrantsByBuild() map[buildID][]*entrant {
	entrants := map[buildID][]*entrant{}
	for _, t := range r.tables {
		for _, e := range t.entrants {
			entrants[buildOf(e.cell)] = append(entrants[buildOf(e.cell)], e)
		}
	}
	return entrants
}

// buildAll builds every cell. One that fails is recorded, and stops no other.
func (r *Run) buildAll(ctx context.Context) error {
	defer r.builder.Close()
	entrants := r.entrantsByBuild()
	var (
		group        errgroup.Group
		mu           sync.Mutex
		done, cached int
		start        = time.Now()
	)
	// Some cells wait for a folder that another is using.
	group.SetLimit(2 * r.Jobs)
	r.Progress.Status("building", 0, len(r.cells), 0)
	for _, cell := range r.cells {
		group.Go(func() error {
			product, err := r.builder.Build(ctx, cell)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			mu.Lock()
			defer mu.Unlock()
			for _, e := range entrants[buildOf(cell)] {
				if !r.builtBefore(e) {
					r.recordBuild(e, product, err)
				} else if err := r.adoptBuild(e, product, err); err != nil {
					return err
				}
			}
			if done++; product.Cached {
				cached++
			}
			r.Progress.Status("building", done, len(r.cells), estimate(start, done, len(r.cells)))
			return r.recorder.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := r.linkAll(ctx); err != nil {
		return err
	}
	// benchstat orders its columns by first appearance, so these go in declared order.
	for _, t := range r.tables {
		for _, e := range t.entrants {
			if !e.ok() || len(e.record.Samples[results.TextSize]) > 0 {
				continue
			}
			values := sizes(e.product)
			if t.workload.Measure.Builds == 0 {
				values = append(values, costs(e.product)...)
			}
			r.recorder.Build(results.Sample{Cell: e.record, Values: values})
		}
	}
	r.Progress.Log(
		fmt.Sprintf("builds: %d in %.1fs, %d of them from the cache", done, time.Since(start).Seconds(), cached),
	)
	return nil
}

func (r *Run) recordBuild(e *entrant, p build.Product, err error) {
	c := e.record
	c.Commands, c.Notes = r.secrets.hideAll(p.Commands), r.secrets.hideAll(p.Notes)
	c.Stages, c.Log, c.LogFile = nil, "", ""
	for _, s := range p.Stages {
		s.Evidence = r.secrets.hide(s.Evidence)
		c.Stages = append(c.Stages, s)
	}
	if err != nil {
		r.fail(e, err)
		return
	}
	e.product = p
	c.Status, c.Reason, c.Binary, c.Cached = results.OK, "", p.Program.Path, p.Cached
	c.Identity = identity(p)
	if len(p.Program.Emulator) > 0 {
		c.Notes = append(
			c.Notes,
			"runs under "+r.secrets.hide(p.Program.Emulator[0])+", so its times and counts are the emulator's",
		)
	}
	r.recorder.Cell(c)
}

// Variants share their folder, command and environment, so an equal image also
// loads equal libraries from outside its build.
func identity(p build.Product) string {
	return string(cache.NewKey(p.Info.Image, strings.Join(p.Program.Emulator, "\x00")))
}

func sizes(p build.Product) []results.Value {
	return []results.Value{
		{Unit: results.TextSize, Value: float64(p.Info.TextSize)},
		{Unit: results.FileSize, Value: float64(p.Info.FileSize)},
	}
}

func costs(p build.Product) []results.Value {
	if p.Cost == (build.Cost{}) {
		// It came built.
		return nil
	}
	return []results.Value{
		{Unit: results.BuildTime, Value: p.Cost.Time.Seconds()},
		{Unit: results.LinkTime, Value: p.LinkTime.Seconds()},
		{Unit: results.BuildPeak, Value: float64(p.Cost.Peak)},
	}
}

// repeatBuilds measures the builds of workloads that ask for it as executions
// are measured: one at a time, in shuffled rounds.
func (r *Run) repeatBuilds(ctx context.Context) error {
	if r.comparison != nil {
		return nil
	}
	defer r.builder.Close()
	entrants := r.entrantsByBuild()
	random := rand.New(rand.NewPCG(r.Seed, 0))
	done, total := 0, 0
	for _, cell := range r.cells {
		total += cell.Workload.Measure.Builds
	}
	start := time.Now()
	for round := 0; done < total; round++ {
		for _, i := range random.Perm(len(r.cells)) {
			cell := r.cells[i]
			if round >= cell.Workload.Measure.Builds {
				continue
			}
			r.Progress.Status("building again", done, total, estimate(start, done, total))
			// A resumed run has some already.
			lacking := slices.DeleteFunc(slices.Clone(entrants[buildOf(cell)]), func(e *entrant) bool {
				return !e.ok() || len(e.record.Samples[results.BuildTime]) > round
			})
			if done++; len(lacking) == 0 {
				continue
			}
			product, err := r.builder.Rebuild(ctx, cell)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			for _, e := range lacking {
				if values := costs(product); err != nil {
					r.fail(e, err)
				} else if values != nil {
					r.recorder.Build(results.Sample{Cell: e.record, Values: values})
				}
			}
		}
	}
	return nil
}

// estimate gives the time left at the pace so far, or 0 before there is one.
func estimate(start time.Time, done, total int) time.Duration {
	if done == 0 {
		return 0
	}
	return time.Since(start) * time.Duration(total-done) / time.Duration(done)
}
