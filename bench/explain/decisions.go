//go:build linux

package explain

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/results"
)

// hot is the share of either build's time from which code's optimisations count.
const hot = 0.01

// A remark is the compiler's, with its place as both builds know it.
type remark struct {
	driver.Remark
	at   results.Place
	site site
}

// remarksOn gives the remarks on files that were sampled.
func (s *side) remarksOn(files map[string]bool) (remarks []remark) {
	names := map[string]string{}
	for _, r := range s.annotated.Remarks {
		name, known := names[r.File]
		if !known {
			name = sampledFile(s.sources.name(r.File), files)
			names[r.File] = name
		}
		if name != "" {
			remarks = append(remarks, remark{r, s.sources.place(name, r.Line), s.sources.site(name, r.Line)})
		}
	}
	return remarks
}

// sampledFile finds the one file that a name can mean. A link's remarks name
// files from the folder in which they were compiled, and do not say which.
func sampledFile(name string, files map[string]bool) (found string) {
	if files[name] {
		return name
	}
	for file := range files {
		if !strings.HasPrefix(name, "/") && strings.HasSuffix("/"+file, "/"+strings.TrimLeft(name, "./")) {
			if found != "" {
				return ""
			}
			found = file
		}
	}
	return found
}

// A call is a function's of another, at any of its lines.
type call struct{ caller, callee function }

// callUse is what the samples of one build show of a call.
type callUse struct {
	// called and inlined say how it was seen to be made.
	called, inlined bool
	// time is the callee's, as the table of functions counts it. All the time
	// under it would not compare, since a tail call takes it off the stack.
	time float64
	// repeated says that it is made in a loop or a recursion, or may be.
	repeated bool
	at       results.Place
}

// usage is where one build spent its time, and what its compiler said.
type usage struct {
	variant string
	// under has the seconds of each site with all that it calls, and within
	// those of its own code.
	under, within map[site]float64
	// holder is the function of the workload's that each site is in, or serves.
	holder  map[site]string
	calls   map[call]callUse
	total   float64
	remarks []remark
	// inlinedCalls reads the build's debug information, which is slow, on its first use.
	inlinedCalls func() map[callAt]bool
}

func (p *pair) usageOf(s *side, files map[string]bool) usage {
	u := usage{
		variant: s.variant,
		under:   map[site]float64{},
		within:  map[site]float64{},
		holder:  map[site]string{},
		calls:   map[call]callUse{},

		inlinedCalls: sync.OnceValue(s.inlinedCalls),
	}
	heaviest, heaviestCall := map[site]float64{}, map[call]float64{}
	for _, t := range s.traces {
		seconds := t.time / float64(p.rounds())
		u.total += seconds
		seenSites, seenCalls, repeated, holder := map[site]bool{}, map[call]bool{}, t.cut, ""
		for i, f := range t.frames {
			if files[f.at.File] = true; f.own {
				holder = p.names.of(f).name
			}
			if !seenSites[f.site] {
				seenSites[f.site], u.under[f.site] = true, u.under[f.site]+seconds
				if i >= t.owner {
					u.within[f.site] += seconds
				}
			}
			if seconds > heaviest[f.site] {
				heaviest[f.site], u.holder[f.site] = seconds, holder
			}
			// A library that calls back, as qsort does, has loops that we cannot see.
			if repeated = repeated || f.site.isLoop || f.at.Line == 0; !f.own || i+1 == len(t.frames) {
				continue
			}
			callee := t.frames[i+1]
			c := call{p.names.of(f), p.names.of(callee)}
			use := u.calls[c]
			use.called, use.inlined = use.called || !callee.inlined, use.inlined || callee.inlined
			if repeated = repeated || seenCalls[c]; i+1 == t.owner || i == t.owner {
				use.time += seconds
			}
			if seconds > heaviestCall[c] {
				heaviestCall[c], use.at = seconds, f.at
			}
			use.repeated = use.repeated || repeated
			seenCalls[c], u.calls[c] = true, use
		}
	}
	return u
}

// compareDecisions finds the optimisations of hot code that only one build has.
func (p *pair) compareDecisions() {
	files := map[string]bool{}
	of, vs := p.usageOf(&p.of, files), p.usageOf(&p.vs, files)
	of.remarks, vs.remarks = p.of.remarksOn(files), p.vs.remarksOn(files)
	p.Decisions = slices.Concat(vectorisedOnlyBy(of, vs, p.vs.sources.inBoth), inlinedOnlyBy(of, vs))
	for _, d := range slices.Concat(vectorisedOnlyBy(vs, of, p.vs.sources.inBoth), inlinedOnlyBy(vs, of)) {
		d.Of, d.Vs = d.Vs, d.Of
		p.Decisions = append(p.Decisions, d)
	}
	slices.SortFunc(p.Decisions, func(a, b results.Decision) int {
		return cmp.Or(
			cmp.Compare(math.Abs(b.Of-b.Vs), math.Abs(a.Of-a.Vs)),
			cmp.Compare(a.String(), b.String()),
			cmp.Compare(a.Callee, b.Callee),
		)
	})
}

// said gives the first remark that fits, or a zero one.
func (u usage) said(fits func(remark) bool) remark {
	if i := slices.IndexFunc(u.remarks, fits); i >= 0 {
		return u.remarks[i]
	}
	return remark{}
}

// vectorisedOnlyBy gives the times of u as Of. It leaves out a loop that is not
// shared, since an edit, and not the compiler, made that difference.
func vectorisedOnlyBy(u, other usage, shared func(results.Place) bool) (decisions []results.Decision) {
	done := map[site]bool{}
	// Loops go first, since the statements of one are no news beside it.
	for _, kind := range []results.Optimisation{results.VectorisedLoop, results.VectorisedBlock} {
		for _, r := range u.remarks {
			if r.Kind != kind || !r.Done || done[r.site] {
				continue
			}
			done[r.site] = true
			d := results.Decision{
				Kind:     kind,
				Only:     u.variant,
				Place:    r.site.Place,
				Function: cmp.Or(u.holder[r.site], other.holder[r.site]),
				Remark:   r.Text,
				Of:       u.under[r.site],
				Vs:       other.under[r.site],
			}
			if kind == results.VectorisedBlock {
				d.Place, d.Of, d.Vs = r.at, u.within[r.site], other.within[r.site]
			}
			matched := other.said(func(o remark) bool {
				return o.Done && o.site == r.site && (o.Kind == kind || o.Kind == results.VectorisedLoop)
			})
			if matched.Done || d.Of < hot*u.total && d.Vs < hot*other.total || !shared(r.site.Place) {
				continue
			}
			d.Refusal = other.said(func(o remark) bool { return !o.Done && o.site == r.site && o.Kind == kind }).Text
			decisions = append(decisions, d)
		}
	}
	return decisions
}

// inlinedOnlyBy gives the times of u as Of. The samples show which calls the
// other build makes. That this one has inlined them is shown by its samples, by
// a remark or by its debug information.
func inlinedOnlyBy(u, other usage) (decisions []results.Decision) {
	for c, theirs := range other.calls {
		ours := u.calls[c]
		if !theirs.repeated && !ours.repeated || theirs.inlined || ours.called ||
			max(theirs.time/other.total, ours.time/u.total) < hot {
			continue
		}
		name := bareName(c.callee.name)
		about := func(done bool) func(remark) bool {
			return func(r remark) bool {
				return r.Kind == results.InlinedCall && r.Done == done && r.at == theirs.at &&
					strings.Contains(r.Callee, name[strings.LastIndex(name, ":")+1:])
			}
		}
		inlined := u.said(about(true))
		if inlined.Done || ours.inlined || u.inlinedCalls()[callAt{theirs.at, name}] {
			decisions = append(decisions, results.Decision{
				Kind:     results.InlinedCall,
				Only:     u.variant,
				Place:    theirs.at,
				Function: c.caller.name,
				Callee:   c.callee.name,
				Remark:   inlined.Text,
				Refusal:  other.said(about(false)).Text,
				Of:       ours.time,
				Vs:       theirs.time,
			})
		}
	}
	return decisions
}
