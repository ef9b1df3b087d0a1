//go:build linux

package main

import (
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// tailProgram is twice as slow in one execution of ONE_IN, at random, or never if
// that is 0. With SPIN it takes 4 ms of CPU time. Otherwise it ends at once, and
// reports 10 ms with 1% of noise.
const tailProgram = `#include <stdio.h>
#include <sys/random.h>
#include <time.h>
int main(void) {
	unsigned random[2];
	volatile unsigned one_in = ONE_IN;
	if (getrandom(random, sizeof random, 0) != sizeof random) return 1;
	int factor = one_in && random[0] % one_in == 0 ? 2 : 1;
#ifdef SPIN
	while (clock() < factor * CLOCKS_PER_SEC / 250);
#else
	printf("took %f ms\n", factor * (9.9 + random[1] % 2001 / 1e4));
#endif
}
`

const tailMatrix = `flags: {steady: -O2 -DONE_IN=0, tail: -O2 -DONE_IN=%d}
workloads: {app: {sources: tail.c, metrics: {work: {pattern: 'took (\S+) ms', unit: ms}}}}
`

// slowTails counts the answers that overlook a rare slow execution.
func slowTails(l lab) {
	repeats := l.repeats(100)
	dir := filepath.Join(l.dir, "tail")
	write(dir, "tail.c", tailProgram)
	run(dir, "gcc", "-O2", "-DSPIN", "-DONE_IN=0", "tail.c", "-o", "../steady")
	var passes passTotals
	for _, tail := range []struct {
		oneIn  int
		target string
	}{{5, "at most 1%"}, {10, "at most 5%"}} {
		what := fmt.Sprintf("one execution in %d twice as slow", tail.oneIn)
		write(dir, "matrix.yaml", fmt.Sprintf(tailMatrix, tail.oneIn))
		run(dir, "gcc", "-O2", "-DSPIN", fmt.Sprint("-DONE_IN=", tail.oneIn), "tail.c", "-o", "../uneven")

		missed := missedTails(repeats, func() answer { return l.measure(dir, "run") })
		showShare(what+", run says same or better", missed, repeats, tail.target)
		missed = missedTails(repeats, func() answer { return l.compare("./steady", "./uneven") })
		showShare(what+", time says same or better", missed, repeats, tail.target)
		showShare(what+", the gate passes", passes.gate(l, dir, repeats), repeats, tail.target)
	}
	// A tail this rare is often not met at all, so there are passes whose totals can be checked.
	const rare = 40
	write(dir, "matrix.yaml", fmt.Sprintf(tailMatrix, rare))
	showShare(fmt.Sprintf("one execution in %d twice as slow, the gate passes", rare),
		passes.gate(l, dir, repeats), repeats, "none set")
	showShare("passes with undisturbed totals beyond the limit", passes.undisturbedBeyond, passes.count, "never")
	fmt.Printf("  counting every stored round, disturbed or not: %d\n", passes.storedBeyond)
}

// missedTails repeats a comparison, and counts the verdicts that deny a slowdown.
func missedTails(repeats int, compare func() answer) int {
	tally := verdictTally{}
	var rounds []float64
	for i := range repeats {
		c := compare().time()
		tally[c.Verdict]++
		rounds = append(rounds, float64(c.N))
		showProgress(i+1, repeats, tally)
	}
	fmt.Printf("  rounds: median %.0f, most %.0f\n", median(rounds), slices.Max(rounds))
	return tally[stats.Same] + tally[stats.Better]
}

// passTotals counts the gates that passed, and those of them whose total times were beyond their limit.
type passTotals struct {
	count int
	// undisturbedBeyond goes by the total in the gate's report, and storedBeyond by the samples in its file.
	undisturbedBeyond, storedBeyond int
}

// gate repeats the gate of tailMatrix in dir, and gives the count of passes.
func (p *passTotals) gate(l lab, dir string, repeats int) int {
	tally := gateTally{}
	for i := range repeats {
		// A folder for each gate, since runs of the same second are in no order.
		stored := must(os.MkdirTemp(l.dir, "results"))
		a := l.measure(dir, "gate", "--of", "tail", "--vs", "steady", "--results", stored)
		tally[a.code]++
		showProgress(i+1, repeats, tally)
		if a.code != passed {
			continue
		}
		p.count++
		limit := 1 + a.Gate.Findings[0].Limit
		if a.time().TotalRatio > limit {
			p.undisturbedBeyond++
		}
		if storedTotalRatio(must(results.Latest(stored))) > limit {
			p.storedBeyond++
		}
	}
	return tally[passed]
}

// storedTotalRatio adds up the times that each side of tailMatrix reported, over the rounds that have both.
func storedTotalRatio(path string) float64 {
	stored, _, err := results.Load(path)
	check(err)
	w := stored.Table("app/work")
	steady := w.Cell("gcc/steady").Samples[results.Time]
	tail := w.Cell("gcc/tail").Samples[results.Time]
	var steadyTotal, tailTotal float64
	for round := range min(len(steady), len(tail)) {
		if !math.IsNaN(steady[round]) && !math.IsNaN(tail[round]) {
			steadyTotal += steady[round]
			tailTotal += tail[round]
		}
	}
	if steadyTotal == 0 {
		log.Fatalf("%s holds no reported times", path)
	}
	return tailTotal / steadyTotal
}
