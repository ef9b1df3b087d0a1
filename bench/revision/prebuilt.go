//go:build linux

package revision

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/optbench/optbench/internal/fspath"
	"github.com/optbench/optbench/matrix"
)

// checkPrebuilt refuses a prebuilt binary that git does not track.
// It would be lent to every revision, which would hide any change to its sources.
func (s *Source) checkPrebuilt() error {
	for _, c := range s.cells {
		w := c.Workload.Under(c.FlagSet)
		if w.Binary != "" && w.Build.IsZero() && s.Borrows(filepath.Join(w.Dir, w.Binary)) {
			return fmt.Errorf(
				"workload %q: %s is not in git, so no revision has one of its own; give the workload a build command",
				w.Name,
				w.Binary,
			)
		}
	}
	return nil
}

// checkTracked refuses cells that use nothing which git tracks, unless bisect's --build will make what they use.
func (s *Source) checkTracked() error {
	used := s.used()
	inRepository := func(c matrix.Cell) bool { return c.Workload.Dir != "" && fspath.Holds(s.Root, c.Workload.Dir) }
	tracked := func(path string) bool { return !s.Borrows(path) }
	if s.Builds || slices.ContainsFunc(s.cells, inRepository) || slices.ContainsFunc(used, tracked) {
		return nil
	}
	return fmt.Errorf("%s is not in git, so every revision would use today's; bisect takes the command that makes it "+
		"as --build, and a gate takes two compilers as --of and --vs", used[0])
}
