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
	case p.direction() == stats.Same && p.unchanged:
		p.Summary = []string{
			fmt.Sprintf("%s and %s do not differ by more than the margin of %.6g%% in any of the %d benchmarks of %s.",
				p.of.variant, p.vs.variant, 100*p.Plan.Margin, len(p.readings), p.Workload),
			p.movedAnyway(), p.besidesTime("There is no difference to explain."),
		}
	case p.direction() == stats.Same:
		p.Summary = []string{
			fmt.Sprintf("%s and %s do not differ in %s on %s by more than the margin of %.6g%% (%s).",
				p.of.variant, p.vs.variant, p.judgedName(), p.Workload, 100*p.Plan.Margin, p.interval()),
			p.movedAnyway(), p.besidesTime("There is no difference to explain."),
		}
	case !p.differs():
		const noCause = "No cause is named, since no difference is established; " +
			"more rounds or a quieter host may find one."
		p.Summary = []string{
			fmt.Sprintf("Whether %s and %s differ in %s on %s is unresolved (%s).",
				p.of.variant, p.vs.variant, p.judgedName(), p.Workload, p.interval()),
			p.movedAnyway(), p.besidesTime(noCause),
		}
	default:
		p.Summary = []string{p.howMuch(), p.where(), p.whatChanged()}
		if f, _ := p.culprit(); f != nil {
			p.Culprit = f.Name
		}
	}
}

// besidesTime tells of the sizes and memory that moved, for which a gate fails too.
func (p *pair) besidesTime(otherwise string) string {
	var changes []string
	for _, unit := range []results.Unit{results.TextSize, results.FileSize, results.PeakRSS} {
		if m := p.metric(unit); m.Verdict.Moved() && math.Abs(m.Ratio.Center-1) >= slightest {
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

// judgedName names the metric that is judged. A benchmark's own name is in the workload's.
func (p *pair) judgedName() string {
	if p.benchmark != "" {
		return "time per iteration"
	}
	return p.Metrics[0].Name
}

func (p *pair) howMuch() string {
	m := p.Metrics[0]
	if p.table.SelfTimed && p.benchmark == "" {
		return fmt.Sprintf("%s is %s than %s on %s: %s changes by %s (%s).",
			p.of.variant, m.Verdict, p.vs.variant, p.Workload, m.Name, compare.Percent(m.Ratio.Center), p.interval())
	}
	change := m.Ratio.Center - 1
	return fmt.Sprintf("%s takes %.1f%% %s %s than %s on %s (%s).",
		p.of.variant, 100*math.Abs(change), moreOrLess(change), p.judgedName(), p.vs.variant, p.Workload, p.interval())
}

func moreOrLess(difference float64) string {
	if difference > 0 {
		return "more"
	}
	return "less"
}

func (p *pair) whyWithheld() string {
	return fmt.Sprintf("No function is compared, since %v.", p.withheld)
}

func (p *pair) movedAnyway() string {
	switch {
	case p.withheld != nil:
		return p.whyWithheld()
	case p.Sampling == nil:
		return "There are no samples to compare functions by."
	case !p.Functions[0].Verdict.Moved() || p.Functions[0].Name == rest:
		return "No function's time clearly changed."
	}
	f := p.Functions[0]
	return fmt.Sprintf("Of the functions, %s clearly takes %s time in %s.",
		f.Name, moreOrLess(f.Difference.Center), p.of.variant)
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
	if p.Sampling.Total.Difference.Center/p.difference() < notable {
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
	if !p.inCPUTime() {
		return p.timedDifference()
	}
	return p.Sampling.Total.Difference.Center
}

// inCPUTime reports whether CPU time has most of the difference. A busy host
// stretches the clock's seconds, so there it is the ratios that must agree.
func (p *pair) inCPUTime() bool {
	cpu := p.Sampling.Total
	return cpu.Difference.Center/p.timedDifference() >= 0.5 ||
		p.crowded() && math.Log(cpu.Of/cpu.Vs)/math.Log(p.clock.Ratio.Center) >= 0.5
}

func (p *pair) crowded() bool { return p.preempted > p.waited || p.of.row.Lost+p.vs.row.Lost > 0 }

func (p *pair) timedDifference() float64 { return p.clock.Vs * (p.clock.Ratio.Center - 1) }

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
	case p.withheld != nil:
		return p.whyWithheld()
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
	case len(p.movedReadings()) > 1:
		text = "Other numbers that it reports changed too, and over them all the largest change is in "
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
	text += f.Name
	if loop := p.hotLoop(f); loop != nil {
		text += ", mostly in the loop at " + loop.String()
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
			if (d.Kind == results.InlinedCall) == inlining && p.touches(d, f) {
				return &p.Decisions[i]
			}
		}
	}
	return nil
}

func (p *pair) touches(d results.Decision, f *results.FunctionTime) bool {
	if d.Kind != results.InlinedCall {
		return d.Function == f.Name && (d.Of-d.Vs)/f.Difference.Center >= notable
	}
	// The call of a function that loops is little of its time, and a rare call little of the change.
	matters := !p.looping[d.Callee] && max(d.Of, d.Vs) >= notable*math.Abs(f.Difference.Center)
	return matters && (d.Callee == f.Name || d.Function == f.Name)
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
	case p.hasEdit(results.AddedFunction, f) && f.Vs == 0:
		return "Only the newer revision has it."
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
	return p.hasEdit(results.EditedFunction, f)
}

func (p *pair) hasEdit(kind results.SourceEditKind, f *results.FunctionTime) bool {
	return slices.ContainsFunc(p.Edits, func(e results.SourceEdit) bool { return e.Kind == kind && e.Place == f.Place })
}
