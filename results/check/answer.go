package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// answer words a claim's verdict.
func (c *Claim) answer(run *results.Run) {
	if why := run.Partial(); !run.Finished && c.Verdict != Refuted || why != "" && c.Verdict == Unmeasurable {
		c.Verdict, c.Answer = Unmeasurable, "Unmeasurable: "+cmp.Or(why, "the run did not finish")+"."
		return
	}
	// Many contests make a long sentence, so those that decided it come first.
	contests := slices.Clone(c.Contests)
	slices.SortStableFunc(contests, func(a, b Contest) int {
		return slices.Index(precedence, a.Verdict) - slices.Index(precedence, b.Verdict)
	})
	const most = 4
	var clauses []string
	for _, contest := range contests[:min(most, len(contests))] {
		clauses = append(clauses, c.clause(contest))
	}
	if more := len(contests) - most; more > 0 {
		clauses = append(clauses, fmt.Sprintf("%d more are in the table", more))
	}
	if other := c.otherReading(); other != "" {
		clauses = append(clauses, other)
	}
	c.Answer = strings.ToUpper(string(c.Verdict[:1])) + string(c.Verdict[1:]) + ": " + strings.Join(clauses, "; ") + "."
	for _, contest := range c.Contests {
		c.noteDissent(contest)
	}
}

func (c *Claim) noteDissent(contest Contest) {
	for _, verdict := range []Verdict{Refuted, Confirmed} {
		var names []string
		for _, row := range contest.Rows {
			if row.Dissents && row.Verdict == verdict {
				names = append(names, row.Workload)
			}
		}
		if names != nil {
			c.Notes = append(
				c.Notes,
				fmt.Sprintf(
					"for %s it is %s on the geomean, but %s on %s",
					contest.Of,
					contest.Verdict,
					verdict,
					compare.List(names),
				),
			)
		}
	}
}

func (c *Claim) clause(contest Contest) string {
	if contest.Verdict == Unmeasurable {
		return fmt.Sprintf("for %s against %s %s", contest.Of, contest.Vs, contest.Reason)
	}
	scope := "on " + contest.Rows[0].Workload
	if len(contest.Rows) > 1 {
		scope = "over " + compare.Plural(len(contest.Rows), "workload")
	}
	w := c.word(contest.Ruling)
	return fmt.Sprintf(
		"%s is %s %s %s%s %s (%s), %s",
		contest.Of,
		w.change,
		w.link,
		contest.Vs,
		w.metric,
		scope,
		w.interval,
		c.relation(contest),
	)
}

// relation sets what was measured against what is claimed.
func (c *Claim) relation(contest Contest) string {
	same, bound := c.Scale == results.Same, "the claimed "+c.Bound(contest)
	switch {
	case contest.Verdict == Unresolved && c.anyGain():
		return "which does not yet show whether it gains"
	case contest.Verdict == Unresolved && same:
		return "which may yet lie within or outside " + bound
	case contest.Verdict == Unresolved:
		return "which may yet meet or miss " + bound
	case contest.Verdict == Confirmed && c.anyGain():
		return "which is a gain"
	case contest.Verdict == Confirmed && (same || c.Most > 0):
		return "within " + bound
	case contest.Verdict == Confirmed:
		return "which meets " + bound
	case contest.byMargin && same:
		return "which is a real difference, of about the " + percent(contest.margin) + " margin"
	case contest.byMargin:
		return "so any gain is under the " + percent(contest.margin) + " margin"
	case c.anyGain() && contest.Gain.Hi > 0:
		return "which is too little to count as a gain under the " + percent(contest.margin) + " margin"
	case c.anyGain():
		return "which is no gain"
	case same:
		return "outside " + bound
	case contest.side == stats.Below:
		return "more than " + bound
	}
	return "short of " + bound
}

// otherReading says if taking a speed-up for time saved, or the reverse, changes the verdict.
func (c *Claim) otherReading() string {
	other, words := c.Claim, "less time"
	switch {
	case c.Verdict == Unmeasurable, c.anyGain():
		return ""
	case c.Scale == results.Speedup && max(c.Least, c.Most) < 1:
		other.Scale = results.LessTime
	case c.Scale == results.LessTime:
		other.Scale, words = results.Speedup, "more speed"
	default:
		return ""
	}
	verdict := Confirmed
	for _, contest := range c.Contests {
		if contest.Verdict == Unmeasurable {
			verdict = graver(verdict, Unmeasurable)
		} else {
			verdict = graver(verdict, rule(other, contest.mean, contest.margin).Verdict)
		}
	}
	if verdict == c.Verdict {
		return ""
	}
	return fmt.Sprintf("read as %s %s, it would be %s", c.Bound(c.Contests[0]), words, verdict)
}
