//go:build linux

// Package build turns a cell into a binary, and proves that each of its
// optimisation stages applied.
package build

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// Options set up a Builder.
type Options struct {
	Store *cache.Store
	// Workspace is a private folder in the store.
	Workspace string
	// Jobs is how many tools may run at once.
	Jobs int
	// Matrix is the matrix, whose own file is no input to training.
	Matrix *matrix.Matrix
	// Omit holds paths to leave out of the copies of workloads' folders.
	Omit []string
	// CPU tells processor models apart; by default it is this host's. See [host.CPUModel].
	CPU string
}

// A Builder builds the cells of one run. It is safe for concurrent use.
type Builder struct {
	Options
	launchers chan *launch.Launcher

	toolchains  memo[*matrix.Compiler, *Toolchain]
	trees       memo[treeID, *workload.Tree]
	treeDigests memo[*workload.Tree, cache.Key]
	libraries   memo[string, []string]
	tools       memo[[2]string, string]
	mentions    memo[*workload.Tree, mentions]
	locks       memo[string, *sync.Mutex]
	plans       memo[question, plan]
	scans       memo[question, inputs]
	// built maps a cellID to its builtCell.
	built sync.Map
}

type cellID struct {
	workload *matrix.Workload
	variant  matrix.Variant
}

type treeID struct {
	folder   string
	revision *matrix.Revision
}

// A question to a compiler has one answer for all layouts of a cell.
type question struct {
	cell    *matrix.Workload
	variant matrix.Variant
	command string
}

// A memo computes each value once.
type memo[K comparable, V any] struct{ values sync.Map }

func (m *memo[K, V]) get(key K, compute func() (V, error)) (V, error) {
	once, _ := m.values.LoadOrStore(key, sync.OnceValues(compute))
	return once.(func() (V, error))()
}

// New returns a Builder, to be closed when the builds are done.
func New(o Options) *Builder {
	if o.CPU == "" {
		o.CPU = host.CPUModel()
	}
	b := &Builder{Options: o, launchers: make(chan *launch.Launcher, o.Jobs)}
	for range o.Jobs {
		b.launchers <- new(launch.Launcher)
	}
	return b
}

// Close ends the builder's processes. Its trees and binaries stay.
func (b *Builder) Close() {
	for range b.Jobs {
		l := <-b.launchers
		l.Close()
		b.launchers <- l
	}
}

// borrow waits for one of the job slots.
func (b *Builder) borrow() (l *launch.Launcher, release func()) {
	l = <-b.launchers
	return l, func() { b.launchers <- l }
}

// lock takes the mutex of a name.
func (b *Builder) lock(name string) (unlock func()) {
	mu, _ := b.locks.get(name, func() (*sync.Mutex, error) { return new(sync.Mutex), nil })
	mu.Lock()
	return mu.Unlock
}

// Toolchain finds a compiler, once.
func (b *Builder) Toolchain(ctx context.Context, c *matrix.Compiler) (*Toolchain, error) {
	return b.toolchains.get(c, func() (*Toolchain, error) { return FindToolchain(ctx, c) })
}

// Tree gives the run's snapshot of a workload's folder, so that all variants
// see the same files whatever the user edits meanwhile.
func (b *Builder) Tree(ctx context.Context, w *matrix.Workload) (*workload.Tree, error) {
	key := treeID{w.Dir, w.Revision}
	if w.Files != nil {
		key.folder = w.Name
	}
	return b.trees.get(key, func() (*workload.Tree, error) {
		root, err := os.MkdirTemp(b.Workspace, "tree")
		if err != nil {
			return nil, err
		}
		return workload.Snapshot(ctx, w, root, append(b.Store.Folders(), b.Omit...))
	})
}

func (b *Builder) treeDigest(t *workload.Tree) (cache.Key, error) {
	return b.treeDigests.get(t, func() (cache.Key, error) {
		dir, _ := filepath.EvalSymlinks(b.Matrix.Dir)
		return t.Digest(b.Store, filepath.Join(dir, filepath.Base(b.Matrix.Path)))
	})
}

// A Product is a built cell. After a failure it holds what is known.
type Product struct {
	Program workload.Program
	Info    elfinfo.Info
	Stages  []results.Stage
	// Commands are those that make it, to be run in the workload's folder.
	Commands []string
	Notes    []string
	// Remarks are those of an annotated build.
	Remarks []Remark
	// Cached says that nothing had to be compiled, linked or trained.
	Cached bool
	Cost   Cost
	// LinkTime is that of the last link, or links, alone.
	LinkTime time.Duration
}

// A Cost is what steps took when they ran.
type Cost struct {
	// Time is their sum, and Peak the bytes of the largest process of any.
	Time time.Duration
	Peak int64
}

func (c Cost) plus(other Cost) Cost { return Cost{c.Time + other.Time, max(c.Peak, other.Peak)} }

// Build makes a cell's binary. Errors convert with [workload.AsFailure].
func (b *Builder) Build(ctx context.Context, cell matrix.Cell) (Product, error) {
	j := &job{Builder: b, cell: cell}
	product, err := b.build(ctx, j)
	if err == nil {
		b.built.Store(cellID{cell.Workload, cell.Variant}, builtCell{j.artifact, product.Program, j.tree.Dir})
	}
	return product, err
}

// builtCell gives what Build made of a cell, and builds it if need be.
func (b *Builder) builtCell(ctx context.Context, cell matrix.Cell) (builtCell, error) {
	id := cellID{cell.Workload, cell.Variant}
	if _, ok := b.built.Load(id); !ok {
		if _, err := b.Build(ctx, cell); err != nil {
			return builtCell{}, err
		}
	}
	built, _ := b.built.Load(id)
	return built.(builtCell), nil
}

// Rebuild makes a cell again without the cache, to learn what that costs.
func (b *Builder) Rebuild(ctx context.Context, cell matrix.Cell) (Product, error) {
	return b.build(ctx, &job{Builder: b, cell: cell, afresh: true})
}

func (b *Builder) build(ctx context.Context, j *job) (Product, error) {
	var err error
	if j.tree, err = b.Tree(ctx, j.cell.Workload); err != nil {
		return Product{}, fmt.Errorf("copying the workload: %w", err)
	}
	err = j.do(ctx)
	j.product.Cached = err == nil && !j.worked
	return j.product, err
}

// Plan lists the commands that Build would run, and runs none of them.
func (b *Builder) Plan(ctx context.Context, cell matrix.Cell) (Product, error) {
	j := b.dryJob(cell)
	err := j.do(ctx)
	return j.product, err
}

func (b *Builder) dryJob(cell matrix.Cell) *job {
	return &job{Builder: b, cell: cell, dry: true, tree: &workload.Tree{Root: "$COPY", Dir: cell.Workload.Dir}}
}

// NeedsControl reports whether a stage of the cell adds flags for which it must
// not get the credit.
func (b *Builder) NeedsControl(ctx context.Context, cell matrix.Cell) bool {
	j := b.dryJob(cell)
	_, err := j.gather(ctx)
	return err == nil && j.stage(trainingStage) == nil &&
		slices.ContainsFunc(j.stages, func(s *namedStage) bool { return s.added != nil })
}
