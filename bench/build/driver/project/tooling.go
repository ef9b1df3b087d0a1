//go:build linux

package project

import (
	"context"
	"crypto/rand"
	"errors"
	"path/filepath"
	"time"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/internal/wrapper"
)

// A Tooling is what a [Runner] needs to know of a language's tools.
type Tooling interface {
	// Compiler returns the compiler and all the flags that a recipe adds to its calls. The result is shown to the
	// user, and is part of the cache key.
	Compiler(r driver.Recipe) []string
	// Inputs returns the other inputs of a build that are known before it runs.
	Inputs(ctx context.Context, r driver.Recipe) (step.Inputs, error)
	// IsStale reports whether a file or folder is left from the user's own build, and must be kept from this one.
	IsStale(path string, isDir bool) bool
	// Start prepares for one run of the build command.
	Start(ctx context.Context, r driver.Recipe) (StandIn, error)
}

// A StandIn takes the place of a language's tools during one run of the build command.
type StandIn interface {
	// Tools names the programs whose calls the stand-in answers.
	Tools() []string
	// Env returns the build command's environment, given the environment that it would otherwise have.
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

// ErrToolFailed is the error of a command whose own log says what went wrong.
var ErrToolFailed = errors.New("the tool failed")

// Finish ends a call that a [StandIn] has answered. The build sees the tool's log, followed by any error of ours.
func Finish(call *wrapper.Call, log string, err error) {
	switch {
	case err == nil:
		call.Exit(0, log)
	case errors.Is(err, ErrToolFailed):
		call.Exit(1, log)
	default:
		call.Exit(1, log+"error: "+err.Error()+"\n")
	}
}

// LogFile returns a new path for the output of one command that a [StandIn] runs.
func LogFile(c *driver.Cell) string { return filepath.Join(c.Tmp(), rand.Text()+".log") }
