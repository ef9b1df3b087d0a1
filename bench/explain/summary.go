//go:build linux

package explain

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// summarise writes the three sentences. They hold only what was measured.
func (p *pair) summarise() {
	switch {
	case p.Identical:
		p.Summary = []string{
			fmt.Sprintf("%s and %s do not differ in time on %s.", p.of.variant, p.vs.variant, p.Workload),
			"Both load the same code and data.", p.besidesTime("There is no difference to explain."),
		}
	case p.direction() == stats.Same:
		p.Summary = []string{
			fmt.Sprintf("%s and %s do not differ in %s on %s by more than the margin of %.6g%% (%s).",
				p.of.variant, p.vs.variant, p.Metrics[0].Name, p.Workload, 100*p.Plan.Margin, p.interval()),
			p.movedAnyway(), p.besidesTime("There is no difference to explain."),
		}
	case !p.differs():
		p.Summary = []string{
			fmt.Sprintf(
				"Whether %s and %s differ in %s on %s is unresolved (%s).",
				p.of.variant,
				p.vs.variant,
				p.Metrics[0].Name,
				p.Workload,
				p.interval(),
			),
			p.movedAnyway(),
			p.besidesTime(
				"No cause is named, since no difference is established; more rounds or a quieter host may find one.",
			),
		}
	default:
		p.Summary = []string{p.howMuch(), p.where(), p.whatChanged()}
	}
}

// besidesTime tells of the sizes and memory that moved, for which a gate fails too.
func (p *pair) besidesTime(otherwise string) string {
	var changes []string
	for _, unit := range []results.Unit{results.TextSize, results.FileSize, results.PeakRSS} {
		if m := p.metric(unit); moved(m.Verdict) && math.Abs(m.Ratio.Center-1) >= slightest {
			changes = append(changes, m.Name+" ("+compare.Percent(m.Ratio.Center)+")")
		}
	}
	if changes == nil {
		return otherwise
	}
	return "They do differ in " + strings.Join(changes, " and ") + "."
}

// slightest is the least change of size that is worth a sentence.
const slightest = 0.005

func (p *pair) interval() string {
	ratio := p.judged.Ratio
	if !ratio.Bounded() {
		return "too few rounds for an interval"
	}
	return compare.Percent(ratio.Lo) + " to " + compare.Percent(ratio.Hi)
}

func (p *pair) howMuch() string {
	m := p.Metrics[0]
	if p.table.SelfTimed {
		return fmt.Sprintf(
			"%s is %s than %s on %s: %s changes by %s (%s).",
			p.of.variant,
			m.Verdict,
			p.vs.variant,
			p.Workload,
			m.Name,
			compare.Percent(m.Ratio.Center),
			p.interval(),
		)
	}
	return fmt.Sprintf(
		"%s takes %.1f%% %s time than %s on %s (%s).",
		p.of.variant,
		100*math.Abs(m.Ratio.Center-1),
		moreOrLess(m.Ratio.Center-1),
		p.vs.variant,
		p.Workload,
		p.interval(),
	)
}

func moreOrLess(difference float64) string {
	if difference > 0 {
		return "more"
	}
	return "less"
}

func (p *pair) movedAnyway() string {
	switch {
	case p.Sampling == nil:
		return "There are no samples to compare functions by."
	case !moved(p.Functions[0].Verdict) || p.Functions[0].Name == rest:
		return "No function's time clearly changed."
	}
	return fmt.Sprintf(
		"Of the functions, %s clearly takes %s time in %s.",
		p.Functions[0].Name,
		moreOrLess(p.Functions[0].Difference.Center),
		p.of.variant,
	)
}

// culprit gives the function that clearly has most of the difference of any,
// with its share. It is nil if none has a notable one.
func (p *pair) culprit() (*results.FunctionTime, float64) {
	if p.Sampling == nil || !p.differs() {
		return nil, 0
	}
	f := &p.Functions[0]
	if f.Verdict != p.direction() || f.Name == rest {
		return nil, 0
	}
	// If CPU time did not move with the clock, what a function gained another lost.
	if !p.table.SelfTimed && p.Sampling.Total.Difference.Center/p.difference() < notable {
		return nil, 0
	}
	share := p.net(*f).Difference.Center / p.difference()
	if share < notable {
		return nil, 0
	}
	return f, share
}

// difference is what there is to explain, in seconds. That is the samples'
// own, unless they miss most of what the clock found.
func (p *pair) difference() float64 {
	sampled := p.Sampling.Total.Difference.Center
	if p.table.SelfTimed {
		return math.Copysign(sampled, p.Functions[0].Difference.Center)
	}
	if !p.inCPUTime() {
		return p.timedDifference()
	}
	return sampled
}

// inCPUTime reports whether CPU time has most of the difference. A busy host
// stretches the clock's seconds, so there it is the ratios that must agree.
func (p *pair) inCPUTime() bool {
	cpu := p.Sampling.Total
	return cpu.Difference.Center/p.timedDifference() >= 0.5 ||
		p.crowded() && math.Log(cpu.Of/cpu.Vs)/math.Log(p.judged.Ratio.Center) >= 0.5
}

func (p *pair) crowded() bool { return p.preempted > p.waited || p.of.row.Lost+p.vs.row.Lost > 0 }

func (p *pair) timedDifference() float64 { return p.Metrics[0].Vs * (p.judged.Ratio.Center - 1) }

// placed adds up the functions that clearly moved as the whole did.
func (p *pair) placed() (seconds float64) {
	for _, f := range p.Functions {
		if f.Verdict == p.direction() {
			seconds += p.net(f).Difference.Center
		}
	}
	return seconds
}

// hotLoop gives the loop that has at least half of a function's change, or nil.
func (p *pair) hotLoop(f *results.FunctionTime) *results.LoopTime {
	i := slices.IndexFunc(p.Loops, func(l results.LoopTime) bool {
		return l.Function == f.Name && l.Verdict == f.Verdict && l.Difference.Center/f.Difference.Center >= 0.5
	})
	if i < 0 {
		return nil
	}
	return &p.Loops[i]
}

// busyCallee gives the library function that has at least half of a function's change, or "".
func busyCallee(f *results.FunctionTime) string {
	if len(f.Within) > 0 && (f.Within[0].Of-f.Within[0].Vs)/f.Difference.Center >= 0.5 {
		return f.Within[0].Name
	}
	return ""
}

func (p *pair) where() string {
	f, share := p.culprit()
	switch {
	case p.Sampling == nil:
		return "There are no samples to say where."
	case f == nil && p.waits():
		return "Most of the difference is not CPU time, so it is in no function's samples."
	case f == nil:
		return "The samples place no large part of the difference in any one function."
	}
	var text string
	whole := "the difference"
	// Waiting and threads part the clock's difference from the one that share is of.
	if part := p.difference() / p.timedDifference(); part < 0.8 || part > 1.25 {
		whole += " in CPU time"
	}
	switch bounds := f.Difference; {
	case p.table.SelfTimed:
		text = "The largest change is in "
	case !p.inCPUTime():
		text = "CPU time has less than half of the difference, and the largest part of that is in "
	case p.placed()/p.difference() > 1.25:
		text = fmt.Sprintf("Functions moved both ways, and the largest change for the %s is in ", p.direction())
	case share >= 0.9 && min(bounds.Lo/p.difference(), bounds.Hi/p.difference()) >= 0.7:
		text = "Nearly all of " + whole + " is in "
	case share >= 0.9:
		text = "The largest part of " + whole + " is in "
	default:
		text = fmt.Sprintf("The largest part of %s, about %.0f%%, is in ", whole, 5*math.Round(20*share))
	}
	if text += f.Name; p.hotLoop(f) != nil {
		text += ", mostly in the loop at " + p.hotLoop(f).String()
	} else if f.File != "" && !p.names.shared[bareName(f.Name)] {
		text += " (" + f.String() + ")"
	}
	if callee := busyCallee(f); callee != "" {
		text += ", under " + callee
	}
	return text + "."
}

// decisionIn gives the first decision that touches a function's changed code, or nil.
func (p *pair) decisionIn(f *results.FunctionTime) *results.Decision {
	for _, inlining := range []bool{false, true} {
		for i, d := range p.Decisions {
			switch {
			case (d.Kind == results.InlinedCall) != inlining:
			case !inlining && d.Function == f.Name && (d.Of-d.Vs)/f.Difference.Center >= notable:
				return &p.Decisions[i]
			// The call of a function that loops is little of its time, and a rare call little of the change.
			case inlining && (d.Callee == f.Name || d.Function == f.Name) && !p.looping[d.Callee] && max(d.Of, d.Vs) >= notable*math.Abs(f.Difference.Center):
				return &p.Decisions[i]
			}
		}
	}
	return nil
}

func (p *pair) whatChanged() string {
	f, _ := p.culprit()
	if f == nil {
		return "So no cause is named."
	}
	switch d := p.decisionIn(f); {
	case strings.HasPrefix(f.Name, "["):
		return "That is no function of the workload's own, so no code is compared."
	case p.edited(f) && p.sameCode[f.Name]:
		return "Its source differs between the two revisions, and its instructions only in registers and addresses."
	case p.edited(f):
		return "Its source differs between the two revisions."
	case d != nil && d.Kind == results.VectorisedLoop:
		return fmt.Sprintf("Only %s vectorises the loop at %s.", d.Only, d.Place)
	case d != nil && d.Kind == results.VectorisedBlock:
		return fmt.Sprintf("Only %s vectorises the statements at %s.", d.Only, d.Place)
	case d != nil:
		return fmt.Sprintf("Only %s inlines %s into %s, at %s.", d.Only, d.Callee, d.Function, d.Place)
	case p.sameCode[f.Name]:
		return "Its instructions are the same in both builds, but for registers and addresses."
	case p.Assembly != nil && p.Assembly.Function == f.Name && p.onlyAround:
		return "Its own instructions are the same, and those of the code that it is inlined into differ."
	case p.Assembly != nil && p.Assembly.Function == f.Name:
		return "Its instructions differ, and no vectorised loop or inlined short call was found to account for it."
	case f.Of == 0 || f.Vs == 0:
		return "Only one of the builds has samples in it."
	}
	return "Its code could not be compared."
}

// edited reports whether a function's text differs between two revisions.
func (p *pair) edited(f *results.FunctionTime) bool {
	old := p.vs.sources
	if old.newer == nil || f.File == "" {
		return false
	}
	for _, theirs := range p.vs.functions()[bareName(f.Name)] {
		if p.names.of(&frame{function: theirs, own: true}).name == f.Name {
			before, now := old.definition(theirs.Place), old.newer.definition(f.Place)
			return before != "" && now != "" && before != now
		}
	}
	return false
}
