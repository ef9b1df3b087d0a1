//go:build linux

package stage

import (
	"context"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/toolchain"
)

var remarkFlags = map[toolchain.Family][]string{
	// Tracking variables is slow, and nothing here reads them.
	toolchain.GCC: {"-fopt-info-vec-inline-optimized-missed", "-fno-var-tracking"},
	toolchain.Clang: {
		"-Rpass=^(loop-vectorize|slp-vectorizer|inline)$", "-Rpass-missed=^inline$", "-Rpass-analysis=^loop-vectorize$",
		"-fno-caret-diagnostics", "-fno-color-diagnostics",
	},
}

// annotatedC adds the options of gcc or clang for debug information and remarks.
func annotatedC(c *cell, r driver.Recipe) driver.Recipe {
	r = withLineTables(c, r).With("-g2")
	if c.traits.has(rewritesCode) {
		// BOLT cannot update all of GCC's DWARF 5.
		r = r.With("-gdwarf-4")
	}
	return r.With(remarkFlags[c.Toolchain.Family]...)
}

// annotate makes the final build again with remarks. The new artifact refers to the plain one.
func annotate(ctx context.Context, c *cell, r driver.Recipe, plain *driver.Artifact) (*driver.Artifact, error) {
	r.Annotated = true
	a, err := c.Make(ctx, r)
	if err == nil {
		a.Plain = plain
	}
	return a, err
}
