//go:build linux

package bench

import (
	"github.com/optbench/optbench/bench/build"
	"github.com/optbench/optbench/results"
)

// IsBuildOf reports whether a product has the code that a run's cell had.
func IsBuildOf(p build.Product, c *results.Cell) bool {
	return c.Identity == identity(p) || c.Identity == amidOtherFiles(identity(p), c.Revision)
}
