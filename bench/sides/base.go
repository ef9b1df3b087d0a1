//go:build linux

package sides

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/optbench/optbench/bench/trace"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/filekind"
	"github.com/optbench/optbench/matrix"
)

// CheckBase returns an error if the old side may differ from what its commit would have made by itself.
// The set read holds the files that any build of the run, or any program so far, has read.
func (p Pair) CheckBase(read matrix.Paths) error {
	if err := p.checkGaps(); err != nil {
		return err
	}
	c := p.comparison()
	if path := cmp.Or(p.Old.workingFile(), p.New.workingFile()); path != "" {
		return fmt.Errorf("it reads the working tree's %s, which has changed, and not its own; "+
			"name that file by a relative path", c.Name(path))
	}
	return p.checkLoans(read)
}

// workingFile returns a changed file that a revision took directly from the working tree, or "" if there is none.
func (s Side) workingFile() string {
	r, c := s.Workload.Revision, s.Workload.Comparison
	if r == nil {
		return ""
	}
	// removed maps a folder to a file that the change removes from it. A listing of that folder is changed too.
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
				continue
			case c.Changed.Covers(in.Path):
				return in.Path
			case in.Use.Has(trace.Listed) && removed[in.Path] != "":
				return removed[in.Path]
			}
		}
	}
	return ""
}

func (s Side) kindOf(path string) filekind.Kind {
	return filekind.Of(s.Workload.Comparison.Name(path), path)
}
