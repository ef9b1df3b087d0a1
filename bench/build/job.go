//go:build linux

package build

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/language"
	"github.com/optbench/optbench/bench/build/stage"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/matrix"
)

// A job is one cell on its way through a driver and its stages.
type job struct {
	cell     *driver.Cell
	language *language.Language
	driver   driver.Driver
	pipeline *stage.Pipeline
	// recipe holds what all of its builds need.
	recipe driver.Recipe
}

// newJob finds a cell's tools and stages. After an error the job holds what is known, and may be nil.
func (b *Builder) newJob(ctx context.Context, cell matrix.Cell, mode step.Mode) (*job, error) {
	cell.Workload = cell.Workload.Under(cell.FlagSet)
	w := cell.Workload
	if w.Binary != "" && !filepath.IsLocal(w.Binary) {
		// A flag set that was typed on the command line has not been checked with the matrix.
		return nil, fmt.Errorf("%s is not within the workload's folder", w.Binary)
	}
	tree := &workload.Tree{Root: "$COPY", Dir: w.Dir}
	if mode != step.Planning {
		var err error
		if tree, err = b.Tree(ctx, w); err != nil {
			return nil, fmt.Errorf("copying the workload: %w", err)
		}
	}
	tc, err := b.Toolchain(ctx, cell.Compiler)
	if err != nil {
		return nil, err
	}
	lang := language.Of(tc)
	var flags []string
	if cell.FlagSet.Project {
		// The workload's own stages need their evidence too.
		flags = slices.DeleteFunc(w.OwnFlags(), func(flag string) bool { return !lang.Stages.IsFlag(flag) })
	}
	flags = lang.Respelled(slices.Concat(flags, tc.Flags, cell.FlagSet.Flags))
	pipeline, flags, err := lang.Stages.New(flags, cell.FlagSet.Stages)
	if err != nil {
		return nil, err
	}
	if driver.KindOf(w) == driver.Prebuilt && len(flags) > 0 {
		return nil, toolchain.Skip("%s has no source, so %s cannot apply; use the flag set project",
			w.Binary, cmdline.Join(flags))
	}
	folder := step.NewFolder(b.pool, w, tree, b.outputDir(cell, tc, flags), mode)
	c := &driver.Cell{Folder: folder, FlagSet: cell.FlagSet, Toolchain: tc, Contested: driver.OwnFlags{}}
	j := &job{cell: c, language: lang, pipeline: pipeline}
	if j.driver, j.recipe, err = lang.Begin(c, flags); err != nil {
		return nil, err
	}
	return j, pipeline.Require(ctx, c, j.driver, &j.recipe)
}

// outputDir returns where a cell's products go. Cells that would make the same objects share it, and take turns.
func (b *Builder) outputDir(cell matrix.Cell, tc *toolchain.Toolchain, flags []string) string {
	w := cell.Workload
	origin := slices.Concat([]string{w.Dir, w.Build.String(), w.Binary, tc.Name}, w.Sources, flags)
	origin = append(origin, w.Variables.ForTools()...)
	if slot := cell.FlagSet.BuildSlot; slot > 0 {
		origin = append(origin, fmt.Sprint("slot ", slot))
	}
	name := string(cache.NewKey(origin...)[:10])
	if driver.KindOf(w) == driver.Project && b.Store != nil {
		return filepath.Join(b.Store.TreeDir(name), "out")
	}
	return filepath.Join(workload.ProductsFolder, name)
}

// A variation changes a cell's final build.
type variation struct {
	annotated bool
	// shift, unless 0, is the bytes of padding before its code.
	shift uint64
	// then, unless nil, is called once the stages are proved, while the folder still has the build's files.
	then func(*job, *driver.Artifact) error
}

// build makes the cell's program, and proves its stages.
func (j *job) build(ctx context.Context, v variation) (*driver.Artifact, error) {
	release, err := j.cell.Claim(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	o := stage.RunOptions{Annotated: v.annotated}
	if v.shift > 0 {
		if o.Pad, err = j.language.Pad(ctx, j.cell, v.shift); err != nil {
			return nil, fmt.Errorf("assembling padding: %w", err)
		}
	}
	a, err := j.pipeline.Run(ctx, j.recipe, o)
	if err != nil {
		return nil, err
	}
	if err := j.pipeline.Prove(ctx, a); err != nil {
		return a, err
	}
	if v.then == nil {
		return a, nil
	}
	return a, v.then(j, a)
}

// report returns what is known of the cell apart from its program. The job may be nil.
func (j *job) report() (p Product) {
	if j == nil {
		return p
	}
	ledger := j.cell.Ledger.Summary()
	p = Product{Stages: j.pipeline.Results(), Steps: ledger.Steps, Notes: ledger.Notes, Cost: ledger.Cost}
	p.Evidence = ledger.Evidence
	p.Contested = j.cell.Contested
	for _, s := range ledger.Steps {
		if line := s.String(); line != "" {
			p.Commands = append(p.Commands, strings.ReplaceAll(line, j.cell.Tree.Root, "$COPY"))
		}
	}
	if variables := j.cell.Workload.Variables.ForTools(); len(variables) > 0 && len(p.Commands) > 0 {
		p.Commands = slices.Insert(p.Commands, 0, "export "+cmdline.Join(variables))
	}
	return p
}
