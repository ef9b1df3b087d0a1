// Package testenv gives tests the real tools that they need.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Full reports whether tests should try every case of a long list, as `make test-full` asks, and not only a sample.
func Full() bool { return os.Getenv("OPTBENCH_FULL_TESTS") != "" }

// Lacks skips the test for want of something that CI installs, so there it fails.
func Lacks(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is missing: run `make tools`", what)
	}
	t.Skipf("%s is missing", what)
}

// Need ends the test unless every tool is on PATH.
func Need(t testing.TB, tools ...string) {
	t.Helper()
	for _, tool := range tools {
		if _, err := exec.LookPath(tool); err != nil {
			Lacks(t, tool)
		}
	}
}

// Write creates files under dir, by relative path. Those that start with "#!"
// are executable.
func Write(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		path, mode := filepath.Join(dir, name), os.FileMode(0o644)
		if len(text) > 1 && text[:2] == "#!" {
			mode = 0o755
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), mode); err != nil {
			t.Fatal(err)
		}
	}
}

// Run executes a command in dir and returns what it printed.
func Run(t testing.TB, dir string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", args, err, out)
	}
	return string(out)
}

// Compile builds a C program with gcc and returns its path.
func Compile(t testing.TB, source string, flags ...string) string {
	t.Helper()
	dir := t.TempDir()
	Write(t, dir, map[string]string{"main.c": source})
	Run(t, dir, append([]string{"gcc", "-o", "program", "main.c"}, flags...)...)
	return filepath.Join(dir, "program")
}
