//go:build linux

package golang

import (
	"context"
	"maps"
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
)

var _ driver.Exporter = (*Driver)(nil)

// Export implements [driver.Exporter].
func (d *Driver) Export(_ context.Context, e *driver.Export, _ driver.Recipe, _ *driver.Artifact) error {
	c := d.cell
	e.Program = c.Workload.Binary
	e.Home = c.Home()
	for _, name := range []string{"Makefile", "go.work", "go.mod"} {
		if c.IsFile(name) {
			e.Landmark = name
		}
	}
	return nil
}

// Script implements [driver.Exporter].
func (d *Driver) Script(ctx context.Context, e *driver.Export, name string, r driver.Recipe) (string, error) {
	c := d.cell
	command := goCommand{
		real: e.Tool(Command, c.Toolchain.Driver, "go"+c.Toolchain.Version, kit.Always), root: kit.Root,
		defaults: defaultFlags, flags: e.Portable(ctx, d.flags(r)), variables: goVariables(c, e.Variable),
	}
	bin := filepath.Join(kit.SupportDir, name)
	e.Write(filepath.Join(bin, Command), command.script())
	settings := slices.Concat(project.BuildSettings(c), d.codeSettings(ctx), c.Workload.Variables.ForTools())
	body := []string{
		"# The project's own command, with " + bin + "/go first on its PATH. That adds to each go build:",
		"#   " + kit.Remark(strings.Join(slices.Concat(command.defaults, command.flags), " ")),
		kit.Command(append([]string{"unset", "GOROOT"}, codeVariables...)...),
	}
	for _, setting := range workload.WithEnv(nil, append(settings, thisToolchain)...) {
		body = append(body, kit.Command("export", e.Variable(setting)))
	}
	path := "PATH=" + kit.Here + "/" + bin + ":" + kit.Var("PATH")
	body = append(body, kit.Command("rm", "-f", kit.Local(c.Workload.Binary)))
	body = append(body, kit.Command("env", path, "sh", "-c", e.Redirected(c.Workload.Build.Script())))
	return kit.Function(name, body...), nil
}

// codeVariables are the variables that change the code which the go command makes.
var codeVariables = strings.Fields(`GOFLAGS GOEXPERIMENT GOOS GOARCH GOAMD64 GOARM64 GOARM GO386 GOPPC64 GORISCV64
	GOFIPS140 GOWORK CGO_ENABLED CGO_CFLAGS CGO_CPPFLAGS CGO_CXXFLAGS CGO_LDFLAGS`)

var codeVariable = regexp.MustCompile(`^(` + strings.Join(codeVariables, "|") + `|CC|CXX)=`)

// codeSettings returns the [codeVariables] that the user has set, in the environment or with `go env -w`.
func (d *Driver) codeSettings(ctx context.Context) []string {
	env := workload.WithEnv(toolchain.Environment(), thisToolchain)
	// Before Go 1.23 there is no such option, and only the environment is known.
	changed, _ := askSettings(ctx, d.cell.Toolchain.Driver, env, "-changed")
	var settings []string
	for _, name := range slices.Sorted(maps.Keys(changed)) {
		settings = append(settings, name+"="+changed[name])
	}
	settings = append(settings, os.Environ()...)
	return slices.DeleteFunc(settings, func(setting string) bool { return !codeVariable.MatchString(setting) })
}
