package reporters

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/reporters/chart"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
	"github.com/optbench/optbench/stats"
)

// A pasted document has markdown that is pasted into a comment, where it cannot link to files of charts.
type pasted interface{ pasted() }

func (GateReport) pasted() {}

// rowsPerChart keeps a chart's axis in sight of its first row.
const rowsPerChart = 12

func ratioFigures(subject, title, caption string, rows []chart.Ratio) (figures []figure) {
	for chunk := range slices.Chunk(rows, rowsPerChart) {
		if figures != nil {
			caption = "Continued."
		}
		figures = append(figures, newFigure(subject, title, caption, chart.Ratios(chunk)))
	}
	return figures
}

// findingCharts sets findings against their limits.
func (g gateTables) findingCharts(findings []check.Finding, colour stats.Verdict) []figure {
	// A reader can look up the other findings in the tables.
	const most = 120
	var rows []chart.Ratio
	for _, f := range findings[:min(most, len(findings))] {
		if f.Change == nil {
			continue
		}
		cells := g.findingRow(f, colour)
		name := strings.TrimSpace(cells.name + " " + cells.cells[0])
		if f.Unit != results.Time {
			name += ", " + f.Unit.Label()
		}
		r := f.Change.Ratio
		row := chart.Ratio{
			Name: name, Value: change(r) + " " + outcomeText(f), Tone: chart.Tone(colour),
			Center: r.Center, Lo: r.Lo, Hi: r.Hi,
			Band: chart.Band{From: 1 - f.Limit, To: 1 + f.Limit, Label: fmt.Sprintf("limit: %.3g%%", 100*f.Limit)},
		}
		switch g.direction(f) {
		case results.Lower:
			row.Band.From = math.Inf(-1)
		case results.Higher:
			row.Band.To = math.Inf(1)
		case results.Unknown:
			// The limit applies in both directions.
		}
		rows = append(rows, row)
	}
	caption := "With its interval. What the gate allows is shaded."
	if len(findings) > most {
		caption += " Only the first " + strconv.Itoa(most) + " are drawn."
	}
	return ratioFigures(outcomeText(findings[0]), "Change against the limit", caption, rows)
}

// direction returns the way in which a finding's unit improves. It is Unknown for a geomean of workloads that
// disagree.
func (g gateTables) direction(f check.Finding) (better results.Direction) {
	for _, t := range g.Run.Tables {
		cell := t.Cell(f.Variant)
		isCovered := f.Rows > 0 || t.Name == f.Workload
		if !isCovered || cell == nil || cell.Samples[f.Unit] == nil {
			continue
		}
		own := t.Meaning(f.Unit).Better
		if better != results.Unknown && own != better {
			return results.Unknown
		}
		better = own
	}
	return better
}

// composeMeasurements adds what is behind a gate's verdict, on a page with charts.
func (g GateReport) composeMeasurements(p page) {
	if !showsCharts(p) || g.View.Count(results.OK) == 0 {
		return
	}
	p.fold("Each workload's samples", func() {
		for _, t := range g.Tables {
			if !t.SelfTimed {
				p.heading(t.Name, describeTable(t, g.Run.Plan))
				p.charts(func() []figure { return sampleCharts(t) })
			}
		}
	})
}

// claimCharts sets what was measured against what is claimed.
func claimCharts(c ClaimReport) (figures []figure) {
	for _, contest := range c.Contests {
		least, most := c.Claimed(contest)
		claimed := chart.Band{From: 1 + least, To: 1 + most, Label: "claimed: " + c.bound(contest)}
		var rows []chart.Ratio
		add := func(name string, r check.Ruling) {
			if r.Verdict != check.Unmeasurable {
				rows = append(rows, chart.Ratio{
					Name:   name,
					Value:  change(stats.Exactly(1+r.Gain.Center)) + " " + string(r.Verdict),
					Tone:   chart.Tone(claimColours[r.Verdict]),
					Center: 1 + r.Gain.Center,
					Lo:     1 + r.Gain.Lo,
					Hi:     1 + r.Gain.Hi,
					Band:   claimed,
				})
			}
		}
		if len(contest.Rows) > 1 {
			add("geomean", contest.Ruling)
		}
		for _, row := range contest.Rows {
			add(row.Workload, row.Ruling)
		}
		caption := "The " + c.measure() + ", with its interval. What is claimed is shaded."
		figures = append(figures, ratioFigures(c.Says, contest.Of+" against "+contest.Vs, caption, rows)...)
	}
	return figures
}
