//go:build linux

package explain

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// These are shares of some time, or of some difference.
const (
	// listed is the share of both builds' time together from which code gets a row. The choice ignores which build
	// spent the time, so it does not bias the differences.
	listed = 0.002
	// hot is the share of either build's time from which code's optimisations and instructions are compared.
	hot = 0.01
	// notable is the share from which something is worth naming.
	notable = 0.1
	// half is the share from which a part is said to account for the whole.
	half = 0.5
)

// A breakdown divides the difference between two builds among their functions and loops.
type breakdown struct {
	timing   *measurement
	profiles *profiles

	sampling *results.Sampling
	// functions and loops have the likeliest cause first.
	functions []results.FunctionTime
	loops     []results.LoopTime
	// looping holds the functions that spend most of their time in loops of their own.
	looping   map[string]bool
	transfers map[string]transfer
}

// A loopID identifies a source loop.
type loopID struct {
	function string
	results.Place
}

// newBreakdown compares the rounds that have been sampled so far.
func newBreakdown(m *measurement, of, vs *side) *breakdown {
	p := newProfiles(of, vs)
	total := p.total()
	small := func(s *series) bool { return s.total() <= listed*total.total() }
	each := seriesBy(p, func(t *trace) (function, bool) { return p.owner(t), true })
	functions := seriesBy(p, func(t *trace) (function, bool) {
		if small(each[p.owner(t)]) {
			return function{name: results.OtherFunctions}, true
		}
		return p.owner(t), true
	})
	loops := seriesBy(p, func(t *trace) (loopID, bool) {
		f := t.frames[t.owner]
		return loopID{p.owner(t).name, f.site.Place}, f.inOwnLoop()
	})
	maps.DeleteFunc(loops, func(_ loopID, s *series) bool { return small(s) })

	plan := m.table.Plan
	plan.Comparisons = 1 + len(functions) + len(loops)
	totalOf, totalVs := total.means()
	judge := func(s *series, grain float64) (c results.TimeChange) {
		c.Of, c.Vs = s.means()
		c.Difference, c.Verdict = plan.Difference(s.of, s.vs, totalVs, grain)
		return c
	}
	// In an execution, a sample stands for the same time in both builds. In an iteration, a sample of the slower
	// build stands for more time, and grain is that time.
	grain := 0.0
	if m.benchmark != "" {
		grain = max(totalOf/float64(of.samples), totalVs/float64(vs.samples))
	}

	b := &breakdown{timing: m, profiles: p}
	b.sampling = &results.Sampling{
		Rounds:       p.rounds(),
		Samples:      of.samples + vs.samples,
		Period:       (of.periods + vs.periods).Seconds() / float64(2*p.rounds()),
		PerIteration: m.benchmark != "",
		Total:        judge(total, 0),
	}
	within := libraryTimes(p, each)
	for f, s := range functions {
		row := results.FunctionTime{Name: f.name, Place: f.Place, TimeChange: judge(s, grain), Within: within[f]}
		b.functions = append(b.functions, row)
	}
	for id, s := range loops {
		text := vs.sources.Text(id.Place)
		row := results.LoopTime{Function: id.function, Place: id.Place, Text: text, TimeChange: judge(s, grain)}
		b.loops = append(b.loops, row)
	}
	b.findTransfers()
	b.sort()
	return b
}

// inOwnLoop reports whether a frame is in a loop of its own function.
// A lambda can lie within a loop of the function around it, which then starts before the lambda does.
func (f *frame) inOwnLoop() bool {
	linesCompare := f.site.File == f.File && !f.site.Removed && !f.Removed
	return f.site.IsLoop && (!linesCompare || f.site.Line >= f.Line)
}

// libraryTimes returns, for each function, the library functions that have a notable part of its time.
func libraryTimes(p *profiles, functions map[function]*series) map[function][]results.LibraryTime {
	type libraryCall struct {
		caller function
		callee string
	}
	calls := seriesBy(p, func(t *trace) (libraryCall, bool) {
		return libraryCall{p.owner(t), t.callee()}, t.callee() != ""
	})
	within := map[function][]results.LibraryTime{}
	for c, s := range calls {
		if s.total() >= notable*functions[c.caller].total() && c.callee != c.caller.name {
			of, vs := s.means()
			within[c.caller] = append(within[c.caller], results.LibraryTime{Name: c.callee, Of: of, Vs: vs})
		}
	}
	for _, list := range within {
		slices.SortFunc(list, func(a, b results.LibraryTime) int {
			return cmp.Or(largerFirst(a.Of-a.Vs, b.Of-b.Vs), cmp.Compare(a.Name, b.Name))
		})
	}
	return within
}

func (b *breakdown) sort() {
	slices.SortFunc(b.functions, func(x, y results.FunctionTime) int {
		return cmp.Or(
			trueFirst(x.Name != results.OtherFunctions, y.Name != results.OtherFunctions),
			b.likelierFirst(b.net(x), b.net(y)),
			cmp.Compare(x.Name, y.Name),
		)
	})
	slices.SortFunc(b.loops, func(x, y results.LoopTime) int {
		return cmp.Or(b.likelierFirst(x.TimeChange, y.TimeChange), cmp.Compare(x.String(), y.String()))
	})
}

// likelierFirst orders changes by how likely they are to be the cause. First come those that clearly moved as the
// whole did, then those that clearly moved at all. Within each group, larger changes come first.
func (b *breakdown) likelierFirst(x, y results.TimeChange) int {
	withWhole := func(c results.TimeChange) bool { return b.timing.differs() && c.Verdict == b.timing.direction() }
	return cmp.Or(
		trueFirst(withWhole(x), withWhole(y)),
		trueFirst(x.Verdict.Moved(), y.Verdict.Moved()),
		largerFirst(x.Difference.Center, y.Difference.Center),
	)
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// largerFirst orders numbers by their absolute value.
func largerFirst(a, b float64) int { return cmp.Compare(math.Abs(b), math.Abs(a)) }

// difference returns the seconds that there are to explain. That is the difference in sampled CPU time, unless it
// misses most of the difference in elapsed time.
func (b *breakdown) difference() float64 {
	if !b.inCPUTime() {
		return b.timing.clock.difference()
	}
	return b.sampling.Total.Difference.Center
}

// inCPUTime reports whether CPU time has most of the difference in elapsed time.
func (b *breakdown) inCPUTime() bool {
	cpu, clock := b.sampling.Total, b.timing.clock
	if cpu.Difference.Center/clock.difference() >= half {
		return true
	}
	// A busy host stretches elapsed time, so there it is enough for the ratios to agree.
	return b.hostWasBusy() && accountsFor(cpu.Of/cpu.Vs, clock.ratio.Center)
}

// accountsFor reports whether one ratio makes at least half of another, on a logarithmic scale.
func accountsFor(part, whole float64) bool { return math.Log(part)/math.Log(whole) >= half }

func (b *breakdown) hostWasBusy() bool {
	of, vs := b.profiles.of, b.profiles.vs
	return of.preempted+vs.preempted > of.waited+vs.waited || b.timing.lost() > 0
}

// offCPU reports whether CPU time clearly changed by less than half as much as elapsed time.
func (b *breakdown) offCPU() bool {
	if !b.timing.differs() || b.inCPUTime() {
		return false
	}
	cpu, clock := b.sampling.Total.Difference, b.timing.clock
	if b.timing.direction() == stats.Better {
		return cpu.Lo > half*clock.baseline*(clock.ratio.Hi-1)
	}
	return cpu.Hi < half*clock.baseline*(clock.ratio.Lo-1)
}

// attributed adds up the changes of the functions that clearly moved as the whole did.
func (b *breakdown) attributed() (seconds float64) {
	for _, f := range b.functions {
		if f.Verdict == b.timing.direction() {
			seconds += b.net(f).Difference.Center
		}
	}
	return seconds
}

// leader returns the function that clearly has the largest part of the difference, and that part.
// It returns nil if no function has a notable part.
func (b *breakdown) leader() (f *results.FunctionTime, share float64) {
	f = &b.functions[0]
	if !b.timing.differs() || f.Verdict != b.timing.direction() || f.Name == results.OtherFunctions {
		return nil, 0
	}
	// If total CPU time hardly moved, then time has only moved from one function to another.
	if b.sampling.Total.Difference.Center/b.difference() < notable {
		return nil, 0
	}
	share = b.net(*f).Difference.Center / b.difference()
	if share < notable {
		return nil, 0
	}
	return f, share
}

// hotLoop returns the loop that has at least half of a function's change, or nil.
func (b *breakdown) hotLoop(f *results.FunctionTime) *results.LoopTime {
	for _, l := range b.loops {
		if l.Function == f.Name && l.Verdict == f.Verdict && l.Difference.Center/f.Difference.Center >= half {
			return &l
		}
	}
	return nil
}
