//go:build linux

package bench

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/results"
)

// program gives the build of a layout.
func (e *entrant) program(layout int) workload.Program {
	if i := layout % (len(e.layouts) + 1); i > 0 {
		return e.layouts[i-1].Program
	}
	return e.product.Program
}

// linkAll gives each cell the layouts of its workload. A question spares those
// of cells that all came out alike, which would all stay alike.
func (r *Run) linkAll(ctx context.Context) error {
	differs := map[*entrant]bool{}
	for _, t := range r.tables {
		for _, e := range t.entrants {
			if e.ok() && e.baseline.ok() && e.record.Identity != e.baseline.record.Identity {
				differs[e.baseline] = true
			}
		}
	}
	tableOf := func(e *entrant) *results.Workload { return r.recorder.Run.Workload(e.record.Workload) }
	var groups [][]*entrant
	entrants := r.entrantsByBuild()
	for _, cell := range r.cells {
		// A resumed table keeps the count that its rounds have had.
		group := slices.DeleteFunc(
			entrants[buildOf(cell)],
			func(e *entrant) bool { return !e.ok() || tableOf(e).Layouts == 0 },
		)
		if len(group) > 0 &&
			(r.question == nil || slices.ContainsFunc(group, func(e *entrant) bool { return differs[e.baseline] })) {
			groups = append(groups, group)
		}
	}
	if err := r.link(ctx, groups, func(e *entrant) int { return tableOf(e).Layouts }); err != nil {
		return err
	}
	for _, t := range r.tables {
		if t.record.Layouts > 0 &&
			!slices.ContainsFunc(t.entrants, func(e *entrant) bool { return len(e.layouts) > 0 }) {
			t.record.Layouts = 0
			r.recorder.Workload(t.record)
		}
	}
	return nil
}

// link brings each group, whose entrants share a cell, up to a count of layouts.
func (r *Run) link(ctx context.Context, groups [][]*entrant, count func(*entrant) int) error {
	var (
		running     errgroup.Group
		mu          sync.Mutex
		done, start = 0, time.Now()
	)
	running.SetLimit(2 * r.Jobs)
	for _, group := range groups {
		first := slices.MaxFunc(group, func(a, b *entrant) int { return count(a) - count(b) })
		if count(first) <= 1 {
			continue
		}
		running.Go(func() error {
			layouts := slices.Clone(first.layouts)
			var err error
			for number := len(layouts) + 1; number < count(first) && err == nil; number++ {
				product, errLayout := r.builder.Layout(ctx, first.cell, number)
				if layouts = append(layouts, product); errLayout != nil {
					err = fmt.Errorf("layout %d: %w", number, errLayout)
				}
			}
			if ctx.Err() != nil {
				return ctx.Err()
			}
			mu.Lock()
			defer mu.Unlock()
			for _, e := range group {
				if e.layouts = layouts[:min(len(layouts), count(e)-1)]; err != nil {
					r.fail(e, err)
				} else {
					r.recordLayouts(e)
				}
			}
			done++
			r.Progress.Status("linking layouts", done, len(groups), estimate(start, done, len(groups)))
			return r.recorder.Err()
		})
	}
	return running.Wait()
}

// recordLayouts counts those that came out different.
func (r *Run) recordLayouts(e *entrant) {
	c, images := e.record, map[string]bool{e.product.Info.Image: true}
	for _, p := range e.layouts {
		images[p.Info.Image], c.Cached = true, c.Cached && p.Cached
	}
	if len(images) > 1 {
		c.Layouts = len(images)
	} else if note := "it cannot be linked again, so it has one layout"; !slices.Contains(c.Notes, note) {
		c.Notes = append(c.Notes, note)
	}
	r.recorder.Cell(c)
}
