//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
)

// A repository holds the corpus's interpreter, whose commits choose how much it
// does and how much dead code shifts the rest.
type repository struct {
	dir    string
	random *rand.Rand
	// first is the file that gets the dead code, and source its own text.
	first, source string
}

// The sizes take about 20 ms, and 5% more.
const usualSize, slowSize = 300, 316

func newRepository(l lab) *repository {
	r := &repository{dir: filepath.Join(l.dir, "repository"), random: rand.New(rand.NewPCG(1, 2))}
	r.first = copyProgram("interpreter", r.dir).Sources[0]
	r.source = read(r.dir, r.first)
	write(r.dir, "matrix.yaml", "flags: -O2\nworkloads: {app: {sources: '*.c', cflags: -Dmain=interpret, libs: -lm}}\n")
	return r
}

// driver is the real main, which calls the interpreter's with a size.
const driver = `#undef main
int interpret(int, char **);
int main(void) { return interpret(3, (char *[]){"", "%d", "1", 0}); }
`

func (r *repository) commit(size int) string {
	write(r.dir, "driver.c", fmt.Sprintf(driver, size))
	write(r.dir, r.first, deadFunction(0, fmt.Sprint(1+r.random.IntN(2000)))+r.source)
	return commitAll(r.dir)
}

// gateRates gates commits that change the binary alone, and ones that add 5%.
func gateRates(l lab) {
	gates := l.repeats(100)
	r := newRepository(l)
	base := r.commit(usualSize)
	for _, size := range []int{usualSize, slowSize} {
		tally := gateTally{}
		var seconds, ratios []float64
		for i := range gates {
			head := r.commit(size)
			a := l.measure(r.dir, "gate", "--base", base)
			if size == usualSize {
				base = head
			}
			tally[a.code]++
			seconds = append(seconds, a.seconds)
			ratios = append(ratios, a.Gate.Findings[0].Ratio)
			showProgress(i+1, gates, tally)
		}
		fmt.Printf("gate on a change of %+.1f%%: %v; the median took %.1f s, builds included\n",
			100*(median(ratios)-1), tally, median(seconds))
	}
}

// bisectRate looks for a step of 5% at a random place among 64 commits.
func bisectRate(l lab) {
	const commits = 64
	r := newRepository(l)
	var right, wrong, ranges int
	var seconds []float64
	for range l.repeats(20) {
		good := r.commit(usualSize)
		step := r.random.IntN(commits)
		for range step {
			r.commit(usualSize)
		}
		culprit := r.commit(slowSize)
		for range commits - step - 1 {
			r.commit(slowSize)
		}
		a := l.measure(r.dir, "bisect", "--good", good)
		seconds = append(seconds, a.seconds)
		switch {
		case slices.Equal(a.Culprits, []string{culprit}):
			right++
		case len(a.Culprits) > 0:
			wrong++
		default:
			ranges++
		}
	}
	fmt.Printf("bisect of 5%% among %d commits: %d right, %d wrong and %d without a culprit; the median took %.0f s\n",
		commits, right, wrong, ranges, median(seconds))
}

// flagBisect asks why the corpus's bubble sort is slower at -O2.
func flagBisect(l lab) {
	dir := filepath.Join(l.dir, "sort")
	write(dir, "matrix.yaml", "flags: [-O1, -O2]\nworkloads: corpus:bubble-sort\n")
	a := l.measure(dir, "bisect", "--of", "O2", "--vs", "O1")
	fmt.Printf("flag bisect of bubble sort, from an empty cache: %v in %.0f s\n", a.Culprits, a.seconds)
}
