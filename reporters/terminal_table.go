package reporters

import (
	"slices"
	"strconv"
	"strings"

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

// numberLongTitles replaces each title that would crowd out the cells with a number, and writes a key to those
// numbers.
func (t *terminal) numberLongTitles(titles []string) []string {
	const longest = 28
	titles = slices.Clone(titles)
	for i, title := range titles {
		if widthOf(title) > longest {
			titles[i] = "[" + strconv.Itoa(i) + "]"
			t.WriteString(Wrap(gap+titles[i]+" ", title))
		}
	}
	return titles
}

// cellWidths returns the width of each column except the column of names.
func (g grid) cellWidths() []int {
	widths := make([]int, len(g.header)-1)
	widen := func(texts []string) {
		for i, text := range texts {
			widths[i] = max(widths[i], widthOf(oneLine(text)))
		}
	}
	widen(g.header[1:])
	for _, row := range g.rows {
		widen(row.cells)
	}
	return widths
}

// room is what the cells leave of a line for the names.
func (g grid) room() int { return roomBeside(g.cellWidths()) }

func roomBeside(widths []int) int {
	room := Width - len(gap)
	for _, width := range widths {
		room -= len(gap) + width
	}
	return room
}

func (g grid) longestName() int {
	longest := widthOf(g.header[0])
	for _, row := range g.rows {
		longest = max(longest, widthOf(row.name))
	}
	return longest
}

// divide splits a divisible grid into as few parts as fit on a line. Each part repeats the first column of cells.
func (g grid) divide() (parts []grid) {
	if !g.divisible || len(g.header) == 1 {
		return []grid{g}
	}
	// A longer name gets a line of its own.
	const longestBeside = 40
	names := min(g.longestName(), longestBeside)
	widths := g.cellWidths()
	columns := []int{0}
	for i := 1; i < len(widths); i++ {
		if len(columns) > 1 && roomBeside(pick(widths, append(columns, i))) < names {
			parts = append(parts, g.keep(columns))
			columns = []int{0}
		}
		columns = append(columns, i)
	}
	return append(parts, g.keep(columns))
}

// columns writes a grid. A name is never broken to fit beside its cells: it stands above them.
func (t *terminal) columns(g grid) {
	line := tableLine{terminal: t, widths: g.cellWidths(), alignment: g.alignment(), nameWidth: widthOf(g.header[0])}
	room := max(roomBeside(line.widths), line.nameWidth)
	// The rows that follow the title of a section are indented.
	firstIndented := slices.IndexFunc(g.rows, func(row gridRow) bool { return row.cells == nil })
	indentOf := func(i int) string {
		if firstIndented >= 0 && i > firstIndented {
			return gap
		}
		return ""
	}
	for i, row := range g.rows {
		if width := len(indentOf(i)) + widthOf(oneLine(row.name)); row.cells != nil && width <= room {
			line.nameWidth = max(line.nameWidth, width)
		}
	}

	line.write(g.header[0], dim, g.header[1:], func(int) string { return dim })
	for i, row := range g.rows {
		if row.cells == nil {
			t.WriteString(Wrap(gap, row.name))
			continue
		}
		name := indentOf(i) + oneLine(row.name)
		if widthOf(name) > room {
			t.WriteString(Wrap(gap+indentOf(i), row.name))
			name = ""
		}
		line.write(name, "", row.cells, func(i int) string { return verdictColors[row.verdictAt(i)] })
	}
}

// A tableLine writes the lines of one table. Tablewriter, which writes the tables of
// markdown, would take as long as all the rest of a report of many benchmarks.
type tableLine struct {
	*terminal
	nameWidth int
	// widths holds the widths of the cells. The alignment has one more entry, at its start, for the names.
	widths    []int
	alignment tw.Alignment
	// owed counts the spaces to write if more text follows on the line.
	owed int
}

func (l *tableLine) write(name, nameStyle string, texts []string, styleOf func(int) string) {
	l.owed = 0
	l.cell(name, nameStyle, l.nameWidth, l.alignment[0])
	for i, text := range texts {
		style := ""
		if l.color {
			style = styleOf(i)
		}
		l.cell(text, style, l.widths[i], l.alignment[i+1])
	}
	l.WriteString("\n")
}

func (l *tableLine) cell(text, style string, width int, align tw.Align) {
	text = oneLine(text)
	before, after := 0, width-widthOf(text)
	if align == tw.AlignRight {
		before, after = after, before
	}
	l.owed += len(gap) + before
	if text != "" {
		l.WriteString(strings.Repeat(" ", l.owed))
		l.WriteString(l.paint(style, text))
		l.owed = 0
	}
	l.owed += after
}
