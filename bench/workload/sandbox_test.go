//go:build linux

package workload

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/internal/testenv"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// A fixture is a sandbox whose programs are shell scripts, so that no compiler is needed.
type fixture struct {
	*Sandbox
	t *testing.T
	w *matrix.Workload
}

// newFixture makes the sandbox of a workload that has some YAML keys. Its folder is dir, and holds data.txt.
func newFixture(t *testing.T, dir, keys string) fixture {
	t.Helper()
	testenv.Write(t, dir, map[string]string{
		"a.c": "", "data.txt": "data\n", "matrix.yaml": "workloads: {w: {sources: a.c, " + keys + "}}",
	})
	m, err := matrix.Load(filepath.Join(dir, "matrix.yaml"), matrix.Options{})
	if err != nil {
		t.Fatal(err)
	}
	w := m.Workloads[0]
	tree, err := Snapshot(t.Context(), w, t.TempDir(), nil)
	if err != nil {
		t.Fatal(err)
	}
	launcher := new(launch.Launcher)
	t.Cleanup(launcher.Close)
	s, err := NewSandbox(t.Context(), t.TempDir(), tree, w, launcher, script(t, "true"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return fixture{s, t, w}
}

func script(t *testing.T, body string) Program {
	dir := t.TempDir()
	testenv.Write(t, dir, map[string]string{"program": "#!/bin/sh\n" + body + "\n"})
	return Program{Path: filepath.Join(dir, "program")}
}

func (f fixture) try(p Program, o Options) error {
	_, err := f.Execute(f.t.Context(), p, f.w.Rows[0].Command, o)
	return err
}

func (f fixture) mustRun(body string) Program {
	f.t.Helper()
	p := script(f.t, body)
	if err := f.try(p, Options{}); err != nil {
		f.t.Fatalf("%s: %v", body, err)
	}
	return p
}

func TestAFailureCarriesItsSignal(t *testing.T) {
	f := newFixture(t, t.TempDir(), "run: $BIN")
	for body, want := range map[string]syscall.Signal{
		"kill -TERM $$": syscall.SIGTERM,
		"exit 132":      syscall.SIGILL,
		"exit 1":        0,
		"exit 255":      0,
	} {
		err := f.try(script(t, body), Options{})
		if failure, ok := errors.AsType[*Failure](err); !ok || failure.Signal != want {
			t.Errorf("%s: got %#v, want signal %d", body, err, want)
		}
	}
}

func TestAProgramThatCannotStartCarriesItsErrno(t *testing.T) {
	f := newFixture(t, t.TempDir(), "run: $BIN")
	foreign := script(t, "")
	if err := os.WriteFile(foreign.Path, []byte("no program"), 0o755); err != nil {
		t.Fatal(err)
	}
	err := f.try(foreign, Options{})
	if !errors.Is(err, syscall.ENOEXEC) {
		t.Fatalf("got %v, want ENOEXEC", err)
	}
	if message := err.Error(); !strings.Contains(message, "emulator") || strings.Contains(message, f.area.dir) {
		t.Errorf("the message lacks the remedy, or names the copy: %s", message)
	}
}

func TestAnEarlierOutputCannotPassForTheNextProgramsOutput(t *testing.T) {
	for _, keys := range []string{"outputs: answer", `check: grep -q 42 answer`} {
		f := newFixture(t, t.TempDir(), "run: $BIN, "+keys)
		f.mustRun("echo 42 > answer")
		reference, err := f.Keep()
		if err != nil {
			t.Fatal(err)
		}
		for _, test := range []struct {
			body  string
			wrong bool
		}{{"echo 42 > answer", false}, {"true", true}, {"echo 41 > answer", true}} {
			err := f.Verify(t.Context(), f.mustRun(test.body), reference)
			if IsWrongOutput(err) != test.wrong || (err != nil) != test.wrong {
				t.Errorf("with %s, %s: %v", keys, test.body, err)
			}
		}
	}
}

func TestAProgramChangesOnlyTheCopy(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	testenv.Write(t, outside, map[string]string{"answer": "kept\n"})
	if err := os.Symlink(outside, filepath.Join(dir, "out")); err != nil {
		t.Fatal(err)
	}
	f := newFixture(t, dir, "run: $BIN, outputs: out/answer")
	p := f.mustRun("echo new > out/answer; echo new > data.txt")
	if got := testenv.Run(t, dir, "cat", "out/answer", "data.txt"); got != "kept\ndata\n" {
		t.Errorf("the user's files hold %q", got)
	}
	if got := f.Altered(); got != "data.txt" {
		t.Errorf("%q was altered, want data.txt", got)
	}
	if err := f.Reset(t.Context(), p); err != nil || f.Altered() != "" {
		t.Errorf("after a reset, %q is altered (%v)", f.Altered(), err)
	}
}

func TestInspectionNoticesACommandThatIgnoresTheProgram(t *testing.T) {
	for command, fails := range map[string]bool{"env $BIN": false, "echo $BIN": true} {
		f := newFixture(t, t.TempDir(), "run: "+command)
		if err := f.try(script(t, "true"), Options{Inspect: true}); (err != nil) != fails {
			t.Errorf("%s: %v", command, err)
		}
	}
}

func TestAServerMayEndOnlyAsItWasAsked(t *testing.T) {
	const awaitStop = "touch up; until [ -e down ]; do sleep 0.01; done; "
	for _, test := range []struct {
		stop, body string
		want       results.Status
	}{
		{"SIGTERM", "touch up; exec sleep 600", results.OK},
		{"touch down", awaitStop + "exit 0", results.OK},
		{"touch down", awaitStop + "exit 3", results.Failed},
		{"SIGTERM", "exit 0", results.Failed},
	} {
		f := newFixture(
			t,
			t.TempDir(),
			"run: echo port $PORT, serve: {start: $BIN, ready: test -e up, stop: "+test.stop+"}",
		)
		got := results.OK
		err := f.try(script(t, test.body), Options{})
		if err != nil {
			got = AsFailure(err).Status
		} else if printed := f.Output().Stdout; printed != "port $PORT" {
			t.Errorf("the load's output is %q", printed)
		}
		if got != test.want {
			t.Errorf("%+v: %v", test, err)
		}
	}
}
