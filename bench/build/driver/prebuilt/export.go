//go:build linux

package prebuilt

import (
	"context"

	"github.com/optbench/optbench/bench/build/driver"
)

var _ driver.Exporter = Driver{}

// Export implements [driver.Exporter].
func (Driver) Export(_ context.Context, e *driver.Export, _ driver.Recipe, a *driver.Artifact) error {
	e.Program = a.Name
	e.Landmark = a.Name
	return nil
}

// Script implements [driver.Exporter]. There is nothing to build.
func (Driver) Script(context.Context, *driver.Export, string, driver.Recipe) (string, error) {
	return "", nil
}

// CleanCopy implements [driver.Exporter].
func (d Driver) CleanCopy(ctx context.Context) (dir string, release func(), err error) {
	return d.cell.CopyTree(ctx)
}
