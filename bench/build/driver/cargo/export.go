//go:build linux

package cargo

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/kit"
)

var _ driver.Exporter = (*Driver)(nil)

var (
	//go:embed script/rustc
	wrapperScript string
	//go:embed script/cargo.sh
	buildScript string
)

// Export implements [driver.Exporter].
func (d *Driver) Export(ctx context.Context, e *driver.Export, r driver.Recipe, a *driver.Artifact) error {
	c := d.cell
	cargo, err := Find(ctx, c.Toolchain)
	if err != nil {
		return err
	}
	e.Program = c.Workload.Binary
	e.Home = c.Home()
	e.Landmark = manifestName
	if !c.IsFile(manifestName) {
		e.Landmark = a.Objects[0].Source
	}
	e.Tool("rustc", c.Toolchain.Driver, c.Toolchain.Version, kit.Always)
	e.Tool("cargo", cargo, "", kit.Always)
	e.Write(filepath.Join(kit.SupportDir, "rustc"), wrapperScript)
	e.Write(filepath.Join(kit.SupportDir, "cargo.sh"), buildScript)
	e.Settings = d.settings(ctx, e, r)
	return nil
}

// Script implements [driver.Exporter].
func (d *Driver) Script(ctx context.Context, e *driver.Export, name string, r driver.Recipe) (string, error) {
	edits := editsOf(d.cell, r)
	added := e.Portable(ctx, edits.added)
	file := driver.FlagsFile(name)
	e.Write(file, "# How rustc, beside this file, changes cargo's calls of the compiler.\n"+
		fmt.Sprintf("added=(%s)\n", kit.Command(append(slices.Clip(added), d.remapping(kit.Root))...))+
		fmt.Sprintf("dropped=(%s)\n", kit.Command(edits.dropped...))+
		fmt.Sprintf("keeps_symbols=%t\n", edits.keepsSymbols))
	words := []string{"build_with_cargo", file, e.Redirected(d.cell.Workload.Build.Script())}
	for _, setting := range slices.Concat(d.measuredSettings(), d.variables(edits)) {
		words = append(words, e.Variable(setting))
	}
	return kit.Function(
		name,
		"# The project's own command, with a wrapper as rustc. That puts the flags of "+file+" last:",
		"#   "+kit.Remark(strings.Join(added, " ")),
		kit.Command(".", kit.Here+"/"+kit.SupportDir+"/cargo.sh"),
		kit.Command("rm", "-f", kit.Local(d.cell.Workload.Binary)),
		kit.Command(words...),
	), nil
}

// measuredSettings returns the variables that affected the measured build: first the environment's, then the flag
// set's.
func (d *Driver) measuredSettings() []string {
	return slices.Concat(settingsIn(os.Environ()), d.cell.Workload.Variables.ForTools())
}
