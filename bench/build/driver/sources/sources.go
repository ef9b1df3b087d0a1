//go:build linux

// Package sources is the driver of a workload that lists its source files.
package sources

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/driver/cc"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/internal/cache"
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
	if r.ObjectsOnly {
		return a, nil
	}
	if err := d.link(ctx, r, objects, a); err != nil {
		return nil, fmt.Errorf("linking: %w", err)
	}
	return a, nil
}

func (d *Driver) compileAll(ctx context.Context, r driver.Recipe) ([]cachedObject, error) {
	c := d.cell
	sources := c.Workload.Sources
	objects := make([]cachedObject, len(sources))
	// Errors are kept by source, so that the same one is reported every time.
	errs := make([]error, len(sources))
	var group errgroup.Group
	group.SetLimit(c.Pool.Jobs())
	for i, source := range sources {
		o := &objects[i]
		o.Source, o.Name = source, objectName(c, source)
		command, err := compileCommand(c, r, source)
		if err != nil {
			return nil, errors.Join(err, group.Wait())
		}
		s := step.Step{Argv: slices.Clone(command), Inputs: []string{source}, Outputs: []string{o.Name}}
		if p := cc.ProfileFor(r, matrix.LanguageOf(source)); p != nil {
			s.Argv = slices.Concat(s.Argv, p.Options(c, o.Object), p.Reporting(c, o.Object))
			s.Inputs = append(s.Inputs, p.File(c, o.Object))
		}
		s.Argv = slices.Concat(s.Argv, c.FlagSet.Exceptions[source].Flags, []string{"-c", source, "-o", o.Name})
		// The step only starts here, so that steps are listed in the order of the sources.
		_ = c.Do(s, func() error {
			group.Go(func() error {
				errs[i] = d.compile(ctx, r, command, s, o)
				return nil
			})
			return nil
		})
	}
	_ = group.Wait()
	for i, err := range errs {
		if err != nil {
			return nil, fmt.Errorf("compiling %s: %w", sources[i], err)
		}
	}
	return objects, nil
}

// objectName keeps apart sources of one name in several folders.
func objectName(c *driver.Cell, source string) string {
	stem := strings.TrimSuffix(filepath.Base(source), filepath.Ext(source))
	return filepath.Join(c.Out, fmt.Sprintf("%s-%s.o", stem, cache.NewKey(source)[:6]))
}

// compileCommand gives the compiler and flags for a source file.
func compileCommand(c *driver.Cell, r driver.Recipe, source string) ([]string, error) {
	compiler, project := c.Toolchain.Driver, r.Project
	isCXX := matrix.LanguageOf(source) == matrix.CXX
	if isCXX {
		var err error
		if compiler, err = c.Toolchain.CXXCompiler(); err != nil {
			return nil, err
		}
		project = slices.Concat(project, r.ProjectCXX)
	}
	isCXX = isCXX || strings.Contains(filepath.Base(compiler), "++")
	return driver.ForLanguage(slices.Concat([]string{compiler}, project, r.Flags, r.Compile), isCXX), nil
}

// compile fills in o, from the cache or by performing s. Command is the start of its Argv.
func (d *Driver) compile(ctx context.Context, r driver.Recipe, command []string, s step.Step, o *cachedObject) error {
	c := d.cell
	p, err := d.cc.Plan(ctx, command, filepath.Ext(o.Source))
	if err != nil {
		return err
	}
	in := p.And(step.Inputs{Words: s.Argv, Files: s.Inputs})
	if exception := c.FlagSet.Exceptions[o.Source]; exception.Limited {
		in.Words = append(in.Words, passLimit(exception.Passes)...)
	}
	entry, hit, err := step.Discover(c.Folder, in, func() (step.Discovery[objectFacts], error) {
		return d.runCompiler(ctx, r, s, o.Object)
	})
	if err != nil {
		return err
	}
	c.Account(entry.Facts.Cost, !hit)
	o.file, o.digest = entry.Path(step.ProductFile), entry.Files[step.ProductFile]
	o.Traits, o.Remarks = entry.Facts.Traits, entry.Facts.Remarks
	return nil
}

func (d *Driver) runCompiler(
	ctx context.Context, r driver.Recipe, s step.Step, o driver.Object,
) (found step.Discovery[objectFacts], err error) {
	c := d.cell
	tool := step.Tool{Args: s.Argv, Observer: c.Observer()}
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
	found.Facts.Remarks, found.Facts.Traits = o.Remarks, o.Traits
	found.Seen, found.Products = c.Observation(tool.Observer, nil), map[string]string{step.ProductFile: o.Name}
	return found, nil
}
