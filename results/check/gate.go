package check

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// An Outcome is how a row, or a whole gate, fared.
type Outcome string

// The outcomes, gravest first. A gate has one of the first three, or Passed.
const (
	Regressed  Outcome = "regressed"
	Unmeasured Outcome = "unmeasured"
	Undecided  Outcome = "unresolved"
	Accepted   Outcome = "accepted"
	New        Outcome = "new"
	Passed     Outcome = "passed"
)

var gravity = []Outcome{Regressed, Unmeasured, Undecided, Accepted, New, Passed}

// A Gate is a judged [results.Gate].
type Gate struct {
	*results.Gate
	Verdict Outcome
	// Summary says it in a sentence.
	Summary string
	// Findings has the gravest first.
	Findings []Finding
	// Warnings must be seen whatever the verdict.
	Warnings []string
}

// A Finding is one metric of one row, or a geomean, against its threshold.
type Finding struct {
	// A geomean has no workload, and counts its Rows.
	results.CellName
	Rows     int
	Baseline string
	Unit     results.Unit
	// Limit is the harm that was allowed.
	Limit float64
	// Change is nil if there is no comparison.
	Change  *compare.Change
	Outcome Outcome
	Note    string

	pair     pair
	accepted bool
	// ofFile says that its variant is only the name of a file.
	ofFile bool
}

// A Noise gives how far a benchmark moves between nights by itself, and the
// count of nights that show it; 0 if they are too few.
type Noise func(w *results.Workload, unit results.Unit) (margin float64, nights int)

const (
	// unknownNoise is the margin of unpaired samples with no history.
	unknownNoise = 0.05
	// freshRounds is the fewest that confirm a regression, unless fewer showed it.
	freshRounds = 8
	// geomeanRows is the fewest rows whose geomean is gated unasked.
	geomeanRows = 4
)

// JudgeGate decides a run's gate. noise, which may be nil, serves unpaired samples.
func JudgeGate(run *results.Run, noise Noise) *Gate {
	var j Judge
	j.open(run)
	g := j.gate(run.Gate, noise)
	g.conclude(run)
	return g
}

// gating is the work of judging one gate.
type gating struct {
	*Judge
	*Gate
	noise Noise
}

func (j *Judge) gate(policy *results.Gate, noise Noise) *Gate {
	g := gating{j, &Gate{Gate: policy}, noise}
	for _, place := range policy.Vanished {
		g.vanished(place, "only "+policy.Old+" has it")
	}
	for _, w := range j.run.Workloads {
		served := map[string]bool{}
		for _, cell := range w.Cells {
			if baseline := w.Facts(cell).Baseline; baseline != cell.Variant {
				served[baseline] = true
			}
		}
		for _, cell := range w.Cells {
			if !served[cell.Variant] {
				g.cell(w, cell)
			}
		}
	}
	if j.run.Partial() == "" {
		// The geomeans drop the rows that were measured for them alone.
		g.idleThresholds()
		g.geomeans()
	} else if j.run.Shard != nil {
		g.serveGeomeans()
	}
	return g.Gate
}

func (g gating) cell(w *results.Workload, cell *results.Cell) {
	facts := w.Facts(cell)
	place, p := results.CellName{Workload: w.Name, Variant: cell.Variant}, pair{w, cell, facts.Baseline, w.Primary()}
	f := Finding{
		CellName: place,
		Baseline: facts.Baseline,
		Unit:     p.unit,
		Outcome:  Unmeasured,
		Note:     strings.TrimPrefix(p.problem(), cell.Variant+": "),
	}
	switch alone := facts.Baseline == cell.Variant; {
	case alone && w.Unpaired:
		g.vanished(place, "only "+g.Old+" has it")
		return
	case (alone || w.Cell(facts.Baseline) == nil) && facts.Status == results.OK:
		f.Outcome, f.Note = New, g.Old+" does not have it"
	case f.Note == "" && p.reportedOnlyBy(p.against):
		g.vanished(place, "only "+g.Old+" has it")
		return
	case f.Note == "" && p.reportedOnlyBy(cell.Variant):
		f.Outcome, f.Note = New, g.Old+" does not have it"
		g.Findings = append(g.Findings, f)
		return
	case f.Note == "":
		if facts.Differs != "" && w.Parent == "" {
			g.Warnings = append(
				g.Warnings,
				fmt.Sprintf(
					"%s on %s gives other output than %s, so they may not do the same work: %s",
					cell.Variant,
					w.Name,
					g.Old,
					facts.Differs,
				),
			)
		}
		for _, t := range g.thresholds(w, place) {
			p.unit = UnitOf(w, t.Metric)
			g.row(p, t)
		}
		return
	}
	if w.Parent == "" {
		g.Findings = append(g.Findings, f)
	}
}

// reportedOnlyBy says whether a pair is of a number that one side's program alone reports.
func (p pair) reportedOnlyBy(variant string) bool {
	has := func(variant string) bool { return len(p.table.Cell(variant).Samples[p.unit]) > 0 }
	return p.table.Parent != "" && !p.table.Unpaired && has(variant) && has(p.cell.Variant) != has(p.against)
}

// thresholds gives the one in force for each unit of a row. A metric that only
// a geomean guards has one that is off.
func (g gating) thresholds(w *results.Workload, place results.CellName) (inForce []results.Threshold) {
	all := []results.Threshold{{Scope: results.Scope{Metric: results.PrimaryMetric}, Limit: w.Plan.Margin}}
	for _, t := range g.Geomeans {
		if !t.Off && UnitOf(w, t.Metric) != w.Primary() {
			all = append(all, results.Threshold{Scope: t.Scope, Limit: math.Inf(1)})
		}
	}
	for _, t := range append(all, g.Thresholds...) {
		unit := UnitOf(w, t.Metric)
		if unit == "" || !t.Covers(place) {
			continue
		}
		inForce = slices.DeleteFunc(inForce, func(old results.Threshold) bool { return UnitOf(w, old.Metric) == unit })
		if !t.Off {
			inForce = append(inForce, t)
		} else if t.Workload == "" && slices.ContainsFunc(g.Geomeans, func(mean results.Threshold) bool { return !mean.Off && UnitOf(w, mean.Metric) == unit }) {
			inForce = append(inForce, results.Threshold{Scope: t.Scope, Limit: math.Inf(1)})
		}
	}
	return inForce
}

func (g gating) row(p pair, t results.Threshold) {
	f := Finding{
		CellName: results.CellName{Workload: p.table.Name, Variant: p.cell.Variant},
		Baseline: p.against,
		Unit:     p.unit,
		Limit:    t.Limit,
		pair:     p,
	}
	if p.table.Unpaired {
		old, now := p.table.Cell(p.against).Samples[p.unit], p.cell.Samples[p.unit]
		if len(old) == 0 {
			// Other tools' benchmarks each have units of their own.
			if len(now) > 0 && !math.IsInf(t.Limit, 1) {
				f.Outcome, f.Note = New, g.Old+" does not have its "+p.unit.Label()
				g.Findings = append(g.Findings, f)
			}
			return
		} else if len(now) > 0 {
			if margin, source := g.nightly(p); margin > f.Limit {
				f.Limit = margin
				f.remark("margin widened " + source)
			}
		}
	}
	f.Change = g.change(p, min(f.Limit, maxMargin), 0)
	switch models := p.table.Models; {
	case f.Change == nil:
		f.Outcome, f.Note = Unmeasured, p.absence()
		if p.table.Rounds < stats.FirstLook && p.table.Parent == "" {
			// Counters take turns.
			g.need(p, nil, compare.FewRounds)
		}
	case len(models) > 1:
		f.Outcome, f.Change, f.Note = Unmeasured, nil, "the files are from different CPU models, "+compare.List(models)
	default:
		g.decide(&f, g.accept(&f))
	}
	g.Findings = append(g.Findings, f)
}

// maxMargin stands in for no limit where a comparison needs a margin.
const maxMargin = 0.5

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

// remark adds to the finding's note, unless text is empty.
func (f *Finding) remark(text string) {
	if f.Note != "" && text != "" {
		f.Note += "; "
	}
	f.Note += text
}

const unconfirmed = "it looks regressed, but fresh rounds have not confirmed that"

// decide sets a measured row's outcome, and asks for the rounds that it lacks.
func (g gating) decide(f *Finding, most limit) {
	f.Outcome, f.Change = most.judge(f.Change)
	p, c := f.pair, f.Change
	if c.Higher && f.Limit >= 1 && !math.IsInf(f.Limit, 1) {
		f.remark(fmt.Sprintf("a rate cannot fall by %s, so it may fall to 1/%.3g", percent(f.Limit), 1+f.Limit))
	}
	switch {
	case c.Identical:
		f.remark("the same code, data and inputs")
	case f.Outcome == Undecided:
		g.need(p, c, compare.WideInterval)
		f.remark(undecidedBecause(p, c))
	case f.Outcome == Passed && c.LacksTailRounds(most.cost) && !math.IsInf(most.cost, 1):
		g.need(p, c, compare.FewRounds)
		f.remark(tailRemark(c.Totals.Rounds))
	case f.Outcome == Passed && !c.Ratio.Bounded():
		g.need(p, c, compare.FewRounds)
	case f.Outcome == Passed:
		f.remark(most.passRemark(c))
	case p.varies(c):
		g.confirmRow(f)
	}
	if f.accepted && f.Outcome == Passed {
		f.Outcome = Accepted
	}
}

// confirmRow leaves a row that looks regressed undecided, until fresh rounds agree.
func (g gating) confirmRow(f *Finding) {
	fresh := g.confirm(f.pair, f.Change)
	if fresh == nil {
		f.Outcome = Undecided
		f.remark(unconfirmed)
		return
	}
	f.remark(fmt.Sprintf("confirmed by %d fresh rounds", fresh.N))
	if f.Change.Tail {
		f.remark("that is the total: some executions are much slower, and the typical one is not")
	}
}

// confirm gives the comparison of the fresh rounds that show a pair to be worse.
// If there are none yet, it asks for more and gives nil.
func (g gating) confirm(p pair, c *compare.Change) *compare.Change {
	fresh, enough := g.fresh(p)
	switch {
	case !enough:
		g.need(p, c, compare.Unconfirmed)
	case confirms(fresh):
		return fresh
	default:
		g.need(p, fresh, compare.WideInterval)
	}
	return nil
}

// suspectedAt is the count of rounds at which a pair first looked regressed, or 0.
func (p pair) suspectedAt() int { return p.cell.Suspected[p.unit] }

// fresh compares the rounds since a pair was suspected, and says if they are enough to judge.
func (g gating) fresh(p pair) (c *compare.Change, enough bool) {
	since := p.suspectedAt()
	if since == 0 {
		return nil, false
	}
	c = g.change(p, p.table.Plan.Margin, since)
	return c, c != nil && c.N >= min(p.table.PlannedBefore(since), freshRounds)
}

func undecidedBecause(p pair, c *compare.Change) string {
	switch {
	case p.table.Meaning(p.unit).Better == results.Unknown && c.Ratio.Bounded():
		return fmt.Sprintf("nothing says which way is good; add a line `Unit %s better=lower`", p.unit)
	case !c.Ratio.Bounded() && p.unit.OfBuild() && !p.table.Unpaired:
		return "too few builds for an interval; raise builds"
	case !c.Ratio.Bounded() && !p.table.Unpaired:
		return "too few rounds for an interval; raise the budget, or rounds if that is set"
	case !c.Ratio.Bounded():
		return "too few samples for an interval"
	case c.Tail:
		return "the tail moved: the total changed by " + compare.Percent(c.Totals.Ratio)
	case c.LayoutBound:
		return "the link layouts disagree; raise layouts or the budget"
	case p.table.Unpaired:
		return "more samples would narrow it"
	}
	return "a larger budget would narrow it"
}

// nightly gives how far a pair moves between two nights and not within either,
// and what that is known from. It is 0 for what is counted exactly.
func (g gating) nightly(p pair) (margin float64, source string) {
	old, now := p.table.Cell(p.against).Samples[p.unit], p.cell.Samples[p.unit]
	counted := p.unit != p.table.Primary() && len(old) > 2 && compare.Constant(old) && compare.Constant(now)
	if p.table.Meaning(p.unit).Exact || counted {
		return 0, ""
	}
	nights := 0
	if g.noise != nil {
		margin, nights = g.noise(p.table, p.unit)
	}
	if margin == 0 {
		return unknownNoise, "for want of history"
	}
	return margin, "from " + compare.Plural(nights, "night") + " of history"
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

// idleThresholds finds those on a metric that no row has, which would guard nothing.
func (g gating) idleThresholds() {
	for _, t := range slices.Concat(g.Thresholds, g.Geomeans) {
		covered := slices.ContainsFunc(
			g.Findings,
			func(f Finding) bool { return t.Covers(f.CellName) && f.Change != nil },
		)
		used := slices.ContainsFunc(g.Findings, func(f Finding) bool {
			return f.pair.table != nil && f.Outcome != New && t.Covers(f.CellName) &&
				UnitOf(f.pair.table, t.Metric) == f.Unit
		})
		// What a program reports is known only now, so no typing mistake was caught before.
		if row, _, part := strings.Cut(t.Workload, "/"); part && !t.Off && g.reportsButNot(row, t.Scope) {
			g.Warnings = append(g.Warnings, fmt.Sprintf("no benchmark matches %q, which has a threshold", t.Workload))
		}
		if covered && !used && !t.Off {
			g.Findings = append(g.Findings, Finding{
				CellName: results.CellName{
					Workload: cmp.Or(t.Workload, "all workloads"),
				},
				Unit:    results.Unit(t.Metric),
				Limit:   t.Limit,
				Outcome: Unmeasured,
				Note:    "a threshold is set on " + t.Metric + ", which nothing measured",
			})
		}
	}
}

// reportsButNot says whether a workload has reported benchmarks, and none in the scope.
func (g gating) reportsButNot(workload string, scope results.Scope) bool {
	return slices.ContainsFunc(g.run.Workloads, func(w *results.Workload) bool {
		return w.Parent != "" && !w.Unpaired && results.MatchesName(workload, w.Parent)
	}) && !slices.ContainsFunc(g.run.Workloads, func(w *results.Workload) bool { return scope.Covers(results.CellName{Workload: w.Name}) })
}
