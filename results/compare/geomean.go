package compare

import (
	"math"
	"slices"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// A Geomean sums up a variant over the workloads where both it and its
// baseline were measured.
type Geomean struct {
	Subject
	Workloads []string
	Change
}

// A Subject is what a geomean is of.
type Subject struct {
	Variant, Baseline string
	Unit              results.Unit
	// Primary says that the workloads are judged on this unit.
	Primary bool
	Better  results.Direction
	// Control says that the variant is a control, and Net that the baseline is.
	Control, Net bool
}

func (r *Report) geomeans() []Geomean {
	var means []Geomean
	var changes [][]*Change
	index := map[Subject]int{}
	add := func(s Subject, workload string, c *Change) {
		i, known := index[s]
		if !known {
			i = len(means)
			index[s] = i
			means = append(means, Geomean{Subject: s})
			changes = append(changes, nil)
		}
		means[i].Workloads = append(means[i].Workloads, workload)
		changes[i] = append(changes[i], c)
	}
	for _, unit := range r.Units {
		for _, t := range r.Tables {
			s := Subject{Unit: unit, Primary: unit == t.Primary(), Better: t.Meaning(unit).Better}
			for _, row := range t.Rows {
				m := row.Metric(unit)
				s.Variant = row.Variant
				s.Control = row.Role == results.ControlRole
				if m.Change != nil {
					s.Baseline = row.Baseline
					s.Net = false
					add(s, t.Name, m.Change)
				}
				if m.Net != nil {
					s.Baseline = row.Control
					s.Net = true
					add(s, t.Name, m.Net)
				}
			}
		}
	}
	var all []Geomean
	for i, mean := range means {
		// A zero leaves no geomean. Leaving out only the zeros would bias the mean of the rest.
		if !slices.ContainsFunc(changes[i], func(c *Change) bool { return !(c.Ratio.Center > 0) }) {
			mean.Change = combine(r.Run.Plan, mean.Subject, changes[i])
			all = append(all, mean)
		}
	}
	return all
}

func combine(plan stats.Plan, s Subject, changes []*Change) Change {
	if len(changes) == 1 {
		// The workload may have a margin of its own.
		return *changes[0]
	}
	if s.Unit.Exact() {
		plan.Margin = 0
	}
	mean := Mean(plan, changes)
	if s.Better == results.Unknown && mean.Verdict.Moved() {
		mean.Verdict = stats.Unresolved
		mean.Undirected = true
	}
	mean.Unchecked = slices.ContainsFunc(changes, func(c *Change) bool { return c.Unchecked })
	mean.markWithinLayout(s.Primary)
	return *mean
}

// Mean returns the geometric mean of changes. If higher is better for all of them, it is for the mean too.
// Otherwise the mean is over their costs.
func Mean(plan stats.Plan, changes []*Change) *Change {
	// The benchmarks of one program share its executions, and with them its noise.
	suites := map[*results.Table][][]stats.Round{}
	for _, c := range changes {
		if c.suite != nil {
			suites[c.suite] = append(suites[c.suite], c.costRounds)
		}
	}
	widening := map[*results.Table]float64{}
	for suite, rows := range suites {
		widening[suite] = math.Sqrt(stats.DesignEffect(rows))
	}

	costs := make([]stats.Comparison, len(changes))
	mean := &Change{Higher: true, Paired: true}
	for i, c := range changes {
		costs[i] = c.Cost()
		if c.suite != nil {
			costs[i] = costs[i].Widened(widening[c.suite])
		}
		mean.Higher = mean.Higher && c.Higher
		mean.Paired = mean.Paired && c.Paired
	}
	mean.Comparison = plan.Geomean(costs)
	if mean.Higher {
		mean.Comparison = mean.Inverse()
	}
	return mean
}
