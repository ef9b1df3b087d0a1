//go:build linux

package launch

import (
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/optbench/optbench/internal/testenv"
)

func TestSamplesFollowForksThreadsAndExec(t *testing.T) {
	if err := CanSample(); err != nil {
		testenv.Lacks(t, "perf_event_open")
	}
	program := testenv.Compile(t, `
		#include <pthread.h>
		#include <time.h>
		#include <unistd.h>
		#include <sys/wait.h>
		static void *spin(void *unused) {
			for (struct timespec t = {0}; t.tv_nsec < 40000000 && !t.tv_sec; clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t))
				for (volatile int i = 0; i < 200000; i++) {}
			return unused;
		}
		int main(void) {
			pthread_t thread;
			if (!fork()) _exit(spin(0) != 0);
			pthread_create(&thread, 0, spin, 0);
			pthread_join(thread, 0);
			return wait(0) < 0;
		}`, "-pthread")
	spec := specOf(t, "sh", "-c", program+"; true")
	spec.SamplePeriod = 200 * time.Microsecond
	result, _ := run(t, spec)
	inside, stacks := 0, map[uint64]bool{}
	for _, s := range result.Profile.Samples {
		if slices.ContainsFunc(
			result.Profile.Spaces[s.Space],
			func(m Mapping) bool { return m.Path == program && s.PC-m.Start < m.Size },
		) {
			if inside++; len(s.Stack) > 0 {
				stacks[s.SP>>20] = true
			}
		}
	}
	// 80 ms make 400 samples. A busy host drops some ticks, and never adds any.
	if inside < 100 || inside > 600 || sampledRegisters != 0 && len(stacks) < 2 {
		t.Errorf(
			"%d of %d samples are in the program, on %d stacks; want about 400 on 2",
			inside,
			len(result.Profile.Samples),
			len(stacks),
		)
	}
}

func TestAThreadsClockLeavesOutItsWaitsForTheCPU(t *testing.T) {
	const thread, other = 7, 8
	clocks := threadClocks{}
	clocks.lap(thread, 1000)
	clocks.switched(thread, record{time: 1100, misc: unix.PERF_RECORD_MISC_SWITCH_OUT})
	clocks.switched(other, record{time: 1100})
	clocks.switched(thread, record{time: 9000})
	if first, second := clocks.lap(thread, 9500), clocks.lap(thread, 9700); first != 600 || second != 200 {
		t.Errorf("the laps are %d and %d ns, want 600 and 200", first, second)
	}
}
