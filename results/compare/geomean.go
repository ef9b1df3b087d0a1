package compare

import (
	"slices"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// A Geomean sums up a variant over the workloads where both it and its
// baseline were measured.
type Geomean struct {
	Variant, Baseline string
	Unit              results.Unit
	Workloads         []string
	Change
}

func (r *Report) geomeans() (all []Geomean) {
	for _, unit := range r.Units {
		plan := r.Run.Plan
		if unit.Exact() {
			plan.Margin = 0
		}
		var means []Geomean
		var ratios [][]stats.Comparison
		index := map[[2]string]int{}
		for _, t := range r.Tables {
			for _, row := range t.Rows {
				change := row.Metrics[unit].Change
				if change == nil {
					continue
				}
				i, ok := index[[2]string{row.Variant, row.Baseline}]
				if !ok {
					i, index[[2]string{row.Variant, row.Baseline}] = len(means), len(means)
					means, ratios = append(means, Geomean{Variant: row.Variant, Baseline: row.Baseline, Unit: unit}), append(ratios, nil)
				}
				means[i].Workloads, ratios[i] = append(means[i].Workloads, t.Name), append(ratios[i], change.Comparison)
			}
		}
		for i, mean := range means {
			switch {
			case slices.ContainsFunc(ratios[i], func(c stats.Comparison) bool { return !(c.Ratio.Center > 0) }):
				// Leaving out just the zeros would bias the rest.
				continue
			case len(ratios[i]) == 1:
				// The workload may have a margin of its own.
				mean.Change = newChange(ratios[i][0], unit)
			default:
				mean.Change = newChange(plan.Geomean(ratios[i]), unit)
			}
			all = append(all, mean)
		}
	}
	return all
}
