package check

import (
	"cmp"
	"math"
	"slices"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// A ClaimVerdict is what the evidence makes of a claim.
type ClaimVerdict string

// The verdicts, in the order in which one contest's overrules another's.
const (
	Refuted      ClaimVerdict = "refuted"
	Unmeasurable ClaimVerdict = "unmeasurable"
	Unresolved   ClaimVerdict = "unresolved"
	Confirmed    ClaimVerdict = "confirmed"
)

var precedence = []ClaimVerdict{Refuted, Unmeasurable, Unresolved, Confirmed}

// A ClaimResult is a judged [results.Claim].
type ClaimResult struct {
	results.Claim
	Verdict ClaimVerdict
	// Unfinished says that the claim is unmeasurable because its run was interrupted, or lacks shards.
	Unfinished bool
	// OtherReading is the verdict if "30% faster" is read as "30% less time", or the reverse.
	// It is "" if that makes no difference.
	OtherReading ClaimVerdict
	Contests     []Contest
	Notes        []ClaimNote
	// Inverted says that a higher value of its metric is better, so its ratios are of the reciprocal.
	Inverted bool
}

// A Contest is the part of a claim that concerns one compiler. It is judged on the geomean of its rows.
type Contest struct {
	Of, Vs string
	Ruling
	Rows []ClaimRow
	// Margin is the mean of the rows' margins, or 0 for an exact metric.
	Margin float64

	mean stats.Comparison
}

// A ClaimRow is one workload of a contest.
type ClaimRow struct {
	Workload string
	Unit     results.Unit
	N        int
	Ruling
	// Dissents says that the row has another verdict than its contest, and that both are decided.
	Dissents bool
	// Gap is nil unless it is unmeasurable.
	Gap *Gap
}

// JudgeClaims decides a run's claims, and also returns the verdict on all of them together.
func JudgeClaims(run *results.Run) (claims []ClaimResult, all ClaimVerdict) {
	var j Judge
	j.open(run)
	all = Confirmed
	for _, stated := range run.Claims {
		c := j.claim(stated)
		c.Unfinished = !run.Finished && c.Verdict != Refuted || run.Partial() != "" && c.Verdict == Unmeasurable
		if c.Unfinished {
			c.Verdict = Unmeasurable
		}
		c.OtherReading = c.otherReading()
		claims = append(claims, c)
		all = overruling(all, c.Verdict)
	}
	return claims, all
}

// Compare is negative if v overrules other, and positive if other overrules v.
func (v ClaimVerdict) Compare(other ClaimVerdict) int {
	return slices.Index(precedence, v) - slices.Index(precedence, other)
}

// overruling returns whichever of two verdicts overrules the other.
func overruling(a, b ClaimVerdict) ClaimVerdict {
	return slices.MinFunc([]ClaimVerdict{a, b}, ClaimVerdict.Compare)
}

func (j *Judge) claim(stated results.Claim) ClaimResult {
	c := ClaimResult{Claim: stated, Verdict: Confirmed}
	for _, sides := range stated.Contests {
		contest := j.contest(&c, sides)
		c.Contests = append(c.Contests, contest)
		c.Verdict = overruling(c.Verdict, contest.Verdict)
	}
	return c
}

// pairsOf returns the pairs of a contest, and an unmeasurable row for each workload that has no pair.
func (j *Judge) pairsOf(c *ClaimResult, sides results.Contest) (pairs []pair, lacking []ClaimRow) {
	for _, name := range sides.Workloads {
		before := len(pairs)
		gap := &Gap{Kind: RowMissing}
		for _, w := range j.tables[name] {
			p := pair{w, w.Cell(sides.Of), sides.Vs, c.Metric.In(w)}
			if alone := p.inputsAlone(); alone != nil {
				gap = alone
			} else if p.unit != "" {
				pairs = append(pairs, p.withEqualInputs())
			} else if w.Parent == "" {
				gap = cmp.Or(p.problem(), &Gap{Kind: MetricMissing, Metric: c.Metric})
			}
		}
		if len(pairs) == before {
			lacking = append(lacking, ClaimRow{Workload: name, Ruling: unmeasurable(), Gap: gap})
		}
	}
	return pairs, lacking
}

func (j *Judge) contest(c *ClaimResult, sides results.Contest) Contest {
	pairs, lacking := j.pairsOf(c, sides)
	contest := Contest{Of: sides.Of, Vs: sides.Vs, Rows: lacking}
	changes := make([]*compare.Change, len(pairs))
	for i, p := range pairs {
		margin := p.table.Plan.Margin
		changes[i] = j.change(p, margin, 0)
		if p.table.Meaning(p.unit).Exact {
			margin = 0
		}
		contest.Margin += margin / float64(len(pairs))
		contest.Rows = append(contest.Rows, j.claimRow(c, p, changes[i], margin))
	}
	if slices.ContainsFunc(contest.Rows, func(r ClaimRow) bool { return r.Verdict == Unmeasurable }) {
		// A mean over the remaining rows would answer another claim.
		contest.Ruling = unmeasurable()
		if j.run.Shard != nil && j.run.Partial() != "" {
			j.measureForJoining(pairs, changes)
		}
		return contest
	}
	contest.mean = changes[0].Cost()
	if len(changes) > 1 {
		contest.mean = compare.Mean(stats.Plan{Margin: contest.Margin}, changes).Cost()
	}
	contest.Ruling = rule(c.Claim, contest.mean, contest.Margin)
	for i, row := range contest.Rows {
		decided := row.Verdict != Unresolved && contest.Verdict != Unresolved
		contest.Rows[i].Dissents = decided && row.Verdict != contest.Verdict
		rounds := changes[i].Totals.Rounds
		if changes[i].Sampled && contest.atMost > 0 && rounds < contest.mean.TailRounds(contest.atMost) {
			j.need(pairs[i], changes[i], compare.FewRounds)
			c.Notes = append(c.Notes, ClaimNote{Kind: ShortOfTail, CellName: pairs[i].name(), Rounds: rounds})
		}
	}
	if contest.Verdict == Unresolved {
		j.narrowMean(pairs, changes)
	} else {
		j.refineGain(contest, pairs, changes)
	}
	return contest
}

// measureForJoining asks a shard for the rounds that the geomean of the joined run may need.
// The shard cannot see that geomean, so each row goes on until it is known to within the margin.
func (j *Judge) measureForJoining(pairs []pair, changes []*compare.Change) {
	for i, c := range changes {
		switch {
		case c == nil:
			continue
		case c.Totals.Rounds < stats.MostTailRounds:
			j.need(pairs[i], c, compare.FewRounds)
		case !(c.Ratio.HalfWidth() <= pairs[i].table.Plan.Margin):
			j.need(pairs[i], c, compare.WideInterval)
		}
	}
}

func (j *Judge) claimRow(c *ClaimResult, p pair, change *compare.Change, margin float64) ClaimRow {
	row := ClaimRow{Workload: p.table.Name, Unit: p.unit, Ruling: unmeasurable()}
	awaitsTurn := change == nil && p.mayAwaitItsTurn()
	if p.problem() == nil && (awaitsTurn || change != nil && !change.Ratio.Bounded()) {
		j.need(p, change, compare.FewRounds)
	}
	times := []results.Unit{results.Time, results.UserTime, results.SysTime}
	timed := slices.Contains(times, p.unit) && p.table.Parent == ""
	switch {
	case change == nil:
		row.Gap = p.absence()
	case timed && c.Metric != results.StartUpMetric && compare.Swamped(p.table, p.other()):
		row.Gap = &Gap{Kind: Swamped}
	case math.IsNaN(change.Ratio.Center):
		row.Gap = &Gap{Kind: ZeroBase, Metric: p.unit.Metric(), Variant: p.against}
	default:
		row.N = change.N
		row.Ruling = rule(c.Claim, change.Cost(), margin)
		c.Inverted = c.Inverted || p.table.Meaning(p.unit).Better == results.Higher
		j.noteClaimRow(c, p, change, margin)
	}
	return row
}

func (j *Judge) noteClaimRow(c *ClaimResult, p pair, change *compare.Change, margin float64) {
	if change.Identical {
		c.Notes = append(c.Notes, ClaimNote{Kind: SameBuild, CellName: p.name(), Vs: p.against})
	} else if change.Unchecked && p.unit == p.table.Primary() {
		c.Notes = append(c.Notes, ClaimNote{Kind: OneLayout, CellName: p.name()})
	}
	control := p.facts().Control
	if control == "" || control == p.against {
		return
	}
	if net := j.change(pair{p.table, p.cell, control, p.unit}, margin, 0); net != nil && net.Ratio.Bounded() {
		note := ClaimNote{Kind: AgainstControl, CellName: p.name(), Ratio: change.Ratio.Center, Net: net.Ratio.Center}
		c.Notes = append(c.Notes, note)
	}
}
