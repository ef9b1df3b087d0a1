//go:build linux

package revision

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/optbench/optbench/internal/git"
	"github.com/optbench/optbench/matrix"
)

// export copies a revision's files, and notes its gaps. A gap is an error here
// if the matrix names it; whether a build or a program uses one is seen later.
func (s *Source) export(ctx context.Context, r *matrix.Revision, state string) error {
	err := s.Export(ctx, r.Commit, r.Copy, state)
	incomplete, ok := errors.AsType[*git.Incomplete](err)
	if !ok {
		return err
	}
	if s.Builds {
		// What that command uses is not observed.
		return incomplete
	}
	r.Gaps = map[string]string{}
	for _, gap := range incomplete.Gaps {
		r.Gaps[gap.Path] = gap.Reason
	}
	for _, path := range slices.Concat(s.used(), slices.Sorted(maps.Keys(s.named()))) {
		if gap := r.GapAt(filepath.Clean(path)); gap != "" {
			return errors.New(r.Gaps[gap])
		}
	}
	return nil
}

// checkAbsent refuses to take a workload for new where the revision's sources may be in a submodule that it lacks.
func checkAbsent(r *matrix.Revision, old []matrix.Cell) error {
	if !slices.ContainsFunc(old, func(cell matrix.Cell) bool { return cell.Workload == nil }) {
		return nil
	}
	for _, gap := range slices.Sorted(maps.Keys(r.Gaps)) {
		if info, err := os.Stat(r.Locate(gap)); err == nil && info.IsDir() {
			return errors.New(r.Gaps[gap])
		}
	}
	return nil
}
