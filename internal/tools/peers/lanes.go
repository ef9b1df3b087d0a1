//go:build linux

package main

import (
	"fmt"
	"strconv"
)

// twoLanes times the corpus in two lanes against one, with every build in the cache.
// A fixed count of rounds gives both the same work, and the usual stopping gives what a user sees.
func twoLanes(l lab) {
	l.budget = 0
	write(l.dir, "lanes/matrix.yaml", "flags: {O2: -O2, O3: -O3}\nworkloads: corpus:all\n")
	dir := l.dir + "/lanes"
	l.measure(dir, "run", "--rounds", "1")
	for _, c := range []struct {
		what string
		args []string
	}{
		{"60 rounds, without layouts", []string{"--rounds", "60", "--layouts", "1"}},
		{"until decided, with layouts", []string{"--budget", "10s"}},
	} {
		var seconds [2][]float64
		tallies, alone := [2]verdictTally{{}, {}}, 0
		for range l.repeats(1) {
			for i := range seconds {
				a := l.measure(dir, "run", append([]string{"--lanes", strconv.Itoa(i + 1)}, c.args...)...)
				seconds[i] = append(seconds[i], a.seconds)
				for _, row := range a.times() {
					tallies[i][row.Verdict]++
				}
				for _, w := range a.Workloads {
					if i > 0 && w.Parent == "" && w.Interference == nil {
						alone++
					}
				}
			}
		}
		one, two := median(seconds[0]), median(seconds[1])
		fmt.Printf("the corpus, %s: %.1f s in 1 lane, %.1f s in 2: %.2f×; target 1.7×\n", c.what, one, two, one/two)
		fmt.Printf("  1 lane: %v\n  2 lanes: %v; workloads measured alone: %d\n", tallies[0], tallies[1], alone)
	}
}
