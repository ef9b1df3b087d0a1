//go:build linux

package host

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/optbench/optbench/internal/testenv"
)

// hybrid has two fast cores of two threads (0-1, 2-3) and two slow ones.
func hybrid(t *testing.T, files map[string]string) *Machine {
	m := &Machine{root: t.TempDir(), Allowed: []int{0, 1, 2, 3, 4, 5}}
	testenv.Write(t, m.root, files)
	testenv.Write(t, m.root, map[string]string{"sys/devices/cpu_atom/cpus": "4-5\n"})
	for cpu, siblings := range []string{"0-1", "0-1", "2-3", "2-3", "4", "5"} {
		testenv.Write(
			t,
			m.root,
			map[string]string{fmt.Sprintf("%scpu%d/topology/thread_siblings_list", cpuRoot, cpu): siblings},
		)
	}
	return m
}

func TestCPUsAreChosenFastIdleAndOnePerCore(t *testing.T) {
	m := hybrid(t, nil)
	for _, test := range []struct {
		usable []int
		count  int
		busy   map[int]float64
		want   []int
	}{
		{m.Allowed, 1, nil, []int{3}},
		{m.Allowed, 2, nil, []int{1, 3}},
		{m.Allowed, 1, map[int]float64{2: 1}, []int{1}},
		{[]int{0, 4}, 1, nil, []int{0}},
		{[]int{0, 4}, 9, nil, []int{0, 4}},
	} {
		if got := m.Choose(test.usable, test.count, test.busy); !slices.Equal(got, test.want) {
			t.Errorf("%+v: chose %v", test, got)
		}
	}
}

func TestEachNoisySettingHasARemedy(t *testing.T) {
	for _, noisy := range []bool{true, false} {
		pick := func(bad, good string) string { return map[bool]string{true: bad, false: good}[noisy] }
		files := map[string]string{
			cpuRoot + "intel_pstate/no_turbo": pick("0", "1"),
			cpuRoot + "smt/active":            pick("1", "0"),
		}
		for cpu := range 6 {
			files[fmt.Sprintf("%scpu%d/cpufreq/scaling_governor", cpuRoot, cpu)] = "performance"
		}
		files[cpuRoot+"cpu2/cpufreq/scaling_governor"] = pick("powersave", "performance")
		busy := map[int]float64{}
		if noisy {
			busy = map[int]float64{0: 1, 1: 1}
		}
		for i, f := range hybrid(t, files).Examine(busy)[1:] {
			if want := []string{"cpupower", "no_turbo", "smt/control", "--pin"}[i]; strings.Contains(
				f.Remedy,
				want,
			) != noisy {
				t.Errorf("noisy %v: %+v", noisy, f)
			}
		}
	}
}

func TestMeasuringExcludesEverythingAndBuildingOnlyMeasuring(t *testing.T) {
	t.Setenv(LockVariable, filepath.Join(t.TempDir(), "lock"))
	for _, first := range []Activity{Building, Measuring} {
		for _, second := range []Activity{Building, Measuring} {
			unlock, err := Lock(t.Context(), first, func(string) { t.Error("waited for nobody") })
			if err != nil {
				t.Fatal(err)
			}
			ctx, giveUp := context.WithCancel(t.Context())
			unlockSecond, err := Lock(ctx, second, func(string) { giveUp() })
			if waited := errors.Is(err, context.Canceled); waited != (first == Measuring || second == Measuring) {
				t.Errorf("activity %d after %d: %v", second, first, err)
			}
			if err == nil {
				unlockSecond()
			}
			giveUp()
			unlock()
		}
	}
}

func TestThrottlingIsSeenAtAnyLevelOfTheControlGroup(t *testing.T) {
	const stat, heat = "sys/fs/cgroup/jobs/cpu.stat", cpuRoot + "cpu1/thermal_throttle/core_throttle_count"
	m := hybrid(
		t,
		map[string]string{
			"proc/self/cgroup": "0::/jobs/ours\n",
			stat:               "nr_throttled 4\nthrottled_usec 9\n",
			heat:               "1\n",
		},
	)
	for _, change := range []struct{ file, text, want string }{
		{heat, "2\n", "heat"},
		{stat, "nr_throttled 5\nthrottled_usec 9\n", "quota"},
	} {
		before := m.Throttling([]int{1})
		if got := m.Throttling([]int{1}).Since(before); got != "" {
			t.Errorf("nothing changed: %s", got)
		}
		testenv.Write(t, m.root, map[string]string{change.file: change.text})
		if got := m.Throttling([]int{1}).Since(before); !strings.Contains(got, change.want) {
			t.Errorf("got %q, want %s", got, change.want)
		}
	}
}

func TestLowPowerCoresAreChosenLast(t *testing.T) {
	// This is how Arrow Lake-H looks before Linux 6.16, which gives no core a capacity.
	m := &Machine{root: t.TempDir()}
	testenv.Write(t, m.root, map[string]string{
		"sys/devices/cpu_core/cpus":     "0-1\n",
		"sys/devices/cpu_atom/cpus":     "2-3\n",
		"sys/devices/cpu_lowpower/cpus": "4-5\n",
	})
	for count, want := range [][]int{1: {1}, 2: {0, 1}, 3: {0, 1, 3}, 4: {0, 1, 2, 3}} {
		if got := m.Choose([]int{0, 1, 2, 3, 4, 5}, count, nil); !slices.Equal(got, want) {
			t.Errorf("%d CPUs: got %v, want %v", count, got, want)
		}
	}
}
