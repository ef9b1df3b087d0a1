//go:build linux

// Peers measures optbench against its targets, and beside the tools that it
// replaces. `make bench` runs it from the top of the repository, with the
// optbench that it has just built on PATH.
//
// Usage:
//
//	peers [-scale FACTOR] [-budget DURATION] [-seed N] [-programs LIST] [TRIAL...]
//
// With no names, it runs every trial. The real projects are fetched once with
// `apt-get source`, into $OPTBENCH_PROJECTS or else the user's cache folder.
package main

import (
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"slices"
	"strings"
	"time"
)

// A trial prints a line for each figure.
type trial struct {
	name string
	run  func(lab)
}

var trials = []trial{
	{"verdict", quickVerdict},
	{"slow", slowVerdict},
	{"error", ratioError},
	{"alarms", falseAlarms},
	{"padding", paddedTables},
	{"planted", plantedSlowdown},
	{"tail", slowTails},
	{"harmless", harmlessGates},
	{"files", unchangedFiles},
	{"project", projectGates},
	{"relink", layoutCosts},
	{"tracing", tracingCosts},
	{"bulk", bulkyFolders},
	{"corpus", shippedMatrix},
	{"lanes", twoLanes},
	{"empty", emptyProgram},
	{"matrix", wholeMatrix},
	{"wrapper", wrappedBuild},
	{"start", firstRounds},
	{"binary", binarySize},
	{"report", foreignReport},
	{"stored", largeReport},
	{"page", largePage},
	{"shards", manyShards},
	{"history", longHistory},
	{"explain", plantedChanges},
	{"gate", gateRates},
	{"bisect", bisectRate},
	{"flags", flagBisect},
	{"tune", tuning},
	{"tune-padding", tuningOnPadding},
}

// A lab is where a trial works, and how thoroughly.
type lab struct {
	// dir is empty at first, and is deleted unless the trial fails.
	dir string
	// scale multiplies the counts of repetitions.
	scale float64
	// budget replaces optbench's default budget, unless 0.
	budget time.Duration
	// firstSeed and programs narrow the tuning trials. With no programs, all are tuned.
	firstSeed int
	programs  string
}

func (l lab) wants(program string) bool {
	return l.programs == "" || slices.Contains(strings.Split(l.programs, ","), program)
}

// repeats scales a count of repetitions, to at least one.
func (l lab) repeats(full int) int { return max(1, int(math.Round(l.scale*float64(full)))) }

func main() {
	log.SetFlags(0)
	var l lab
	flag.Float64Var(&l.scale, "scale", 1, "`factor` on the counts of repetitions")
	flag.DurationVar(&l.budget, "budget", 0, "`time` for each workload, in place of optbench's default")
	flag.IntVar(&l.firstSeed, "seed", 1, "the first `seed` of the tuning trials")
	flag.StringVar(&l.programs, "programs", "", "`list` of the programs to tune (default: all)")
	flag.Parse()
	chosen := must(chooseTrials(flag.Args()))
	fmt.Print(run("", "optbench", "--version").output, run("", "hyperfine", "--version").output)
	if l.budget != 0 {
		fmt.Printf("the budget is %v for each workload, which is not the default\n", l.budget)
	}
	for _, t := range chosen {
		fmt.Printf("\n== %s\n", t.name)
		start := time.Now()
		l.dir = must(os.MkdirTemp("", "optbench-peers"))
		t.run(l)
		check(os.RemoveAll(l.dir))
		fmt.Printf("== %s took %v\n", t.name, time.Since(start).Round(time.Second))
	}
}

// chooseTrials gives the named trials in the order of their names, or all if there are none.
func chooseTrials(names []string) (chosen []trial, err error) {
	if len(names) == 0 {
		return trials, nil
	}
	var known []string
	for _, t := range trials {
		known = append(known, t.name)
	}
	for _, name := range names {
		i := slices.Index(known, name)
		if i < 0 {
			choices := strings.Join(known, " ")
			return nil, fmt.Errorf("unknown trial %q; give flags first, then any of: %s", name, choices)
		}
		chosen = append(chosen, trials[i])
	}
	return chosen, nil
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
