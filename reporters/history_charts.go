package reporters

import (
	"fmt"
	"slices"

	"github.com/optbench/optbench/reporters/chart"
	"github.com/optbench/optbench/results/history"
	"github.com/optbench/optbench/stats"
)

func (History) illustrated() {}

// timelines draws the series of a group that changed, or else those that did not.
func (h History) timelines(group trendGroup, names map[*history.Trend]string, changed bool) (figures []figure) {
	const most = 200
	trends := slices.DeleteFunc(
		slices.Clone(group.trends),
		func(t *history.Trend) bool { return len(t.Changes) > 0 != changed || len(t.Points) < 2 },
	)
	// What would fail a job comes first.
	urgency := func(t *history.Trend) int {
		return map[bool]int{true: 1}[slices.ContainsFunc(t.Changes, func(c history.Change) bool { return c.New && c.Verdict == stats.Worse })]
	}
	slices.SortStableFunc(trends, func(a, b *history.Trend) int { return urgency(b) - urgency(a) })
	alone := len(group.trends) == len(h.Trends)
	for _, t := range trends[:min(most, len(trends))] {
		values := chart.Gaps(len(h.Runs))
		for _, p := range t.Points {
			values[p.Run] = p.Value
		}
		events, caption := h.events(t, alone)
		subject := map[bool]string{false: group.detail}[alone]
		figures = append(
			figures,
			newFigure(subject, names[t], caption, chart.Timeline(values, events, spelling(t.Unit), h.when)),
		)
	}
	if len(trends) > most {
		figures[most-1].Caption += fmt.Sprintf(
			" %d more series are not drawn; choose among them with --filter.",
			len(trends)-most,
		)
	}
	return figures
}

// events gives a series' changes and upgrades, and a caption that tells them
// apart. Among several hosts, only a change says which upgrades are its own.
func (h History) events(t *history.Trend, oneHost bool) (events []chart.Event, caption string) {
	var upgrades []history.Upgrade
	caption = "Each run's median."
	for _, c := range t.Changes {
		e := chart.Event{From: c.From, To: c.To, Tone: chart.Tone(c.Verdict)}
		e.Label = chart.Tile{Text: change(c.Ratio), Tone: e.Tone}.Label()
		e.Tip = fmt.Sprintf(
			"%s after %s and by %s: %s to %s",
			c.Kind,
			h.describeRun(c.From),
			h.describeRun(c.To),
			quantity(c.Before, t.Unit),
			quantity(c.After, t.Unit),
		)
		events, upgrades = append(events, e), append(upgrades, c.Upgrades...)
	}
	if events != nil {
		caption += " ✓ is better, ✗ worse."
	}
	// More lines than this would hide the series.
	if oneHost && len(h.Upgrades) <= 12 {
		upgrades = h.Upgrades
	}
	for _, u := range upgrades {
		events = append(events, chart.Event{From: u.Run, To: u.Run, Tip: describeUpgrade(u)})
	}
	if len(upgrades) > 0 {
		caption += " Dashes mark upgrades."
	}
	return events, caption
}
