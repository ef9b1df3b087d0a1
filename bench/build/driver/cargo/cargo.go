//go:build linux

// Package cargo is the driver of a Rust project. It runs the project's own command,
// stands in for rustc, and proves that each crate of the program got the flags.
//
// Flags are added to cargo's calls of rustc and not to RUSTFLAGS, because that
// variable would make cargo ignore the rustflags of the project's own configuration.
package cargo

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/driver/project"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/build/toolchain"
)

// A Driver builds a Rust project. It is the [project.Tooling] of its own runner.
type Driver struct {
	*project.Runner
	cell *driver.Cell
}

// New returns the driver of a cell, or says why rustc cannot build its workload.
func New(c *driver.Cell) (driver.Driver, error) {
	w := c.Workload
	if c.Kind() != driver.Project {
		return nil, toolchain.Skip(
			"rustc builds only projects, as in {build: cargo build --release, binary: target/release/app}",
		)
	}
	if len(w.OwnFlags()) > 0 {
		return nil, errors.New("rustc takes no cflags, cxxflags, fflags or libs; put its flags in the flag sets")
	}
	if err := checkVariables(c.FlagSet); err != nil {
		return nil, err
	}
	d := &Driver{cell: c}
	d.Runner = project.NewRunner(c, d)
	return d, nil
}

// Make builds the project by a recipe.
func (d *Driver) Make(ctx context.Context, r driver.Recipe) (*driver.Artifact, error) {
	a, err := d.Runner.Make(ctx, r)
	if wrong, ok := errors.AsType[*project.NoBinary](err); ok {
		wrong.Programs = slices.DeleteFunc(wrong.Programs, intermediate.MatchString)
	}
	return a, err
}

// intermediate matches what cargo keeps in its target folder, and a program does not need when it runs.
var intermediate = regexp.MustCompile(
	`(^|/)(\.fingerprint|incremental|deps|build/[^/]+-[0-9a-f]{16})/|\.(rlib|rmeta)$|` +
		`(^|/)(\.rustc_info\.json|\.cargo-[\w-]*lock|CACHEDIR\.TAG|Cargo\.lock)$`,
)

// Compiler implements [project.Tooling].
func (d *Driver) Compiler(r driver.Recipe) []string {
	words := append([]string{d.cell.Toolchain.Driver}, r.Flags...)
	if r.Profile != nil {
		words = append(words, r.Profile.Options(d.cell, driver.Object{})...)
	}
	return words
}

// settingVariable matches the variables that affect the code. cargo composes most of their names as it runs, so a
// search of its files would not find them.
var settingVariable = regexp.MustCompile(
	`^(RUSTFLAGS|RUSTC_BOOTSTRAP|CARGO_(ENCODED_RUSTFLAGS|INCREMENTAL|BUILD_(RUSTFLAGS|TARGET|INCREMENTAL)|` +
		`(PROFILE|UNSTABLE|RESOLVER)_\w+|TARGET_\w+_(RUSTFLAGS|LINKER)))=`,
)

// settingsIn returns the variables of an environment that affect the code, sorted.
func settingsIn(env []string) []string {
	return slices.DeleteFunc(slices.Sorted(slices.Values(env)), func(setting string) bool {
		return !settingVariable.MatchString(setting)
	})
}

// Inputs implements [project.Tooling].
func (d *Driver) Inputs(ctx context.Context, r driver.Recipe) (step.Inputs, error) {
	c := d.cell
	cargo, err := Find(ctx, c.Toolchain)
	if err != nil {
		return step.Inputs{}, err
	}
	if err := checkSurroundings(ctx, c, cargo); err != nil {
		return step.Inputs{}, err
	}
	env := toolchain.Environment()
	in := step.Inputs{Words: append(settingsIn(env), cargo), Env: env}
	if r.Profile != nil {
		in.Files = []string{r.Profile.File(c, driver.Object{})}
	}
	return in, nil
}

// IsStale implements [project.Tooling]. cargo does not know of the flags that are added to its calls of
// rustc, so it would take the crates of an earlier build for fresh ones.
func (d *Driver) IsStale(path string, isDir bool) bool {
	if !isDir {
		return false
	}
	_, err := os.Lstat(filepath.Join(path, ".fingerprint"))
	return err == nil
}

// profileName matches the name of a profile of cargo's in a command, a manifest or a configuration.
var profileName = regexp.MustCompile(`(?:--profile[= ]+['"]?|\bprofile\.)([\w-]+)`)

// profiles lists the cargo profiles that the build might use.
func (d *Driver) profiles() []string {
	// All other profiles inherit from these two.
	names := []string{"dev", "release"}
	for _, m := range profileName.FindAllStringSubmatch(d.cell.Workload.Build.String()+"\n"+d.ownSettings(), -1) {
		names = append(names, m[1])
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// variables returns the environment variables that carry out some edits.
func (d *Driver) variables(e edits) []string {
	// A wrapper such as sccache could give back a crate that was compiled with other flags.
	// RUSTC_WORKSPACE_WRAPPER is left alone: even an empty one changes the names of all symbols.
	env := []string{"RUSTC_WRAPPER="}
	if e.lto != "" {
		for _, name := range d.profiles() {
			env = append(env, "CARGO_PROFILE_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_"))+"_LTO="+e.lto)
		}
	}
	return env
}

// sharedFolderVariables would send a build's products out of its folder, to where other builds find them.
var sharedFolderVariables = []string{"CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"}

// remapping returns the flag that makes a program which is built in dir name the user's folder instead.
func (d *Driver) remapping(dir string) string {
	w := d.cell.Workload
	return "--remap-path-prefix=" + dir + "=" + w.Revision.Original(w.Dir)
}
