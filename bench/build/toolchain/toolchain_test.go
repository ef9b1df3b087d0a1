//go:build linux

package toolchain

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/testenv"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

func TestTheCXXDriverLiesBesideTheCDriver(t *testing.T) {
	for driver, want := range map[string]string{
		"/usr/bin/gcc-12":        "/usr/bin/g++-12",
		"aarch64-linux-gnu-gcc":  "aarch64-linux-gnu-g++",
		"/opt/gcc/bin/clang-19":  "/opt/gcc/bin/clang++-19",
		"/usr/bin/clang++":       "/usr/bin/clang++",
		"icx":                    "icpx",
		"/usr/local/bin/wrapper": "",
	} {
		if got := cxxFor(driver); got != want {
			t.Errorf("%s: got %q, want %q", driver, got, want)
		}
	}
}

func TestAMissingCompilerIsFoundByItsHighestVersion(t *testing.T) {
	dir := t.TempDir()
	const script = "#!/bin/sh\n"
	testenv.Write(t, dir, map[string]string{"clang-9": script, "clang-19": script, "clang-format": script})
	t.Setenv("PATH", dir)
	if got, err := FindProgram("clang"); got != filepath.Join(dir, "clang-19") {
		t.Errorf("found %q, %v", got, err)
	}
	_, err := FindProgram("aarch64-linux-gnu-gcc-12")
	failure := workload.AsFailure(err)
	if failure.Status != results.Skipped || !strings.HasSuffix(failure.Reason, "package gcc-12-aarch64-linux-gnu") {
		t.Errorf("a missing cross compiler gave %v", err)
	}
}

func TestTheFirstErrorOfALogExplainsIt(t *testing.T) {
	for log, want := range map[string]string{
		"a.c:1: warning: x\na.c:2: error: y\na.c:3: error: z":   "a.c:2: error: y",
		"a.f90:3:7:\n\n    3 | x =\n      |   1\nError: Syntax": "a.f90:3:7: Error: Syntax",
		"cc -Werror=format a.c":                                 "",
	} {
		if got := FirstError(log); got != want {
			t.Errorf("%q: got %q, want %q", log, got, want)
		}
	}
}

func TestACompilerIsNotComparedWithALinkToItself(t *testing.T) {
	gcc, err := FindProgram("gcc")
	if err != nil {
		t.Fatal(err)
	}
	link := filepath.Join(t.TempDir(), "other")
	if err := os.Symlink(gcc, link); err != nil {
		t.Fatal(err)
	}
	set := new(matrix.FlagSet)
	check := func(flags ...string) error {
		return CheckDistinct(t.Context(), []matrix.Cell{{
			Variant:  matrix.Variant{Compiler: &matrix.Compiler{CC: link, Flags: flags}, FlagSet: set},
			Baseline: matrix.Variant{Compiler: &matrix.Compiler{CC: gcc}, FlagSet: set},
		}})
	}
	if err := check(); err == nil {
		t.Error("gcc was compared with itself")
	}
	if err := check("-O2"); err != nil {
		t.Errorf("a compiler with flags of its own was refused: %v", err)
	}
}
