package matrix

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// A pairing sets one variant against another on some rows.
type pairing struct {
	of, vs Variant
	rows   map[string]bool
}

// Pair gives the cells that set one compiler, flag set or variant against
// another, which is their baseline. Either may be flags or a program that the
// matrix does not have. An empty vs is the matrix's baseline.
func (m *Matrix) Pair(of, vs string, filters []string) ([]Cell, error) {
	d := new(decoder)
	sides := [2]node{typed(d, "of", of), typed(d, "vs", vs)}
	m.loader.declareTyped(sides[:]...)
	ours, theirs := m.loader.sides(sides[0], sides[1])
	only, err := m.choice(filters)
	if err := cmp.Or(d.typedError(), err); err != nil {
		return nil, err
	}
	pairings, err := m.pairings(ours, theirs, only.selector)
	return only.narrow(m.cellsOf(pairings)), err
}

// sides reads the two of a comparison, which may each leave out a part.
func (l *loader) sides(ofNode, vsNode node) (of, vs Variant) {
	switch of = l.variant(ofNode); {
	case !vsNode.absent():
		return of, l.variant(vsNode)
	case of.FlagSet == nil:
		return of, Variant{Compiler: cmp.Or(l.baseline.Compiler, l.Compilers[0])}
	}
	// A flag set is judged within its own compiler.
	return of, Variant{FlagSet: l.baseline.FlagSet}
}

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

// pairings fills in what one side leaves out from the other, and what both do
// with each that the matrix has.
func (m *Matrix) pairings(of, vs Variant, only ...selector) (pairings []pairing, err error) {
	seen := map[Variant]bool{}
	for _, v := range m.variants() {
		p := pairing{
			Variant{cmp.Or(of.Compiler, vs.Compiler, v.Compiler), cmp.Or(of.FlagSet, vs.FlagSet, v.FlagSet)},
			Variant{
				cmp.Or(vs.Compiler, of.Compiler, v.Compiler),
				cmp.Or(vs.FlagSet, of.FlagSet, v.FlagSet),
			},
			map[string]bool{},
		}
		if p.of == p.vs {
			return nil, fmt.Errorf("both sides are %s", p.of)
		}
		if seen[p.of] {
			continue
		}
		seen[p.of] = true
		for _, row := range m.names(workloadAxis) {
			if !m.excluded(p.of, row) && !m.excluded(p.vs, row) &&
				!slices.ContainsFunc(only, func(s selector) bool { return !s.matches(p.of, row) }) {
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

// cellsOf gives the cells of pairings. Variants that are linked by any of them
// share one baseline, so that all their output is checked against the same: the
// first of them that anything is set against.
func (m *Matrix) cellsOf(pairings []pairing) (cells []Cell) {
	for _, w := range m.Workloads {
		var order, seniors []Variant
		rows, leader := map[Variant][]Row{}, map[Variant]Variant{}
		baseline := func(v Variant) Variant {
			for leader[v] != (Variant{}) {
				v = leader[v]
			}
			return v
		}
		var here []pairing
		for _, p := range pairings {
			if slices.ContainsFunc(w.Rows, func(row Row) bool { return p.rows[row.Name] }) {
				here, seniors = append(here, p), append(seniors, p.vs, p.of)
				if of, vs := baseline(p.of), baseline(p.vs); slices.Index(seniors, of) < slices.Index(seniors, vs) {
					leader[vs] = of
				} else if of != vs {
					leader[of] = vs
				}
			}
		}
		for _, row := range w.Rows {
			for _, p := range here {
				for _, v := range []Variant{baseline(p.vs), p.vs, p.of} {
					if !p.rows[row.Name] || len(rows[v]) > 0 && rows[v][len(rows[v])-1] == row {
						continue
					}
					if rows[v] = append(rows[v], row); len(rows[v]) == 1 {
						order = append(order, v)
					}
				}
			}
		}
		for _, v := range order {
			cells = append(cells, Cell{w, v, baseline(v), rows[v]})
		}
	}
	return cells
}

// declareTyped adds the flags and compilers that the command line spells out,
// and leaves their names in the nodes.
func (l *loader) declareTyped(nodes ...node) {
	for _, n := range nodes {
		if n.absent() {
			continue
		}
		text := n.text()
		l.declareControl(text)
		compiler, flags, qualified := strings.Cut(text, "/")
		if !qualified || l.compilers[compiler] == nil {
			flags = text
		}
		known := l.compilers[text] != nil || l.flagSets[flags] != nil || l.flagSets[deriveName(flags)] != nil
		if path, err := exec.LookPath(text); err == nil && !known {
			path, _ = filepath.Abs(path)
			l.declareCompiler(text, path)
		} else if !known && (strings.IndexAny(flags, "-+") == 0 || IsVariable(flags)) {
			l.readFlagSet(deriveName(flags), typed(n.d, n.where, flags))
		} else if !known && compilerLike.MatchString(text) {
			// Like a compiler of the matrix that is not installed, its cells are skipped.
			l.declareCompiler(text, text)
		}
	}
}

var compilerLike = regexp.MustCompile(`^([\w.-]+-)?(gcc|clang)(-[\d.]+)?$`)

func (l *loader) declareCompiler(text, cc string) {
	l.compilers[text] = &Compiler{Name: strings.Trim(strings.ReplaceAll(text, "/", "_"), "._"), CC: cc}
	l.Compilers = append(l.Compilers, l.compilers[text])
}

// typed makes a node of what the command line gave for a key.
func typed(d *decoder, key, text string) node {
	if text == "" {
		return node{d: d, where: key}
	}
	return node{&yaml.Node{Kind: yaml.ScalarNode, Value: text}, d, key}
}

func typedMap(values map[string]string) node {
	n := node{Node: &yaml.Node{Kind: yaml.MappingNode}, d: new(decoder)}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if values[key] != "" {
			n.Content = append(n.Content, typed(n.d, "", key).Node, typed(n.d, "", values[key]).Node)
		}
	}
	return n
}

// typedError gives the mistakes of typed nodes, which have no file or line.
func (d *decoder) typedError() error {
	var errs []error
	for _, p := range d.problems {
		if key, _, _ := strings.Cut(p.Message, ":"); !strings.Contains(key, " ") {
			p.Message = "--" + p.Message
		}
		errs = append(errs, errors.New(p.Message))
	}
	return errors.Join(errs...)
}
