//go:build linux

package step

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/optbench/optbench/bench/trace"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/fspath"
	"github.com/optbench/optbench/matrix"
)

// Tracing watches which files a cell's tools use, and keeps the tools from changing the user's checkout.
type Tracing struct {
	store    *cache.Store
	tree     *workload.Tree
	revision *matrix.Revision
	// checkout is the user's folder that no step may change, or empty.
	checkout string
	// isOff is set for a timed build, which tracing would slow down.
	isOff bool
}

// Observer returns a new observer for the tools of one step. It returns nil if the build is being timed.
func (t Tracing) Observer() *trace.Observer {
	if t.isOff {
		return nil
	}
	return &trace.Observer{HideRings: true, Protects: t.Protects}
}

// Protects reports whether a path is in the user's checkout, which no step may change.
func (t Tracing) Protects(path string) bool {
	if t.revision != nil && fspath.Holds(t.revision.Copy, path) {
		return true
	}
	return t.checkout != "" && fspath.Holds(t.checkout, path) && !t.store.Owns(path)
}

// checkoutOf returns the top of the git working tree that holds dir. Outside git it returns dir.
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

// explainRefusal changes a failure's reason if the observer, which may be nil, is what made the tool fail.
func (t Tracing) explainRefusal(o *trace.Observer, failure *workload.Failure) {
	if o == nil {
		return
	}
	if refused := o.Report().Refused; len(refused) > 0 {
		failure.Reason = fmt.Sprintf("the build tried to change %s, which is in your checkout; make that path relative",
			t.revision.Original(refused[len(refused)-1]))
	} else if o.Privileged() {
		failure.Reason += "; a build that needs sudo also needs OPTBENCH_TRACE=off"
	}
}

// Observation returns what an observer has seen. The observer may be nil. The tools ran in the copy c, or in
// the tree if c is nil.
//
// Files in the cache and beneath the paths in own are left out, because optbench made them. A step that reads such
// a file lists it in its [Inputs].
func (t Tracing) Observation(o *trace.Observer, c *workload.Copy, own ...string) workload.Observation {
	if o == nil {
		return workload.Observation{Blind: "the build was timed"}
	}
	return t.tree.Observation(o.Report(), c, func(path string) bool {
		return t.store.Owns(path) || slices.ContainsFunc(own, func(dir string) bool { return fspath.Holds(dir, path) })
	})
}

// Evidence is what the steps of a cell were seen to use, whether they ran now or for an earlier run.
type Evidence struct {
	// Building holds the observations of build tools. Training holds the observations of the program itself.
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
