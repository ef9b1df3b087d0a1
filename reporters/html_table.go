package reporters

import (
	"strings"

	"github.com/olekukonko/tablewriter/tw"

	"github.com/optbench/optbench/reporters/chart"
)

type htmlTable struct {
	Class  string
	Header []htmlCell
	Groups []htmlGroup
}

// An htmlGroup is rows that sort among themselves.
type htmlGroup struct {
	Title string
	Rows  []htmlRow
}

type htmlRow struct {
	Name  string
	Class rowClass
	Cells []htmlCell
}

// A rowClass tells the page's script how a row sorts. An ordinary row has none.
type rowClass string

const (
	// An attachedRow stays beneath the row above it.
	attachedRow rowClass = "attached"
	// A summaryRow stays beneath the ordinary ones.
	summaryRow rowClass = "summary"
)

type htmlCell struct{ Text, Class string }

func (c *htmlCell) addClass(class string) { c.Class = strings.TrimSpace(c.Class + " " + class) }

func gridTable(g grid) *htmlTable {
	t := &htmlTable{Groups: []htmlGroup{{}}}
	for i, align := range g.alignment() {
		title := htmlCell{Text: g.header[i]}
		if i > 0 && align == tw.AlignLeft {
			title.Class = "words"
		}
		t.Header = append(t.Header, title)
	}
	last := &t.Header[len(t.Header)-1]
	if g.prose {
		last.addClass("prose")
	}
	for i, row := range g.rows {
		group := &t.Groups[len(t.Groups)-1]
		switch {
		case row.cells != nil:
			group.Rows = append(group.Rows, newHTMLRow(row, t.Header[1:]))
		case i == 0:
			group.Title = row.name
		default:
			t.Groups = append(t.Groups, htmlGroup{Title: row.name})
		}
	}
	if last.Text == "verdict" {
		last.addClass("verdict")
	}
	return t
}

func newHTMLRow(row gridRow, columns []htmlCell) htmlRow {
	r := htmlRow{Name: row.name}
	switch {
	case row.summary:
		r.Class = summaryRow
	case strings.HasPrefix(row.name, "└ "):
		r.Class = attachedRow
	}
	for i, text := range row.cells {
		cell := htmlCell{Text: text, Class: columns[i].Class}
		if strings.ContainsAny(text, "▁▂▃▄▅▆▇█") {
			cell.Class = "spark"
		}
		cell.addClass(string(row.verdictAt(i)))
		r.Cells = append(r.Cells, cell)
	}
	return r
}

func heatTable(heat chart.Heat) *htmlTable {
	header := []htmlCell{{Text: "workload"}}
	for _, column := range heat.Columns {
		title := htmlCell{Text: column.Label()}
		if column.Starred {
			title.Class = "starred"
		}
		header = append(header, title)
	}
	var rows []htmlRow
	for _, row := range heat.Rows {
		r := htmlRow{Name: row.Name}
		if row.Summary {
			r.Class = summaryRow
		}
		for _, tile := range row.Tiles {
			r.Cells = append(r.Cells, htmlCell{Text: tile.Label(), Class: tile.Class()})
		}
		rows = append(rows, r)
	}
	return &htmlTable{Class: "heat", Header: header, Groups: []htmlGroup{{Rows: rows}}}
}
