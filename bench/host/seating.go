//go:build linux

package host

import (
	"cmp"
	"maps"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"
)

// A Seating divides a machine's physical cores among workloads that run at once. A workload takes a core with all
// of its hardware threads, and runs on one of them.
type Seating struct {
	machine *Machine
	busy    map[int]float64
	// cores caches the topology of each CPU.
	cores map[int]Core
	// taken holds the cores that are in use, by each of their threads.
	taken map[int]Core
}

// NewSeating returns a seating in which all cores are free. Busy is a result of [Machine.Busy], or nil.
func (m *Machine) NewSeating(busy map[int]float64) *Seating {
	return &Seating{machine: m, busy: busy, cores: map[int]Core{}, taken: map[int]Core{}}
}

// Core returns the physical core of a CPU.
func (s *Seating) Core(cpu int) Core {
	c, known := s.cores[cpu]
	if !known {
		c = s.machine.core(cpu)
		s.cores[cpu] = c
	}
	return c
}

// Cores lists the cores of some usable CPUs, each by its last usable thread. It leaves out the cores that differ
// from the core which a single workload would get, such as efficiency cores, since they would give other ratios.
func (s *Seating) Cores(usable []int) (cores []Core) {
	best := s.Core(s.machine.Choose(usable, 1, nil)[0])
	for _, cpu := range usable {
		c := s.Core(cpu)
		later := func(thread int) bool { return thread > cpu && slices.Contains(usable, thread) }
		if c.isLike(best) && !slices.ContainsFunc(c.Threads, later) {
			cores = append(cores, c)
		}
	}
	return cores
}

// Find returns one CPU on each of count free cores, or nil if there are none yet.
//
// The cores of one workload lie together: under one last-level cache if any is large enough, or else
// in one NUMA node, or in one socket. Different workloads lie apart, so that they share as little as can be.
func (s *Seating) Find(cores []Core, count int) []int {
	// Level 0 stands for the level 2 caches, and a workload need not stay within one.
	level := 1
	for level < len(Core{}.domains())-1 && !fits(groupBy(cores, level), count) {
		level++
	}
	crowds := s.crowds()
	free := slices.DeleteFunc(slices.Clone(cores), func(c Core) bool { return !s.isFree(c.CPU) })
	slices.SortFunc(free, func(a, b Core) int { return s.compare(a, b, crowds) })
	groups := groupBy(free, level)
	for _, first := range free {
		if group := groups[first.domains()[level]]; len(group) >= count {
			return cpusOf(group[:count])
		}
	}
	return nil
}

func cpusOf(cores []Core) (cpus []int) {
	for _, c := range cores {
		cpus = append(cpus, c.CPU)
	}
	slices.Sort(cpus)
	return cpus
}

// groupBy groups cores by their domain at a level, and keeps their order within each group.
func groupBy(cores []Core, level int) map[domain][]Core {
	groups := map[domain][]Core{}
	for _, c := range cores {
		d := c.domains()[level]
		groups[d] = append(groups[d], c)
	}
	return groups
}

// fits reports whether any group has at least count cores.
func fits(groups map[domain][]Core, count int) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(groups)), func(g []Core) bool { return len(g) >= count })
}

// crowds counts the cores in use in each domain.
func (s *Seating) crowds() map[domain]int {
	crowds := map[domain]int{}
	for cpu, c := range s.taken {
		if cpu == c.Threads[0] {
			for _, d := range c.domains() {
				crowds[d]++
			}
		}
	}
	return crowds
}

// compare orders two free cores, the better first. A core without other work is better. Next, a core is better if
// fewer cores in use share its domains, from the smallest domain to the largest. The higher number wins a tie,
// because CPU 0 takes most interrupts.
func (s *Seating) compare(a, b Core, crowds map[domain]int) int {
	order := cmp.Compare(s.load(a), s.load(b))
	theirs := b.domains()
	for level, ours := range a.domains() {
		order = cmp.Or(order, crowds[ours]-crowds[theirs[level]])
	}
	return cmp.Or(order, b.CPU-a.CPU)
}

// load is 1 if other work keeps any thread of a core busy, and otherwise 0.
func (s *Seating) load(c Core) (load float64) {
	for _, thread := range c.Threads {
		load = max(load, math.Round(s.busy[thread]))
	}
	return load
}

func (s *Seating) isFree(cpu int) bool {
	_, taken := s.taken[cpu]
	return !taken
}

// Take takes the cores of some CPUs if all of them are free, and reports whether they were.
func (s *Seating) Take(cpus []int) bool {
	if slices.ContainsFunc(cpus, func(cpu int) bool { return !s.isFree(cpu) }) {
		return false
	}
	for _, cpu := range cpus {
		c := s.Core(cpu)
		for _, thread := range c.Threads {
			s.taken[thread] = c
		}
	}
	return true
}

// Release frees the cores of some CPUs.
func (s *Seating) Release(cpus []int) {
	for _, cpu := range cpus {
		for _, thread := range s.Core(cpu).Threads {
			delete(s.taken, thread)
		}
	}
}

// Reserved lists the CPUs that other work should leave: all threads of the cores in use.
// If that would leave no CPU, it lists only the threads that the workloads run on.
func (s *Seating) Reserved() (cpus []int) {
	spare := slices.ContainsFunc(s.machine.Allowed, s.isFree)
	for _, cpu := range s.machine.Allowed {
		if c, taken := s.taken[cpu]; taken && (spare || c.CPU == cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

// StayOn gives the calling goroutine a thread of its own for the rest of its
// life, and moves that thread to some CPUs until the next [Machine.Vacate].
func StayOn(cpus []int) {
	runtime.LockOSThread()
	var set unix.CPUSet
	for _, cpu := range cpus {
		set.Set(cpu)
	}
	// If a CPU cannot be used, the execution on it fails too, and reports the error.
	_ = unix.SchedSetaffinity(0, &set)
}
