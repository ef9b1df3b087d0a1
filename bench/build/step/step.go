//go:build linux

// Package step runs the steps of a build in a cell's folder, and caches their
// products under all that went into them.
//
// Work is handed to [Folder.Do] with a [Step] that describes it. A dry run is a
// folder that lists the steps and performs none.
package step

import (
	"slices"
	"strings"
	"time"

	"github.com/optbench/optbench/internal/cmdline"
)

// A Step is one command of a build, or a piece of work that optbench does itself.
// Its paths are absolute, or relative to the workload's folder.
type Step struct {
	// Env holds the variables that the step adds. Argv is empty for optbench's own work.
	Env, Argv []string
	// Script, unless empty, is a command of the user's that follows Argv.
	Script string
	// Compiler, unless empty, is what stands in for the compiler while Script runs.
	Compiler []string
	// Inputs and Outputs are the files that pass between this step and the build's other steps.
	Inputs, Outputs []string
}

// String returns the step as a line of shell. It is empty for optbench's own work.
//
// No setting of CC would do what the stand-in for a compiler does. So the stand-in is written
// as a syntax error, which keeps a shell from running the script with other flags.
func (s Step) String() string {
	var parts []string
	if len(s.Compiler) > 0 {
		parts = append(parts, "(compiler: "+cmdline.Join(s.Compiler)+")")
	}
	parts = append(parts, cmdline.Join(slices.Concat(s.Env, s.Argv)), s.Script)
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
}

// A Cost is what steps took when they ran.
type Cost struct {
	// Time is the sum of the steps' times. Peak is the memory of the largest process, in bytes.
	Time time.Duration
	Peak int64
}

// Plus returns the cost of both sets of steps together.
func (c Cost) Plus(other Cost) Cost { return Cost{c.Time + other.Time, max(c.Peak, other.Peak)} }
