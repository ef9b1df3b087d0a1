package importers

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/perf/benchfmt"
	"golang.org/x/perf/benchproc"

	"github.com/optbench/optbench/results"
)

// A heading is that of a row or a column.
type heading struct {
	key   benchproc.Key
	label string
	// isBlank marks the heading of the results that lack the key. It comes last.
	isBlank bool
	// rank is its position among its kind.
	rank int
	// placed holds the series of a row, in the order of their columns.
	placed []placement
}

// A placement is a series in its column.
type placement struct {
	*series
	column *heading
	rest   *residue
	match  benchproc.Match
	// format is that of its file.
	format *format
}

// A residue is what tells series apart, beside their row and column.
type residue struct {
	values map[string]string
	// cpu is the value of that key, with single spaces.
	cpu string
}

// An axis gathers the headings that a projection gives.
type axis struct {
	*benchproc.Projection
	byKey    map[benchproc.Key]*heading
	headings []*heading
}

func newAxis(p *benchproc.Projection) *axis {
	return &axis{Projection: p, byKey: map[benchproc.Key]*heading{}}
}

func (a *axis) headingOf(r *benchfmt.Result) *heading {
	key := a.Project(r)
	h := a.byKey[key]
	if h == nil {
		values := key.StringValues()
		h = &heading{key: key, label: cmp.Or(values, "(none)"), isBlank: values == ""}
		a.byKey[key] = h
		a.headings = append(a.headings, h)
	}
	return h
}

// finish puts the headings in order. It fails if no result had one of the projection's keys.
func (a *axis) finish() error {
	for _, field := range a.FlattenedFields() {
		hasKey := func(h *heading) bool { return h.key.Get(field) != "" }
		if field.Name != ".fullname" && !slices.ContainsFunc(a.headings, hasKey) {
			return fmt.Errorf("no result has the key %q", field.Name)
		}
	}
	slices.SortFunc(a.headings, func(a, b *heading) int {
		switch {
		case a == b:
			return 0
		case b.isBlank, !a.isBlank && a.key.Less(b.key):
			return -1
		}
		return 1
	})
	for i, h := range a.headings {
		h.rank = i
		// A key holds on to all the tables of its projection.
		h.key = benchproc.Key{}
	}
	return nil
}

// A placer gives series their places.
type placer struct {
	filter        *benchproc.Filter
	rows, columns *axis
	rest          *benchproc.Projection
	residues      map[benchproc.Key]*residue
}

func (a Arrangement) newPlacer() (*placer, error) {
	filter, err := benchproc.NewFilter(cmp.Or(a.Filter, "*"))
	if err != nil {
		return nil, fmt.Errorf("--filter: %w", err)
	}
	var parser benchproc.ProjectionParser
	rows, err := parser.Parse(cmp.Or(a.Row, ".fullname"), filter)
	if err != nil {
		return nil, fmt.Errorf("--row: %w", err)
	}
	columns, err := parser.Parse(cmp.Or(a.Column, ".file"), filter)
	if err != nil {
		return nil, fmt.Errorf("--col: %w", err)
	}
	// A key that any projection names is no part of the residue, nor of .fullname.
	if _, err := parser.Parse(a.Ignore, filter); err != nil {
		return nil, fmt.Errorf("--ignore: %w", err)
	}
	return &placer{filter, newAxis(rows), newAxis(columns), parser.Residue(), map[benchproc.Key]*residue{}}, nil
}

// place takes the series of the sheets, and gives the rows in order, each with those that match.
func (a Arrangement) place(sheets []*sheet) ([]*heading, error) {
	p, err := a.newPlacer()
	if err != nil {
		return nil, err
	}
	for _, s := range sheets {
		p.placeSheet(s)
		s.release()
	}
	if len(p.rows.headings) == 0 {
		const keys = "keys are .name, .fullname, .unit, .file, /PART and those of the files"
		return nil, fmt.Errorf("nothing matches %q; %s", a.Filter, keys)
	}
	if err := cmp.Or(p.rows.finish(), p.columns.finish()); err != nil {
		return nil, err
	}
	for _, row := range p.rows.headings {
		slices.SortStableFunc(row.placed, func(a, b placement) int { return a.column.rank - b.column.rank })
	}
	return p.rows.headings, nil
}

func (p *placer) placeSheet(s *sheet) {
	// One result, with the file's label, serves all the series that share a configuration.
	var labelled *benchfmt.Result
	var config []benchfmt.Config
	for _, one := range s.series {
		if labelled == nil || !sameConfig(config, one.key.Config) {
			labelled, config = one.key.Clone(), one.key.Config
			labelled.SetConfig(".file", s.label)
		}
		labelled.Name, labelled.Values = one.key.Name, one.key.Values
		if len(labelled.Values) == 0 {
			labelled.Values = []benchfmt.Value{{Unit: string(results.Time)}}
		}
		// The error of a match is always nil.
		if match, _ := p.filter.Match(labelled); match.Any() {
			row := p.rows.headingOf(labelled)
			column := p.columns.headingOf(labelled)
			row.placed = append(row.placed, placement{one, column, p.residueOf(labelled), match, s.format})
		}
	}
}

func (p *placer) residueOf(r *benchfmt.Result) *residue {
	key := p.rest.Project(r)
	if p.residues[key] == nil {
		values := map[string]string{}
		for _, field := range p.rest.FlattenedFields() {
			if value := key.Get(field); value != "" {
				values[field.Name] = value
			}
		}
		p.residues[key] = &residue{values, strings.Join(strings.Fields(values["cpu"]), " ")}
	}
	return p.residues[key]
}

func firstColumn(rows []*heading) *heading {
	byFirstColumn := func(a, b *heading) int { return a.placed[0].column.rank - b.placed[0].column.rank }
	return slices.MinFunc(rows, byFirstColumn).placed[0].column
}

// distinguishing gives the keys in which the series of one cell differ, such as
// the packages of two benchmarks of one name. They must not be pooled.
func distinguishing(rows []*heading) []string {
	keys := map[string]bool{}
	for _, row := range rows {
		first, firstPackage := row.placed[0], ""
		for _, p := range row.placed {
			// Other keys, such as the commit, are what differs between two files.
			pkg := p.rest.values["pkg"]
			firstPackage = cmp.Or(firstPackage, pkg)
			if pkg != "" && pkg != firstPackage {
				keys["pkg"] = true
			}
			if p.column != first.column {
				first = p
			}
			if p.rest != first.rest {
				addDifferingKeys(keys, p.rest, first.rest)
				addDifferingKeys(keys, first.rest, p.rest)
			}
		}
	}
	return slices.Sorted(maps.Keys(keys))
}

func addDifferingKeys(keys map[string]bool, own, other *residue) {
	for key, value := range own.values {
		if value != other.values[key] {
			keys[key] = true
		}
	}
}
