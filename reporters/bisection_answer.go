package reporters

import (
	"fmt"
	"strings"

	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

func intervalOf(p results.Probe) stats.Interval {
	return stats.Interval{Center: p.Ratio, Lo: p.Lo, Hi: p.Hi}
}

// probeText spells a probe's change, with its interval unless it is exact.
func probeText(p results.Probe) string { return ratioText(intervalOf(p)) }

func commitText(c results.CommitName) string { return c.Hash + ", “" + c.Subject + "”" }

// summary gives the answer of a search in a sentence or two.
func (b Bisection) summary() string {
	ends := b.Ends()
	switch b.Ending {
	case results.EndsSame:
		return fmt.Sprintf("There is nothing to bisect: %s is the same as %s in %s, at %s on %s.",
			ends.Of, ends.Vs, b.Unit.Label(), probeText(ends), b.Workload)
	case results.EndsUnresolved:
		return fmt.Sprintf("Nothing was bisected: %s and %s were not shown to differ on %s; "+
			"raise the budget, or rounds if that is set.", ends.Of, ends.Vs, b.Workload)
	case results.CommitFound:
		return fmt.Sprintf("Commit %s, changed %s against its parent.", commitText(b.Commit), b.stepText())
	case results.RangeBroken:
		return b.rangeText("those between do not build or run")
	case results.RangeUnresolved:
		return b.rangeText("a larger budget would narrow that")
	case results.RangeSpread:
		return b.rangeText("the change may be spread over several")
	case results.BranchUnjudged:
		return fmt.Sprintf("No one commit was confirmed. The change of %s came in with the merge %s, "+
			"whose branch could not be judged by itself.", probeText(b.Step), commitText(b.Commit))
	case results.FlagsFound:
		return b.culpritFlagsText() + b.passText()
	case results.FlagsSpread:
		return fmt.Sprintf("No small set of flags was confirmed to account for the %s on %s. "+
			"It may be spread over many; the search had come to %s.",
			probeText(ends), b.Workload, phrase.List(b.Suspects))
	case results.FlagsReordered:
		return "The two have the same flags in another order, and no one flag is to blame."
	case results.LevelFound:
		return fmt.Sprintf("No single flag accounts for the %s on %s: all %d together make %s. "+
			"The rest is what gcc ties to the level %s itself.",
			probeText(ends), b.Workload, b.LevelFlags, probeText(b.Step), b.Culprits[0])
	case results.LevelUnresolved:
		return "No flag was confirmed: the budget ran out before gcc's single flags were shown to matter."
	}
	return ""
}

func (b Bisection) stepText() string {
	return fmt.Sprintf("the %s of %s on %s by %s", b.Unit.Label(), b.Variant, b.Workload, probeText(b.Step))
}

func (b Bisection) rangeText(reason string) string {
	return fmt.Sprintf("No one commit was confirmed. The %d in %s..%s changed %s; %s.",
		len(b.Suspects), b.Step.Vs, b.Step.Of, b.stepText(), reason)
}

func (b Bisection) culpritFlagsText() string {
	subject := b.Culprits[0] + " changes"
	if len(b.Culprits) > 1 {
		subject = strings.Join(b.Culprits, " and ") + " together change"
	}
	return fmt.Sprintf("%s the %s of %s by %s, which is about %.0f%% of the %s between %s and %s.",
		subject, b.Unit.Label(), b.Workload, probeText(b.Step),
		100*b.Shares[0].Share, phrase.Percent(b.Total.Ratio), b.Ends().Of, b.Ends().Vs)
}

func (b Bisection) passText() string {
	if b.Pass == nil {
		return ""
	}
	return fmt.Sprintf(" The change first shows after clang's %s on %s in %s, pass %d of %s.",
		b.Pass.Name, b.Pass.On, b.Pass.Source, b.Pass.Number, b.Pass.Variant)
}

func (b Bisection) adviceText() string {
	return fmt.Sprintf("Measured afresh, these flags are %s in %s against %s, and %s against %s:",
		probeText(b.Advice.AgainstOf), b.Unit.Label(), b.Ends().Of, probeText(b.Advice.AgainstVs), b.Ends().Vs)
}

// netChange gives the change between the two ends of a search of commits, unless the summary's step is that change.
func (b Bisection) netChange() string {
	ends := b.Ends()
	if !b.Ending.HasCommits() || ends.Ratio == 0 || ends.Of == b.Step.Of && ends.Vs == b.Step.Vs {
		return ""
	}
	return fmt.Sprintf(" The net change from %s to %s is %s.", ends.Vs, ends.Of, probeText(ends))
}

func (b Bisection) noteTexts() (texts []string) {
	for _, n := range b.Notes {
		texts = append(texts, bisectionNoteText(n))
	}
	return texts
}

func bisectionNoteText(n results.BisectionNote) string {
	switch n.Kind {
	case results.OthersMoved:
		return phrase.List(n.Names) + " moved too, perhaps for another reason; follow one with --only"
	case results.PartOfChange:
		return fmt.Sprintf("that is about %.0f%% of the whole %s; for the rest, bisect up to %s, and from %s",
			100*n.Share, phrase.Percent(n.Whole), n.From, n.To)
	case results.CameWithMerge:
		return "it came in with the merge " + commitText(n.Commit)
	case results.OnlyTogether:
		return "it is a merge, and its branch lacks the change by itself: the two sides do this only together"
	case results.AlsoSufficient:
		return phrase.List(n.Names) + " would do it without the others"
	case results.AdviceBroken:
		return "the flags that would follow from this do not build or run"
	case results.PassNeedsSources:
		return "to name clang's pass, give the workload as sources, and compare flag sets with no LTO or profile"
	case results.NoFileStandsOut:
		return "no pass is named, since no one file makes much of the change"
	case results.DiffersWithoutPasses:
		return "no pass is named: in " + n.Source +
			" the levels may differ with no pass run, in the front end or the code generator"
	case results.PassesUndivided:
		return fmt.Sprintf("in %s the change first shows between passes %s and %s, which could not be told apart",
			n.Source, n.From, n.To)
	case results.PassUnconfirmed:
		return "no pass is named, since a second measurement did not bear out the first"
	}
	return ""
}
