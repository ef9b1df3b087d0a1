//go:build linux

package explain

import (
	"fmt"
	"math"

	"github.com/optbench/optbench/bench/build"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

var instructions = results.CounterUnit("instructions")

// A symptom is a counter that suggests a cause if it moved as the time did.
type symptom struct {
	units []results.Unit
	// cost is a generous guess at the seconds of one event. Events that could
	// not add up to a notable part of the difference suggest nothing.
	cost     float64
	suggests string
}

var symptoms = []symptom{
	{
		[]results.Unit{results.CounterUnit("branch-misses"), results.SimulatedBranchMisses},
		10e-9,
		"a change in how well branches are predicted, as when one becomes a conditional move",
	},
	{
		[]results.Unit{results.CounterUnit("cache-misses"), results.SimulatedCacheMisses},
		100e-9,
		"a change in waiting for memory",
	},
	{[]results.Unit{results.CounterUnit("L1-dcache-load-misses")}, 5e-9, "a change in the order or layout of data"},
	{
		[]results.Unit{results.CounterUnit("L1-icache-load-misses"), results.SimulatedCodeMisses},
		5e-9,
		"a change in how well the hot code fits the cache",
	},
	{
		[]results.Unit{results.CounterUnit("iTLB-load-misses")},
		20e-9,
		"a change in how many pages the hot code is spread over",
	},
	{
		[]results.Unit{results.CounterUnit("dTLB-load-misses")},
		20e-9,
		"a change in how many pages the hot data is spread over",
	},
	{[]results.Unit{results.PageFaults}, 2e-6, "a change in how much fresh memory is touched"},
	{[]results.Unit{results.SysTime}, 1, "a change in system calls or page faults"},
}

// infer says what the measurements suggest.
func (p *pair) infer() {
	if !p.differs() {
		return
	}
	variables := p.of.timed.Program.Variables.Differing(p.vs.timed.Program.Variables)
	if len(variables) > 0 && p.of.timed.Info.Image == p.vs.timed.Info.Image {
		p.suggest("The two builds are alike, so the cause is what the program runs with: %s.", compare.List(variables))
	} else if f, _ := p.culprit(); f != nil {
		p.inferFromCode(f)
	}
	if p.judged.WithinLayout {
		p.suggest("The difference is small enough for link order alone to explain; `--layouts 8` would tell.")
	}
	if p.waits() {
		p.suggest("CPU time moved much less than the time did, which suggests a change in how much runs in parallel, " +
			"or in waiting: for I/O, locks, sleeps, or a CPU that others are using.")
	}
	// Counters are of whole executions, which a self-timed program may fill with any amount of work.
	if !p.table.SelfTimed {
		p.inferFromCounters()
	}
}

func (p *pair) suggest(format string, args ...any) {
	p.Inferences = append(p.Inferences, fmt.Sprintf(format, args...))
}

func (p *pair) inferFromCode(culprit *results.FunctionTime) {
	name := culprit.Name
	switch d := p.decisionIn(culprit); {
	case p.edited(culprit) && p.sameCode[name]:
		p.suggest("Unless the edit to %s changed a constant, it is likely called a different number of times, "+
			"or gets other data.", name)
	case p.edited(culprit):
		p.suggest("The edit to %s is the likely cause.", name)
	case d != nil && (d.Only == p.of.variant) == (p.direction() == stats.Better):
		p.suggest("%s at %s is likely why %s is faster there.", gerund(d.Kind), d.Place, d.Only)
	case d != nil && d.Kind != results.InlinedCall:
		p.suggest("%s at %s likely costs %s more than it saves, as when a wide load must wait for a store "+
			"that it overlaps, or a loop is short.", gerund(d.Kind), d.Place, d.Only)
	case p.sameCode[name]:
		p.suggest("With the same instructions, %s is likely called a different number of times, gets other data, "+
			"or lies at a luckier address in one build.", name)
	}
	staged := build.HasStages(p.of.cell) || build.HasStages(p.vs.cell)
	if p.vs.sources.newer == nil && p.of.cell.Compiler == p.vs.cell.Compiler && !staged {
		p.suggest("`optbench bisect` with the same --of and --vs would find the flags, by measuring them.")
	}
}

func (p *pair) inferFromCounters() {
	difference := p.timedDifference()
	work := p.metric(instructions)
	if work.N == 0 {
		work = p.metric(results.SimulatedInstructions)
	}
	switch change := compare.Percent(work.Ratio.Center); {
	case work.N == 0 || work.Verdict == stats.Unresolved || p.waits():
	case math.Log(work.Ratio.Center)/math.Log(p.judged.Ratio.Center) >= 0.5:
		p.suggest("%s moved with the time (%s), which suggests that %s does %s work.",
			work.Name, change, p.of.variant, moreOrLess(difference))
	default:
		p.suggest("%s moved much less than the time, or against it (%s), which suggests stalls, "+
			"or costlier instructions, in the slower build.", work.Name, change)
	}
	for _, s := range symptoms {
		for _, unit := range s.units {
			if m := p.metric(unit); m.Verdict == p.direction() && (m.Of-m.Vs)*s.cost/difference >= notable {
				p.suggest("%s moved with the time, by enough to matter, which suggests %s.", m.Name, s.suggests)
				break
			}
		}
	}
}

func gerund(kind results.Optimisation) string {
	if kind == results.InlinedCall {
		return "Inlining"
	}
	return "Vectorising"
}

// waits reports whether the CPU time clearly changed by less than half as much as the time.
func (p *pair) waits() bool {
	if p.Sampling == nil || p.inCPUTime() {
		return false
	}
	cpu, half := p.Sampling.Total.Difference, p.clock.Vs/2
	if p.direction() == stats.Better {
		return cpu.Lo > half*(p.clock.Ratio.Hi-1)
	}
	return cpu.Hi < half*(p.clock.Ratio.Lo-1)
}
