package bench

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/optbench/optbench/bench/build"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// buildAll builds every cell. One that fails is recorded, and stops no other.
func (r *Run) buildAll(ctx context.Context) error {
	defer r.builder.Close()
	type identity struct {
		*matrix.Workload
		matrix.Variant
	}
	entrants := map[identity][]*entrant{}
	for _, t := range r.tables {
		for _, e := range t.entrants {
			id := identity{t.workload, e.cell.Variant}
			entrants[id] = append(entrants[id], e)
		}
	}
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
			for _, e := range entrants[identity{cell.Workload, cell.Variant}] {
				r.recordBuild(e, product, err)
			}
			if done++; product.Cached {
				cached++
			}
			r.Progress.Status("building", done, len(r.cells), time.Since(start)*time.Duration(len(r.cells)-done)/time.Duration(done))
			return r.recorder.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	// benchstat orders its columns by first appearance, so these go in declared order.
	for _, t := range r.tables {
		for _, e := range t.entrants {
			if e.ok() {
				r.recorder.Build(results.Sample{Cell: e.record, Values: buildValues(e.product)})
			}
		}
	}
	r.Progress.Log(fmt.Sprintf("builds: %d in %.1fs, %d of them from the cache", done, time.Since(start).Seconds(), cached))
	return nil
}

func (r *Run) recordBuild(e *entrant, p build.Product, err error) {
	c := e.record
	c.Commands, c.Notes = r.secrets.hideAll(p.Commands), r.secrets.hideAll(p.Notes)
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
	// Variants share their folder, command and environment, so an equal image
	// also loads equal libraries.
	c.Identity = string(cache.NewKey(p.Info.Image, strings.Join(p.Program.Emulator, "\x00")))
	if len(p.Program.Emulator) > 0 {
		c.Notes = append(c.Notes, "runs under "+r.secrets.hide(p.Program.Emulator[0])+", so its times and counts are the emulator's")
	}
	r.recorder.Cell(c)
}

func buildValues(p build.Product) []results.Value {
	return []results.Value{
		{Unit: results.TextSize, Value: float64(p.Info.TextSize)},
		{Unit: results.FileSize, Value: float64(p.Info.FileSize)},
		{Unit: results.BuildTime, Value: p.Cost.Time.Seconds()},
	}
}
