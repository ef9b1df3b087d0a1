package reporters

import (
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

// An answer is what a reader needs of a run before any table.
type answer struct {
	// lead is one sentence, and points support it.
	lead   string
	points []string
	// command ships what the lead recommends. It is empty if there is nothing to ship.
	commandLabel, command string
	// winner is the variant that the lead names as the one to choose, if that is settled.
	winner string
}

// runAnswers words the conclusion of a run.
type runAnswers struct{ *compare.Report }

func (v runAnswers) compose(p page) {
	for _, a := range v.all() {
		p.lead(a.lead)
		p.notes(a.points)
		if a.command != "" {
			labelledCommand(p, a.commandLabel, a.command)
		}
	}
	if !v.Run.Finished {
		p.paragraph("This run did not finish. The tables hold the rounds that did.")
	}
}

// Conclusion says in a sentence what won, for each ranking.
func (v View) Conclusion() string {
	var leads []string
	for _, a := range (runAnswers{v.Report}).all() {
		leads = append(leads, a.lead)
	}
	return strings.Join(leads, " ")
}

// all returns an answer for each ranking, or a single one that says why there is no ranking.
func (v runAnswers) all() (answers []answer) {
	if gap := v.Run.Partial(); gap != "" {
		const remedy = "Give `optbench report` the files of all shards."
		return []answer{{lead: "No winner and no geomean: " + gap + ". " + remedy}}
	}
	if v.Count(results.OK) == 0 {
		return []answer{{lead: "Nothing was measured."}}
	}
	for _, r := range v.Rankings {
		if len(r.Challengers) == 0 {
			continue
		}
		words := ranked{r, v.Run}
		if v.isOfBuilds() {
			answers = append(answers, adviser{r, words}.advice())
		} else {
			answers = append(answers, words.comparison())
		}
	}
	if answers == nil {
		return []answer{{lead: v.withoutRanking()}}
	}
	return answers
}

// isOfBuilds reports whether the variants are ways to build the same sources, one of which can be shipped.
func (v runAnswers) isOfBuilds() bool {
	isOther := func(row compare.Row) bool { return row.Command != "" || row.Revision != "" }
	return !slices.ContainsFunc(v.Tables, func(t compare.JudgedTable) bool {
		return t.Unpaired || slices.ContainsFunc(t.Rows, isOther)
	})
}

// recommendation returns the ranking that says what to ship, or nil.
func (v runAnswers) recommendation() *compare.Ranking {
	for _, r := range v.Rankings {
		if len(r.Challengers) > 0 && r.Recommended != "" && v.isOfBuilds() {
			return r
		}
	}
	return nil
}

// withoutRanking says what there is to say where no variants could be ranked.
func (v runAnswers) withoutRanking() string {
	rows := v.Tables[0].Rows
	hasOneCell := len(v.Tables) == 1 && len(rows) == 1
	if hasOneCell && rows[0].Metric(results.Time).N > 0 {
		return describeOnlyCell(v.Tables[0], rows[0])
	}
	verdicts := map[stats.Verdict]int{}
	for _, t := range v.Tables {
		for _, row := range t.Rows {
			if c := row.Metric(t.Primary()).Change; c != nil {
				verdicts[c.Verdict]++
			}
		}
	}
	if len(verdicts) == 0 {
		return "Nothing won: no variant was measured beside its baseline."
	}
	reason := "Zeros leave no mean"
	if i := slices.IndexFunc(v.Rankings, func(r *compare.Ranking) bool { return r.Tables == nil }); i >= 0 {
		reason = "Nothing won, since " + phrase.List(v.Rankings[i].Failed) + " failed on some workloads"
	}
	return fmt.Sprintf("%s; of the comparisons, %d are better, %d worse, %d the same and %d unresolved.",
		reason, verdicts[stats.Better], verdicts[stats.Worse], verdicts[stats.Same], verdicts[stats.Unresolved])
}

func describeOnlyCell(t compare.JudgedTable, row compare.Row) string {
	times := compare.Values(t.Cell(row.Variant), results.Time)
	threeDigits := func(seconds float64) time.Duration {
		nanoseconds := seconds * 1e9
		lastDigit := math.Pow(10, math.Floor(math.Log10(max(100, nanoseconds)))-2)
		return time.Duration(nanoseconds).Round(time.Duration(lastDigit))
	}
	return fmt.Sprintf("%s takes %v, the median of %s from %v to %v.",
		row.Variant, threeDigits(row.Metric(results.Time).Median.Center), phrase.Plural(len(times), "execution"),
		threeDigits(slices.Min(times)), threeDigits(slices.Max(times)))
}
