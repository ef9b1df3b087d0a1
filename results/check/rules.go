package check

import (
	"math"
	"slices"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// rules are the limits that one matrix sets. A gate against a revision may have
// two of them, and the stricter applies to each row and metric.
type rules struct {
	thresholds, geomeans []results.Threshold
	// margins holds those of the rows whose plans have the other matrix's.
	margins map[string]float64
}

// rulesOf gives the gate's own, and then those of its base if they differ.
func rulesOf(g *results.Gate) []rules {
	own := rules{g.Thresholds, g.Geomeans, map[string]float64{}}
	if g.Base == nil {
		return []rules{own}
	}
	base := rules{g.Base.Thresholds, g.Base.Geomeans, map[string]float64{}}
	for row, margins := range g.Base.Margins {
		own.margins[row], base.margins[row] = margins.Own, margins.Base
	}
	return []rules{own, base}
}

func (p pair) place() results.CellName {
	return results.CellName{Workload: p.table.Name, Variant: p.cell.Variant}
}

// inForce gives the threshold for each unit of a pair's row. A metric that only
// a geomean guards has an infinite one.
func (r rules) inForce(p pair) (inForce []results.Threshold) {
	w := p.table
	margin, differs := r.margins[w.Process().Name]
	if !differs {
		margin = w.Plan.Margin
	}
	all := []results.Threshold{{Scope: results.Scope{Metric: results.PrimaryMetric}, Limit: margin}}
	var averaged []results.Unit
	for _, t := range r.geomeans {
		unit := UnitOf(w, t.Metric)
		if t.Off {
			continue
		}
		averaged = append(averaged, unit)
		if unit != w.Primary() {
			all = append(all, results.Threshold{Scope: t.Scope, Limit: math.Inf(1)})
		}
	}
	for _, t := range append(all, r.thresholds...) {
		unit := UnitOf(w, t.Metric)
		if unit == "" || !t.Covers(p.place()) {
			continue
		}
		inForce = slices.DeleteFunc(inForce, func(old results.Threshold) bool { return UnitOf(w, old.Metric) == unit })
		if !t.Off {
			inForce = append(inForce, t)
		} else if t.Workload == "" && slices.Contains(averaged, unit) {
			inForce = append(inForce, results.Threshold{Scope: t.Scope, Limit: math.Inf(1)})
		}
	}
	return inForce
}

// speaksOf reports whether a threshold or a geomean covers a pair, even one that is off.
func (r rules) speaksOf(p pair) bool { return covers(r.thresholds, p) || covers(r.geomeans, p) }

func covers(thresholds []results.Threshold, p pair) bool {
	return slices.ContainsFunc(thresholds, func(t results.Threshold) bool {
		return t.Covers(p.place()) && UnitOf(p.table, t.Metric) == p.unit
	})
}

// share gives how much worse a pair may get, which is infinite if nothing limits that.
func (r rules) share(p pair) float64 {
	for _, t := range r.inForce(p) {
		if UnitOf(p.table, t.Metric) == p.unit {
			return t.Limit
		}
	}
	if p.unit == results.PeakRSS && !r.speaksOf(p) {
		return p.memoryShare()
	}
	return math.Inf(1)
}

// memoryShare is the limit on peak memory where no threshold speaks of it.
func (p pair) memoryShare() float64 {
	const share, bytes = 0.25, 4 << 20
	samples := compare.Values(p.table.Cell(p.against), results.PeakRSS)
	if len(samples) == 0 {
		return share
	}
	return max(share, bytes/stats.Median(samples, 0.5).Center)
}

// meanShare gives how much worse a geomean over count rows may get, which is
// infinite if it is not gated. By default it is half of the mean of its rows' limits.
func (r rules) meanShare(metric string, meanLimit float64, count int) float64 {
	share := math.Inf(1)
	if metric == results.PrimaryMetric && count >= geomeanRows {
		share = meanLimit / 2
	}
	for _, t := range r.geomeans {
		switch {
		case t.Metric != metric:
		case t.Off:
			share = math.Inf(1)
		default:
			share = t.Limit
		}
	}
	return share
}

// askedUnits lists the units of a pair's row that any matrix has a threshold in force for.
func (g gating) askedUnits(p pair) (units []results.Unit) {
	for _, r := range g.rules {
		for _, t := range r.inForce(p) {
			if unit := UnitOf(p.table, t.Metric); !slices.Contains(units, unit) {
				units = append(units, unit)
			}
		}
	}
	return units
}

// share gives the strictest limit on a pair.
func (g gating) share(p pair) float64 {
	share := math.Inf(1)
	for _, r := range g.rules {
		share = min(share, r.share(p))
	}
	return share
}

// noteLooserThresholds lists the limits on a pair's row that the change has raised.
func (g gating) noteLooserThresholds(p pair) {
	if g.live || g.Base == nil {
		return
	}
	own, base := g.rules[0], g.rules[1]
	for _, p.unit = range append(g.askedUnits(p), UnitOf(p.table, string(results.PeakRSS))) {
		// A wider margin is named as such.
		if p.unit == "" || !own.speaksOf(p) && !base.speaksOf(p) || own.share(p) <= base.share(p) {
			continue
		}
		edit := results.Edit{Kind: results.LooserThreshold, Key: p.unit.Label(), From: base.spell(p), To: own.spell(p)}
		g.Named.Add(edit, p.table.Name)
	}
}

// spell writes the limit on a pair as a matrix does, or gives "" for the default one on memory.
func (r rules) spell(p pair) string {
	if p.unit == results.PeakRSS && !r.speaksOf(p) {
		return ""
	}
	return results.SpellShare(r.share(p))
}
