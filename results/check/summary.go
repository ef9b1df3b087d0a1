package check

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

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
	switch {
	case f.Change == nil:
		return f.Note
	case !f.hasRatio():
		return f.change()
	}
	return f.change() + " against a limit of " + percent(f.Limit)
}

func (f Finding) hasRatio() bool {
	return f.Change.Ratio.Center >= 0 && !math.IsInf(f.Change.Ratio.Center, 0)
}

func (f Finding) change() string {
	r := f.Change.Ratio
	switch {
	case !f.hasRatio():
		return "it was zero before, so the change has no percentage"
	case !r.Bounded() || r.Lo == r.Hi:
		return compare.Percent(r.Center)
	}
	return fmt.Sprintf("%s (%s … %s)", compare.Percent(r.Center), compare.Percent(r.Lo), compare.Percent(r.Hi))
}

// cost is the ratio by which findings are ranked.
func (f Finding) cost() float64 {
	if f.pair.table == nil || f.Change == nil {
		return 1
	}
	return f.Change.Cost().Ratio.Center
}

// ofFiles reports whether a run's variants are only the names of files.
func ofFiles(run *results.Run) bool { return run.Sources != nil && run.Shards == nil }

func (g *Gate) conclude(run *results.Run) {
	slices.SortStableFunc(g.Findings, func(a, b Finding) int {
		graver := slices.Index(gravity, a.Outcome) - slices.Index(gravity, b.Outcome)
		return cmp.Or(graver, cmp.Compare(b.cost(), a.cost()))
	})
	for i := range g.Findings {
		g.Findings[i].ofFile = ofFiles(run)
	}
	g.Warnings = append(g.Warnings, g.Notes...)
	g.Verdict, g.Summary = g.verdict(run)
	if isLoneShard(run) {
		g.Warnings = append(g.Warnings, run.Partial()+"; `optbench report` on all shards' files decides the gate")
	}
}

func isLoneShard(run *results.Run) bool { return run.Shard != nil && run.Shard.Count > 1 }

// worst describes the first finding with an outcome.
func (g *Gate) worst(o Outcome) string {
	f := g.Findings[slices.IndexFunc(g.Findings, func(f Finding) bool { return f.Outcome == o })]
	text := f.Name() + ": " + f.Describe()
	if more := g.Count(o) - 1; more > 0 {
		text += fmt.Sprintf("; and %d more", more)
	}
	return text + "."
}

func (g *Gate) verdict(run *results.Run) (Outcome, string) {
	const open = "harm is neither shown nor ruled out for the "
	lone := isLoneShard(run)
	compared := slices.ContainsFunc(g.Findings, func(f Finding) bool { return f.Change != nil })
	// A row with no interval has not been judged at all, so a warning will not do for it.
	blind := slices.ContainsFunc(
		g.Findings,
		func(f Finding) bool { return f.Outcome == Undecided && !f.Change.Ratio.Bounded() },
	)
	switch {
	case g.Count(Regressed) > 0:
		return Regressed, fmt.Sprintf("Failed: %s regressed against %s. The %s", g.New, g.Old, g.worst(Regressed))
	case !run.Finished || run.Partial() != "" && !lone:
		return Unmeasured, "Not judged: " + cmp.Or(run.Partial(), "the run did not finish") + "."
	case run.CutShort != nil:
		return Unmeasured, "Not judged: " + run.CutShort[0] + " was cut short, by a failure or an interruption."
	case g.Count(Unmeasured) > 0:
		return Unmeasured, "Not judged: " + g.worst(Unmeasured)
	case !compared && !lone:
		return Unmeasured, fmt.Sprintf("Not judged: nothing was measured in both %s and %s.", g.New, g.Old)
	case g.Count(Undecided) > 0 && (!g.Lenient || blind):
		return Undecided, "Unresolved: " + open + g.worst(Undecided)
	case lone && g.Count(Undecided) > 0:
		return Passed, fmt.Sprintf("No verdict yet: in shard %s, %s%s", run.Shard, open, g.worst(Undecided))
	case lone:
		return Passed, fmt.Sprintf("No verdict yet: in shard %s, %s", run.Shard, g.tally())
	case g.Count(Undecided) > 0:
		return Passed, "Passed with a warning: " + open + g.worst(Undecided)
	}
	if len(g.Named) > 0 {
		return Passed, "Passed, but the change edits its own matrix: " + g.tally()
	}
	return Passed, "Passed: " + g.tally()
}

// tally sums up findings none of which stands in the way.
func (g *Gate) tally() string {
	checks := compare.Plural(g.Count(Passed), "check")
	parts := []string{fmt.Sprintf("%s of %s against %s found no regression", checks, g.New, g.Old)}
	for _, o := range []Outcome{Accepted, New} {
		if n := g.Count(o); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, o))
		}
	}
	return strings.Join(parts, "; ") + "."
}
