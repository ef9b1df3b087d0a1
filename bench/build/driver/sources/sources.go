//go:build linux

// Package sources is the driver of a workload that lists its source files.
package sources

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/driver/cc"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/fortran"
	"github.com/optbench/optbench/matrix"
)

// A Driver compiles each source, and links them. Each of those steps is cached.
type Driver struct {
	cell *driver.Cell
	cc   *cc.Compiler
}

// New returns the driver of a cell.
func New(c *driver.Cell) *Driver {
	return &Driver{cell: c, cc: cc.New(c)}
}

// A cachedObject is an object with its place in the cache.
type cachedObject struct {
	driver.Object
	file   string
	digest cache.Key
	// modules holds the paths in the tree of the Fortran module files that were made with it.
	modules []string
}

// objectFacts is what the cache keeps with an object.
type objectFacts struct {
	Cost    step.Cost
	Remarks []driver.Remark `json:",omitempty"`
	Traits  driver.Traits
}

// Make compiles and links the workload.
func (d *Driver) Make(ctx context.Context, r driver.Recipe) (*driver.Artifact, error) {
	objects, err := d.compileAll(ctx, r)
	if err != nil {
		return nil, err
	}
	a := new(driver.Artifact)
	for _, o := range objects {
		a.Objects = append(a.Objects, o.Object)
		a.Remarks = append(a.Remarks, o.Remarks...)
	}
	cc.NoteReorderedMath(d.cell, a.Objects)
	if r.ObjectsOnly {
		return a, nil
	}
	if err := d.link(ctx, r, objects, a); err != nil {
		return nil, fmt.Errorf("linking: %w", err)
	}
	return a, nil
}

// A compilation is the work of making one object.
type compilation struct {
	// command is the start of the step's Argv.
	command []string
	step    step.Step
	// defines holds the Fortran modules that the source defines. needs holds the compilations of the modules that it
	// uses.
	defines []fortran.Module
	needs   []*compilation

	// object or err is set when done is closed. If a compilation in needs failed, neither is set.
	object cachedObject
	err    error
	done   chan struct{}
}

func newCompilation(c *driver.Cell, r driver.Recipe, source string) (*compilation, error) {
	command, err := compileCommand(c, r, source)
	if err != nil {
		return nil, err
	}
	o := driver.Object{Source: source, Name: objectName(c, source)}
	s := step.Step{Argv: slices.Clone(command), Inputs: []string{source}, Outputs: []string{o.Name}}
	if matrix.LanguageOf(source) == matrix.Fortran {
		s.Argv = withModuleFolder(s.Argv, c.Out)
	}
	if p := cc.ProfileFor(r, matrix.LanguageOf(source)); p != nil {
		s.Argv = slices.Concat(s.Argv, p.Options(c, o), p.Reporting(c, o))
		s.Inputs = append(s.Inputs, p.File(c, o))
	}
	s.Argv = slices.Concat(s.Argv, c.FlagSet.Exceptions[source].Flags, []string{"-c", source, "-o", o.Name})
	return &compilation{command: command, step: s, object: cachedObject{Object: o}, done: make(chan struct{})}, nil
}

// compileAll compiles the sources in an order that suits their modules, and returns the objects in the sources'
// order.
func (d *Driver) compileAll(ctx context.Context, r driver.Recipe) ([]cachedObject, error) {
	c := d.cell
	all, ordered, err := d.compilations(ctx, r)
	if err != nil {
		return nil, err
	}
	var group errgroup.Group
	group.SetLimit(c.Pool.Jobs())
	for _, work := range ordered {
		// The step only starts here, so that steps are listed in an order in which they can be run.
		_ = c.Do(work.step, func() error {
			group.Go(func() error {
				defer close(work.done)
				work.err = d.compile(ctx, r, work)
				return nil
			})
			return nil
		})
	}
	_ = group.Wait()
	var objects []cachedObject
	for _, work := range all {
		// Errors are kept by source, so that the same one is reported every time.
		if work.err != nil {
			return nil, fmt.Errorf("compiling %s: %w", work.object.Source, work.err)
		}
		objects = append(objects, work.object)
	}
	return objects, nil
}

// compilations returns a compilation for each source, in two orders: the workload's, and one in which they can run.
func (d *Driver) compilations(ctx context.Context, r driver.Recipe) (all, ordered []*compilation, err error) {
	for _, source := range d.cell.Workload.Sources {
		work, err := newCompilation(d.cell, r, source)
		if err != nil {
			return nil, nil, err
		}
		all = append(all, work)
	}
	ordered, err = d.orderByModules(ctx, all)
	return all, ordered, err
}

// objectName returns the path of a source's object. A digest tells apart sources of the same name in different
// folders.
func objectName(c *driver.Cell, source string) string {
	stem := strings.TrimSuffix(filepath.Base(source), filepath.Ext(source))
	return filepath.Join(c.Out, fmt.Sprintf("%s-%s.o", stem, cache.NewKey(source)[:6]))
}

// compileCommand returns the compiler and flags for a source file.
func compileCommand(c *driver.Cell, r driver.Recipe, source string) ([]string, error) {
	language := matrix.LanguageOf(source)
	compiler, err := c.Toolchain.CompilerOf(language)
	if err != nil {
		return nil, err
	}
	dialect := driver.Dialect(language, matrix.C)
	if toolchain.IsCXXDriver(filepath.Base(compiler)) {
		dialect = matrix.CXX
	}
	return driver.ForLanguage(slices.Concat([]string{compiler}, r.Own(language), r.Flags, r.Compile), dialect), nil
}

// compile fills in the object of a compilation, from the cache or by performing its step.
func (d *Driver) compile(ctx context.Context, r driver.Recipe, work *compilation) error {
	c, o := d.cell, &work.object
	modules, ready := work.awaitModules()
	if !ready {
		return nil
	}
	p, err := d.cc.Plan(ctx, work.command, filepath.Ext(o.Source))
	if err != nil {
		return err
	}
	in := p.And(step.Inputs{Words: work.step.Argv, Files: slices.Concat(work.step.Inputs, modules)})
	if exception := c.FlagSet.Exceptions[o.Source]; exception.Limited {
		in.Words = append(in.Words, passLimit(exception.Passes)...)
	}
	entry, hit, err := step.Discover(c.Folder, in, func() (step.Discovery[objectFacts], error) {
		return d.runCompiler(ctx, r, work)
	})
	if err != nil {
		return err
	}
	c.Ledger.Account(entry.Facts.Cost, !hit)
	if o.modules, err = placeModules(c, entry); err != nil {
		return err
	}
	o.file = entry.Path(step.ProductFile)
	o.digest = entry.Files[step.ProductFile]
	o.Traits = entry.Facts.Traits
	o.Remarks = entry.Facts.Remarks
	o.ReordersMath = c.Toolchain.Intel && toolchain.ReordersMath(p.Text)
	return nil
}

func (d *Driver) runCompiler(
	ctx context.Context, r driver.Recipe, work *compilation,
) (found step.Discovery[objectFacts], err error) {
	c, o := d.cell, work.object.Object
	tool := step.Tool{Args: work.step.Argv, Observer: c.Tracing.Observer()}
	how := cc.Compilation{
		Dir:       c.Tree.Dir,
		Profile:   cc.ProfileFor(r, matrix.LanguageOf(o.Source)),
		Annotated: r.Annotated,
	}
	how.Run = func() (log string, err error) {
		if exception := c.FlagSet.Exceptions[o.Source]; exception.Limited {
			if tool.Args, _, err = optimiseUpTo(ctx, c, tool, exception.Passes); err != nil {
				return "", err
			}
		}
		found.Facts.Cost, log, err = c.RunTool(ctx, tool)
		return log, err
	}
	if err := d.cc.Compile(&o, how); err != nil {
		return found, err
	}
	found.Facts.Remarks = o.Remarks
	found.Facts.Traits = o.Traits
	found.Seen = c.Tracing.Observation(tool.Observer, nil)
	found.Products = work.moduleProducts(c)
	found.Products[step.ProductFile] = o.Name
	return found, work.checkModulesRead(c, tool.Observer)
}
