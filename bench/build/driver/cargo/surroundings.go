//go:build linux

package cargo

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/toolchain"
)

const manifestName = "Cargo.toml"

var configurationNames = []string{".cargo/config.toml", ".cargo/config"}

// cargoHome returns the folder of cargo's own settings and downloads.
func cargoHome() string {
	home, _ := os.UserHomeDir()
	return cmp.Or(os.Getenv("CARGO_HOME"), filepath.Join(home, ".cargo"))
}

// filesAbove lists the files with certain names in the folders above dir. It leaves out files in cargo's own folder.
func filesAbove(dir string, names ...string) (paths []string) {
	for dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		for _, name := range names {
			path := filepath.Join(dir, name)
			if _, err := os.Stat(path); err == nil && filepath.Dir(path) != cargoHome() {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// checkSurroundings refuses a project whose copy would be built with other settings than the
// original is. cargo looks for a workspace and for configuration in every folder above a project.
func checkSurroundings(ctx context.Context, c *driver.Cell, cargo string) error {
	dir := c.Workload.Revision.Original(c.Workload.Dir)
	const remedy = "set the workload's dir to %s, and give its build and binary from there"
	if filesAbove(dir, manifestName) != nil {
		// If cargo gives no answer, the build will say what is wrong.
		root, _ := toolchain.Ask(
			ctx, dir, toolchain.Environment(), cargo, "locate-project", "--workspace", "--message-format=plain",
		)
		if slices.Contains(filesAbove(dir, manifestName), root) {
			return fmt.Errorf("%s is part of a workspace, which holds its profiles; "+remedy, dir, filepath.Dir(root))
		}
	}
	original := filesAbove(dir, configurationNames...)
	copied := filesAbove(c.Home(), configurationNames...)
	for _, path := range original {
		if !slices.Contains(copied, path) {
			top := filepath.Dir(filepath.Dir(path))
			return fmt.Errorf("%s configures this build, but lies outside its folder; "+remedy, path, top)
		}
	}
	for _, path := range copied {
		// If the cache is within the project, the project's own configuration applies twice, which changes nothing.
		theirs, _ := os.ReadFile(path)
		own, _ := os.ReadFile(c.Path(filepath.Join(".cargo", filepath.Base(path))))
		if !slices.Contains(original, path) && !bytes.Equal(theirs, own) {
			const format = "%s would configure this build, since optbench's cache lies beneath it; move the cache"
			return fmt.Errorf(format, path)
		}
	}
	return nil
}
