//go:build linux

package step

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/trace"
	"github.com/optbench/optbench/bench/workload"
)

// Observer returns one for the tools of a step. It keeps them from changing the
// user's checkout. It is nil if the build is being timed.
func (f *Folder) Observer() *trace.Observer {
	if f.mode == Afresh {
		return nil
	}
	return &trace.Observer{HideRings: true, Protects: f.Protects}
}

// IsTimed reports whether the steps are run to learn their cost, so that no tool may reuse earlier work.
func (f *Folder) IsTimed() bool { return f.mode == Afresh }

// Protects reports whether a path is in the user's checkout, which no step may change.
func (f *Folder) Protects(path string) bool {
	if r := f.Workload.Revision; r != nil && within(r.Copy, path) {
		return true
	}
	return f.checkout != "" && within(f.checkout, path) && !f.Pool.Store.Owns(path)
}

func within(dir, path string) bool { return path == dir || strings.HasPrefix(path, dir+"/") }

// checkoutOf gives the top of the working tree that holds a folder, or else the folder.
func checkoutOf(dir string) string {
	// A home folder may be a repository too, but tools keep their caches there.
	home, _ := os.UserHomeDir()
	for above := dir; above != "" && above != "/" && above != home; above = filepath.Dir(above) {
		if _, err := os.Lstat(filepath.Join(above, ".git")); err == nil {
			return above
		}
	}
	return dir
}

// explainRefusal adds to the failure of a tool that it was not allowed to write. The observer may be nil.
func (f *Folder) explainRefusal(o *trace.Observer, failure *workload.Failure) {
	if o == nil {
		return
	}
	if refused := o.Report().Refused; len(refused) > 0 {
		failure.Reason = fmt.Sprintf("the build tried to change %s, which is in your checkout; make that path relative",
			f.Workload.Revision.Original(refused[len(refused)-1]))
	} else if o.Privileged() {
		failure.Reason += "; a build that needs sudo also needs OPTBENCH_TRACE=off"
	}
}

// Observation gives what an observer, which may be nil, has seen. The tools ran in
// the tree, or in c unless that is nil. Own holds further paths that are optbench's.
//
// It leaves out the folder's own products. Those that a step reads are among its known inputs.
func (f *Folder) Observation(o *trace.Observer, c *workload.Copy, own ...string) workload.Observation {
	if o == nil {
		return workload.Observation{Blind: "the build was timed"}
	}
	return f.Tree.Observation(o.Report(), c, func(path string) bool {
		return f.Pool.Store.Owns(path) || slices.ContainsFunc(own, func(dir string) bool { return within(dir, path) })
	})
}

// Evidence is what the steps of a cell were seen to use, whether they ran now or for an earlier run.
type Evidence struct {
	// Building holds the observations of tools, and Training those of the program itself.
	Building, Training []workload.Observation
}

// Blind says why something may be missing from the evidence, or is empty.
func (e Evidence) Blind() string {
	for _, seen := range slices.Concat(e.Building, e.Training) {
		if seen.Blind != "" {
			return seen.Blind
		}
	}
	return ""
}
