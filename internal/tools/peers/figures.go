//go:build linux

package main

import (
	"fmt"
	"slices"

	"github.com/optbench/optbench/stats"
)

func median(xs []float64) float64 { return slices.Sorted(slices.Values(xs))[len(xs)/2] }

// show prints a figure of which less is better, beside the peer's.
func show(what string, ours float64, peer string, theirs float64, unit string) {
	const format = "%-42s optbench %7.3g %-3s  %-22s %7.3g %-3s  ratio %.2f×\n"
	fmt.Printf(format, what, ours, unit, peer, theirs, unit, theirs/ours)
}

// showShare prints how often something happened, beside its target.
func showShare(what string, count, total int, target string) {
	if total == 0 {
		fmt.Printf("%s: no cases; target %s\n", what, target)
		return
	}
	fmt.Printf("%s: %d of %d (%.1f%%); target %s\n", what, count, total, 100*float64(count)/float64(total), target)
}

// showProgress prints the tally so far, after about each tenth of a trial's repetitions.
func showProgress(done, total int, tally fmt.Stringer) {
	if done%max(1, total/10) == 0 || done == total {
		fmt.Printf("  %d of %d: %v\n", done, total, tally)
	}
}

// A verdictTally counts comparisons by their verdicts.
type verdictTally map[stats.Verdict]int

// changes counts the verdicts that claim a difference.
func (t verdictTally) changes() int { return t[stats.Better] + t[stats.Worse] }

func (t verdictTally) String() string {
	return fmt.Sprintf("%d same, %d better, %d worse, %d unresolved",
		t[stats.Same], t[stats.Better], t[stats.Worse], t[stats.Unresolved])
}

// A gateTally counts gates by their exit codes.
type gateTally map[exitCode]int

func (t gateTally) String() string {
	return fmt.Sprintf("%d passed, %d failed, %d unresolved", t[passed], t[regressed], t[undecided])
}
