package reporters

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/optbench/optbench/internal/phrase"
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

// A note is one thing to know of a table, or of one of its rows.
type note struct {
	workload string
	// variant is empty for a note on the whole table.
	variant string
	weight  weight
	text    string
	// gist, unless empty, merges the notes that share it. If their texts differ, the merged note is worded by the
	// atMost of the note with the greatest size, or by the gist if that has no atMost.
	gist, atMost string
	size         float64
}

// A weight says how much a note bears on the answer. A smaller value is more important.
type weight int

const (
	// misleading notes say that the figures may not mean what they seem to.
	misleading weight = iota
	// undecided notes say why verdicts are missing, or weak.
	undecided
	// noteworthy ones are worth knowing, whatever the verdicts.
	noteworthy
	// routine ones are left to the details, in a report of many workloads.
	routine
)

// notesOf returns the notes of a table. Notes about a program, as opposed to a metric that it reports, are in the
// program's own table.
func notesOf(t compare.JudgedTable) (notes []note) {
	for _, row := range t.Rows {
		if row.Status != results.OK {
			continue
		}
		own := slices.Concat(undirectedNotes(row), changeNotes(row, t.Primary()), driftNotes(row))
		if t.Parent == "" {
			own = slices.Concat(buildNotes(row), own, hostNotes(t, row), memoryNotes(row))
		}
		for _, n := range own {
			n.variant = row.Variant
			notes = append(notes, n)
		}
	}
	notes = append(notes, spreadNotes(t)...)
	notes = append(notes, laneNotes(t)...)
	for _, stored := range t.Notes {
		notes = append(notes, storedNote(stored, len(t.CPUs)))
	}
	if t.StartUp && !t.SelfTimed {
		const text = "this is mostly the time to start a process; give the program more work"
		notes = append(notes, note{weight: misleading, text: text})
	}
	for i := range notes {
		notes[i].workload = t.Name
	}
	return notes
}

func buildNotes(row compare.Row) (notes []note) {
	for _, s := range row.Stages {
		notes = append(notes, note{weight: routine, text: s.Evidence})
		if s.Added != nil {
			text := fmt.Sprintf("+%s needs %s, which its control has too", s.Name, strings.Join(s.Added, " "))
			notes = append(notes, note{weight: routine, text: text})
		}
	}
	if row.Differs != "" {
		gist := "its output is not that of " + row.Baseline
		notes = append(notes, note{weight: misleading, text: gist + ": " + row.Differs, gist: gist})
	}
	for _, stored := range row.Notes {
		notes = append(notes, storedNote(stored, 0))
	}
	return notes
}

func undirectedNotes(row compare.Row) (notes []note) {
	for _, m := range row.Metrics {
		if m.Change != nil && m.Change.Undirected {
			const format = "%s moved, and nothing says which way is good; add a line `Unit %[1]s better=lower`"
			notes = append(notes, note{weight: undecided, text: fmt.Sprintf(format, m.Unit)})
		}
	}
	return notes
}

func changeNotes(row compare.Row, unit results.Unit) (notes []note) {
	c, net := row.Metric(unit).Change, row.Metric(unit).Net
	if net != nil && net.WithinLayout || c != nil && c.WithinLayout {
		notes = append(notes, note{weight: undecided, text: layoutNote})
	}
	if c == nil {
		return notes
	}
	if c.Identical {
		return []note{{weight: noteworthy, text: "changed nothing: the same code and data as " + row.Baseline}}
	}
	if c.Tail {
		notes = append(notes, tailNote(c))
	}
	if c.MissedTail > 0 {
		notes = append(notes, note{
			weight: undecided,
			text:   missedTail(c.Totals.Rounds),
			gist:   "missed tail",
			atMost: "as few as " + missedTail(c.Totals.Rounds),
			size:   c.MissedTail,
		})
	}
	if c.Needs > 0 {
		// The table says "unresolved", and another note why the rounds ended.
		notes = append(notes, note{
			weight: routine,
			text:   "about " + roughly(c.Needs) + " more of measuring should decide it",
		})
	} else if c.LayoutBound && c.Verdict == stats.Unresolved {
		notes = append(notes, note{
			weight: undecided,
			text: "its link layouts differ so much that only more of them could decide it; " +
				"raise layouts, or the budget if that ran out",
		})
	}
	return notes
}

func tailNote(c *compare.Change) note {
	const moved = tailMark + " the tail moved: "
	n := note{weight: undecided, gist: moved + "the total time disagrees with the typical execution"}
	n.text = moved + "the change shown is that of the total time, not of the typical execution"
	if c.Verdict == stats.Unresolved {
		total := phrase.Percent(c.Totals.Ratio)
		n.text = moved + "the total time changed by " + total + ", unlike the typical execution"
	}
	return n
}

// hostNotes says what disturbed a row's executions.
func hostNotes(t compare.JudgedTable, row compare.Row) (notes []note) {
	if row.Lost > 0 {
		const remedy = "time on the CPU; stop that, or name another CPU with --pin"
		notes = append(notes, note{
			weight: undecided,
			text:   fmt.Sprintf("%s other work took %.0f%% of its %s", noiseMark, 100*row.Lost, remedy),
			gist:   remedy,
			atMost: fmt.Sprintf("%s other work took up to %.0f%% of the %s", noiseMark, 100*row.Lost, remedy),
			size:   row.Lost,
		})
	}
	if t.Throttled != "" {
		notes = append(notes, note{weight: undecided, text: noiseMark + " " + t.Throttled})
	}
	return notes
}

func driftNotes(row compare.Row) []note {
	if row.Drift == 1 {
		return nil
	}
	const rest = "from its first rounds to its last; pairing cancels what all variants share"
	return []note{{
		weight: routine,
		text:   noiseMark + " drifted by " + phrase.Percent(row.Drift) + " " + rest,
		gist:   noiseMark + " drifted " + rest,
	}}
}

// isNoisy reports whether a row's median gets the mark of noise.
func isNoisy(t compare.JudgedTable, row compare.Row) bool {
	return hostNotes(t, row) != nil || driftNotes(row) != nil
}

// memoryNotes mentions a growth in memory that would fail a gate, which would otherwise show only in the details.
func memoryNotes(row compare.Row) []note {
	const leastRatio, leastBytes = 1.25, 4 << 20
	m := row.Metric(results.PeakRSS)
	if m.Change == nil || m.Change.Verdict != stats.Worse {
		return nil
	}
	ratio := m.Change.Ratio.Center
	if ratio < leastRatio || m.Median.Center*(1-1/ratio) < leastBytes {
		return nil
	}
	peak := quantity(m.Median.Center, results.PeakRSS)
	return []note{{
		weight: noteworthy,
		text:   fmt.Sprintf("its peak memory is %s (%s)", peak, phrase.Percent(ratio)),
		gist:   "its peak memory is over a quarter more than its baseline's; `--metric memory` has the figures",
	}}
}

// notableSpread is the least spread of layouts that a table mentions.
const notableSpread = 0.005

// spreadNotes says how far link layout moves the programs of a table.
func spreadNotes(t compare.JudgedTable) []note {
	var spreads []string
	for _, row := range t.Rows {
		if row.LayoutSpread >= notableSpread {
			spreads = append(spreads, fmt.Sprintf("%s by ±%.1f%%", row.Variant, 100*row.LayoutSpread))
		}
	}
	if spreads == nil {
		return nil
	}
	return []note{{weight: routine, text: "link layout alone moves " + strings.Join(spreads, ", ")}}
}

// largestSpreads names the workloads that link layout moves most, or returns "".
func largestSpreads(v View) string {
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
		parts = append(parts, fmt.Sprintf("%s by ±%.1f%%", clip(s.name, longestName), 100*s.share))
	}
	if parts == nil {
		return ""
	}
	return phrase.List(parts)
}

// composeSpreads says, in a report without tables, which programs link layout moves most.
func composeSpreads(p page, v View) {
	if spreads := largestSpreads(v); spreads != "" {
		p.paragraph("Link layout alone moves " + spreads + ". The intervals allow for that.")
	}
}

// roughly returns a duration to one or two digits.
func roughly(d time.Duration) string {
	switch {
	case d < 90*time.Second:
		return fmt.Sprintf("%.0f s", math.Ceil(d.Seconds()))
	case d < 90*time.Minute:
		return fmt.Sprintf("%.0f min", math.Ceil(d.Minutes()))
	}
	return fmt.Sprintf("%.0f h", math.Ceil(d.Hours()))
}
