//go:build linux

package language

import (
	"fmt"
	"slices"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/driver/project"
	"github.com/optbench/optbench/bench/build/stage"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/matrix"
)

const unknownFamily toolchain.Family = "unknown"

// unknown stands for any compiler that no language in [All] identifies. It has no flags, stages or layouts.
var unknown = &Language{
	Families: []toolchain.Family{unknownFamily},
	Driver:   driverOfUnknown,
	Stages:   stage.None,
	Search:   new(Search),
}

// unknownToolchain returns the toolchain of a program that could not be identified, for the given reason.
func unknownToolchain(compiler *matrix.Compiler, path string, why error) *toolchain.Toolchain {
	t := &toolchain.Toolchain{Compiler: compiler, Driver: path, Family: unknownFamily, Unidentified: why}
	t.Version = "compiler"
	if compiler.CXX != "" {
		t.CXXDriver, _ = toolchain.FindProgram(compiler.CXX)
	}
	return t
}

func driverOfUnknown(c *driver.Cell) (driver.Driver, error) {
	why := c.Toolchain.Unidentified
	if c.Kind() != driver.Project {
		return nil, fmt.Errorf("%w; another compiler needs a workload with a build command", why)
	}
	if flags := flagsOf(c); len(flags) > 0 {
		return nil, fmt.Errorf("%w, so %s cannot be applied; hand flags to the build in a variable, as in CFLAGS=-O2",
			why, cmdline.Join(flags))
	}
	return project.NewUnwrapped(c), nil
}

// flagsOf lists all the flags that a cell would have to add to the calls of its compiler.
func flagsOf(c *driver.Cell) []string {
	return slices.Concat(c.Toolchain.Flags, c.FlagSet.Flags, c.Workload.OwnFlags())
}

// projectOfC returns the driver of a project in a matrix whose compiler is gcc or clang.
//
// A matrix that has variables and one compiler may leave the choice of compiler to them, or
// to the build. A cell that has no flag or stage to apply can then do without the wrapper.
func projectOfC(c *driver.Cell) (driver.Driver, error) {
	m := c.Pool.Matrix
	hasVariables := func(set *matrix.FlagSet) bool { return len(set.Variables) > 0 }
	isByVariable := m != nil && len(m.Compilers) == 1 && slices.ContainsFunc(m.FlagSets, hasVariables)
	mayBypass := isByVariable && len(flagsOf(c)) == 0 && len(c.FlagSet.Stages) == 0
	other := project.OtherCompiler(c)
	switch {
	case other == "":
		d := project.New(c)
		d.MayBypass = mayBypass
		return d, nil
	case mayBypass:
		return project.NewUnwrapped(c), nil
	default:
		return nil, fmt.Errorf("%s names another compiler than %s, which this cell is to be built with; "+
			"list that one under compilers", cmdline.Join([]string{other}), c.Toolchain.Name)
	}
}
