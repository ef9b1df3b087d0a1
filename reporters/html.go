package reporters

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"strconv"
	"strings"

	"github.com/olekukonko/tablewriter/tw"

	"github.com/optbench/optbench/reporters/chart"
)

//go:embed html
var htmlFiles embed.FS

// An htmlPage is what html/page.html shows.
type htmlPage struct {
	Title string
	// Answer goes above everything else.
	Answer   string
	Sections []*htmlSection
	// Contents holds the sections that have a heading.
	Contents []*htmlSection
	Style    template.CSS
	Script   template.JS
	// ScriptHash is how the page's policy names the one script that may run.
	ScriptHash string

	// into is where the next block goes: the last section, or a fold.
	into   *[]htmlBlock
	folded bool
}

// An htmlSection is a heading and what follows it. The first has no heading.
type htmlSection struct {
	ID, Title, Detail string
	Blocks            []htmlBlock
}

// An htmlBlock has one of its fields set, but for a fold or a heading in one.
type htmlBlock struct {
	Lead, Paragraph, Log, Command string
	Heading, Detail               string
	Notes                         []string
	Table                         *htmlTable
	Figures                       []htmlFigure
	Summary                       string
	Folded                        []htmlBlock
}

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
	Name string
	// Attached says that the row belongs to the one above.
	Attached bool
	Cells    []htmlCell
}

type htmlCell struct{ Text, Class string }

type htmlFigure struct {
	Title, Caption string
	Wide           bool
	SVG            template.HTML
	Table          *htmlTable
}

func writeHTML(w io.Writer, d Document, _ Style) error {
	// Files that were embedded can be read.
	style, _ := htmlFiles.ReadFile("html/page.css")
	script, _ := htmlFiles.ReadFile("html/page.js")
	hash := sha256.Sum256(script)
	h := &htmlPage{
		Title: d.title(), Style: template.CSS(chart.CSS + string(style)),
		Script: template.JS(script), ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
	}
	h.heading("", "")
	d.compose(h)
	anchors := map[string]string{}
	for _, s := range h.Sections {
		if s.Title != "" {
			// A workload may be named like a later section.
			anchors[s.Title], h.Contents = cmp.Or(anchors[s.Title], s.ID), append(h.Contents, s)
		}
	}
	page, err := template.New("page.html").Funcs(template.FuncMap{
		"text":   Printable,
		"anchor": func(title string) string { return anchors[title] },
	}).ParseFS(htmlFiles, "html/page.html")
	if err != nil {
		return err
	}
	var text strings.Builder
	if err := page.Execute(&text, h); err != nil {
		return err
	}
	_, err = io.WriteString(w, text.String())
	return err
}

func (h *htmlPage) add(b htmlBlock) { *h.into = append(*h.into, b) }

func (h *htmlPage) heading(title, detail string) {
	if h.folded {
		h.add(htmlBlock{Heading: title, Detail: detail})
		return
	}
	s := &htmlSection{ID: "s" + strconv.Itoa(len(h.Sections)), Title: title, Detail: detail}
	h.Sections, h.into = append(h.Sections, s), &s.Blocks
}

func (h *htmlPage) lead(text string) {
	if h.Answer == "" && !h.folded {
		h.Answer = text
		return
	}
	if !h.folded {
		// It answers another question than the section above did.
		h.heading("", "")
	}
	h.add(htmlBlock{Lead: text})
}

func (h *htmlPage) conclusion(text string) {
	if h.Answer == "" && !h.folded {
		h.Answer = text
	} else {
		h.paragraph(text)
	}
}

func (h *htmlPage) paragraph(text string) { h.add(htmlBlock{Paragraph: text}) }
func (h *htmlPage) log(text string)       { h.add(htmlBlock{Log: text}) }
func (h *htmlPage) command(line string)   { h.add(htmlBlock{Command: line}) }

func (h *htmlPage) notes(items []string) {
	if len(items) > 0 {
		h.add(htmlBlock{Notes: items})
	}
}

func (h *htmlPage) fold(summary string, content func()) {
	if !h.folded {
		// It is no part of the heading above.
		h.heading("", "")
	}
	b, into, folded := htmlBlock{Summary: summary}, h.into, h.folded
	h.into, h.folded = &b.Folded, true
	content()
	h.into, h.folded = into, folded
	h.add(b)
}

func (h *htmlPage) table(g grid) {
	g = g.compact()
	t := &htmlTable{}
	for i, align := range g.alignment() {
		if t.Header = append(t.Header, htmlCell{Text: g.header[i]}); i > 0 && align == tw.AlignLeft {
			t.Header[i].Class = "words"
		}
	}
	last := &t.Header[len(t.Header)-1]
	if g.prose {
		last.Class += " prose"
	}
	for _, row := range g.rows {
		if row.cells == nil {
			t.Groups = append(t.Groups, htmlGroup{Title: row.name})
			continue
		} else if t.Groups == nil {
			t.Groups = []htmlGroup{{}}
		}
		r := htmlRow{Name: row.name, Attached: strings.HasPrefix(row.name, "└ ")}
		for i, text := range row.cells {
			if r.Cells = append(r.Cells, htmlCell{text, t.Header[i+1].Class}); strings.ContainsAny(text, "▁▂▃▄▅▆▇█") {
				r.Cells[i].Class = "spark"
			}
		}
		if last := len(r.Cells) - 1; last >= 0 && row.verdict != "" {
			r.Cells[last].Class = strings.TrimSpace(r.Cells[last].Class + " " + string(row.verdict))
		}
		group := &t.Groups[len(t.Groups)-1]
		group.Rows = append(group.Rows, r)
	}
	if last.Text == "verdict" {
		last.Class += " verdict"
	}
	h.add(htmlBlock{Table: t})
}

func (h *htmlPage) charts(draw func() []figure) {
	var b htmlBlock
	for _, f := range drawn(draw) {
		shown := htmlFigure{Title: f.Title, Caption: f.Caption, Wide: f.wide}
		if f.heat != nil {
			shown.Table = heatTable(*f.heat)
		} else {
			// The chart package escapes all text.
			shown.SVG = template.HTML(Printable(f.Inline()))
		}
		b.Figures = append(b.Figures, shown)
	}
	if b.Figures != nil {
		h.add(b)
	}
}

func heatTable(heat chart.Heat) *htmlTable {
	t := &htmlTable{Class: "heat", Header: []htmlCell{{Text: "workload"}}, Groups: []htmlGroup{{}}}
	for _, title := range heat.Columns {
		t.Header = append(t.Header, htmlCell{Text: title.Label()})
	}
	for _, row := range heat.Rows {
		r := htmlRow{Name: row.Name}
		for _, tile := range row.Tiles {
			r.Cells = append(r.Cells, htmlCell{tile.Label(), tile.Class()})
		}
		t.Groups[0].Rows = append(t.Groups[0].Rows, r)
	}
	return t
}
