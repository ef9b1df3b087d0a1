//go:build linux

// Package prebuilt is the driver of a workload that is only a binary.
package prebuilt

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/elfinfo"
)

// A Driver takes the workload's binary as it is, with the libraries that it loads from the workload's folder.
type Driver struct{ cell *driver.Cell }

// New returns the driver of a cell.
func New(c *driver.Cell) Driver { return Driver{c} }

// Make puts the binary in the cache. No recipe can apply to it.
func (d Driver) Make(ctx context.Context, _ driver.Recipe) (*driver.Artifact, error) {
	name := d.cell.Workload.Binary
	a := &driver.Artifact{Binary: name, Name: name, Files: map[string]workload.File{}}
	return a, d.cell.Do(step.Step{Inputs: []string{name}}, func() error { return d.take(ctx, a) })
}

func (d Driver) take(ctx context.Context, a *driver.Artifact) error {
	c := d.cell
	if !c.IsFile(a.Name) {
		return fmt.Errorf("%s does not exist, and no build command makes it", a.Name)
	}
	env, err := workload.Environment(c.Workload, "BUILD="+c.Tree.Dir, "PWD="+c.Tree.Dir)
	if err != nil {
		return err
	}
	for _, loaded := range elfinfo.Libraries(ctx, c.Path(a.Name), c.Tree.Dir, env) {
		target, _ := filepath.EvalSymlinks(c.Path(loaded))
		// A library path may lead back to the user's own folder.
		if library, inside := strings.CutPrefix(c.Tree.Portable(target), c.Workload.Dir+"/"); inside {
			a.Libraries = append(a.Libraries, library)
		}
	}
	products := map[string]string{}
	for _, name := range append([]string{a.Name}, a.Libraries...) {
		products[name] = filepath.Join(c.Out, "prebuilt", name)
		if err := c.Place(name, products[name]); err != nil {
			return err
		}
	}
	entry, err := step.Put(c.Folder, cache.NewKey("prebuilt", c.Out), 0, products)
	if err != nil {
		return err
	}
	a.Binary = entry.Path(a.Name)
	for _, library := range a.Libraries {
		a.Files[library] = workload.File{Path: entry.Path(library), Code: true}
	}
	return nil
}
