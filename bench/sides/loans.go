//go:build linux

package sides

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/filekind"
	"github.com/optbench/optbench/matrix"
)

// A loan is a file of the working tree that is not in git, and on which the pair depends.
// It may have been made from today's sources, and would then carry the change to the base.
type loan struct {
	path string
	// how says how the pair depends on the file. It is a format with one %s, for the file's name.
	how string
	// runs says that the program loads the file as a library or a script.
	runs bool
}

// The ways to depend on a loan.
const (
	used      = "it uses the working tree's %s, which is not in git"
	mayUse    = "it may use the working tree's %s, which is not in git"
	lookedFor = "the build looks for %s, which git ignores"
)

// checkLoans returns an error if a loan may have been generated from a changed file that no traced step read.
func (p Pair) checkLoans(readByAny matrix.Paths) error {
	c := p.comparison()
	if len(c.Recipes) == 0 {
		return nil
	}
	readByOld, readByPair := matrix.Paths{}, matrix.Paths{}
	NoteRead(readByOld, p.Old.all()...)
	NoteRead(readByPair, slices.Concat(p.Old.all(), p.New.all())...)
	unreadByOld, unreadByPair := unread(c.Recipes, readByOld), unread(c.Recipes, readByPair)
	unreadByAny := unread(unread(unreadByPair, readByAny), c.Listed)
	for _, l := range p.loans() {
		suspects, who := unreadByAny, "neither side reads"
		switch {
		case p.New.makes(l.path):
			suspects, who = unreadByOld, "the base does not read"
		case p.Old.kindOf(l.path) == filekind.Compiled:
			// A library may well be made of sources that another workload compiles for itself.
			suspects = unreadByPair
		}
		for _, recipe := range suspects {
			if p.Old.kindOf(recipe) != filekind.Source || p.mayBeCompiled(l) {
				return fmt.Errorf("%s, and may be made from %s, which has changed and which %s; "+
					"have the build make it, or list it under shared",
					fmt.Sprintf(l.how, c.Name(l.path)), c.Name(recipe), who)
			}
		}
	}
	return nil
}

// unread returns the files and folders among paths of which nothing was read.
func unread(paths []string, read matrix.Paths) []string {
	parents := parentsOf(read)
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return read[path] || parents[path] })
}

// parentsOf returns all the folders above the paths.
func parentsOf(paths matrix.Paths) matrix.Paths {
	parents := matrix.Paths{}
	for path := range paths {
		for above := filepath.Dir(path); !parents[above]; above = filepath.Dir(above) {
			parents[above] = true
		}
	}
	return parents
}

// mayBeCompiled reports whether a loan could have been made from a source file. A file that only sets up a build could not.
func (p Pair) mayBeCompiled(l loan) bool {
	kind := p.Old.kindOf(l.path)
	switch {
	case isPythonEnvironment(l.path, p.comparison().Root):
		return filekind.ByName(l.path) == filekind.Compiled
	case kind == filekind.Script:
		return l.runs
	}
	return kind != filekind.BuildFile && kind != filekind.Template
}

// isPythonEnvironment reports whether a path beneath root is a virtual environment, or lies in one.
func isPythonEnvironment(path, root string) bool {
	for ; strings.HasPrefix(path, root+"/"); path = filepath.Dir(path) {
		if _, err := os.Stat(filepath.Join(path, "pyvenv.cfg")); err == nil {
			return true
		}
	}
	return false
}

// loans lists the pair's loans, those that were certainly used first.
func (p Pair) loans() []loan {
	loans := p.Old.borrowedCode()
	for _, path := range slices.Concat(p.Old.Wanted(), p.New.Wanted()) {
		loans = append(loans, loan{path: path, how: lookedFor})
	}
	if p.SameCode && p.Old.blind() != "" {
		loans = append(loans, p.Old.possibleLoans()...)
	}
	// A script that the change adds is lent too, so that both sides get the same task.
	return slices.DeleteFunc(loans, func(l loan) bool { return p.comparison().Changed.Covers(l.path) })
}

// makes reports whether the side's build writes a file itself.
func (s Side) makes(path string) bool {
	writes := func(in workload.Input) bool { return in.Path == path && in.Changed() }
	return slices.ContainsFunc(s.Product.Evidence.Building, func(seen workload.Observation) bool {
		return seen.Withheld(path) && slices.ContainsFunc(seen.Inputs, writes)
	})
}

// borrowedCode lists the files of the working tree that the side's build read, or its program ran.
func (s Side) borrowedCode() (loans []loan) {
	w := s.Workload
	for _, seen := range s.Product.Evidence.Building {
		for _, in := range seen.Inputs {
			ownWork := in.Place == workload.InTree && seen.Withheld(in.Path)
			if in.Loaded() && w.Borrows(in.Path) && !ownWork && s.kindOf(in.Path) != filekind.Document {
				loans = append(loans, loan{path: in.Path, how: used})
			}
		}
	}
	for _, seen := range s.running() {
		for _, in := range seen.Inputs {
			if in.Loaded() && !in.Changed() && w.Borrows(in.Path) && s.kindOf(in.Path).Runs() {
				loans = append(loans, loan{path: in.Path, how: used, runs: true})
			}
		}
	}
	return loans
}

// Wanted lists the ignored sources, scripts, build files and folders
// of code that the side's build looked for, and did without.
func (s Side) Wanted() (paths []string) {
	var made []string
	for _, seen := range s.Product.Evidence.Building {
		paths = append(paths, s.Tree.Wanted(s.Workload, seen)...)
		made = append(made, seen.Made...)
	}
	slices.Sort(paths)
	// An out-of-tree build looks for the user's config.h before it finds the one that it made. That is not a need.
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool {
		info, err := os.Stat(path)
		isFolder := err == nil && info.IsDir()
		return !isFolder && !s.kindOf(path).MakesCode() || slices.Contains(made, filepath.Base(path))
	})
}

// possibleLoans lists the borrowed code that a side could have used, for when it was not traced.
func (s Side) possibleLoans() (loans []loan) {
	w := s.Workload
	builtWithout := func(path string) bool {
		given := func(seen workload.Observation) bool { return !seen.Withheld(path) }
		return !w.Build.IsZero() && !slices.ContainsFunc(s.Product.Evidence.Building, given)
	}
	for path := range s.Tree.Paths() {
		_, isOwn := s.Product.Program.Files[strings.TrimPrefix(path, w.Dir+"/")]
		if isOwn || !w.Borrows(path) {
			continue
		}
		kind := filekind.ByName(path)
		loadable := kind == filekind.Script || strings.Contains(filepath.Base(path), ".so")
		if loadable || !builtWithout(path) && (kind.MakesCode() || kind == filekind.Compiled) {
			loans = append(loans, loan{path: path, how: mayUse, runs: loadable})
		}
	}
	return loans
}
