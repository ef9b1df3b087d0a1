//go:build linux

package wrapper

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The test binary imports this package, so it is the wrapper that the links lead to.

// build runs a script in dir with a wrapped "cc" on its PATH, and returns all that the script printed.
func build(t *testing.T, dir, script string, handle func(*Call)) string {
	t.Helper()
	server, err := Serve([]string{"cc", "cc"}, os.Getenv("PATH"), handle)
	if err != nil {
		t.Fatal(err)
	}
	shell := exec.CommandContext(t.Context(), "/bin/sh", "-c", script)
	shell.Dir = dir
	shell.Env = append(os.Environ(), server.Env()...)
	printed, err := shell.CombinedOutput()
	server.Close()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, printed)
	}
	if _, err := os.Lstat(server.Link("cc")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the link outlives the server: %v", err)
	}
	return string(printed)
}

func TestACallArrivesAsTheBuildMadeIt(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	const script = "cc '' 'a b' '-DX=\"\n\"'; echo $?"
	printed := build(t, dir, script, func(c *Call) {
		if c.Tool != "cc" || c.Dir != dir || !slices.Equal(c.Args, []string{"", "a b", "-DX=\"\n\""}) {
			t.Errorf("got %q in %s with %q", c.Tool, c.Dir, c.Args)
		}
		callers := slices.Collect(c.Callers())
		if len(callers) != 1 || !slices.Equal(callers[0], []string{"/bin/sh", "-c", script}) {
			t.Errorf("the callers are %q, want only the shell", callers)
		}
		c.Exit(3, "refused\n")
	})
	if printed != "refused\n3\n" {
		t.Errorf("the build printed %q", printed)
	}
}

func TestRunKeepsOutputFromTheBuildUnlessAsked(t *testing.T) {
	dir := t.TempDir()
	log := filepath.Join(dir, "log")
	printed := build(t, dir, "cc", func(c *Call) {
		failed := c.Run(log, []string{"/bin/sh", "-c", "echo out; echo err >&2; exit 1"})
		if failed.OK || failed.Log != "out\nerr\n" || failed.Time <= 0 {
			t.Errorf("a failing command: %+v", failed)
		}
		passed := c.RunForOutput(log, []string{"/bin/sh", "-c", "echo for the build; echo warning >&2"})
		if !passed.OK || passed.Log != "warning\n" {
			t.Errorf("a command whose output the build reads: %+v", passed)
		}
		c.Exit(0, "")
	})
	if printed != "for the build\n" {
		t.Errorf("the build printed %q", printed)
	}
}

func TestOnlyAPassedCommandFindsTheWrapperAgain(t *testing.T) {
	printed := build(t, t.TempDir(), "cc pass", func(c *Call) {
		if c.Args[0] == "pass" {
			c.Pass([]string{"cc", "again"})
			return
		}
		c.Exec([]string{"/bin/sh", "-c", `echo "$0 $PATH"`, c.Args[0]})
	})
	if want := "again " + os.Getenv("PATH"); strings.TrimSpace(printed) != want {
		t.Errorf("got %q, want %q", printed, want)
	}
}
