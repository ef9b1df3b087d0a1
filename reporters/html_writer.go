package reporters

import (
	"bufio"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html"
	"strconv"
	"strings"

	"github.com/optbench/optbench/reporters/chart"
)

var (
	//go:embed html/page.css
	pageStyle string
	//go:embed html/page.js
	pageScript string
)

// trustedHTML is markup of our own. A constant converts to it, and a string
// variable does not, so users' text cannot reach a page unescaped by mistake.
type trustedHTML string

// An htmlWriter writes an [htmlPage].
//
// It does not use html/template, which is slow on large tables. That package also
// looks up methods by name, so the linker would keep 4 MB of methods that nothing calls.
type htmlWriter struct {
	// buffer remembers the first error until it is flushed.
	buffer  *bufio.Writer
	anchors map[string]string
}

// write puts the next of texts, escaped, in the place of each %s in markup.
// The places must be in an element's text or in a quoted attribute.
func (w htmlWriter) write(markup trustedHTML, texts ...string) {
	rest := string(markup)
	for _, text := range texts {
		var before string
		before, rest, _ = strings.Cut(rest, "%s")
		_, _ = w.buffer.WriteString(before)
		_, _ = w.buffer.WriteString(html.EscapeString(Printable(text)))
	}
	_, _ = w.buffer.WriteString(rest)
}

func (w htmlWriter) writeIf(wanted bool, markup trustedHTML, texts ...string) {
	if wanted {
		w.write(markup, texts...)
	}
}

// open starts an element, which has a class unless that is empty.
func (w htmlWriter) open(element trustedHTML, class string) {
	w.write("<")
	w.write(element)
	w.writeIf(class != "", ` class="%s"`, class)
	w.write(">")
}

const pageHead = `<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" ` +
	`content="default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'sha256-%s'">
<link rel="icon" href="data:,">
<title>%s</title>
`

func (w htmlWriter) page(h *htmlPage) {
	// The page's policy names the one script that may run by its hash.
	hash := sha256.Sum256([]byte(pageScript))
	w.write(pageHead, base64.StdEncoding.EncodeToString(hash[:]), h.Title)
	w.write("<style>" + trustedHTML(chart.CSS+pageStyle) + "</style>\n</head>\n<body>\n")
	w.write("<header id=\"top\">\n<h1>%s", h.Title)
	w.writeIf(h.Date != "", " <small>%s</small>", h.Date)
	w.write("</h1>\n")
	w.writeIf(h.Answer != "", `<p class="answer">%s</p>`, h.Answer)
	w.write("\n")
	w.contents(h.Contents)
	w.write("\n</header>\n<main>\n")
	w.sections(h.Sections)
	w.write("</main>\n<script>" + trustedHTML(pageScript) + "</script>\n</body>\n</html>\n")
}

func (w htmlWriter) contents(sections []*htmlSection) {
	const fewest, mostUnfolded = 4, 13
	if len(sections) < fewest {
		return
	}
	w.write(`<nav aria-label="Sections"><details`)
	w.writeIf(len(sections) <= mostUnfolded, " open")
	w.write("><summary>Contents</summary>\n")
	for _, s := range sections {
		w.write(`<a href="#%s">%s`, s.ID, s.Title)
		w.verdict(s.Verdict)
		w.write("</a> ")
	}
	w.write("\n</details></nav>")
}

func (w htmlWriter) verdict(v htmlCell) {
	w.writeIf(v.Text != "", ` <span class="ruling %s">%s</span>`, v.Class, v.Text)
}

func (w htmlWriter) sections(sections []*htmlSection) {
	for _, s := range sections {
		switch {
		case len(s.Folded) > 0:
			w.write(`<section id="%s" class="fold"><details`, s.ID)
			w.writeIf(s.Open, " open")
			w.write("><summary>%s</summary>\n", s.Title)
			w.sections(s.Folded)
			w.write("</details></section>\n")
		case s.Title != "" || len(s.Blocks) > 0:
			w.write(`<section id="%s">`, s.ID)
			w.heading(s)
			w.write("\n")
			for _, b := range s.Blocks {
				w.block(b)
				w.write("\n")
			}
			w.write("</section>\n")
		}
	}
}

func (w htmlWriter) heading(s *htmlSection) {
	if s.Title == "" {
		return
	}
	element := trustedHTML("h2")
	if s.Nested {
		element = "h3"
	}
	w.write(`<a class="back" href="#top">↑ top</a><`+element+">%s", s.Title)
	w.verdict(s.Verdict)
	w.writeIf(s.Detail != "", " <small>%s</small>", s.Detail)
	w.write("</" + element + ">")
}

func (w htmlWriter) block(b htmlBlock) {
	switch {
	case b.Lead != "":
		w.write(`<p class="answer">%s</p>`, b.Lead)
	case b.Paragraph != "":
		w.write("<p>%s</p>", b.Paragraph)
	case b.Log != "":
		// A browser drops the first line break of this element, which must not be the log's own.
		w.write("<pre tabindex=\"0\">\n%s</pre>", b.Log)
	case b.Command != "":
		w.write(`<pre class="command">%s</pre>`, b.Command)
	case len(b.Notes) > 0:
		w.write("<ul>")
		for _, item := range b.Notes {
			w.write("<li>%s</li>", item)
		}
		w.write("</ul>")
	case b.Table != nil:
		w.table(b.Table)
	case b.Listing != nil:
		w.listing(b.Listing)
	case len(b.Figures) > 0:
		w.write(`<div class="figures">`)
		for _, f := range b.Figures {
			w.figure(f)
		}
		w.write("</div>")
	}
}

func (w htmlWriter) figure(f htmlFigure) {
	w.write("<figure")
	w.writeIf(f.Wide, ` class="wide"`)
	w.write("><figcaption><b>%s</b> %s</figcaption>", f.Title, f.Caption)
	if f.Table != nil {
		w.table(f.Table)
	} else {
		w.write(f.SVG)
	}
	w.write("</figure>\n")
}

// table leaves out the end tags of cells and rows, which would be a third of a large table.
func (w htmlWriter) table(t *htmlTable) {
	w.write(`<div class="scroll">`)
	w.open("table", t.Class)
	w.write("<thead><tr>")
	w.cells("th", t.Header)
	w.write("</thead>")
	for _, group := range t.Groups {
		w.write("<tbody>")
		w.writeIf(group.Title != "", `<tr class="group"><th colspan="%s">%s`, strconv.Itoa(len(t.Header)), group.Title)
		for _, row := range group.Rows {
			w.write("\n")
			w.open("tr", string(row.Class))
			if anchor := w.anchors[row.Name]; anchor != "" {
				w.write(`<th><a href="#%s">%s</a>`, anchor, row.Name)
			} else {
				w.write("<th>%s", row.Name)
			}
			w.cells("td", row.Cells)
		}
		w.write("</tbody>")
	}
	w.write("</table></div>")
}

func (w htmlWriter) cells(element trustedHTML, cells []htmlCell) {
	for _, cell := range cells {
		w.open(element, cell.Class)
		w.write("%s", cell.Text)
	}
}

func (w htmlWriter) listing(l *htmlListing) {
	w.write(`<div class="scroll"><table class="listing"><thead><tr>`)
	w.write(`<th colspan="4">%s<th><th colspan="4">%s</thead><tbody>`, l.Variants[0], l.Variants[1])
	for _, row := range l.Rows {
		w.write("\n<tr")
		w.writeIf(row.Differs, ` class="differs"`)
		w.write(">")
		w.instruction(row.Sides[0], l.ID+"-0-")
		w.write(`<td class="mark">`)
		w.writeIf(row.Differs, "|")
		w.instruction(row.Sides[1], l.ID+"-1-")
	}
	w.write("</tbody></table></div>")
}

// instruction writes one side of a row. The IDs of that side's labels start with prefix.
func (w htmlWriter) instruction(in listedInstruction, prefix string) {
	hot, star := "", ""
	if in.Hot {
		hot, star = " hot", "*"
	}
	w.write(`<td class="line">%s<td class="share%s">%s%s<td`, in.Line, hot, in.Share, star)
	w.writeIf(in.Hot, ` class="hot"`)
	w.writeIf(in.Label != "", ` id="%s"`, prefix+in.Label)
	w.write(">")
	w.writeIf(in.Label != "", "%s:", in.Label)
	w.write(`<td class="code%s">%s`, hot, in.Text)
	switch {
	case in.Leaves:
		w.write("%s <i>(not shown)</i>", in.Jump)
	case in.Jump != "":
		w.write(`<a href="#%s">%s</a>`, prefix+in.Jump, in.Jump)
	}
}
