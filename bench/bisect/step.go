//go:build linux

package bisect

import (
	"fmt"
	"math"

	"github.com/optbench/optbench/internal/git"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

// setBesideNet records the step from one commit to another, and the change between the search's two ends.
func (s *commitSearch) setBesideNet(step results.Probe, from, to string) {
	step.Of, step.Vs, step.Note = git.Short(to), git.Short(from), ""
	s.Step, s.Net = &step, new(s.Probes[0])
}

// noteShare says where to look on, if a step is clearly only a part of the whole.
func (s *commitSearch) noteShare(step, whole results.Probe, from, to string) {
	share := func(ratio float64) float64 { return math.Log(ratio) / math.Log(whole.Ratio) }
	if share(step.Ratio) < 0.8 && max(share(step.Lo), share(step.Hi)) < 0.9 {
		note := fmt.Sprintf("that is about %.0f%% of the whole %s; for the rest, bisect up to %s, and from %s",
			100*share(step.Ratio), compare.Percent(whole.Ratio), git.Short(from), git.Short(to))
		s.Notes = append(s.Notes, note)
	}
}
