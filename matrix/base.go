package matrix

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"

	"github.com/optbench/optbench/results"
)

// A Base is the matrix of the revision that the working tree is compared with.
type Base struct {
	// Matrix builds the revision. It is the working tree's file if the revision has none that can be read.
	*Matrix
	// Unreadable says that the revision has a matrix file with mistakes.
	Unreadable bool

	// today is the working tree's matrix.
	today *Matrix
	// file is the path of the revision's own matrix file, or "".
	file string
	// edits says what became of that file, if anything did.
	edits results.Edits
}

// BaseAt finds a revision's matrix, even if the file has been moved since.
// changed holds the paths that differ in the working tree, and untracked reports
// whether git does not know a file.
func (m *Matrix) BaseAt(r *Revision, changed []string, untracked func(path string) bool) (*Base, error) {
	dir, err := filepath.EvalSymlinks(m.Dir)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, filepath.Base(m.Path))
	b := &Base{today: m}
	theirs, err := os.ReadFile(r.Locate(path))
	if err == nil {
		b.file = r.Locate(path)
	}
	// The revision's copy has links to untracked files of the working tree, so an equal file may be such a link.
	ours, _ := os.ReadFile(path)
	mayBeLent := bytes.Equal(ours, theirs) && (untracked(path) || slices.Contains(changed, path))
	if b.file == "" || mayBeLent {
		if moved := findMoved(m, r, changed); moved != nil {
			from, _ := filepath.Rel(r.Copy, moved.Path)
			to, _ := filepath.Rel(r.Root, path)
			b.Matrix = moved
			b.file = moved.Path
			b.edits = results.Edits{{Kind: results.MovedMatrix, From: from, To: to}}
			return b, nil
		}
	}
	switch {
	case b.file != "":
		b.Matrix, err = m.At(r, true)
		if err == nil {
			return b, nil
		}
		b.Unreadable = true
		b.edits = results.Edits{{Kind: results.UnreadableMatrix}}
	case !untracked(path):
		// An untracked matrix is no part of the change. It is the user's own, as the command line is.
		b.edits = results.Edits{{Kind: results.NewMatrix}}
	}
	b.Matrix, err = m.At(r, false)
	return b, err
}

// findMoved looks for m under an earlier name. Among the matrices that the working tree has deleted, it returns
// the one that shares the most workloads with m, or nil if none shares any.
func findMoved(m *Matrix, r *Revision, changed []string) (best *Matrix) {
	extensions := []string{".yaml", ".yml", filepath.Ext(m.Path)}
	most := 0
	for _, path := range changed {
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
			continue
		}
		if !slices.Contains(extensions, filepath.Ext(path)) {
			continue
		}
		// This refuses other kinds of YAML before any $(command) in them is run.
		if _, _, err := LoadGate(r.Locate(path)); err != nil {
			continue
		}
		old, err := loadIn(r.Locate(path), filepath.Dir(path), m.options, r)
		if err != nil {
			continue
		}
		shared := 0
		for _, w := range old.Workloads {
			if m.workloads[w.Name] != nil {
				shared++
			}
		}
		if shared > most {
			best, most = old, shared
		}
	}
	return best
}

// Chosen returns the base's cells that filters choose, each as its own baseline.
// A name that only today's matrix has chooses nothing, and the other names still apply.
func (b *Base) Chosen(filters []string) []Cell {
	only := newChoice()
	ours, theirs := b.today.catalogue(), b.catalogue()
	// include adds what a pattern matches in either matrix, and reports whether it matched anything.
	include := func(pattern string, on ...axis) bool {
		return theirs.include(only.selector, pattern, on...) == nil ||
			ours.include(only.selector, pattern, on...) == nil
	}
	for _, filter := range filters {
		if include(filter, axes...) {
			continue
		}
		for _, term := range splitTerms(filter) {
			if on, pattern := cutAxis(term); !include(pattern, on...) {
				theirs.includeBenchmark(only, pattern)
				ours.includeBenchmark(only, pattern)
			}
		}
	}
	only.selectSuites()
	var cells []Cell
	all, _ := b.Alone(nil)
	for _, cell := range all {
		cell.Rows = slices.DeleteFunc(cell.Rows, func(row Row) bool { return !only.matches(cell.Variant, row.Name) })
		if len(cell.Rows) > 0 {
			cells = append(cells, cell)
		}
	}
	return cells
}
