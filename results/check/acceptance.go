package check

import (
	"cmp"
	"math"
	"time"

	"github.com/optbench/optbench/results"
)

// accept gives the limit of a measured row, which an acceptance may raise.
func (g gating) accept(f *Finding) limit {
	own, a := f.pair.limit(f.Limit), g.acceptance(f)
	if outcome, _ := own.judge(f.Change); a == nil || outcome == Passed {
		return own
	}
	f.accepted = true
	f.Notes = append(f.Notes, Note{Kind: AcceptedUntil, Acceptance: *a})
	return f.pair.limit(max(f.Limit, cmp.Or(a.UpTo, math.Inf(1))))
}

// acceptance finds the one that covers a finding today, and notes one that has expired.
func (g gating) acceptance(f *Finding) *results.Acceptance {
	for _, a := range g.Accepted {
		metric := cmp.Or(a.Metric, results.PrimaryMetric)
		if !a.Covers(f.CellName) || f.pair.table != nil && UnitOf(f.pair.table, metric) != f.Unit {
			continue
		}
		if g.run.Started.UTC().Format(time.DateOnly) <= a.Until {
			return &a
		}
		f.Notes = append(f.Notes, Note{Kind: Expired, Acceptance: a})
	}
	return nil
}

func (g gating) vanished(place results.CellName) {
	f := Finding{CellName: place, Outcome: Unmeasured, Gap: &Gap{Kind: OnlyOld}}
	g.excuse(&f)
	g.Findings = append(g.Findings, f)
}

// excuse accepts a finding that has no comparison, if an acceptance covers it.
func (g gating) excuse(f *Finding) {
	if a := g.acceptance(f); a != nil {
		f.Outcome = Accepted
		f.Notes = append(f.Notes, Note{Kind: AcceptedUntil, Acceptance: *a})
	}
}
