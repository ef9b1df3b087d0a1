package reporters

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/results/check"
)

// Headline is the verdict, and what the change did to the matrix that it is judged by.
func (g Gate) Headline() string {
	verdict := []string{clip(g.verdictSentence(), 1000)}
	return strings.Join(slices.Concat(verdict, g.sideSentences(), g.editSentences()), " ")
}

func (g Gate) verdictSentence() string {
	const open = "harm is neither shown nor ruled out for the "
	switch g.Ground {
	case check.Unfinished:
		return "Not judged: " + unfinishedText(g.Run) + "."
	case check.CutShort:
		return "Not judged: " + g.Run.CutShort[0] + " was cut short, by a failure or an interruption."
	case check.NothingCompared:
		return fmt.Sprintf("Not judged: nothing was measured in both %s and %s.", g.New, g.Old)
	case check.LoneShard:
		if g.Gate.Count(check.Undecided) > 0 {
			return fmt.Sprintf("No verdict yet: in shard %s, %s%s", g.Run.Shard, open, g.worst(check.Undecided))
		}
		return fmt.Sprintf("No verdict yet: in shard %s, %s", g.Run.Shard, g.tally())
	case check.ByLeniency:
		return "Passed with a warning: " + open + g.worst(check.Undecided)
	case check.ByFindings:
	}
	switch {
	case g.Verdict == check.Regressed:
		return fmt.Sprintf("Failed: %s regressed against %s. The %s", g.New, g.baseline(), g.worst(check.Regressed))
	case g.Verdict == check.Unmeasured:
		return "Not judged: " + g.worst(check.Unmeasured)
	case g.Verdict == check.Undecided:
		return "Unresolved: " + open + g.worst(check.Undecided)
	case len(g.Named) > 0:
		return "Passed, but the change edits its own matrix: " + g.tally()
	}
	return "Passed: " + g.tally()
}

// baseline names what the gravest finding was set against.
func (g Gate) baseline() string {
	if g.Findings[0].IsAgainstUsual() {
		return "the usual level of the history, since " + g.Old + " was an odd night"
	}
	return g.Old
}

// worst describes the first finding with an outcome.
func (g Gate) worst(o check.Outcome) string {
	f := g.Findings[slices.IndexFunc(g.Findings, func(f check.Finding) bool { return f.Outcome == o })]
	return g.name(f) + ": " + g.describe(f) + andMore(g.Gate.Count(o)-1) + "."
}

func andMore(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("; and %d more", n)
}

// tally sums up findings none of which stands in the way.
func (g Gate) tally() string {
	checks := phrase.Plural(g.Gate.Count(check.Passed), "check")
	parts := []string{fmt.Sprintf("%s of %s against %s found no regression", checks, g.New, g.Old)}
	for _, o := range []check.Outcome{check.Accepted, check.New} {
		if n := g.Gate.Count(o); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, o))
		}
	}
	text := strings.Join(parts, "; ") + "."
	if slices.ContainsFunc(g.Findings, check.Finding.IsAgainstUsual) {
		text += " Where " + g.Old + " was an odd night, the usual level of the history stood in for it."
	}
	if best := g.improvements(); len(best) > 0 {
		text += fmt.Sprintf(" The %s improved: %s%s.", g.name(best[0]), changeText(best[0]), andMore(len(best)-1))
	}
	return text
}

// improvements gives the findings that got better: any geomean, and then the largest gain first.
func (g Gate) improvements() []check.Finding {
	found := slices.DeleteFunc(slices.Clone(g.Findings), func(f check.Finding) bool { return !f.Improved })
	slices.SortStableFunc(found, func(a, b check.Finding) int {
		return cmp.Or(cmp.Compare(b.Rows, a.Rows), cmp.Compare(a.Cost(), b.Cost()))
	})
	return found
}

// ofFiles reports whether the run's variants are only the names of files.
func (g Gate) ofFiles() bool { return g.Run.Sources != nil && g.Run.Shards == nil }

// name says what a finding is of, as in "time of gcc/O2 on parse".
func (g Gate) name(f check.Finding) string {
	switch {
	case f.Rows > 0 && g.ofFiles():
		return fmt.Sprintf("%s over %s", f.Unit.Label(), phrase.Plural(f.Rows, "benchmark"))
	case f.Rows > 0:
		return fmt.Sprintf("%s of %s over %s", f.Unit.Label(), f.Variant, phrase.Plural(f.Rows, "workload"))
	case f.Change == nil:
		return g.place(f)
	}
	return f.Unit.Label() + " of " + g.place(f)
}

// place puts a finding's variant before the name of its row, where that tells anything.
func (g Gate) place(f check.Finding) string {
	if f.Variant == "" || g.ofFiles() {
		return rowName(f)
	}
	return f.Variant + " on " + rowName(f)
}

func rowName(f check.Finding) string {
	if f.Rows > 0 {
		return fmt.Sprint("geomean of ", f.Rows)
	}
	return workloadName(f)
}

// workloadName is empty for a geomean.
func workloadName(f check.Finding) string {
	if f.Workload == "" && f.Rows == 0 {
		return "all workloads"
	}
	return f.Workload
}

// describe gives a finding's numbers, or why it has none.
func (g Gate) describe(f check.Finding) string {
	switch {
	case f.Change == nil:
		return g.note(f)
	case !hasRatio(f):
		return changeText(f)
	case f.LacksBaseline():
		return changeText(f) + ", against what may have been an odd night"
	}
	return changeText(f) + " against a limit of " + limitText(f.Limit)
}

func limitText(share float64) string { return fmt.Sprintf("%.3g%%", 100*share) }

func hasRatio(f check.Finding) bool {
	return f.Change.Ratio.Center >= 0 && !math.IsInf(f.Change.Ratio.Center, 0)
}

func changeText(f check.Finding) string {
	if !hasRatio(f) {
		return "it was zero before, so the change has no percentage"
	}
	return ratioText(f.Change.Ratio)
}
