package reporters

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"

	"github.com/optbench/optbench/reporters/chart"
)

type markdown struct {
	strings.Builder
	err error
	// attach is nil if the text must stand alone.
	attach   func(name string, svg []byte) string
	attached map[string]bool
	// lastNumber gives the number that followed a stem in its latest name.
	lastNumber map[string]int
}

func writeMarkdown(w io.Writer, d Document, style Style) error {
	m := markdown{attach: style.Attach, attached: map[string]bool{}, lastNumber: map[string]int{}}
	if is[pasted](d) {
		m.attach = nil
	}
	fmt.Fprintf(&m, "# %s\n", escape(d.title()))
	d.compose(&m)
	_, err := io.WriteString(w, m.String())
	return errors.Join(m.err, err)
}

var (
	markup = strings.NewReplacer(
		`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "#", `\#`, "$", `\$`,
	)
	// HTML, mentions and line breaks cannot be escaped with a backslash everywhere.
	entities   = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@&#8203;", "\n", " ")
	blockStart = regexp.MustCompile(`^(\d*)([-+.)] )`)
)

func escape(text string) string {
	text = entities.Replace(markup.Replace(Printable(text)))
	if !blockStart.MatchString(text) {
		return text
	}
	return blockStart.ReplaceAllString(text, `$1\$2`)
}

func (m *markdown) heading(title, detail string) {
	if detail != "" {
		title += " (" + detail + ")"
	}
	fmt.Fprintf(m, "\n## %s\n", escape(title))
}

func (m *markdown) paragraph(text string) { fmt.Fprintf(m, "\n%s\n", escape(text)) }

func (m *markdown) lead(text string) { fmt.Fprintf(m, "\n**%s**\n", escape(text)) }

func (m *markdown) conclusion(text string) { m.paragraph(text) }

var notInFileName = regexp.MustCompile(`[^a-z0-9]+`)

func (m *markdown) charts(draw func() []figure) {
	if m.attach == nil {
		return
	}
	for _, f := range drawn(draw) {
		alone := f.alone()
		var svg bytes.Buffer
		m.err = errors.Join(m.err, chart.WriteSVG(&svg, alone.Title, []chart.Figure{alone}))
		words := strings.ToLower(fmt.Sprintf("%.60s %.60s", f.subject, f.Title))
		stem := strings.Trim(notInFileName.ReplaceAllString(words, "-"), "-")
		name := stem
		for m.attached[name] {
			m.lastNumber[stem] = max(m.lastNumber[stem], 1) + 1
			name = fmt.Sprintf("%s-%d", stem, m.lastNumber[stem])
		}
		m.attached[name] = true
		link := url.URL{Path: m.attach(name+".svg", svg.Bytes())}
		// A URL escapes its path except for "&", which could start an entity.
		fmt.Fprintf(m, "\n![%s](%s)\n", escape(alone.Title), strings.ReplaceAll(link.String(), "&", "%26"))
	}
}

func (m *markdown) command(line string) { m.log(line) }

func (m *markdown) inlineCommand(label, line string) {
	ticks := "`"
	for strings.Contains(line, ticks) {
		ticks += "`"
	}
	fmt.Fprintf(m, "\n%s %s%s%[2]s\n", escape(label), ticks, oneLine(line))
}

func (*markdown) folds() {}

func (m *markdown) fold(summary string, content func()) {
	fmt.Fprintf(m, "\n<details><summary>%s</summary>\n", entities.Replace(Printable(summary)))
	content()
	m.WriteString("\n</details>\n")
}

func (m *markdown) notes(items []string) {
	if len(items) > 0 {
		m.WriteString("\n")
	}
	for _, item := range items {
		fmt.Fprintf(m, "- %s\n", escape(item))
	}
}

func (m *markdown) log(text string) {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	fmt.Fprintf(m, "\n%stext\n%s\n%s\n", fence, Printable(text), fence)
}

func (m *markdown) table(g grid) {
	g = g.compact()
	m.WriteString("\n")
	table := tablewriter.NewTable(
		m,
		tablewriter.WithRenderer(renderer.NewMarkdown()),
		tablewriter.WithAlignment(g.alignment()),
		tablewriter.WithHeaderAutoFormat(tw.Off),
		tablewriter.WithHeaderAutoWrap(tw.WrapNone),
		tablewriter.WithRowAutoWrap(tw.WrapNone),
	)
	escapeAll := func(texts []string) []string {
		line := make([]string, len(g.header))
		for i, text := range texts {
			line[i] = escape(text)
		}
		return line
	}
	table.Header(escapeAll(g.header))
	for _, row := range g.rows {
		line := escapeAll(append([]string{row.name}, row.cells...))
		if row.cells == nil {
			line[0] = "**" + line[0] + "**"
		}
		for i := range row.cells {
			if row.verdictAt(i).Moved() {
				line[i+1] = "**" + line[i+1] + "**"
			}
		}
		m.err = errors.Join(m.err, table.Append(line))
	}
	m.err = errors.Join(m.err, table.Render())
}
