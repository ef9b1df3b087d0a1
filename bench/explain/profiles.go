//go:build linux

package explain

import (
	"cmp"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/optbench/optbench/results"
)

// profiles holds the samples of two builds, and gives each function a name that is unique and the same in both.
type profiles struct {
	of, vs *side
	// aliases maps a function of the baseline to the same function of the variant, which may have another place.
	aliases map[function]function
	// ambiguous holds the names that several functions have.
	ambiguous map[string]bool
}

func newProfiles(of, vs *side) *profiles {
	p := &profiles{of: of, vs: vs, aliases: map[function]function{}, ambiguous: map[string]bool{}}
	byName := of.functions()
	for name, inBaseline := range vs.functions() {
		inVariant := byName[name]
		if len(inVariant) == 1 && len(inBaseline) == 1 && p.mayBeSameFile(inVariant[0].File, inBaseline[0].File) {
			p.aliases[inBaseline[0]] = inVariant[0]
			continue
		}
		for _, f := range inBaseline {
			if !slices.Contains(byName[name], f) {
				byName[name] = append(byName[name], f)
			}
		}
	}
	for name, functions := range byName {
		p.ambiguous[name] = len(functions) > 1
	}
	return p
}

// mayBeSameFile reports whether functions of one name in these files can be taken for one function.
// A build may not record the file, and a revision may have moved the function to another.
func (p *profiles) mayBeSameFile(a, b string) bool {
	return a == b || a == "" || b == "" || p.vs.sources.Newer != nil
}

// functions returns the workload's own functions that were seen so far, by name.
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

// function returns a frame's function as both builds know it. An ambiguous name is followed by its place.
func (p *profiles) function(f *frame) function {
	if !f.own {
		return function{name: f.name}
	}
	named := cmp.Or(p.aliases[f.function], f.function)
	if p.ambiguous[named.name] && named.File != "" {
		named.name += " (" + named.String() + ")"
	}
	return named
}

// bareName removes the place that follows an ambiguous name.
func bareName(name string) string {
	name, _, _ = strings.Cut(name, " (")
	return name
}

// owner returns the function that is charged with a trace's time.
func (p *profiles) owner(t *trace) function { return p.function(t.frames[t.owner]) }

func (p *profiles) rounds() int { return len(p.of.executions) }

// A series holds the seconds that some code took in each round.
type series struct{ of, vs []float64 }

func newSeries(rounds int) *series { return &series{make([]float64, rounds), make([]float64, rounds)} }

// total returns the sum over all rounds of both builds.
func (s *series) total() float64 { return floats.Sum(s.of) + floats.Sum(s.vs) }

func (s *series) means() (of, vs float64) { return stat.Mean(s.of, nil), stat.Mean(s.vs, nil) }

// change returns the variant's mean minus the baseline's.
func (s *series) change() float64 { return (floats.Sum(s.of) - floats.Sum(s.vs)) / float64(len(s.of)) }

// seriesBy adds up the traces that have the same key. It leaves out a trace for which key returns false.
func seriesBy[K comparable](p *profiles, key func(*trace) (K, bool)) map[K]*series {
	all := map[K]*series{}
	add := func(s *side, column func(*series) []float64) {
		sumsOf := map[*trace][]float64{}
		for _, t := range s.traces {
			k, ok := key(t)
			if !ok {
				continue
			}
			if all[k] == nil {
				all[k] = newSeries(p.rounds())
			}
			sumsOf[t] = column(all[k])
		}
		for round, times := range s.executions {
			for t, seconds := range times {
				if sums := sumsOf[t]; sums != nil {
					sums[round] += seconds
				}
			}
		}
	}
	add(p.of, func(s *series) []float64 { return s.of })
	add(p.vs, func(s *series) []float64 { return s.vs })
	return all
}

// total adds up all traces.
func (p *profiles) total() *series {
	type everything struct{}
	sums := seriesBy(p, func(*trace) (everything, bool) { return everything{}, true })
	return cmp.Or(sums[everything{}], newSeries(p.rounds()))
}

// stacks returns the mean time of each chain of function names.
func (p *profiles) stacks() (stacks []results.Stack) {
	byKey := map[string]*results.Stack{}
	stackOf := func(t *trace) *results.Stack {
		var names []string
		if t.cut {
			names = append(names, lostCallers)
		}
		for _, f := range t.frames {
			names = append(names, p.function(f).name)
		}
		names = slices.Compact(names)
		key := strings.Join(names, "\x00")
		if byKey[key] == nil {
			byKey[key] = &results.Stack{Frames: names}
		}
		return byKey[key]
	}
	for _, t := range p.of.traces {
		stackOf(t).Of += t.time / float64(p.rounds())
	}
	for _, t := range p.vs.traces {
		stackOf(t).Vs += t.time / float64(p.rounds())
	}
	for _, key := range sortedKeys(byKey) {
		stacks = append(stacks, *byKey[key])
	}
	return stacks
}
