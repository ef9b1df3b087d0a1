//go:build linux

package toolchain

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/results"
)

// Skip returns the failure of a cell that this host cannot build.
func Skip(format string, args ...any) error {
	return &workload.Failure{Status: results.Skipped, Reason: fmt.Sprintf(format, args...)}
}

// Environment returns the environment of every build tool.
func Environment() []string {
	// Messages are read as evidence, so they must be in English.
	own := []string{"LC_ALL=C", "SOURCE_DATE_EPOCH=" + SourceDate()}
	return workload.WithEnv(os.Environ(), append(own, launchersOff...)...)
}

// launchersOff makes compiler launchers run the compiler here and now. A cache has served stale objects
// with profiles, another host may have another compiler, and both would spoil build times.
var launchersOff = []string{
	"CCACHE_DISABLE=1", "BUILDCACHE_DISABLE=1", "ICECC=disable",
	// distcc would call gcc by its target's name, as in x86_64-linux-gnu-gcc, and so bypass a project's wrapper.
	"DISTCC_HOSTS=localhost", "DISTCC_NO_REWRITE_CROSS=1",
}

// SourceDate is the time of every build. A fixed one keeps __TIME__ from making equal builds differ.
func SourceDate() string { return cmp.Or(os.Getenv("SOURCE_DATE_EPOCH"), "946684800") }

// Query is [Ask] in the current folder and with the [Environment] of build tools.
func Query(ctx context.Context, args ...string) (string, error) {
	return Ask(ctx, "", Environment(), args...)
}

// Ask runs a tool that only prints something.
func Ask(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	return Run(ctx, time.Minute, dir, env, args)
}

// Run runs a tool without a launcher, and returns all that it printed.
func Run(ctx context.Context, timeout time.Duration, dir string, env, args []string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir = dir
	cmd.Env = env
	cmd.WaitDelay = time.Second
	out, err := cmd.CombinedOutput()
	text := strings.TrimSpace(string(out))
	if err != nil {
		return "", &workload.Failure{
			Status: results.Failed,
			Reason: cmp.Or(FirstError(text), args[0]+": "+err.Error()),
			Log:    text,
		}
	}
	return text, nil
}

var errorLine = regexp.MustCompile(`(?m)^.*(?:\berror\b:|undefined reference|cannot find|multiple definition).*$`)

// fortranError matches gfortran's form, in which an excerpt of the source separates the place from the message.
var fortranError = regexp.MustCompile(
	`(?m)^(?:(.+:\d+:[\d-]+:)\n(?:(?: .*|.+:\d+:[\d-]+:)?\n)*|f951: )?((?:Fatal )?Error: .*)$`,
)

// FirstError picks the line of a tool's log that best explains its failure.
func FirstError(log string) string {
	line := errorLine.FindString(log)
	if m := fortranError.FindStringSubmatch(log); m != nil && line == "" {
		line = strings.TrimSpace(m[1] + " " + m[2])
	}
	const longest = 300
	if len(line) > longest {
		line = line[:strings.LastIndexByte(line[:longest], ' ')+1] + "…"
	}
	return line
}
