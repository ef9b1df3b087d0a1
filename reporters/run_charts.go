package reporters

import (
	"fmt"
	"slices"

	"github.com/optbench/optbench/reporters/chart"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

func (View) illustrated() {}

const signs = "✓ better, ✗ worse, = same, ? unresolved."

// overview is the heat map of a run: a row for each workload, a column for each variant.
func (v View) overview() []figure {
	var heat chart.Heat
	tables := slices.DeleteFunc(slices.Clone(v.Tables), func(t compare.Table) bool { return t.SelfTimed })
	column := map[string]int{}
	for _, t := range tables {
		for _, row := range t.Rows {
			if _, ok := column[row.Variant]; !ok {
				column[row.Variant] = len(heat.Columns)
				heat.Columns = append(heat.Columns, chart.HeatColumn{Name: row.Variant})
			}
		}
	}
	if len(heat.Columns) < 2 {
		return nil
	}
	for _, t := range tables {
		tiles := make([]chart.Tile, len(heat.Columns))
		for _, row := range t.Rows {
			tiles[column[row.Variant]] = tile(row, t.Primary())
		}
		heat.Rows = append(heat.Rows, chart.HeatRow{Name: t.Name, Tiles: tiles})
	}
	f := newFigure(
		"",
		"Every cell against its baseline",
		"The change in time, or in the workload's own metric. "+signs,
		chart.Drawing{},
	)
	f.heat, f.wide = &heat, true
	return []figure{f}
}

func tile(row compare.Row, unit results.Unit) chart.Tile {
	switch c := row.Metrics[unit].Change; {
	case row.Status != results.OK:
		return chart.Tile{Text: string(row.Status)}
	case row.IsBaseline():
		return chart.Tile{Text: "baseline"}
	case c == nil:
		return chart.Tile{Text: "no baseline"}
	default:
		return chart.Tile{Text: change(c.Ratio) + marks(c), Tone: chart.Tone(c.Verdict), Ratio: c.Ratio.Center}
	}
}

// tableCharts shows how a workload's variants compare, and what was measured.
func (v View) tableCharts(t compare.Table) []figure {
	if t.SelfTimed {
		return nil
	}
	unit := t.Primary()
	var ratios []chart.Ratio
	for _, row := range t.Rows {
		m := row.Metrics[unit]
		if m.Change != nil {
			ratios = append(ratios, ratioRow(row.Variant, m.Change.Comparison, marks(m.Change), t.Plan.Margin))
		}
		if m.Net != nil {
			ratios = append(ratios, ratioRow(netName, m.Net.Comparison, marks(m.Net), t.Plan.Margin))
		}
	}
	figures := append(
		[]figure{newFigure(t.Name, "Change in "+unit.Label(), marginCaption(t.Plan.Margin), chart.Ratios(ratios))},
		sampleCharts(t)...)
	if len(v.Tables) <= manyWorkloads {
		figures = append(
			figures,
			tradeOff(t, results.TextSize, "code size"),
			tradeOff(t, results.BuildTime, "build time"),
		)
	}
	return figures
}

func sampleCharts(t compare.Table) []figure {
	if t.SelfTimed {
		return nil
	}
	unit := t.Primary()
	var samples []chart.Samples
	for _, row := range t.Rows {
		if row.Metrics[unit].N > 1 {
			// A reported metric's row holds the samples of its program.
			samples = append(samples, chart.Samples{Name: row.Variant, Values: t.Cell(row.Variant).Samples[unit]})
		}
	}
	figures := []figure{
		newFigure(
			t.Name,
			"Distribution of "+unit.Label(),
			"A histogram, over a bar for the middle half.",
			chart.Distributions(samples, spelling(unit)),
		),
	}
	if !t.Unpaired {
		figures = append(
			figures,
			newFigure(
				t.Name,
				"Samples in round order",
				"Each about its own median, at one magnification.",
				chart.Rounds(samples, spelling(unit)),
			),
		)
	}
	return figures
}

// manyWorkloads is the count past which only their geomean is drawn against its costs.
const manyWorkloads = 100

func marginCaption(margin float64) string {
	return fmt.Sprintf("With its interval. The margin, ±%s, is shaded.", share(margin))
}

func tradeOff(t compare.Table, cost results.Unit, label string) figure {
	var points []chart.Point
	for _, row := range t.Rows {
		m := row.Metrics[t.Primary()]
		if paid, ok := row.Metrics[cost]; ok && m.N > 0 {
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
	for cost == results.TextSize && slices.ContainsFunc(points, func(p chart.Point) bool { return p.X/step >= 1000 && number(p.X).known() }) {
		step *= 1024
	}
	for i := range points {
		points[i].X /= step
	}
	d := chart.Scatter(points, func(x float64) string { return quantity(x*step, cost) }, spelling(t.Primary()))
	return tradeOffFigure(t.Name, "Medians", t.Primary(), t.Meaning(t.Primary()).Better, label, d)
}

func tradeOffFigure(
	subject, of string,
	unit results.Unit,
	better results.Direction,
	cost string,
	d chart.Drawing,
) figure {
	best := map[results.Direction]string{results.Lower: "; lower left is best", results.Higher: "; upper left is best"}[better]
	return newFigure(subject, "Speed against "+cost, fmt.Sprintf("%s, with %s upwards%s.", of, unit.Label(), best), d)
}

// geomeanCharts sums up the variants in time, and against what they cost.
func (v View) geomeanCharts() []figure {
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
	percent := func(change float64) string { return compare.Percent(1 + change) }
	against := func(unit results.Unit, label string) figure {
		return tradeOffFigure(
			"geomean",
			"Changes",
			results.Time,
			results.Lower,
			label,
			chart.Scatter(points[unit], percent, percent),
		)
	}
	return []figure{
		newFigure("geomean", "Change in time", marginCaption(v.Run.Plan.Margin), chart.Ratios(ratios)),
		against(results.TextSize, "code size"), against(results.BuildTime, "build time"),
	}
}
