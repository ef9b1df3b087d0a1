package check

import (
	"cmp"
	"math"
	"slices"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// A Verdict is what the evidence makes of a claim.
type Verdict string

// The verdicts, in the order in which one contest's overrules another's.
const (
	Refuted      Verdict = "refuted"
	Unmeasurable Verdict = "unmeasurable"
	Unresolved   Verdict = "unresolved"
	Confirmed    Verdict = "confirmed"
)

var precedence = []Verdict{Refuted, Unmeasurable, Unresolved, Confirmed}

// A Claim is a judged [results.Claim].
type Claim struct {
	results.Claim
	Verdict Verdict
	// Answer is the verdict in a sentence, with what was measured.
	Answer   string
	Contests []Contest
	// Notes qualify the answer.
	Notes []string

	// inverted says that its metric is better high, so its ratios are of the reciprocal.
	inverted bool
}

// A Contest is judged on the geomean of its rows.
type Contest struct {
	Of, Vs string
	Ruling
	Rows []ClaimRow

	mean stats.Comparison
	// margin is the mean of the rows' margins, or 0 for an exact metric.
	margin float64
}

// A ClaimRow is one workload of a contest.
type ClaimRow struct {
	Workload string
	Unit     results.Unit
	N        int
	Ruling
	// Dissents says that it is decided otherwise than its contest.
	Dissents bool
}

// A Ruling is a verdict and its ground.
type Ruling struct {
	Verdict Verdict
	// Ratio is of over vs, turned so that lower is better, and Gain the same on
	// the claim's scale. Without them, Reason says why.
	Ratio, Gain stats.Interval
	Reason      string

	side stats.Side
	// atMost is the ratio that the verdict says is not exceeded, or 0 if it says no such thing.
	atMost float64
	// byMargin says that it is refuted though its interval reaches the bound: it
	// is surely changed, or surely gains less than the margin.
	byMargin bool
}

// JudgeClaims decides a run's claims, and gives the verdict on all together.
func JudgeClaims(run *results.Run) (claims []Claim, all Verdict) {
	var j Judge
	j.open(run)
	all = Confirmed
	for _, stated := range run.Claims {
		c := j.claim(stated)
		c.answer(run)
		claims, all = append(claims, c), graver(all, c.Verdict)
	}
	return claims, all
}

func graver(a, b Verdict) Verdict {
	return precedence[min(slices.Index(precedence, a), slices.Index(precedence, b))]
}

func (j *Judge) claim(stated results.Claim) Claim {
	c := Claim{Claim: stated, Verdict: Confirmed}
	for _, sides := range stated.Contests {
		contest := j.contest(&c, sides)
		c.Contests, c.Verdict = append(c.Contests, contest), graver(c.Verdict, contest.Verdict)
	}
	return c
}

func unmeasurable(reason string) Ruling {
	return Ruling{
		Verdict: Unmeasurable,
		Reason:  reason,
		Ratio:   stats.Exactly(math.NaN()),
		Gain:    stats.Exactly(math.NaN()),
	}
}

// pairsOf gives a contest's rows, and for those that it cannot, the reason.
func (j *Judge) pairsOf(c *Claim, sides results.Contest) (pairs []pair, lacking []ClaimRow) {
	for _, name := range sides.Workloads {
		before, reason := len(pairs), cmp.Or(j.run.Partial(), "it was not measured")
		for _, w := range j.tables[name] {
			p := pair{w, w.Cell(sides.Of), sides.Vs, UnitOf(w, c.Metric)}
			if p.unit != "" {
				pairs = append(pairs, p)
			} else if w.Parent == "" {
				reason = cmp.Or(p.problem(), c.Metric+" was not measured")
			}
		}
		if len(pairs) == before {
			lacking = append(lacking, ClaimRow{Workload: name, Ruling: unmeasurable(reason)})
		}
	}
	return pairs, lacking
}

func (j *Judge) contest(c *Claim, sides results.Contest) Contest {
	pairs, lacking := j.pairsOf(c, sides)
	contest := Contest{Of: sides.Of, Vs: sides.Vs, Rows: lacking}
	changes := make([]*compare.Change, len(pairs))
	for i, p := range pairs {
		margin := p.table.Plan.Margin
		if changes[i] = j.change(p, margin, 0); p.table.Meaning(p.unit).Exact {
			margin = 0
		}
		contest.margin += margin / float64(len(pairs))
		contest.Rows = append(contest.Rows, j.claimRow(c, p, changes[i], margin))
	}
	if i := slices.IndexFunc(contest.Rows, func(r ClaimRow) bool { return r.Verdict == Unmeasurable }); i >= 0 {
		// A mean of the rest would be of another claim.
		contest.Ruling = unmeasurable("on " + contest.Rows[i].Workload + ", " + contest.Rows[i].Reason)
		if j.run.Shard != nil && j.run.Partial() != "" {
			j.measureBlind(pairs, changes)
		}
		return contest
	}
	contest.mean = changes[0].Cost()
	if len(changes) > 1 {
		contest.mean = compare.Mean(stats.Plan{Margin: contest.margin}, changes).Cost()
	}
	contest.Ruling = rule(c.Claim, contest.mean, contest.margin)
	for i, row := range contest.Rows {
		decided := row.Verdict != Unresolved && contest.Verdict != Unresolved
		contest.Rows[i].Dissents = decided && row.Verdict != contest.Verdict
		rounds := changes[i].Totals.Rounds
		if changes[i].Sampled && contest.atMost > 0 && rounds < contest.mean.TailRounds(contest.atMost) {
			j.need(pairs[i], changes[i], compare.FewRounds)
			c.note(contest.Of + " on " + row.Workload + ": " + compare.MissedTail(rounds))
		}
	}
	if contest.Verdict == Unresolved {
		j.sharpen(pairs, changes)
	}
	return contest
}

// measureBlind serves a shard, which cannot know what the geomean will need. Its
// rows go on until each is known to within the margin.
func (j *Judge) measureBlind(pairs []pair, changes []*compare.Change) {
	for i, c := range changes {
		switch {
		case c == nil:
		case c.Totals.Rounds < stats.MostTailRounds:
			j.need(pairs[i], c, compare.FewRounds)
		case !(c.Ratio.HalfWidth() <= pairs[i].table.Plan.Margin):
			j.need(pairs[i], c, compare.WideInterval)
		}
	}
}

func (j *Judge) claimRow(c *Claim, p pair, change *compare.Change, margin float64) ClaimRow {
	row := ClaimRow{Workload: p.table.Name, Unit: p.unit}
	if p.problem() == "" &&
		(change == nil && p.table.Rounds < stats.FirstLook && p.table.Parent == "" || change != nil && !change.Ratio.Bounded()) {
		j.need(p, change, compare.FewRounds)
	}
	timed := slices.Contains([]results.Unit{results.Time, results.UserTime, results.SysTime}, p.unit) &&
		p.table.Parent == ""
	switch {
	case change == nil:
		row.Ruling = unmeasurable(p.absence())
	case timed && c.Metric != results.StartUpMetric && compare.Swamped(p.table, p.table.Cell(p.against)):
		row.Ruling = unmeasurable(
			"starting the process takes most of the time; give the program more work, or say `metric: " + results.StartUpMetric + "` if that is what is meant",
		)
	case math.IsNaN(change.Ratio.Center):
		row.Ruling = unmeasurable(p.unit.Label() + " is zero for " + p.against + ", so there is no ratio")
	default:
		row.N, row.Ruling = change.N, rule(c.Claim, change.Cost(), margin)
		c.inverted = c.inverted || p.table.Meaning(p.unit).Better == results.Higher
		j.noteRow(c, p, change, margin)
	}
	return row
}

func (c *Claim) note(text string) {
	if !slices.Contains(c.Notes, text) {
		c.Notes = append(c.Notes, text)
	}
}

func (j *Judge) noteRow(c *Claim, p pair, change *compare.Change, margin float64) {
	where := p.cell.Variant + " on " + p.table.Name
	if change.Identical {
		c.note(where + " has the same code and data as " + p.against)
	} else if change.Unchecked && p.unit == p.table.Primary() {
		c.note(where + " was measured under one link layout, which alone can move a time by about 2%")
	}
	control := p.table.Facts(p.cell).Control
	if control == "" || control == p.against {
		return
	}
	if net := j.change(pair{p.table, p.cell, control, p.unit}, margin, 0); net != nil && net.Ratio.Bounded() {
		c.note(
			where + " changes by " + compare.Percent(
				change.Ratio.Center,
			) + ", and by " + compare.Percent(
				net.Ratio.Center,
			) +
				" against its control, which has the flags that its stages needed",
		)
	}
}

// rule sets a comparison, in which lower is better, against a claim's bounds.
func rule(c results.Claim, cost stats.Comparison, margin float64) Ruling {
	lo, hi := 0.0, ratioOf(c.Scale, c.Least)
	if c.Most > 0 {
		lo = ratioOf(c.Scale, c.Most)
	}
	confirming := stats.Range{Lo: lo, Hi: hi}
	refuting := confirming
	// No interval can show that a change is exactly zero. So, as in tables, a claim of
	// no change or of any gain may go either way between half the margin and the margin.
	switch {
	case c.Scale == results.Same && c.Least == 0:
		confirming, refuting = stats.Within(margin), stats.Within(margin/2)
	case c.Scale == results.Same:
		confirming, refuting = stats.Within(c.Least), stats.Within(c.Least)
	case c.Least == 0 && c.Most == 0:
		const least = 1e-9
		confirming, refuting = stats.AtMost(1-max(margin/2, least)), stats.AtMost(1-max(margin, least))
	}
	at := cost.Place(confirming)
	if at.Side == stats.Inside {
		return Ruling{
			Verdict: Confirmed,
			Ratio:   at.Ratio,
			Gain:    gainOf(c.Scale, at.Ratio),
			side:    at.Side,
			atMost:  confirming.Hi,
		}
	}
	tail := at.Tail
	at = cost.Place(refuting)
	r := Ruling{Verdict: Refuted, Ratio: at.Ratio, side: at.Side}
	switch at.Side {
	case stats.Below:
		r.atMost = refuting.Lo
	case stats.Above:
	default:
		r.Verdict = Unresolved
		if tail || at.Tail {
			// The interval must show that it is the totals which cross the bound.
			r.Ratio.Lo = min(r.Ratio.Lo, cost.Totals.Ratio)
			r.Ratio.Hi = max(r.Ratio.Hi, cost.HighestTotal())
		}
	}
	r.byMargin = r.Verdict == Refuted && r.Ratio.Lo <= confirming.Hi && r.Ratio.Hi >= confirming.Lo
	r.Gain = gainOf(c.Scale, r.Ratio)
	return r
}

func ratioOf(scale results.Scale, gain float64) float64 {
	if scale == results.Speedup {
		return 1 / (1 + gain)
	}
	return 1 - gain
}

func gainOf(scale results.Scale, r stats.Interval) stats.Interval {
	switch scale {
	case results.Speedup:
		r = r.Inverse()
	case results.LessTime, results.Smaller:
		return stats.Interval{Center: 1 - r.Center, Lo: 1 - r.Hi, Hi: 1 - r.Lo}
	case results.Same:
	}
	return stats.Interval{Center: r.Center - 1, Lo: r.Lo - 1, Hi: r.Hi - 1}
}
