//go:build linux

package build

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/relink"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/matrix"
)

// A LayoutMethod says what it takes to give a cell another layout.
type LayoutMethod int

// The methods.
const (
	// NoLayouts is the method of a program that cannot be linked again.
	NoLayouts LayoutMethod = iota
	ByRelinking
	ByRebuilding
)

// Layouts makes the link layouts of one built cell.
type Layouts struct {
	Method LayoutMethod
	// Reason says why the method is not ByRelinking.
	Reason string

	builder *Builder
	cell    matrix.Cell
	seed    uint64
	built   builtCell
	// dir holds all that Close deletes.
	dir string
	// linkers holds a linker for each image, by the image's library.
	linkers map[string]driver.Linker
}

// A Layout is a cell's program with its code and data at other addresses.
type Layout struct {
	Program workload.Program
	// Took is the time spent making it, without any wait for a job slot.
	Took time.Duration
}

// Layouts prepares the layouts of a cell that has been built. Each seed gives other layouts.
func (b *Builder) Layouts(ctx context.Context, cell matrix.Cell, seed uint64) (*Layouts, error) {
	l := &Layouts{builder: b, cell: cell, seed: seed, linkers: map[string]driver.Linker{}}
	if driver.KindOf(cell.Workload) == driver.Prebuilt {
		l.Method = NoLayouts
		l.Reason = "it came built"
		return l, nil
	}
	var err error
	if l.built, err = b.lastBuilt(ctx, cell); err != nil {
		return nil, err
	}
	if l.built.Unproven {
		l.Method = NoLayouts
		l.Reason = "its link was not seen"
		return l, nil
	}
	if l.dir, err = os.MkdirTemp(b.Workspace, "layouts"); err != nil {
		return nil, err
	}
	l.Method = ByRelinking
	if err := l.openLinkers(ctx); err != nil {
		if ctx.Err() != nil {
			l.Close()
			return nil, ctx.Err()
		}
		l.Method = ByRebuilding
		l.Reason = err.Error()
		if l.built.language.Pad == nil {
			l.Method = NoLayouts
		}
	}
	return l, nil
}

func (l *Layouts) openLinkers(ctx context.Context) error {
	_, release := l.builder.pool.Borrow()
	defer release()
	a := l.built.artifact
	for _, im := range a.Images() {
		dir, err := os.MkdirTemp(l.dir, "linker")
		if err != nil {
			return err
		}
		if l.linkers[im.Library], err = l.openLinker(ctx, im, dir); err != nil {
			if im.Library != "" {
				err = fmt.Errorf("%s: %w", im.Name, err)
			}
			return err
		}
	}
	return nil
}

func (l *Layouts) openLinker(ctx context.Context, im driver.Image, dir string) (driver.Linker, error) {
	a := l.built.artifact
	if a.OpenLinker != nil && im.Library == "" {
		return a.OpenLinker(ctx, dir, l.runTool)
	}
	return relink.Open(ctx, a.Links[im.Library], relink.Options{Dir: dir, Kept: a.Kept, Run: l.runTool})
}

// runTool executes a tool whose cost is not accounted, in a job slot that the caller holds.
func (l *Layouts) runTool(ctx context.Context, dir string, command []string) error {
	env := workload.WithEnv(toolchain.Environment(), l.cell.FlagSet.Variables.ForTools()...)
	_, err := toolchain.Run(ctx, l.cell.Workload.Measure.BuildTimeout, dir, env, command)
	return err
}

// Link makes a layout, counting from 0. It is safe for concurrent use.
func (l *Layouts) Link(ctx context.Context, number int) (Layout, error) {
	switch l.Method {
	case ByRelinking:
		return l.remake(ctx, l.built, l.linkers, relink.Layout{Seed: l.seed, Number: number})
	case ByRebuilding:
		// The seed is left out, so that later runs find the build in the cache.
		return l.rebuild(ctx, relink.Layout{Number: number})
	default:
		return Layout{}, errors.New("the program has no layouts: " + l.Reason)
	}
}

func (l *Layouts) rebuild(ctx context.Context, layout relink.Layout) (Layout, error) {
	start := time.Now()
	built, err := l.builder.build(ctx, l.cell, step.Cached, variation{shift: layout.Shift()})
	if err != nil {
		return Layout{}, err
	}
	took := max(time.Since(start)-built.waited, 0)
	if !slices.ContainsFunc(built.artifact.Rewrites, func(r driver.Rewrite) bool { return r.Shifting != nil }) {
		return Layout{Program: built.Program, Took: took}, nil
	}
	shifted, err := l.remake(ctx, built, nil, layout)
	shifted.Took += took
	return shifted, err
}

// remake links each image that has a linker again, and repeats the rewrites. Both
// are needed: BOLT lays out anew only the functions that it optimises, and no data.
func (l *Layouts) remake(
	ctx context.Context,
	built builtCell,
	linkers map[string]driver.Linker,
	layout relink.Layout,
) (Layout, error) {
	_, release := l.builder.pool.Borrow()
	defer release()
	start := time.Now()
	a := built.artifact.Clone()
	for _, im := range a.Images() {
		path, err := l.makeImage(ctx, im, linkers[im.Library], a.RewritesOf(im), layout)
		if err != nil {
			return Layout{}, fmt.Errorf("layout %d of %s: %w", layout.Number, im.Name, err)
		}
		a.Replace(im, path)
	}
	program := built.Program
	program.Path = a.Binary
	program.Files = a.Files
	return Layout{Program: program, Took: time.Since(start)}, nil
}

// makeImage returns the path of an image under a layout. The linker may be nil.
func (l *Layouts) makeImage(
	ctx context.Context,
	im driver.Image,
	linker driver.Linker,
	rewrites []driver.Rewrite,
	layout relink.Layout,
) (path string, err error) {
	dir, err := os.MkdirTemp(l.dir, "image")
	if err != nil {
		return "", err
	}
	path = im.Path
	if len(rewrites) > 0 {
		path = rewrites[0].Input
	}
	if linker != nil {
		if path, err = linker.Link(ctx, layout, dir); err != nil {
			return "", err
		}
	}
	for i, r := range rewrites {
		output := filepath.Join(dir, fmt.Sprint("rewritten-", i))
		command := r.Command(path, output)
		if r.Shifting != nil {
			command = append(command, r.Shifting(layout.Shift()))
		}
		if err := l.runTool(ctx, l.built.dir, command); err != nil {
			return "", err
		}
		if filepath.Dir(path) == dir {
			_ = os.Remove(path)
		}
		path = output
	}
	return path, nil
}

// Close deletes the layouts. Layouts that were rebuilt stay in the cache.
func (l *Layouts) Close() {
	if l.dir != "" {
		_ = os.RemoveAll(l.dir)
	}
}
