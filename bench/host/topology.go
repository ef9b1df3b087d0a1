//go:build linux

package host

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/internal/cpulist"
)

// Copied returns the machine whose sys/devices/system/cpu has been copied beneath a folder.
// It serves for planning: nothing can be pinned to its CPUs.
func Copied(root string) (*Machine, error) {
	m := &Machine{root: root}
	online, err := cpulist.Parse(m.read(cpuRoot + "online"))
	if err != nil || len(online) == 0 {
		return nil, fmt.Errorf("%s does not list the CPUs of a host", filepath.Join(root, cpuRoot, "online"))
	}
	m.Allowed = online
	return m, nil
}

// A Core is a physical core, as seen from one of its hardware threads.
type Core struct {
	// CPU is that thread, and Threads lists them all.
	CPU     int
	Threads []int
	// Socket and Node are the kernel's numbers of its package and of its NUMA node.
	Socket, Node int
	// LastCache and SecondCache list the CPUs that share its last-level and its level 2 cache.
	LastCache, SecondCache string

	lastCacheSize string
	speed         int
}

// core reads the topology of a CPU. If the kernel does not list them, the socket, the node and the caches count as
// shared by all CPUs, and the core counts as the CPU's own.
func (m *Machine) core(cpu int) Core {
	c := Core{CPU: cpu, Threads: []int{cpu}, speed: m.speed(cpu)}
	if threads, _ := cpulist.Parse(m.readCPU(cpu, "topology/thread_siblings_list")); slices.Contains(threads, cpu) {
		c.Threads = threads
	}
	c.Socket, _ = strconv.Atoi(m.readCPU(cpu, "topology/physical_package_id"))
	if nodes, _ := filepath.Glob(filepath.Join(m.root, cpuRoot, fmt.Sprintf("cpu%d/node[0-9]*", cpu))); nodes != nil {
		c.Node, _ = strconv.Atoi(strings.TrimPrefix(filepath.Base(nodes[0]), "node"))
	}
	// The kernel lists a CPU's caches in order of level.
	for index := 0; ; index++ {
		cache := fmt.Sprintf("cache/index%d/", index)
		level := m.readCPU(cpu, cache+"level")
		if level == "" {
			return c
		}
		c.LastCache = m.readCPU(cpu, cache+"shared_cpu_list")
		c.lastCacheSize = m.readCPU(cpu, cache+"size")
		if level == "2" {
			c.SecondCache = c.LastCache
		}
	}
}

// isLike reports whether a program should run on c as it does on the best core. A capacity may be a tenth lower,
// because the kernel reports different capacities for cores of one design if some may be clocked higher.
func (c Core) isLike(best Core) bool {
	return c.lastCacheSize == best.lastCacheSize && c.speed >= best.speed-best.speed/10
}

// A domain is a set of cores that share something. The zero domain is the whole host.
type domain struct {
	socket, node           int
	lastCache, secondCache string
}

// domains returns the domains that the core lies in, each within the next: its level 2 cache, its last-level
// cache, its NUMA node, its socket and the host.
func (c Core) domains() [5]domain {
	return [...]domain{
		{c.Socket, c.Node, c.LastCache, c.SecondCache},
		{c.Socket, c.Node, c.LastCache, "all"},
		{c.Socket, c.Node, "all", "all"},
		{c.Socket, -1, "all", "all"},
		{},
	}
}
