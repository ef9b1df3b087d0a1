package reporters

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/results"
)

// editSentences returns a sentence for each kind of edit, so that many edits of one kind cannot crowd out another
// kind.
func (g gateHeadline) editSentences() (sentences []string) {
	const mostEdits = 6
	phrases := map[results.EditKind][]string{}
	for _, e := range g.Named {
		kind := e.Kind
		if kind == results.LooserThreshold || kind == results.LooserGeomean || kind == results.FlippedMetric {
			kind = results.LooserSetting
		}
		phrases[kind] = append(phrases[kind], clip(editPhrase(e), longestPhrase))
	}
	unreadable := "The matrix of " + g.Old + " cannot be read, so the change may have loosened it"
	for _, s := range []struct {
		kind          results.EditKind
		before, after string
	}{
		{results.NewAcceptance, "The change itself accepts ", "."},
		{results.LooserSetting, "The change loosens ", "; the stricter settings of " + g.Old + " apply."},
		{results.OtherTask, "The change alters the task that both sides were given: ", "."},
		{results.OtherBuild, "The change alters how it is built: ", "."},
		{results.MovedMatrix, "The change moves the matrix ", "."},
		{results.NewMatrix, g.Old + " has no such matrix, so the change sets its own limits and tasks", "."},
		{results.UnreadableMatrix, unreadable, "."},
	} {
		if list := phrases[s.kind]; list != nil {
			sentences = append(sentences, s.before+strings.Join(few(list, mostEdits), "; ")+s.after)
		}
	}
	return sentences
}

func editPhrase(e results.Edit) string {
	of := ""
	if len(e.Of) > 0 {
		of = " of " + phrase.List(e.Of)
	}
	values := fmt.Sprintf("from %s to %s", cmp.Or(e.From, "the default"), cmp.Or(e.To, "the default"))
	switch e.Kind {
	case results.NewAcceptance:
		return acceptancePhrase(*cmp.Or(e.Acceptance, new(results.Acceptance)))
	case results.LooserSetting:
		return strconv.Quote(e.Key) + of + " " + values
	case results.LooserThreshold:
		return fmt.Sprintf("the threshold on %s%s %s", e.Key, of, values)
	case results.LooserGeomean:
		return fmt.Sprintf("the limit on the geomean of %s%s %s", e.Key, of, values)
	case results.FlippedMetric:
		return fmt.Sprintf("the better direction of %s%s %s", e.Key, of, values)
	case results.OtherTask, results.OtherBuild:
		return strconv.Quote(e.Key) + of
	case results.MovedMatrix:
		return values
	case results.NewMatrix, results.UnreadableMatrix:
		// The sentence for these kinds says everything.
	}
	return ""
}

func acceptancePhrase(a results.Acceptance) string {
	extent := "any regression"
	if a.UpTo > 0 {
		extent = "up to " + results.SpellShare(a.UpTo)
	}
	row := a.Workload
	if a.Variant != "" {
		row = a.Variant + " on " + row
	}
	metric := string(cmp.Or(a.Metric, results.PrimaryMetric))
	return fmt.Sprintf("%s in the %s of %s until %s (%s)", extent, metric, row, a.Until, a.Reason)
}
