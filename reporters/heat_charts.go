package reporters

import (
	"slices"
	"strings"

	"github.com/optbench/optbench/reporters/chart"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

// A heatMap is a run at a glance: a row for each workload, a column for each variant, and their geomeans.
type heatMap struct {
	chart.Heat
	// column gives each variant's index.
	column map[string]int
	// marks holds the marks that appear in any tile, for the legend.
	marks string
}

func (v runCharts) overview() []figure {
	tables := v.judged()
	m := heatMap{column: map[string]int{}}
	for _, t := range tables {
		m.addColumns(t)
	}
	if len(m.Columns) < 2 {
		return nil
	}
	for _, t := range tables {
		m.addWorkload(t)
	}
	m.addGeomeans(summariesOf(v.View))
	answers := runAnswers{v.Report}
	for _, a := range answers.all() {
		if i, ok := m.column[a.winner]; ok {
			m.Columns[i].Starred = true
		}
	}
	f := newFigure("", "Every cell against its baseline", m.legend(answers.isOfBuilds()), chart.Drawing{})
	f.heat = &m.Heat
	f.wide = true
	return []figure{f}
}

func (m *heatMap) addColumns(t compare.JudgedTable) {
	for _, row := range t.Rows {
		if _, ok := m.column[row.Variant]; !ok {
			m.column[row.Variant] = len(m.Columns)
			m.Columns = append(m.Columns, chart.HeatColumn{Name: row.Variant})
		}
	}
}

func (m *heatMap) addWorkload(t compare.JudgedTable) {
	tiles := make([]chart.Tile, len(m.Columns))
	for _, row := range t.Rows {
		tile := &tiles[m.column[row.Variant]]
		switch c := row.Metric(t.Primary()).Change; {
		case row.Status != results.OK:
			tile.Text = string(row.Status)
		case row.IsBaseline():
			tile.Text = "baseline"
		case c == nil:
			tile.Text = "no baseline"
		default:
			*tile = m.tile(c)
		}
	}
	m.Rows = append(m.Rows, chart.HeatRow{Name: t.Name, Tiles: tiles})
}

// addGeomeans adds a row for each unit that several workloads are judged on. Its baselines share the row.
func (m *heatMap) addGeomeans(summaries []*summary) {
	var units []results.Unit
	tiles := map[results.Unit][]chart.Tile{}
	for _, s := range summaries {
		for variant, mean := range s.means {
			if !mean.Primary || len(s.tables) < 2 {
				continue
			}
			if tiles[s.unit] == nil {
				units = append(units, s.unit)
				tiles[s.unit] = make([]chart.Tile, len(m.Columns))
			}
			tile := m.tile(&mean.Change)
			tile.Text = strings.TrimSpace(tile.Text + " " + s.coverage(mean))
			m.fill(tiles[s.unit], variant, tile)
			m.fill(tiles[s.unit], s.baseline, chart.Tile{Text: "baseline"})
		}
	}
	for _, unit := range units {
		row := chart.HeatRow{Name: "geomean", Tiles: tiles[unit], Summary: true}
		if len(units) > 1 || unit != results.Time {
			row.Name += " of " + unit.Label()
		}
		m.Rows = append(m.Rows, row)
	}
}

// fill returns a variant its tile in a row, unless it has one.
func (m *heatMap) fill(row []chart.Tile, variant string, tile chart.Tile) {
	if i, ok := m.column[variant]; ok && row[i].Text == "" {
		row[i] = tile
	}
}

func (m *heatMap) tile(c *compare.Change) chart.Tile {
	if !strings.Contains(m.marks, marks(c)) {
		m.marks += marks(c)
	}
	return chart.Tile{Text: change(c.Ratio) + marks(c), Tone: chart.Tone(c.Verdict), Ratio: c.Ratio.Center}
}

// legend explains the verdicts' signs, and each mark that the map has.
func (m *heatMap) legend(ofBuilds bool) string {
	legend := "The change in time, or in the workload's own metric. ✓ better, ✗ worse, = same, ? unresolved."
	if strings.Contains(m.marks, layoutMark) {
		legend += " " + layoutMark + " link layout alone could explain it."
	}
	if strings.Contains(m.marks, tailMark) {
		legend += " " + tailMark + " the tail moved."
	}
	switch {
	case !slices.ContainsFunc(m.Columns, func(c chart.HeatColumn) bool { return c.Starred }):
		return legend
	case ofBuilds:
		return legend + " " + chart.Star + " recommended."
	}
	return legend + " " + chart.Star + " the winner."
}
