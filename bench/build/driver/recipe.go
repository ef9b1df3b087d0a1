//go:build linux

package driver

import (
	"slices"

	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/matrix"
)

// A Recipe says how to compile and link a workload's sources.
type Recipe struct {
	// Project and the fields beside it hold the workload's own flags. They come first, so the flag set overrides
	// them.
	Project, ProjectCXX, ProjectFortran, Libs []string
	// Plain holds the flag set's flags, without anything of its stages.
	Plain []string
	// Flags go to both compiling and linking. Compile and Link go to one step each.
	Flags, Compile, Link []string
	Linker               toolchain.Linker
	// Pad holds any object of padding, which comes first in each link.
	Pad []string
	// Runtime holds the words of Link that add optbench's own runtime object, which is compiled for the cell's
	// target.
	Runtime []string
	// Profile, unless nil, is used in compiling.
	Profile Profile
	// Annotated asks for the compiler's remarks, and keeps debug information.
	Annotated bool
	// KeepSymbols stops a project from stripping its program.
	KeepSymbols bool
	// RelativePaths returns the compiler only relative paths into a project's folder. Compilers name static functions
	// after their file's path, so a profile would otherwise fit only a build in the same folder.
	RelativePaths bool
	// ObjectsOnly lets a driver leave out the link.
	ObjectsOnly bool
}

// Own returns the workload's own flags for the sources of a language.
func (r Recipe) Own(language matrix.Language) []string {
	switch language {
	case matrix.CXX:
		return slices.Concat(r.Project, r.ProjectCXX)
	case matrix.Fortran:
		return slices.Concat(r.Project, r.ProjectFortran)
	default:
		return slices.Clone(r.Project)
	}
}

// AllOwn returns the workload's own flags for the sources of any language.
func (r Recipe) AllOwn() []string { return slices.Concat(r.Project, r.ProjectCXX, r.ProjectFortran) }

// With returns a copy that has further flags for both steps.
func (r Recipe) With(flags ...string) Recipe {
	r.Flags = slices.Concat(r.Flags, flags)
	return r
}

// A Profile is fed to the compiler, which says how much of it fitted.
type Profile interface {
	// Options returns the flags that make the compiler use the profile for an object. Reporting returns the flags
	// that make it report how well the profile fitted.
	Options(c *Cell, o Object) []string
	Reporting(c *Cell, o Object) []string
	// File is the part of the profile that the object depends on.
	File(c *Cell, o Object) string
	// Use reads the compiler's report, given what it printed.
	Use(c *Cell, o Object, log string) (ProfileUse, error)
}

// ProfileUse counts a program's functions by how the profile fitted them.
type ProfileUse struct {
	Functions, Matched int
	// Stale functions are in the profile with another control flow.
	Stale int
	// AfterInlining counts the functions that a second, context-sensitive profile fitted.
	AfterInlining int
}

// A Placer is a profile that must be put in place before each object is compiled.
type Placer interface {
	Place(c *Cell, o Object) error
}
