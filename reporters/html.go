package reporters

import (
	"bufio"
	"io"
	"strconv"

	"github.com/optbench/optbench/stats"
)

// An htmlPage gathers the parts of a document, which an [htmlWriter] then writes.
type htmlPage struct {
	Title, Date string
	// Answer goes above everything else.
	Answer   string
	Sections []*htmlSection
	// Contents holds the outermost sections that have a heading or a fold.
	Contents []*htmlSection

	// section takes the next block. It is the last of siblings, which are the page's sections or a fold's.
	section  *htmlSection
	siblings *[]*htmlSection
	// count is the number of sections so far. anchors maps a title to the ID of the first section that has it.
	count   int
	anchors map[string]string
}

// An htmlSection is a heading and what follows it, or a fold. The first has no heading.
type htmlSection struct {
	ID, Title, Detail string
	// Verdict is on the section as a whole, as on a claim.
	Verdict htmlCell
	Blocks  []htmlBlock
	// Folded holds the sections of a fold, whose title is its summary.
	Folded []*htmlSection
	Open   bool
	// Nested says that it lies in a fold.
	Nested bool
}

// An htmlBlock has one of its fields set.
type htmlBlock struct {
	Lead, Paragraph, Log, Command string
	Notes                         []string
	Table                         *htmlTable
	Figures                       []htmlFigure
	Listing                       *htmlListing
}

// An htmlListing is a listing with an ID, which is the prefix of its labels' IDs.
type htmlListing struct {
	ID string
	listing
}

type htmlFigure struct {
	Title, Caption string
	Wide           bool
	SVG            trustedHTML
	Table          *htmlTable
}

func writeHTML(w io.Writer, d Document, _ Style) error {
	h := &htmlPage{Title: d.title(), anchors: map[string]string{}}
	h.siblings = &h.Sections
	h.heading("", "")
	d.compose(h)
	if run, ok := d.(measured); ok {
		h.describeMeasured(run)
	}
	for _, s := range h.Sections {
		if s.Title != "" {
			h.Contents = append(h.Contents, s)
		}
	}
	out := htmlWriter{bufio.NewWriter(w), h.anchors}
	out.page(h)
	return out.buffer.Flush()
}

func (h *htmlPage) add(b htmlBlock) { h.section.Blocks = append(h.section.Blocks, b) }

func (h *htmlPage) folded() bool { return h.siblings != &h.Sections }

func (h *htmlPage) heading(title, detail string) {
	h.section = &htmlSection{ID: "s" + strconv.Itoa(h.count), Title: title, Detail: detail, Nested: h.folded()}
	h.count++
	*h.siblings = append(*h.siblings, h.section)
	// A workload may be named like a later section.
	if title != "" && h.anchors[title] == "" {
		h.anchors[title] = h.section.ID
	}
}

// judgeSection puts a verdict beside the last heading, on a page where it can be filtered by.
func judgeSection(p page, verdict string, colour stats.Verdict) {
	if h, ok := p.(*htmlPage); ok {
		h.section.Verdict = htmlCell{Text: verdict, Class: string(colour)}
	}
}

func (h *htmlPage) lead(text string) {
	if h.Answer == "" && !h.folded() {
		h.Answer = text
		return
	}
	if !h.folded() {
		// It answers another question than the section above did.
		h.heading("", "")
	}
	h.add(htmlBlock{Lead: text})
}

func (h *htmlPage) conclusion(text string) {
	if h.Answer == "" && !h.folded() {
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

func (h *htmlPage) fold(summary string, content func()) { h.enclose(summary, content) }

// enclose puts content in a fold. The fold ends the section above it, and a new section starts after it.
func (h *htmlPage) enclose(summary string, content func()) (fold *htmlSection) {
	h.heading(summary, "")
	fold = h.section
	outer := h.siblings
	h.siblings = &fold.Folded
	h.heading("", "")
	content()
	h.siblings = outer
	h.heading("", "")
	return fold
}

// chapter groups one of several similar parts under a title. Only an HTML page needs that, to tell the parts apart
// in its contents and its filter.
func chapter(p page, title string, content func()) {
	if h, ok := p.(*htmlPage); ok {
		h.enclose(title, content).Open = true
	} else {
		content()
	}
}

func (h *htmlPage) table(g grid) { h.add(htmlBlock{Table: gridTable(g.compact())}) }

func (h *htmlPage) listing(l listing) { h.add(htmlBlock{Listing: &htmlListing{h.section.ID, l}}) }

func (h *htmlPage) charts(draw func() []figure) {
	var b htmlBlock
	for _, f := range drawn(draw) {
		shown := htmlFigure{Title: f.Title, Caption: f.Caption, Wide: f.wide}
		if f.heat != nil {
			shown.Table = heatTable(*f.heat)
		} else {
			// The chart package escapes all text.
			shown.SVG = trustedHTML(Printable(f.Inline()))
		}
		b.Figures = append(b.Figures, shown)
	}
	if b.Figures != nil {
		h.add(b)
	}
}
