//go:build linux

package main

import (
	"context"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
)

// neighbour copies memory in bursts of about 0.7 s, 40% of the time.
const neighbour = `#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
static double now(void) { struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t); return t.tv_sec + t.tv_nsec / 1e9; }
char from[16 << 20], to[16 << 20];
int main(void) {
	for (;; usleep(2100000 * drand48()))
		for (double end = now() + 1.4 * drand48(); now() < end; from[0]++) memcpy(to, from, sizeof to);
}`

// onBothHosts calls measure on the quiet host, and again beside a bursty
// neighbour. It must pin its programs to cpu, or they could avoid the neighbour.
func onBothHosts(l lab, measure func(host, cpu string)) {
	cpu := strconv.Itoa(runtime.NumCPU() - 1)
	measure("on a quiet host", cpu)

	write(l.dir, "neighbour.c", neighbour)
	run(l.dir, "gcc", "neighbour.c", "-o", "neighbour")
	ctx, stop := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, "taskset", "-c", cpu, filepath.Join(l.dir, "neighbour"))
	// A trial that fails exits without returning here.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(cmd.Start())
	measure("with a bursty neighbour", cpu)
	stop()
	_ = cmd.Wait()
}
