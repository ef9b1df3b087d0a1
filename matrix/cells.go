package matrix

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/suggest"
	"github.com/optbench/optbench/results"
)

// An axis is one of the three things that a cell is made of.
type axis string

const (
	workloadAxis axis = "workload"
	compilerAxis axis = "compiler"
	flagsAxis    axis = "flags"
	// variantAxis names a compiler and a flag set at once.
	variantAxis axis = "variant"
)

var axes = []axis{workloadAxis, compilerAxis, flagsAxis, variantAxis}

// A selector picks the cells that have one of its names on each of its axes.
// Its workload names are those of rows.
type selector map[axis]map[string]bool

func (s selector) matches(v Variant, row string) bool {
	has := func(a axis, name string) bool { return s[a] == nil || s[a][name] }
	return has(workloadAxis, row) && has(compilerAxis, v.Compiler.Name) && has(flagsAxis, v.FlagSet.Name) &&
		(s[variantAxis] == nil || s[variantAxis][v.String()])
}

func (s selector) add(a axis, name string) {
	if s[a] == nil {
		s[a] = map[string]bool{}
	}
	s[a][name] = true
}

func (m *Matrix) names(a axis) (names []string) {
	switch a {
	case workloadAxis:
		for _, w := range m.Workloads {
			for _, row := range w.Rows {
				names = append(names, row.Name)
			}
		}
	case compilerAxis:
		for _, c := range m.Compilers {
			names = append(names, c.Name)
		}
	case flagsAxis:
		for _, f := range m.FlagSets {
			names = append(names, f.Name)
		}
	case variantAxis:
		for _, v := range m.variants() {
			names = append(names, v.String())
		}
	}
	return names
}

func (m *Matrix) variants() (variants []Variant) {
	for _, c := range m.Compilers {
		for _, f := range m.FlagSets {
			variants = append(variants, Variant{c, f})
		}
	}
	return variants
}

// A catalogue finds the names of a matrix, which must not change meanwhile.
type catalogue struct {
	*Matrix
	lists map[axis][]string
	// rows gives the rows' names by each name that they go by.
	rows map[string][]string
}

func (m *Matrix) catalogue() *catalogue { return &catalogue{Matrix: m, lists: map[axis][]string{}} }

func (c *catalogue) list(a axis) []string {
	if c.lists[a] == nil {
		c.lists[a] = c.names(a)
	}
	return c.lists[a]
}

// find gives the names on an axis that pattern matches.
func (c *catalogue) find(a axis, pattern string) (found []string) {
	if a == workloadAxis && !results.IsPattern(pattern) {
		if c.rows == nil {
			c.rows = map[string][]string{}
			for _, row := range c.list(a) {
				for _, name := range results.NamesOf(row) {
					c.rows[name] = append(c.rows[name], row)
				}
			}
		}
		return c.rows[pattern]
	}
	derived := deriveName(pattern)
	for i, name := range c.list(a) {
		if a == flagsAxis && name == derived || c.matches(a, pattern, i, name) {
			found = append(found, name)
		}
	}
	return found
}

// include adds to s the names that pattern matches on the first of the axes
// where it matches any.
func (c *catalogue) include(s selector, pattern string, on ...axis) error {
	var all []string
	for _, a := range on {
		found := c.find(a, pattern)
		if found == nil {
			all = append(all, c.list(a)...)
			continue
		}
		for _, name := range found {
			s.add(a, name)
		}
		return nil
	}
	kind := "name"
	if len(on) == 1 {
		kind = string(on[0])
	}
	return errors.New(suggest.Unknown(kind, pattern, all))
}

// matches tests the i-th name of an axis. It also knows a row or a flag set by
// any part of its name.
func (m *Matrix) matches(a axis, pattern string, i int, name string) bool {
	if a == workloadAxis {
		return results.MatchesName(pattern, name)
	}
	names := []string{name}
	if a == flagsAxis {
		names = append(names, m.FlagSets[i].Parts...)
	}
	return slices.ContainsFunc(names, func(name string) bool {
		ok, _ := path.Match(pattern, name)
		return ok || pattern == name
	})
}

func (l *loader) readExcludes(n node, names *catalogue) {
	l.excludes = map[string][]selector{}
	for _, item := range n.items() {
		s, valid := selector{}, true
		for key, value := range item.fields(string(workloadAxis), string(compilerAxis), string(flagsAxis), string(variantAxis)) {
			for _, pattern := range value.items() {
				valid = !n.d.full() && pattern.check(names.include(s, pattern.text(), axis(key))) && valid
			}
		}
		if !valid || len(s) == 0 {
			continue
		}
		for row := range s[workloadAxis] {
			l.excludes[row] = append(l.excludes[row], s)
		}
		if s[workloadAxis] == nil {
			l.excludes[everyRow] = append(l.excludes[everyRow], s)
		}
	}
	if len(l.excludes) > 0 && len(n.d.problems) == 0 {
		_, err := l.Cells(nil)
		n.check(err)
	}
}

// Cells expands the matrix, by workload, then compiler, then flag set.
//
// Each filter is a comma-separated list of names or patterns, perhaps after
// "axis=". Names on one axis are alternatives, and all axes must match. The
// baseline of a chosen cell is always kept. A name may also be that of a control,
// or of a benchmark of a program that times itself.
func (m *Matrix) Cells(filters []string) ([]Cell, error) { return m.expand(filters, m.baselineOf) }

// Alone is [Matrix.Cells] with each cell as its own baseline.
func (m *Matrix) Alone(filters []string) ([]Cell, error) {
	return m.expand(filters, func(v Variant) Variant { return v })
}

func (m *Matrix) choice(filters []string) (choice, error) {
	for _, term := range slices.Concat(filters, splitTerms(strings.Join(filters, ","))) {
		_, pattern := cutAxis(term)
		m.loader.declareControl(pattern)
	}
	only, names := choice{selector{}, map[string][]string{}}, m.catalogue()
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
			chosen, err := m.choose(variants, row.Name, only.selector, baselineOf)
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

func (c *catalogue) addFilter(only choice, filter string) error {
	// A derived name may itself hold a comma or an equals sign.
	if c.include(only.selector, filter, axes...) == nil {
		return nil
	}
	for _, term := range splitTerms(filter) {
		on, pattern := cutAxis(term)
		err := c.include(only.selector, pattern, on...)
		if err != nil && (!slices.Contains(on, workloadAxis) || !c.includeBenchmark(only, pattern)) {
			return err
		}
	}
	return nil
}

// cutAxis gives the axes on which a term such as "flags=O2" looks for its pattern.
func cutAxis(term string) (on []axis, pattern string) {
	if key, pattern, ok := strings.Cut(term, "="); ok && slices.Contains(axes, axis(key)) {
		return []axis{axis(key)}, pattern
	}
	return axes, term
}

// choose gives the variants that measure a row.
func (m *Matrix) choose(
	variants []Variant,
	row string,
	only selector,
	baselineOf func(Variant) Variant,
) (map[Variant]bool, error) {
	chosen := map[Variant]bool{}
	for _, v := range variants {
		if m.excluded(v, row) || !only.matches(v, row) {
			continue
		}
		baseline := baselineOf(v)
		if m.excluded(baseline, row) {
			return nil, fmt.Errorf("%s is the baseline of %s on %s; exclude both, or neither", baseline, v, row)
		}
		chosen[v], chosen[baseline] = true, true
	}
	return chosen, nil
}

// everyRow is the key of the excludes that name no workload.
const everyRow = ""

func (m *Matrix) excluded(v Variant, row string) bool {
	matches := func(s selector) bool { return s.matches(v, row) }
	return slices.ContainsFunc(m.excludes[row], matches) || slices.ContainsFunc(m.excludes[everyRow], matches)
}

func (m *Matrix) baselineOf(v Variant) Variant {
	return Variant{cmp.Or(m.baseline.Compiler, v.Compiler), m.baseline.FlagSet}
}
