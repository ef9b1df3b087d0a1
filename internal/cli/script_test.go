//go:build linux

package cli

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"

	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/internal/testenv"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"optbench": func() { os.Exit(Main(os.Args[1:], os.Stdout, os.Stderr)) }})
}

func TestScripts(t *testing.T) {
	benchstat := strings.Fields(testenv.Run(t, "", "go", "tool", "-n", "benchstat"))
	goCache := strings.TrimSpace(testenv.Run(t, "", "go", "env", "GOCACHE"))
	scripts, err := filepath.Abs("../../scripts")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Values[testKey{}] = env.T()
			env.Setenv("XDG_CACHE_HOME", t.TempDir())
			env.Setenv(host.LockVariable, filepath.Join(t.TempDir(), "lock"))
			env.Setenv("BENCHSTAT", benchstat[len(benchstat)-1])
			// Programs run in a copy of the script's folder, so they leave their traces here.
			env.Setenv("TRACE", t.TempDir())
			env.Setenv("SCRIPTS", scripts)
			// A script has no home folder, and rustup keeps its compilers there.
			env.Setenv("RUSTUP_HOME", cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(os.Getenv("HOME"), ".rustup")))
			env.Setenv("CARGO_HOME", t.TempDir())
			// A script that builds Go would otherwise compile the runtime first.
			env.Setenv("GOCACHE", goCache)
			for _, role := range []string{"AUTHOR", "COMMITTER"} {
				env.Setenv("GIT_"+role+"_NAME", "test")
				env.Setenv("GIT_"+role+"_EMAIL", "test@example.invalid")
			}
			return nil
		},
		Condition: func(name string) (bool, error) {
			switch name {
			case "full":
				return testenv.Full(), nil
			case "multicore":
				return runtime.NumCPU() > 1, nil
			case "cores":
				machine, err := host.This()
				return err == nil && len(machine.NewSeating(nil).Cores(machine.Allowed)) > 1, err
			case "mounts":
				return exec.CommandContext(t.Context(), "unshare", "-rm", "true").Run() == nil, nil
			case "tmpfs":
				var stat unix.Statfs_t
				err := unix.Statfs(os.TempDir(), &stat)
				return stat.Type == unix.TMPFS_MAGIC, err
			case "counters":
				event, err := launch.ParseEvent("task-clock", 0)
				_, errProbe := event.Probe()
				return errProbe == nil, err
			}
			return false, errors.New("unknown condition " + name)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":       exits,
			"await":       await,
			"lacks":       lacks,
			"need":        need,
			"need-header": needHeader,
			"slurm":       startSlurm,
		},
	})
}

// exits CODE COMMAND... runs a command that must end with that code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	if ts.Check(err); strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// await FILE waits until the file has content.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(3 * time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if info, err := os.Stat(ts.MkAbs(args[0])); err == nil && info.Size() > 0 {
			return
		}
	}
	ts.Fatalf("%s never appeared", args[0])
}

// lacks WHAT skips the rest of the script, or in CI fails it.
func lacks(ts *testscript.TestScript, _ bool, args []string) {
	testenv.Lacks(ts.Value(testKey{}).(testing.TB), args[0])
}

// need TOOL... skips the script without the tools, or in CI fails it.
func need(ts *testscript.TestScript, _ bool, args []string) {
	testenv.Need(ts.Value(testKey{}).(testing.TB), args...)
}

// need-header FILE does the same for a C++ header.
func needHeader(ts *testscript.TestScript, _ bool, args []string) {
	if ts.Exec("g++", "-M", "-include", args[0], "-x", "c++", os.DevNull) != nil {
		testenv.Lacks(ts.Value(testKey{}).(testing.TB), args[0])
	}
}

// slurm starts a cluster for the rest of the script.
func startSlurm(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Setenv("SLURM_CONF", testenv.Slurm(ts.Value(testKey{}).(testing.TB)))
}

type testKey struct{}
