package history

import (
	"slices"
	"sync"

	"github.com/optbench/optbench/stats"
)

// climates gives the climate of a folder as it was on the night of each run.
//
// A series is judged by the climate of its own last night. So the verdict on its
// first nights can be worked out again later, and tells which changes are new.
func (h *History) climates(plan stats.Plan) []*stats.Climate {
	// All climates share these.
	values := sync.OnceValue(func() [][]float64 {
		all := make([][]float64, len(h.Series))
		for i, s := range h.Series {
			all[i] = s.Values()
		}
		return all
	})
	climates := make([]*stats.Climate, len(h.Runs))
	for run := range climates {
		climates[run] = plan.NewClimate(func() (series [][]float64) {
			for i, s := range h.Series {
				if !s.Meaning.Exact {
					series = append(series, values()[i][:s.pointsBefore(run+1)])
				}
			}
			return series
		})
	}
	return climates
}

// pointsBefore counts the points of the runs before one.
func (s *Series) pointsBefore(run int) int {
	count, _ := slices.BinarySearchFunc(s.Points, run, func(p Point, run int) int { return p.Run - run })
	return count
}
