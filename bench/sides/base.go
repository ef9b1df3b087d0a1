//go:build linux

package sides

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/trace"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/filekind"
	"github.com/optbench/optbench/matrix"
)

// CheckBase gives an error if the old side may not be what its commit would have made by
// itself. Read holds the files that any build of the run, or any program so far, has read.
func (p Pair) CheckBase(read matrix.Paths) error {
	if err := p.checkGaps(); err != nil {
		return err
	}
	c := p.comparison()
	if path := cmp.Or(p.Old.workingFile(), p.New.workingFile()); path != "" {
		return fmt.Errorf("it reads the working tree's %s, which has changed, and not its own; "+
			"name that file by a relative path", c.Name(path))
	}
	recipe := unread(c.Recipes, read)
	if recipe == "" {
		return nil
	}
	doubt := p.doubt()
	if doubt == "" {
		return nil
	}
	return fmt.Errorf("%s, and may be made from %s, which has changed and which neither side reads; "+
		"have the build make it, or list it under shared", doubt, c.Name(recipe))
}

// doubt says how the pair depends on a file that is not in git, or is empty.
func (p Pair) doubt() string {
	c := p.comparison()
	if path := p.Old.borrowedCode(); path != "" {
		return "it uses the working tree's " + c.Name(path) + ", which is not in git"
	}
	if wanted := slices.Concat(p.Old.Wanted(), p.New.Wanted()); len(wanted) > 0 {
		return "the build looks for " + c.Name(wanted[0]) + ", which git ignores"
	}
	if p.SameCode && p.Old.blind() != "" {
		if path := p.Old.borrowedAtHand(); path != "" {
			return "it may use the working tree's " + c.Name(path) + ", which is not in git"
		}
	}
	return ""
}

// workingFile names a changed file that a revision took straight from the working tree, or is empty.
func (s Side) workingFile() string {
	r, c := s.Workload.Revision, s.Workload.Comparison
	if r == nil {
		return ""
	}
	// A file that the change removes would have been in a listing.
	removed := map[string]string{}
	for path := range c.Changed {
		if _, err := os.Lstat(path); err != nil {
			removed[filepath.Dir(path)] = path
		}
	}
	for _, seen := range s.all() {
		for _, in := range seen.Inputs {
			switch {
			case in.Place != workload.OnHost, r.Lent.Covers(in.Path):
			case c.Changed.Covers(in.Path):
				return in.Path
			case in.Use.Has(trace.Listed) && removed[in.Path] != "":
				return removed[in.Path]
			}
		}
	}
	return ""
}

// unread gives the first of some files or folders of which nothing was read, or "".
func unread(paths []string, read matrix.Paths) string {
	for _, path := range paths {
		if !read[path] && !holdsAny(path, read) {
			return path
		}
	}
	return ""
}

func holdsAny(folder string, paths matrix.Paths) bool {
	for path := range paths {
		if strings.HasPrefix(path, folder+"/") {
			return true
		}
	}
	return false
}

func (s Side) kindOf(path string) filekind.Kind {
	return filekind.Of(s.Workload.Comparison.Name(path), path)
}

// borrowedCode names a file of the working tree that the side's build read, or its program ran, or is empty.
func (s Side) borrowedCode() string {
	w := s.Workload
	for _, seen := range s.Product.Evidence.Building {
		for _, in := range seen.Inputs {
			ownWork := in.Place == workload.InTree && seen.Withheld(in.Path)
			if in.Loaded() && w.Borrows(in.Path) && !ownWork && s.kindOf(in.Path) != filekind.Document {
				return in.Path
			}
		}
	}
	for _, seen := range s.running() {
		for _, in := range seen.Inputs {
			if in.Loaded() && !in.Changed() && w.Borrows(in.Path) && s.kindOf(in.Path).Runs() {
				return in.Path
			}
		}
	}
	return ""
}

// Wanted lists the ignored sources, scripts, build files and folders of code that the side's build looked for, and did without.
func (s Side) Wanted() (paths []string) {
	var made []string
	for _, seen := range s.Product.Evidence.Building {
		paths = append(paths, s.Tree.Wanted(s.Workload, seen)...)
		made = append(made, seen.Made...)
	}
	slices.Sort(paths)
	// A build in a folder of its own passes over the user's config.h on the way to the one that it made.
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool {
		info, err := os.Stat(path)
		isFolder := err == nil && info.IsDir()
		return !isFolder && !s.kindOf(path).MakesCode() || slices.Contains(made, filepath.Base(path))
	})
}

// borrowedAtHand names any borrowed code that a side which was not observed could have used, or is empty.
func (s Side) borrowedAtHand() string {
	w := s.Workload
	builtWithout := func(path string) bool {
		given := func(seen workload.Observation) bool { return !seen.Withheld(path) }
		return !w.Build.IsZero() && !slices.ContainsFunc(s.Product.Evidence.Building, given)
	}
	return s.Tree.Find(func(path string) bool {
		_, isOwn := s.Product.Program.Files[strings.TrimPrefix(path, w.Dir+"/")]
		if isOwn || !w.Borrows(path) {
			return false
		}
		kind := filekind.ByName(path)
		loadable := kind == filekind.Script || strings.Contains(filepath.Base(path), ".so")
		return loadable || !builtWithout(path) && (kind.MakesCode() || kind == filekind.Compiled)
	})
}
