//go:build linux

// Package build turns a cell into a binary, and proves that each of its
// optimisation stages applied.
package build

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/driver/sources"
	"github.com/optbench/optbench/bench/build/language"
	"github.com/optbench/optbench/bench/build/memo"
	"github.com/optbench/optbench/bench/build/stage"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/host"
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
	// Matrix is the matrix that is being run.
	Matrix *matrix.Matrix
	// Omit holds paths to leave out of the copies of workloads' folders.
	Omit []string
	// CPU tells processor models apart; by default it is this host's. See [host.CPUModel].
	CPU string
}

// A Builder builds the cells of one run. It is safe for concurrent use.
type Builder struct {
	Options
	pool *step.Pool

	toolchains memo.Map[*matrix.Compiler, *toolchain.Toolchain]
	trees      memo.Map[treeID, *workload.Tree]
	leftovers  memo.Map[sourcesID, []string]

	mu sync.Mutex
	// built holds what Build last made of each cell.
	built map[cellID]builtCell
}

type cellID struct {
	workload *matrix.Workload
	variant  matrix.Variant
}

// New returns a Builder, to be closed when the builds are done.
func New(o Options) *Builder {
	if o.CPU == "" {
		o.CPU = host.CPUModel()
	}
	p := step.NewPool(o.Jobs)
	p.Store = o.Store
	p.Workspace = o.Workspace
	p.Matrix = o.Matrix
	p.CPU = o.CPU
	return &Builder{Options: o, pool: p, built: map[cellID]builtCell{}}
}

// Close ends the builder's processes. Its trees and binaries stay.
func (b *Builder) Close() { b.pool.Close() }

type treeID struct {
	folder   string
	revision *matrix.Revision
	// leftovers names the files that are left out for one workload's sake.
	leftovers string
}

type sourcesID struct {
	folder   string
	revision *matrix.Revision
	sources  string
}

// Toolchain finds a compiler, once.
func (b *Builder) Toolchain(ctx context.Context, c *matrix.Compiler) (*toolchain.Toolchain, error) {
	return b.toolchains.Get(c, func() (*toolchain.Toolchain, error) { return language.Find(ctx, c) })
}

// Tree returns the run's snapshot of a workload's folder, so that all variants
// see the same files whatever the user edits meanwhile.
func (b *Builder) Tree(ctx context.Context, w *matrix.Workload) (*workload.Tree, error) {
	id := sourcesID{w.Dir, w.Revision, strings.Join(w.Sources, "\x00")}
	leftovers, _ := b.leftovers.Get(id, func() ([]string, error) { return sources.LeftoverModules(w), nil })
	key := treeID{w.Dir, w.Revision, strings.Join(leftovers, "\x00")}
	if w.Files != nil {
		key.folder = w.Name
	}
	return b.trees.Get(key, func() (*workload.Tree, error) {
		root, err := os.MkdirTemp(b.Workspace, "tree")
		if err != nil {
			return nil, err
		}
		return workload.Snapshot(ctx, w, root, slices.Concat(b.Store.Folders(), b.Omit, leftovers))
	})
}

// A Product is a built cell. After a failure it holds what is known.
type Product struct {
	Program workload.Program
	Info    elfinfo.Info
	Stages  []results.Stage
	// Steps holds the steps that make the program. Commands holds each step that a shell could run
	// in the workload's folder.
	Steps    []step.Step
	Commands []string
	Notes    []string
	// Remarks holds the compiler's remarks, if the build is annotated.
	Remarks []driver.Remark
	// Unproven is copied from the [driver.Artifact].
	Unproven bool
	// Cached says that nothing had to be compiled, linked or trained.
	Cached bool
	Cost   step.Cost
	// Incremental and LocateSource are copied from the [driver.Artifact].
	Incremental  bool
	LocateSource driver.SourceLocator
	// LinkTime is the time that the final build spent linking.
	LinkTime time.Duration
	// Evidence says what its steps used.
	Evidence step.Evidence
	// Contested holds the workload's own flags that the flag set overrode.
	Contested driver.OwnFlags
	// ReordersMath says that icx was free to reorder the floating-point arithmetic of some object.
	ReordersMath bool
}

// A builtCell is a product with what its layouts are made from.
type builtCell struct {
	Product
	artifact *driver.Artifact
	language *language.Language
	// dir is the snapshot of the workload's folder, in which rewrites run.
	dir string
	// waited is the time that the build spent waiting for others.
	waited time.Duration
}

func (b *Builder) build(ctx context.Context, cell matrix.Cell, mode step.Mode, v variation) (builtCell, error) {
	j, err := b.newJob(ctx, cell, mode)
	if err != nil {
		return builtCell{Product: j.report()}, err
	}
	a, err := j.build(ctx, v)
	ledger := j.cell.Ledger.Summary()
	built := builtCell{
		Product:  j.report(),
		artifact: a,
		language: j.language,
		dir:      j.cell.Tree.Dir,
		waited:   ledger.Waited,
	}
	if err != nil {
		return built, err
	}
	built.Program = j.cell.Program(a)
	built.LinkTime = a.LinkTime
	built.Remarks = a.Remarks
	built.Unproven = a.Unproven
	built.Incremental = a.Incremental
	built.LocateSource = a.LocateSource
	built.ReordersMath = slices.ContainsFunc(a.Objects, func(o driver.Object) bool { return o.ReordersMath })
	built.Info, err = a.Describe()
	built.Cached = err == nil && !ledger.Worked
	return built, err
}

// Build makes a cell's binary. Errors convert with [workload.AsFailure].
func (b *Builder) Build(ctx context.Context, cell matrix.Cell) (Product, error) {
	built, err := b.build(ctx, cell, step.Cached, variation{})
	if err == nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.built[cellID{cell.Workload, cell.Variant}] = built
	}
	return built.Product, err
}

// Reuse returns what [Builder.Build] last made of a cell. It builds the cell only if Build has not.
func (b *Builder) Reuse(ctx context.Context, cell matrix.Cell) (Product, error) {
	built, err := b.lastBuilt(ctx, cell)
	return built.Product, err
}

// lastBuilt returns what Build made of a cell, and builds it if Build has not.
func (b *Builder) lastBuilt(ctx context.Context, cell matrix.Cell) (builtCell, error) {
	b.mu.Lock()
	built, ok := b.built[cellID{cell.Workload, cell.Variant}]
	b.mu.Unlock()
	if ok {
		return built, nil
	}
	return b.build(ctx, cell, step.Cached, variation{})
}

// Rebuild makes a cell again without the cache, to learn what that costs.
func (b *Builder) Rebuild(ctx context.Context, cell matrix.Cell) (Product, error) {
	built, err := b.build(ctx, cell, step.Afresh, variation{})
	return built.Product, err
}

// Annotated makes a cell with symbols, debug information and the compiler's
// remarks. It uses the profiles of the plain build, so that its code can be the
// same. The caller must compare the two products to learn whether it is.
func (b *Builder) Annotated(ctx context.Context, cell matrix.Cell) (Product, error) {
	built, err := b.build(ctx, cell, step.Cached, variation{annotated: true})
	return built.Product, err
}

// Plan lists the steps that Build would take, and takes none of them.
func (b *Builder) Plan(ctx context.Context, cell matrix.Cell) (Product, error) {
	j, err := b.newJob(ctx, cell, step.Planning)
	if err == nil {
		_, err = j.pipeline.Run(ctx, j.recipe, stage.RunOptions{})
	}
	return j.report(), err
}

// NeedsControl reports whether a stage of the cell adds flags for which it must
// not get the credit.
func (b *Builder) NeedsControl(ctx context.Context, cell matrix.Cell) bool {
	j, err := b.newJob(ctx, cell, step.Planning)
	return err == nil && j.pipeline.NeedsControl()
}

// Passes lists what clang runs on the IR of one of a cell's sources, in the
// order that [matrix.Exception] counts.
func (b *Builder) Passes(ctx context.Context, cell matrix.Cell, source string) ([]sources.Pass, error) {
	j, err := b.newJob(ctx, cell, step.Cached)
	if err != nil {
		return nil, err
	}
	release, err := j.cell.Claim(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	return sources.Passes(ctx, j.cell, j.recipe, source)
}

// StageNames lists the +words, without their plus.
func StageNames() []string { return stage.Names() }

// CheckFlags refuses a flag set whose stages cannot be combined.
func CheckFlags(set *matrix.FlagSet) error {
	_, _, err := stage.C.New(set.Flags, set.Stages)
	return err
}

// HasStages reports whether a cell asks for any stage.
func HasStages(cell matrix.Cell) bool {
	flags := slices.Concat(cell.Compiler.Flags, cell.FlagSet.Flags)
	return len(cell.FlagSet.Stages) > 0 || slices.ContainsFunc(flags, language.IsStageFlag)
}
