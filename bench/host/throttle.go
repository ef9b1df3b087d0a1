//go:build linux

package host

import (
	"path"
	"strconv"
	"strings"
)

// Throttling counts the times that the host has held programs back.
type Throttling struct{ quota, heat int64 }

// Throttling reads the counts for our control group and for cpus.
func (m *Machine) Throttling(cpus []int) (t Throttling) {
	for line := range strings.Lines(m.read("proc/self/cgroup")) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 || fields[1] != "" && !strings.Contains(","+fields[1]+",", ",cpu,") {
			continue
		}
		// A quota may be set at any level above us.
		for group, done := fields[2], false; !done; group, done = path.Dir(group), group == "/" || group == "." {
			if _, rest, ok := strings.Cut(
				m.read(path.Join("sys/fs/cgroup", fields[1], group, "cpu.stat")),
				"nr_throttled ",
			); ok {
				t.quota += leadingNumber(rest)
			}
		}
	}
	for _, cpu := range cpus {
		t.heat += leadingNumber(
			m.readCPU(cpu, "thermal_throttle/core_throttle_count"),
		) + leadingNumber(
			m.readCPU(cpu, "thermal_throttle/package_throttle_count"),
		)
	}
	return t
}

func leadingNumber(text string) int64 {
	digits, _, _ := strings.Cut(text, "\n")
	n, _ := strconv.ParseInt(digits, 10, 64)
	return n
}

// Since says what has throttled since an earlier reading, with the remedy, or "".
func (t Throttling) Since(before Throttling) string {
	switch {
	case t.quota > before.quota:
		return "the container's CPU quota paused the program; raise or remove the quota"
	case t.heat > before.heat:
		return "the CPU was throttled for heat; cool it, or turn turbo off"
	}
	return ""
}
