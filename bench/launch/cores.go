//go:build linux

package launch

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/optbench/optbench/internal/cpulist"
)

// ErrOtherCore marks an event that only another kind of core of a hybrid processor counts.
var ErrOtherCore = errors.New("only another kind of core counts it")

// corePMUs lists the folders of the PMUs that count cycles and instructions.
func corePMUs(root string) []string {
	intel, _ := filepath.Glob(filepath.Join(root, "cpu*"))
	arm, _ := filepath.Glob(filepath.Join(root, "armv*"))
	pmus := slices.Concat(intel, arm)
	// Whatever its name, a PMU with a file named cpus belongs to a core. Other PMUs name that file cpumask.
	listing, _ := filepath.Glob(filepath.Join(root, "*", "cpus"))
	for _, file := range listing {
		pmus = append(pmus, filepath.Dir(file))
	}
	slices.Sort(pmus)
	return slices.Compact(pmus)
}

// A core is a CPU, as far as its events go.
type core struct {
	cpu int
	// pmu is the folder of its own PMU, or empty if that is not known.
	pmu string
	// others holds the PMU folders of the other kinds of core, on a hybrid processor.
	others []string
}

func coreOf(root string, cpu int) core {
	c := core{cpu: cpu}
	pmus := corePMUs(root)
	if len(pmus) == 1 {
		c.pmu = pmus[0]
		return c
	}
	for _, dir := range pmus {
		cpus, _ := cpulist.Parse(readLine(dir, "cpus"))
		switch {
		case slices.Contains(cpus, cpu):
			c.pmu = dir
		case len(cpus) > 0:
			c.others = append(c.others, dir)
		}
	}
	return c
}

// hybridType is the type of the core's PMU where cores differ, and otherwise 0.
func (c core) hybridType() uint32 {
	if c.pmu == "" || len(c.others) == 0 {
		return 0
	}
	kind, _ := pmuType(c.pmu)
	return kind
}

// event assembles one of the core's own events from its terms.
func (c core) event(terms string) (Event, error) {
	e, err := pmuEvent(c.pmu, terms)
	if err == nil {
		return e, nil
	}
	for _, dir := range c.others {
		if _, errOther := pmuEvent(dir, terms); errOther == nil {
			return Event{}, c.countedElsewhere(dir)
		}
	}
	return Event{}, err
}

// countedElsewhere is the error for an event of another kind of core. The kernel would open it, and never run it.
func (c core) countedElsewhere(pmu string) error {
	return fmt.Errorf("%w: it is %s's, and CPU %d was chosen; pin the workload within CPUs %s",
		ErrOtherCore, filepath.Base(pmu), c.cpu, readLine(pmu, "cpus"))
}

// armEvents maps each generic event to the events of Arm's PMUv3 that the kernel uses for it, the preferred one
// first.
var armEvents = map[string][]string{
	"cycles":                  {"cpu_cycles"},
	"cpu-cycles":              {"cpu_cycles"},
	"instructions":            {"inst_retired"},
	"branches":                {"br_retired", "pc_write_retired"},
	"branch-instructions":     {"br_retired", "pc_write_retired"},
	"branch-misses":           {"br_mis_pred"},
	"bus-cycles":              {"bus_cycles"},
	"cache-references":        {"l1d_cache"},
	"cache-misses":            {"l1d_cache_refill"},
	"stalled-cycles-frontend": {"stall_frontend"},
	"stalled-cycles-backend":  {"stall_backend"},
	"L1-dcache-loads":         {"l1d_cache"},
	"L1-dcache-load-misses":   {"l1d_cache_refill"},
	"L1-icache-loads":         {"l1i_cache"},
	"L1-icache-load-misses":   {"l1i_cache_refill"},
	"dTLB-loads":              {"l1d_tlb"},
	"dTLB-load-misses":        {"l1d_tlb_refill"},
	"iTLB-loads":              {"l1i_tlb"},
	"iTLB-load-misses":        {"l1i_tlb_refill"},
	"branch-loads":            {"br_pred"},
	"branch-load-misses":      {"br_mis_pred"},
}

// native returns a generic event in the terms of the core's own PMU, or zero if the PMU does not list it.
//
// Before Linux 6.6, Arm's driver refuses a generic event that names a PMU. One that
// names none goes to whichever PMU comes first, which may be the other cluster's.
func (c core) native(generic string) NativeEvent {
	for _, name := range armEvents[generic] {
		if e, err := pmuEvent(c.pmu, name); err == nil {
			return NativeEvent{e.Type, e.Config}
		}
	}
	return NativeEvent{}
}
