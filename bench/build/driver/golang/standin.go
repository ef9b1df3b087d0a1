//go:build linux

package golang

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/driver/project"
	"github.com/optbench/optbench/bench/build/kit"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/wrapper"
)

var (
	//go:embed script/go.sh
	goScript string
	//go:embed script/record-go-link
	recorderScript string
)

// A goCommand holds what the script that stands in for go is told. Its words may refer to a [kit.Var].
type goCommand struct {
	// real is the go command that does the work, and root the project's folder.
	real, root      string
	defaults, flags []string
	// variables win over any that the project's build sets.
	variables []string
	// records, unless empty, is the folder that gets a record of each link.
	records string
}

func (g goCommand) script() string {
	return fmt.Sprintf(
		"#!/usr/bin/env bash\ngo=%s\nroot=%s\nrecords=%s\ndefaults=(%s)\nflags=(%s)\nvariables=(%s)\n\n%s",
		kit.Quote(g.real), kit.Quote(g.root), kit.Quote(g.records),
		kit.Join(g.defaults...), kit.Join(g.flags...), kit.Join(g.variables...), goScript,
	)
}

// goVariable matches the settings of the variables that the go command reads.
var goVariable = regexp.MustCompile(`^C?GO\w*=`)

// goVariables returns the flag set's variables that are meant for the go command. Each goes through spell.
func goVariables(c *driver.Cell, spell func(setting string) string) (settings []string) {
	for _, setting := range c.Workload.Variables {
		if goVariable.MatchString(setting) {
			settings = append(settings, spell(setting))
		}
	}
	return settings
}

// A standIn is the go command of one run of the project's build.
type standIn struct {
	cell  *driver.Cell
	flags []string
	// bin is the folder of the scripts. records is the folder in which they record each link.
	bin, records string
	settings     hostSettings
}

// hostSettings say where the go command keeps things on this host.
type hostSettings struct {
	Cache     string `json:"GOCACHE"`
	Modules   string `json:"GOMODCACHE"`
	Root      string `json:"GOROOT"`
	Telemetry string `json:"GOTELEMETRYDIR"`
}

func askHostSettings(ctx context.Context, t *toolchain.Toolchain) (settings hostSettings, err error) {
	text, err := t.Once("go env", func() (string, error) {
		all, err := askSettings(ctx, t.Driver, workload.WithEnv(toolchain.Environment(), thisToolchain))
		if err != nil {
			return "", err
		}
		text, err := json.Marshal(all)
		return string(text), err
	})
	if err == nil {
		err = json.Unmarshal([]byte(text), &settings)
	}
	return settings, err
}

// Start implements [project.Tooling].
func (d *Driver) Start(ctx context.Context, r driver.Recipe) (project.StandIn, error) {
	c := d.cell
	dir, err := os.MkdirTemp(c.Tmp(), "go")
	if err != nil {
		return nil, err
	}
	s := &standIn{cell: c, flags: d.flags(r), bin: filepath.Join(dir, "bin"), records: filepath.Join(dir, "records")}
	if s.settings, err = askHostSettings(ctx, c.Toolchain); err != nil {
		return nil, err
	}
	if !filepath.IsAbs(s.settings.Cache) || c.Tracing.Protects(s.settings.Cache) {
		// The user has no cache, or keeps it in the checkout, where no build may write.
		s.settings.Cache = c.Pool.Store.TreeDir("go-cache")
	}
	command := goCommand{
		real: c.Toolchain.Driver, root: c.Home(), records: s.records, flags: s.flags,
		// A path into the user's folder must lead into the copy, as it does in the rest of the environment.
		variables: goVariables(c, workload.Redirect(c.Workload.Dir, c.Home()).Text),
		// The copy is no repository, but our cache may lie within one.
		defaults: append(slices.Clone(defaultFlags), "-buildvcs=false"),
	}
	return s, errors.Join(
		os.Mkdir(s.bin, 0o777),
		os.Mkdir(s.records, 0o777),
		os.WriteFile(filepath.Join(s.bin, Command), []byte(command.script()), 0o777),
		os.WriteFile(filepath.Join(s.bin, "record-go-link"), []byte(recorderScript), 0o777),
	)
}

// Tools implements [project.StandIn]. The script needs no answers from us.
func (*standIn) Tools() []string { return nil }

// Handle implements [project.StandIn].
func (*standIn) Handle(_ context.Context, call *wrapper.Call) {
	call.Exit(1, "error: a Go build has no stand-in for "+call.Tool+"\n")
}

// Env implements [project.StandIn].
func (s *standIn) Env(env []string, _ *wrapper.Server) []string {
	path := s.bin
	for _, setting := range env {
		if rest, isPath := strings.CutPrefix(setting, "PATH="); isPath {
			path = s.bin + string(os.PathListSeparator) + rest
		}
	}
	// A GOROOT of the user's may belong to another version.
	return workload.WithEnv(env, "PATH="+path, "GOCACHE="+s.settings.Cache, "GOROOT="+s.settings.Root, thisToolchain)
}

// Scratch implements [project.StandIn]. Go's cache can be ignored: the go command reads every source to compute its
// cache keys, so tracing sees the sources even when nothing is compiled.
func (s *standIn) Scratch() []string {
	folders := []string{s.settings.Cache, s.settings.Telemetry}
	return slices.DeleteFunc(folders, func(dir string) bool { return dir == "" })
}
