//go:build linux

package project

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/optbench/optbench/bench/trace"
	"github.com/optbench/optbench/internal/wrapper"
)

// sccache sees only the project's flags, so it would give one cell the objects of another. Its server also
// compiles where no tracer sees the inputs. Other compiler launchers are switched off by a variable of
// the build's environment. This one has no such variable, so the wrapper stands in for it.
const sccache = "sccache"

// bypassLauncher runs the command that a launcher was given. A request about its cache or server does nothing.
func bypassLauncher(c *wrapper.Call) {
	if len(c.Args) == 0 || isOption(c.Args[0]) {
		c.Exit(0, "")
		return
	}
	c.Pass(c.Args)
}

var launcherPath = regexp.MustCompile(`(^|[\s="';])(/[^\s="';]*/` + sccache + `)([\s"';]|$)`)

// withLauncherByName replaces a launcher's path in a command or variable with its name, which leads to the wrapper.
func withLauncherByName(text string) string {
	return launcherPath.ReplaceAllStringFunc(text, func(match string) string {
		path := launcherPath.FindStringSubmatch(match)[2]
		// The folder of its cache has the same name.
		if _, err := exec.LookPath(path); err != nil {
			return match
		}
		return strings.Replace(match, path, sccache, 1)
	})
}

// checkLaunchers fails a build that reached the real launcher all the same.
func checkLaunchers(observer *trace.Observer, server *wrapper.Server) error {
	if observer == nil {
		return nil
	}
	for path, use := range observer.Report().Uses {
		if use.Has(trace.Executed) && filepath.Base(path) == sccache && path != server.Link(sccache) {
			return fmt.Errorf(
				"the build runs %s, whose cache mixes up the objects of different flag sets; "+
					"call it as %s, without its folder, so that optbench can bypass it", path, sccache)
		}
	}
	return nil
}
