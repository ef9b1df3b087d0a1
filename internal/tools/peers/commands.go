//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

func write(dir, name, text string) {
	path := filepath.Join(dir, name)
	check(os.MkdirAll(filepath.Dir(path), 0o777))
	check(os.WriteFile(path, []byte(text), 0o666))
}

func read(dir, name string) string { return string(must(os.ReadFile(filepath.Join(dir, name)))) }

// An exitCode is how a command ended.
type exitCode int

// The codes with which optbench gives an answer. Any other is a failure.
const (
	passed    exitCode = 0
	regressed exitCode = 1
	undecided exitCode = 4
)

// A cost is what a command took, and what it printed.
type cost struct {
	seconds float64
	output  string
	code    exitCode
}

// run executes a command in dir. It ends the program if the command fails.
func run(dir string, args ...string) cost { return runAllowing([]exitCode{passed}, dir, args...) }

func runAllowing(codes []exitCode, dir string, args ...string) cost {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(context.Background(), args[0], args[1:]...)
	cmd.Dir = dir
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	start := time.Now()
	err := cmd.Run()
	c := cost{time.Since(start).Seconds(), stdout.String(), exitCode(cmd.ProcessState.ExitCode())}
	if !slices.Contains(codes, c.code) {
		log.Fatalf("%v in %s: %v\n%s%s", args, dir, err, &stderr, lastBytes(c.output, 4000))
	}
	return c
}

func lastBytes(text string, n int) string { return text[max(0, len(text)-n):] }

// commitAll commits every file in dir, which becomes a repository if it is none, and gives the commit.
func commitAll(dir string) string {
	run(dir, "git", "init", "--quiet")
	run(dir, "git", "add", "--all")
	run(dir, "git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid",
		"commit", "--quiet", "--allow-empty", "-m", "change")
	return strings.TrimSpace(run(dir, "git", "rev-parse", "HEAD").output)
}

// An answer is what optbench printed as JSON, with its exit code and wall time.
type answer struct {
	cost
	Cells []struct {
		Metrics map[results.Unit]struct{ Median float64 }
	}
	Workloads []struct {
		Parent       string
		Interference *struct{ Bound float64 }
	}
	Comparisons []comparison
	Culprits    []string
	Gate        struct{ Findings []finding }
}

type comparison struct {
	Workload, Variant, Baseline string
	Unit                        results.Unit
	N                           int
	Ratio                       float64
	TotalRatio                  float64 `json:"total_ratio"`
	Verdict                     stats.Verdict
	Identical                   bool
}

type finding struct{ Ratio, Limit float64 }

// optbench runs a subcommand in dir. It ends the program unless there is an answer.
func optbench(dir string, args ...string) answer {
	command := slices.Concat([]string{"optbench"}, args, []string{"--format", "json"})
	a := answer{cost: runAllowing([]exitCode{passed, regressed, undecided}, dir, command...)}
	check(json.Unmarshal([]byte(a.output), &a))
	return a
}

// measure runs a subcommand that builds and times. Its cache and stored runs lie
// in the lab's folder, so dir should be a subfolder. A --budget in args wins.
func (l lab) measure(dir, subcommand string, args ...string) answer {
	options := []string{subcommand, "--cache", l.cache(), "--results", l.results()}
	return optbench(dir, slices.Concat(options, l.budgetFlag(), args)...)
}

// compare times two commands in the lab's folder. `optbench time` has no rule
// for identical binaries, so it must measure.
func (l lab) compare(args ...string) answer {
	return optbench(l.dir, slices.Concat([]string{"time"}, l.budgetFlag(), args)...)
}

func (l lab) budgetFlag() []string {
	if l.budget == 0 {
		return nil
	}
	return []string{"--budget", l.budget.String()}
}

func (l lab) cache() string   { return filepath.Join(l.dir, "cache") }
func (l lab) results() string { return filepath.Join(l.dir, "results") }

// times gives the comparisons of time that have a verdict. For a program that
// times itself, those are of the time that it reports.
func (a answer) times() (list []comparison) {
	for _, c := range a.Comparisons {
		if c.Unit == results.Time && c.Verdict != "" {
			list = append(list, c)
		}
	}
	return list
}

// time gives the one comparison of time that the answer must have.
func (a answer) time() comparison {
	list := a.times()
	if len(list) != 1 {
		log.Fatalf("expected one comparison of time, got %+v", list)
	}
	return list[0]
}

// median gives the median of a cell's metric.
func (a answer) median(cell int, unit results.Unit) float64 {
	return a.Cells[cell].Metrics[unit].Median
}

type hyperfineResult struct{ Mean, Median float64 }

// hyperfine gives a result for each command in args, and the seconds that it all took.
func hyperfine(dir string, args ...string) (list []hyperfineResult, seconds float64) {
	c := run(dir, append([]string{"hyperfine", "--style", "none", "--export-json", "hyperfine.json"}, args...)...)
	var export struct{ Results []hyperfineResult }
	check(json.Unmarshal([]byte(read(dir, "hyperfine.json")), &export))
	return export.Results, c.seconds
}

// typicalSeconds gives the median time of a command that needs no shell.
func typicalSeconds(dir, command string) float64 {
	list, _ := hyperfine(dir, "-N", "--warmup", "2", "--runs", "15", command)
	return list[0].Median
}
