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

// checkGaps gives an error if either side used a path at which a revision has only a placeholder.
// The other side's use counts, since a pattern finds nothing in the placeholder of a folder.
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

// usedGap names a gap of a revision that the side used, or is empty.
func (s Side) usedGap(r *matrix.Revision) string {
	// A build asks after many files that it then leaves alone, and the placeholder answers for those.
	if gap := gapIn(r, s.Product.Evidence.Building, ^trace.Looked); gap != "" {
		return gap
	}
	return gapIn(r, s.running(), ^trace.Use(0))
}

// gapIn finds a gap that was put to one of some uses, or within which anything was sought.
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
