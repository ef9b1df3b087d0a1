//go:build linux

package sources

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/trace"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/fortran"
	"github.com/optbench/optbench/matrix"
)

// A Fortran source that defines a module makes a file of it beside the cell's objects. That file is
// cached with the object, and its content is among the inputs of each source that uses the module.

// withModuleFolder has a gfortran command write its modules to dir, and look there before the user's folders.
func withModuleFolder(command []string, dir string) []string {
	changed := []string{command[0], "-J" + dir, "-I" + dir}
	for i, word := range command[1:] {
		// gfortran takes only one -J. The user's folder may still hold the modules of a library.
		if folder, ok := strings.CutPrefix(word, "-J"); ok && !driver.PassingOn.Occur(command[i:i+1]) {
			word = "-I" + folder
		}
		changed = append(changed, word)
	}
	return changed
}

// orderByModules fills in the modules that each compilation defines and needs. It returns the compilations in an
// order in which each follows its dependencies.
func (d *Driver) orderByModules(ctx context.Context, all []*compilation) (ordered []*compilation, err error) {
	c := d.cell
	if !hasLanguage(c.Workload, matrix.Fortran) {
		return all, nil
	}
	var sources []fortran.Source
	var graph fortran.Graph
	err = c.Do(step.Step{Inputs: c.Workload.Sources}, func() (err error) {
		if sources, err = d.outlines(ctx, all); err != nil {
			return err
		}
		if graph, err = fortran.Arrange(sources); err != nil {
			return err
		}
		return checkNoLeftovers(c, sources)
	})
	if err != nil {
		return nil, err
	}
	if sources == nil {
		// A dry run cannot preprocess, so it reads all branches of #if. It ignores errors, which may come from that.
		for _, work := range all {
			source := work.object.Source
			sources = append(sources, outline(c.Path, source, c.Path(source), work.command))
		}
		graph, _ = fortran.Arrange(sources)
	}
	for _, i := range graph.Order {
		all[i].defines = sources[i].Defines
		for _, needed := range graph.Needs[i] {
			all[i].needs = append(all[i].needs, all[needed])
		}
		ordered = append(ordered, all[i])
	}
	return ordered, nil
}

// outlines reads each source as the compiler will, which is after preprocessing if it does that.
func (d *Driver) outlines(ctx context.Context, all []*compilation) ([]fortran.Source, error) {
	c := d.cell
	sources := make([]fortran.Source, len(all))
	errs := make([]error, len(all))
	var group errgroup.Group
	group.SetLimit(c.Pool.Jobs())
	for i, work := range all {
		group.Go(func() error {
			sources[i], errs[i] = d.outlineOf(ctx, work)
			return nil
		})
	}
	_ = group.Wait()
	for i, err := range errs {
		if err != nil {
			return nil, fmt.Errorf("compiling %s: %w", all[i].object.Source, err)
		}
	}
	return sources, nil
}

func (d *Driver) outlineOf(ctx context.Context, work *compilation) (fortran.Source, error) {
	c, source := d.cell, work.object.Source
	if matrix.LanguageOf(source) != matrix.Fortran {
		return fortran.Source{Name: source}, nil
	}
	// The plan also has the flags of response files, and the flags that a wrapper such as mpif90 adds.
	p, err := d.cc.Plan(ctx, work.command, filepath.Ext(source))
	if err != nil {
		return fortran.Source{}, err
	}
	if !driver.HasPrefix(p.Args, "-cpp=") {
		return outline(c.Path, source, c.Path(source), p.Args), nil
	}
	output := work.object.Name + ".preprocessed"
	args := slices.Concat(work.command, []string{"-E", source, "-o", output})
	in := p.And(step.Inputs{Words: args, Files: []string{source}})
	entry, _, err := step.Discover(c.Folder, in, func() (found step.Discovery[step.Cost], err error) {
		observer := c.Tracing.Observer()
		found.Facts, _, err = c.RunTool(ctx, step.Tool{Args: args, Observer: observer})
		found.Seen = c.Tracing.Observation(observer, nil)
		found.Products = map[string]string{step.ProductFile: output}
		return found, err
	})
	if err != nil {
		return fortran.Source{}, err
	}
	return outline(c.Path, source, entry.Path(step.ProductFile), p.Args), nil
}

// outline scans a source, whose text is in file, under some flags. Locate resolves a path of the workload's folder.
// What cannot be read counts as empty, and is left to the compiler to report.
func outline(locate func(string) string, source, file string, flags []string) fortran.Source {
	if matrix.LanguageOf(source) != matrix.Fortran {
		return fortran.Source{Name: source}
	}
	folders := append([]string{filepath.Dir(source)}, driver.OptionValues(flags, "-I", "-J")...)
	include := func(name string) string {
		for _, folder := range folders {
			if text, err := os.ReadFile(locate(driver.Within(folder, name))); err == nil {
				return string(text)
			}
		}
		return ""
	}
	text, _ := os.ReadFile(file)
	return fortran.Source{Name: source, Outline: fortran.Scan(string(text), fortran.DialectOf(source, flags), include)}
}

// awaitModules waits for a compilation's dependencies, and returns their module files. It reports whether all
// succeeded.
func (work *compilation) awaitModules() (files []string, ready bool) {
	for _, needed := range work.needs {
		<-needed.done
		if needed.object.file == "" {
			return nil, false
		}
		files = append(files, needed.object.modules...)
	}
	return files, true
}

// moduleProducts returns the paths of the module files that the compiler has just written, by their names.
func (work *compilation) moduleProducts(c *driver.Cell) map[string]string {
	products := map[string]string{}
	for _, name := range moduleFiles(work.defines) {
		if path := filepath.Join(c.Out, name); c.IsFile(path) {
			products[name] = path
		}
	}
	return products
}

func moduleFiles(modules []fortran.Module) (names []string) {
	for _, module := range modules {
		names = append(names, module.Files()...)
	}
	return names
}

// placeModules puts the module files of an object's entry in the cell's folder, and returns their paths.
func placeModules(c *driver.Cell, entry cache.Entry[objectFacts]) (paths []string, err error) {
	for _, name := range slices.Sorted(maps.Keys(entry.Files)) {
		if name == step.ProductFile {
			continue
		}
		path := filepath.Join(c.Out, name)
		if err := c.Place(entry.Path(name), path); err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// checkModulesRead refuses an object for which the compiler read a module of the cell that the scan had
// missed. The cache would keep that object when the module changes. The observer may be nil.
func (work *compilation) checkModulesRead(c *driver.Cell, observer *trace.Observer) error {
	if observer == nil || matrix.LanguageOf(work.object.Source) != matrix.Fortran {
		return nil
	}
	known := moduleFiles(work.defines)
	for _, needed := range work.needs {
		known = append(known, moduleFiles(needed.defines)...)
	}
	uses := observer.Report().Uses
	for _, path := range slices.Sorted(maps.Keys(uses)) {
		name, isOurs := strings.CutPrefix(path, c.Path(c.Out)+"/")
		if isOurs && isModuleFile(name) && uses[path].Has(trace.Read) && !slices.Contains(known, name) {
			return fmt.Errorf("it uses %s in a way that optbench cannot follow; use a build command", name)
		}
	}
	return nil
}

func isModuleFile(name string) bool {
	return filepath.Ext(name) == ".mod" || filepath.Ext(name) == ".smod"
}
