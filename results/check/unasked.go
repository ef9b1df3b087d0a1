package check

import (
	"maps"
	"slices"

	"github.com/optbench/optbench/results"
)

// A pass must not hide what else was measured. So peak memory, and a rate beside a
// time, are gated unless a threshold speaks of them, and any other metric that
// clearly got worse is named.

// clearlyWorse is the share beyond which a metric with no limit is named.
const clearlyWorse = 0.05

// likeTime holds the units that only restate a row's time, or describe the host.
var likeTime = []results.Unit{results.UserTime, results.SysTime, results.CPUTime, results.Switches}

// unasked sees to the units of a pair's row that both sides have, and no threshold
// speaks of. primary is the finding on the row's own metric, if it has one.
func (g gating) unasked(p pair, primary *Finding) {
	baseline := p.table.Cell(p.against)
	for _, unit := range slices.Sorted(maps.Keys(p.cell.Samples)) {
		p.unit = unit
		if unit == p.table.Primary() || len(baseline.Samples[unit]) == 0 || !p.table.Tells(unit) || g.speaksOf(p) {
			continue
		}
		switch {
		case unit == results.PeakRSS:
			g.unaskedRow(p, p.memoryShare())
		case p.table.Meaning(unit).Better == results.Higher && primary != nil:
			// If the time did not pass, its rate would only say so again.
			if primary.Outcome == Passed {
				g.unaskedRow(p, primary.Limit)
			}
		case !g.live && !slices.Contains(likeTime, unit):
			g.nameIfWorse(p)
		}
	}
}

// speaksOf reports whether a pair has a threshold in force, or every matrix has switched it off.
func (g gating) speaksOf(p pair) bool {
	silent := slices.ContainsFunc(g.rules, func(r rules) bool { return !r.speaksOf(p) })
	return !silent || slices.Contains(g.askedUnits(p), p.unit)
}

// unaskedRow makes a finding of a pair only if it may be beyond a limit. So it
// costs a gate no rounds, and its report no row, unless it has something to say.
func (g gating) unaskedRow(p pair, share float64) {
	c := g.change(p, min(share, maxMargin), 0)
	if c != nil && c.Cost().Ratio.Center > p.limit(share).cost {
		g.row(p, share)
	}
}

func (g gating) nameIfWorse(p pair) {
	c := g.change(p, clearlyWorse, 0)
	if c == nil {
		return
	}
	if outcome, _ := p.limit(clearlyWorse).judge(c); outcome != Regressed {
		return
	}
	f := g.newFinding(p)
	f.Change = c
	g.Warnings = append(g.Warnings, Warning{Kind: Unlimited, About: f})
}
