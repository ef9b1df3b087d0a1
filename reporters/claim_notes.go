package reporters

import (
	"fmt"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/results/check"
)

// NoteLines qualify the answer. What holds for several rows is said once.
func (c ClaimReport) NoteLines() (lines []string) {
	kinds := []check.ClaimNoteKind{check.SameBuild, check.OneLayout, check.AgainstControl, check.ShortOfTail}
	for _, kind := range kinds {
		alike := slices.DeleteFunc(slices.Clone(c.Notes), func(n check.ClaimNote) bool { return n.Kind != kind })
		if len(alike) > 0 {
			lines = append(lines, claimNoteText(alike))
		}
	}
	if sides := c.Run.Sides; sides != nil {
		if len(sides.Vanished) > 0 {
			lines = append(lines, onlyOneSideHas(sides.Old, sides.Vanished))
		}
		lines = append(lines, sides.Notes...)
	}
	if c.Unfinished {
		return lines
	}
	for _, contest := range c.Contests {
		lines = append(lines, dissents(contest)...)
	}
	return lines
}

// claimNoteText words several notes of one kind as one.
func claimNoteText(alike []check.ClaimNote) string {
	first := alike[0]
	var places, opponents, nets []string
	fewest := first.Rounds
	for _, n := range alike {
		place := n.Variant + " on " + n.Workload
		places = append(places, place)
		nets = append(nets, place+" changes by "+phrase.Percent(n.Ratio)+", and by "+phrase.Percent(n.Net))
		fewest = min(fewest, n.Rounds)
		if !slices.Contains(opponents, n.Vs) {
			opponents = append(opponents, n.Vs)
		}
	}
	subject := phrase.List(places)
	has, was := " has", " was"
	if len(places) > 1 {
		has, was = " have", " were"
	}
	switch first.Kind {
	case check.SameBuild:
		return subject + has + " the same code and data as " + phrase.List(opponents)
	case check.OneLayout:
		return subject + was + " measured under one link layout, which alone can move a time by about 2%"
	case check.ShortOfTail:
		return subject + ": " + missedTail(fewest)
	case check.AgainstControl:
		nets[0] += " against its control, which has the flags that its stages needed"
	}
	return strings.Join(nets, "; ")
}

// dissents names the rows that are decided otherwise than their contest.
func dissents(contest check.Contest) (lines []string) {
	for _, verdict := range []check.ClaimVerdict{check.Refuted, check.Confirmed} {
		var names []string
		for _, row := range contest.Rows {
			if row.Dissents && row.Verdict == verdict {
				names = append(names, row.Workload)
			}
		}
		if names != nil {
			const text = "for %s it is %s on the geomean, but %s on %s"
			lines = append(lines, fmt.Sprintf(text, contest.Of, contest.Verdict, verdict, phrase.List(names)))
		}
	}
	return lines
}
