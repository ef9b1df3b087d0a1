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

// whyAlone completes the words "measured alone, because" for a note on a table that left its lane.
func whyAlone(n results.Note) string {
	switch n.Kind {
	case results.MovedByCompany:
		return fmt.Sprintf("other lanes moved %s by %s", cmp.Or(n.Text, "its variants"), phrase.Percent(n.Ratio))
	case results.ChangedByCompany:
		return fmt.Sprintf("other lanes moved the ratio of %s by %s", n.Text, phrase.Percent(n.Ratio))
	case results.FailedInCompany:
		return fmt.Sprintf("it failed beside other lanes (%s)", clip(n.Text, longestPhrase))
	case results.TooShortToCheck:
		return fmt.Sprintf("checking a lane takes %d rounds, which its rounds or budget do not allow", n.Count)
	default:
		return ""
	}
}

// aloneNote words a note that [whyAlone] knows. It is routine, because the paragraph on lanes repeats it.
func aloneNote(stored results.Note) note {
	return note{weight: routine, text: "measured alone, because " + whyAlone(stored)}
}

// laneNotes says what other lanes may have done to a table that ran beside them.
func laneNotes(t compare.JudgedTable) []note {
	i := t.Interference
	if i == nil {
		return nil
	}
	text := phrase.Plural(i.Shared, "round") + " ran beside other lanes"
	if math.IsNaN(i.Bound) {
		return []note{{weight: routine, text: text + ", and no solo round checked them"}}
	}
	const format = "%s; %s could have missed an effect %s"
	return []note{
		{weight: routine, text: fmt.Sprintf(format, text, phrase.Plural(i.Solos, "solo round"), missable(i))},
	}
}

// missable completes the words "could have missed an effect".
func missable(i *compare.Interference) string {
	if i.Bound > 1 {
		return "of any size"
	}
	return fmt.Sprintf("of up to %.1f%%", 100*i.Bound)
}

// composeLanes says how a run with lanes was checked, and what had to be measured alone.
func composeLanes(p page, v View) {
	if v.Run.Lanes < 2 {
		return
	}
	sentences := []string{fmt.Sprintf("Up to %d workloads were measured at once.", v.Run.Lanes)}
	if !slices.ContainsFunc(v.Tables, func(t compare.JudgedTable) bool { return t.Interference != nil }) {
		sentences[0] = fmt.Sprintf("The run had %d lanes, but no round that counts ran beside another.", v.Run.Lanes)
	}
	if turns := takingTurns(v.Tables); turns != nil {
		const reason = " took turns, because their build names its own folder, as in a run path."
		sentences = append(sentences, phrase.List(turns)+reason)
	}
	sentences = slices.Concat(sentences, checkedSentences(v.Tables), aloneSentences(v.Tables))
	p.paragraph(strings.Join(sentences, " "))
}

func takingTurns(tables []compare.JudgedTable) (names []string) {
	for _, t := range tables {
		if t.Notes.Has(results.TakesTurns) {
			names = append(names, clip(t.Name, longestName))
		}
	}
	return names
}

// checkedSentences says how much interference the solo rounds could have missed.
func checkedSentences(tables []compare.JudgedTable) (sentences []string) {
	var checked []compare.JudgedTable
	var unchecked []string
	for _, t := range tables {
		switch {
		case t.Interference == nil:
			// The table ran alone, so it needs no check.
		case !math.IsNaN(t.Interference.Bound):
			checked = append(checked, t)
		case !allIdentical(t):
			unchecked = append(unchecked, clip(t.Name, longestName))
		}
	}
	slices.SortStableFunc(checked, func(a, b compare.JudgedTable) int {
		return cmp.Compare(a.Interference.Bound, b.Interference.Bound)
	})
	if len(checked) > 0 {
		worst := checked[len(checked)-1]
		text := fmt.Sprintf("Solo rounds checked %s for interference. They could have missed an effect %s on %s",
			phrase.Plural(len(checked), "workload"), missable(worst.Interference), clip(worst.Name, longestName))
		if len(checked) > 2 {
			text += fmt.Sprintf(", and %s on the median workload", missable(checked[(len(checked)-1)/2].Interference))
		}
		sentences = append(sentences, text+".")
	}
	if unchecked != nil {
		sentences = append(sentences, "Too few rounds ran to check "+phrase.List(unchecked)+" for interference.")
	}
	return sentences
}

// allIdentical reports whether a table compares builds that cannot differ, so that no verdict rests on its times.
func allIdentical(t compare.JudgedTable) bool {
	differs := func(row compare.Row) bool { return row.Identity == "" || row.Identity != t.Rows[0].Identity }
	return len(t.Rows) > 1 && !slices.ContainsFunc(t.Rows, differs)
}

// aloneSentences names the first few workloads that left their lanes, with the reasons.
func aloneSentences(tables []compare.JudgedTable) (sentences []string) {
	const mostReasons = 3
	var reasons []note
	for _, t := range tables {
		for _, stored := range t.Notes {
			// A table without rounds failed alone as well, so the lanes were not the cause.
			if why := whyAlone(stored); why != "" && t.Rounds > 0 {
				reasons = append(reasons, note{workload: clip(t.Name, longestName), text: why})
			}
		}
	}
	var rest []string
	for i, group := range groupNotes(reasons, gistOf) {
		names := distinct(group, workloadOf)
		if i >= mostReasons {
			rest = append(rest, names...)
			continue
		}
		sentence := fmt.Sprintf("Measured alone: %s, because %s.", phrase.List(names), group[0].text)
		sentences = append(sentences, sentence)
	}
	if rest != nil {
		sentences = append(sentences, "Also measured alone: "+phrase.List(rest)+".")
	}
	return sentences
}

// A jsonInterference is what other lanes may have done to a workload.
type jsonInterference struct {
	SharedRounds int    `json:"shared_rounds"`
	SoloRounds   int    `json:"solo_rounds"`
	Bound        number `json:"bound"`
}

// interferencesOf returns the interference of each table that ran beside other lanes, by the table's name.
func interferencesOf(tables []compare.JudgedTable) map[string]*jsonInterference {
	known := map[string]*jsonInterference{}
	for _, t := range tables {
		if i := t.Interference; i != nil {
			known[t.Name] = &jsonInterference{i.Shared, i.Solos, number(i.Bound)}
		}
	}
	return known
}
