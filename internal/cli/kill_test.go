//go:build linux

package cli

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/internal/testenv"
	"github.com/optbench/optbench/results"
)

var kills = flag.Int("kills", 6, "how often to kill a run at a random moment")

const killedRounds = 12

// Each execution leaves a child that would live for ten minutes.
var killedProject = map[string]string{
	"matrix.yaml": fmt.Sprintf(`compilers: gcc
flags: {O1: -O1, pgo: -O2 +pgo}
measure: {rounds: %d}
workloads:
  plain: {sources: main.c, measure: {layouts: 4, builds: 2}}
  made: {build: $CC main.c -o made, binary: made, metrics: {score: {pattern: 'score (\d+)', unit: ms}}}
`, killedRounds),
	"main.c": `#include <stdio.h>
#include <unistd.h>
int main(void) {
	if (!fork()) execlp("sleep", "sleep", "600", NULL);
	usleep(5000);
	puts("score 7");
}
`,
}

func TestARunThatIsKilledAtAnyMomentLosesNothing(t *testing.T) {
	t.Parallel()
	dir, state := t.TempDir(), t.TempDir()
	testenv.Write(t, dir, killedProject)
	marker, stored, cached := host.LockVariable+"="+filepath.Join(
		state,
		"lock",
	), filepath.Join(
		state,
		"results",
	), filepath.Join(
		state,
		"cache",
	)
	var built time.Time
	// The limit counts from the start, or else from the end of the builds.
	attempt := func(limit time.Duration, fromStart bool) (killed bool) {
		cmd := exec.Command("optbench", "run", "--resume", "--results", stored, "--cache", cached)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), marker)
		stderr, err := cmd.StderrPipe()
		if err != nil || cmd.Start() != nil {
			t.Fatal("cannot start optbench")
		}
		timer := time.AfterFunc(limit, func() { _ = cmd.Process.Kill() })
		defer timer.Stop()
		if !fromStart {
			timer.Stop()
		}
		log := ""
		for lines := bufio.NewScanner(stderr); lines.Scan(); log += lines.Text() + "\n" {
			if strings.HasPrefix(lines.Text(), "builds:") && !fromStart {
				built = time.Now()
				timer.Reset(limit)
			}
		}
		if err := cmd.Wait(); err != nil && cmd.ProcessState.Exited() {
			t.Fatalf("%v\n%s", err, log)
		}
		expectNoProcess(t, marker)
		expectWholeFiles(t, filepath.Join(cached, "optbench-entries"))
		return !cmd.ProcessState.Exited()
	}
	start := time.Now()
	attempt(time.Hour, false)
	phases, random := []time.Duration{built.Sub(start), time.Since(built)}, rand.New(rand.NewPCG(1, 2))
	building, measuring, runs := 0, 0, 0
	for killed := 0; killed < *kills; runs++ {
		if os.RemoveAll(stored) != nil || runs%3 != 2 && os.RemoveAll(cached) != nil {
			t.Fatal("cannot start anew")
		}
		var run *results.Run
		for kept := []byte(nil); run == nil || !run.Finished; {
			phase := min(1, random.IntN(3))
			limit := time.Duration(random.Int64N(int64(phases[phase])))
			if killed == *kills {
				limit = time.Hour
			}
			wasKilled, before := attempt(limit, phase == 0), kept
			if run, kept = loadOnly(t, stored); !bytes.HasPrefix(kept, before) {
				t.Fatalf("of %d bytes of whole records, some were lost", len(before))
			}
			if !wasKilled {
				// The first run may have been slower than those that follow.
				phases[phase] = min(phases[phase], max(limit, phases[phase]/2))
				continue
			} else if killed++; bytes.Contains(kept, []byte("# round")) {
				measuring++
			} else {
				building++
			}
		}
		expectComplete(t, run)
	}
	t.Logf("%d kills before the first round and %d after it, in %d runs", building, measuring, runs)
}

// loadOnly gives the one run in dir, or nil if none has a header yet.
func loadOnly(t *testing.T, dir string) (*results.Run, []byte) {
	t.Helper()
	files, _ := results.Files(dir)
	if len(files) == 0 {
		return nil, nil
	}
	run, text, err := results.Load(files[0].Path)
	if err != nil || len(files) > 1 {
		t.Fatalf("%d runs; %v", len(files), err)
	}
	return run, text
}

func expectComplete(t *testing.T, run *results.Run) {
	t.Helper()
	var got []string
	for _, w := range run.Workloads {
		for _, c := range w.Cells {
			facts := w.Facts(c)
			got = append(
				got,
				fmt.Sprint(
					facts.Status,
					facts.Reason,
					len(c.Samples[w.Primary()]),
					len(c.Samples[results.BuildTime]),
					len(c.Samples[results.FileSize]),
					len(c.Stages),
				),
			)
		}
	}
	var want []string
	for _, counts := range [][3]int{{2, 1, 0}, {2, 1, 1}, {1, 1, 0}, {1, 1, 1}, {0, 0, 0}, {0, 0, 0}} {
		want = append(want, fmt.Sprint(results.OK, "", killedRounds, counts[0], counts[1], counts[2]))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the cells' status, rounds, builds, sizes and stages are %q, want %q", got, want)
	}
}

// expectWholeFiles checks that each cached file is what its name says.
func expectWholeFiles(t *testing.T, dir string) {
	t.Helper()
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if data, err := os.ReadFile(
			filepath.Join(dir, entry.Name()),
		); err != nil ||
			fmt.Sprintf("%x", sha256.Sum256(data)) != entry.Name() {
			t.Fatalf("the cache's %s is half made: %v", entry.Name(), err)
		}
	}
}

// expectNoProcess waits for all whose environment has the marker to be gone.
func expectNoProcess(t *testing.T, marker string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		paths, _ := filepath.Glob("/proc/[0-9]*/environ")
		i := slices.IndexFunc(paths, func(path string) bool {
			env, _ := os.ReadFile(path)
			return bytes.Contains(env, []byte(marker))
		})
		if i < 0 {
			return
		} else if time.Now().After(deadline) {
			name, _ := os.ReadFile(filepath.Join(filepath.Dir(paths[i]), "cmdline"))
			t.Fatalf("%q has outlived optbench", name)
		}
	}
}
