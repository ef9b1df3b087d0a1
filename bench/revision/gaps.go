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

// export copies a revision's files, and records its gaps: the submodules and LFS files that could not be fetched.
// A gap is an error here only if the matrix names it. Whether a build or a program uses one is found out by tracing.
func (s *Source) export(ctx context.Context, r *matrix.Revision, state string) error {
	err := s.Export(ctx, r.Commit, r.Copy, state)
	incomplete, ok := errors.AsType[*git.Incomplete](err)
	if !ok {
		return err
	}
	if s.Builds {
		// The command of bisect's --build is not traced, so any gap may matter to it.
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

// checkAbsent returns an error if a workload seems to be new, but may only lie in a submodule that could not be fetched.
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
