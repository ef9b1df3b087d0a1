//go:build linux

package project

import (
	"context"
	"time"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/internal/wrapper"
)

// A Tooling is what a [Runner] needs to know of a language's tools.
type Tooling interface {
	// Compiler gives the compiler with all that a recipe adds to its calls. It is shown to the user, and is part of the cache's key.
	Compiler(r driver.Recipe) []string
	// Inputs gives the rest of what is known beforehand to bear on a build.
	Inputs(ctx context.Context, r driver.Recipe) (step.Inputs, error)
	// IsStale reports whether a file or folder is left from the user's own build, and must be kept from this one.
	IsStale(path string, isDir bool) bool
	// Start prepares for one run of the build command.
	Start(ctx context.Context, r driver.Recipe) (StandIn, error)
}

// A StandIn takes the place of a language's tools during one run of the build command.
type StandIn interface {
	// Tools names the programs whose calls it answers.
	Tools() []string
	// Env gives the command's environment, from the one that it would otherwise have.
	Env(env []string, server *wrapper.Server) []string
	// Handle answers one call. It must be safe for concurrent use.
	Handle(ctx context.Context, call *wrapper.Call)
	// Scratch lists the paths that the tools use for their own bookkeeping, and that are no inputs of the build.
	Scratch() []string
	// Account proves that the program was built by the recipe, and completes what is known of the build. It may
	// remove products that the program does not need. Before holds the files that the build was given, and their times.
	Account(before map[string]time.Time, found *step.Discovery[Facts]) error
}

// A commandShower is a [StandIn] that can add the compiler's real command to the error of a failed build.
type commandShower interface {
	showCommand(err error)
}

// BuildSettings gives the variables of our environment that an exported script must set for a project's command.
func BuildSettings(c *driver.Cell) []string { return buildSettings(c) }
