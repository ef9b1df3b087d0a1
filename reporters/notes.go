package reporters

import (
	"fmt"
	"slices"
	"strings"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// Marks that follow a verdict, and what they mean.
const (
	layoutMark = "*"
	layoutNote = layoutMark + " small enough for link order alone to explain"
	tailMark   = "!"
)

func marks(c *compare.Change) (marks string) {
	if c.WithinLayout {
		marks += layoutMark
	}
	if c.Tail {
		marks += tailMark
	}
	return marks
}

// A grouping gathers the subjects of which the same thing is said.
type grouping struct {
	texts    []string
	subjects map[string][]string
}

func (g *grouping) add(subject, text string) {
	if g.subjects == nil {
		g.subjects = map[string][]string{}
	}
	if g.subjects[text] == nil {
		g.texts = append(g.texts, text)
	}
	if !slices.Contains(g.subjects[text], subject) {
		g.subjects[text] = append(g.subjects[text], subject)
	}
}

// lines gives "subject, subject: text" for each text.
func (g *grouping) lines() (lines []string) {
	for _, text := range g.texts {
		lines = append(lines, strings.Join(g.subjects[text], ", ")+": "+text)
	}
	return lines
}

func tableNotes(t compare.Table) []string {
	var about grouping
	measured := 0
	for _, row := range t.Rows {
		if row.Status != results.OK {
			continue
		}
		if measured++; t.Parent == "" {
			for _, note := range buildNotes(row) {
				about.add(row.Variant, note)
			}
		}
		for _, note := range changeNotes(row, t.Primary()) {
			about.add(row.Variant, note)
		}
	}
	for text, subjects := range about.subjects {
		if len(subjects) == measured && measured > 2 {
			about.subjects[text] = []string{"each variant"}
		}
	}
	notes := append(about.lines(), t.Notes...)
	if t.StartUp {
		notes = append(notes, "this is mostly the time to start a process; give the program more work")
	}
	return notes
}

func buildNotes(row compare.Row) (notes []string) {
	for _, s := range row.Stages {
		if notes = append(notes, s.Evidence); s.Added != nil {
			notes = append(notes, fmt.Sprintf("+%s needs %s, which its control has too", s.Name, strings.Join(s.Added, " ")))
		}
	}
	return append(notes, row.Notes...)
}

func changeNotes(row compare.Row, unit results.Unit) (notes []string) {
	c, net := row.Metrics[unit].Change, row.Metrics[unit].Net
	if net != nil && (net.WithinLayout && (c == nil || !c.WithinLayout)) {
		notes = append(notes, layoutNote)
	}
	switch {
	case c == nil:
		return notes
	case c.Identical:
		return []string{"changed nothing: the same code and data as " + row.Baseline}
	case c.Tail && c.Verdict == stats.Unresolved:
		notes = append(notes, fmt.Sprintf("%s the tail moved: the total time changed by %s, unlike the typical execution", tailMark, compare.Percent(c.Total)))
	case c.Tail:
		notes = append(notes, tailMark+" the tail moved: the change shown is that of the total time, not of the typical execution")
	}
	if c.WithinLayout {
		notes = append(notes, layoutNote)
	}
	return notes
}
