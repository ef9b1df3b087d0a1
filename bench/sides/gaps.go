//go:build linux

package sides

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/optbench/optbench/bench/trace"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/matrix"
)

// checkGaps returns an error if either side used a gap: a submodule or LFS file for which a revision has only a
// placeholder. Use by the other side counts too, because a pattern matches nothing in a folder's placeholder.
func (p Pair) checkGaps() error {
	for _, r := range []*matrix.Revision{p.Old.Workload.Revision, p.New.Workload.Revision} {
		if r.FirstGap() == "" {
			continue
		}
		if blind := cmp.Or(p.Old.blind(), p.New.blind()); blind != "" {
			return fmt.Errorf("%s; whether the workload uses it cannot be seen: %s", r.FirstGap(), blind)
		}
		if gap := cmp.Or(p.Old.usedGap(r), p.New.usedGap(r)); gap != "" {
			return errors.New(r.Gaps[gap])
		}
	}
	return nil
}

// usedGap returns a gap of a revision that the side used, or "" if there is none.
func (s Side) usedGap(r *matrix.Revision) string {
	// A build calls stat on many files that it never reads, and a placeholder is good enough for that.
	if gap := gapIn(r, s.Product.Evidence.Building, ^trace.Looked); gap != "" {
		return gap
	}
	return gapIn(r, s.running(), ^trace.Use(0))
}

// gapIn finds a gap that was used in one of the given ways, or within which any path was used.
func gapIn(r *matrix.Revision, observations []workload.Observation, uses trace.Use) string {
	for _, seen := range observations {
		for _, in := range seen.Inputs {
			if gap := r.GapAt(in.Path); gap != "" && (gap != in.Path || in.Use.Has(uses)) {
				return gap
			}
		}
	}
	return ""
}
