//go:build linux

package language

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/driver/sources"
	"github.com/optbench/optbench/bench/build/stage"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/matrix"
)

// cFamilies are the families that `doctor` reports on even when they are not installed.
var cFamilies = []toolchain.Family{toolchain.GCC, toolchain.Clang}

// c is the language of everything that gcc and clang compile, which includes C++ and Fortran.
var c = &Language{
	Families: cFamilies,
	Driver:   driverOfC,
	Recipe:   recipeOfC,
	Stages:   stage.C,
	Pad:      assemblePad,
	Doctor: Doctor{
		Compilers: compilersOfC,
		Tools:     toolsOfC,
		Workload:  &matrix.Workload{Sources: []string{"main.c"}},
	},
}

func driverOfC(c *driver.Cell) (driver.Driver, error) {
	if c.Kind() == driver.Project {
		return projectOfC(c)
	}
	return sources.New(c), nil
}

// recipeOfC joins the workload's own flags with the flag set's flags, which override them.
func recipeOfC(c *driver.Cell, flags []string) driver.Recipe {
	w := c.Workload
	r := driver.Recipe{Flags: flags, Plain: flags}
	var dropped []string
	own := func(list []string) []string {
		kept, lost := driver.Overridden(flags, c.FlagSet.Project).Remove(list)
		dropped = append(dropped, lost...)
		if c.FlagSet.Project {
			return slices.DeleteFunc(kept, stage.C.IsFlag)
		}
		return kept
	}
	c.Contested = driver.OwnFlags{"": driver.Contested(w.OwnFlags(), flags, c.FlagSet.Project)}
	r.Project = own(w.CFlags)
	r.ProjectCXX = own(w.CXXFlags)
	r.ProjectFortran = own(w.FFlags)
	r.Libs = own(w.Libs)
	if len(dropped) > 0 {
		c.Ledger.Note("the flag set replaces the workload's own " + cmdline.Join(slices.Compact(dropped)))
	}
	all := slices.Concat(r.AllOwn(), r.Flags, r.Libs)
	if c.Toolchain.Family == toolchain.Clang {
		// Compiling and linking get the same flags, and the unused ones must not fail a build that has -Werror.
		r.Flags = slices.Concat(flags, []string{"-Qunused-arguments"})
		r.Plain = r.Flags
		if c.Toolchain.Linker != "" && !driver.HasPrefix(all, "-fuse-ld=", "--ld-path=") {
			r.Linker = toolchain.Linker{
				Name:  toolchain.LLD,
				Flags: []string{"-fuse-ld=lld", "--ld-path=" + c.Toolchain.Linker},
			}
		}
	}
	if driver.HasPrefix(all, "-g") && c.Kind() != driver.Project {
		r = r.With(c.DebugPrefixMap())
	}
	return r
}

func compilersOfC() []string {
	names := toolchain.Installed()
	for _, family := range cFamilies {
		if !slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, string(family)) }) {
			names = append(names, string(family))
		}
	}
	return names
}

func toolsOfC(ctx context.Context, t *toolchain.Toolchain) (tools []string, problems []host.Check) {
	if _, err := t.CXXCompiler(); err != nil {
		problems = append(problems, host.NewFinding(t.Name+" C++", err.Error()))
	}
	archiver, err := t.Archiver(ctx)
	if err != nil {
		problems = append(problems, host.NewFinding(t.Name+" archiver", err.Error()))
	}
	tools = []string{filepath.Base(t.Describe(ctx).Linker), filepath.Base(archiver)}
	// Most users have no Fortran, so the lack of its compiler is no problem.
	if t.FortranDriver != "" {
		tools = append(tools, filepath.Base(t.FortranDriver))
	}
	return tools, problems
}
