//go:build linux

package explain

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/optbench/optbench/results"
)

const (
	// listed is the share of both builds' time that gets code a row. The choice
	// is blind to which build spent it, so it does not bias the differences.
	listed = 0.002
	// notable is the share of a function's time for which a library's is named.
	notable = 0.1
	rest    = "[the rest]"
)

// A naming gives each function a name of its own, the same in both builds.
type naming struct {
	// aliases gives the variant's function for one that the baseline has elsewhere.
	aliases map[function]function
	// shared holds the names that several functions have.
	shared map[string]bool
}

func (p *pair) newNaming() naming {
	n := naming{map[function]function{}, map[string]bool{}}
	of, vs := p.of.functions(), p.vs.functions()
	for name, theirs := range vs {
		if ours := of[name]; len(ours) == 1 && len(theirs) == 1 {
			// It may have moved, or one build may not say where it is.
			if a, b := ours[0], theirs[0]; a.File == b.File || a.File == "" || b.File == "" ||
				p.vs.sources.newer != nil {
				n.aliases[b] = a
				continue
			}
		}
		for _, f := range theirs {
			if !slices.Contains(of[name], f) {
				of[name] = append(of[name], f)
			}
		}
	}
	for name, all := range of {
		n.shared[name] = len(all) > 1
	}
	return n
}

// functions lists by name those of the workload's own that were seen.
func (s *side) functions() map[string][]function {
	byName := map[string][]function{}
	for _, frames := range s.frames {
		for _, f := range frames {
			if f.own && !slices.Contains(byName[f.name], f.function) {
				byName[f.name] = append(byName[f.name], f.function)
			}
		}
	}
	return byName
}

func (n naming) of(f *frame) function {
	named := cmp.Or(n.aliases[f.function], f.function)
	if !f.own {
		return function{name: f.name}
	} else if n.shared[named.name] && named.File != "" {
		named.name += " (" + named.String() + ")"
	}
	return named
}

// bareName undoes what tells namesakes apart.
func bareName(name string) string {
	name, _, _ = strings.Cut(name, " (")
	return name
}

// A series holds some code's time in each round.
type series struct{ of, vs []float64 }

func (s *series) total() float64 { return floats.Sum(s.of) + floats.Sum(s.vs) }

// seriesBy adds up each round's time by a key, for the traces that have one.
func seriesBy[K comparable](p *pair, key func(*trace) (K, bool)) map[K]*series {
	all, rounds := map[K]*series{}, p.rounds()
	for _, s := range p.sides() {
		into := map[*trace][]float64{}
		for _, t := range s.traces {
			if k, ok := key(t); ok {
				if all[k] == nil {
					all[k] = &series{make([]float64, rounds), make([]float64, rounds)}
				}
				into[t] = all[k].of
				if s == &p.vs {
					into[t] = all[k].vs
				}
			}
		}
		for round, times := range s.executions {
			for t, seconds := range times {
				if sums := into[t]; sums != nil {
					sums[round] += seconds
				}
			}
		}
	}
	return all
}

func (p *pair) rounds() int { return len(p.of.executions) }

func (p *pair) owner(t *trace) function { return p.names.of(t.frames[t.owner]) }

type loopID struct {
	function string
	results.Place
}

// tabulate fills in Sampling, Functions and Loops from the rounds so far.
func (p *pair) tabulate() {
	p.names = p.newNaming()
	none := &series{make([]float64, p.rounds()), make([]float64, p.rounds())}
	total := cmp.Or(seriesBy(p, func(*trace) (bool, bool) { return true, true })[true], none)
	small := func(s *series) bool { return s.total() <= listed*total.total() }
	each := seriesBy(p, func(t *trace) (function, bool) { return p.owner(t), true })
	functions := seriesBy(p, func(t *trace) (function, bool) {
		if small(each[p.owner(t)]) {
			return function{name: rest}, true
		}
		return p.owner(t), true
	})
	loops := seriesBy(p, func(t *trace) (loopID, bool) {
		f, owner := t.frames[t.owner], p.owner(t)
		// A lambda lies within a loop that is not its own.
		isOwn := f.site.File != f.File || f.site.Removed || f.Removed || f.site.Line >= f.Line
		return loopID{owner.name, f.site.Place}, f.site.isLoop && isOwn
	})
	maps.DeleteFunc(loops, func(_ loopID, s *series) bool { return small(s) })

	plan := p.Plan
	plan.Comparisons = 1 + len(functions) + len(loops)
	judge := func(s *series, grain float64) (c results.TimeChange) {
		c.Of, c.Vs = stat.Mean(s.of, nil), stat.Mean(s.vs, nil)
		c.Difference, c.Verdict = plan.Difference(s.of, s.vs, stat.Mean(total.vs, nil), grain)
		return c
	}
	// In an execution, a sample stands for the same time in both builds. In an
	// iteration, one of the slower build stands for more.
	grain := 0.0
	if p.benchmark != "" {
		grain = max(stat.Mean(total.of, nil)/float64(p.of.samples), stat.Mean(total.vs, nil)/float64(p.vs.samples))
	}
	p.Sampling = &results.Sampling{
		Rounds: p.rounds(), Samples: p.of.samples + p.vs.samples, Total: judge(total, 0),
		PerIteration: p.benchmark != "",
		Period:       (p.of.periods + p.vs.periods).Seconds() / float64(2*p.rounds()),
	}
	p.Functions, p.Loops = nil, nil
	within := p.libraryTimes(each)
	for f, s := range functions {
		row := results.FunctionTime{Name: f.name, Place: f.Place, TimeChange: judge(s, grain), Within: within[f]}
		p.Functions = append(p.Functions, row)
	}
	for id, s := range loops {
		text := p.vs.sources.text(id.Place)
		row := results.LoopTime{Function: id.function, Place: id.Place, Text: text, TimeChange: judge(s, grain)}
		p.Loops = append(p.Loops, row)
	}
	p.findTrades()
	slices.SortFunc(p.Functions, func(a, b results.FunctionTime) int {
		return cmp.Or(
			falseFirst(a.Name == rest, b.Name == rest),
			p.likelier(p.net(a), p.net(b)),
			cmp.Compare(a.Name, b.Name),
		)
	})
	slices.SortFunc(p.Loops, func(a, b results.LoopTime) int {
		return cmp.Or(p.likelier(a.TimeChange, b.TimeChange), cmp.Compare(a.String(), b.String()))
	})
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// likelier puts first what clearly moved as the whole did, then what clearly
// moved at all, and the larger changes before the smaller.
func (p *pair) likelier(a, b results.TimeChange) int {
	against := func(c results.TimeChange) bool { return p.differs() && c.Verdict != p.direction() }
	return cmp.Or(falseFirst(against(a), against(b)), falseFirst(!a.Verdict.Moved(), !b.Verdict.Moved()),
		cmp.Compare(math.Abs(b.Difference.Center), math.Abs(a.Difference.Center)))
}

func (p *pair) libraryTimes(functions map[function]*series) map[function][]results.LibraryTime {
	type call struct {
		function
		callee string
	}
	within := map[function][]results.LibraryTime{}
	calls := seriesBy(p, func(t *trace) (call, bool) { return call{p.owner(t), t.callee()}, t.callee() != "" })
	for c, s := range calls {
		if s.total() >= notable*functions[c.function].total() && c.callee != c.name {
			library := results.LibraryTime{Name: c.callee, Of: stat.Mean(s.of, nil), Vs: stat.Mean(s.vs, nil)}
			within[c.function] = append(within[c.function], library)
		}
	}
	for _, list := range within {
		slices.SortFunc(list, func(a, b results.LibraryTime) int {
			return cmp.Or(cmp.Compare(math.Abs(b.Of-b.Vs), math.Abs(a.Of-a.Vs)), cmp.Compare(a.Name, b.Name))
		})
	}
	return within
}

func (p *pair) foldStacks() {
	const separator = "\x00"
	index := map[string]*results.Stack{}
	for _, s := range p.sides() {
		for _, t := range s.traces {
			var names []string
			if t.cut {
				names = append(names, lostCallers)
			}
			for _, f := range t.frames {
				names = append(names, p.names.of(f).name)
			}
			names = slices.Compact(names)
			key := strings.Join(names, separator)
			index[key] = cmp.Or(index[key], &results.Stack{Frames: names})
			if mean := t.time / float64(p.rounds()); s == &p.of {
				index[key].Of += mean
			} else {
				index[key].Vs += mean
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(index)) {
		p.Stacks = append(p.Stacks, *index[key])
	}
}
