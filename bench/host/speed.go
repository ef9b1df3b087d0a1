//go:build linux

package host

import (
	"slices"
	"strconv"

	"github.com/optbench/optbench/internal/cpulist"
)

// speed ranks a CPU among those of a hybrid processor, the fastest highest.
func (m *Machine) speed(cpu int) int {
	isOf := func(pmu string) bool {
		cpus, _ := cpulist.Parse(m.read("sys/devices/" + pmu + "/cpus"))
		return slices.Contains(cpus, cpu)
	}
	// Intel's kinds of core have a PMU each, and have a capacity only since Linux 6.16.
	if isOf("cpu_atom") {
		return -1
	}
	if m.read("sys/devices/cpu_core/cpus") != "" && !isOf("cpu_core") {
		// It is of cpu_lowpower, or of a kind that is yet to come.
		return -2
	}
	capacity, _ := strconv.Atoi(m.readCPU(cpu, "cpu_capacity"))
	return capacity
}
