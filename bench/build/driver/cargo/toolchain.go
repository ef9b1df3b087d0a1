//go:build linux

package cargo

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/toolchain"
)

// Rustc is the family of Rust's compiler.
const Rustc toolchain.Family = "rustc"

var (
	releaseLine = regexp.MustCompile(`(?m)^release: ((\d+)\.\d+\.\d+\S*)$`)
	hostLine    = regexp.MustCompile(`(?m)^host: (\S+)$`)
	llvmLine    = regexp.MustCompile(`(?m)^LLVM version: (\d+)`)
)

// Identify fills in a toolchain whose driver is rustc, and reports false for any other program.
func Identify(ctx context.Context, t *toolchain.Toolchain) (bool, error) {
	text, err := toolchain.Ask(ctx, "", toolchain.Environment(), t.Driver, "-vV")
	if err != nil && isRustupProxy(t.Driver) {
		return false, toolchain.Skip("rustup cannot run %s: %v", t.Driver, err)
	}
	release := releaseLine.FindStringSubmatch(text)
	host := hostLine.FindStringSubmatch(text)
	namesRustc := strings.Contains("\n"+text, "\nrustc ")
	if !namesRustc || release == nil || host == nil {
		return false, nil
	}
	sysroot, err := toolchain.Ask(ctx, "", toolchain.Environment(), t.Driver, "--print", "sysroot")
	if err != nil {
		return false, fmt.Errorf("%s does not work as a compiler: %w", t.Driver, err)
	}
	// Any warnings come before the answer.
	sysroot = sysroot[strings.LastIndexByte(sysroot, '\n')+1:]
	t.Family = Rustc
	t.Version = release[1]
	t.Major, _ = strconv.Atoi(release[2])
	if llvm := llvmLine.FindStringSubmatch(text); llvm != nil {
		t.LLVM, _ = strconv.Atoi(llvm[1])
	}
	if isRustupProxy(t.Driver) {
		// The proxy chooses a toolchain by the folder that it runs in, so it could choose another for each build.
		t.Driver = filepath.Join(sysroot, "bin", "rustc")
	}
	t.ToolDirs = []string{
		filepath.Dir(t.Driver),
		filepath.Join(sysroot, "bin"),
		filepath.Join(sysroot, "lib", "rustlib", host[1], "bin"),
	}
	t.Parts = filesStarting(filepath.Join(sysroot, "lib"), "librustc_driver")
	return true, nil
}

// isRustupProxy reports whether a program is rustup under another name, by a symbolic link or a hard one.
func isRustupProxy(path string) bool {
	if target, _ := filepath.EvalSymlinks(path); filepath.Base(target) == "rustup" {
		return true
	}
	return driver.IsSameFile(path, filepath.Join(filepath.Dir(path), "rustup"))
}

func filesStarting(dir, prefix string) (files []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			files = append(files, filepath.Join(dir, entry.Name()))
		}
	}
	return files
}

// Find returns the cargo that goes with a rustc.
func Find(ctx context.Context, t *toolchain.Toolchain) (string, error) {
	if path := t.Program(ctx, "", "cargo", nil); path != "" {
		return path, nil
	}
	return "", toolchain.Skip("cargo is not installed; install the package cargo")
}

// CheckProfileRuntime checks for the library that rustc's instrumentation calls.
func CheckProfileRuntime(ctx context.Context, t *toolchain.Toolchain) error {
	dir, err := t.Once("the folder of std", func() (string, error) {
		return toolchain.Ask(ctx, "", toolchain.Environment(), t.Driver, "--print", "target-libdir")
	})
	if err == nil && filesStarting(dir, "libprofiler_builtins") == nil {
		return toolchain.Skip(
			"this rustc was built without the profiler's runtime; install one that has it, as rustup's does",
		)
	}
	return err
}
