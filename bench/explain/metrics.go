//go:build linux

package explain

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// compareMetrics takes what the timing found. Of the metrics that a program
// reports itself, the one that moved most is judged.
func (p *pair) compareMetrics(report *compare.Report) {
	type metric struct {
		results.MetricChange
		change *compare.Change
	}
	var primary, others []metric
	for _, t := range report.Tables {
		if t.Name != p.Workload && t.Parent != p.Workload {
			continue
		}
		rows := map[string]compare.Row{}
		for _, row := range t.Rows {
			rows[row.Variant] = row
		}
		for _, unit := range report.Units {
			of, vs := rows[p.of.variant].Metrics[unit], rows[p.vs.variant].Metrics[unit]
			if of.Change == nil || unit.OfBuild() && !unit.Exact() {
				continue
			}
			m := metric{
				results.MetricChange{
					Name:       unit.Label(),
					Unit:       unit,
					Of:         of.Median.Center,
					Vs:         vs.Median.Center,
					Comparison: of.Change.Comparison,
				},
				of.Change,
			}
			if t.Parent != "" {
				m.Name = strings.TrimPrefix(t.Name, t.Parent+"/")
			}
			if unit == t.Primary() {
				primary = append(primary, m)
			} else {
				others = append(others, m)
			}
		}
	}
	slices.SortStableFunc(primary, func(a, b metric) int {
		return cmp.Or(
			falseFirst(!moved(a.Verdict), !moved(b.Verdict)),
			falseFirst(a.Verdict == stats.Same, b.Verdict == stats.Same),
			cmp.Compare(math.Abs(math.Log(b.Ratio.Center)), math.Abs(math.Log(a.Ratio.Center))),
		)
	})
	if len(primary) > 0 {
		p.judged = primary[0].change
	}
	for _, m := range slices.Concat(primary, others) {
		p.Metrics = append(p.Metrics, m.MetricChange)
	}
	unavailable := map[string][]string{}
	for _, c := range p.table.Counters {
		if c.Unavailable != "" {
			unavailable[c.Unavailable] = append(unavailable[c.Unavailable], c.Unit.Label())
		}
	}
	for _, why := range slices.Sorted(maps.Keys(unavailable)) {
		p.note("not counted: %s: %s", strings.Join(unavailable[why], ", "), why)
	}
	if len(unavailable) > 0 && p.metric(instructions).N == 0 && p.metric(results.SimulatedInstructions).N == 0 {
		p.note("`--counters simulated` gives instructions and misses without a PMU")
	}
}

// metric is zero for a unit that was not measured.
func (p *pair) metric(unit results.Unit) results.MetricChange {
	if i := slices.IndexFunc(p.Metrics, func(m results.MetricChange) bool { return m.Unit == unit }); i >= 0 {
		return p.Metrics[i]
	}
	return results.MetricChange{}
}

func (p *pair) direction() stats.Verdict { return p.judged.Verdict }
func (p *pair) differs() bool            { return moved(p.direction()) }
