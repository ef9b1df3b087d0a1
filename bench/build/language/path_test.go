//go:build linux

package language

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/matrix"
)

func TestAPathThatLeadsToAnotherCompilerIsRefused(t *testing.T) {
	installed, other, empty := t.TempDir(), t.TempDir(), t.TempDir()
	for _, dir := range []string{installed, other} {
		if err := os.WriteFile(filepath.Join(dir, "go"), nil, 0o777); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", installed)
	compiler := &toolchain.Toolchain{Compiler: &matrix.Compiler{CC: "go"}, Driver: filepath.Join(installed, "go")}
	for path, refused := range map[string]bool{
		other + ":" + installed: true,
		installed + ":" + other: false,
		empty + ":" + installed: false,
		empty:                   false,
	} {
		set := &matrix.FlagSet{Variables: matrix.Variables{"PATH=" + path}}
		if err := checkPath(&driver.Cell{FlagSet: set, Toolchain: compiler}); (err != nil) != refused {
			t.Errorf("PATH=%s: got the error %v", path, err)
		}
	}
}
