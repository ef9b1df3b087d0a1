//go:build linux

package host

import (
	"fmt"
	"slices"
	"testing"

	"github.com/optbench/optbench/internal/testenv"
)

// twoSockets has 64 cores, whose threads are n and n+64. Each eight share a level 3 cache, and each 32 a socket.
func twoSockets(t *testing.T) *Machine {
	files := map[string]string{cpuRoot + "online": "0-127\n"}
	for cpu := range 128 {
		core, dir := cpu%64, fmt.Sprintf("%scpu%d/", cpuRoot, cpu)
		first := core / 8 * 8
		files[dir+"topology/thread_siblings_list"] = fmt.Sprintf("%d,%d\n", core, core+64)
		files[dir+"topology/physical_package_id"] = fmt.Sprintln(core / 32)
		files[dir+"cache/index0/level"] = "3\n"
		files[dir+"cache/index0/shared_cpu_list"] = fmt.Sprintf("%d-%d,%d-%d\n", first, first+7, first+64, first+71)
	}
	root := t.TempDir()
	testenv.Write(t, root, files)
	m, err := Copied(root)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// seat takes cores for a workload, and gives their CPUs.
func seat(t *testing.T, s *Seating, usable []int, count int) []int {
	t.Helper()
	cpus := s.Find(s.Cores(usable), count)
	if cpus != nil && !s.Take(cpus) {
		t.Fatalf("%v were found, and are not free", cpus)
	}
	return cpus
}

// spanned counts the groups of so many cores that some CPUs lie in.
func spanned(cpus []int, cores int) int {
	groups := map[int]bool{}
	for _, cpu := range cpus {
		groups[cpu%64/cores] = true
	}
	return len(groups)
}

func TestSeatingOnTwoSockets(t *testing.T) {
	m := twoSockets(t)
	t.Run("workloads lie apart, and never share a core", func(t *testing.T) {
		s := m.NewSeating(nil)
		var all []int
		for n := 1; n <= 64; n++ {
			all = append(all, seat(t, s, m.Allowed, 1)...)
			if spanned(all, 1) != n || spanned(all, 8) != min(n, 8) || spanned(all, 32) != min(n, 2) {
				t.Fatalf("%d workloads are on %v", n, all)
			}
			if reserved := len(s.Reserved()); n < 64 && reserved != 2*n || n == 64 && reserved != 64 {
				t.Errorf("%d workloads reserve %d CPUs", n, reserved)
			}
		}
		if cpus := seat(t, s, m.Allowed, 1); cpus != nil || all[63] != 64 || s.Take([]int{0}) {
			t.Errorf("a full host gave %v, after %v", cpus, all)
		}
		s.Release(all[9:10])
		if cpus := seat(t, s, m.Allowed, 1); !slices.Equal(cpus, all[9:10]) {
			t.Errorf("%v was freed, and %v found", all[9], cpus)
		}
	})
	t.Run("the cores of one workload lie together", func(t *testing.T) {
		for _, c := range []struct{ count, caches, sockets int }{{4, 1, 1}, {8, 1, 1}, {16, 2, 1}, {40, 5, 2}} {
			cpus := seat(t, m.NewSeating(nil), m.Allowed, c.count)
			if spanned(cpus, 1) != c.count || spanned(cpus, 8) != c.caches || spanned(cpus, 32) != c.sockets {
				t.Errorf("%d threads are on %v", c.count, cpus)
			}
		}
	})
	t.Run("a workload waits for a whole cache rather than span two", func(t *testing.T) {
		s := m.NewSeating(nil)
		for range 8 {
			seat(t, s, m.Allowed, 1)
		}
		if cpus := seat(t, s, m.Allowed, 8); cpus != nil {
			t.Errorf("it got %v", cpus)
		}
	})
	t.Run("pins and other work are respected", func(t *testing.T) {
		s := m.NewSeating(map[int]float64{69: 1})
		for _, want := range [][]int{{68}, {5}, nil} {
			if cpus := seat(t, s, []int{4, 5, 68}, 1); !slices.Equal(cpus, want) {
				t.Errorf("got %v, want %v", cpus, want)
			}
		}
	})
}

func TestLanesUseOnlyTheKindOfCoreThatOneWorkloadWouldGet(t *testing.T) {
	cache := func(cpu int, name string) string { return fmt.Sprintf("%scpu%d/cache/index0/%s", cpuRoot, cpu, name) }
	for name, c := range map[string]struct {
		files map[string]string
		want  []int
	}{
		"efficiency cores": {nil, []int{1, 3}},
		"a smaller cache": {
			map[string]string{
				cache(1, "level"): "3", cache(1, "size"): "32M",
				cache(3, "level"): "3", cache(3, "size"): "96M",
			},
			[]int{3},
		},
		"a slightly lower clock": {
			map[string]string{cpuRoot + "cpu1/cpu_capacity": "1000", cpuRoot + "cpu3/cpu_capacity": "1024"},
			[]int{1, 3},
		},
	} {
		m := hybrid(t, c.files)
		if got := cpusOf(m.NewSeating(nil).Cores(m.Allowed)); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
