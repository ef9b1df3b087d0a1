// Peers times optbench beside the tools that it replaces, in one run, and
// prints the ratios. `make bench` runs it; arguments choose among the trials.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// A trial works in an empty folder, and prints a line for each figure.
type trial struct {
	name string
	run  func(dir string)
}

var trials = []trial{
	{
		"verdict",
		quickVerdict,
	},
	{"slow", slowVerdict},
	{"error", ratioError},
	{"alarms", falseAlarms},
	{"empty", emptyProgram},
	{
		"matrix",
		wholeMatrix,
	},
	{"wrapper", wrappedBuild},
	{"report", foreignReport},
	{"stored", largeReport},
	{"page", largePage},
	{"shards", manyShards},
	{"history", longHistory},
	{"explain", plantedChanges},
	{"gate", gateRates},
	{"bisect", bisectRate},
	{"flags", flagBisect},
}

func main() {
	log.SetFlags(0)
	fmt.Print(run("", "hyperfine", "--version").output)
	for _, t := range trials {
		if len(os.Args) > 1 && !slices.Contains(os.Args[1:], t.name) {
			continue
		}
		dir := must(os.MkdirTemp("", "optbench-peers"))
		t.run(dir)
		check(os.RemoveAll(dir))
	}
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

func write(dir, name, text string) {
	path := filepath.Join(dir, name)
	check(os.MkdirAll(filepath.Dir(path), 0o777))
	check(os.WriteFile(path, []byte(text), 0o666))
}

// A cost is what a command took, and what it printed.
type cost struct {
	seconds float64
	output  string
}

func run(dir string, args ...string) cost {
	cmd := exec.CommandContext(context.Background(), args[0], args[1:]...)
	cmd.Dir = dir
	start := time.Now()
	out, err := cmd.Output()
	if exit, ok := err.(*exec.ExitError); ok { //nolint:errorlint // Output does not wrap it.
		log.Fatalf("%v: %v\n%s", args, err, exit.Stderr)
	}
	check(err)
	return cost{time.Since(start).Seconds(), string(out)}
}

func median(xs []float64) float64 { return slices.Sorted(slices.Values(xs))[len(xs)/2] }

// show prints a figure of which less is better.
func show(what string, ours float64, peer string, theirs float64, unit string) {
	fmt.Printf(
		"%-42s optbench %7.3g %-3s  %-22s %7.3g %-3s  ratio %.2f×\n",
		what,
		ours,
		unit,
		peer,
		theirs,
		unit,
		theirs/ours,
	)
}
