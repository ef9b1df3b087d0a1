//go:build linux

package bench

import (
	"slices"
	"time"

	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/bench/race"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// laneCount returns how many of the experiment's tables a machine can measure at once, or 0 if only one.
func (e *Cells) laneCount(machine *host.Machine) int {
	var asked, tables int
	var usable []int
	for _, t := range e.tables {
		if t.measure.Lanes < 2 {
			continue
		}
		cpus, err := machine.Usable(t.measure.Pin, 0)
		if err != nil {
			continue
		}
		asked = max(asked, t.measure.Lanes)
		tables++
		usable = append(usable, cpus...)
		slices.Sort(usable)
		usable = slices.Compact(usable)
	}
	if tables < 2 {
		return 0
	}
	cores := len(machine.NewSeating(nil).Cores(usable))
	if cores < 2 {
		return 0
	}
	return min(asked, tables, cores)
}

// metrics lists the metrics that the question is about, each once.
func (q Question) metrics() (names []results.Metric) {
	for _, s := range slices.Concat(q.scopes(), q.baseScopes()) {
		names = append(names, s.Metric)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// A demand is what a table asks of the host's CPUs.
type demand struct {
	measure matrix.Measure
	// threads counts the program's busy threads. loadThreads does so for a server's load, and is otherwise 0.
	threads, loadThreads int
}

func (d demand) isServer() bool { return d.loadThreads > 0 }

// A placement is the CPUs of a table's program, and the CPUs of its load if it is a server.
type placement struct{ cpus, loadCPUs []int }

func (p placement) all() []int { return slices.Concat(p.cpus, p.loadCPUs) }

// alone places a table that has the host to itself. A server's load gets all the other CPUs, or else shares its own.
func (d demand) alone(machine *host.Machine, sample func() map[int]float64) placement {
	// [Experiment.Check] has already reported any error.
	usable, _ := machine.Usable(d.measure.Pin, d.measure.CPUs)
	count := d.measure.CPUs
	if count == 0 && d.isServer() {
		count = max(1, min(d.threads, len(usable)-1))
	} else if count == 0 {
		count = max(1, d.threads)
	}
	var busy map[int]float64
	if count < len(usable) {
		busy = sample()
	}
	p := placement{cpus: machine.Choose(usable, count, busy)}
	if d.isServer() {
		p.loadCPUs = slices.DeleteFunc(slices.Clone(usable), func(cpu int) bool { return slices.Contains(p.cpus, cpu) })
		if len(p.loadCPUs) == 0 {
			p.loadCPUs = p.cpus
		}
	}
	return p
}

// inLane takes a physical core for each thread of a table, and reports whether enough were
// free. A table that wants more cores than there are gets the CPUs that it would have alone.
func (d demand) inLane(machine *host.Machine, seating *host.Seating) (placement, bool) {
	usable, _ := machine.Usable(d.measure.Pin, d.measure.CPUs)
	cores := seating.Cores(usable)
	count := d.measure.CPUs
	if count == 0 {
		count = max(1, d.threads)
	}
	if count+d.loadThreads > len(cores) {
		p := d.alone(machine, func() map[int]float64 { return nil })
		return p, seating.Take(p.all())
	}
	cpus := seating.Find(cores, count+d.loadThreads)
	if cpus == nil {
		return placement{}, false
	}
	// The program gets the higher numbers, as it does alone.
	p := placement{cpus: cpus[d.loadThreads:]}
	if d.isServer() {
		p.loadCPUs = cpus[:d.loadThreads]
	}
	return p, seating.Take(cpus)
}

// busySample is how long the host is watched for other work before CPUs are chosen.
const busySample = 30 * time.Millisecond

// A coreAllocator assigns cores to the tables of a run. It implements [race.Host].
type coreAllocator struct {
	session   *Session
	seating   *host.Seating
	executors map[*race.LiveTable]*executor
	reserved  bool
}

// newLanes returns the lanes of a run whose tables have not been opened yet.
func newLanes(s *Session, count int, executors map[*race.LiveTable]*executor) *race.Lanes {
	seating := s.machine.NewSeating(s.machine.Busy(busySample))
	return &race.Lanes{Count: count, Host: &coreAllocator{session: s, seating: seating, executors: executors}}
}

func (a *coreAllocator) Assign(t *race.LiveTable) bool {
	e := a.executors[t]
	if !e.warm {
		// No contender is left, so nothing will run.
		return true
	}
	var free bool
	p := e.placement()
	if p.cpus == nil {
		p, free = e.demand.inLane(a.session.machine, a.seating)
	} else {
		free = a.seating.Take(p.all())
	}
	if free {
		e.settle(p)
		e.runner.confine(p.all())
		a.keepOff()
	}
	return free
}

func (a *coreAllocator) Release(t *race.LiveTable) {
	if e := a.executors[t]; e.warm {
		a.seating.Release(e.assigned.all())
		a.keepOff()
	}
}

func (a *coreAllocator) Reserve(reserved bool) {
	a.reserved = reserved
	if !reserved {
		a.session.machine.Vacate(nil)
		return
	}
	a.session.Builder.Close()
	a.keepOff()
}

// keepOff moves our own threads off the cores in use, while those are reserved.
func (a *coreAllocator) keepOff() {
	if a.reserved {
		a.session.machine.Vacate(a.seating.Reserved())
	}
}

// A PlannedLane is where a table would start.
type PlannedLane struct {
	Workload string
	// Cores holds the program's cores, and Load holds the cores of a server's load.
	Cores, Load []host.Core
}

// A LanePlan is how an experiment would share a machine.
type LanePlan struct {
	// Count is the number of lanes, or 0 if there is one.
	Count int
	// First holds the tables that would start at once. Later counts the tables that would
	// wait for cores, and Alone counts the tables that must be measured alone.
	First        []PlannedLane
	Later, Alone int
}

// WantsLanes reports whether any table may be measured in company.
func (e *Cells) WantsLanes() bool {
	return slices.ContainsFunc(e.tables, func(t *table) bool { return t.measure.Lanes > 1 })
}

// PlanLanes places the first tables on a machine. Only a warm-up tells how
// many threads a program has, so it takes each to have one, unless cpus is set.
func (e *Cells) PlanLanes(machine *host.Machine) (LanePlan, error) {
	plan := LanePlan{Count: e.laneCount(machine)}
	seating := machine.NewSeating(nil)
	most := plan.Count
	coresOf := func(cpus []int) (cores []host.Core) {
		for _, cpu := range cpus {
			cores = append(cores, seating.Core(cpu))
		}
		return cores
	}
	for _, t := range e.tables {
		if _, err := machine.Usable(t.measure.Pin, t.measure.CPUs); err != nil {
			return plan, err
		}
		if plan.Count == 0 || t.measure.Lanes < 2 {
			plan.Alone++
			continue
		}
		d := demand{measure: t.measure, threads: 1}
		if t.workload.Serve != nil {
			d.loadThreads = 1
		}
		if len(plan.First) < min(most, t.measure.Lanes) {
			if p, free := d.inLane(machine, seating); free {
				plan.First = append(plan.First, PlannedLane{t.row.Name, coresOf(p.cpus), coresOf(p.loadCPUs)})
				most = min(most, t.measure.Lanes)
				continue
			}
		}
		plan.Later++
	}
	return plan, nil
}
