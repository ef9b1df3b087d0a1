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
	// Unfinished says that it is unmeasurable since its run was interrupted, or lacks shards.
	Unfinished bool
	// OtherReading is the verdict if a speed-up is taken for time saved, or the reverse. It is "" if that is the same.
	OtherReading Verdict
	Contests     []Contest
	Notes        []ClaimNote
	// Inverted says that its metric is better high, so its ratios are of the reciprocal.
	Inverted bool
}

// A Contest is judged on the geomean of its rows.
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
	// Dissents says that it is decided otherwise than its contest.
	Dissents bool
	// Gap is nil unless it is unmeasurable.
	Gap *Gap
}

// A Ruling is a verdict and its ground.
type Ruling struct {
	Verdict Verdict
	// Ratio is of over vs, turned so that lower is better, and Gain the same on
	// the claim's scale. They are NaN if it is unmeasurable.
	Ratio, Gain stats.Interval
	// Side is where Ratio lies against the claimed range.
	Side stats.Side
	// ByMargin says that it is refuted though its interval reaches the bound: it
	// is surely changed, or surely gains less than the margin.
	ByMargin bool

	// atMost is the ratio that the verdict says is not exceeded, or 0 if it says no such thing.
	atMost float64
}

// JudgeClaims decides a run's claims, and gives the verdict on all together.
func JudgeClaims(run *results.Run) (claims []Claim, all Verdict) {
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
		claims, all = append(claims, c), graver(all, c.Verdict)
	}
	return claims, all
}

// Compare is negative if v overrules other, and positive if other overrules v.
func (v Verdict) Compare(other Verdict) int {
	return slices.Index(precedence, v) - slices.Index(precedence, other)
}

func graver(a, b Verdict) Verdict { return slices.MinFunc([]Verdict{a, b}, Verdict.Compare) }

func (j *Judge) claim(stated results.Claim) Claim {
	c := Claim{Claim: stated, Verdict: Confirmed}
	for _, sides := range stated.Contests {
		contest := j.contest(&c, sides)
		c.Contests, c.Verdict = append(c.Contests, contest), graver(c.Verdict, contest.Verdict)
	}
	return c
}

func unmeasurable() Ruling {
	return Ruling{Verdict: Unmeasurable, Ratio: stats.Exactly(math.NaN()), Gain: stats.Exactly(math.NaN())}
}

// pairsOf gives a contest's rows, and for those that it cannot, the reason.
func (j *Judge) pairsOf(c *Claim, sides results.Contest) (pairs []pair, lacking []ClaimRow) {
	for _, name := range sides.Workloads {
		before, gap := len(pairs), &Gap{Kind: RowMissing}
		for _, w := range j.tables[name] {
			p := pair{w, w.Cell(sides.Of), sides.Vs, UnitOf(w, c.Metric)}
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

func (j *Judge) contest(c *Claim, sides results.Contest) Contest {
	pairs, lacking := j.pairsOf(c, sides)
	contest := Contest{Of: sides.Of, Vs: sides.Vs, Rows: lacking}
	changes := make([]*compare.Change, len(pairs))
	for i, p := range pairs {
		margin := p.table.Plan.Margin
		if changes[i] = j.change(p, margin, 0); p.table.Meaning(p.unit).Exact {
			margin = 0
		}
		contest.Margin += margin / float64(len(pairs))
		contest.Rows = append(contest.Rows, j.claimRow(c, p, changes[i], margin))
	}
	if slices.ContainsFunc(contest.Rows, func(r ClaimRow) bool { return r.Verdict == Unmeasurable }) {
		// A mean of the rest would be of another claim.
		contest.Ruling = unmeasurable()
		if j.run.Shard != nil && j.run.Partial() != "" {
			j.measureBlind(pairs, changes)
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
			c.Notes = append(c.Notes, ClaimNote{Kind: ShortOfTail, CellName: pairs[i].place(), Rounds: rounds})
		}
	}
	if contest.Verdict == Unresolved {
		j.sharpen(pairs, changes)
	} else {
		j.pinDown(contest, pairs, changes)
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
	row := ClaimRow{Workload: p.table.Name, Unit: p.unit, Ruling: unmeasurable()}
	// Counters take turns.
	awaitsTurn := change == nil && p.table.Rounds < stats.FirstLook && p.table.Parent == ""
	if p.problem() == nil && (awaitsTurn || change != nil && !change.Ratio.Bounded()) {
		j.need(p, change, compare.FewRounds)
	}
	times := []results.Unit{results.Time, results.UserTime, results.SysTime}
	timed := slices.Contains(times, p.unit) && p.table.Parent == ""
	switch {
	case change == nil:
		row.Gap = p.absence()
	case timed && c.Metric != results.StartUpMetric && compare.Swamped(p.table, p.table.Cell(p.against)):
		row.Gap = &Gap{Kind: Swamped}
	case math.IsNaN(change.Ratio.Center):
		row.Gap = &Gap{Kind: ZeroBase, Metric: p.unit.Label(), Variant: p.against}
	default:
		row.N, row.Ruling = change.N, rule(c.Claim, change.Cost(), margin)
		c.Inverted = c.Inverted || p.table.Meaning(p.unit).Better == results.Higher
		j.noteRow(c, p, change, margin)
	}
	return row
}

func (j *Judge) noteRow(c *Claim, p pair, change *compare.Change, margin float64) {
	if change.Identical {
		c.Notes = append(c.Notes, ClaimNote{Kind: SameBuild, CellName: p.place(), Vs: p.against})
	} else if change.Unchecked && p.unit == p.table.Primary() {
		c.Notes = append(c.Notes, ClaimNote{Kind: OneLayout, CellName: p.place()})
	}
	control := p.table.Facts(p.cell).Control
	if control == "" || control == p.against {
		return
	}
	if net := j.change(pair{p.table, p.cell, control, p.unit}, margin, 0); net != nil && net.Ratio.Bounded() {
		note := ClaimNote{Kind: AgainstControl, CellName: p.place(), Ratio: change.Ratio.Center, Net: net.Ratio.Center}
		c.Notes = append(c.Notes, note)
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
			Gain:    GainOf(c.Scale, at.Ratio),
			Side:    at.Side,
			atMost:  confirming.Hi,
		}
	}
	tail := at.Tail
	at = cost.Place(refuting)
	r := Ruling{Verdict: Refuted, Ratio: at.Ratio, Side: at.Side}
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
	r.ByMargin = r.Verdict == Refuted && r.Ratio.Lo <= confirming.Hi && r.Ratio.Hi >= confirming.Lo
	r.Gain = GainOf(c.Scale, r.Ratio)
	return r
}

func ratioOf(scale results.Scale, gain float64) float64 {
	if scale == results.Speedup {
		return 1 / (1 + gain)
	}
	return 1 - gain
}

// GainOf puts a ratio, in which lower is better, on a claim's scale.
func GainOf(scale results.Scale, r stats.Interval) stats.Interval {
	switch scale {
	case results.Speedup:
		r = r.Inverse()
	case results.LessTime, results.Smaller:
		return stats.Interval{Center: 1 - r.Center, Lo: 1 - r.Hi, Hi: 1 - r.Lo}
	case results.Same:
	}
	return stats.Interval{Center: r.Center - 1, Lo: r.Lo - 1, Hi: r.Hi - 1}
}
