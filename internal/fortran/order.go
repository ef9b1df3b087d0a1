package fortran

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A Source is a file of a program. One in another language has an empty outline.
type Source struct {
	Name string
	Outline
}

// A Graph says which sources need the modules of which. It refers to them by their indexes.
type Graph struct {
	// Order lists all sources, each after those that it needs. Those that need none stay in their order.
	Order []int
	// Needs holds, for each source, those that define the modules which it uses.
	Needs [][]int
}

// Arrange gives the graph of a program's sources. A module that none defines is taken to be a library's.
//
// If a module is defined twice or depends on itself, the graph that comes with the error ignores that.
func Arrange(sources []Source) (Graph, error) {
	a := arranger{sources: sources, definers: map[Module]int{}, depths: make([]int, len(sources))}
	a.Needs = make([][]int, len(sources))
	for i, source := range sources {
		for _, module := range source.Defines {
			if other, defined := a.definers[module]; defined && a.err == nil {
				a.err = fmt.Errorf("both %s and %s define the module %s; list only one of them in sources",
					sources[other].Name, source.Name, module)
			}
			a.definers[module] = i
		}
	}
	for i := range sources {
		a.visit(i)
		a.Order = append(a.Order, i)
	}
	// Sources of one depth can be compiled at the same time.
	slices.SortStableFunc(a.Order, func(i, j int) int { return cmp.Compare(a.depths[i], a.depths[j]) })
	return a.Graph, a.err
}

type arranger struct {
	Graph
	sources  []Source
	definers map[Module]int
	// depths holds the length of the longest chain of needs from each source, or 0 until that is known.
	depths []int
	// path holds the sources that are being visited.
	path []int
	err  error
}

func (a *arranger) visit(i int) {
	if a.depths[i] > 0 {
		return
	}
	a.path = append(a.path, i)
	depth := 1
	for _, module := range a.sources[i].Uses {
		definer, defined := a.definers[module]
		if !defined || definer == i || slices.Contains(a.Needs[i], definer) {
			continue
		}
		if start := slices.Index(a.path, definer); start >= 0 {
			a.err = cmp.Or(a.err, a.cycleError(a.path[start:]))
			continue
		}
		a.visit(definer)
		a.Needs[i] = append(a.Needs[i], definer)
		depth = max(depth, a.depths[definer]+1)
	}
	a.path = a.path[:len(a.path)-1]
	a.depths[i] = depth
}

func (a *arranger) cycleError(cycle []int) error {
	var names []string
	for _, i := range cycle {
		names = append(names, a.sources[i].Name)
	}
	return fmt.Errorf("%s use each other's modules, so none can be compiled first", strings.Join(names, " and "))
}
