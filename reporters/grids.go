package reporters

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// A grid is a table. Its first column names the rows.
type grid struct {
	header []string
	rows   []gridRow
	// words holds the titles of further columns that are not of numbers.
	words []string
	// prose says that the last column, and not the first, wraps where room is short.
	prose bool
	// shortHeader, unless nil, replaces the header where room is short.
	shortHeader []string
	// divisible says that, where room is short, the columns after the second may go on in further tables.
	divisible bool
}

// A gridRow with no cells is the title of a section.
type gridRow struct {
	name  string
	cells []string
	// verdict colours the last cell.
	verdict stats.Verdict
	// summary marks a total or a geomean, which stays last when a page sorts the rows.
	summary bool
	// verdicts, unless nil, colours each cell.
	verdicts []stats.Verdict
}

func (r *gridRow) add(cell string, verdict stats.Verdict) {
	r.cells = append(r.cells, cell)
	r.verdicts = append(r.verdicts, verdict)
}

// verdictAt returns the verdict that colours a cell, if any does.
func (r gridRow) verdictAt(i int) stats.Verdict {
	switch {
	case r.verdicts != nil:
		return r.verdicts[i]
	case i == len(r.cells)-1:
		return r.verdict
	}
	return ""
}

// keep returns the grid with only its names and the given columns of cells.
func (g grid) keep(columns []int) grid {
	withNames := func(header []string) []string { return append(header[:1:1], pick(header[1:], columns)...) }
	g.header = withNames(g.header)
	if g.shortHeader != nil {
		g.shortHeader = withNames(g.shortHeader)
	}
	g.rows = slices.Clone(g.rows)
	for i, row := range g.rows {
		g.rows[i].cells = pick(row.cells, columns)
		g.rows[i].verdicts = pick(row.verdicts, columns)
	}
	return g
}

// pick returns the elements at some indexes. The result is nil only if the list is nil.
func pick[T any](all []T, indexes []int) []T {
	if all == nil {
		return nil
	}
	some := make([]T, len(indexes))
	for n, i := range indexes {
		some[n] = all[i]
	}
	return some
}

// compact drops the columns that are empty in every row.
func (g grid) compact() grid {
	var filled []int
	for i := range len(g.header) - 1 {
		if slices.ContainsFunc(g.rows, func(row gridRow) bool { return row.cells != nil && row.cells[i] != "" }) {
			filled = append(filled, i)
		}
	}
	if len(filled) == len(g.header)-1 {
		return g
	}
	return g.keep(filled)
}

func pOf(c *compare.Change) string {
	if c.Identical {
		return ""
	}
	return pValue(c.P)
}

func verdictOf(c *compare.Change) string { return string(c.Verdict) + marks(c) }

func comparisons(t compare.JudgedTable, unit results.Unit) grid {
	g := grid{header: []string{"variant", unit.Label(), "", "change", "speed", "interval", "p", "n", "verdict"}}
	changeRow := func(name string, c *compare.Change) gridRow {
		return gridRow{
			name: name,
			cells: slices.Concat(
				[]string{"", ""},
				ratioCells(c.Comparison, unit),
				[]string{pOf(c), strconv.Itoa(c.N), verdictOf(c)},
			),
			verdict: c.Verdict,
		}
	}
	for _, row := range t.Rows {
		m, measured := row.Lookup(unit)
		r := gridRow{name: row.Variant, cells: make([]string, len(g.header)-1)}
		verdict := &r.cells[len(r.cells)-1]
		switch {
		case row.Status != results.OK:
			*verdict = string(row.Status)
		case !measured:
			*verdict = "unavailable"
		case row.IsBaseline():
			*verdict = "baseline"
		case m.Change == nil:
			*verdict = "no baseline"
		default:
			r = changeRow(row.Variant, m.Change)
		}
		if measured {
			const medianColumn, spreadColumn, countColumn = 0, 1, 6
			r.cells[medianColumn] = quantity(m.Median.Center, unit)
			r.cells[spreadColumn] = spread(m.Median)
			r.cells[countColumn] = strconv.Itoa(m.N)
			if unit == t.Primary() && isNoisy(t, row) {
				r.cells[spreadColumn] += noiseMark
			}
		}
		g.rows = append(g.rows, r)
		if m.Net != nil {
			g.rows = append(g.rows, changeRow(netName, m.Net))
		}
	}
	return g
}

// netName names the row that compares the one above it with its control.
const netName = "└ vs its control"

// ratioCells fills the columns change, speed and interval.
func ratioCells(c stats.Comparison, unit results.Unit) []string {
	speed := ""
	if unit == results.Time && c.Ratio.Center > 0 {
		speed = speedFactor(c.Ratio.Center)
	}
	return []string{change(c.Ratio), speed, bounds(c.Ratio)}
}

// medians returns a grid with a section for each workload and a column for each unit.
func medians(v View, units []results.Unit) grid {
	g := grid{header: []string{"variant"}}
	for _, unit := range units {
		g.header = append(g.header, unit.Label())
		if unit == results.TextSize {
			g.header = append(g.header, "change")
		}
	}
	for _, t := range v.Tables {
		if t.Parent != "" {
			continue
		}
		section := []gridRow{{name: t.Name}}
		for _, row := range t.Rows {
			r := gridRow{name: row.Variant}
			for _, unit := range units {
				r.cells = append(r.cells, medianCells(row, unit)...)
			}
			if cmp.Or(r.cells...) != "" {
				section = append(section, r)
			}
		}
		if len(section) > 1 {
			g.rows = append(g.rows, section...)
		}
	}
	return g
}

// medianCells returns a row's median in a unit. The size of the code is followed by its change.
func medianCells(row compare.Row, unit results.Unit) []string {
	var median, difference string
	m, measured := row.Lookup(unit)
	if measured {
		median = quantity(m.Median.Center, unit)
	}
	if unit != results.TextSize {
		return []string{median}
	}
	if m.Change != nil {
		difference = change(m.Change.Ratio)
	}
	return []string{median, difference}
}

// geomeans returns the grid of the geomeans. It is empty if it would only repeat a single workload's table.
func geomeans(v View) grid {
	g := grid{header: []string{"variant", "change", "speed", "interval", "code", "workloads", "verdict"}}
	code := map[[2]string]string{}
	for _, mean := range v.Geomeans {
		if mean.Unit == results.TextSize {
			code[[2]string{mean.Variant, mean.Baseline}] = change(mean.Ratio)
		}
	}
	tables := map[results.Unit]int{}
	for _, t := range v.Tables {
		if !t.SelfTimed {
			tables[t.Primary()]++
		}
	}
	section := ""
	for _, mean := range v.Geomeans {
		if !mean.Primary || tables[mean.Unit] < 2 {
			continue
		}
		name := mean.Variant
		title := mean.Unit.Label() + " against " + mean.Baseline
		followsItsVariant := len(g.rows) > 0 && g.rows[len(g.rows)-1].name == name
		if mean.Net && followsItsVariant {
			name = netName
		} else if title != section {
			section = title
			g.rows = append(g.rows, gridRow{name: title})
		}
		count := fmt.Sprintf("%d of %d", len(mean.Workloads), tables[mean.Unit])
		codeChange := code[[2]string{mean.Variant, mean.Baseline}]
		cells := append(ratioCells(mean.Comparison, mean.Unit), codeChange, count, verdictOf(&mean.Change))
		g.rows = append(g.rows, gridRow{name: name, cells: cells, verdict: mean.Verdict})
	}
	return g
}
