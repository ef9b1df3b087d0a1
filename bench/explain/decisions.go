//go:build linux

package explain

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/explain/source"
	"github.com/optbench/optbench/results"
)

// A remark is a compiler's remark, with its place as both builds know it.
type remark struct {
	driver.Remark
	at   results.Place
	site source.Site
}

// remarksOn returns the remarks on files that were sampled.
func (s *side) remarksOn(files map[string]bool) (remarks []remark) {
	names := map[string]string{}
	for _, r := range s.annotated.Remarks {
		name, known := names[r.File]
		if !known {
			name = sampledFile(s.sources.Name(r.File), files)
			names[r.File] = name
		}
		if name != "" {
			remarks = append(remarks, remark{r, s.sources.Place(name, r.Line), s.sources.Site(name, r.Line)})
		}
	}
	return remarks
}

// sampledFile returns the only sampled file that a name can mean, or "". Remarks from the link name a file relative to
// the folder in which it was compiled, and do not say which folder that was.
func sampledFile(name string, files map[string]bool) (found string) {
	if files[name] {
		return name
	}
	if strings.HasPrefix(name, "/") {
		return ""
	}
	suffix := "/" + strings.TrimLeft(name, "./")
	for file := range files {
		if strings.HasSuffix("/"+file, suffix) {
			if found != "" {
				return ""
			}
			found = file
		}
	}
	return found
}

// A call stands for all the places at which one function calls another.
type call struct{ caller, callee function }

// callUse is what the samples of one build show about a call.
type callUse struct {
	// called and inlined say that some sample shows a real call, or an inlined one.
	called, inlined bool
	// time is the callee's time, as the table of functions counts it. The time of everything under the call would not
	// be comparable, since a tail call takes the callee off the stack.
	time float64
	// repeated says that the call is made in a loop or a recursion, or may be.
	repeated bool
	// at is the line of the call in the stack that took the most time, and heaviest is that time.
	at       results.Place
	heaviest float64
}

// siteUse is what the samples of one build show about a loop or a line.
type siteUse struct {
	// inclusive counts the seconds of everything that the site calls. own leaves out the workload's other functions.
	inclusive, own float64
	// function is the innermost of the workload's functions at the site, in the stack that took the most time.
	// heaviest is that time.
	function string
	heaviest float64
}

// usage is where one build spent its time, and what its compiler said.
type usage struct {
	variant string
	sites   map[source.Site]siteUse
	calls   map[call]callUse
	total   float64
	remarks []remark
	// inlinedCalls reads the build's debug information, which is slow, on its first use.
	inlinedCalls func() map[callAt]bool
}

// newUsage summarises one build's samples, and keeps its remarks on the given files.
func newUsage(p *profiles, s *side, files map[string]bool) *usage {
	u := &usage{
		variant:      s.variant,
		sites:        map[source.Site]siteUse{},
		calls:        map[call]callUse{},
		remarks:      s.remarksOn(files),
		inlinedCalls: sync.OnceValue(s.inlinedCalls),
	}
	for _, t := range s.traces {
		seconds := t.time / float64(p.rounds())
		u.total += seconds
		u.addSites(p, t, seconds)
		u.addCalls(p, t, seconds)
	}
	return u
}

func (u *usage) addSites(p *profiles, t *trace, seconds float64) {
	// A recursive stack passes through a site many times, but counts once.
	seen := map[source.Site]bool{}
	function := ""
	for i, f := range t.frames {
		if f.own {
			function = p.function(f).name
		}
		if seen[f.site] {
			continue
		}
		seen[f.site] = true
		use := u.sites[f.site]
		use.inclusive += seconds
		if i >= t.owner {
			use.own += seconds
		}
		if seconds > use.heaviest {
			use.heaviest = seconds
			use.function = function
		}
		u.sites[f.site] = use
	}
}

func (u *usage) addCalls(p *profiles, t *trace, seconds float64) {
	seen := map[call]bool{}
	// The missing frames of a stack may hold a loop.
	repeated := t.cut
	for i, f := range t.frames[:len(t.frames)-1] {
		// So may a library that has no lines and calls back, as qsort does.
		repeated = repeated || f.site.IsLoop || f.at.Line == 0
		if !f.own {
			continue
		}
		callee := t.frames[i+1]
		c := call{p.function(f), p.function(callee)}
		repeated = repeated || seen[c]
		seen[c] = true

		use := u.calls[c]
		use.repeated = use.repeated || repeated
		if callee.inlined {
			use.inlined = true
		} else {
			use.called = true
		}
		// The callee is the owner, or a library function that the owner called.
		if i+1 == t.owner || i == t.owner {
			use.time += seconds
		}
		if seconds > use.heaviest {
			use.heaviest = seconds
			use.at = f.at
		}
		u.calls[c] = use
	}
}

// sampledFiles returns the source files that are on a stack of either build.
func sampledFiles(p *profiles) map[string]bool {
	files := map[string]bool{}
	for _, s := range []*side{p.of, p.vs} {
		for _, t := range s.traces {
			for _, f := range t.frames {
				files[f.at.File] = true
			}
		}
	}
	return files
}

// compareDecisions finds the optimisations of hot code that only one build has.
func compareDecisions(p *profiles) []results.Decision {
	files := sampledFiles(p)
	of, vs := newUsage(p, p.of, files), newUsage(p, p.vs, files)
	inBoth := p.vs.sources.InBoth
	decisions := slices.Concat(vectorisedOnlyBy(of, vs, inBoth), inlinedOnlyBy(of, vs))
	for _, d := range slices.Concat(vectorisedOnlyBy(vs, of, inBoth), inlinedOnlyBy(vs, of)) {
		d.Of, d.Vs = d.Vs, d.Of
		decisions = append(decisions, d)
	}
	slices.SortFunc(decisions, func(a, b results.Decision) int {
		return cmp.Or(
			largerFirst(a.Of-a.Vs, b.Of-b.Vs),
			cmp.Compare(a.String(), b.String()),
			cmp.Compare(a.Callee, b.Callee),
		)
	})
	return decisions
}

// firstRemark returns the first remark that fits, or the zero remark.
func (u *usage) firstRemark(fits func(remark) bool) remark {
	if i := slices.IndexFunc(u.remarks, fits); i >= 0 {
		return u.remarks[i]
	}
	return remark{}
}

// vectorises reports whether the build vectorised a site in the given way, or as a whole loop.
func (u *usage) vectorises(site source.Site, kind results.Optimisation) bool {
	return slices.ContainsFunc(u.remarks, func(r remark) bool {
		return r.Done && r.site == site && (r.Kind == kind || r.Kind == results.VectorisedLoop)
	})
}

// vectorisedOnlyBy returns the hot code that u vectorised and the other build did not, with u's times as Of.
// It leaves out code that only one revision has, since there an edit made the difference, and not the compiler.
func vectorisedOnlyBy(u, other *usage, inBoth func(results.Place) bool) (decisions []results.Decision) {
	seen := map[source.Site]bool{}
	// Loops go first, so that the statements of a vectorised loop are not reported as well.
	for _, kind := range []results.Optimisation{results.VectorisedLoop, results.VectorisedBlock} {
		for _, r := range u.remarks {
			if r.Kind != kind || !r.Done || seen[r.site] {
				continue
			}
			seen[r.site] = true
			ours, theirs := u.sites[r.site], other.sites[r.site]
			d := results.Decision{
				Kind:     kind,
				Only:     u.variant,
				Place:    r.site.Place,
				Function: cmp.Or(ours.function, theirs.function),
				Remark:   r.Text,
				Of:       ours.inclusive,
				Vs:       theirs.inclusive,
			}
			if kind == results.VectorisedBlock {
				d.Place = r.at
				d.Of, d.Vs = ours.own, theirs.own
			}
			isCold := d.Of < hot*u.total && d.Vs < hot*other.total
			if isCold || other.vectorises(r.site, kind) || !inBoth(r.site.Place) {
				continue
			}
			refuses := func(o remark) bool { return !o.Done && o.site == r.site && o.Kind == kind }
			d.Refusal = other.firstRemark(refuses).Text
			decisions = append(decisions, d)
		}
	}
	return decisions
}

// inlinedOnlyBy returns the hot calls that u inlined and the other build did not, with u's times as Of.
// The other build's samples show which calls it makes. The evidence that u inlined one of them may come from
// its samples, a remark or its debug information.
func inlinedOnlyBy(u, other *usage) (decisions []results.Decision) {
	for c, theirs := range other.calls {
		ours := u.calls[c]
		if theirs.inlined || ours.called {
			continue
		}
		isCold := max(theirs.time/other.total, ours.time/u.total) < hot
		isRepeated := theirs.repeated || ours.repeated
		if isCold || !isRepeated {
			continue
		}
		name := bareName(c.callee.name)
		unqualified := name[strings.LastIndex(name, ":")+1:]
		isAboutCall := func(r remark) bool {
			return r.Kind == results.InlinedCall && r.at == theirs.at && strings.Contains(r.Callee, unqualified)
		}
		inlined := u.firstRemark(func(r remark) bool { return r.Done && isAboutCall(r) })
		if !inlined.Done && !ours.inlined && !u.inlinedCalls()[callAt{theirs.at, name}] {
			continue
		}
		refused := other.firstRemark(func(r remark) bool { return !r.Done && isAboutCall(r) })
		decisions = append(decisions, results.Decision{
			Kind:     results.InlinedCall,
			Only:     u.variant,
			Place:    theirs.at,
			Function: c.caller.name,
			Callee:   c.callee.name,
			Remark:   inlined.Text,
			Refusal:  refused.Text,
			Of:       ours.time,
			Vs:       theirs.time,
		})
	}
	return decisions
}
