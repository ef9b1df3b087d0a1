package check

import (
	"cmp"
	"math"
	"time"

	"github.com/optbench/optbench/results"
)

// acceptances are a gate's known regressions, with the day on which they are applied.
type acceptances struct {
	list []results.Acceptance
	// today is the day on which the run started, in UTC and in the form of [results.Acceptance.Until].
	today string
}

func acceptancesOf(run *results.Run) acceptances {
	return acceptances{run.Gate.Accepted, run.Started.UTC().Format(time.DateOnly)}
}

// limitOf returns the limit of a finding that has a comparison. If the finding
// does not pass its own limit, an acceptance may raise it.
func (as acceptances) limitOf(f *Finding) limit {
	own := f.pair.limit(f.Limit)
	a := as.find(f)
	if outcome, _ := own.judge(f.Change); a == nil || outcome == Passed {
		return own
	}
	f.accepted = true
	f.Notes = append(f.Notes, Note{Kind: AcceptedUntil, Acceptance: *a})
	return f.pair.limit(max(f.Limit, cmp.Or(a.UpTo, math.Inf(1))))
}

// excuse accepts a finding that has no comparison, if an acceptance covers it.
func (as acceptances) excuse(f *Finding) {
	if a := as.find(f); a != nil {
		f.Outcome = Accepted
		f.Notes = append(f.Notes, Note{Kind: AcceptedUntil, Acceptance: *a})
	}
}

// find returns the first acceptance that covers a finding today, or nil.
// It adds a note to the finding for each expired one that it passes over.
func (as acceptances) find(f *Finding) *results.Acceptance {
	for _, a := range as.list {
		metric := cmp.Or(a.Metric, results.PrimaryMetric)
		isOtherMetric := f.pair.table != nil && metric.In(f.pair.table) != f.Unit
		if isOtherMetric || !a.Covers(f.CellName) {
			continue
		}
		if as.today <= a.Until {
			return &a
		}
		f.Notes = append(f.Notes, Note{Kind: Expired, Acceptance: a})
	}
	return nil
}
