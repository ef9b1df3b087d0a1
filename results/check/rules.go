package check

import (
	"math"
	"slices"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// rules are the limits that one matrix sets.
type rules struct {
	thresholds, geomeans []results.Threshold
	// margins holds this matrix's margin for each workload on which the two matrices disagree.
	// The stored plan of such a workload has only the stricter margin.
	margins map[string]float64
}

// inForce returns one threshold for each gated unit of a pair's cell.
// A metric that only a geomean guards has an infinite threshold, so that it is measured but cannot fail.
func (r rules) inForce(p pair) (inForce []results.Threshold) {
	w := p.table
	margin, hasOwn := r.margins[w.Process().Name]
	if !hasOwn {
		margin = w.Plan.Margin
	}
	defaults := []results.Threshold{{Scope: results.Scope{Metric: results.PrimaryMetric}, Limit: margin}}
	var averaged []results.Unit
	for _, t := range r.geomeans {
		if t.Off {
			continue
		}
		unit := t.Metric.In(w)
		averaged = append(averaged, unit)
		if unit != w.Primary() {
			defaults = append(defaults, results.Threshold{Scope: t.Scope, Limit: math.Inf(1)})
		}
	}
	for _, t := range slices.Concat(defaults, r.thresholds) {
		unit := t.Metric.In(w)
		if unit == "" || !t.Covers(p.name()) {
			continue
		}
		// A later threshold replaces an earlier one.
		inForce = slices.DeleteFunc(inForce, func(old results.Threshold) bool { return old.Metric.In(w) == unit })
		if !t.Off {
			inForce = append(inForce, t)
		} else if t.Workload == "" && slices.Contains(averaged, unit) {
			inForce = append(inForce, results.Threshold{Scope: t.Scope, Limit: math.Inf(1)})
		}
	}
	return inForce
}

// mentions reports whether any threshold or geomean covers a pair, even one that is switched off.
func (r rules) mentions(p pair) bool {
	covers := func(t results.Threshold) bool { return t.Covers(p.name()) && t.Metric.In(p.table) == p.unit }
	return slices.ContainsFunc(r.thresholds, covers) || slices.ContainsFunc(r.geomeans, covers)
}

// share returns how much worse a pair may get, such as 0.02. It is infinite if nothing limits the pair.
func (r rules) share(p pair) float64 {
	for _, t := range r.inForce(p) {
		if t.Metric.In(p.table) == p.unit {
			return t.Limit
		}
	}
	if p.unit == results.PeakRSS && !r.mentions(p) {
		return defaultMemoryShare(p)
	}
	return math.Inf(1)
}

// defaultMemoryShare returns the limit on peak memory where no threshold mentions it.
func defaultMemoryShare(p pair) float64 {
	const share, bytes = 0.25, 4 << 20
	samples := compare.Values(p.other(), results.PeakRSS)
	if len(samples) == 0 {
		return share
	}
	return max(share, bytes/stats.Median(samples, 0.5).Center)
}

// spell writes the limit on a pair as a matrix would. It returns "" for the default limit on memory.
func (r rules) spell(p pair) string {
	if p.unit == results.PeakRSS && !r.mentions(p) {
		return ""
	}
	return results.SpellShare(r.share(p))
}

// geomeanRows is the fewest rows whose geomean is gated by default.
const geomeanRows = 4

// meanShare returns how much worse a geomean over count rows may get, which is infinite if it is not gated.
// The default is half of meanLimit, the mean of the rows' own limits.
func (r rules) meanShare(metric results.Metric, meanLimit float64, count int) float64 {
	share := math.Inf(1)
	if metric == results.PrimaryMetric && count >= geomeanRows {
		share = meanLimit / 2
	}
	for _, t := range r.geomeans {
		if t.Metric != metric {
			continue
		}
		share = t.Limit
		if t.Off {
			share = math.Inf(1)
		}
	}
	return share
}

// ruleSets holds the rules of the new side's matrix, followed by those of the base's matrix if they differ.
// The stricter of the two applies to each cell and metric.
type ruleSets []rules

func rulesOf(g *results.Gate) ruleSets {
	own := rules{g.Thresholds, g.Geomeans, map[string]float64{}}
	if g.Base == nil {
		return ruleSets{own}
	}
	base := rules{g.Base.Thresholds, g.Base.Geomeans, map[string]float64{}}
	for workload, margins := range g.Base.Margins {
		own.margins[workload] = margins.Own
		base.margins[workload] = margins.Base
	}
	return ruleSets{own, base}
}

// gatedUnits lists the units of a pair's cell for which either matrix has a threshold in force.
func (sets ruleSets) gatedUnits(p pair) (units []results.Unit) {
	for _, r := range sets {
		for _, t := range r.inForce(p) {
			if unit := t.Metric.In(p.table); !slices.Contains(units, unit) {
				units = append(units, unit)
			}
		}
	}
	return units
}

// share returns the strictest limit on a pair.
func (sets ruleSets) share(p pair) float64 {
	share := math.Inf(1)
	for _, r := range sets {
		share = min(share, r.share(p))
	}
	return share
}

// areExplicitAbout reports whether a pair has a threshold in force, or every matrix has switched its threshold off.
func (sets ruleSets) areExplicitAbout(p pair) bool {
	someIsSilent := slices.ContainsFunc(sets, func(r rules) bool { return !r.mentions(p) })
	return !someIsSilent || slices.Contains(sets.gatedUnits(p), p.unit)
}

// nameRaisedThresholds adds to edits each limit on a pair's cell that the new side's matrix has raised.
func (sets ruleSets) nameRaisedThresholds(cell pair, edits *results.Edits) {
	if len(sets) < 2 {
		return
	}
	own, base := sets[0], sets[1]
	for _, unit := range append(sets.gatedUnits(cell), results.PeakRSS.Metric().In(cell.table)) {
		p := cell.in(unit)
		// A limit that neither matrix mentions is the margin. A wider margin is already among the edits.
		isMentioned := own.mentions(p) || base.mentions(p)
		if unit != "" && isMentioned && own.share(p) > base.share(p) {
			edit := results.Edit{
				Kind: results.LooserThreshold,
				Key:  unit.Label(),
				From: base.spell(p),
				To:   own.spell(p),
			}
			edits.Add(edit, p.table.Name)
		}
	}
}
