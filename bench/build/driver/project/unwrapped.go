//go:build linux

package project

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/kit"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/internal/wrapper"
	"github.com/optbench/optbench/matrix"
)

// Unwrapped runs a project's build with nothing in the place of its compiler. The flag set's
// variables are all that it can give the build, and it proves nothing of the program.
type Unwrapped struct{ *Runner }

var _ driver.Exporter = (*Unwrapped)(nil)

// NewUnwrapped returns the driver of a cell.
func NewUnwrapped(c *driver.Cell) *Unwrapped {
	return &Unwrapped{NewRunner(c, noStandIn{cell: c})}
}

// compilerVariables are the variables that tell build systems their compilers.
var compilerVariables = []string{"CC", "CXX", "FC"}

// OtherCompiler returns the first of a cell's variables that names a compiler other than the cell's, or "".
// The wrapper would run the cell's in its place, and so compare one compiler with itself.
func OtherCompiler(c *driver.Cell) string {
	t := c.Toolchain
	wrapped := compilerNames(t)
	for _, setting := range c.Workload.Variables {
		name, value, _ := strings.Cut(setting, "=")
		program, options, _ := strings.Cut(strings.TrimSpace(value), " ")
		isOwn := isCompilerOf(t, program)
		if slices.Contains(compilerVariables, name) && (!isOwn || options != "") {
			return setting
		}
		if !isOwn && program != sccache && slices.Contains(wrapped, filepath.Base(program)) {
			return setting
		}
	}
	return ""
}

// isCompilerOf reports whether a program's name leads to one of a toolchain's compilers, or to the wrapper for it.
func isCompilerOf(t *toolchain.Toolchain, name string) bool {
	if name == "" || name == "cc" || name == "c++" {
		return true
	}
	path, _ := exec.LookPath(name)
	isSame := func(compiler string) bool { return driver.IsSameFile(path, compiler) }
	return slices.ContainsFunc([]string{t.Driver, t.CXXDriver, t.FortranDriver}, isSame)
}

// noStandIn is the [Tooling] and the [StandIn] of a build that is not wrapped.
type noStandIn struct {
	cell *driver.Cell
	// librariesOf lists what a program of the build loads. It is set by Start.
	librariesOf func(program string) []string
}

func (noStandIn) Compiler(driver.Recipe) []string       { return nil }
func (noStandIn) IsStale(string, bool) bool             { return false }
func (noStandIn) Tools() []string                       { return nil }
func (noStandIn) Handle(context.Context, *wrapper.Call) {}
func (noStandIn) Scratch() []string                     { return nil }

func (n noStandIn) Inputs(context.Context, driver.Recipe) (step.Inputs, error) {
	return step.Inputs{Words: append([]string{"unwrapped"}, n.compilers()...), Env: toolchain.Environment()}, nil
}

func (n noStandIn) Start(ctx context.Context, _ driver.Recipe) (StandIn, error) {
	home := n.cell.Home()
	n.librariesOf = func(program string) []string {
		return elfinfo.Libraries(ctx, filepath.Join(home, program), home, n.cell.EnvIn(home))
	}
	return n, nil
}

// compilers returns the settings that name the matrix's compiler to the build, unless the flag set has its own.
func (n noStandIn) compilers() (settings matrix.Variables) {
	t := n.cell.Toolchain
	for name, program := range map[string]string{"CC": t.Driver, "CXX": t.CXXDriver} {
		if _, isSet := n.cell.Workload.Variables.Lookup(name); program != "" && !isSet {
			settings = append(settings, name+"="+program)
		}
	}
	slices.Sort(settings)
	return settings
}

func (n noStandIn) Env(env []string, _ *wrapper.Server) []string {
	return workload.WithEnv(env, n.compilers()...)
}

// Account checks the only thing that can be known about such a build: that it ran the variant's compiler.
func (n noStandIn) Account(_ map[string]time.Time, found *step.Discovery[Facts]) error {
	named := n.namedCompilers()
	isNamed := func(in workload.Input) bool {
		return in.Loaded() &&
			slices.ContainsFunc(named, func(path string) bool { return driver.IsSameFile(path, in.Path) })
	}
	if len(named) > 0 && found.Seen.Blind == "" && !slices.ContainsFunc(found.Seen.Inputs, isNamed) {
		return fmt.Errorf("the build never ran %s; it must call its compiler as $CC, as in `make CC=$CC`", named[0])
	}
	found.Facts.Unproven = true
	found.Facts.Libraries = ownLibraries(n.cell.Home(), n.librariesOf(found.Facts.Binary), found.Facts.Code)
	return nil
}

// namedCompilers returns the installed programs that the flag set names as compilers, or else the matrix's unknown one.
func (n noStandIn) namedCompilers() (paths []string) {
	for _, name := range compilerVariables {
		value, _ := n.cell.Workload.Variables.Lookup(name)
		program, _, _ := strings.Cut(strings.TrimSpace(value), " ")
		if path, err := exec.LookPath(program); err == nil && filepath.IsAbs(path) {
			paths = append(paths, path)
		}
	}
	if t := n.cell.Toolchain; paths == nil && t.Unidentified != nil {
		return []string{t.Driver, t.CXXDriver}
	}
	return paths
}

// ownLibraries returns the libraries that a program loads and that its build made, by their paths relative to home.
func ownLibraries(home string, loaded, made []string) (names []string) {
	for _, library := range loaded {
		target, _ := filepath.EvalSymlinks(driver.Within(home, library))
		if name := strings.TrimPrefix(target, home+"/"); slices.Contains(made, name) {
			names = append(names, name)
		}
	}
	return names
}

// Export implements [driver.Exporter].
func (u *Unwrapped) Export(_ context.Context, e *driver.Export, _ driver.Recipe, _ *driver.Artifact) error {
	c := u.cell
	e.Program = c.Workload.Binary
	e.Home = c.Home()
	e.Landmark = cmp.Or(topBuildFile(c), ".")
	e.Compiler = "built by its own command (nothing was proven)"
	return nil
}

// Script implements [driver.Exporter].
func (u *Unwrapped) Script(_ context.Context, e *driver.Export, name string, _ driver.Recipe) (string, error) {
	c := u.cell
	body := []string{kit.Command("rm", "-f", kit.Local(c.Workload.Binary))}
	for _, setting := range BuildSettings(c) {
		body = append(body, kit.Command("export", e.Redirected(setting)))
	}
	for _, setting := range (noStandIn{cell: c}).compilers() {
		variable, path, _ := strings.Cut(setting, "=")
		tool := e.Tool(strings.ToLower(variable), path, "", kit.IfCalled)
		body = append(body, kit.Command("export", variable+"="+tool))
	}
	body = append(body, kit.Command("sh", "-c", e.Redirected(c.Workload.Build.Script())))
	return kit.Function(name, body...), nil
}
