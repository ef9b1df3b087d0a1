package reporters

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// effectWords words what a change did.
type effectWords struct {
	*check.Effect
	Run *results.Run
}

func (d EffectReport) words() effectWords { return effectWords{d.Effect, d.Run} }

// headline says what the change did.
func (d effectWords) headline() string {
	sentences := []string{d.trendWord() + d.reach() + ": " + d.finding()}
	if len(d.Rows) > 1 {
		sentences = append(sentences, d.meanSentence(), d.extremes(stats.Worse), d.extremes(stats.Better))
	}
	sentences = append(sentences, otherWork(d.Run))
	if slices.ContainsFunc(d.Rows, func(s check.Shift) bool { return s.Role == results.OwnFlagsRole }) {
		sentences = append(sentences, ownFlagsSentence)
	}
	sentences = slices.DeleteFunc(sentences, func(s string) bool { return s == "" })
	return clip(strings.Join(sentences, " "), longestParagraph)
}

func (d effectWords) trendWord() string {
	ofSpeed := !slices.ContainsFunc(d.Rows, func(s check.Shift) bool {
		return s.Unit != results.Time && !strings.HasSuffix(string(s.Unit), "/s")
	})
	switch {
	case d.Trend == check.Gained && ofSpeed:
		return "Faster"
	case d.Trend == check.Lost && ofSpeed:
		return "Slower"
	}
	return trendWords[d.Trend]
}

var trendWords = map[check.Trend]string{
	check.Gained:    "Better",
	check.Lost:      "Worse",
	check.Mixed:     "Mixed",
	check.Unchanged: "No change",
	check.Unclear:   "Unresolved",
	check.Unknown:   "No answer",
}

// reach qualifies a gain or a loss that the unresolved rows could yet outweigh.
func (d effectWords) reach() string {
	moved := d.Trend == check.Gained || d.Trend == check.Lost
	open := slices.ContainsFunc(d.Means, func(mean compare.Geomean) bool { return !mean.Verdict.Moved() })
	if moved && len(d.With(stats.Unresolved)) > 0 && (open || d.Means == nil) {
		return " in places"
	}
	return ""
}

// finding returns the rest of the first sentence. If something kept the run from a whole answer, it says that
// first.
func (d effectWords) finding() string {
	sides := d.Run.Sides
	var obstacle string
	switch {
	case !d.Run.Finished || d.Run.Partial() != "":
		obstacle = unfinishedText(d.Run) + "."
	case len(d.Gaps) > 0:
		first := d.Gaps[0]
		reason := gapText(*first.Gap, d.Run, sides.Old)
		obstacle = fmt.Sprintf("on %s, %s%s.", first.Workload, reason, andMore(len(d.Gaps)-1))
	case len(d.Rows) == 0:
		obstacle = fmt.Sprintf("nothing was measured in both %s and %s.", sides.New, sides.Old)
	default:
		return d.measured()
	}
	if len(d.Rows) == 0 {
		return obstacle
	}
	return obstacle + " Of what was measured, " + d.measured()
}

func (d effectWords) measured() string {
	sides := d.Run.Sides
	if d.allIdentical() {
		return fmt.Sprintf("%s has the same code, data and inputs as %s.", sides.New, sides.Old)
	}
	if len(d.Rows) == 1 {
		return d.onlyRow(d.Rows[0])
	}
	var counts []string
	for _, v := range []stats.Verdict{stats.Better, stats.Worse, stats.Same, stats.Unresolved} {
		word := strings.Replace(string(v), string(stats.Same), "the same", 1)
		switch n := len(d.With(v)); {
		case n == 0:
			continue
		case counts == nil:
			counts = append(counts, fmt.Sprintf("%s in %d of %d comparisons", word, n, len(d.Rows)))
		default:
			counts = append(counts, fmt.Sprintf("%s in %d", word, n))
		}
	}
	return fmt.Sprintf("against %s, %s is %s.", sides.Old, sides.New, phrase.ListAll(counts))
}

func (d effectWords) allIdentical() bool {
	return !slices.ContainsFunc(d.Rows, func(s check.Shift) bool { return !s.Identical })
}

func (d effectWords) onlyRow(s check.Shift) string {
	now, old := d.Run.Sides.New, d.Run.Sides.Old
	if s.Verdict.Moved() && s.Unit == results.Time && s.Ratio.Center > 0 {
		amount := fmt.Sprintf("%.1f%% less", 100*(1-s.Ratio.Center))
		if s.Ratio.Center > 1 {
			amount = fmt.Sprintf("%.1f%% more", 100*(s.Ratio.Center-1))
		}
		return fmt.Sprintf("%s takes %s time than %s on %s (%s).", now, amount, old, s.Workload, bounds(s.Ratio))
	}
	figure := fmt.Sprintf("%s %s", s.Unit.Label(), ratioText(s.Ratio))
	switch s.Verdict {
	case stats.Same:
		margin := share(d.Run.Table(s.Workload).Plan.Margin)
		return fmt.Sprintf("%s is within ±%s of %s on %s: %s.", now, margin, old, s.Workload, figure)
	case stats.Unresolved:
		return fmt.Sprintf("it is not yet known whether %s differs from %s on %s: %s.", now, old, s.Workload, figure)
	default:
		return fmt.Sprintf("against %s, %s changes %s by %s.", old, now, s.Workload, ratioText(s.Ratio))
	}
}

// ratioText returns a change with its interval, unless it is exact or has none.
func ratioText(r stats.Interval) string {
	if !r.Bounded() || r.Lo == r.Hi || math.IsNaN(r.Center) {
		return change(r)
	}
	return change(r) + " (" + bounds(r) + ")"
}

func (d effectWords) meanSentence() string {
	var means []string
	for _, mean := range d.Means {
		text := ratioText(mean.Ratio) + " in " + mean.Unit.Label()
		if d.severalVariants() {
			text += " for " + mean.Variant
		}
		means = append(means, text)
	}
	if means == nil || d.allIdentical() {
		return ""
	}
	return "The geomean is " + phrase.List(means) + "."
}

// extremes names the rows that moved most one way.
func (d effectWords) extremes(v stats.Verdict) string {
	var names []string
	for _, s := range d.With(v) {
		names = append(names, fmt.Sprintf("%s (%s)", d.place(s.CellName), change(s.Ratio)))
	}
	switch {
	case names == nil:
		return ""
	case v == stats.Better:
		return "It gains on " + phrase.List(names) + "."
	}
	return "It loses on " + listMost(names) + "."
}

// otherWork returns a caveat if the two revisions of a run may not have done the same work, and otherwise "".
func otherWork(run *results.Run) string {
	var rows []string
	for _, w := range run.Tables {
		if slices.ContainsFunc(w.Cells, func(c *results.Cell) bool { return c.Differs != "" }) {
			rows = append(rows, w.Name)
		}
	}
	if rows == nil {
		return inputsSentence(run)
	}
	output := "The output of " + phrase.List(rows) + " differs between them, so they may not do the same work."
	return strings.TrimSpace(inputsSentence(run) + " " + output)
}
