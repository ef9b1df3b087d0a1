//go:build linux

package language

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/optbench/optbench/bench/build/driver"
)

// checkPath refuses a flag set whose PATH leads to another installation of the cell's compiler. The
// cell's own compiler would build the variant all the same, and so be compared with itself.
func checkPath(c *driver.Cell) error {
	path, isSet := c.FlagSet.Variables.Lookup("PATH")
	if !isSet {
		return nil
	}
	name := filepath.Base(c.Toolchain.CC)
	chosen := findProgram(name, path)
	usual := findProgram(name, os.Getenv("PATH"))
	if chosen == "" || driver.IsSameFile(chosen, usual) || driver.IsSameFile(chosen, c.Toolchain.Driver) {
		return nil
	}
	return fmt.Errorf("the flag set's PATH leads to %s, but this cell is built with %s; list that path under compilers",
		chosen, c.Toolchain.Driver)
}

// findProgram returns the first program of a name in the absolute folders of a search path, or "".
func findProgram(name, searchPath string) string {
	for _, dir := range filepath.SplitList(searchPath) {
		if !filepath.IsAbs(dir) {
			continue
		}
		if program, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return program
		}
	}
	return ""
}
