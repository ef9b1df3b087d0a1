package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/optbench/optbench/corpus"
)

// A repository holds the corpus's interpreter, whose commits choose how much it
// does and how much dead code shifts the rest.
type repository struct {
	dir    string
	random *rand.Rand
	first  string
	source string
}

// The sizes take about 20 ms, and 5% more.
const usualSize, slowSize = 300, 316

func newRepository(dir string) *repository {
	w, _ := corpus.Find("interpreter")
	r := &repository{dir: filepath.Join(dir, "repository"), random: rand.New(rand.NewPCG(1, 2)), first: w.Sources[0]}
	check(os.CopyFS(r.dir, w.Files()))
	r.source = string(must(os.ReadFile(filepath.Join(r.dir, r.first))))
	write(r.dir, "matrix.yaml", "flags: -O2\nworkloads: {app: {sources: '*.c', cflags: -Dmain=interpret, libs: -lm}}\n")
	run(r.dir, "git", "init", "--quiet")
	return r
}

func (r *repository) commit(size int) string {
	// Programs may call main by another name, and one file keeps the real one.
	write(r.dir, "driver.c", fmt.Sprintf("#undef main\nint interpret(int, char **);\n"+
		"int main(void) { return interpret(3, (char *[]){\"\", \"%d\", \"1\", 0}); }\n", size))
	write(
		r.dir,
		r.first,
		fmt.Sprintf("void dead(void) { __asm__(\".skip %d\"); }\n%s", 1+r.random.IntN(2000), r.source),
	)
	run(r.dir, "git", "add", "--all")
	run(
		r.dir,
		"git",
		"-c",
		"user.name=bench",
		"-c",
		"user.email=bench@example.invalid",
		"commit",
		"--quiet",
		"--allow-empty",
		"-m",
		"change",
	)
	return strings.TrimSpace(run(r.dir, "git", "rev-parse", "HEAD").output)
}

// An answer is how a command that judges ended.
type answer struct {
	code     int
	seconds  float64
	Culprits []string
	Gate     struct{ Findings []struct{ Ratio float64 } }
}

func judge(dir string, args ...string) (a answer) {
	cmd := exec.CommandContext(
		context.Background(),
		"optbench",
		append(args, "--format", "json", "--cache", "../cache", "--results", "../results")...)
	cmd.Dir = dir
	start := time.Now()
	out, _ := cmd.Output()
	a.code, a.seconds = cmd.ProcessState.ExitCode(), time.Since(start).Seconds()
	if err := json.Unmarshal(out, &a); err != nil {
		check(fmt.Errorf("%v: exit %d: %w", args, a.code, err))
	}
	return a
}

// gateRates gates commits that change the binary alone, and ones that add 5%.
func gateRates(dir string) {
	const trials = 100
	r := newRepository(dir)
	base := r.commit(usualSize)
	for _, size := range []int{usualSize, slowSize} {
		codes := map[int]int{}
		var seconds, ratios []float64
		for range trials {
			head := r.commit(size)
			a := judge(r.dir, "gate", "--base", base)
			if codes[a.code]++; size == usualSize {
				base = head
			}
			seconds, ratios = append(seconds, a.seconds), append(ratios, a.Gate.Findings[0].Ratio)
		}
		fmt.Printf(
			"gate on a change of %+.1f%%: of %d, %d passed, %d failed and %d were unresolved; the median took %.1f s, builds included\n",
			100*(median(ratios)-1),
			trials,
			codes[0],
			codes[1],
			codes[4],
			median(seconds),
		)
	}
}

// bisectRate looks for a step of 5% at a random place among 64 commits.
func bisectRate(dir string) {
	const trials, commits = 20, 64
	r := newRepository(dir)
	var right, wrong, ranges int
	var seconds []float64
	for range trials {
		good, step, culprit := r.commit(usualSize), r.random.IntN(commits), ""
		for i := range commits {
			if i < step {
				r.commit(usualSize)
			} else if commit := r.commit(slowSize); i == step {
				culprit = commit
			}
		}
		a := judge(r.dir, "bisect", "--good", good)
		switch seconds = append(seconds, a.seconds); {
		case slices.Equal(a.Culprits, []string{culprit}):
			right++
		case len(a.Culprits) > 0:
			wrong++
		default:
			ranges++
		}
	}
	fmt.Printf(
		"bisect of 5%% among %d commits: %d right, %d wrong and %d without a culprit; the median took %.0f s\n",
		commits,
		right,
		wrong,
		ranges,
		median(seconds),
	)
}

// flagBisect asks why the corpus's bubble sort is slower at -O2.
func flagBisect(dir string) {
	dir = filepath.Join(dir, "sort")
	write(dir, "matrix.yaml", "flags: [-O1, -O2]\nworkloads: corpus:bubble-sort\n")
	a := judge(dir, "bisect", "--of", "O2", "--vs", "O1")
	fmt.Printf("flag bisect of bubble sort, from an empty cache: %v in %.0f s\n", a.Culprits, a.seconds)
}
