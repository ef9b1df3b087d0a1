//go:build linux

package host

import (
	"slices"
	"strconv"

	"github.com/optbench/optbench/internal/cpulist"
)

// These ranks of Intel's slower cores lie below every capacity that the kernel reports.
const (
	efficiencyRank = -1
	lowPowerRank   = -2
)

// speed returns the rank of a CPU on a hybrid processor. A faster CPU has a higher rank.
func (m *Machine) speed(cpu int) int {
	isOf := func(pmu string) bool {
		cpus, _ := cpulist.Parse(m.read("sys/devices/" + pmu + "/cpus"))
		return slices.Contains(cpus, cpu)
	}
	// Intel's kinds of core have a PMU each, and have a capacity only since Linux 6.16.
	if isOf("cpu_atom") {
		return efficiencyRank
	}
	if m.read("sys/devices/cpu_core/cpus") != "" && !isOf("cpu_core") {
		// The CPU belongs to cpu_lowpower, or to a PMU that this code does not know.
		return lowPowerRank
	}
	capacity, _ := strconv.Atoi(m.readCPU(cpu, "cpu_capacity"))
	return capacity
}
