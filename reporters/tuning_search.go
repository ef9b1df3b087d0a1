package reporters

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/reporters/chart"
	"github.com/optbench/optbench/results"
)

func (t Tuning) composeSearch(p page) {
	if len(t.Trials) < 2 {
		return
	}
	summary := fmt.Sprintf("%s in %v", phrase.Plural(t.Candidates, "build"), (t.Earlier + t.Took).Round(time.Second))
	if t.Unchanged > 0 {
		summary += fmt.Sprintf(", %d of them with hot code that had been timed already", t.Unchanged)
	}
	p.heading("The search", summary)
	p.charts(t.searchCharts)
	g := grid{header: []string{"best so far", "after", string(t.Metric), "code"}}
	for _, trial := range t.Trials[1:] {
		if trial.Led {
			cells := []string{
				trial.At.Round(time.Second).String(),
				phrase.Percent(trial.Cost),
				phrase.Percent(trial.Code),
			}
			g.rows = append(g.rows, gridRow{name: spellBuild(trial.TunedBuild), cells: cells})
		}
	}
	if t.Metric.IsSize() {
		g = g.keep([]int{0, 1})
	}
	if len(g.rows) > 0 {
		p.table(g)
	}
	p.heading("Speed against size", "each build is faster than all that are smaller")
	g = grid{header: []string{"build", "time", "code"}}
	for _, trial := range t.front() {
		cells := []string{phrase.Percent(trial.Time), phrase.Percent(trial.Code)}
		g.rows = append(g.rows, gridRow{name: spellBuild(trial.TunedBuild), cells: cells})
	}
	p.table(g)
	p.notes([]string{"these two tables are from the search's few rounds: they are rough, and flatter the best"})
}

// front lists the trials that no smaller one comes near in speed, the smallest first.
// It leaves out the bundles of flags that the search only tried, which nobody would ship.
func (t Tuning) front() (front []results.Trial) {
	const near = 0.98
	trials := slices.DeleteFunc(slices.Clone(t.Trials), func(trial results.Trial) bool { return !trial.Shippable })
	slices.SortStableFunc(trials, func(a, b results.Trial) int { return cmp.Compare(a.Code, b.Code) })
	for _, trial := range trials {
		if len(front) == 0 || trial.Time < near*front[len(front)-1].Time {
			front = append(front, trial)
		}
	}
	return front
}

func (t Tuning) searchCharts() []figure {
	// The line has a point for each of so many equal spans of time.
	const spans = 100
	whole := t.Earlier + t.Took
	at := func(i int) time.Duration { return whole * time.Duration(i) / spans }
	line := chart.Timeline{
		Values: make([]float64, spans+1), Spell: phrase.Percent, Tips: spans + 1,
		Name: func(i int) string { return at(i).Round(time.Second).String() },
	}
	leaders := make([]results.Trial, len(line.Values))
	for i := range leaders {
		leaders[i] = t.Trials[0]
		for _, trial := range t.Trials {
			if trial.Led && trial.At <= at(i) && trial.Cost < leaders[i].Cost {
				leaders[i] = trial
			}
		}
		line.Values[i] = leaders[i].Cost
	}
	line.Describe = func(i int) string { return line.Name(i) + ": " + spellBuild(leaders[i].TunedBuild) }

	var points []chart.Point
	for _, trial := range t.Trials {
		if trial.Shippable {
			point := chart.Point{Name: spellBuild(trial.TunedBuild), X: trial.Code - 1, Y: trial.Time - 1}
			point.Lo, point.Hi = math.NaN(), math.NaN()
			if t.proof.Confirmed && point.Name == spellBuild(*t.Best) {
				point.Tone = chart.Better
			}
			points = append(points, point)
		}
	}
	percent := func(change float64) string { return phrase.Percent(1 + change) }
	caption := tradeOffCaption("Changes against "+t.Baseline.Variant, results.Time, results.Lower)
	progress := "Its " + string(t.Metric) + " against " + t.Baseline.Variant + "; lower is better."
	return []figure{
		newFigure("", "The best so far", progress, line.Draw()),
		newFigure("", tradeOffTitles[results.TextSize], caption, chart.Scatter(points, percent, percent)),
	}
}
