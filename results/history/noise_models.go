package history

import (
	"slices"
	"sync"

	"github.com/optbench/optbench/stats"
	"github.com/optbench/optbench/stats/changepoint"
)

// noiseModels returns, for each run, the model of the folder's noise as it was known at that run.
//
// A series is judged by the model of its own last run. So the verdict that its earlier runs
// gave at the time can be worked out again later, which tells which changes are new.
func (h *History) noiseModels(plan stats.Plan) []*changepoint.NoiseModel {
	// All models share these.
	values := sync.OnceValue(func() [][]float64 {
		all := make([][]float64, len(h.Series))
		for i, s := range h.Series {
			all[i] = s.Values()
		}
		return all
	})
	models := make([]*changepoint.NoiseModel, len(h.Runs))
	for run := range models {
		models[run] = changepoint.NewNoiseModel(plan, func() (series [][]float64) {
			for i, s := range h.Series {
				if !s.Meaning.Exact {
					series = append(series, values()[i][:s.pointsBefore(run+1)])
				}
			}
			return series
		})
	}
	return models
}

// pointsBefore counts the points of the runs before the given run.
func (s *Series) pointsBefore(run int) int {
	count, _ := slices.BinarySearchFunc(s.Points, run, func(p Point, run int) int { return p.Run - run })
	return count
}
