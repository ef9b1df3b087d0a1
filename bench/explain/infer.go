//go:build linux

package explain

import (
	"github.com/optbench/optbench/bench/build"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// A symptom is a counter that suggests a cause if it moved as the time did.
type symptom struct {
	suggests results.InferenceKind
	// cost is a generous guess at the seconds that one event takes. Events that could not add up to a notable part
	// of the difference suggest nothing.
	cost float64
	// units holds the counter, and then its simulated counterpart if it has one.
	units []results.Unit
}

var symptoms = []symptom{
	{results.FromBranches, 10e-9, []results.Unit{results.CounterUnit("branch-misses"), results.SimulatedBranchMisses}},
	{results.FromMemory, 100e-9, []results.Unit{results.CounterUnit("cache-misses"), results.SimulatedCacheMisses}},
	{results.FromDataLayout, 5e-9, []results.Unit{results.CounterUnit("L1-dcache-load-misses")}},
	{
		results.FromCodeCache, 5e-9,
		[]results.Unit{results.CounterUnit("L1-icache-load-misses"), results.SimulatedCodeMisses},
	},
	{results.FromCodePages, 20e-9, []results.Unit{results.CounterUnit("iTLB-load-misses")}},
	{results.FromDataPages, 20e-9, []results.Unit{results.CounterUnit("dTLB-load-misses")}},
	{results.FromFreshMemory, 2e-6, []results.Unit{results.PageFaults}},
	{results.FromSystemTime, 1, []results.Unit{results.SysTime}},
}

// inferences returns what the evidence suggests.
func (d *diagnosis) inferences() (list []results.Inference) {
	if !d.timing.differs() {
		return nil
	}
	variables := d.of.timed.Program.Variables.Differing(d.vs.timed.Program.Variables)
	if len(variables) > 0 && d.of.timed.Info.Image == d.vs.timed.Info.Image {
		list = append(list, results.Inference{Kind: results.FromVariables, Variables: variables})
	} else if c := d.culprit(); c != nil {
		list = append(list, d.inferFromCode(&c.FunctionTime)...)
		if d.onlyFlagsDiffer() {
			list = append(list, results.Inference{Kind: results.TryBisect})
		}
	}
	if d.timing.judged.WithinLayout {
		list = append(list, results.Inference{Kind: results.FromLayout})
	}
	if d.offCPU() {
		list = append(list, results.Inference{Kind: results.FromWaiting})
	}
	// Counters cover whole executions, which a self-timed program may fill with any amount of work.
	if !d.timing.table.SelfTimed {
		list = append(list, d.inferFromInstructions()...)
		list = append(list, d.inferFromSymptoms()...)
	}
	return list
}

// inferFromCode returns at most one inference about the culprit's code.
func (d *diagnosis) inferFromCode(f *results.FunctionTime) []results.Inference {
	faster := d.vs.variant
	if d.timing.direction() == stats.Better {
		faster = d.of.variant
	}
	decision := d.decisionIn(f)
	switch {
	case d.edited(f) && d.code.same[f.Name]:
		return []results.Inference{{Kind: results.FromConstantOrUse}}
	case d.edited(f):
		return []results.Inference{{Kind: results.FromEdit}}
	case decision != nil && decision.Only == faster:
		return []results.Inference{{Kind: results.FromOptimisation, Decision: decision}}
	case decision != nil && decision.Kind != results.InlinedCall:
		return []results.Inference{{Kind: results.FromHarmfulOptimisation, Decision: decision}}
	case d.code.same[f.Name]:
		return []results.Inference{{Kind: results.FromUseOrAddress}}
	}
	return nil
}

// onlyFlagsDiffer reports whether both builds have the same source and compiler, and no stages.
func (d *diagnosis) onlyFlagsDiffer() bool {
	staged := build.HasStages(d.of.cell) || build.HasStages(d.vs.cell)
	return d.vs.sources.Newer == nil && d.of.cell.Compiler == d.vs.cell.Compiler && !staged
}

// inferFromInstructions says whether the slower build does more work, or does its work more slowly.
func (d *diagnosis) inferFromInstructions() []results.Inference {
	count, counted := d.timing.instructions()
	if !counted || count.Verdict == stats.Unresolved || d.offCPU() {
		return nil
	}
	if accountsFor(count.Ratio.Center, d.timing.judged.Ratio.Center) {
		return []results.Inference{{Kind: results.FromWork, Counter: count}}
	}
	return []results.Inference{{Kind: results.FromStalls, Counter: count}}
}

func (d *diagnosis) inferFromSymptoms() (list []results.Inference) {
	for _, s := range symptoms {
		for _, unit := range s.units {
			m := results.MetricOf(d.timing.metrics, unit)
			share := (m.Of - m.Vs) * s.cost / d.timing.clock.difference()
			if m.Verdict == d.timing.direction() && share >= notable {
				list = append(list, results.Inference{Kind: s.suggests, Counter: m})
				break
			}
		}
	}
	return list
}
