package reporters

import (
	"fmt"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/results/check"
)

// Headline returns the verdict, and says what the change did to the matrix that it is judged by.
func (g GateReport) Headline() string {
	h := gateHeadline{g.words()}
	verdict := []string{clip(h.verdictSentence(), longestSentence)}
	return strings.Join(slices.Concat(verdict, h.sideSentences(), h.editSentences()), " ")
}

// A gateHeadline words the verdict of a gate as a whole.
type gateHeadline struct{ gateWords }

func (g gateHeadline) verdictSentence() string {
	const open = "harm is neither shown nor ruled out for the "
	switch g.Ground {
	case check.Unfinished:
		return "Not judged: " + unfinishedText(g.Run) + "."
	case check.CutShort:
		return "Not judged: " + g.Run.CutShort[0] + " was cut short, by a failure or an interruption."
	case check.NothingCompared:
		return fmt.Sprintf("Not judged: nothing was measured in both %s and %s.", g.New, g.Old)
	case check.LoneShard:
		if g.Count(check.Undecided) > 0 {
			return fmt.Sprintf("No verdict yet: in shard %s, %s%s", g.Run.Shard, open, g.worst(check.Undecided))
		}
		return fmt.Sprintf("No verdict yet: in shard %s, %s", g.Run.Shard, g.tally())
	case check.ByLeniency:
		return "Passed with a warning: " + open + g.worst(check.Undecided)
	case check.ByFindings:
		// The verdict decides the wording, below.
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

// baseline names what the most severe finding was compared with.
func (g gateHeadline) baseline() string {
	if g.Findings[0].IsAgainstUsual() {
		return "the usual level of the history, since " + g.Old + " was an odd night"
	}
	return g.Old
}

// worst describes the first finding with an outcome.
func (g gateHeadline) worst(o check.Outcome) string {
	f := g.Findings[slices.IndexFunc(g.Findings, func(f check.Finding) bool { return f.Outcome == o })]
	return g.name(f) + ": " + g.describe(f) + andMore(g.Count(o)-1) + "."
}

func andMore(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("; and %d more", n)
}

// tally sums up the findings of a gate that none of them fails.
func (g gateHeadline) tally() string {
	checks := phrase.Plural(g.Count(check.Passed), "check")
	parts := []string{fmt.Sprintf("%s of %s against %s found no regression", checks, g.New, g.Old)}
	if g.Count(check.Passed) == 0 && g.Count(check.Accepted) > 0 {
		parts[0] = fmt.Sprintf("%s has no regression against %s that was not accepted", g.New, g.Old)
	}
	for _, o := range []check.Outcome{check.Accepted, check.New} {
		if n := g.Count(o); n > 0 {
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
