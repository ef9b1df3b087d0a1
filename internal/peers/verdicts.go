package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"runtime"
	"strconv"

	"gonum.org/v1/gonum/stat"

	"github.com/optbench/optbench/corpus"
	"github.com/optbench/optbench/stats"
)

// twins builds the corpus's interpreter as ./a, and a copy as ./b. A size of
// 500 takes about 35 ms.
func twins(dir string) {
	w, _ := corpus.Find("interpreter")
	check(os.CopyFS(dir, w.Files()))
	run(dir, append([]string{"gcc", "-O2", "-o", "a"}, w.Sources...)...)
	run(dir, "cp", "a", "b")
}

func sized(program string, size int) string { return fmt.Sprintf("./%s %d 1", program, size) }

// A verdict is what `optbench time` made of two commands. That command has no
// rule for identical binaries, so it must measure.
type verdict struct {
	Unit    string
	N       int
	Ratio   float64
	Verdict stats.Verdict
	seconds float64
}

func compare(dir string, args ...string) verdict {
	c := run(dir, append([]string{"optbench", "time", "--format", "json"}, args...)...)
	var report struct{ Comparisons []verdict }
	check(json.Unmarshal([]byte(c.output), &report))
	report.Comparisons[0].seconds = c.seconds
	return report.Comparisons[0]
}

// race times both tools, with their defaults, to their answers.
func race(dir, what string, trials int, want stats.Verdict, commands ...string) {
	var ours, theirs []float64
	right := 0
	for range trials {
		v := compare(dir, commands...)
		if ours = append(ours, v.seconds); v.Verdict == want {
			right++
		}
		theirs = append(theirs, run(dir, append([]string{"hyperfine", "--style", "none"}, commands...)...).seconds)
	}
	show(what, stat.Mean(ours, nil), "hyperfine", stat.Mean(theirs, nil), "s")
	fmt.Printf("  %s in %d of %d trials; the median time is %.3g s\n", want, right, trials, median(ours))
}

func quickVerdict(dir string) {
	twins(dir)
	race(dir, "verdict on two equal 35 ms commands", 8, stats.Same, sized("a", 500), sized("b", 500))
	race(dir, "verdict on 35 ms commands 10% apart", 8, stats.Worse, sized("a", 500), sized("b", 550))
}

func slowVerdict(dir string) {
	twins(dir)
	size := int(500 / hyperfine(dir, "-N", "--runs", "10", sized("a", 500))[0].Median)
	race(dir, "verdict on 1 s commands 20% apart", 2, stats.Worse, sized("a", size), sized("b", size*6/5))
	var rounds []float64
	verdicts := map[stats.Verdict]int{}
	for range 4 {
		v := compare(dir, sized("a", size), sized("b", size))
		rounds, verdicts[v.Verdict] = append(rounds, float64(v.N)), verdicts[v.Verdict]+1
	}
	fmt.Printf("two equal 1 s commands: %v in %.3g rounds on average, %v\n", verdicts, stat.Mean(rounds, nil), rounds)
}

// ratioError compares how far each tool's ratio of equal commands is from 1.
func ratioError(dir string) {
	twins(dir)
	const trials = 20
	var ours, theirs float64
	for range trials {
		h := hyperfine(dir, "--runs", "30", sized("a", 500), sized("b", 500))
		ours = math.Hypot(ours, compare(dir, "--rounds", "30", sized("a", 500), sized("b", 500)).Ratio-1)
		theirs = math.Hypot(theirs, h[1].Mean/h[0].Mean-1)
	}
	show(
		"RMS error of the ratio at 30 runs",
		100*ours/math.Sqrt(trials),
		"hyperfine",
		100*theirs/math.Sqrt(trials),
		"%",
	)
}

// neighbour copies memory in bursts of about 0.7 s, 40% of the time.
const neighbour = `#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
static double now(void) { struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t); return t.tv_sec + t.tv_nsec / 1e9; }
char from[16 << 20], to[16 << 20];
int main(void) {
	for (;; usleep(2100000 * drand48()))
		for (double end = now() + 1.4 * drand48(); now() < end; from[0]++) memcpy(to, from, sizeof to);
}`

// falseAlarms counts verdicts of a change where there is none. Its commands
// take 5 ms, so that 400 trials fit in minutes.
func falseAlarms(dir string) {
	twins(dir)
	write(dir, "neighbour.c", neighbour)
	run(dir, "gcc", "neighbour.c", "-o", "neighbour")
	cpu := strconv.Itoa(runtime.NumCPU() - 1)
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	for _, host := range []string{"quiet", "with a bursty neighbour"} {
		verdicts := map[stats.Verdict]int{}
		for range 200 {
			verdicts[compare(dir, "--pin", cpu, "--budget", "2s", sized("a", 70), sized("b", 70)).Verdict]++
		}
		fmt.Printf(
			"equal commands, %s: %d false of 200 %v\n",
			host,
			verdicts[stats.Better]+verdicts[stats.Worse],
			verdicts,
		)
		if host == "quiet" {
			check(exec.CommandContext(ctx, "taskset", "-c", cpu, dir+"/neighbour").Start())
		}
	}
}
