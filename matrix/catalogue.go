package matrix

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/suggest"
	"github.com/optbench/optbench/results"
)

// An axis is a kind of name by which cells are selected.
type axis string

const (
	workloadAxis axis = "workload"
	compilerAxis axis = "compiler"
	flagsAxis    axis = "flags"
	// variantAxis names a compiler and a flag set at once.
	variantAxis axis = "variant"
)

var axes = []axis{workloadAxis, compilerAxis, flagsAxis, variantAxis}

// A selector picks the cells that have one of its names on each of its axes. On the workload axis it names rows.
type selector map[axis]map[string]bool

func (s selector) matches(v Variant, row string) bool {
	has := func(a axis, name string) bool { return s[a] == nil || s[a][name] }
	if !has(workloadAxis, row) || !has(compilerAxis, v.Compiler.Name) || !has(flagsAxis, v.FlagSet.Name) {
		return false
	}
	// This test comes last and does not use has, because spelling a variant allocates.
	return s[variantAxis] == nil || s[variantAxis][v.String()]
}

func (s selector) add(a axis, name string) {
	if s[a] == nil {
		s[a] = map[string]bool{}
	}
	s[a][name] = true
}

// A catalogue finds the names in a matrix by patterns. The matrix must not change while it is in use.
type catalogue struct {
	matrix *Matrix
	lists  map[axis][]string
	// rows holds the full names of rows, by each shorter name that selects them.
	rows map[string][]string
}

func (m *Matrix) catalogue() *catalogue { return &catalogue{matrix: m, lists: map[axis][]string{}} }

// list returns all names on an axis, in declared order.
func (c *catalogue) list(a axis) []string {
	if c.lists[a] != nil {
		return c.lists[a]
	}
	var names []string
	switch a {
	case workloadAxis:
		for _, w := range c.matrix.Workloads {
			for _, row := range w.Rows {
				names = append(names, row.Name)
			}
		}
	case compilerAxis:
		for _, compiler := range c.matrix.Compilers {
			names = append(names, compiler.Name)
		}
	case flagsAxis:
		for _, set := range c.matrix.FlagSets {
			names = append(names, set.Name)
		}
	case variantAxis:
		for _, v := range c.matrix.variants() {
			names = append(names, v.String())
		}
	}
	c.lists[a] = names
	return names
}

// find returns the names on an axis that a pattern matches.
func (c *catalogue) find(a axis, pattern string) (found []string) {
	matches := func(name string) bool {
		ok, _ := path.Match(pattern, name)
		return ok || pattern == name
	}
	switch a {
	case workloadAxis:
		return c.findRows(pattern)
	case flagsAxis:
		// A flag set is also known by its flags, and by its value on any axis.
		derived := deriveName(pattern)
		for _, set := range c.matrix.FlagSets {
			if set.Name == derived || matches(set.Name) || slices.ContainsFunc(set.Parts, matches) {
				found = append(found, set.Name)
			}
		}
	default:
		for _, name := range c.list(a) {
			if matches(name) {
				found = append(found, name)
			}
		}
	}
	return found
}

func (c *catalogue) findRows(pattern string) (found []string) {
	if results.IsPattern(pattern) {
		for _, row := range c.list(workloadAxis) {
			if results.MatchesName(pattern, row) {
				found = append(found, row)
			}
		}
		return found
	}
	if c.rows == nil {
		c.rows = map[string][]string{}
		for _, row := range c.list(workloadAxis) {
			for _, name := range results.NamesOf(row) {
				c.rows[name] = append(c.rows[name], row)
			}
		}
	}
	return c.rows[pattern]
}

// include adds to s the names that a pattern matches, on the first of the given axes where it matches any.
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

// addFilter adds what one --only flag names to a choice.
func (c *catalogue) addFilter(only choice, filter string) error {
	// A derived name may itself hold a comma or an equals sign.
	if c.include(only.selector, filter, axes...) == nil {
		return nil
	}
	for _, term := range splitTerms(filter) {
		on, pattern := cutAxis(term)
		err := c.include(only.selector, pattern, on...)
		if err == nil {
			continue
		}
		mayBeBenchmark := slices.Contains(on, workloadAxis)
		if !mayBeBenchmark || !c.includeBenchmark(only, pattern) {
			return err
		}
	}
	return nil
}

// cutAxis splits a term such as "flags=O2" into the axes to search and the pattern.
func cutAxis(term string) (on []axis, pattern string) {
	if key, pattern, ok := strings.Cut(term, "="); ok && slices.Contains(axes, axis(key)) {
		return []axis{axis(key)}, pattern
	}
	return axes, term
}
