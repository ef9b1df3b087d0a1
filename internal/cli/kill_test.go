//go:build linux

package cli

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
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

// A milestone is how far a run has come. Kills are placed by it, and not by the
// clock, so that they fall in the same phases on any host and under any load.
type milestone struct{ cachedFiles, rounds int }

// never is a milestone that no run reaches.
var never = milestone{rounds: math.MaxInt}

// A victim is a project whose runs are killed and resumed.
type victim struct {
	dir, results, cache string
	// marker is in the environment of every process that a run starts.
	marker string
}

func (v victim) entries() string { return filepath.Join(v.cache, "optbench-entries") }

func (v victim) progress() milestone {
	// Neither folder exists at first.
	entries, _ := os.ReadDir(v.entries())
	files, _ := results.Files(v.results)
	p := milestone{cachedFiles: len(entries)}
	for _, file := range files {
		text, _ := os.ReadFile(file.Path)
		p.rounds += bytes.Count(text, []byte("\n# round"))
	}
	return p
}

// runUntil resumes the run and kills it once it has come that far. It reports
// whether it did, since the run may end first.
func (v victim) runUntil(t *testing.T, limit milestone) (killed bool) {
	t.Helper()
	var log bytes.Buffer
	cmd := exec.Command("optbench", "run", "--resume", "--results", v.results, "--cache", v.cache)
	cmd.Dir = v.dir
	cmd.Env = append(os.Environ(), v.marker)
	cmd.Stderr = &log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for len(ended) == 0 {
		if now := v.progress(); now.cachedFiles >= limit.cachedFiles && now.rounds >= limit.rounds {
			t.Logf("killing at %+v", now)
			_ = cmd.Process.Kill()
			break
		}
		time.Sleep(2 * time.Millisecond)
	}
	if err := <-ended; err != nil && cmd.ProcessState.Exited() {
		t.Fatalf("%v\n%s", err, &log)
	}
	expectNoProcess(t, v.marker)
	expectWholeFiles(t, v.entries())
	return !cmd.ProcessState.Exited()
}

func TestARunThatIsKilledAtAnyMomentLosesNothing(t *testing.T) {
	t.Parallel()
	state := t.TempDir()
	v := victim{
		dir:     t.TempDir(),
		results: filepath.Join(state, "results"),
		cache:   filepath.Join(state, "cache"),
		marker:  host.LockVariable + "=" + filepath.Join(state, "lock"),
	}
	testenv.Write(t, v.dir, killedProject)
	v.runUntil(t, never)
	whole := v.progress()
	random := rand.New(rand.NewPCG(1, 2))
	for killed := 0; killed < *kills; {
		if err := errors.Join(os.RemoveAll(v.results), os.RemoveAll(v.cache)); err != nil {
			t.Fatal(err)
		}
		// One kill among the builds, and one in each half of the rounds.
		half := whole.rounds / 2
		limits := []milestone{
			{cachedFiles: random.IntN(whole.cachedFiles)},
			{rounds: 1 + random.IntN(half)},
			{rounds: half + random.IntN(half)},
			never,
		}
		var run *results.Run
		var kept []byte
		for _, limit := range limits {
			if v.runUntil(t, limit) {
				killed++
			}
			before := kept
			run, kept = loadOnly(t, v.results)
			if !bytes.HasPrefix(kept, before) {
				t.Fatalf("of %d bytes of whole records, some were lost", len(before))
			}
			if run != nil && run.Finished {
				break
			}
		}
		if run == nil || !run.Finished {
			t.Fatal("the resumed run did not finish")
		}
		expectComplete(t, run)
	}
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
	for _, w := range run.Tables {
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
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil || fmt.Sprintf("%x", sha256.Sum256(data)) != entry.Name() {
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
