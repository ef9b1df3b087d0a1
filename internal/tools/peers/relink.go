//go:build linux

package main

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/optbench/optbench/bench/build"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/matrix"
)

// layoutCosts sets the cost of one more layout of each real project against that
// of its build. No report has that cost, so this trial calls the builder itself.
func layoutCosts(l lab) {
	store := must(cache.Open(l.cache()))
	for _, p := range projects {
		dir := filepath.Join(l.dir, p.name)
		p.unpack(filepath.Join(dir, "source"))
		write(dir, "matrix.yaml",
			fmt.Sprintf("flags: {O2: -O2, lto: -O2 +lto}\nworkloads: {%s: %s}\n", p.name, p.workload("source")))
		options := matrix.Options{Stages: build.StageNames(), CheckFlags: build.CheckFlags}
		m := must(matrix.Load(filepath.Join(dir, "matrix.yaml"), options))
		workspace := must(store.NewWorkspace())
		builder := build.New(build.Options{Store: store, Workspace: workspace.Dir, Jobs: runtime.NumCPU(), Matrix: m})
		for _, cell := range must(m.Cells(nil)) {
			layoutCost(builder, cell, l.repeats(16))
		}
		builder.Close()
		check(workspace.Remove())
	}
}

// layoutCost compares wall times. The build may use every CPU, and the layouts are linked one by one.
func layoutCost(builder *build.Builder, cell matrix.Cell, further int) {
	ctx := context.Background()
	start := time.Now()
	must(builder.Build(ctx, cell))
	buildSeconds := time.Since(start).Seconds()

	start = time.Now()
	layouts := must(builder.Layouts(ctx, cell, 1))
	defer layouts.Close()
	must(layouts.Link(ctx, 0))
	firstSeconds := time.Since(start).Seconds()

	var seconds []float64
	for number := 1; number <= further; number++ {
		start = time.Now()
		must(layouts.Link(ctx, number))
		seconds = append(seconds, time.Since(start).Seconds())
	}
	mean := stat.Mean(seconds, nil)
	fmt.Printf("%s: a further layout takes %.0f ms (mean of %d), %.1f%% of the build's %.1f s; target under 3%%\n",
		cell, 1000*mean, further, 100*mean/buildSeconds, buildSeconds)
	fmt.Printf("  the first, with its preparation, took %.0f ms\n", 1000*firstSeconds)
	if layouts.Method != build.ByRelinking {
		fmt.Printf("  it is not relinked: %s\n", layouts.Reason)
	}
}
