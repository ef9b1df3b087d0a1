//go:build linux

package workload

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/trace"
	"github.com/optbench/optbench/internal/fspath"
	"github.com/optbench/optbench/matrix"
)

// A Place says whose version of a file was used.
type Place int

// The places.
const (
	// OnHost is the file at that very path.
	OnHost Place = iota
	// InTree is the snapshot's version.
	InTree
	// InRevision is the version in the tree's revision, for a file outside the workload's folder.
	InRevision
)

// An Input is a path that a build or a program used.
type Input struct {
	// Path is absolute, and the same in every run: it names the user's folders, and not our copies.
	Path  string
	Place Place     `json:",omitempty"`
	Use   trace.Use `json:",omitempty"`
}

// Loaded reports whether the file's content was used.
func (in Input) Loaded() bool { return in.Use.Has(trace.Read | trace.Executed) }

// Changed reports whether the observed processes wrote or removed it.
func (in Input) Changed() bool { return in.Use.Has(trace.Written | trace.Removed) }

// An Observation lists the paths that some processes were seen to use. It is stored in the cache as JSON.
type Observation struct {
	// Inputs is in order of path.
	Inputs []Input
	// Blind, unless empty, says why Inputs may lack something.
	Blind string `json:",omitempty"`
	// OwnOnly says that the files which the workload borrows were hidden from the processes, except for the files
	// and folders in Lent.
	OwnOnly bool     `json:",omitempty"`
	Lent    []string `json:",omitempty"`
	// Made holds the base names of the sources and build files that the processes wrote. It is set only with
	// OwnOnly.
	Made []string `json:",omitempty"`
}

// Withheld reports whether a path of the tree, if the workload borrows it, was kept from the processes.
func (o Observation) Withheld(path string) bool {
	return o.OwnOnly && !slices.ContainsFunc(o.Lent, func(lent string) bool {
		return fspath.Holds(lent, path) || fspath.Holds(path, lent)
	})
}

// Observation converts an observer's report to inputs, whose paths are the same in every run. The processes ran in
// c, or in the tree itself if c is nil. Scratch reports whether a path outside the tree is optbench's own.
func (t *Tree) Observation(r trace.Report, c *Copy, scratch func(path string) bool) Observation {
	uses := map[Input]trace.Use{}
	products := t.Path(ProductsFolder)
	for path, use := range r.Uses {
		in := t.inputAt(path, c)
		in.Use = use
		isOurs := in.Place == OnHost && scratch(path) || fspath.Holds(products, path)
		if isOurs || t.isTransient(in, path) {
			continue
		}
		uses[Input{Path: in.Path, Place: in.Place}] |= use
	}
	o := Observation{Blind: r.Blind}
	for _, in := range slices.SortedFunc(maps.Keys(uses), compareInputs) {
		in.Use = uses[in]
		o.Inputs = append(o.Inputs, in)
	}
	return o
}

func compareInputs(a, b Input) int {
	return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Place, b.Place))
}

// inputAt returns the input that a path stands for, without its use. The copy may be nil.
func (t *Tree) inputAt(path string, c *Copy) Input {
	switch {
	case c != nil && fspath.Holds(c.Dir, path):
		return Input{Path: t.Original() + path[len(c.Dir):], Place: InTree}
	case c != nil && c.root != "" && strings.HasPrefix(path, c.root+"/"):
		return Input{Path: path[len(c.root):], Place: InTree}
	case strings.HasPrefix(path, t.Root+"/"):
		return Input{Path: path[len(t.Root):], Place: InTree}
	case t.revision != nil && fspath.Holds(t.revision.Copy, path):
		return Input{Path: t.revision.Original(path), Place: InRevision}
	}
	return Input{Path: path}
}

// isTransient reports whether an input is only a temporary file of the processes, whose name may differ from one
// run to the next. Used is the path by which the processes knew it.
func (t *Tree) isTransient(in Input, used string) bool {
	exists := func(path string) bool {
		_, err := os.Lstat(path)
		return err == nil
	}
	source := t.Locate(in)
	switch {
	case exists(source):
		return false
	case in.Changed() && !exists(used):
		return true
	case in.Place == OnHost && in.Loaded():
		return false
	}
	// If the parent folder is missing, that folder is an input already, and the paths within it add nothing.
	return !exists(filepath.Dir(source))
}

// Locate returns the path of this tree's version of an input.
func (t *Tree) Locate(in Input) string {
	switch in.Place {
	case InTree:
		return t.Root + in.Path
	case InRevision:
		return t.revision.Locate(in.Path)
	default:
		return in.Path
	}
}

// Wanted lists the paths that were withheld from w's build, and that it looked for and did not make.
// A build file in a folder that it listed counts, since a pattern may have been meant for it.
func (t *Tree) Wanted(w *matrix.Workload, o Observation) (paths []string) {
	for _, in := range o.Inputs {
		if in.Place == InTree && in.Use.Has(trace.Listed) {
			paths = append(paths, t.withheldBuildFiles(w, o, in)...)
		}
		if in.Place != InTree || in.Changed() || !o.Withheld(in.Path) || !w.Borrows(in.Path) {
			continue
		}
		if _, err := os.Lstat(t.Locate(in)); err == nil && fspath.Holds(w.Dir, in.Path) {
			paths = append(paths, in.Path)
		}
	}
	return paths
}

// included matches the files that a makefile or a CMakeLists.txt may include by a pattern.
var included = regexp.MustCompile(`\.(mk|mak|make|cmake)$`)

func (t *Tree) withheldBuildFiles(w *matrix.Workload, o Observation, folder Input) (paths []string) {
	entries, _ := os.ReadDir(t.Locate(folder))
	for _, e := range entries {
		path := folder.Path + "/" + e.Name()
		if included.MatchString(path) && o.Withheld(path) && w.Borrows(path) && fspath.Holds(w.Dir, path) {
			paths = append(paths, path)
		}
	}
	return paths
}
