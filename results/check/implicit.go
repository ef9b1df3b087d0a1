package check

import (
	"maps"
	"slices"

	"github.com/optbench/optbench/results"
)

// A gate that passes must not hide a regression in another metric that it measured. So peak memory, and a rate that is
// reported beside a time, are gated even if no threshold mentions them. Any other metric gets a warning.

// warnedShare is the regression beyond which a metric with no limit gets a warning.
const warnedShare = 0.05

// neverWarned holds the units that only restate the time, or that describe the host.
var neverWarned = []results.Unit{results.UserTime, results.SysTime, results.CPUTime, results.Switches}

// judgeImplicit judges the units of a cell that both sides have and that no threshold mentions.
// primary is the finding on the cell's main metric, or nil.
func (g *gating) judgeImplicit(cell pair, primary *Finding) {
	for _, unit := range slices.Sorted(maps.Keys(cell.cell.Samples)) {
		p := cell.in(unit)
		isComparable := len(p.other().Samples[unit]) > 0 && p.table.Tells(unit)
		if unit == p.table.Primary() || !isComparable || g.rules.areExplicitAbout(p) {
			continue
		}
		switch {
		case unit == results.PeakRSS:
			g.judgeIfBeyond(p, defaultMemoryShare(p))
		case p.table.Meaning(unit).Better == results.Higher && primary != nil:
			// If the time did not pass, its rate would only repeat that.
			if primary.Outcome == Passed {
				g.judgeIfBeyond(p, primary.Limit)
			}
		case !g.live && !slices.Contains(neverWarned, unit):
			g.warnIfWorse(p)
		}
	}
}

// judgeIfBeyond makes a finding of a pair only if its estimate is beyond a limit.
// So a metric that looks harmless costs the gate no rounds, and the report no row.
func (g *gating) judgeIfBeyond(p pair, share float64) {
	c := g.baselines.change(p, min(share, maxMargin))
	if c != nil && c.Cost().Ratio.Center > p.limit(share).cost {
		g.judgeMetric(p, share)
	}
}

func (g *gating) warnIfWorse(p pair) {
	c := g.baselines.change(p, warnedShare)
	if c == nil {
		return
	}
	if outcome, _ := p.limit(warnedShare).judge(c); outcome == Regressed {
		f := newFinding(p)
		f.Change = c
		g.warn(Warning{Kind: Unlimited, About: f})
	}
}
