package check

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

// Count gives the number of findings with an outcome.
func (g *Gate) Count(o Outcome) (n int) {
	for _, f := range g.Findings {
		if f.Outcome == o {
			n++
		}
	}
	return n
}

// Name says what a finding is of, as in "time of gcc/O2 on parse".
func (f Finding) Name() string {
	switch {
	case f.Rows > 0 && f.ofFile:
		return fmt.Sprintf("%s over %s", f.Unit.Label(), compare.Plural(f.Rows, "benchmark"))
	case f.Rows > 0:
		return fmt.Sprintf("%s of %s over %s", f.Unit.Label(), f.Variant, compare.Plural(f.Rows, "workload"))
	case f.Change == nil:
		return f.On(f.Workload)
	}
	return f.Unit.Label() + " of " + f.On(f.Workload)
}

// On puts a finding's variant before the name of its row, where that tells anything.
func (f Finding) On(row string) string {
	if f.Variant == "" || f.ofFile {
		return row
	}
	return f.Variant + " on " + row
}

// Describe gives a finding's numbers, or why it has none.
func (f Finding) Describe() string {
	if f.Change == nil {
		return f.Note
	}
	r := f.Change.Ratio
	if !(r.Center >= 0) || math.IsInf(r.Center, 0) {
		return "it was zero before, so the change has no percentage"
	}
	text := compare.Percent(r.Center)
	if r.Bounded() && r.Lo != r.Hi {
		text += fmt.Sprintf(" (%s … %s)", compare.Percent(r.Lo), compare.Percent(r.Hi))
	}
	return text + " against a limit of " + percent(f.Limit)
}

// cost is the ratio by which findings are ranked.
func (f Finding) cost() float64 {
	if f.pair.table == nil || f.Change == nil {
		return 1
	}
	return f.Change.Cost().Ratio.Center
}

func (g *Gate) conclude(run *results.Run) {
	slices.SortStableFunc(g.Findings, func(a, b Finding) int {
		return cmp.Or(
			slices.Index(gravity, a.Outcome)-slices.Index(gravity, b.Outcome),
			cmp.Compare(b.cost(), a.cost()),
		)
	})
	for i := range g.Findings {
		g.Findings[i].ofFile = run.Sources != nil && run.Shards == nil
	}
	g.Warnings = append(g.Warnings, g.Notes...)
	compared := slices.ContainsFunc(g.Findings, func(f Finding) bool { return f.Change != nil })
	worst := func(o Outcome) string {
		f := g.Findings[slices.IndexFunc(g.Findings, func(f Finding) bool { return f.Outcome == o })]
		text := f.Name() + ": " + f.Describe()
		if more := g.Count(o) - 1; more > 0 {
			text += fmt.Sprintf("; and %d more", more)
		}
		return text + "."
	}
	lone := run.Shard != nil && run.Shard.Count > 1
	switch partial := run.Partial(); {
	case g.Count(Regressed) > 0:
		g.Verdict, g.Summary = Regressed, fmt.Sprintf(
			"Failed: %s regressed against %s. The %s",
			g.New,
			g.Old,
			worst(Regressed),
		)
	case !run.Finished || partial != "" && !lone:
		g.Verdict, g.Summary = Unmeasured, "Not judged: "+cmp.Or(partial, "the run did not finish")+"."
	case g.Count(Unmeasured) > 0:
		g.Verdict, g.Summary = Unmeasured, "Not judged: "+worst(Unmeasured)
	case !compared && !lone:
		g.Verdict, g.Summary = Unmeasured, fmt.Sprintf(
			"Not judged: nothing was measured in both %s and %s.",
			g.New,
			g.Old,
		)
	case g.Count(Undecided) > 0 && !g.Lenient:
		g.Verdict, g.Summary = Undecided, "Unresolved: harm is neither shown nor ruled out for the "+worst(Undecided)
	case lone:
		g.Verdict = Passed
		g.Summary = fmt.Sprintf("No verdict yet: shard %s has found no regression in its own %s of %s against %s.",
			run.Shard, compare.Plural(len(g.Findings), "check"), g.New, g.Old)
		if g.Count(Undecided) > 0 {
			g.Summary += " Harm is neither shown nor ruled out for the " + worst(Undecided)
		}
	case g.Count(Undecided) > 0:
		g.Verdict, g.Summary = Passed, "Passed with a warning: harm is neither shown nor ruled out for the "+worst(
			Undecided,
		)
	default:
		g.Verdict, g.Summary = Passed, fmt.Sprintf(
			"Passed: %s of %s against %s %s",
			compare.Plural(g.Count(Passed), "check"),
			g.New,
			g.Old,
			"found no regression",
		)
		for _, o := range []Outcome{Accepted, New} {
			if n := g.Count(o); n > 0 {
				g.Summary += fmt.Sprintf("; %d %s", n, o)
			}
		}
		g.Summary += "."
	}
	if lone {
		g.Warnings = append(g.Warnings, run.Partial()+"; `optbench report` on all shards' files decides the gate")
	}
}
