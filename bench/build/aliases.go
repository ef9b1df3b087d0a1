//go:build linux

package build

import (
	"context"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/driver/sources"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/matrix"
)

// These are the parts of the packages below that a builder's clients meet.
type (
	// A Toolchain is a compiler found on this host.
	Toolchain = toolchain.Toolchain
	// A Family is a kind of compiler.
	Family = toolchain.Family
	// A Cost is what steps took when they ran.
	Cost = step.Cost
	// A Remark is the compiler's report of an optimisation.
	Remark = driver.Remark
	// A Pass is one run of an LLVM pass.
	Pass = sources.Pass
)

// The families.
const (
	GCC   = toolchain.GCC
	Clang = toolchain.Clang
)

// FindToolchain locates and identifies a compiler.
func FindToolchain(ctx context.Context, c *matrix.Compiler) (*Toolchain, error) {
	return toolchain.Find(ctx, c)
}

// Installed names every gcc and clang on PATH, each file once.
func Installed() []string { return toolchain.Installed() }

// CheckDistinct refuses cells that set a compiler against itself under another name.
func CheckDistinct(ctx context.Context, cells []matrix.Cell) error {
	return toolchain.CheckDistinct(ctx, cells)
}

// OptionValues gives the values of options, whether glued to them or not.
func OptionValues(args []string, options ...string) []string {
	return driver.OptionValues(args, options...)
}
