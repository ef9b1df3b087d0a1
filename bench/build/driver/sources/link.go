//go:build linux

package sources

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/driver/cc"
	"github.com/optbench/optbench/bench/build/relink"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/matrix"
)

// linkFacts is what the cache keeps with a binary.
type linkFacts struct {
	Cost   step.Cost
	Trace  string
	Record relink.Record
}

// linkCommand returns the compiler and flags that link the workload.
func linkCommand(c *driver.Cell, r driver.Recipe) []string {
	compiler := c.Toolchain.Driver
	own := r.Project
	libs := r.Libs
	hasCXX := hasLanguage(c.Workload, matrix.CXX)
	hasFortran := hasLanguage(c.Workload, matrix.Fortran)
	switch {
	case hasCXX && hasFortran:
		compiler = c.Toolchain.FortranDriver
		own = r.AllOwn()
		libs = slices.Concat(libs, []string{"-lstdc++"})
	case hasFortran:
		compiler = c.Toolchain.FortranDriver
		own = r.Own(matrix.Fortran)
	case hasCXX:
		compiler = c.Toolchain.CXXDriver
		own = r.Own(matrix.CXX)
	}
	return slices.Concat([]string{compiler}, own, r.Flags, libs, r.Link, r.Linker.Flags)
}

func hasLanguage(w *matrix.Workload, language matrix.Language) bool {
	return slices.ContainsFunc(w.Sources, func(source string) bool { return matrix.LanguageOf(source) == language })
}

// link links the objects, and fills in the artifact's program.
func (d *Driver) link(ctx context.Context, r driver.Recipe, objects []cachedObject, a *driver.Artifact) error {
	c := d.cell
	command := linkCommand(c, r)
	compiler, flags := command[0], command[1:]
	a.Binary = filepath.Join(c.Out, "program")
	s := step.Step{Inputs: slices.Clone(r.Pad), Outputs: []string{a.Binary}}
	for _, o := range objects {
		s.Inputs = append(s.Inputs, o.Name)
	}
	// Flags follow the objects, or --as-needed would drop a -l among them.
	s.Argv = slices.Concat([]string{compiler, "-o", a.Binary}, s.Inputs, flags, []string{cc.TraceFlag})
	return c.Do(s, func() error {
		p, err := d.cc.Plan(ctx, append([]string{compiler}, flags...), ".o")
		if err != nil {
			return err
		}
		in := p.And(step.Inputs{Words: s.Argv, Files: r.Pad})
		for _, o := range objects {
			in.Words = append(in.Words, string(o.digest))
		}
		run := func() (step.Discovery[linkFacts], error) { return d.runLink(ctx, s, objects) }
		entry, hit, err := step.Discover(c.Folder, in, run)
		if err != nil {
			return err
		}
		c.Ledger.Account(entry.Facts.Cost, !hit)
		a.Binary = entry.Path(step.ProductFile)
		a.LinkPlan = p.Text
		a.LinkTrace = entry.Facts.Trace
		a.LinkTime = entry.Facts.Cost.Time
		a.Links = map[string]relink.Record{"": entry.Facts.Record}
		a.Kept = entry.Path
		if r.Annotated {
			a.Remarks = append(a.Remarks, cc.ReadRemarks(c, c.Tree.Dir, a.LinkTrace)...)
		}
		return nil
	})
}

func (d *Driver) runLink(
	ctx context.Context,
	s step.Step,
	objects []cachedObject,
) (found step.Discovery[linkFacts], err error) {
	c := d.cell
	for _, o := range objects {
		if err := c.Place(o.file, o.Name); err != nil {
			return found, err
		}
	}
	how := cc.Linking{Dir: c.Tree.Dir, Output: c.Path(s.Outputs[0]), Args: s.Argv}
	if how.Keeper, err = cc.NewKeeper(c, c.Tree.Root); err != nil {
		return found, err
	}
	how.Plan = func(args []string) string {
		text, _ := toolchain.Ask(ctx, c.Tree.Dir, c.Env(), args...)
		return text
	}
	observer := c.Tracing.Observer()
	how.Run = func(env, args []string) (log string, err error) {
		tool := step.Tool{Args: args, Env: workload.WithEnv(c.Env(), env...), Observer: observer}
		found.Facts.Cost, log, err = c.RunTool(ctx, tool)
		return log, withoutTrace(err)
	}
	l, err := d.cc.Link(ctx, how)
	if err != nil {
		return found, err
	}
	found.Facts.Trace, found.Facts.Record = l.Trace, l.Record
	found.Products = how.Keeper.Files(l.Record)
	found.Products[step.ProductFile] = s.Outputs[0]
	found.Seen = c.Tracing.Observation(observer, nil)
	return found, nil
}

// withoutTrace drops the names of files from the log of a failed link.
func withoutTrace(err error) error {
	if f, ok := errors.AsType[*workload.Failure](err); ok {
		f.Log = cc.DropTrace(f.Log)
	}
	return err
}
