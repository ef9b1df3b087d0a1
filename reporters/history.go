package reporters

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/history"
	"github.com/optbench/optbench/stats/changepoint"
)

// History is the document of a folder of runs.
type History struct{ *history.Report }

func (History) title() string { return "optbench history" }

func (h History) compose(p page) {
	p.lead(h.headline())
	p.paragraph(fmt.Sprintf(
		"Runs count from 0: %s. Intervals hold together with %s confidence. "+
			"A change is listed once it has lasted %d runs, or more where noise could last as long, "+
			"and its whole interval lies beyond %s, half the margin; a smaller or newer one may not show yet.",
		h.extent(), share(h.Plan.Confidence), changepoint.ConfirmingRuns, share(h.Plan.Margin/2),
	))
	groups := h.groups()
	names := h.names()
	for _, g := range groups {
		composeChanges(p, h, "Changes", g.detail, g.changes(names, isOpen))
		p.charts(func() []figure { return timelines(h, g, names, true) })
	}
	for _, g := range groups {
		p.heading("Series", g.detail)
		p.table(h.trends(g.trends, names))
		p.charts(func() []figure { return timelines(h, g, names, false) })
	}
	for _, g := range groups {
		composeChanges(p, h, "Accepted changes", g.detail, g.changes(names, history.LevelChange.Accepted))
	}
	if len(h.Idle) > 0 {
		p.heading("Accepted, but not found", "")
		p.notes(h.idleEntries())
	}
	var upgrades []string
	for _, u := range h.Upgrades {
		upgrades = append(upgrades, h.describeRun(u.Run)+": "+describeUpgrade(u))
	}
	composeLatest(p, "Upgrades", upgrades)
	composeLatest(p, "Files", h.remarks())
}

func (h History) headline() string {
	tally := h.Tally()
	scope := fmt.Sprintf("%d series over %s", len(h.Trends), phrase.Plural(len(h.Runs), "run"))
	switch {
	case tally.Changes == 0 && !slices.ContainsFunc(h.Trends, isJudged):
		return fmt.Sprintf("Too few runs to tell: %s, and each needs %d.", scope, history.FewestRuns)
	case tally.Changes == 0:
		return "No confirmed change in " + scope + "."
	case tally.Changes == tally.Accepted:
		return fmt.Sprintf("No confirmed change in %s, besides %d accepted.", scope, tally.Accepted)
	}
	changes := phrase.Plural(tally.Changes-tally.Accepted, "change")
	if tally.Accepted > 0 {
		scope += fmt.Sprintf(", besides %d accepted", tally.Accepted)
	}
	text := fmt.Sprintf("%s in %s: %d worse, %d better.", changes, scope, tally.Worse, tally.Better)
	if tally.Regressions > 0 {
		text += fmt.Sprintf(" New and worse: %d.", tally.Regressions)
	}
	return text
}

func isJudged(t *history.Trend) bool {
	return len(t.Points) >= history.FewestRuns || t.Meaning.Exact && len(t.Points) > 1
}

func (h History) extent() string {
	if len(h.Runs) == 1 {
		return h.describeRun(0)
	}
	return h.describeRun(0) + " to " + h.describeRun(len(h.Runs)-1)
}

func (h History) describeRun(i int) string {
	if run := h.Runs[i]; !run.Started.IsZero() {
		return fmt.Sprintf("run %d (%s)", i, run.Started.UTC().Format(time.DateOnly))
	}
	return fmt.Sprintf("run %d (%s)", i, h.Runs[i].File)
}

func describeUpgrade(u history.Upgrade) string {
	return fmt.Sprintf("%s went from %s to %s", u.What, u.From, u.To)
}

// A trendGroup holds the series of one type of host.
type trendGroup struct {
	detail string
	trends []*history.Trend
}

func (h History) groups() (groups []trendGroup) {
	for _, t := range h.Trends {
		detail := t.Host.String()
		if t.Dirty {
			detail += ", with uncommitted edits"
		}
		i := slices.IndexFunc(groups, func(g trendGroup) bool { return g.detail == detail })
		if i < 0 {
			i = len(groups)
			groups = append(groups, trendGroup{detail: detail})
		}
		groups[i].trends = append(groups[i].trends, t)
	}
	return groups
}

// workloads names each series' workload, with its package where two share a name.
func (h History) workloads() map[*history.Trend]string {
	packages := map[string]string{}
	shared := map[string]bool{}
	for _, t := range h.Trends {
		if first, seen := packages[t.Workload]; seen && first != t.Package {
			shared[t.Workload] = true
		}
		packages[t.Workload] = t.Package
	}
	names := map[*history.Trend]string{}
	for _, t := range h.Trends {
		names[t] = t.Workload
		if shared[t.Workload] && t.Package != "" {
			names[t] += " (" + t.Package + ")"
		}
	}
	return names
}

func (h History) names() map[*history.Trend]string {
	names := h.workloads()
	for t, name := range names {
		names[t] = strings.TrimSpace(name + " " + t.Variant)
		if t.Unit != results.Time {
			names[t] += ", " + t.Unit.Label()
		}
	}
	return names
}

// when returns a run's day, or else the end of its file's name.
func (h History) when(i int) string {
	const room = 18
	if run := h.Runs[i]; !run.Started.IsZero() {
		return run.Started.UTC().Format(time.DateOnly)
	}
	name := []rune(oneLine(h.Runs[i].File))
	if len(name) > room {
		return "…" + string(name[len(name)-room+1:])
	}
	return string(name)
}

// commits returns the range that holds a change, as git spells it.
func (h History) commits(c history.LevelChange) string {
	switch from, to := h.Runs[c.From].Commit, h.Runs[c.To].Commit; {
	case from == "" || to == "":
		return ""
	case from == to:
		return "same commit"
	default:
		return oneLine(fmt.Sprintf("%.7s..%.7s", from, to))
	}
}

func (h History) trends(trends []*history.Trend, names map[*history.Trend]string) grid {
	g := grid{header: []string{"series", "runs", "latest", "trend", ""}}
	for _, t := range trends {
		cells := []string{
			strconv.Itoa(len(t.Points)),
			quantity(t.Last().Value, t.Unit),
			sparkline(t.Outline(sparklineWidth)),
			h.state(t),
		}
		g.rows = append(g.rows, gridRow{name: names[t], cells: cells})
	}
	return g
}

// state says in a few words what became of a series.
func (h History) state(t *history.Trend) string {
	var facts []string
	open := 0
	for _, c := range t.Changes {
		if isOpen(c) {
			open++
		}
	}
	if open > 0 {
		facts = append(facts, phrase.Plural(open, "change"))
	}
	if accepted := len(t.Changes) - open; accepted > 0 {
		facts = append(facts, phrase.Plural(accepted, "accepted change"))
	}
	switch {
	case t.Departure != 0:
		facts = append(facts, phrase.Percent(t.Departure)+", unconfirmed")
	case t.Flat:
		facts = append(facts, "flat")
	case !isJudged(t):
		facts = append(facts, "too few runs")
	case len(t.Changes) == 0:
		facts = append(facts, "unsteady")
	}
	if !h.IsCurrent(t.Series) {
		facts = append(facts, fmt.Sprint("last in run ", t.Last().Run))
	}
	return strings.Join(facts, ", ")
}

const sparklineWidth = 24

// sparkline draws heights from 0 to 1.
func sparkline(heights []float64) string {
	bars := []rune("▁▂▃▄▅▆▇█")
	line := make([]rune, len(heights))
	for i, height := range heights {
		line[i] = bars[min(max(int(height*float64(len(bars))), 0), len(bars)-1)]
	}
	return string(line)
}

func (h History) remarks() (remarks []string) {
	for i, run := range h.Runs {
		if run.Unfinished {
			remarks = append(remarks, h.describeRun(i)+" did not finish; what it measured counts")
		}
	}
	if n := len(h.Ignored); n > 0 {
		const named = 3
		remark := "no results in " + strings.Join(h.Ignored[:min(n, named)], ", ")
		if n > named {
			remark += fmt.Sprintf(", and %d more", n-named)
		}
		remarks = append(remarks, remark)
	}
	for _, d := range h.Damaged {
		remarks = append(remarks, "left out "+d.Err.Error())
	}
	return remarks
}

// composeLatest lists the last of items, if there are any.
func composeLatest(p page, title string, items []string) {
	const most = 12
	if len(items) == 0 {
		return
	}
	detail := ""
	if len(items) > most {
		detail = fmt.Sprintf("the last %d of %d; JSON has them all", most, len(items))
		items = items[len(items)-most:]
	}
	p.heading(title, detail)
	p.notes(items)
}
