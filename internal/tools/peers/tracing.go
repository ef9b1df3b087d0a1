//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/stats"
)

// tracingCosts sets a whole run of each real project, with an empty cache and one
// round, against the same run without tracing. The two take turns to go first.
func tracingCosts(l lab) {
	for _, p := range projects {
		dir := filepath.Join(l.dir, p.name)
		p.unpack(filepath.Join(dir, "source"))
		write(dir, "matrix.yaml", fmt.Sprintf("flags: -O2\nworkloads: {%s: %s}\n", p.name, p.workload("source")))
		cold := func(tracing string) float64 {
			check(os.RemoveAll(l.cache()))
			return run(
				dir,
				"env",
				launch.TraceVariable+"="+tracing,
				"optbench",
				"run",
				"--rounds",
				"1",
				"--layouts",
				"1",
				"--cache",
				l.cache(),
				"--results",
				l.results(),
			).seconds
		}
		var plain, ratios []float64
		for i := range l.repeats(10) {
			order := []string{"on", "off"}
			seconds := map[string]float64{}
			for j := range order {
				tracing := order[(i+j)%len(order)]
				seconds[tracing] = cold(tracing)
			}
			plain, ratios = append(plain, seconds["off"]), append(ratios, seconds["on"]/seconds["off"])
		}
		fmt.Printf("%s: tracing adds %.1f%% to %.1f s (medians of %d pairs); target under 10%%\n",
			p.name, 100*(stats.Median(ratios, 0.5).Center-1), stats.Median(plain, 0.5).Center, len(ratios))
	}
}

// bulkyFolders gates a project of one file beside ignored data that nothing reads.
func bulkyFolders(l lab) {
	for _, data := range []struct {
		name, target string
		write        func(dir string)
	}{
		{"2 GB in one file", "under 2.5 GB written", func(dir string) {
			run(dir, "sh", "-c", "mkdir data; head -c 2000M /dev/urandom > data/large; sync")
		}},
		{"100,000 files", "20 s", func(dir string) {
			for i := range 100_000 {
				write(dir, fmt.Sprintf("data/%d/%d.dat", i/1000, i), fmt.Sprint(i))
			}
		}},
	} {
		dir := must(os.MkdirTemp(l.dir, "project"))
		const program = "#include <stdio.h>\n#include <unistd.h>\n" +
			"int main(void) { printf(\"took %f ms\\n\", 10.000 * (1 + getpid() * 7919L % 101 / 1e5)); }\n"
		write(dir, "main.c", program)
		write(dir, "Makefile", "app: main.c\n\t$(CC) main.c -o app\n")
		write(dir, ".gitignore", "data\n")
		write(dir, "matrix.yaml",
			"workloads: {app: {build: make, binary: app, metrics: {t: {pattern: 'took (\\S+) ms', unit: ms}}}}\n")
		base := commitAll(dir)
		data.write(dir)
		write(dir, "main.c", strings.Replace(program, "10.000", "10.001", 1))
		before := writtenByChildren()
		a := l.measure(dir, "gate", "--base", base)
		fmt.Printf("beside %s: the gate ends with %d in %.1f s, and writes %d MB; target %s\n",
			data.name, a.code, a.seconds, (writtenByChildren()-before)/1e6, data.target)
	}
}

// writtenByChildren gives the bytes that all processes which have ended have sent to disks.
func writtenByChildren() int64 {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage))
	return usage.Oublock * 512
}
