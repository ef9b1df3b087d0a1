//go:build linux

package explain

import (
	"math"
	"slices"
	"strings"

	"github.com/optbench/optbench/results"
)

const (
	// A culprit has nearly all of a difference if its share reaches nearlyAll, and its interval lies above
	// leastLowerBound.
	nearlyAll, leastLowerBound = 0.9, 0.7
	// Two differences count as equal if neither is more than tolerance times the other.
	tolerance = 1.25
)

// A diagnosis draws conclusions from the evidence about two builds.
type diagnosis struct {
	timing *measurement
	of, vs *side
	edits  []results.SourceEdit
	// breakdown is nil if no functions are compared, and then decisions and code are empty.
	breakdown *breakdown
	decisions []results.Decision
	code      codeComparison
}

func (d *diagnosis) offCPU() bool { return d.breakdown != nil && d.breakdown.offCPU() }

// culprit describes the function that has the largest part of the difference. It returns nil if there is none.
func (d *diagnosis) culprit() *results.Culprit {
	b := d.breakdown
	if b == nil {
		return nil
	}
	f, share := b.leader()
	if f == nil {
		return nil
	}
	// Waiting and threads make the difference in CPU time unlike the difference in elapsed time.
	cpuPerElapsed := b.difference() / d.timing.clock.difference()
	c := &results.Culprit{
		FunctionTime: *f,
		NameHasPlace: b.profiles.ambiguous[bareName(f.Name)],
		Extent:       d.extent(f, share),
		Share:        share,
		ShareOfCPU:   cpuPerElapsed < 1/tolerance || cpuPerElapsed > tolerance,
		Loop:         b.hotLoop(f),
		Callee:       hotCallee(f),
		Code:         d.codeChange(f),
	}
	if c.Code == results.OptimisedDifferently {
		c.Decision = d.decisionIn(f)
	}
	return c
}

func (d *diagnosis) extent(f *results.FunctionTime, share float64) results.Extent {
	b := d.breakdown
	whole := b.difference()
	leastShare := min(f.Difference.Lo/whole, f.Difference.Hi/whole)
	switch {
	case len(d.timing.movedReadings()) > 1:
		return results.LargestOverNumbers
	case !b.inCPUTime():
		return results.LargestOfCPUTime
	case b.attributed()/whole > tolerance:
		return results.LargestOfOpposed
	case share >= nearlyAll && leastShare >= leastLowerBound:
		return results.NearlyAll
	case share >= nearlyAll:
		return results.LargestPart
	}
	return results.AboutShare
}

// hotCallee returns the library function that has at least half of a function's change, or "".
func hotCallee(f *results.FunctionTime) string {
	if len(f.Within) > 0 && (f.Within[0].Of-f.Within[0].Vs)/f.Difference.Center >= half {
		return f.Within[0].Name
	}
	return ""
}

func (d *diagnosis) codeChange(f *results.FunctionTime) results.CodeChange {
	isListed := d.code.assembly != nil && d.code.assembly.Function == f.Name
	switch {
	case strings.HasPrefix(f.Name, "["):
		return results.ForeignCode
	case d.edited(f) && d.code.same[f.Name]:
		return results.EditedToSameCode
	case d.edited(f):
		return results.SourceEdited
	case d.hasEdit(results.AddedFunction, f) && f.Vs == 0:
		return results.SourceAdded
	case d.decisionIn(f) != nil:
		return results.OptimisedDifferently
	case d.code.same[f.Name]:
		return results.SameCode
	case isListed && d.code.onlyCallerDiffers:
		return results.CallerDiffers
	case isListed:
		return results.CodeDiffers
	case f.Of == 0 || f.Vs == 0:
		return results.SampledInOne
	}
	return results.CodeNotCompared
}

// decisionIn returns a decision that could account for a function's change, or nil.
// It prefers vectorisation to inlining.
func (d *diagnosis) decisionIn(f *results.FunctionTime) *results.Decision {
	for _, each := range d.decisions {
		share := (each.Of - each.Vs) / f.Difference.Center
		if each.Kind != results.InlinedCall && each.Function == f.Name && share >= notable {
			return &each
		}
	}
	for _, each := range d.decisions {
		if each.Kind == results.InlinedCall && d.inliningMatters(each, f) {
			return &each
		}
	}
	return nil
}

func (d *diagnosis) inliningMatters(call results.Decision, f *results.FunctionTime) bool {
	if call.Callee != f.Name && call.Function != f.Name {
		return false
	}
	// The overhead of a call is little of the time of a function that loops.
	if d.breakdown.looping[call.Callee] {
		return false
	}
	// A rare call is little of the change.
	return max(call.Of, call.Vs) >= notable*math.Abs(f.Difference.Center)
}

// edited reports whether a function's source differs between two revisions.
func (d *diagnosis) edited(f *results.FunctionTime) bool {
	old := d.vs.sources
	if old.Newer == nil || f.File == "" {
		return false
	}
	for _, inBaseline := range d.vs.functions()[bareName(f.Name)] {
		if d.breakdown.profiles.function(&frame{function: inBaseline, own: true}).name == f.Name {
			before, now := old.Definition(inBaseline.Place), old.Newer.Definition(f.Place)
			return before != "" && now != "" && before != now
		}
	}
	return d.hasEdit(results.EditedFunction, f)
}

func (d *diagnosis) hasEdit(kind results.SourceEditKind, f *results.FunctionTime) bool {
	return slices.ContainsFunc(d.edits, func(e results.SourceEdit) bool { return e.Kind == kind && e.Place == f.Place })
}
