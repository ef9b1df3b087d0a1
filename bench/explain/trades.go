//go:build linux

package explain

import (
	"math"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/optbench/optbench/results"
)

// A trade is the part of a function's change that a neighbour has in reverse.
//
// Around a call that takes nanoseconds, the processor works on both functions
// at once, and which of them a timer finds depends on details of the code. So
// time can move between the two with no change in the whole.
type trade struct {
	with    string
	seconds float64
	// handover says that one of the two does, in one build, all that the other did.
	handover bool
}

// findTrades looks at the calls of functions that have no loop to keep them busy.
func (p *pair) findTrades() {
	inLoops, changes := map[string]float64{}, map[string]float64{}
	for _, l := range p.Loops {
		inLoops[l.Function] += l.Of + l.Vs
	}
	p.looping, p.trades = map[string]bool{}, map[string]trade{}
	for _, f := range p.Functions {
		changes[f.Name], p.looping[f.Name] = f.Difference.Center, inLoops[f.Name] > (f.Of+f.Vs)/2
	}
	calls := seriesBy(p, func(t *trace) ([2]string, bool) {
		if t.owner == 0 || t.callee() != "" || p.looping[p.owner(t).name] {
			return [2]string{}, false
		}
		return [2]string{p.names.of(t.frames[t.owner-1]).name, p.owner(t).name}, true
	})
	for names, s := range calls {
		caller, callee := changes[names[0]], (floats.Sum(s.of)-floats.Sum(s.vs))/float64(p.rounds())
		if caller*callee >= 0 || callee*changes[names[1]] <= 0 {
			continue
		}
		seconds := min(math.Abs(caller), math.Abs(callee), math.Abs(changes[names[1]]))
		for i, name := range names {
			if seconds > p.trades[name].seconds {
				p.trades[name] = trade{with: names[1-i], seconds: seconds}
			}
		}
	}
	p.findHandovers()
}

// findHandovers pairs each function that only one build runs with the one that
// the other calls in its place: a rewrite, or a twin that it was merged with.
func (p *pair) findHandovers() {
	type callSite struct {
		caller string
		at     results.Place
	}
	type siteCall struct {
		callSite
		callee string
	}
	calls := seriesBy(p, func(t *trace) (siteCall, bool) {
		if t.owner == 0 {
			return siteCall{}, false
		}
		caller := t.frames[t.owner-1]
		return siteCall{callSite{p.names.of(caller).name, caller.at}, p.owner(t).name}, true
	})
	changes := map[callSite]map[string]float64{}
	for c, s := range calls {
		if changes[c.callSite] == nil {
			changes[c.callSite] = map[string]float64{}
		}
		changes[c.callSite][c.callee] = (floats.Sum(s.of) - floats.Sum(s.vs)) / float64(p.rounds())
	}
	for _, lone := range p.Functions {
		if !lone.Verdict.Moved() || min(lone.Of, lone.Vs) > hot*max(lone.Of, lone.Vs) {
			continue
		}
		// Of several calls on one line, the heir is the nearest in size.
		heir, gap := trade{handover: true}, math.Inf(1)
		for _, f := range p.Functions {
			if !f.Verdict.Moved() || f.Verdict == lone.Verdict {
				continue
			}
			var given, taken float64
			for _, at := range changes {
				if at[lone.Name]*at[f.Name] < 0 {
					given, taken = given+math.Abs(at[lone.Name]), taken+math.Abs(at[f.Name])
				}
			}
			if given > 0 && math.Abs(given-taken) < gap {
				gap = math.Abs(given - taken)
				heir.with, heir.seconds = f.Name, min(given, taken, math.Abs(f.Difference.Center))
			}
		}
		if heir.seconds > p.trades[lone.Name].seconds {
			// One function may stand in for many.
			total := trade{lone.Name, heir.seconds, true}
			if earlier := p.trades[heir.with]; earlier.handover && earlier.with != lone.Name {
				total.seconds += earlier.seconds
			}
			p.trades[lone.Name], p.trades[heir.with] = heir, total
		}
	}
}

// net is a function's change less its trade, for ranking.
func (p *pair) net(f results.FunctionTime) results.TimeChange {
	traded := min(p.trades[f.Name].seconds, math.Abs(f.Difference.Center))
	f.Difference.Center -= math.Copysign(traded, f.Difference.Center)
	return f.TimeChange
}

func (p *pair) noteTrades() {
	var calls, handovers []string
	noted := map[string]bool{}
	for _, f := range p.Functions {
		t := p.trades[f.Name]
		if !f.Verdict.Moved() || noted[f.Name] || t.seconds < math.Abs(f.Difference.Center)/4 {
			continue
		}
		noted[t.with] = true
		if t.handover {
			handovers = append(handovers, f.Name+" and "+t.with)
		} else {
			calls = append(calls, f.Name+" and "+t.with)
		}
	}
	if calls != nil {
		p.note("a timer cannot part a short call from its caller, so these, which moved in opposite ways, "+
			"are ranked by what is left: %s", strings.Join(calls, "; "))
	}
	if handovers != nil {
		p.note("one build calls the one in place of the other, as when a function is renamed, or merged with one "+
			"of equal code, so these are ranked by what is left: %s", strings.Join(handovers, "; "))
	}
}
