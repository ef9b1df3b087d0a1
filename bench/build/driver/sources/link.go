//go:build linux

package sources

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/driver/cc"
	"github.com/optbench/optbench/bench/build/relink"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/matrix"
)

// linkFacts is what the cache keeps with a binary.
type linkFacts struct {
	Cost   step.Cost
	Trace  string
	Record relink.Record
}

// link fills in the program of a.
func (d *Driver) link(ctx context.Context, r driver.Recipe, objects []cachedObject, a *driver.Artifact) error {
	c := d.cell
	compiler, project := c.Toolchain.Driver, r.Project
	if slices.ContainsFunc(objects, func(o cachedObject) bool { return matrix.LanguageOf(o.Source) == matrix.CXX }) {
		compiler, project = c.Toolchain.CXXDriver, slices.Concat(project, r.ProjectCXX)
	}
	a.Binary = filepath.Join(c.Out, "program")
	s := step.Step{Inputs: slices.Clone(r.Pad), Outputs: []string{a.Binary}}
	for _, o := range objects {
		s.Inputs = append(s.Inputs, o.Name)
	}
	// Flags follow the objects, or --as-needed would drop a -l among them.
	flags := slices.Concat(project, r.Flags, r.Libs, r.Link, r.Linker.Flags)
	s.Argv = slices.Concat([]string{compiler, "-o", a.Binary}, s.Inputs, flags, []string{cc.TraceFlag})
	return c.Do(s, func() error {
		p, err := d.cc.Plan(ctx, append([]string{compiler}, flags...), ".o")
		if err != nil {
			return err
		}
		in := p.And(step.Inputs{Words: s.Argv, Files: slices.Concat(r.Pad, libraryCandidates(p.Args))})
		for _, o := range objects {
			in.Words = append(in.Words, string(o.digest))
		}
		entry, hit, err := step.Discover(
			c.Folder,
			in,
			func() (step.Discovery[linkFacts], error) { return d.runLink(ctx, p, s, objects) },
		)
		if err != nil {
			return err
		}
		c.Account(entry.Facts.Cost, !hit)
		a.Binary, a.LinkPlan = entry.Path(step.ProductFile), p.Text
		a.LinkTrace, a.LinkTime = entry.Facts.Trace, entry.Facts.Cost.Time
		a.Links, a.Kept = map[string]relink.Record{"": entry.Facts.Record}, entry.Path
		if r.Annotated {
			a.Remarks = append(a.Remarks, cc.ReadRemarks(c, c.Tree.Dir, a.LinkTrace)...)
		}
		return nil
	})
}

func (d *Driver) runLink(
	ctx context.Context,
	p cc.Plan,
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
	how.Run = func(env, args []string) (log string, err error) {
		found.Facts.Cost, log, err = c.RunIn(ctx, c.Tree.Dir, workload.WithEnv(c.Env(), env...), args)
		return log, withoutTrace(err)
	}
	l, err := d.cc.Link(ctx, how)
	if err != nil {
		return found, err
	}
	found.Facts.Trace, found.Facts.Record = l.Trace, l.Record
	found.Products = how.Keeper.Files(l.Record)
	found.Products[step.ProductFile] = s.Outputs[0]
	found.Files = slices.DeleteFunc(l.Inputs, func(file string) bool { return strings.Contains(file, c.Out) })
	included := scriptIncludes(c, slices.Concat(found.Files, p.Files), driver.OptionValues(p.Args, "-L"))
	found.Files = append(found.Files, included...)
	return found, nil
}

// libraryCandidates lists every place where a -l option could be found, so
// that a library newly put earlier on the path changes the key.
func libraryCandidates(args []string) (files []string) {
	dirs := driver.OptionValues(args, "-L")
	var names []string
	for _, name := range driver.OptionValues(args, "-l") {
		if file, ok := strings.CutPrefix(name, ":"); ok {
			names = append(names, file)
		} else {
			names = append(names, "lib"+name+".so", "lib"+name+".a")
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	// GNU ld also looks here, after the driver's folders.
	for _, dir := range append(dirs, "/usr/local/lib64", "/usr/local/lib") {
		for _, name := range names {
			files = append(files, dir+"/"+name)
		}
	}
	return files
}

// withoutTrace drops the names of files from the log of a failed link.
func withoutTrace(err error) error {
	if f, ok := errors.AsType[*workload.Failure](err); ok {
		f.Log = cc.DropTrace(f.Log)
	}
	return err
}

var scriptInclude = regexp.MustCompile(`\bINCLUDE\s+"?([^\s";]+)`)

// scriptIncludes gives the places of what the linker scripts among files
// include, which a link's trace leaves out.
func scriptIncludes(c *driver.Cell, files, dirs []string) (included []string) {
	const largestScript = 1 << 20
	for queue := slices.Clone(files); len(queue) > 0; queue = queue[1:] {
		path := c.Path(queue[0])
		if info, err := os.Stat(
			path,
		); err != nil || !info.Mode().IsRegular() || info.Size() > largestScript || elfinfo.IsELF(path) ||
			elfinfo.HasPrefix(path, "!<") {
			continue
		}
		text, _ := os.ReadFile(path)
		for _, m := range scriptInclude.FindAllSubmatch(text, -1) {
			for _, place := range cc.SearchPath(string(m[1]), dirs) {
				if !slices.Contains(included, place) {
					included, queue = append(included, place), append(queue, place)
				}
			}
		}
	}
	return included
}
