//go:build linux

package main

import (
	"fmt"
	"math"
	"path/filepath"

	"gonum.org/v1/gonum/stat"

	"github.com/optbench/optbench/stats"
)

// plantedSlowdown counts the runs that call Lua `worse` when it does 3% more of
// the same work. The slower variant is also padded, as any real change moves code.
func plantedSlowdown(l lab) {
	iterations := calibrateLua(l, 0.03)
	dir := filepath.Join(l.dir, "planted")
	lua.unpack(filepath.Join(dir, lua.name))
	flags := func(iterations int) string { return fmt.Sprintf(`-O2 '-DLUA_CPATH_DEFAULT="%d"'`, iterations) }
	write(dir, "matrix.yaml", fmt.Sprintf("flags: {usual: %q, planted: %q}\nworkloads: {lua: %s}\n",
		flags(luaIterations), flags(iterations)+" "+paddingFlag(l.dir, 80), lua.workload(lua.name)))
	runs := l.repeats(40)
	tally := verdictTally{}
	var ratios, seconds []float64
	for i := range runs {
		a := l.measure(dir, "run")
		tally[a.time().Verdict]++
		ratios = append(ratios, a.time().Ratio)
		seconds = append(seconds, a.seconds)
		showProgress(i+1, runs, tally)
	}
	estimate := 100 * (median(ratios) - 1)
	fmt.Printf("  optbench's median estimate is %+.2f%%, in a median of %.1f s\n", estimate, median(seconds))
	showShare("planted slowdowns called worse", tally[stats.Worse], runs, "95%")
}

// calibrateLua gives the count of iterations that takes a share more time than
// luaIterations, and prints what it then measures. It times one binary, so layout
// has no part in that, and it does not use optbench.
func calibrateLua(l lab, share float64) (iterations int) {
	dir := filepath.Join(l.dir, "calibration")
	lua.unpack(dir)
	lua.buildByHand(dir)
	seconds := func(iterations int) float64 {
		// The variable is set from within, to keep a process for `env` out of the time.
		setCount := fmt.Sprintf("package.cpath = '%d'", iterations)
		return run(dir, "./"+lua.binary, "-e", setCount, lua.args).seconds
	}
	// Start-up does not grow with the count, so doubling it adds less than 100%.
	doubled, _ := pairedRatio(20, seconds, 2*luaIterations)
	iterations = luaIterations + int(math.Round(luaIterations*share/(doubled-1)))
	pairs := max(30, l.repeats(300))
	ratio, standardError := pairedRatio(pairs, seconds, iterations)
	fmt.Printf("  %d iterations for %d take %+.2f%% (standard error %.2f%%, %d pairs on one binary)\n",
		iterations, luaIterations, 100*(ratio-1), 100*standardError, pairs)
	return iterations
}

// pairedRatio gives the median ratio of the time of some iterations to that of
// luaIterations, over pairs in alternating order.
func pairedRatio(pairs int, seconds func(iterations int) float64, iterations int) (ratio, standardError float64) {
	var ratios []float64
	for i := range pairs {
		order := []int{luaIterations, iterations}
		took := map[int]float64{}
		for j := range order {
			count := order[(i+j)%2]
			took[count] = seconds(count)
		}
		ratios = append(ratios, took[iterations]/took[luaIterations])
	}
	// The median of normal samples has this much more error than their mean.
	medianPenalty := math.Sqrt(math.Pi / 2)
	return median(ratios), medianPenalty * stat.StdErr(stat.StdDev(ratios, nil), float64(pairs))
}
