package matrix

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Revision is a commit whose files have been copied out of a repository. The
// nil Revision is the working tree.
type Revision struct {
	Commit string
	// Name ends the names of its variants.
	Name string
	// Root is the working tree, and Copy what stands in for it. Neither holds a link.
	Root, Copy string
	// Lent holds the paths of the working tree that no commit has, and to which Copy has links.
	Lent Paths
	// Gaps holds the files and submodules, by their paths in the working tree, for
	// which Copy has only placeholders. Each has the reason, with its remedy.
	Gaps map[string]string
}

func moved(path, from, to string) string {
	if strings.HasPrefix(path+"/", from+"/") {
		return to + path[len(from):]
	}
	return path
}

// Locate gives where the revision has a file of the working tree. Any other
// path stays as it is.
func (r *Revision) Locate(path string) string {
	if r == nil || r.Original(path) != path {
		return path
	}
	return moved(path, r.Root, r.Copy)
}

// Beside reports whether a folder is neither within the working tree nor above it.
func (r *Revision) Beside(dir string) bool {
	return !strings.HasPrefix(dir+"/", r.Root+"/") && !strings.HasPrefix(r.Root, strings.TrimSuffix(dir, "/")+"/")
}

// Original undoes Locate.
func (r *Revision) Original(path string) string {
	if r != nil {
		path = moved(path, r.Copy, r.Root)
	}
	return path
}

// IsLoan reports whether a path in the revision's copy is one of those links.
func (r *Revision) IsLoan(path string) bool {
	original := r.Original(path)
	return original != path && r.Lent[original]
}

// words splits a node's flags in dir, and turns paths of the working tree
// among them to the revision's.
func (l *loader) words(n node, dir string) []string {
	r := l.revision
	if located := r.Locate(dir); isDir(located) {
		dir = located
	}
	words := n.words(dir)
	for i, word := range words {
		if r != nil && !strings.Contains(word, r.Copy) {
			words[i] = strings.TrimSuffix(strings.ReplaceAll(word+"/", r.Root+"/", r.Copy+"/"), "/")
		}
	}
	return words
}

// At reads the matrix against a revision's files. With own, it is the
// revision's copy of the matrix file that is read, if it has one. Sources that
// the revision lacks are left out, and so are workloads that it has none of.
func (m *Matrix) At(r *Revision, own bool) (*Matrix, error) {
	dir, err := filepath.EvalSymlinks(m.Dir)
	if err != nil {
		return nil, err
	}
	path := r.Locate(filepath.Join(dir, filepath.Base(m.Path)))
	if _, err := os.Stat(path); err != nil || !own {
		path = m.Path
	}
	return loadIn(path, dir, m.loader.Options, r)
}

// Carry gives, for each of another matrix's cells, the same cell of m, or one
// with no workload if m lacks it. They are built as m says, and run as the
// originals do, so that both sides are given the same task.
func (m *Matrix) Carry(cells []Cell) []Cell {
	l := m.loader
	workloads, sets := map[*Workload]*Workload{}, map[*FlagSet]*FlagSet{}
	carried := make([]Cell, len(cells))
	for i, cell := range cells {
		l.declareControl(cell.FlagSet.Name)
		own, compiler, set := l.workloads[cell.Workload.Name], l.compilers[cell.Compiler.Name], l.flagSets[cell.FlagSet.Name]
		if own == nil || own.missing || compiler == nil || set == nil {
			continue
		}
		if workloads[own] == nil {
			w := *cell.Workload
			w.Revision, w.Dir, w.Files, w.Sources, w.Binary, w.Build, w.Train = l.revision, own.Dir, own.Files, own.Sources, own.Binary, own.Build, own.Train
			w.CFlags, w.CXXFlags, w.FFlags, w.Libs = own.CFlags, own.CXXFlags, own.FFlags, own.Libs
			workloads[own] = &w
		}
		if sets[set] == nil {
			sets[set] = new(*set)
			sets[set].Name += "@" + l.revision.Name
		}
		rows := slices.DeleteFunc(slices.Clone(cell.Rows), func(row Row) bool { return !own.hasRow(row.Name) })
		if v := (Variant{compiler, sets[set]}); len(rows) > 0 {
			carried[i] = Cell{workloads[own], v, v, rows}
		}
	}
	return carried
}

// OwnFlagsAt gives the flag set that leaves the workloads' own flags alone, named as a
// revision's sets are. It keeps the variables of like, which is a set of that revision.
func OwnFlagsAt(r *Revision, like *FlagSet) *FlagSet {
	set := &FlagSet{Name: ProjectFlags, Project: true, Variables: like.Variables}
	switch {
	case len(like.Variables) > 0:
		set.Name += axisJoin + like.Name
	case r != nil:
		set.Name += "@" + r.Name
	}
	return set
}
