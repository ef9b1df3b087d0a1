package reporters

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/tw"
)

func (t *terminal) table(g grid) {
	g = g.compact()
	if g.prose {
		t.prose(g)
		return
	}
	if g.shortHeader != nil && g.longestName() > g.room() {
		g.header = g.shortHeader
	}
	if g.divisible {
		g.header = t.numberLongTitles(g.header)
	}
	for i, part := range g.divide() {
		if i > 0 {
			t.WriteString("\n")
		}
		t.columns(part)
	}
}

// numberLongTitles writes those that would crowd out the cells as a key, and gives their numbers in their place.
func (t *terminal) numberLongTitles(titles []string) []string {
	const longest = 28
	titles = slices.Clone(titles)
	for i, title := range titles {
		if cells.StringWidth(title) > longest {
			titles[i] = "[" + strconv.Itoa(i) + "]"
			t.WriteString(Wrap(gap+titles[i]+" ", title))
		}
	}
	return titles
}

// room is what the cells leave of a line for the names.
func (g grid) room() int {
	room := Width - len(gap)
	for i, title := range g.header[1:] {
		width := cells.StringWidth(title)
		for _, row := range g.rows {
			if row.cells != nil {
				width = max(width, cells.StringWidth(row.cells[i]))
			}
		}
		room -= len(gap) + width
	}
	return room
}

func (g grid) longestName() int {
	longest := cells.StringWidth(g.header[0])
	for _, row := range g.rows {
		longest = max(longest, cells.StringWidth(row.name))
	}
	return longest
}

// divide gives as few parts of a divisible grid as fit a line. Each repeats the first column of cells.
func (g grid) divide() (parts []grid) {
	// A longer name gets a line of its own.
	const longestBeside = 40
	names := min(g.longestName(), longestBeside)
	if !g.divisible || g.room() >= names {
		return []grid{g}
	}
	columns := []int{0}
	for i := 1; i < len(g.header)-1; i++ {
		if len(columns) > 1 && g.keep(append(columns, i)).room() < names {
			parts = append(parts, g.keep(columns))
			columns = []int{0}
		}
		columns = append(columns, i)
	}
	return append(parts, g.keep(columns))
}

// columns writes a grid. A name is never broken to fit beside its cells: it stands above them.
func (t *terminal) columns(g grid) {
	header := make([]string, len(g.header))
	for i, title := range g.header {
		header[i] = t.paint(dim, oneLine(title))
	}
	// above holds what precedes each line of the table, and at last what follows them all.
	lines, above := [][]string{header}, []string{"", ""}
	room, indent := g.room(), ""
	for _, row := range g.rows {
		name := indent + oneLine(row.name)
		if row.cells == nil {
			above[len(above)-1] += Wrap(gap, row.name)
			indent = gap
			continue
		}
		if cells.StringWidth(name) > max(room, cells.StringWidth(g.header[0])) {
			above[len(above)-1] += Wrap(gap+indent, row.name)
			name = ""
		}
		line := []string{name}
		for i, cell := range row.cells {
			line = append(line, t.paint(verdictColors[row.verdictAt(i)], oneLine(cell)))
		}
		lines = append(lines, line)
		above = append(above, "")
	}
	for i, line := range t.render(g, lines) {
		t.WriteString(above[i] + strings.TrimRight(" "+line, " \n") + "\n")
	}
	t.WriteString(above[len(above)-1])
}

// render aligns the cells of lines.
func (t *terminal) render(g grid, lines [][]string) []string {
	t.writer.Reset()
	t.rendered.Reset()
	t.writer.Options(tablewriter.WithRowAlignmentConfig(tw.CellAlignment{PerColumn: g.alignment()}))
	t.err = errors.Join(t.err, t.writer.Bulk(lines), t.writer.Render())
	return slices.Collect(strings.Lines(t.rendered.String()))
}
