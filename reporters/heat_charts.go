package reporters

import (
	"fmt"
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
	// marks holds those that follow any tile's change.
	marks string
}

func (v View) overview() []figure {
	tables := v.judged()
	m := heatMap{column: map[string]int{}}
	for _, t := range tables {
		m.addColumns(t)
	}
	if len(m.Columns) < 2 {
		return nil
	}
	var units []results.Unit
	workloads := map[results.Unit]int{}
	for _, t := range tables {
		m.addWorkload(t)
		if workloads[t.Primary()] == 0 {
			units = append(units, t.Primary())
		}
		workloads[t.Primary()]++
	}
	for _, unit := range units {
		name := "geomean"
		if len(units) > 1 {
			name += " of " + unit.Label()
		}
		if workloads[unit] > 1 {
			m.addGeomeans(name, v.Geomeans, unit, workloads[unit])
		}
	}
	f := newFigure("", "Every cell against its baseline", m.legend(), chart.Drawing{})
	f.heat = &m.Heat
	f.wide = true
	return []figure{f}
}

func (m *heatMap) addColumns(t compare.Table) {
	for _, row := range t.Rows {
		if _, ok := m.column[row.Variant]; !ok {
			m.column[row.Variant] = len(m.Columns)
			m.Columns = append(m.Columns, chart.HeatColumn{Name: row.Variant})
		}
	}
}

func (m *heatMap) addWorkload(t compare.Table) {
	tiles := make([]chart.Tile, len(m.Columns))
	for _, row := range t.Rows {
		tile := &tiles[m.column[row.Variant]]
		switch c := row.Metrics[t.Primary()].Change; {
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

// addGeomeans sums up the workloads that are judged on a unit. A geomean of only some of them says so.
func (m *heatMap) addGeomeans(name string, means []compare.Geomean, unit results.Unit, workloads int) {
	tiles := make([]chart.Tile, len(m.Columns))
	// A variant with several baselines shows the geomean that covers most.
	covered := map[string]int{}
	for _, mean := range means {
		i, drawn := m.column[mean.Variant]
		if !drawn || mean.Unit != unit || !mean.Primary || mean.Net || len(mean.Workloads) <= covered[mean.Variant] {
			continue
		}
		covered[mean.Variant] = len(mean.Workloads)
		tiles[i] = m.tile(&mean.Change)
		if len(mean.Workloads) < workloads {
			tiles[i].Text += fmt.Sprintf(" (%d of %d)", len(mean.Workloads), workloads)
		}
		if baseline, ok := m.column[mean.Baseline]; ok && covered[mean.Baseline] == 0 {
			tiles[baseline].Text = "baseline"
		}
	}
	if len(covered) > 0 {
		m.Rows = append(m.Rows, chart.HeatRow{Name: name, Tiles: tiles, Summary: true})
	}
}

func (m *heatMap) tile(c *compare.Change) chart.Tile {
	m.marks += marks(c)
	return chart.Tile{Text: change(c.Ratio) + marks(c), Tone: chart.Tone(c.Verdict), Ratio: c.Ratio.Center}
}

// legend explains the verdicts' signs, and each mark that the map has.
func (m *heatMap) legend() string {
	legend := "The change in time, or in the workload's own metric. ✓ better, ✗ worse, = same, ? unresolved."
	if strings.Contains(m.marks, layoutMark) {
		legend += " " + layoutMark + " link layout alone could explain it."
	}
	if strings.Contains(m.marks, tailMark) {
		legend += " " + tailMark + " the tail moved."
	}
	return legend
}
