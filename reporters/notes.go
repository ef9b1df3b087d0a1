package reporters

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// Marks that follow a verdict, and what they mean.
const (
	layoutMark = "*"
	layoutNote = layoutMark + " small enough for link layout alone to explain, and it was measured under only one"
	tailMark   = "!"
	// noiseMark follows a median instead.
	noiseMark = "~"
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
		for _, unit := range slices.Sorted(maps.Keys(row.Metrics)) {
			if c := row.Metrics[unit].Change; c != nil && c.Undirected {
				about.add(
					row.Variant,
					fmt.Sprintf(
						"%s moved, and nothing says which way is good; add a line `Unit %[1]s better=lower`",
						unit,
					),
				)
			}
		}
		for _, note := range append(changeNotes(row, t.Primary()), noiseNotes(t, row)...) {
			about.add(row.Variant, note)
		}
	}
	for text, subjects := range about.subjects {
		if len(subjects) == measured && measured > 2 {
			about.subjects[text] = []string{"each variant"}
		}
	}
	notes := slices.Concat(about.lines(), spreadNotes(t), t.Notes)
	if t.StartUp {
		notes = append(notes, "this is mostly the time to start a process; give the program more work")
	}
	return notes
}

func buildNotes(row compare.Row) (notes []string) {
	for _, s := range row.Stages {
		if notes = append(notes, s.Evidence); s.Added != nil {
			notes = append(
				notes,
				fmt.Sprintf("+%s needs %s, which its control has too", s.Name, strings.Join(s.Added, " ")),
			)
		}
	}
	if row.Differs != "" {
		notes = append(notes, "its output is not that of "+row.Baseline+": "+row.Differs)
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
		notes = append(
			notes,
			fmt.Sprintf(
				"%s the tail moved: the total time changed by %s, unlike the typical execution",
				tailMark,
				compare.Percent(c.Totals.Ratio),
			),
		)
	case c.Tail:
		notes = append(
			notes,
			tailMark+" the tail moved: the change shown is that of the total time, not of the typical execution",
		)
	}
	if c.WithinLayout {
		notes = append(notes, layoutNote)
	}
	if c.MissedTail > 0 {
		notes = append(notes, compare.MissedTail(c.Totals.Rounds))
	}
	if c.Needs > 0 {
		notes = append(notes, fmt.Sprintf("about %s more of measuring should decide it", roughly(c.Needs)))
	} else if c.LayoutBound && c.Verdict == stats.Unresolved {
		notes = append(
			notes,
			"its link layouts differ so much that only more of them could decide it; raise layouts, or the budget if that ran out",
		)
	}
	return notes
}

// notableSpread is the least spread of layouts that a table mentions.
const notableSpread = 0.005

// spreadNotes says how far link layout moves the programs of a table.
func spreadNotes(t compare.Table) []string {
	var spreads []string
	for _, row := range t.Rows {
		if row.LayoutSpread >= notableSpread {
			spreads = append(spreads, fmt.Sprintf("%s by ±%.1f%%", row.Variant, 100*row.LayoutSpread))
		}
	}
	if spreads == nil {
		return nil
	}
	return []string{"link layout alone moves " + strings.Join(spreads, ", ")}
}

// composeSpreads says, in a report without tables, which programs link layout moves most.
func composeSpreads(p page, v View) {
	type spread struct {
		name  string
		share float64
	}
	var spreads []spread
	for _, t := range v.Tables {
		most := spread{name: t.Name}
		for _, row := range t.Rows {
			if row.LayoutSpread > most.share {
				most.share = row.LayoutSpread
			}
		}
		if most.share >= notableSpread {
			spreads = append(spreads, most)
		}
	}
	slices.SortStableFunc(spreads, func(a, b spread) int { return cmp.Compare(b.share, a.share) })
	var parts []string
	for _, s := range spreads {
		parts = append(parts, fmt.Sprintf("%s by ±%.1f%%", clip(s.name, 100), 100*s.share))
	}
	if parts != nil {
		p.paragraph("Link layout alone moves " + compare.List(parts) + ". The intervals allow for that.")
	}
}

// roughly gives a duration to one or two digits.
func roughly(d time.Duration) string {
	switch {
	case d < 90*time.Second:
		return fmt.Sprintf("%.0f s", math.Ceil(d.Seconds()))
	case d < 90*time.Minute:
		return fmt.Sprintf("%.0f min", math.Ceil(d.Minutes()))
	}
	return fmt.Sprintf("%.0f h", math.Ceil(d.Hours()))
}

// noiseNotes says what disturbed a row's median.
func noiseNotes(t compare.Table, row compare.Row) (notes []string) {
	if row.Lost > 0 {
		notes = append(
			notes,
			fmt.Sprintf(
				"%s other work took %.0f%% of its time on the CPU; stop that, or name another CPU with --pin",
				noiseMark,
				100*row.Lost,
			),
		)
	}
	if t.Throttled != "" {
		notes = append(notes, noiseMark+" "+t.Throttled)
	}
	if row.Drift != 1 {
		notes = append(
			notes,
			fmt.Sprintf(
				"%s drifted by %s from its first rounds to its last; pairing cancels what all variants share",
				noiseMark,
				compare.Percent(row.Drift),
			),
		)
	}
	return notes
}
