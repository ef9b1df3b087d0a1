package reporters

import (
	"fmt"
	"slices"

	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/reporters/chart"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

func (View) illustrated() {}

// runCharts draws the figures of a run.
type runCharts struct{ View }

// tableCharts shows how a workload's variants compare, and what was measured.
func (v runCharts) tableCharts(t compare.JudgedTable) []figure {
	if t.SelfTimed {
		return nil
	}
	unit := t.Primary()
	var ratios []chart.Ratio
	for _, row := range t.Rows {
		m := row.Metric(unit)
		if m.Change != nil {
			ratios = append(ratios, ratioRow(row.Variant, m.Change.Comparison, marks(m.Change), t.Plan.Margin))
		}
		if m.Net != nil {
			ratios = append(ratios, ratioRow(netName, m.Net.Comparison, marks(m.Net), t.Plan.Margin))
		}
	}
	changes := newFigure(t.Name, "Change in "+unit.Label(), marginCaption(t.Plan.Margin), chart.Ratios(ratios))
	figures := append([]figure{changes}, sampleCharts(t)...)
	if len(v.Tables) <= manyWorkloads {
		figures = append(figures, tradeOff(t, results.TextSize), tradeOff(t, results.BuildTime))
	}
	return figures
}

func sampleCharts(t compare.JudgedTable) []figure {
	if t.SelfTimed {
		return nil
	}
	unit := t.Primary()
	var samples []chart.Samples
	for _, row := range t.Rows {
		if row.Metric(unit).N > 1 {
			// The row's own cell may belong to the program, so the samples are taken from the table.
			samples = append(samples, chart.Samples{Name: row.Variant, Values: t.Cell(row.Variant).Samples[unit]})
		}
	}
	spread := chart.Distributions(samples, spelling(unit))
	figures := []figure{
		newFigure(t.Name, "Distribution of "+unit.Label(), "A histogram, over a bar for the middle half.", spread),
	}
	if !t.Unpaired {
		const caption = "Each about its own median, at one magnification."
		rounds := chart.Rounds(samples, spelling(unit))
		figures = append(figures, newFigure(t.Name, "Samples in round order", caption, rounds))
	}
	return figures
}

// manyWorkloads is the number of workloads above which only their geomean is drawn against code size and build
// time.
const manyWorkloads = 100

func marginCaption(margin float64) string {
	return fmt.Sprintf("With its interval. The margin, ±%s, is shaded.", share(margin))
}

func tradeOff(t compare.JudgedTable, cost results.Unit) figure {
	var points []chart.Point
	for _, row := range t.Rows {
		m := row.Metric(t.Primary())
		if paid, ok := row.Lookup(cost); ok && m.N > 0 {
			p := chart.Point{
				Name: row.Variant,
				X:    paid.Median.Center,
				Y:    m.Median.Center,
				Lo:   m.Median.Lo,
				Hi:   m.Median.Hi,
			}
			if m.Change != nil {
				p.Tone = chart.Tone(m.Change.Verdict)
			}
			points = append(points, p)
		}
	}
	// Ticks are round in the unit that the points are in.
	step := 1.0
	needsLargerUnit := func(p chart.Point) bool { return p.X/step >= 1000 && number(p.X).known() }
	for cost == results.TextSize && slices.ContainsFunc(points, needsLargerUnit) {
		step *= 1024
	}
	for i := range points {
		points[i].X /= step
	}
	d := chart.Scatter(points, func(x float64) string { return quantity(x*step, cost) }, spelling(t.Primary()))
	caption := tradeOffCaption("Medians", t.Primary(), t.Meaning(t.Primary()).Better)
	return newFigure(t.Name, tradeOffTitles[cost], caption, d)
}

var tradeOffTitles = map[results.Unit]string{
	results.TextSize:  "Speed against code size",
	results.BuildTime: "Speed against build time",
}

func tradeOffCaption(of string, unit results.Unit, better results.Direction) string {
	caption := fmt.Sprintf("%s, with %s upwards", of, unit.Label())
	switch better {
	case results.Lower:
		return caption + "; lower left is best."
	case results.Higher:
		return caption + "; upper left is best."
	default:
		return caption + "."
	}
}

// geomeanCharts sums up the variants in time, and against what they cost.
func (v runCharts) geomeanCharts() []figure {
	var ratios []chart.Ratio
	costs := map[compare.Subject]compare.Geomean{}
	for _, mean := range v.Geomeans {
		costs[compare.Subject{Variant: mean.Variant, Baseline: mean.Baseline, Unit: mean.Unit}] = mean
	}
	points := map[results.Unit][]chart.Point{}
	for _, mean := range v.Geomeans {
		if mean.Unit != results.Time || !mean.Primary || mean.Net {
			continue
		}
		ratios = append(ratios, ratioRow(mean.Variant, mean.Comparison, marks(&mean.Change), v.Run.Plan.Margin))
		for _, unit := range []results.Unit{results.TextSize, results.BuildTime} {
			if cost, ok := costs[compare.Subject{Variant: mean.Variant, Baseline: mean.Baseline, Unit: unit}]; ok {
				if points[unit] == nil {
					points[unit] = []chart.Point{{Name: "baseline"}}
				}
				points[unit] = append(points[unit], chart.Point{
					Name: mean.Variant,
					X:    cost.Ratio.Center - 1,
					Y:    mean.Ratio.Center - 1,
					Lo:   mean.Ratio.Lo - 1,
					Hi:   mean.Ratio.Hi - 1,
					Tone: chart.Tone(mean.Verdict),
				})
			}
		}
	}
	percent := func(change float64) string { return phrase.Percent(1 + change) }
	against := func(cost results.Unit) figure {
		caption := tradeOffCaption("Changes", results.Time, results.Lower)
		return newFigure("geomean", tradeOffTitles[cost], caption, chart.Scatter(points[cost], percent, percent))
	}
	return []figure{
		newFigure("geomean", "Change in time", marginCaption(v.Run.Plan.Margin), chart.Ratios(ratios)),
		against(results.TextSize),
		against(results.BuildTime),
	}
}
