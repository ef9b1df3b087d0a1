//go:build linux

package main

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/optbench/optbench/stats"
)

// twins builds the corpus's interpreter as ./a, and a copy as ./b. It gives a
// function from seconds to the size that takes about that long.
func twins(dir string) (sizeFor func(seconds float64) int) {
	w := copyProgram("interpreter", dir)
	run(dir, append([]string{"gcc", "-O2", "-o", "a"}, w.Sources...)...)
	run(dir, "cp", "a", "b")
	const size = 500
	took := typicalSeconds(dir, sized("a", size))
	return func(seconds float64) int { return int(size * seconds / took) }
}

func sized(program string, size int) string { return fmt.Sprintf("./%s %d 1", program, size) }

// race times both tools, with their defaults, to their answers.
func race(l lab, what string, repeats int, want stats.Verdict, commands ...string) {
	var ours, theirs []float64
	tally := verdictTally{}
	for range repeats {
		a := l.compare(commands...)
		tally[a.time().Verdict]++
		ours = append(ours, a.seconds)
		_, seconds := hyperfine(l.dir, commands...)
		theirs = append(theirs, seconds)
	}
	show(what, stat.Mean(ours, nil), "hyperfine", stat.Mean(theirs, nil), "s")
	fmt.Printf("  %s in %d of %d trials; the median time is %.3g s\n", want, tally[want], repeats, median(ours))
}

func quickVerdict(l lab) {
	size := twins(l.dir)(0.035)
	for _, c := range []struct {
		what   string
		size   int
		want   stats.Verdict
		target float64
	}{
		{"10% slower", size * 11 / 10, stats.Worse, 7},
		{"equal", size, stats.Same, 2.5},
		{"10% faster", size * 9 / 10, stats.Better, 2.5},
	} {
		race(l, "verdict on 35 ms commands, "+c.what, l.repeats(8), c.want, sized("a", size), sized("b", c.size))
		fmt.Printf("  target: a ratio of at least %g\n", c.target)
	}
}

func slowVerdict(l lab) {
	size := twins(l.dir)(1)
	race(l, "verdict on 1 s commands 20% apart", l.repeats(2), stats.Worse, sized("a", size), sized("b", size*6/5))
	var rounds []float64
	tally := verdictTally{}
	for range l.repeats(4) {
		c := l.compare(sized("a", size), sized("b", size)).time()
		tally[c.Verdict]++
		rounds = append(rounds, float64(c.N))
	}
	fmt.Printf("two equal 1 s commands: %v in %.3g rounds on average, %v\n", tally, stat.Mean(rounds, nil), rounds)
}

// ratioError compares how far each tool's ratio of equal commands is from 1.
func ratioError(l lab) {
	size := twins(l.dir)(0.035)
	a, b := sized("a", size), sized("b", size)
	repeats := l.repeats(20)
	var ours, theirs float64
	for range repeats {
		h, _ := hyperfine(l.dir, "--runs", "30", a, b)
		theirs = math.Hypot(theirs, h[1].Mean/h[0].Mean-1)
		ours = math.Hypot(ours, l.compare("--rounds", "30", a, b).time().Ratio-1)
	}
	toPercent := 100 / math.Sqrt(float64(repeats))
	show(fmt.Sprintf("RMS error of %d ratios of 30 runs", repeats), toPercent*ours, "hyperfine", toPercent*theirs, "%")
}

// falseAlarms counts verdicts of a change where there is none. Its commands
// take 5 ms, so that 400 trials fit in minutes.
func falseAlarms(l lab) {
	size := twins(l.dir)(0.005)
	repeats := l.repeats(200)
	onBothHosts(l, func(host, cpu string) {
		tally := verdictTally{}
		for range repeats {
			tally[l.compare("--pin", cpu, "--budget", "2s", sized("a", size), sized("b", size)).time().Verdict]++
		}
		fmt.Printf("equal commands, %s: %d false of %d (%v)\n", host, tally.changes(), repeats, tally)
	})
}
