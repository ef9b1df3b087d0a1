//go:build linux

package host

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/optbench/optbench/internal/cpulist"
)

// Usable returns the CPUs to choose from: pin, or all allowed CPUs if pin is nil. It is an error if there are
// fewer than count.
func (m *Machine) Usable(pin []int, count int) ([]int, error) {
	if pin == nil {
		pin = m.Allowed
	}
	for _, cpu := range pin {
		if !slices.Contains(m.Allowed, cpu) {
			return nil, fmt.Errorf("pin: CPU %d is not among those allowed here (%s)", cpu, cpulist.Format(m.Allowed))
		}
	}
	if count > len(pin) {
		list := cpulist.Format(pin)
		return nil, fmt.Errorf("cpus: %d are asked for, and only %d may be used here (%s)", count, len(pin), list)
	}
	return pin, nil
}

// Busy waits for a short time, and returns the share of that time in which each CPU worked.
func (m *Machine) Busy(wait time.Duration) map[int]float64 {
	sample := func() map[int64]procfs.CPUStat {
		fs, _ := procfs.NewFS(filepath.Join(m.root, "proc"))
		stat, _ := fs.Stat()
		return stat.CPU
	}
	before := sample()
	time.Sleep(wait)
	busy := map[int]float64{}
	for cpu, now := range sample() {
		then := before[cpu]
		work := now.User + now.Nice + now.System + now.Steal - (then.User + then.Nice + then.System + then.Steal)
		idle := now.Idle + now.Iowait - (then.Idle + then.Iowait)
		if work > 0 {
			busy[int(cpu)] = work / (work + idle)
		}
	}
	return busy
}

// Choose picks count of the usable CPUs: fast cores before slow ones, idle
// before busy, one thread of each core before a second, and CPU 0, which takes
// most interrupts, last.
func (m *Machine) Choose(usable []int, count int, busy map[int]float64) []int {
	type candidate struct {
		cpu, speed int
		// thread counts the usable threads of the same core that are chosen before this CPU.
		thread int
		// load is the load of the core's busiest thread.
		load float64
	}
	var candidates []candidate
	for _, cpu := range usable {
		c := candidate{cpu: cpu, speed: m.speed(cpu), load: busy[cpu]}
		siblings, _ := cpulist.Parse(m.readCPU(cpu, "topology/thread_siblings_list"))
		for _, sibling := range siblings {
			c.load = max(c.load, busy[sibling])
			if sibling > cpu && slices.Contains(usable, sibling) {
				c.thread++
			}
		}
		candidates = append(candidates, c)
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		return cmp.Or(
			b.speed-a.speed,
			a.thread-b.thread,
			cmp.Compare(math.Round(a.load), math.Round(b.load)),
			b.cpu-a.cpu,
		)
	})
	var chosen []int
	for _, c := range candidates[:min(count, len(candidates))] {
		chosen = append(chosen, c.cpu)
	}
	slices.Sort(chosen)
	return chosen
}

// Vacate moves this process's threads off cpus, unless that would leave them no CPU. If cpus is empty, it lets
// them run anywhere again.
func (m *Machine) Vacate(cpus []int) {
	noneLeft := len(cpus) == len(m.Allowed)
	var set unix.CPUSet
	for _, cpu := range m.Allowed {
		if noneLeft || !slices.Contains(cpus, cpu) {
			set.Set(cpu)
		}
	}
	threads, _ := procfs.AllThreads(os.Getpid())
	for _, thread := range threads {
		// The thread may have ended.
		_ = unix.SchedSetaffinity(thread.PID, &set)
	}
}
