//go:build linux

// Package sides works out, from what two revisions were seen to use, whether
// each had its own files, and whether they were given the same inputs.
package sides

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/optbench/optbench/bench/build"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/matrix"
)

// A Side is one revision of a workload, built and run once.
type Side struct {
	Workload *matrix.Workload
	Tree     *workload.Tree
	Product  build.Product
	// WarmUp is what its setup and its first execution were seen to use.
	WarmUp workload.Observation
	// ProductsRead names the products of its own build that the warm-up read.
	ProductsRead []string
}

// running lists the observations of the program itself.
func (s Side) running() []workload.Observation {
	return append(slices.Clip(s.Product.Evidence.Training), s.WarmUp)
}

func (s Side) all() []workload.Observation {
	return slices.Concat(s.Product.Evidence.Building, s.running())
}

// blind says why some part of the side was not traced. It is empty if all of it was.
func (s Side) blind() string { return cmp.Or(s.Product.Evidence.Blind(), s.WarmUp.Blind) }

// A Pair is a side and its baseline, which share a [matrix.RevisionDiff].
type Pair struct {
	Old, New Side
	// SameCode says that the two built to the same code and data.
	SameCode bool
}

func (p Pair) comparison() *matrix.RevisionDiff { return p.New.Workload.Comparison }

// NoteRead adds to the set read every file whose content the observations used.
func NoteRead(read matrix.Paths, observations ...workload.Observation) {
	for _, seen := range observations {
		for _, in := range seen.Inputs {
			if in.Loaded() {
				read[in.Path] = true
			}
			if !in.Loaded() || in.Place != workload.InTree {
				continue
			}
			// A build's copy has files where the tree has links that lead out of it.
			if target, err := filepath.EvalSymlinks(in.Path); err == nil {
				read[target] = true
			}
		}
	}
}
