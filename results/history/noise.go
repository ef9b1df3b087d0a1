package history

import (
	"strings"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
	"github.com/optbench/optbench/stats/changepoint"
)

// Noise knows how far benchmarks move from one run to the next when nothing has changed.
type Noise struct {
	series map[noiseKey]*Series
	// benchmarks counts those of the latest run, which share a gate's error rate.
	benchmarks int
}

type noiseKey struct {
	row, cpu string
	unit     results.Unit
}

// LoadNoise reads a folder of earlier runs, except for the files at the paths in
// except. Files that cannot be read are passed over.
func LoadNoise(dir string, except []string) (*Noise, error) {
	h, err := Load(dir, Selection{Except: except, Metrics: []string{"all"}})
	if err != nil {
		return nil, err
	}
	n := &Noise{series: map[noiseKey]*Series{}}
	latest := map[[2]string]bool{}
	for _, s := range h.Series {
		if s.Last().Run == len(h.Runs)-1 {
			latest[s.rows] = true
		}
		for _, row := range s.rows {
			key := noiseKey{row, tidySpaces(s.Host.CPU), s.Unit}
			if other := n.series[key]; other == nil || tellsMore(s, other) {
				n.series[key] = s
			}
		}
	}
	n.benchmarks = len(latest)
	return n, nil
}

// tellsMore chooses between two series of one name and CPU model: the newer,
// unless only the older is long enough.
func tellsMore(s, other *Series) bool {
	if long := len(s.Points) >= changepoint.FewestRuns; long != (len(other.Points) >= changepoint.FewestRuns) {
		return long
	}
	return s.Last().Run > other.Last().Run
}

func tidySpaces(s string) string { return strings.Join(strings.Fields(s), " ") }

// Past returns the earlier runs of a benchmark. The workload is named as importers.Load
// names it, and cpu is empty for files that name none. A nil Noise knows nothing.
func (n *Noise) Past(workload string, unit results.Unit, cpu string) (past changepoint.Past) {
	if n == nil {
		return past
	}
	past.Plan = stats.Plan{Confidence: 0.95, Comparisons: n.benchmarks}
	if s := n.series[noiseKey{workload, tidySpaces(cpu), unit}]; s != nil {
		for _, p := range s.Points {
			if p.Value > 0 {
				past.Runs = append(
					past.Runs,
					changepoint.Summary{Median: p.Value, N: int(p.samples), Scatter: p.scatter},
				)
			}
		}
	}
	return past
}
