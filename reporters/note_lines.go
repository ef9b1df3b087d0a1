package reporters

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

// A grouping gathers the subjects of which the same thing is said.
type grouping struct {
	texts    []string
	subjects map[string][]string
	// known holds each subject with its text.
	known map[[2]string]bool
}

func (g *grouping) add(subject, text string) {
	if g.subjects == nil {
		g.subjects = map[string][]string{}
		g.known = map[[2]string]bool{}
	}
	if g.subjects[text] == nil {
		g.texts = append(g.texts, text)
	}
	if pair := [2]string{subject, text}; !g.known[pair] {
		g.known[pair] = true
		g.subjects[text] = append(g.subjects[text], subject)
	}
}

// lines returns "subject, subject: text" for each text.
func (g *grouping) lines() (lines []string) {
	for _, text := range g.texts {
		lines = append(lines, strings.Join(g.subjects[text], ", ")+": "+text)
	}
	return lines
}

// abridged keeps the first few subjects of a long list, and counts the rest.
func abridged(subjects []string) []string {
	const kept = 3
	if len(subjects) <= kept+1 {
		return subjects
	}
	return append(subjects[:kept:kept], fmt.Sprintf("and %d more", len(subjects)-kept))
}

// A noteScope is the tables that a list of notes stands under. It says each note once, with all its subjects.
type noteScope struct {
	// variants is the number of variants that were measured.
	variants int
	// A workload that reports metrics is among the programs, and its metrics among the judged. Any other is in both.
	programs, judged []string
	// mostNamed is how many workloads a note names before it counts the rest.
	mostNamed int
}

func scopeOf(mostNamed int, tables ...compare.JudgedTable) noteScope {
	s := noteScope{mostNamed: mostNamed}
	variants := map[string]bool{}
	for _, t := range tables {
		for _, row := range t.Rows {
			if row.Status == results.OK {
				variants[row.Variant] = true
			}
		}
		if t.Parent == "" {
			s.programs = append(s.programs, t.Name)
		}
		if !t.SelfTimed {
			s.judged = append(s.judged, t.Name)
		}
	}
	s.variants = len(variants)
	return s
}

// nameAll is the mostNamed of a scope that leaves out no name.
const nameAll = math.MaxInt - 1

// tableNotes returns all the notes of one table.
func tableNotes(t compare.JudgedTable) []string { return scopeOf(nameAll, t).lines(notesOf(t)) }

func (s noteScope) lines(notes []note) (lines []string) {
	for _, group := range groupNotes(notes, gistOf) {
		text := group[0].text
		if slices.ContainsFunc(group, func(n note) bool { return n.text != text }) {
			greatest := slices.MaxFunc(group, func(a, b note) int { return cmp.Compare(a.size, b.size) })
			text = cmp.Or(greatest.atMost, greatest.gist)
		}
		if subject := s.subject(group); subject != "" {
			text = subject + ": " + text
		}
		lines = append(lines, text)
	}
	return lines
}

// groupNotes returns the notes that share a key, in the order of their first.
func groupNotes(notes []note, key func(note) string) (groups [][]note) {
	places := map[string]int{}
	for _, n := range notes {
		i, known := places[key(n)]
		if !known {
			i = len(groups)
			places[key(n)] = i
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], n)
	}
	return groups
}

// distinct returns the different values that a key has for some notes, in order.
func distinct(notes []note, key func(note) string) (values []string) {
	for _, group := range groupNotes(notes, key) {
		values = append(values, key(group[0]))
	}
	return values
}

func workloadOf(n note) string { return n.workload }
func gistOf(n note) string     { return cmp.Or(n.gist, n.text) }

func (s noteScope) subject(group []note) string {
	workloads := distinct(group, workloadOf)
	variants := distinct(group, func(n note) string { return n.variant })
	rows := distinct(group, func(n note) string { return strings.TrimPrefix(n.variant+" on "+n.workload, " on ") })
	if len(rows) < len(variants)*len(workloads) {
		if len(rows) > s.mostNamed {
			return fmt.Sprintf("%d rows of %s", len(rows), s.place(workloads))
		}
		return phrase.ListAll(rows)
	}
	who := strings.Join(variants, ", ")
	isLongList := len(variants) > 2 || len(variants) > 1 && len(s.judged) > 1
	if len(variants) == s.variants && isLongList {
		who = "each variant"
	}
	switch {
	case s.isEverywhere(workloads):
		return who
	case who == "":
		return s.place(workloads)
	}
	return who + " on " + s.place(workloads)
}

// isEverywhere reports whether workloads are all the programs of the scope, or all that it judges.
func (s noteScope) isEverywhere(workloads []string) bool {
	return slices.Equal(workloads, s.programs) || slices.Equal(workloads, s.judged)
}

func (s noteScope) place(workloads []string) string {
	if len(workloads) > s.mostNamed {
		return phrase.Plural(len(workloads), "workload")
	}
	return phrase.ListAll(workloads)
}

// newsOf returns the notes that a report of many workloads shows without its details, the most important first.
func newsOf(v View) []string {
	var notes []note
	for _, t := range v.Tables {
		for _, n := range notesOf(t) {
			// A summary has no medians that the mark of noise could refer to.
			n.text = strings.TrimPrefix(n.text, noiseMark+" ")
			n.atMost = strings.TrimPrefix(n.atMost, noiseMark+" ")
			if n.weight != routine {
				notes = append(notes, n)
			}
		}
	}
	slices.SortStableFunc(notes, func(a, b note) int { return cmp.Compare(a.weight, b.weight) })
	const mostNamed = 3
	lines := scopeOf(mostNamed, v.Tables...).lines(notes)
	if spreads := largestSpreads(v); spreads != "" {
		lines = append(lines, "link layout alone moves "+spreads+"; the intervals allow for that")
	}
	return lines
}

// placeNotes returns the lines that concern only one table, by its name, and the lines that several tables share.
func placeNotes(v View) (own map[string][]string, shared []string) {
	var notes, repeated []note
	for _, t := range v.Tables {
		notes = append(notes, notesOf(t)...)
	}
	byTable := map[string][]note{}
	for _, group := range groupNotes(notes, gistOf) {
		if workloads := distinct(group, workloadOf); len(workloads) > 1 {
			repeated = append(repeated, group...)
		} else {
			byTable[workloads[0]] = append(byTable[workloads[0]], group...)
		}
	}
	own = map[string][]string{}
	for _, t := range v.Tables {
		own[t.Name] = scopeOf(nameAll, t).lines(byTable[t.Name])
	}
	const mostNamed = 12
	return own, scopeOf(mostNamed, v.Tables...).lines(repeated)
}
