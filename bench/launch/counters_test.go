//go:build linux

package launch

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/optbench/optbench/internal/testenv"
)

// needEvent ends the test unless the event can be counted. Every kernel has the
// software events, so CI must count those; the others depend on the processor.
func needEvent(t *testing.T, name string) Event {
	t.Helper()
	event, err := ParseEvent(name, 0)
	if err != nil {
		t.Skipf("this machine has no %s: %v", name, err)
	}
	probed, err := event.Probe()
	if err != nil && event.Type == unix.PERF_TYPE_SOFTWARE {
		testenv.Lacks(t, "permission to count "+name)
	}
	if err != nil {
		t.Skipf("%s cannot be counted on this machine: %v", name, err)
	}
	return probed
}

// countBothWays counts the events of one program here and under perf stat.
func countBothWays(t *testing.T, names ...string) (ours, perfs []float64) {
	testenv.Need(t, "perf")
	spec := specOf(t, testenv.Compile(t, workers, "-pthread"))
	for _, name := range names {
		spec.Events = append(spec.Events, needEvent(t, name))
	}
	result, _ := run(t, spec)
	printed := testenv.Run(t, spec.Dir, "perf", "stat", "-x;", "-e", strings.Join(names, ","), spec.Args[0])
	for line := range strings.Lines(printed) {
		fields := strings.Split(line, ";")
		value, err := strconv.ParseFloat(fields[0], 64)
		if err != nil {
			t.Fatalf("perf stat printed %q", line)
		}
		if fields[1] == "msec" {
			value *= 1e6
		}
		perfs = append(perfs, value)
	}
	return result.Counts, perfs
}

func TestFaultsOfThreadsAndChildrenMatchPerfStat(t *testing.T) {
	ours, perfs := countBothWays(t, "page-faults", "task-clock")
	// Two executions differ by some faults, with their addresses and the page cache.
	// Missing a worker would cost 2,000.
	const tolerance = 200
	if ours[0] < 6000 || math.Abs(ours[0]-perfs[0]) > tolerance {
		t.Errorf("counted %v page faults; perf stat counted %v", ours[0], perfs[0])
	}
	if ours[1] < 140e6 {
		t.Errorf("three workers of 50 ms counted %v ns", ours[1])
	}
}

func TestTSCRateMatchesPerfStat(t *testing.T) {
	ours, perfs := countBothWays(t, "msr/tsc/", "task-clock")
	if our, perf := ours[0]/ours[1], perfs[0]/perfs[1]; !(math.Abs(our/perf-1) < 0.1) {
		t.Errorf("%v ticks per nanosecond; perf stat gives %v", our, perf)
	}
}

func TestAnEventThatCannotBeCountedIsNeverZero(t *testing.T) {
	absent := Event{Name: "absent", Type: unix.PERF_TYPE_SOFTWARE, Config: [3]uint64{999}}
	if _, err := absent.Probe(); err == nil {
		t.Error("the probe passed")
	}
	spec := specOf(t, "true")
	spec.Events = []Event{absent}
	if r, _ := run(t, spec); !math.IsNaN(r.Counts[0]) {
		t.Errorf("counted %v", r.Counts[0])
	}
}

func TestEventsAreEncodedAsSysfsDescribes(t *testing.T) {
	root := t.TempDir()
	testenv.Write(t, root, map[string]string{
		"cpu_core/type": "4\n", "cpu_core/cpus": "0-3\n", "cpu_atom/type": "10\n", "cpu_atom/cpus": "4-7\n",
		"cpu_core/format/event": "config:0-7,32-35\n", "cpu_core/format/umask": "config:8-15\n",
		"cpu_core/format/edge": "config:18\n", "cpu_core/format/ldlat": "config1:0-15\n",
		"cpu_core/events/mem-loads": "event=0xcd,umask=0x1,ldlat=3\n",
	})
	const (
		onAtom   = 10 << 32
		iTLBMiss = unix.PERF_COUNT_HW_CACHE_RESULT_MISS<<16 | unix.PERF_COUNT_HW_CACHE_ITLB
		hardware = unix.PERF_TYPE_HARDWARE
		software = unix.PERF_TYPE_SOFTWARE
	)
	for name, want := range map[string]Event{
		"instructions":     {Type: hardware, Config: [3]uint64{onAtom | unix.PERF_COUNT_HW_INSTRUCTIONS}},
		"ref-cycles":       {Type: hardware, Config: [3]uint64{onAtom | unix.PERF_COUNT_HW_REF_CPU_CYCLES}},
		"iTLB-load-misses": {Type: unix.PERF_TYPE_HW_CACHE, Config: [3]uint64{onAtom | iTLBMiss}},
		"major-faults:u":   {Type: software, Config: [3]uint64{unix.PERF_COUNT_SW_PAGE_FAULTS_MAJ}, UserOnly: true},
		"r20c4":            {Type: 10, Config: [3]uint64{0x20c4}},
	} {
		wantEvent(t, root, name, 5, want)
	}
	wantEvent(t, root, "mem-loads", 0, Event{Type: 4, Config: [3]uint64{0x1cd, 3}})
	const byTerms = "cpu_core/event=0x1c4,umask=0x20,edge/"
	wantEvent(t, root, byTerms, 0, Event{Type: 4, Config: [3]uint64{1<<32 | 1<<18 | 0x20c4}})
	for name, want := range map[string]string{
		"cylces":                `did you mean "cycles"`,
		"cpu_core/umask=0x100/": "8 bits",
		"cpu_core/nope/":        `no event or term "nope"`,
	} {
		if _, err := parseEvent(root, name, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %s", name, err, want)
		}
	}
	if _, err := parseEvent(root, "msr/tsc/", 0); !errors.Is(err, ErrNoPMU) {
		t.Errorf("an absent PMU: %v", err)
	}
}

func TestEventsTakeTurnsWhenCountersRunOut(t *testing.T) {
	sets := pack(make([]Event, 7), func(set []Event) bool { return len(set) <= 3 })
	if len(sets) != 3 || len(sets[0]) != 3 || len(sets[1]) != 3 || len(sets[2]) != 1 {
		t.Errorf("seven events on three counters: %v", sets)
	}
}
