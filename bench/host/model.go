//go:build linux

package host

import (
	"slices"
	"strings"
	"sync"
)

// modelFields are the lines of /proc/cpuinfo that -march=native could depend
// on, for x86, Arm, POWER, RISC-V and s390.
var modelFields = []string{
	"vendor_id", "cpu family", "model", "model name", "stepping", "cache size", "flags",
	"CPU implementer", "CPU architecture", "CPU variant", "CPU part", "CPU revision", "Features",
	"cpu", "isa", "uarch", "features", "facilities",
}

// CPUModel returns a text that differs between hosts whose processors differ in model or features. The model's
// name alone is not enough, because a hypervisor may report one name for many processors.
func CPUModel() string { return thisModel() }

var thisModel = sync.OnceValue((&Machine{root: "/"}).fullModel)

func (m *Machine) fullModel() string {
	var lines []string
	for line := range strings.Lines(m.read("proc/cpuinfo")) {
		name, _, _ := strings.Cut(line, ":")
		if slices.Contains(modelFields, strings.TrimSpace(name)) {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	if lines == nil {
		// The processor is unknown. The host's name keeps its builds from being used on any other host.
		return m.name()
	}
	slices.Sort(lines)
	return strings.Join(slices.Compact(lines), "\n")
}
