//go:build linux

package tune

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

// A screener is the policy of a screening. It keeps a rival in while that may still be of interest.
// Its readings are means with a pooled variance, which exist after one round, and are never quoted.
type screener struct {
	effort
	metric results.Metric
	anchor string
	rivals []string
	// noise holds the variance of one execution by row, which earlier screenings have left.
	noise map[string]float64
}

func (s *screener) Needs(run *results.Run) (needs []compare.Need) {
	for _, w := range run.Tables {
		if w.Parent != "" || w.Done || w.Rounds == 0 || w.Cell(s.anchor).Status != results.OK {
			continue
		}
		row := s.read(run, w, s.metric)
		lowest := 0.0
		for _, rival := range s.rivals {
			if len(row.costs[rival]) > 0 {
				lowest = min(lowest, row.against(rival, s.anchor).cost)
			}
		}
		for _, rival := range s.rivals {
			cell := w.Cell(rival)
			// A rival that has dropped out stays out.
			isIn := cell.Status == results.OK && len(row.costs[rival]) > 0 && ranLast(w, cell)
			if isIn && s.keeps(row.against(rival, s.anchor), w.Planned(), lowest) {
				needs = append(needs, compare.Need{Table: w, Cell: cell, Against: s.anchor, WithoutBaseline: true})
			}
		}
	}
	return needs
}

// ranLast reports whether a cell took part in a table's last planned round.
func ranLast(w *results.Table, cell *results.Cell) bool {
	for i := w.Rounds - 1; i >= 0 && w.PlannedRound(i) == w.Planned()-1; i-- {
		if cell.Ran(i) {
			return true
		}
	}
	return false
}

// conclude returns the readings over all rows, and saves their noise for the next screening.
func (s *screener) conclude(run *results.Run) screening {
	out := screening{anchorFailure: failureIn(run, s.anchor), readings: make([]reading, len(s.rivals))}
	var costs, times []row
	processes := 0
	for _, w := range run.Tables {
		if w.Parent != "" {
			continue
		}
		r := s.read(run, w, s.metric)
		s.noise[w.Name] = r.pooled
		costs = append(costs, r)
		times = append(times, s.read(run, w, results.PrimaryMetric))
		processes++
		for _, cell := range w.Cells {
			out.rounds += float64(len(compare.Values(cell, results.Time)))
		}
	}
	out.rounds /= float64(processes)
	for i, rival := range s.rivals {
		if f := failureIn(run, rival); f != nil || out.anchorFailure != nil {
			out.readings[i].failure = f
			continue
		}
		lacks := func(r row) bool { return r.table.Rounds == 0 || r.tables > 0 && len(r.costs[rival]) == 0 }
		if slices.ContainsFunc(costs, lacks) {
			out.readings[i].missing = true
			continue
		}
		out.readings[i] = mean(costs, rival, s.anchor)
		out.readings[i].time = mean(times, rival, s.anchor).cost
	}
	return out
}

// mean is the reading of a geometric mean over the tables of some rows.
func mean(rows []row, rival, anchor string) (r reading) {
	var tables, variance float64
	for _, row := range rows {
		if len(row.costs[rival]) > 0 && len(row.costs[anchor]) > 0 {
			weight := float64(row.tables)
			one := row.against(rival, anchor)
			r.cost += weight * one.cost
			variance += weight * weight * one.noise * one.noise
			tables += weight
		}
	}
	tables = max(tables, 1)
	return reading{cost: r.cost / tables, noise: math.Sqrt(variance) / tables}
}

// A row is what one command has measured of a metric, in its own table or in the tables that it reports.
type row struct {
	table  *results.Table
	tables int
	// costs holds each variant's mean logarithm over the tables, in each planned round.
	costs map[string][]float64
	// exact says that the metric has no noise, and pooled is otherwise the variance of one round.
	exact  bool
	pooled float64
}

const (
	// usualNoise is the standard deviation of a round that is assumed at first.
	usualNoise = 0.03
	// priorRounds is how many rounds an earlier variance counts as.
	priorRounds = 4
)

func (s *screener) read(run *results.Run, process *results.Table, metric results.Metric) row {
	r := row{table: process, costs: map[string][]float64{}}
	sums := map[string]map[int]float64{}
	for _, w := range run.Tables {
		unit := metric.In(w)
		if w.Process() != process || unit == "" {
			continue
		}
		r.tables++
		r.exact = unit.Exact() || unit.Simulated()
		for _, cell := range w.Cells {
			if sums[cell.Variant] == nil {
				sums[cell.Variant] = map[int]float64{}
			}
			for round, cost := range logCosts(w, cell, unit) {
				sums[cell.Variant][round] += cost
			}
		}
	}
	squares := priorRounds * cmp.Or(s.noise[process.Name], usualNoise*usualNoise)
	count := float64(priorRounds)
	for _, variant := range slices.Sorted(maps.Keys(sums)) {
		for _, round := range slices.Sorted(maps.Keys(sums[variant])) {
			r.costs[variant] = append(r.costs[variant], sums[variant][round]/float64(r.tables))
		}
		own, n := scatter(r.costs[variant])
		squares += own
		count += n
	}
	r.pooled = squares / count
	return r
}

// logCosts returns the logarithms of a cell's values, by planned round. A repeated round counts with its best value.
func logCosts(w *results.Table, cell *results.Cell, unit results.Unit) map[int]float64 {
	costs := map[int]float64{}
	for i, value := range cell.Samples[unit] {
		if math.IsNaN(value) {
			continue
		}
		// A zero has no logarithm, and is as low as anything gets.
		cost := math.Log(max(value, 1e-30))
		if w.Meaning(unit).Better == results.Higher {
			cost = -cost
		}
		round := w.PlannedRound(i)
		if earlier, ok := costs[round]; !ok || cost < earlier {
			costs[round] = cost
		}
	}
	return costs
}

// scatter returns a sum of squares about the mean, with its degrees of freedom.
func scatter(xs []float64) (squares, freedom float64) {
	if len(xs) < 2 {
		return 0, 0
	}
	freedom = float64(len(xs) - 1)
	return stat.Variance(xs, nil) * freedom, freedom
}

func (r row) against(rival, anchor string) reading {
	if r.table.Cell(rival).Identity == r.table.Cell(anchor).Identity && !r.exact {
		return reading{}
	}
	out := reading{cost: stat.Mean(r.costs[rival], nil) - stat.Mean(r.costs[anchor], nil)}
	if !r.exact {
		out.noise = math.Sqrt(r.varianceOfMean(rival) + r.varianceOfMean(anchor))
	}
	return out
}

func (r row) varianceOfMean(variant string) float64 {
	squares, freedom := scatter(r.costs[variant])
	return (squares + priorRounds*r.pooled) / (freedom + priorRounds) / float64(len(r.costs[variant]))
}
