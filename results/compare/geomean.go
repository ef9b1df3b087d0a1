package compare

import (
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
	// Mixed says that some workloads got better and others worse.
	Mixed bool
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
		if c == nil {
			return
		}
		if _, ok := index[s]; !ok {
			index[s], means, changes = len(means), append(means, Geomean{Subject: s}), append(changes, nil)
		}
		i := index[s]
		means[i].Workloads, changes[i] = append(means[i].Workloads, workload), append(changes[i], c)
	}
	for _, unit := range r.Units {
		for _, t := range r.Tables {
			for _, row := range t.Rows {
				s := Subject{
					row.Variant,
					row.Baseline,
					unit,
					unit == t.Primary(),
					t.Meaning(unit).Better,
					row.Role == results.ControlRole,
					false,
				}
				add(s, t.Name, row.Metrics[unit].Change)
				s.Baseline, s.Net = row.Control, true
				add(s, t.Name, row.Metrics[unit].Net)
			}
		}
	}
	var all []Geomean
	for i, mean := range means {
		// Leaving out just the zeros would bias the rest.
		if !slices.ContainsFunc(changes[i], func(c *Change) bool { return !(c.Ratio.Center > 0) }) {
			mean.Change = r.combine(mean.Subject, changes[i])
			has := func(v stats.Verdict) bool {
				return slices.ContainsFunc(changes[i], func(c *Change) bool { return c.Verdict == v })
			}
			mean.Mixed = has(stats.Better) && has(stats.Worse)
			all = append(all, mean)
		}
	}
	return all
}

func (r *Report) combine(s Subject, changes []*Change) Change {
	if len(changes) == 1 {
		// The workload may have a margin of its own.
		return *changes[0]
	}
	plan := r.Run.Plan
	if s.Unit.Exact() {
		plan.Margin = 0
	}
	ratios, unchecked := make([]stats.Comparison, len(changes)), false
	for i, c := range changes {
		ratios[i], unchecked = c.Comparison, unchecked || c.Layouts == 0 && !c.Identical
	}
	return newChange(plan.Geomean(ratios), s.Primary && unchecked, s.Better)
}
