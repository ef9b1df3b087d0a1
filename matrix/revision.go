package matrix

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/fspath"
)

// A Revision is a commit whose files have been copied out of a repository. The
// nil Revision is the working tree.
type Revision struct {
	Commit string
	// Name is the suffix of its variants' names, after an @.
	Name string
	// Root is the working tree, and Copy is the folder with the commit's files. Neither path has a symbolic link.
	Root, Copy string
	// Lent holds the paths of the working tree that no commit has, and to which Copy has links.
	Lent Paths
	// Gaps holds the files and submodules, by their paths in the working tree, for
	// which Copy has only placeholders. Each has the reason, with its remedy.
	Gaps map[string]string
}

// moved replaces the folder from at the start of a path by the folder to.
func moved(path, from, to string) string {
	if fspath.Holds(from, path) {
		return to + path[len(from):]
	}
	return path
}

// Locate returns the path at which the revision has a file of the working tree. Any other
// path stays as it is.
func (r *Revision) Locate(path string) string {
	if r == nil || r.Original(path) != path {
		return path
	}
	return moved(path, r.Root, r.Copy)
}

// Beside reports whether a folder is neither within the working tree nor above it.
func (r *Revision) Beside(dir string) bool {
	return !fspath.Holds(r.Root, dir) && !strings.HasPrefix(r.Root, strings.TrimSuffix(dir, "/")+"/")
}

// Original undoes Locate.
func (r *Revision) Original(path string) string {
	if r != nil {
		path = moved(path, r.Copy, r.Root)
	}
	return path
}

// IsLoan reports whether a path in the revision's copy is a link to a file in Lent.
func (r *Revision) IsLoan(path string) bool {
	original := r.Original(path)
	return original != path && r.Lent[original]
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
	return loadIn(path, dir, m.options, r)
}

// Carry returns, for each cell of another matrix, the same cell of m, which was read for a revision.
// If m lacks a cell, the result has one with no workload in its place.
// The cells are built as m says and run as the originals are, so that both sides are given the same task.
func (m *Matrix) Carry(cells []Cell) []Cell {
	workloads := map[*Workload]*Workload{}
	sets := map[*FlagSet]*FlagSet{}
	carried := make([]Cell, len(cells))
	for i, cell := range cells {
		m.declared.declareControl(cell.FlagSet.Name)
		own := m.workloads[cell.Workload.Name]
		compiler := m.declared.compilers.byName[cell.Compiler.Name]
		set := m.declared.flagSets.byName[cell.FlagSet.Name]
		if own == nil || own.missing || compiler == nil || set == nil {
			continue
		}
		if workloads[own] == nil {
			workloads[own] = cell.Workload.builtAs(own, m.revision)
		}
		if sets[set] == nil {
			sets[set] = set.at(m.revision)
		}
		rows := slices.DeleteFunc(slices.Clone(cell.Rows), func(row Row) bool { return !own.hasRow(row.Name) })
		if len(rows) > 0 {
			v := Variant{compiler, sets[set]}
			carried[i] = Cell{Workload: workloads[own], Variant: v, Baseline: v, Rows: rows}
		}
	}
	return carried
}

// builtAs returns a copy of w that has the files and the build of a revision's workload. See [buildKeys].
func (w *Workload) builtAs(old *Workload, r *Revision) *Workload {
	copied := *w
	copied.Revision = r
	copied.Dir = old.Dir
	copied.Files = old.Files
	copied.Sources = old.Sources
	copied.Binary = old.Binary
	copied.Build = old.Build
	copied.Train = old.Train
	copied.CFlags = old.CFlags
	copied.CXXFlags = old.CXXFlags
	copied.FFlags = old.FFlags
	copied.Libs = old.Libs
	return &copied
}

// at returns a copy of the flag set whose name says which revision it builds.
func (f *FlagSet) at(r *Revision) *FlagSet {
	copied := *f
	copied.nameInMatrix = f.Name
	copied.Name += "@" + r.Name
	return &copied
}

// OwnFlagsAt returns the flag set that leaves the workloads' own flags alone, named as a
// revision's sets are. It keeps the variables of like, which is a set of that revision.
func OwnFlagsAt(r *Revision, like *FlagSet) *FlagSet {
	set := &FlagSet{Name: ProjectFlags, Project: true, Variables: like.Variables}
	if len(like.Variables) > 0 {
		set.Name += axisJoin + like.plainName()
	}
	if r != nil {
		return set.at(r)
	}
	return set
}

// GapAt returns the key of Gaps that is the given path of the working tree or a folder above it, or "".
func (r *Revision) GapAt(path string) string {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if _, isGap := r.Gaps[path]; isGap {
			return path
		}
	}
	return ""
}

// FirstGap returns the reason for one of the revision's gaps, or "" if it has none. The revision may be nil.
func (r *Revision) FirstGap() string {
	if r == nil || len(r.Gaps) == 0 {
		return ""
	}
	return r.Gaps[slices.Min(slices.Collect(maps.Keys(r.Gaps)))]
}
