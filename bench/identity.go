//go:build linux

package bench

import (
	"github.com/optbench/optbench/bench/build"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/results"
)

// IsBuildOf reports whether a product has the code that a run's cell had.
func IsBuildOf(p build.Product, c *results.Cell) bool {
	return c.Identity == identity(p) || c.Identity == identityWithFiles(identity(p), c.Revision)
}

// identity is equal for programs that cannot differ at run time, given the same inputs.
func identity(p build.Product) string { return p.Program.Identity(p.Info.Image) }

// identityWithFiles tells a program apart from one with the same code that reads the files of another revision.
func identityWithFiles(identity, revision string) string {
	return string(cache.NewKey(identity, revision))
}
