package matrix

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

func (m *Matrix) variants() (variants []Variant) {
	for _, c := range m.Compilers {
		for _, f := range m.FlagSets {
			variants = append(variants, Variant{c, f})
		}
	}
	return variants
}

// Cells expands the matrix, by workload, then compiler, then flag set.
//
// Each filter is a comma-separated list of names or patterns, perhaps after
// "axis=". Names on one axis are alternatives, and all axes must match. The
// baseline of a chosen cell is always kept. A filter may also name a control,
// or a benchmark of a program that times itself.
func (m *Matrix) Cells(filters []string) ([]Cell, error) { return m.expand(filters, m.baselineOf) }

// Alone is [Matrix.Cells] with each cell as its own baseline.
func (m *Matrix) Alone(filters []string) ([]Cell, error) {
	return m.expand(filters, func(v Variant) Variant { return v })
}

// choice reads the filters of --only, and declares the controls that they name.
func (m *Matrix) choice(filters []string) (choice, error) {
	for _, term := range slices.Concat(filters, splitTerms(strings.Join(filters, ","))) {
		_, pattern := cutAxis(term)
		m.declared.declareControl(pattern)
	}
	only := newChoice()
	names := m.catalogue()
	for _, filter := range filters {
		if err := names.addFilter(only, filter); err != nil {
			return choice{}, fmt.Errorf("--only %s matches nothing: %w", filter, err)
		}
	}
	only.selectSuites()
	return only, nil
}

func (m *Matrix) expand(filters []string, baselineOf func(Variant) Variant) ([]Cell, error) {
	only, err := m.choice(filters)
	if err != nil {
		return nil, err
	}
	var cells []Cell
	variants := m.variants()
	for _, w := range m.Workloads {
		rows := map[Variant][]Row{}
		for _, row := range w.Rows {
			chosen, err := variantsOfRow(variants, row.Name, m.excludes, only.selector, baselineOf)
			if err != nil {
				return nil, err
			}
			for v := range chosen {
				rows[v] = append(rows[v], row)
			}
		}
		for _, v := range variants {
			if rows[v] != nil {
				cells = append(cells, Cell{w, v, baselineOf(v), rows[v]})
			}
		}
	}
	switch {
	case len(cells) > 0:
		return only.narrow(cells), nil
	case len(filters) > 0:
		return nil, fmt.Errorf("--only %s matches nothing: no cell has all of these", strings.Join(filters, ","))
	}
	return nil, errors.New("no cell is left")
}

// variantsOfRow returns the variants that measure a row, with their baselines.
func variantsOfRow(
	variants []Variant, row string, excludes exclusions, only selector, baselineOf func(Variant) Variant,
) (map[Variant]bool, error) {
	chosen := map[Variant]bool{}
	for _, v := range variants {
		if excludes.cover(v, row) || !only.matches(v, row) {
			continue
		}
		baseline := baselineOf(v)
		if excludes.cover(baseline, row) {
			return nil, fmt.Errorf("%s is the baseline of %s on %s; exclude both, or neither", baseline, v, row)
		}
		chosen[v] = true
		chosen[baseline] = true
	}
	return chosen, nil
}

func (m *Matrix) baselineOf(v Variant) Variant {
	return m.baseline.completedBy(v)
}

// exclusions holds the selectors of the key exclude, by the names of the rows that they apply to.
type exclusions map[string][]selector

// everyRow is the key of the exclusions that name no workload.
const everyRow = ""

// cover reports whether a variant is excluded on a row.
func (e exclusions) cover(v Variant, row string) bool {
	matches := func(s selector) bool { return s.matches(v, row) }
	return slices.ContainsFunc(e[row], matches) || slices.ContainsFunc(e[everyRow], matches)
}

func readExcludes(n node, names *catalogue) exclusions {
	excludes := exclusions{}
	for _, item := range n.items() {
		s, valid := readSelector(item, names)
		if !valid || len(s) == 0 {
			continue
		}
		for row := range s[workloadAxis] {
			excludes[row] = append(excludes[row], s)
		}
		if s[workloadAxis] == nil {
			excludes[everyRow] = append(excludes[everyRow], s)
		}
	}
	return excludes
}

// readSelector reads a map from axes to patterns. It is valid if each pattern matches a name.
func readSelector(n node, names *catalogue) (s selector, valid bool) {
	f := n.fields(string(workloadAxis), string(compilerAxis), string(flagsAxis), string(variantAxis))
	s = selector{}
	valid = true
	for _, a := range axes {
		for _, pattern := range f[string(a)].items() {
			if n.d.full() || !pattern.check(names.include(s, pattern.text(), a)) {
				valid = false
			}
		}
	}
	return s, valid
}
