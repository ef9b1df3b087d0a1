//go:build linux

package explain

import (
	"cmp"
	"maps"
	"slices"

	"github.com/optbench/optbench/results"
)

// compareRevisions lists the functions whose source differs between two
// revisions. Those with a row among the functions come first, in its order.
func (p *pair) compareRevisions() {
	if p.vs.sources.newer == nil {
		return
	}
	var all []edit
	for _, path := range slices.Sorted(maps.Keys(p.of.cell.Workload.Comparison.Changed)) {
		if name := p.of.sources.name(path); isSource(name) || isGoSource(name) || isFortranSource(name) {
			all = append(all, editsOf(name, p.vs.sources.file(name).text, p.of.sources.file(name).text)...)
		}
	}
	rank := func(e edit) int {
		i := slices.IndexFunc(p.Functions, func(f results.FunctionTime) bool {
			return f.File == e.File && f.Removed == e.Removed && e.Line <= f.Line && f.Line <= e.last
		})
		if i < 0 {
			return len(p.Functions)
		}
		return i
	}
	slices.SortStableFunc(all, func(a, b edit) int { return cmp.Compare(rank(a), rank(b)) })
	for _, e := range all {
		p.Edits = append(p.Edits, e.SourceEdit)
	}
}

// An edit also has the last line of its function.
type edit struct {
	results.SourceEdit
	last int
}

// editsOf compares two revisions of a file. A revision that lacks it has "".
func editsOf(file, before, now string) (edits []edit) {
	old, oldRest := definitionsIn(file, before)
	current, rest := definitionsIn(file, now)
	add := func(kind results.SourceEditKind, d definition) {
		at := results.Place{File: file, Line: d.line, Removed: kind == results.RemovedFunction}
		edits = append(edits, edit{results.SourceEdit{Kind: kind, Function: d.name, Place: at}, d.last})
	}
	// take removes the first old definition that fits, and reports whether there was one.
	take := func(fits func(definition) bool) bool {
		i := slices.IndexFunc(old, fits)
		if i >= 0 {
			old = slices.Delete(old, i, i+1)
		}
		return i >= 0
	}
	// Unedited ones go first, so that none is taken for the original of an overload.
	current = slices.DeleteFunc(current, func(d definition) bool {
		return take(func(o definition) bool { return o.name == d.name && o.code == d.code })
	})
	for _, d := range current {
		if take(func(o definition) bool { return o.name == d.name }) {
			add(results.EditedFunction, d)
		} else {
			add(results.AddedFunction, d)
		}
	}
	for _, d := range old {
		add(results.RemovedFunction, d)
	}
	if rest != oldRest {
		add(results.EditedOutside, definition{})
	}
	return edits
}
