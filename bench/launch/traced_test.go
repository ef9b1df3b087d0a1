//go:build linux

package launch

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/optbench/optbench/bench/trace"
	"github.com/optbench/optbench/internal/testenv"
)

// observe runs a script in dir, and returns what it printed.
func observe(t *testing.T, o *trace.Observer, dir, script string) string {
	t.Helper()
	var l Launcher
	defer l.Close()
	log := filepath.Join(t.TempDir(), "log")
	spec := Spec{
		Args: []string{"sh", "-c", script}, Env: os.Environ(), Dir: dir, Stdout: log, Stderr: log, Timeout: time.Minute,
	}
	if _, err := l.RunObserved(t.Context(), spec, o); err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(log)
	return string(text)
}

func TestAnObserverSeesEachWayToUseAFile(t *testing.T) {
	dir := t.TempDir()
	testenv.Write(t, dir, map[string]string{
		"read": "", "asked": "", "v1/behind": "", "v2/resolved": "", "tree/deep/found": "", "moved": "", "late": "",
		"by-proc": "", "tool": "#!" + dir + "/shell\n", "shell": "#!/bin/sh\n", "untouched": "",
	})
	testenv.Run(t, dir, "sh", "-c", "ln -s v1 link; ln -s v2 current")
	var o trace.Observer
	observe(t, &o, dir, `cat read missing no/such link/../link/behind /proc/self/cwd/by-proc; test -e asked; ./tool
		realpath current; find tree -type f -size 0; echo > made; mv moved renamed; (cd v1 && cat ../late) & wait`)
	report := o.Report()
	for name, want := range map[string]trace.Use{
		"read": trace.Read, "missing": trace.Looked, "no": trace.Looked, "asked": trace.Looked, "by-proc": trace.Read,
		"link": trace.Looked, "v1/behind": trace.Read, "current": trace.Looked, "late": trace.Read,
		"tool": trace.Executed, "shell": trace.Executed, "tree/deep": trace.Listed, "tree/deep/found": trace.Looked,
		"made": trace.Written, "moved": trace.Read, "renamed": trace.Written,
	} {
		if got := report.Uses[filepath.Join(dir, name)]; !got.Has(want) {
			t.Errorf("%s: use %b, want %b", name, got, want)
		}
	}
	if report.Uses[dir+"/untouched"] != 0 || report.Uses[dir+"/missing"].Has(trace.Read) || report.Blind != "" {
		t.Errorf("too much was seen: %+v", report)
	}
	if report.Missed[dir+"/no"] <= report.Missed[dir+"/missing"] {
		t.Error("the failed look-ups are not in order")
	}
}

func TestAnObserverKeepsProtectedFilesAsTheyAre(t *testing.T) {
	dir := t.TempDir()
	testenv.Write(t, dir, map[string]string{"mine/file": "kept", "work/x": ""})
	listing := func() string { return testenv.Run(t, dir, "sh", "-c", "ls -lR --full-time mine; cat mine/file") }
	before := listing()
	o := trace.Observer{Protects: func(path string) bool { return strings.HasPrefix(path, dir+"/mine") }}
	printed := observe(t, &o, dir+"/work", `ln -s ../mine link; exec 2>/dev/null
		echo > link/file; echo >> ../mine/new; rm -f link/file; mv ../mine gone; mv x link/file; chmod 0 link/file
		touch link/file; truncate -s 0 link/file; mkdir link/sub; ln link/file hard && echo > hard
		mkdir -p ../mine && cat link/file`)
	if after := listing(); after != before || printed != "kept" || len(o.Report().Refused) == 0 {
		t.Errorf("printed %q, and left\n%s\nof\n%s", printed, after, before)
	}
}

func TestAnObserverSaysWhenItCannotSee(t *testing.T) {
	ring := testenv.Compile(t, `#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(void) { syscall(SYS_io_uring_setup, 0, 0); perror(""); }`)
	var plain trace.Observer
	if observe(t, &plain, "/", ring); plain.Report().Blind == "" {
		t.Error("io_uring went unnoticed")
	}
	hiding := trace.Observer{HideRings: true}
	printed := observe(t, &hiding, "/", ring)
	if !strings.Contains(printed, "not implemented") || hiding.Report().Blind != "" {
		t.Errorf("io_uring was not hidden: %s", printed)
	}
}

func TestAnExecutionAfterAnObservedOneHasNoFilter(t *testing.T) {
	var l Launcher
	defer l.Close()
	log := filepath.Join(t.TempDir(), "log")
	spec := Spec{
		Args: []string{"grep", "^Seccomp\\|^NoNewPrivs", "/proc/self/status"},
		Env:  os.Environ(), Dir: "/", Stdout: log, Stderr: log,
	}
	var statuses []string
	for _, o := range []*trace.Observer{nil, new(trace.Observer), nil} {
		if _, err := l.RunObserved(t.Context(), spec, o); err != nil {
			t.Fatal(err)
		}
		text, _ := os.ReadFile(log)
		statuses = append(statuses, string(text))
	}
	if statuses[0] == statuses[1] || statuses[0] != statuses[2] {
		t.Errorf("before, during and after: %q", statuses)
	}
}

func TestTheEndOfAChildFailsNoObservedCall(t *testing.T) {
	printed := observe(t, new(trace.Observer), "/", `for i in $(seq 100); do /bin/true &
		for j in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20; do test -d /usr || echo failed; done; done; wait`)
	if printed != "" {
		t.Errorf("%d calls failed", strings.Count(printed, "\n"))
	}
}
