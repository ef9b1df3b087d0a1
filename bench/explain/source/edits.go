//go:build linux

package source

import (
	"slices"

	"github.com/optbench/optbench/results"
)

// An Edit is a difference between two revisions of a file.
type Edit struct {
	results.SourceEdit
	// last is the last line of the function.
	last int
}

// Covers reports whether a place lies within the function that was edited, added or removed.
func (e Edit) Covers(p results.Place) bool {
	return p.File == e.File && p.Removed == e.Removed && e.Line <= p.Line && p.Line <= e.last
}

// Edits compares a file with its newer revision. It returns nil for a language that it cannot read.
func (s *Files) Edits(name string) []Edit {
	if !isCSource(name) && !isGoSource(name) && !isFortranSource(name) {
		return nil
	}
	return editsOf(name, s.file(name).text, s.Newer.file(name).text)
}

// editsOf compares two texts of a file. The text is empty in a revision that lacks the file.
func editsOf(name, before, now string) (edits []Edit) {
	old, oldRest := definitionsIn(name, before)
	current, rest := definitionsIn(name, now)
	add := func(kind results.SourceEditKind, d definition) {
		at := results.Place{File: name, Line: d.line, Removed: kind == results.RemovedFunction}
		edits = append(edits, Edit{results.SourceEdit{Kind: kind, Function: d.name, Place: at}, d.last})
	}
	// take removes the first old definition that fits, and reports whether there was one.
	take := func(fits func(definition) bool) bool {
		i := slices.IndexFunc(old, fits)
		if i >= 0 {
			old = slices.Delete(old, i, i+1)
		}
		return i >= 0
	}
	// Unedited functions are matched first, so that an edited overload is not compared with one of them.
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
