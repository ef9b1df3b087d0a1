package check

import (
	"math"
	"slices"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// geomeans gates each variant's geometric mean over its findings, in which small regressions add up.
type geomeans struct {
	judge     *Judge
	result    *GateResult
	rules     ruleSets
	baselines baselines
}

// A meanGroup holds the findings that one geomean is over. They share a variant, a baseline and a metric.
type meanGroup struct {
	metric results.Metric
	rows   []Finding
}

// mean returns the arithmetic mean of a value over the group's findings.
func (group *meanGroup) mean(value func(f Finding) float64) (mean float64) {
	for _, f := range group.rows {
		mean += value(f) / float64(len(group.rows))
	}
	return mean
}

func (group *meanGroup) comparisons() (pairs []pair, changes []*compare.Change) {
	for _, f := range group.rows {
		pairs = append(pairs, f.pair)
		changes = append(changes, f.Change)
	}
	return pairs, changes
}

// countsInGeomean reports whether a finding has a ratio that can be averaged with others.
func (f Finding) countsInGeomean() bool {
	return f.Change != nil && f.Change.Ratio.Center > 0 && !f.accepted && !f.LacksBaseline() && f.pair.hasDirection()
}

// groups sorts the findings into geomeans: of time, and of each metric that a matrix gives a geomean limit.
func (m geomeans) groups() (groups []*meanGroup) {
	metrics := []results.Metric{results.PrimaryMetric}
	for _, r := range m.rules {
		for _, t := range r.geomeans {
			if !slices.Contains(metrics, t.Metric) {
				metrics = append(metrics, t.Metric)
			}
		}
	}
	type key struct {
		variant, baseline string
		metric            results.Metric
	}
	byKey := map[key]*meanGroup{}
	for _, f := range m.result.Findings {
		if !f.countsInGeomean() {
			continue
		}
		for _, metric := range metrics {
			if metric.In(f.pair.table) != f.Unit {
				continue
			}
			k := key{f.Variant, f.Baseline, metric}
			if byKey[k] == nil {
				byKey[k] = &meanGroup{metric: metric}
				groups = append(groups, byKey[k])
			}
			byKey[k].rows = append(byKey[k].rows, f)
		}
	}
	return groups
}

// judgeAll adds a finding for each gated geomean, and removes the findings that were made only to be averaged.
func (m geomeans) judgeAll() {
	for _, group := range m.groups() {
		if share, gated := m.shareOf(group, len(group.rows)); gated {
			m.result.Findings = append(m.result.Findings, m.findingOf(group, share))
		}
	}
	unlimited := func(f Finding) bool { return math.IsInf(f.Limit, 1) && f.Outcome == Passed }
	m.result.Findings = slices.DeleteFunc(m.result.Findings, unlimited)
}

// shareOf returns how much worse a geomean over count rows may get, by the strictest rules.
// If the new side's matrix has raised that limit, it adds the edit to those that the verdict names.
func (m geomeans) shareOf(group *meanGroup, count int) (share float64, gated bool) {
	var shares []float64
	for _, r := range m.rules {
		meanLimit := group.mean(func(f Finding) float64 {
			if own := r.share(f.pair); !math.IsInf(own, 1) {
				return max(own, f.Limit)
			}
			return f.Limit
		})
		shares = append(shares, r.meanShare(group.metric, meanLimit, count))
	}
	share = slices.Min(shares)
	// A default limit follows the limits of its rows, and those are named already.
	base := m.result.Base
	if base != nil && shares[0] > share && !slices.Equal(m.result.Geomeans, base.Geomeans) {
		m.result.Named.Add(results.Edit{
			Kind: results.LooserGeomean,
			Key:  string(group.metric),
			From: results.SpellShare(share),
			To:   results.SpellShare(shares[0]),
		}, group.rows[0].Variant)
	}
	// A slow host is slow for every benchmark, so the noise between two runs does not average out.
	noise := group.mean(func(f Finding) float64 {
		margin, _ := m.baselines.noiseMargin(f.pair)
		return margin
	})
	return max(share, noise), !math.IsInf(share, 1)
}

// findingOf judges a geomean that may get worse by a share.
func (m geomeans) findingOf(group *meanGroup, share float64) Finding {
	rows, first := group.rows, group.rows[0]
	f := Finding{
		CellName: results.CellName{Variant: first.Variant},
		Rows:     len(rows),
		Baseline: first.Baseline,
		Unit:     first.Unit,
		Limit:    share,
	}
	if slices.ContainsFunc(rows, Finding.IsAgainstUsual) {
		f.note(AgainstUsual)
	}
	pairs, changes := group.comparisons()
	mean := compare.Mean(stats.Plan{Margin: share}, changes)
	if slices.ContainsFunc(rows, func(row Finding) bool { return row.Unit != f.Unit }) {
		// Rows in different units, such as a time and a rate, are averaged as the time for one operation.
		f.Unit = results.Time
		mean = &compare.Change{Comparison: mean.Cost(), Paired: mean.Paired}
	}
	// The limit is the geomean of what the share allows each row, so that equal rows and their mean get one verdict.
	most := limit{cost: 1}
	for _, p := range pairs {
		most.cost *= math.Pow(p.limit(share).cost, 1/float64(len(pairs)))
	}
	f.Outcome, f.Change = most.judge(mean)
	switch f.Outcome {
	case Passed:
		f.note(most.passNote(mean))
		f.Improved = m.isImproved(group, mean)
	case Regressed:
		if !m.confirm(group) {
			f.Outcome = Undecided
			f.note(Unconfirmed)
		}
	default:
		m.judge.narrowMean(pairs, changes)
	}
	return f
}

// isImproved reports whether a geomean that has passed is also shown to be better.
func (m geomeans) isImproved(group *meanGroup, mean *compare.Change) bool {
	if slices.ContainsFunc(group.rows, func(row Finding) bool { return row.has(Unplaced) }) {
		return false
	}
	margin := group.mean(func(f Finding) float64 { return m.baselines.gainMargin(f.pair) })
	// If link layout could explain a small gain in each row, it could also explain that gain in their mean.
	linkedOnce := slices.ContainsFunc(group.rows, func(row Finding) bool { return row.Change.Unchecked })
	return improves(mean, margin) && (!linkedOnce || improves(mean, 2*margin))
}

// confirm reports whether fresh rounds show a geomean to be worse. If they do not yet, it asks for more.
func (m geomeans) confirm(group *meanGroup) bool {
	pairs, changes := group.comparisons()
	fresh := slices.Clone(changes)
	complete := true
	for i, p := range pairs {
		// A joined run cannot measure more. Its shards took fresh rounds only of the rows that they found slow.
		isFinal := m.judge.run.Shards != nil && p.suspectedAt() == 0
		if isFinal || !p.gainsFromRounds(changes[i]) {
			continue
		}
		var enough bool
		fresh[i], enough = m.judge.freshChange(p)
		if !enough {
			complete = false
			m.judge.need(p, changes[i], compare.Unconfirmed)
		}
	}
	if !complete {
		return false
	}
	if showsWorse(compare.Mean(stats.Plan{}, fresh)) {
		return true
	}
	m.judge.narrowMean(pairs, changes)
	return false
}

// measureForJoining asks a shard for the rounds that the geomeans of the joined run will need. The shard cannot see
// those geomeans. So each row goes on until it passes or fails the geomean's limit by itself, or until a mean of
// equally precise rows would have a half-width of a quarter of that limit.
func (m geomeans) measureForJoining() {
	for _, group := range m.groups() {
		count := max(m.judge.run.Shard.AllRows, len(group.rows))
		share, gated := m.shareOf(group, count)
		if !gated {
			continue
		}
		wantedWidth := share / 4 * math.Sqrt(float64(count))
		for _, row := range group.rows {
			p := row.pair
			outcome, c := p.limit(share).judge(row.Change)
			switch {
			case outcome == Regressed:
				m.judge.confirm(p, c)
			case outcome == Undecided && !(c.Ratio.HalfWidth() <= wantedWidth):
				m.judge.need(p, c, compare.WideInterval)
			case p.suspectedAt() > 0:
				if _, enough := m.judge.freshChange(p); !enough {
					m.judge.need(p, c, compare.Unconfirmed)
				}
			}
		}
	}
}
