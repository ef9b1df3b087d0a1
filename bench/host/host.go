//go:build linux

// Package host describes the machine, chooses CPUs on it, and keeps two runs
// from disturbing each other.
package host

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/optbench/optbench/results"
)

// A Machine is read through its /proc and /sys.
type Machine struct {
	// root is "/", except in tests and for a machine from [Copied].
	root string
	// Allowed holds the CPUs that we could use at the start.
	Allowed []int
}

// This returns the machine that we run on.
func This() (*Machine, error) {
	var set unix.CPUSet
	if err := unix.SchedGetaffinity(0, &set); err != nil {
		return nil, os.NewSyscallError("sched_getaffinity", err)
	}
	m := &Machine{root: "/"}
	for cpu := 0; len(m.Allowed) < set.Count(); cpu++ {
		if set.IsSet(cpu) {
			m.Allowed = append(m.Allowed, cpu)
		}
	}
	return m, nil
}

// read returns a file's text, or "" if there is none.
func (m *Machine) read(path string) string {
	text, _ := os.ReadFile(filepath.Join(m.root, path))
	return strings.TrimSpace(string(text))
}

const cpuRoot = "sys/devices/system/cpu/"

func (m *Machine) readCPU(cpu int, path string) string {
	return m.read(fmt.Sprintf("%scpu%d/%s", cpuRoot, cpu, path))
}

// Describe returns what a stored run says of the machine.
func (m *Machine) Describe() results.Host {
	return results.Host{
		Name: m.name(), Arch: runtime.GOARCH, CPU: m.model(), CPUs: len(m.Allowed),
		Kernel: m.read("proc/sys/kernel/osrelease"), Governor: cmp.Or(m.governor(), "unknown"),
	}
}

// name returns the name of the Slurm node, which need not be its host name. Outside Slurm it returns the host
// name.
func (m *Machine) name() string {
	return cmp.Or(os.Getenv("SLURMD_NODENAME"), m.read("proc/sys/kernel/hostname"))
}

func (m *Machine) model() string {
	fields := map[string]string{}
	for line := range strings.Lines(m.read("proc/cpuinfo")) {
		name, value, _ := strings.Cut(line, ":")
		fields[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	if part := fields["CPU part"]; part != "" {
		return fmt.Sprintf("Arm implementer %s part %s", fields["CPU implementer"], part)
	}
	return cmp.Or(fields["model name"], fields["cpu"], "unknown")
}

// governor returns the frequency governor of the allowed CPUs. It is "performance" only if all of them have that.
func (m *Machine) governor() (name string) {
	for _, cpu := range m.Allowed {
		name = m.readCPU(cpu, "cpufreq/scaling_governor")
		if name != "performance" {
			break
		}
	}
	return name
}
