package reporters

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// A Tuning is the document of a search for the best build.
type Tuning struct {
	*results.Tuning
	proof check.TuningProof
}

// NewTuning judges a search's choice.
func NewTuning(t *results.Tuning) Tuning { return Tuning{t, check.ProveTuning(t)} }

func (Tuning) title() string { return "optbench tune" }
func (Tuning) illustrated()  {}

func (t Tuning) compose(p page) {
	p.lead(t.lead())
	p.notes(t.points())
	if t.proof.Confirmed {
		labelledCommand(p, "As a flag set for "+t.Best.Compiler+":", "tuned: "+yamlText(t.Best.Flags))
		t.composeShares(p)
	}
	t.composeProof(p)
	t.composeFaults(p)
	for _, e := range t.Exports {
		p.paragraph(Export{e}.Verdict())
	}
	t.composeSearch(p)
}

// yamlText quotes a flag set where YAML would take it for something else.
func yamlText(text string) string {
	if strings.Contains(text, ": ") || strings.Contains(text, " #") || strings.IndexAny(text, `'"@`) == 0 {
		return strconv.Quote(text)
	}
	return text
}

func spellBuild(b results.TunedBuild) string {
	return strings.TrimSpace(b.Compiler + " " + b.Flags)
}

// wording returns the words of a ranking for a duel of the proof.
func (t Tuning) wording(d *compare.Duel) ranked {
	tables := make([]*results.Table, len(d.Rows))
	for i, row := range d.Rows {
		tables[i] = row.Table
	}
	return ranked{&compare.Ranking{Tables: tables}, t.Proof}
}

// metricName names the searched metric, as a duel in that metric reports it.
func (t Tuning) metricName(d *compare.Duel) string {
	if t.Metric == results.PrimaryMetric {
		return t.wording(d).metric()
	}
	return string(t.Metric)
}

func (t Tuning) gain(d *compare.Duel) string {
	scope := t.wording(d).scope()
	if len(d.Rows) > 1 {
		scope = " on average" + scope
	}
	return gainIn(t.metricName(d), d) + scope
}

func (t Tuning) lead() string {
	baseline := fmt.Sprintf("%s (%s)", t.Baseline.Variant, t.Baseline.Flags)
	switch d := t.proof.Searched; {
	case t.Ending == results.Interrupted && t.Best == nil:
		return "Interrupted before anything beat " + baseline + ". --resume goes on from here."
	case t.Ending == results.Interrupted:
		return "Interrupted, so nothing is confirmed. The best so far is " + spellBuild(*t.Best) +
			". --resume goes on from here."
	case t.Ending == results.TooLittleTime && t.Enough == 0:
		return "Nothing was tried: the time ran out before the baseline had been built and run. Raise --time."
	case t.Ending == results.TooLittleTime:
		const format = "Nothing was tried: no build fits in the time beside its confirmation. Give --time %v or more."
		return fmt.Sprintf(format, t.Enough.Round(time.Second))
	case t.proof.Confirmed:
		return fmt.Sprintf("Ship %s: %s.%s", spellBuild(*t.Best), t.gain(d), t.losses())
	case t.measuredOnlyBaseline():
		return fmt.Sprintf("Keep %s: all that was tried failed, so nothing could be set against it.", baseline)
	case t.Best == nil:
		return fmt.Sprintf("Nothing beats %s, of %s tried.", baseline, phrase.Plural(t.Candidates, "build"))
	case t.proof.Failure != nil:
		const format = "Keep %s: the best of the search, %s, failed its confirmation on %s: %s."
		f := t.proof.Failure
		return fmt.Sprintf(format, baseline, spellBuild(*t.Best), f.Workload, strings.TrimSuffix(f.Reason, "."))
	case d == nil:
		const format = "Nothing is confirmed: the time ran out before %s had been measured afresh. " +
			"--resume goes on from here."
		return fmt.Sprintf(format, spellBuild(*t.Best))
	case d.Verdict == stats.Better:
		const format = "Keep %s: %s has %s, but it is worse on the other input, with %s."
		return fmt.Sprintf(format, baseline, spellBuild(*t.Best), t.gain(d), gainIn(t.metricName(d), t.proof.Other))
	case d.Verdict == stats.Unresolved:
		const format = "Nothing was shown to beat %s. The best of %s tried, %s, has %s."
		return fmt.Sprintf(format, baseline, phrase.Plural(t.Candidates, "build"), spellBuild(*t.Best), t.gain(d))
	default:
		const format = "Nothing beats %s. The best of %s tried, %s, has %s."
		return fmt.Sprintf(format, baseline, phrase.Plural(t.Candidates, "build"), spellBuild(*t.Best), t.gain(d))
	}
}

func (t Tuning) measuredOnlyBaseline() bool {
	return t.Best == nil && len(t.Trials) <= 1 && t.Unchanged == 0
}

// losses is the sentence that names what a confirmed build makes worse, or is empty.
func (t Tuning) losses() string {
	var names []string
	for _, l := range t.proof.Losses {
		names = append(names, fmt.Sprintf("%s (%s %s)", l.Table.Name, l.Unit.Label(), change(l.Ratio)))
	}
	if names == nil {
		return ""
	}
	return " It is worse on " + listMost(names) + "."
}

func (t Tuning) points() (points []string) {
	if t.proof.Confirmed {
		points = slices.Concat(t.inputPoints(), t.costPoints())
	}
	var safe, asked int
	for _, f := range t.Faults {
		switch {
		case f.InBuild:
			// A build that failed says nothing about the program.
		case f.Asked:
			asked++
		default:
			safe++
		}
	}
	if safe > 0 {
		const format = "%s made the program fail, which points to a compiler bug or undefined behaviour: see below."
		points = append(points, fmt.Sprintf(format, phrase.Plural(safe, "safe flag set")))
	}
	if asked > 0 {
		const format = "%s that you asked for changed the output, or made the program fail: see below."
		points = append(points, fmt.Sprintf(format, phrase.Plural(asked, "flag set")))
	}
	return points
}

func (t Tuning) inputPoints() (points []string) {
	if d := t.proof.Other; d != nil && !t.Metric.IsSize() {
		gain := gainIn(t.metricName(d), d)
		points = append(points, "On another input, which the search never timed, it has "+gain+".")
	}
	byStatus := map[results.Status][]string{}
	for _, m := range t.NoOtherInput {
		status := m.Status
		switch {
		case status == "" && t.Metric.IsSize():
			// A size is the same on any input.
			continue
		case status != "" && status != results.OK && status != results.Timeout:
			status = results.Failed
		}
		byStatus[status] = append(byStatus[status], m.Workload)
	}
	for _, why := range []struct {
		status results.Status
		format string
	}{
		{"", "There is no other input to confirm it on for %s, so the gain may be of the searched input alone; " +
			"give one under train."},
		{results.OK, "The other input of %s gives the right output, and takes too long to be timed."},
		{results.Timeout, "The other input of %s takes too long, so it was not confirmed on that."},
		{results.Failed, "The baseline's output for the other input of %s cannot be checked, " +
			"so it was not confirmed on that."},
	} {
		if names := byStatus[why.status]; names != nil {
			points = append(points, fmt.Sprintf(why.format, listMost(names)))
		}
	}
	return points
}

func (t Tuning) costPoints() (points []string) {
	var parts []string
	if d := t.proof.Time; d != nil && t.Metric != results.PrimaryMetric {
		parts = append(parts, fmt.Sprintf("%s %s (%s)", t.wording(d).metric(), change(d.Ratio), bounds(d.Ratio)))
	}
	if d := t.proof.Code; d != nil && t.Metric != results.TextSize.Metric() {
		parts = append(parts, "code "+change(d.Ratio))
	}
	if parts != nil {
		points = append(points, fmt.Sprintf("Beside %s: %s.", t.Baseline.Variant, strings.Join(parts, ", ")))
	}
	var open []string
	for _, d := range []*compare.Duel{t.proof.Searched, t.proof.Other} {
		for _, row := range rowsOf(d) {
			if row.Verdict == stats.Unresolved && row.Cost().Ratio.Hi > 1+row.Table.Plan.Margin {
				open = append(open, row.Table.Name)
			}
		}
	}
	if open != nil {
		points = append(points, "A loss is not ruled out on "+listMost(open)+"; more --time would tell.")
	}
	return points
}

func rowsOf(d *compare.Duel) []compare.DuelRow {
	if d == nil {
		return nil
	}
	return d.Rows
}

// portions returns, for each part of the winner, its fraction of the gain of all parts together.
func (t Tuning) portions() []float64 {
	var sum float64
	for _, s := range t.Shares {
		sum += math.Log(s.Ratio.Center)
	}
	portions := make([]float64, len(t.Shares))
	for i, s := range t.Shares {
		portions[i] = math.Log(s.Ratio.Center) / sum
	}
	return portions
}

func (t Tuning) composeShares(p page) {
	if len(t.Shares) == 0 {
		return
	}
	p.heading("What each part does", "a flag is the winner against itself without it")
	g := grid{header: []string{"part", "change", "interval", "share"}}
	for i, portion := range t.portions() {
		s := t.Shares[i]
		name := cmdline.Join(s.Flags)
		if s.Flags == nil {
			name = "compiler, level and stages"
		}
		share := fmt.Sprintf("%d%%", int(math.Round(100*portion)))
		g.rows = append(g.rows, gridRow{name: name, cells: []string{change(s.Ratio), bounds(s.Ratio), share}})
	}
	p.table(g)
}

func (t Tuning) composeProof(p page) {
	d := t.proof.Searched
	if d == nil || t.Ending == results.Interrupted {
		return
	}
	p.heading("Confirmation", t.metricName(d)+" on fresh rounds and layouts")
	g := grid{header: []string{"workload", t.Baseline.Variant, t.Best.Variant, "change", "interval", "n", "verdict"}}
	var fewest *compare.Change
	add := func(rows []compare.DuelRow) {
		for _, row := range rows {
			unit := t.Metric.In(row.Table)
			median := func(variant string) string {
				return quantity(stats.Median(compare.Values(row.Table.Cell(variant), unit), 0.5).Center, unit)
			}
			cells := []string{median(t.Baseline.Variant), median(t.Best.Variant), change(row.Ratio), bounds(row.Ratio)}
			cells = append(cells, strconv.Itoa(row.N), verdictOf(row.Change))
			g.rows = append(g.rows, gridRow{name: row.Table.Name, cells: cells, verdict: row.Verdict})
			if row.MissedTail > 0 && (fewest == nil || row.MissedTail > fewest.MissedTail) {
				fewest = row.Change
			}
		}
	}
	add(d.Rows)
	if len(d.Rows) > 1 {
		cells := []string{"", "", change(d.Ratio), bounds(d.Ratio), "", verdictOf(&d.Change)}
		g.rows = append(g.rows, gridRow{name: "geomean", cells: cells, verdict: d.Verdict, summary: true})
	}
	add(rowsOf(t.proof.Other))
	p.table(g)
	if fewest != nil {
		p.notes([]string{missedTail(fewest.Totals.Rounds)})
	}
}

func (t Tuning) composeFaults(p page) {
	var wrong, unbuilt []string
	for _, f := range t.Faults {
		line := fmt.Sprintf("%s on %s: %s: %s", spellBuild(f.TunedBuild), f.Workload, f.Status, f.Reason)
		switch {
		case f.InBuild:
			unbuilt = append(unbuilt, line)
		case f.Smallest:
			wrong = append(wrong, line)
		default:
			wrong = append(wrong, line+" (these flags were not narrowed down)")
		}
	}
	if wrong != nil {
		p.heading("Flags that made the program fail", "each is the smallest such set that was found")
		p.notes(wrong)
	}
	if unbuilt != nil {
		p.heading("Not built", "")
		p.notes(unbuilt)
	}
}
