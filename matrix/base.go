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
	// Matrix builds the revision. It is today's if the revision has none that can be read.
	*Matrix
	// Unreadable says that the revision has one with mistakes.
	Unreadable bool

	today *Matrix
	// file is the revision's own, or "".
	file string
	// edits says what became of that file, if anything did.
	edits results.Edits
}

// BaseAt finds a revision's matrix, even if the file has been moved since.
// changed holds the paths that differ in the working tree, and untracked tells
// the files that git does not know.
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
	// A revision is lent files that it lacks, so an equal one need not be its own.
	ours, _ := os.ReadFile(path)
	mayBeLent := bytes.Equal(ours, theirs) && (untracked(path) || slices.Contains(changed, path))
	if b.file == "" || mayBeLent {
		if moved := m.formerSelf(r, changed); moved != nil {
			from, _ := filepath.Rel(r.Copy, moved.Path)
			to, _ := filepath.Rel(r.Root, path)
			b.Matrix, b.file = moved, moved.Path
			b.edits = results.Edits{{Kind: results.MovedMatrix, From: from, To: to}}
			return b, nil
		}
	}
	switch {
	case b.file != "":
		if b.Matrix, err = m.At(r, true); err == nil {
			return b, nil
		}
		b.Unreadable = true
		b.edits = results.Edits{{Kind: results.UnreadableMatrix}}
	case !untracked(path):
		// One that is in no commit is the user's own, as the command line is.
		b.edits = results.Edits{{Kind: results.NewMatrix}}
	}
	b.Matrix, err = m.At(r, false)
	return b, err
}

// formerSelf gives, of the matrices that the working tree has deleted, the one
// that shares the most workloads with m. It is nil if none shares any.
func (m *Matrix) formerSelf(r *Revision, changed []string) (best *Matrix) {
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
		old, err := loadIn(r.Locate(path), filepath.Dir(path), m.loader.Options, r)
		if err != nil {
			continue
		}
		shared := 0
		for _, w := range old.Workloads {
			if m.loader.workloads[w.Name] != nil {
				shared++
			}
		}
		if shared > most {
			best, most = old, shared
		}
	}
	return best
}

// Chosen gives the base's cells that filters choose, each as its own baseline.
// A name that only today's matrix has chooses nothing, and spoils no other.
func (b *Base) Chosen(filters []string) []Cell {
	only, ours, theirs := choice{selector{}, map[string][]string{}}, b.today.catalogue(), b.catalogue()
	known := func(pattern string, on ...axis) bool {
		return theirs.include(only.selector, pattern, on...) == nil ||
			ours.include(only.selector, pattern, on...) == nil
	}
	for _, filter := range filters {
		if known(filter, axes...) {
			continue
		}
		for _, term := range splitTerms(filter) {
			if on, pattern := cutAxis(term); !known(pattern, on...) {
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
