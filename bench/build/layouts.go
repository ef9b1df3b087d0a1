//go:build linux

package build

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/optbench/optbench/bench/build/relink"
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
	// linkers holds one for each image, by its library. It is empty if a rewrite varies the layout.
	linkers map[string]*relink.Linker
}

// A Layout is a cell's program with its code and data at other addresses.
type Layout struct {
	Program workload.Program
	// Took is the time spent making it, without any wait for a job slot.
	Took time.Duration
}

// A builtCell is what the builder remembers of a cell for its layouts.
type builtCell struct {
	artifact *artifact
	program  workload.Program
	// dir is the snapshot of the workload's folder, in which rewrites run.
	dir string
}

// Layouts prepares the layouts of a cell that has been built. Each seed gives other layouts.
func (b *Builder) Layouts(ctx context.Context, cell matrix.Cell, seed uint64) (*Layouts, error) {
	l := &Layouts{builder: b, cell: cell, seed: seed, linkers: map[string]*relink.Linker{}}
	if cell.Workload.Binary != "" && cell.Workload.Build.IsZero() {
		l.Method, l.Reason = NoLayouts, "it came built"
		return l, nil
	}
	var err error
	if l.built, err = b.builtCell(ctx, cell); err != nil {
		return nil, err
	}
	if l.dir, err = os.MkdirTemp(b.Workspace, "layouts"); err != nil {
		return nil, err
	}
	l.Method = ByRelinking
	// BOLT lays the code out anew, so it is BOLT that must vary it.
	if slices.ContainsFunc(l.built.artifact.rewrites, func(r rewrite) bool { return r.shifting != nil }) {
		return l, nil
	}
	if err := l.openLinkers(ctx); err != nil {
		l.Close()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		l.Method, l.Reason = ByRebuilding, err.Error()
	}
	return l, nil
}

func (l *Layouts) openLinkers(ctx context.Context) error {
	_, release := l.builder.borrow()
	defer release()
	a := l.built.artifact
	for _, im := range a.images() {
		dir, err := os.MkdirTemp(l.dir, "linker")
		if err != nil {
			return err
		}
		options := relink.Options{Dir: dir, Kept: a.kept, Run: runTool}
		if l.linkers[im.library], err = relink.Open(ctx, a.links[im.library], options); err != nil {
			if im.library != "" {
				err = fmt.Errorf("%s: %w", im.name, err)
			}
			return err
		}
	}
	return nil
}

// runTool executes a tool whose cost is not accounted, in a job slot that the caller holds.
func runTool(ctx context.Context, dir string, command []string) error {
	_, err := runDirectly(ctx, stepTimeout, dir, environment(), command)
	return err
}

// Link makes a layout, counting from 0. It is safe for concurrent use.
func (l *Layouts) Link(ctx context.Context, number int) (Layout, error) {
	switch l.Method {
	case ByRelinking:
		return l.relink(ctx, relink.Layout{Seed: l.seed, Number: number})
	case ByRebuilding:
		// The seed is left out, so that later runs find the build in the cache.
		j := &job{Builder: l.builder, cell: l.cell, shift: relink.Layout{Number: number}.Shift()}
		start := time.Now()
		product, err := l.builder.build(ctx, j)
		return Layout{Program: product.Program, Took: max(time.Since(start)-j.waited.get(), 0)}, err
	default:
		return Layout{}, errors.New("the program has no layouts: " + l.Reason)
	}
}

// A stopwatch sums durations. It is safe for concurrent use.
type stopwatch struct{ total atomic.Int64 }

func (s *stopwatch) addSince(start time.Time) { s.total.Add(int64(time.Since(start))) }
func (s *stopwatch) get() time.Duration       { return time.Duration(s.total.Load()) }

func (l *Layouts) relink(ctx context.Context, layout relink.Layout) (Layout, error) {
	_, release := l.builder.borrow()
	defer release()
	start := time.Now()
	a := l.built.artifact.clone()
	for _, im := range a.images() {
		path, err := l.makeImage(ctx, im, layout)
		if err != nil {
			return Layout{}, fmt.Errorf("layout %d of %s: %w", layout.Number, im.name, err)
		}
		a.replace(im, path)
	}
	program := l.built.program
	program.Path, program.Files = a.binary, a.files
	return Layout{Program: program, Took: time.Since(start)}, nil
}

// makeImage links an image again, repeats its rewrites, and gives its path.
func (l *Layouts) makeImage(ctx context.Context, im image, layout relink.Layout) (path string, err error) {
	dir, err := os.MkdirTemp(l.dir, "image")
	if err != nil {
		return "", err
	}
	rewrites := l.built.artifact.rewritesOf(im)
	path = im.path
	if len(rewrites) > 0 {
		path = rewrites[0].input
	}
	if linker := l.linkers[im.library]; linker != nil {
		if path, err = linker.Link(ctx, layout, dir); err != nil {
			return "", err
		}
	}
	for i, r := range rewrites {
		output := filepath.Join(dir, fmt.Sprint("rewritten-", i))
		command := r.command(path, output)
		if r.shifting != nil {
			command = append(command, r.shifting(layout.Shift()))
		}
		if err := runTool(ctx, l.built.dir, command); err != nil {
			return "", err
		}
		if filepath.Dir(path) == dir {
			_ = os.Remove(path)
		}
		path = output
	}
	return path, nil
}

// Close deletes the layouts. Those that were rebuilt stay in the cache.
func (l *Layouts) Close() {
	if l.dir != "" {
		_ = os.RemoveAll(l.dir)
	}
}
