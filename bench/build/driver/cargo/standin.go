//go:build linux

package cargo

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/optbench/optbench/matrix"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/driver/cc"
	"github.com/optbench/optbench/bench/build/driver/project"
	"github.com/optbench/optbench/bench/build/relink"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/internal/fspath"
	"github.com/optbench/optbench/internal/wrapper"
)

// A standIn answers a build's calls of cargo, rustc and the linker, and keeps account of the crates.
type standIn struct {
	driver *Driver
	cell   *driver.Cell
	recipe driver.Recipe
	edits  edits
	// cargo and env are the paths of those programs.
	cargo, env string
	keeper     *relink.Keeper
	// path is the build's PATH, which leads to the stand-ins.
	path string

	mu sync.Mutex
	// crates holds the compiled crates by their [unit.output].
	crates map[string]*crate
}

// A crate is what is known of a crate that the build compiled.
type crate struct {
	unit
	// command holds the arguments that rustc got. replaced holds the project's own flags that were overridden.
	command, replaced []string
	use               driver.ProfileUse
	remarks           []driver.Remark
	// code is the digest of a program's code. link is nil unless the program's link was recorded.
	code string
	link *link
}

// Start implements [project.Tooling].
func (d *Driver) Start(ctx context.Context, r driver.Recipe) (project.StandIn, error) {
	c := d.cell
	s := &standIn{driver: d, cell: c, recipe: r, edits: editsOf(c, r), crates: map[string]*crate{}}
	s.edits.added = append(s.edits.added, d.remapping(c.Home()))
	var errCargo, errEnv, errKeeper error
	s.env, errEnv = exec.LookPath("env")
	s.cargo, errCargo = Find(ctx, c.Toolchain)
	s.keeper, errKeeper = cc.NewKeeper(c, filepath.Dir(c.Out))
	return s, errors.Join(errCargo, errEnv, errKeeper)
}

// Tools implements [project.StandIn].
func (s *standIn) Tools() []string { return append([]string{"cargo", "rustc"}, linkerNames()...) }

// Env implements [project.StandIn].
func (s *standIn) Env(env []string, server *wrapper.Server) []string {
	env = workload.WithEnv(env, s.driver.variables(s.edits)...)
	env = workload.WithEnv(env, "RUSTC="+server.Link("rustc"), "CARGO="+s.cargo)
	env = workload.WithEnv(env, "CARGO_BUILD_JOBS="+strconv.Itoa(s.cell.Pool.Jobs()), "CARGO_TERM_COLOR=never")
	s.path, _ = matrix.Variables(env).Lookup("PATH")
	return slices.DeleteFunc(env, func(setting string) bool {
		name, value, _ := strings.Cut(setting, "=")
		return slices.Contains(sharedFolderVariables, name) && !s.isInHome(driver.Within(s.cell.Home(), value))
	})
}

func (s *standIn) isInHome(path string) bool { return fspath.Holds(s.cell.Home(), path) }

// Scratch implements [project.StandIn]. cargo notes in these files when each download was last used, and locks them.
func (s *standIn) Scratch() (paths []string) {
	for _, name := range []string{
		".global-cache", ".global-cache-journal", ".global-cache-wal", ".package-cache", ".package-cache-mutate",
	} {
		paths = append(paths, filepath.Join(cargoHome(), name))
	}
	return paths
}

// Handle implements [project.StandIn].
func (s *standIn) Handle(ctx context.Context, call *wrapper.Call) {
	switch call.Tool {
	case "cargo":
		call.Exec(append([]string{s.cargo}, call.Args...))
	case "rustc":
		s.compile(call)
	default:
		s.link(ctx, call)
	}
}

// compile answers a call of rustc.
func (s *standIn) compile(call *wrapper.Call) {
	rustc := s.cell.Toolchain.Driver
	u := parseUnit(call.Dir, call.Args)
	if !u.makesCode() {
		call.Exec(append([]string{rustc}, call.Args...))
		return
	}
	isFromCargo := u.value("-Cmetadata") != ""
	if isFromCargo && !s.isInHome(u.output()) {
		call.Exit(1, fmt.Sprintf("error: cargo would build in %s, and later builds would reuse what it leaves there; "+
			"keep its target-dir and build-dir within the project\n", filepath.Dir(u.output())))
		return
	}
	made := &crate{unit: u}
	made.command, made.replaced = s.edits.apply(u)
	s.mu.Lock()
	s.crates[u.output()] = made
	s.mu.Unlock()
	hasEvidence := u.links() || s.recipe.Profile != nil || s.recipe.Annotated
	if u.servesBuild() || !hasEvidence {
		// cargo starts on the next crate as soon as rustc reports its metadata, so rustc's output must reach cargo
		// directly.
		call.Exec(append([]string{rustc}, made.command...))
		return
	}
	log, err := s.run(call, made)
	project.Finish(call, log, err)
}

// run compiles a crate and reads what rustc reports. It returns the output that the build should see.
func (s *standIn) run(call *wrapper.Call, made *crate) (log string, err error) {
	args := withLinkerByName(made.command)
	profile := s.recipe.Profile
	if profile != nil {
		args = append(withWarnings(args), profile.Reporting(s.cell, driver.Object{})...)
	}
	// With the build's own PATH, rustc calls the stand-in for its linker.
	command := append([]string{s.env, "PATH=" + s.path, s.cell.Toolchain.Driver}, args...)
	outcome := call.Run(project.LogFile(s.cell), command)
	if !outcome.OK {
		return withoutReports(outcome.Log), project.ErrToolFailed
	}
	if made.links() {
		made.code = elfinfo.CodeDigest(made.output())
	}
	if s.recipe.Annotated {
		made.remarks = readRemarks(s.cell, made.dir, outcome.Log)
	}
	if profile != nil {
		made.use, err = profile.Use(s.cell, driver.Object{}, outcome.Log)
	}
	if profile != nil || s.recipe.Annotated {
		return "", err
	}
	return outcome.Log, nil
}

// withWarnings undoes the flags that silence rustc, since it reports a stale profile by warnings. It changes no code.
func withWarnings(args []string) []string {
	args = slices.Clone(args)
	for i, arg := range args {
		switch {
		case arg == "--cap-lints=allow", arg == "-Awarnings", arg == "--allow=warnings":
			args[i] = "--cap-lints=warn"
		case i > 0 && arg == "allow" && args[i-1] == "--cap-lints":
			args[i] = "warn"
		case i > 0 && arg == "warnings" && (args[i-1] == "-A" || args[i-1] == "--allow"):
			args[i-1], args[i] = "--cap-lints", "warn"
		}
	}
	return args
}
