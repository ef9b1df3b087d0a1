package reporters

import (
	"fmt"
	"slices"

	"github.com/optbench/optbench/reporters/chart"
	"github.com/optbench/optbench/results/history"
)

func (History) illustrated() {}

// These limits on one call of timelines keep a page of many long series small.
const (
	mostTimelines = 200
	mostTips      = 12000
	// A strip for each of more runs than this would be too thin to point at.
	mostTipsEach = 800
)

// timelines draws the series of a group that have an unaccepted change or, if changed is false, the other series.
func timelines(h History, group trendGroup, names map[*history.Trend]string, changed bool) (figures []figure) {
	// What would fail a job comes first.
	var urgent, others []*history.Trend
	for _, t := range group.trends {
		switch {
		case slices.ContainsFunc(t.Changes, isOpen) != changed || len(t.Points) < 2:
			continue
		case slices.ContainsFunc(t.Changes, history.LevelChange.IsRegression):
			urgent = append(urgent, t)
		default:
			others = append(others, t)
		}
	}
	trends := slices.Concat(urgent, others)
	shown := trends[:min(mostTimelines, len(trends))]
	alone := len(group.trends) == len(h.Trends)
	subject := group.detail
	if alone {
		subject = ""
	}
	for _, t := range shown {
		events, caption := eventsOf(h, t, alone)
		series := chart.Timeline{
			Values:   chart.Gaps(len(h.Runs)),
			Events:   events,
			Spell:    spelling(t.Unit),
			Name:     h.when,
			Describe: h.describePoint,
			Tips:     min(mostTipsEach, mostTips/len(shown)),
		}
		for _, p := range t.Points {
			series.Values[p.Run] = p.Value
		}
		figures = append(figures, newFigure(subject, names[t], caption, series.Draw()))
	}
	if rest := len(trends) - len(shown); rest > 0 {
		const advice = " %d more series are not drawn; choose among them with --filter."
		figures[len(figures)-1].Caption += fmt.Sprintf(advice, rest)
	}
	return figures
}

func (h History) describePoint(run int) string {
	if commit := h.Runs[run].Commit; commit != "" {
		return fmt.Sprintf("%s at %.7s", h.describeRun(run), commit)
	}
	return h.describeRun(run)
}

// eventsOf returns a series' changes and upgrades, with a caption that tells them apart. If there are several
// hosts, it returns only the upgrades that are attached to a change, since the others may be of another host.
func eventsOf(h History, t *history.Trend, oneHost bool) (events []chart.Event, caption string) {
	var upgrades []history.Upgrade
	caption = "Each run's median; point at one for its date."
	for _, c := range t.Changes {
		e := chart.Event{From: c.From, To: c.To, Tone: chart.Tone(c.Verdict)}
		e.Label = chart.Tile{Text: change(c.Ratio), Tone: e.Tone}.Label()
		e.Tip = fmt.Sprintf("%s after %s and by %s: ", c.Kind, h.describeRun(c.From), h.describeRun(c.To))
		e.Tip += quantity(c.Before, t.Unit) + " to " + quantity(c.After, t.Unit)
		events = append(events, e)
		upgrades = append(upgrades, c.Upgrades...)
	}
	if events != nil {
		caption += " ✓ is better, ✗ worse."
	}
	// More lines than this would hide the series.
	const mostUpgrades = 12
	if oneHost && len(h.Upgrades) <= mostUpgrades {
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
