//go:build linux

package explain

import (
	"math"

	"github.com/optbench/optbench/results"
)

// A transfer is the part of a function's change that another function has in reverse, so that the whole did not
// change. Functions are ranked without it.
type transfer struct {
	with    string
	seconds float64
	// replacement says that one build calls one of the two functions in place of the other.
	// Otherwise one of them calls the other.
	replacement bool
}

// findTransfers fills in looping and transfers.
func (b *breakdown) findTransfers() {
	inLoops := map[string]float64{}
	for _, l := range b.loops {
		inLoops[l.Function] += l.Of + l.Vs
	}
	b.looping = map[string]bool{}
	for _, f := range b.functions {
		b.looping[f.Name] = inLoops[f.Name] > half*(f.Of+f.Vs)
	}
	b.transfers = map[string]transfer{}
	b.findShortCalls()
	b.findReplacements()
}

// findShortCalls finds the time that moved between a function without a busy loop and its caller.
//
// Around a call that takes nanoseconds, the processor works on both functions at once. Which of them a sample lands
// in depends on details of the code.
func (b *breakdown) findShortCalls() {
	p := b.profiles
	changes := map[string]float64{}
	for _, f := range b.functions {
		changes[f.Name] = f.Difference.Center
	}
	type shortCall struct{ caller, callee string }
	calls := seriesBy(p, func(t *trace) (shortCall, bool) {
		if t.owner == 0 || t.callee() != "" || b.looping[p.owner(t).name] {
			return shortCall{}, false
		}
		return shortCall{p.function(t.frames[t.owner-1]).name, p.owner(t).name}, true
	})
	keepLarger := func(name string, t transfer) {
		if t.seconds > b.transfers[name].seconds {
			b.transfers[name] = t
		}
	}
	for c, s := range calls {
		// inCall is the callee's change when it is called from this caller.
		inCaller, inCallee, inCall := changes[c.caller], changes[c.callee], s.change()
		if !opposite(inCaller, inCall) || !opposite(inCaller, inCallee) {
			continue
		}
		seconds := min(math.Abs(inCaller), math.Abs(inCallee), math.Abs(inCall))
		keepLarger(c.caller, transfer{with: c.callee, seconds: seconds})
		keepLarger(c.callee, transfer{with: c.caller, seconds: seconds})
	}
}

func opposite(a, b float64) bool { return a*b < 0 }

// A callSite is a line of a function.
type callSite struct {
	caller string
	at     results.Place
}

// changesByCallSite returns, for each call site, the change in each function that is called there.
func changesByCallSite(p *profiles) map[callSite]map[string]float64 {
	type siteCall struct {
		site   callSite
		callee string
	}
	calls := seriesBy(p, func(t *trace) (siteCall, bool) {
		if t.owner == 0 {
			return siteCall{}, false
		}
		caller := t.frames[t.owner-1]
		return siteCall{callSite{p.function(caller).name, caller.at}, p.owner(t).name}, true
	})
	changes := map[callSite]map[string]float64{}
	for c, s := range calls {
		if changes[c.site] == nil {
			changes[c.site] = map[string]float64{}
		}
		changes[c.site][c.callee] = s.change()
	}
	return changes
}

// findReplacements pairs each function that only one build runs with the function that the other build calls in its
// place. That may be a rewrite, or a function of equal code with which it was merged.
func (b *breakdown) findReplacements() {
	changes := changesByCallSite(b.profiles)
	for _, f := range b.functions {
		inOneBuild := min(f.Of, f.Vs) <= hot*max(f.Of, f.Vs)
		if !f.Verdict.Moved() || !inOneBuild {
			continue
		}
		found := b.replacementOf(f, changes)
		if found.seconds <= b.transfers[f.Name].seconds {
			continue
		}
		reverse := transfer{with: f.Name, seconds: found.seconds, replacement: true}
		// One function may replace many.
		if earlier := b.transfers[found.with]; earlier.replacement && earlier.with != f.Name {
			reverse.seconds += earlier.seconds
		}
		b.transfers[f.Name] = found
		b.transfers[found.with] = reverse
	}
}

// replacementOf finds a function that moved the opposite way at the call sites of f. If a line has several calls,
// it chooses the one whose change is nearest in size. The transfer has no seconds if there is none.
func (b *breakdown) replacementOf(f results.FunctionTime, changes map[callSite]map[string]float64) (best transfer) {
	leastGap := math.Inf(1)
	for _, other := range b.functions {
		if !other.Verdict.Moved() || other.Verdict == f.Verdict {
			continue
		}
		var inF, inOther float64
		for _, byCallee := range changes {
			if opposite(byCallee[f.Name], byCallee[other.Name]) {
				inF += math.Abs(byCallee[f.Name])
				inOther += math.Abs(byCallee[other.Name])
			}
		}
		if gap := math.Abs(inF - inOther); inF > 0 && gap < leastGap {
			leastGap = gap
			seconds := min(inF, inOther, math.Abs(other.Difference.Center))
			best = transfer{with: other.Name, seconds: seconds, replacement: true}
		}
	}
	return best
}

// net returns a function's change without its transfer.
func (b *breakdown) net(f results.FunctionTime) results.TimeChange {
	transferred := min(b.transfers[f.Name].seconds, math.Abs(f.Difference.Center))
	f.Difference.Center -= math.Copysign(transferred, f.Difference.Center)
	return f.TimeChange
}

// transferNotes names the pairs of functions whose rank a transfer has changed much.
func (b *breakdown) transferNotes() (notes []results.ExplanationNote) {
	const leastShare = 0.25
	var calls, replacements []string
	noted := map[string]bool{}
	for _, f := range b.functions {
		t := b.transfers[f.Name]
		if !f.Verdict.Moved() || noted[f.Name] || t.seconds < leastShare*math.Abs(f.Difference.Center) {
			continue
		}
		noted[t.with] = true
		if t.replacement {
			replacements = append(replacements, f.Name, t.with)
		} else {
			calls = append(calls, f.Name, t.with)
		}
	}
	if calls != nil {
		notes = append(notes, results.ExplanationNote{Kind: results.ShortCalls, Names: calls})
	}
	if replacements != nil {
		notes = append(notes, results.ExplanationNote{Kind: results.ReplacedCalls, Names: replacements})
	}
	return notes
}
