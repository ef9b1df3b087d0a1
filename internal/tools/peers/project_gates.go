//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
)

// projectGates times a gate on each real project beside the same job by hand:
// check out both commits, build each, and give the two programs to hyperfine.
func projectGates(l lab) {
	for _, p := range projects {
		dir := filepath.Join(l.dir, p.name)
		p.unpack(dir)
		write(dir, "matrix.yaml", fmt.Sprintf("workloads: {%s: %s}\n", p.name, p.workload(".")))
		base := commitAll(dir)
		original := read(dir, p.hotSource)
		// The commits are harmless, and move the code that follows a hot file.
		commit := func(deadBytes int) {
			write(dir, p.hotSource, original+deadFunction(0, strconv.Itoa(deadBytes)))
			commitAll(dir)
		}
		tally := gateTally{}
		gate := func() float64 {
			a := l.measure(dir, "gate", "--base", base)
			a.expectChangedRows(1)
			tally[a.code]++
			return a.seconds
		}

		var cold, cached, twoBuilds, oneBuild []float64
		repeats := l.repeats(3)
		for i := range repeats {
			check(os.RemoveAll(l.cache()))
			commit(100 + 200*i)
			cold = append(cold, gate())
			commit(200 + 200*i)
			cached = append(cached, gate())
			baseSeconds, restSeconds := gateByHand(l, p, dir, base)
			twoBuilds = append(twoBuilds, baseSeconds+restSeconds)
			oneBuild = append(oneBuild, restSeconds)
			showProgress(i+1, repeats, tally)
		}
		show(p.name+": gate, cold", median(cold), "two builds, hyperfine", median(twoBuilds), "s")
		fmt.Println("  target: a ratio of at least 1")
		show(p.name+": gate, base cached", median(cached), "two builds, hyperfine", median(twoBuilds), "s")
		show("  if the peer keeps its base too", median(cached), "one build, hyperfine", median(oneBuild), "s")
		fmt.Println("  target: a ratio of at least 2")
	}
}

// gateByHand compares a repository's HEAD with base. It gives the seconds that
// went on building the base, and those of all else.
func gateByHand(l lab, p project, repository, base string) (baseSeconds, restSeconds float64) {
	dir := must(os.MkdirTemp(l.dir, "by-hand"))
	build := func(side, revision string) (seconds float64, command string) {
		checkout := filepath.Join(dir, side)
		seconds = run(repository, "git", "worktree", "add", "--quiet", "--detach", checkout, revision).seconds
		return seconds + p.buildByHand(checkout), filepath.Join(checkout, p.binary) + " " + p.args
	}
	baseSeconds, oldCommand := build("old", base)
	newSeconds, newCommand := build("new", "HEAD")
	times, timingSeconds := hyperfine(filepath.Join(dir, "new"), oldCommand, newCommand)
	fmt.Printf("  by hand, %s builds in %.1f s and runs for %.0f ms\n", p.name, newSeconds, 1000*times[1].Median)
	return baseSeconds, newSeconds + timingSeconds
}
