package reporters

import (
	"fmt"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/results/check"
)

// plainNotes holds the notes that need no figures.
var plainNotes = map[check.NoteKind]string{
	check.SameCode: "the same code, data and inputs",
	check.OneSided: "a one-sided bound rules out the limit; " +
		"the interval shown is wider, as it holds for all rows at once",
	check.TotalsWithin: "its total time is within the limit, though the typical execution's is not",
	check.InTheTail:    "that is the total: some executions are much slower, and the typical one is not",
	check.Unconfirmed:  "it looks regressed, but fresh rounds have not confirmed that; a larger budget would decide it",
	check.FewBuilds:    "too few builds for an interval; raise builds",
	check.FewRounds:    "too few rounds for an interval; raise the budget, or rounds if that is set",
	check.FewSamples:   "too few samples for an interval",
	check.WideSamples:  "more samples would narrow it",
	check.WideRounds:   "a larger budget would narrow it",
	check.LayoutBound: "its link layouts differ so much that only more of them could decide it; " +
		"raise layouts, or the budget if that ran out",
}

func noteText(n check.Note, f check.Finding) string {
	a := n.Acceptance
	switch n.Kind {
	case check.Widened:
		if n.Count == 0 {
			return "margin widened for want of history"
		}
		return "margin widened from " + phrase.Plural(n.Count, "night") + " of history"
	case check.AgainstUsual:
		return "the old file was an odd night" + offLevel(n) + ", so the usual level of the history is the baseline"
	case check.Unplaced:
		const doubt = ", so it is an odd night or of other code; if it is one of those nights, put it among them"
		return "the old file fits no level of the history" + offLevel(n) + doubt
	case check.LuckyOrLost:
		return "both files are better than the usual level, " +
			"so the old one was either a fast outlier, or a gain that is partly lost"
	case check.RateLimit:
		return fmt.Sprintf("a rate cannot fall by %s, so it may fall to 1/%.3g", limitText(f.Limit), 1+f.Limit)
	case check.AcceptedUntil:
		text := fmt.Sprintf("accepted until %s: %s", a.Until, a.Reason)
		if a.UpTo > 0 && f.Change != nil {
			text += "; the acceptance covers up to " + limitText(a.UpTo)
		}
		return text
	case check.Expired:
		return fmt.Sprintf("its acceptance expired after %s (%s)", a.Until, a.Reason)
	case check.MissedTail:
		return missedTail(n.Count)
	case check.Reproduced:
		return fmt.Sprintf("confirmed by %d fresh rounds", n.Count)
	case check.Undirected:
		return fmt.Sprintf("nothing says which way is good; add a line `Unit %s better=lower`", f.Unit)
	case check.TailMoved:
		return "the tail moved: the total changed by " + phrase.Percent(f.Change.Totals.Ratio)
	default:
		return plainNotes[n.Kind]
	}
}

// offLevel says how far an outlying run lay from the usual level, if the note records that.
func offLevel(n check.Note) string {
	if n.Ratio == 0 {
		return ""
	}
	return " (" + phrase.Percent(n.Ratio) + ")"
}

// note returns the reason why a finding has no numbers, if it has none, followed by its notes.
func (g gateWords) note(f check.Finding) string {
	var parts []string
	if f.Gap != nil {
		parts = append(parts, strings.TrimPrefix(gapText(*f.Gap, g.Run, g.Old), f.Variant+": "))
	}
	for _, n := range f.Notes {
		parts = append(parts, noteText(n, f))
	}
	if f.Gap != nil && f.Gap.Kind == check.OnlyOld && f.Outcome != check.Accepted {
		parts = append(parts, "if that is meant, accept it in the matrix's gate")
	}
	return strings.Join(parts, "; ")
}

// A noteBook places the notes of a gate's findings so that each note is printed once.
type noteBook struct {
	gate gateWords
	// counts holds the range of the counts in each kind of note, so that one note can cover all its rows.
	counts map[check.NoteKind]countRange
	// outliers counts the notes which say that the old file is an outlier. Many such notes are merged, without
	// their figures.
	outliers int
	// sections maps the text of a note to the titles of the sections that it applies to.
	sections map[string][]string
	// shared gathers the notes that are for several sections.
	shared grouping
}

type countRange struct{ least, most int }

func newNoteBook(g gateWords, sections []gateSection) *noteBook {
	b := &noteBook{gate: g, counts: map[check.NoteKind]countRange{}, sections: map[string][]string{}}
	for _, f := range g.Findings {
		for _, n := range f.Notes {
			if n.Ratio != 0 {
				b.outliers++
			}
			span, known := b.counts[n.Kind]
			if !known {
				span = countRange{n.Count, n.Count}
			}
			b.counts[n.Kind] = countRange{min(span.least, n.Count), max(span.most, n.Count)}
		}
	}
	for _, section := range sections {
		for _, f := range section.findings {
			for _, text := range b.texts(f) {
				if !slices.Contains(b.sections[text], section.title) {
					b.sections[text] = append(b.sections[text], section.title)
				}
			}
		}
	}
	return b
}

// texts returns a finding's notes. A finding without numbers is in no table, so its notes make a single entry.
func (b *noteBook) texts(f check.Finding) (texts []string) {
	if f.Change == nil {
		return []string{b.gate.note(f)}
	}
	for _, n := range f.Notes {
		if b.outliers > namedSubjects {
			n.Ratio = 0
		}
		switch span := b.counts[n.Kind]; {
		case n.Kind == check.Reproduced && span.least < span.most:
			texts = append(texts, fmt.Sprintf("confirmed by %d to %d fresh rounds", span.least, span.most))
		case n.Kind == check.MissedTail && span.least < span.most:
			texts = append(texts, "as few as "+missedTail(span.least))
		default:
			texts = append(texts, noteText(n, f))
		}
	}
	return texts
}

// lines returns the notes that are only for the section of some findings, and keeps the others for [noteBook.rest].
func (b *noteBook) lines(findings []check.Finding, longest int) []string {
	var about grouping
	noted := map[string]int{}
	for _, f := range findings {
		subject := clip(b.gate.place(f), longest)
		for _, text := range b.texts(f) {
			if f.Change != nil && len(b.sections[text]) > 1 {
				b.shared.add(subject, clip(text, longest))
				continue
			}
			about.add(subject, clip(text, longest))
			if f.Change != nil {
				noted[clip(text, longest)]++
			}
		}
	}
	for text, count := range noted {
		if count == len(findings) && count > 2 {
			about.subjects[text] = []string{"each"}
		} else {
			about.subjects[text] = few(about.subjects[text], namedSubjects)
		}
	}
	return about.lines()
}

// namedSubjects is the most rows of a table that a note names.
const namedSubjects = 8

// rest returns the notes that are for several sections.
func (b *noteBook) rest() []string {
	for text, subjects := range b.shared.subjects {
		b.shared.subjects[text] = few(subjects, namedSubjects)
	}
	return few(b.shared.lines(), mostNotes)
}

// warningText words several warnings of one kind as one.
func (g gateWords) warningText(alike []check.Warning) string {
	first := alike[0]
	var subjects []string
	for _, w := range alike {
		switch w.Kind {
		case check.OtherOutput:
			subjects = append(subjects, g.place(w.About))
		case check.Unlimited:
			subjects = append(subjects, fmt.Sprintf("the %s (%s)", g.name(w.About), change(w.About.Change.Ratio)))
		case check.Unmatched:
			subjects = append(subjects, fmt.Sprintf("%q", w.Detail))
		}
	}
	const otherWork = "other output than %s, so they may not do the same work"
	list := phrase.List(subjects)
	one := len(alike) == 1
	switch {
	case first.Kind == check.OtherOutput && one:
		return fmt.Sprintf("%s gives "+otherWork+": %s", list, g.Old, first.Detail)
	case first.Kind == check.OtherOutput:
		return fmt.Sprintf("%s give "+otherWork+". For the first: %s", list, g.Old, first.Detail)
	case first.Kind == check.Unlimited && one:
		return fmt.Sprintf("the %s has no limit, and got worse: %s", g.name(first.About), changeText(first.About))
	case first.Kind == check.Unlimited:
		return list + " have no limit, and got worse"
	case one:
		return "no benchmark matches " + list + ", which has a threshold"
	default:
		return "no benchmark matches " + list + ", which have thresholds"
	}
}

// warnings returns a line for each kind of warning.
func (g gateWords) warnings() (lines []string) {
	for _, kind := range []check.WarningKind{check.OtherOutput, check.Unlimited, check.Unmatched} {
		alike := slices.DeleteFunc(slices.Clone(g.Warnings), func(w check.Warning) bool { return w.Kind != kind })
		if len(alike) > 0 {
			lines = append(lines, g.warningText(alike))
		}
	}
	return append(lines, g.runWarnings()...)
}

// allWarnings returns a line for each warning, for the formats that programs read.
func (g gateWords) allWarnings() (lines []string) {
	for alone := range slices.Chunk(g.Warnings, 1) {
		lines = append(lines, g.warningText(alone))
	}
	return append(lines, g.runWarnings()...)
}

// runWarnings returns the warnings that are about the whole run.
func (g gateWords) runWarnings() []string {
	lines := slices.Clone(g.Notes)
	if check.IsLoneShard(g.Run) {
		lines = append(lines, g.Run.Partial()+"; `optbench report` on all shards' files decides the gate")
	}
	return lines
}
