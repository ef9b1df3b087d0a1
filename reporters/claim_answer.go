package reporters

import (
	"fmt"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
	"github.com/optbench/optbench/stats"
)

// A ClaimReport words a claim that was judged from a run.
type ClaimReport struct {
	check.ClaimResult
	Run *results.Run
}

// Answer is the verdict in a sentence, with what was measured.
func (c ClaimReport) Answer() string {
	if c.Unfinished {
		return "Unmeasurable: " + unfinishedText(c.Run) + "."
	}
	// Many contests make a long sentence, so those that decided it come first.
	contests := slices.Clone(c.Contests)
	slices.SortStableFunc(contests, func(a, b check.Contest) int { return a.Verdict.Compare(b.Verdict) })
	const most = 4
	var clauses []string
	for _, contest := range contests[:min(most, len(contests))] {
		clauses = append(clauses, c.clause(contest))
	}
	if more := len(contests) - most; more > 0 {
		clauses = append(clauses, fmt.Sprintf("%d more are in the table", more))
	}
	if c.OtherReading != "" {
		sense := "more speed"
		if c.Scale == results.Speedup {
			sense = "less time"
		}
		bound := c.bound(c.Contests[0])
		clauses = append(clauses, fmt.Sprintf("read as %s %s, it would be %s", bound, sense, c.OtherReading))
	}
	verdict := strings.ToUpper(string(c.Verdict[:1])) + string(c.Verdict[1:])
	return strings.TrimSpace(verdict + ": " + strings.Join(clauses, "; ") + ". " + otherWork(c.Run))
}

func (c ClaimReport) clause(contest check.Contest) string {
	if contest.Verdict == check.Unmeasurable {
		return fmt.Sprintf("for %s against %s %s", contest.Of, contest.Vs, c.contestReason(contest))
	}
	scope := "on " + contest.Rows[0].Workload
	if len(contest.Rows) > 1 {
		scope = "over " + phrase.Plural(len(contest.Rows), "workload")
	}
	w := c.word(contest.Ruling)
	measured := fmt.Sprintf("%s is %s %s %s%s", contest.Of, w.change, w.link, contest.Vs, w.metric)
	return fmt.Sprintf("%s %s (%s), %s", measured, scope, w.interval, c.relation(contest))
}

// reason says why a row of a contest is unmeasurable, or returns "".
func (c ClaimReport) reason(contest check.Contest, row check.ClaimRow) string {
	if row.Gap == nil {
		return ""
	}
	return gapText(*row.Gap, c.Run, contest.Vs)
}

// contestReason returns the reason of the contest's first unmeasurable row, or "" if it has none.
func (c ClaimReport) contestReason(contest check.Contest) string {
	for _, row := range contest.Rows {
		if row.Gap != nil {
			return "on " + row.Workload + ", " + c.reason(contest, row)
		}
	}
	return ""
}

// relation sets what was measured against what is claimed.
func (c ClaimReport) relation(contest check.Contest) string {
	same := c.Scale == results.Same
	bound := "the claimed " + c.bound(contest)
	margin := limitText(contest.Margin)
	switch {
	case contest.Verdict == check.Unresolved && c.AnyGain():
		return "which does not yet show whether it gains"
	case contest.Verdict == check.Unresolved && same:
		return "which may yet lie within or outside " + bound
	case contest.Verdict == check.Unresolved:
		return "which may yet meet or miss " + bound
	case contest.Verdict == check.Confirmed && c.AnyGain():
		return "which is a gain"
	case contest.Verdict == check.Confirmed && (same || c.Most > 0):
		return "within " + bound
	case contest.Verdict == check.Confirmed:
		return "which meets " + bound
	case contest.ByMargin && same:
		return "which is a real difference, of about the " + margin + " margin"
	case contest.ByMargin:
		return "so any gain is under the " + margin + " margin"
	case c.AnyGain() && contest.Gain.Hi > 0:
		return "which is too little to count as a gain under the " + margin + " margin"
	case c.AnyGain():
		return "which is no gain"
	case same:
		return "outside " + bound
	case contest.Side == stats.Below:
		return "more than " + bound
	}
	return "short of " + bound
}
