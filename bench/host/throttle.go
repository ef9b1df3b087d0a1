//go:build linux

package host

import (
	"path"
	"slices"
	"strconv"
	"strings"
)

// Throttling counts the times that the host has held programs back.
type Throttling struct{ quota, heat int64 }

// Throttling reads the counts for this process's control groups and for cpus.
func (m *Machine) Throttling(cpus []int) (t Throttling) {
	for line := range strings.Lines(m.read("proc/self/cgroup")) {
		// A line is "ID:controllers:path". Version 2 of cgroups names no controllers.
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 {
			continue
		}
		controllers, group := fields[1], fields[2]
		if controllers == "" || slices.Contains(strings.Split(controllers, ","), "cpu") {
			t.quota += m.quotaPauses(controllers, group)
		}
	}
	for _, cpu := range cpus {
		t.heat += leadingNumber(m.readCPU(cpu, "thermal_throttle/core_throttle_count"))
		t.heat += leadingNumber(m.readCPU(cpu, "thermal_throttle/package_throttle_count"))
	}
	return t
}

// quotaPauses counts the pauses of a control group and of every group above it, since any of them may have a quota.
func (m *Machine) quotaPauses(controllers, group string) (pauses int64) {
	for {
		stat := m.read(path.Join("sys/fs/cgroup", controllers, group, "cpu.stat"))
		if _, count, found := strings.Cut(stat, "nr_throttled "); found {
			pauses += leadingNumber(count)
		}
		parent := path.Dir(group)
		if parent == group {
			return pauses
		}
		group = parent
	}
}

func leadingNumber(text string) int64 {
	digits, _, _ := strings.Cut(text, "\n")
	n, _ := strconv.ParseInt(digits, 10, 64)
	return n
}

// Since returns a message with the cause and the remedy of any throttling since an earlier reading, or "" if there
// was none.
func (t Throttling) Since(before Throttling) string {
	switch {
	case t.quota > before.quota:
		return "the container's CPU quota paused the program; raise or remove the quota"
	case t.heat > before.heat:
		return "the CPU was throttled for heat; cool it, or turn turbo off"
	}
	return ""
}
