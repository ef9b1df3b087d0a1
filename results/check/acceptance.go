package check

import (
	"cmp"
	"fmt"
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
	f.remark(fmt.Sprintf("accepted until %s: %s", a.Until, a.Reason))
	if a.UpTo > 0 {
		f.remark("the acceptance covers up to " + percent(a.UpTo))
	}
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
		f.remark(fmt.Sprintf("its acceptance expired after %s (%s)", a.Until, a.Reason))
	}
	return nil
}

func (g gating) vanished(place results.CellName, note string) {
	f := Finding{CellName: place, Outcome: Unmeasured, Note: "vanished: " + note}
	if a := g.acceptance(&f); a != nil {
		f.Outcome = Accepted
		f.remark(fmt.Sprintf("accepted until %s: %s", a.Until, a.Reason))
	} else {
		f.remark("if that is meant, accept it in the matrix's gate")
	}
	g.Findings = append(g.Findings, f)
}
