package matrix

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A pairing sets one variant against another on some rows.
type pairing struct {
	of, vs Variant
	rows   map[string]bool
}

// Pair returns the cells that set one compiler, flag set or variant against another, which is their baseline.
// Either side may be flags or a program that the matrix does not have. An empty vs is the matrix's baseline.
func (m *Matrix) Pair(of, vs string, filters []string) ([]Cell, error) {
	d := newFlagDecoder()
	ofNode, vsNode := d.optionalFlag("of", of), d.optionalFlag("vs", vs)
	m.declared.declareTyped(ofNode)
	m.declared.declareTyped(vsNode)
	ours, theirs := m.declared.sides(ofNode, vsNode, m.baseline)
	only, err := m.choice(filters)
	if err := cmp.Or(d.flagError(), err); err != nil {
		return nil, err
	}
	pairings, err := pairingsOf(m, ours, theirs, only.selector)
	if err != nil {
		return nil, err
	}
	return only.narrow(cellsOf(m.Workloads, pairings)), nil
}

// Named returns the cells of the variants that of names, each as its own baseline.
// As in [Matrix.Pair], of may leave out the compiler or the flag set, or spell out its own.
func (m *Matrix) Named(of string, filters []string) ([]Cell, error) {
	d := newFlagDecoder()
	name := d.optionalFlag("of", of)
	m.declared.declareTyped(name)
	wanted := m.declared.variant(name)
	if err := d.flagError(); err != nil {
		return nil, err
	}
	if wanted.FlagSet != nil && wanted.FlagSet.Control {
		// A control is among the cells only for a filter that names it.
		filters = append(slices.Clip(filters), string(flagsAxis)+"="+wanted.FlagSet.Name)
	}
	cells, err := m.Alone(filters)
	if err != nil {
		return nil, err
	}
	cells = slices.DeleteFunc(cells, func(c Cell) bool { return !wanted.admits(c.Variant) })
	if len(cells) == 0 {
		return nil, fmt.Errorf("--of %s: no workload has it, after excludes and --only", wanted.asTyped())
	}
	return cells, nil
}

// sides reads the two sides of a comparison. Each may leave out its compiler or its flag set.
func (d *declarations) sides(ofNode, vsNode node, baseline Variant) (of, vs Variant) {
	of = d.variant(ofNode)
	switch {
	case !vsNode.absent():
		return of, d.variant(vsNode)
	case of.FlagSet == nil:
		return of, Variant{Compiler: cmp.Or(baseline.Compiler, d.compilers.first())}
	}
	// A flag set is judged within its own compiler.
	return of, Variant{FlagSet: baseline.FlagSet}
}

// completedBy returns v with any part that it lacks taken from another variant.
func (v Variant) completedBy(other Variant) Variant {
	return Variant{cmp.Or(v.Compiler, other.Compiler), cmp.Or(v.FlagSet, other.FlagSet)}
}

// admits reports whether another variant has the parts that v has.
func (v Variant) admits(other Variant) bool { return v.completedBy(other) == other }

// asTyped spells a variant that may lack a part.
func (v Variant) asTyped() string {
	var parts []string
	if v.Compiler != nil {
		parts = append(parts, v.Compiler.Name)
	}
	if v.FlagSet != nil {
		parts = append(parts, v.FlagSet.Name)
	}
	return strings.Join(parts, "/")
}

var errNoPair = errors.New("no workload has both sides")

// pairingsOf completes two sides. A part that one side leaves out is taken from the other side.
// If both leave it out, there is a pairing for each compiler or flag set of the matrix.
func pairingsOf(m *Matrix, of, vs Variant, only ...selector) (pairings []pairing, err error) {
	rows := m.catalogue().list(workloadAxis)
	seen := map[Variant]bool{}
	for _, v := range m.variants() {
		p := pairing{
			of:   of.completedBy(vs).completedBy(v),
			vs:   vs.completedBy(of).completedBy(v),
			rows: map[string]bool{},
		}
		if p.of == p.vs {
			return nil, fmt.Errorf("both sides are %s", p.of)
		}
		if seen[p.of] {
			continue
		}
		seen[p.of] = true
		for _, row := range rows {
			excluded := m.excludes.cover(p.of, row) || m.excludes.cover(p.vs, row)
			filteredOut := slices.ContainsFunc(only, func(s selector) bool { return !s.matches(p.of, row) })
			if !excluded && !filteredOut {
				p.rows[row] = true
			}
		}
		if len(p.rows) > 0 {
			pairings = append(pairings, p)
		}
	}
	if pairings == nil {
		return nil, errNoPair
	}
	return pairings, nil
}

// cellsOf returns the cells that pairings need.
func cellsOf(workloads []*Workload, pairings []pairing) (cells []Cell) {
	for _, w := range workloads {
		var relevant []pairing
		for _, p := range pairings {
			if slices.ContainsFunc(w.Rows, func(row Row) bool { return p.rows[row.Name] }) {
				relevant = append(relevant, p)
			}
		}
		cells = append(cells, workloadCells(w, relevant)...)
	}
	return cells
}

// workloadCells returns the cells of one workload, in the order in which its rows and the pairings first need them.
func workloadCells(w *Workload, pairings []pairing) (cells []Cell) {
	baselineOf := sharedBaselines(pairings)
	positions := map[Variant]int{}
	add := func(v Variant, row Row) {
		i, found := positions[v]
		if !found {
			positions[v] = len(cells)
			cells = append(cells, Cell{Workload: w, Variant: v, Baseline: baselineOf(v), Rows: []Row{row}})
		} else if rows := cells[i].Rows; rows[len(rows)-1] != row {
			cells[i].Rows = append(cells[i].Rows, row)
		}
	}
	for _, row := range w.Rows {
		for _, p := range pairings {
			if p.rows[row.Name] {
				add(baselineOf(p.vs), row)
				add(p.vs, row)
				add(p.of, row)
			}
		}
	}
	return cells
}

// sharedBaselines returns a function that finds a variant's baseline. Variants that pairings link share one baseline,
// so that all their output is checked against the same output. It is the vs side of their first pairing.
func sharedBaselines(pairings []pairing) func(Variant) Variant {
	parents := map[Variant]Variant{}
	root := func(v Variant) Variant {
		for parents[v] != (Variant{}) {
			v = parents[v]
		}
		return v
	}
	var order []Variant
	for _, p := range pairings {
		order = append(order, p.vs, p.of)
		of, vs := root(p.of), root(p.vs)
		if slices.Index(order, of) < slices.Index(order, vs) {
			parents[vs] = of
		} else if of != vs {
			parents[of] = vs
		}
	}
	return root
}
