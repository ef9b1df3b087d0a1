//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/optbench/optbench/results"
)

// firstRounds times a run whose builds are all cached, from its start until its first round is stored.
func firstRounds(l lab) {
	for _, p := range []project{lua, lz4} {
		dir := filepath.Join(l.dir, p.name)
		p.unpack(filepath.Join(dir, "source"))
		write(dir, "matrix.yaml", fmt.Sprintf("flags: [-O2, -O1]\nworkloads: {%s: %s}\n", p.name, p.workload("source")))
		l.measure(dir, "run", "--rounds", "1")
		var wall, cpu []float64
		for i := range l.repeats(3) {
			elapsed, used := untilFirstRound(dir, l.cache(), filepath.Join(l.results(), fmt.Sprint(p.name, i)))
			wall, cpu = append(wall, elapsed.Seconds()), append(cpu, used.Seconds())
		}
		const format = "%s, 2 cached cells: the first round ends after %.2f s (%.2f s of CPU); target 1 s\n"
		fmt.Printf(format, p.name, median(wall), median(cpu))
	}
}

// untilFirstRound starts a run with the default settings, and interrupts it once it has stored a round.
func untilFirstRound(dir, cache, stored string) (wall, cpu time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "optbench", "run", "--cache", cache, "--results", stored)
	cmd.Dir = dir
	start := time.Now()
	check(cmd.Start())
	for !hasRound(stored) {
		if ctx.Err() != nil {
			check(fmt.Errorf("the run in %s stored no round", dir))
		}
		time.Sleep(10 * time.Millisecond)
	}
	wall = time.Since(start)
	check(cmd.Process.Signal(os.Interrupt))
	// An interrupted run exits with an error.
	_ = cmd.Wait()
	return wall, cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

func hasRound(stored string) bool {
	path, err := results.Latest(stored)
	return err == nil && bytes.Contains(must(os.ReadFile(path)), []byte("\n# round {"))
}
