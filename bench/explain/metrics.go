//go:build linux

package explain

import (
	"maps"
	"slices"
	"strings"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// compareMetrics takes what the timing found. The first metric is the one that is judged.
func (p *pair) compareMetrics() {
	switch {
	case p.readings != nil:
		p.judged = p.readings[0].change
	case p.table.SelfTimed:
		return
	default:
		p.judged = p.of.row.Metric(results.Time).Change
		p.addMetric(p.table, results.Time, results.Time.Label())
	}
	if p.judged == nil {
		return
	}
	for _, r := range p.readings {
		p.addMetric(r.Table, r.Primary(), r.name)
	}
	for _, unit := range p.report.Units {
		if unit != results.Time && (!unit.OfBuild() || unit.Exact()) {
			p.addMetric(p.table, unit, unit.Label())
		}
	}
	p.clock = clock{Vs: p.Metrics[0].Vs, Ratio: p.judged.Ratio}
	if p.table.SelfTimed && p.benchmark == "" {
		p.clock = p.executionClock()
	}
	p.noteOthers()
	if !p.table.SelfTimed {
		p.noteUncounted()
	}
}

// addMetric adds a unit of a table, if it was compared.
func (p *pair) addMetric(t compare.Table, unit results.Unit, name string) {
	of, vs := rowOf(t, p.of.variant).Metric(unit), rowOf(t, p.vs.variant).Metric(unit)
	if of.Change != nil {
		p.Metrics = append(p.Metrics, results.MetricChange{
			Name: name, Unit: unit, Of: of.Median.Center, Vs: vs.Median.Center, Comparison: of.Change.Comparison,
		})
	}
}

// noteOthers accounts for the benchmarks that get no explanation.
func (p *pair) noteOthers() {
	names := map[stats.Verdict][]string{}
	for _, r := range p.others {
		names[r.change.Verdict] = append(names[r.change.Verdict], r.name)
	}
	for _, verdict := range slices.Sorted(maps.Keys(names)) {
		p.note("%s, and so not explained: %s", verdict, compare.List(names[verdict]))
	}
}

func (p *pair) noteUncounted() {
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
func (p *pair) differs() bool            { return p.direction().Moved() }
