// Package chart draws figures as SVG.
//
// A figure has a height and no width. Across the page everything is placed in
// percentages, so one drawing fills a phone or a monitor with text of the same
// size. Plotting libraries draw at a fixed size and colour, so the elements are written here.
package chart

import (
	_ "embed" // for the style sheet
	"fmt"
	"io"
	"strings"
)

// CSS styles every figure, in light and dark.
//
//go:embed chart.css
var CSS string

// A Tone is what a mark means. Each has a colour and a shape.
type Tone string

// These are the tones. A tone that stands for a verdict has the name of that verdict.
const (
	Plain      Tone = ""
	Better     Tone = "better"
	Worse      Tone = "worse"
	Same       Tone = "same"
	Unresolved Tone = "unresolved"
)

// Sign returns a character that tells the tone without its colour.
func (t Tone) Sign() string { return signs[t] }

var signs = map[Tone]string{Better: "✓", Worse: "✗", Same: "=", Unresolved: "?"}

// A Drawing holds the shapes and text of a figure. Its zero value is empty.
type Drawing struct {
	// MinWidth, unless zero, is the pixels that it needs, however narrow the page.
	MinWidth int
	height   int
	body     string
}

// Empty reports whether there was nothing to draw.
func (d Drawing) Empty() bool { return d.body == "" }

// A Figure is a drawing with its words.
type Figure struct {
	Title, Caption string
	Drawing
}

// Inline returns an svg element for a page that has [CSS].
func (f Figure) Inline() string {
	least := ""
	if f.MinWidth > 0 {
		least = fmt.Sprintf(` style="min-width:%dpx"`, f.MinWidth)
	}
	const element = `<svg class="chart" width="100%%" height="%d"%s role="img" aria-label="%s">%s</svg>`
	return fmt.Sprintf(element, f.height, least, escape(f.Title), f.body)
}

// WriteSVG writes a file that holds the figures, one beneath the other.
func WriteSVG(w io.Writer, title string, figures []Figure) error {
	const margin = 16
	width := 480
	for _, f := range figures {
		width = max(width, f.MinWidth)
	}
	var c canvas
	y := margin
	words := func(text, class string, room float64) {
		for _, line := range wrap(text, room) {
			y += lineHeight
			c.text(0, y-4, class, line)
		}
	}
	if len(figures) == 0 {
		words(title+": there is nothing to draw", "", float64(width))
		y += margin
	}
	for _, f := range figures {
		// Bold text is wider.
		words(f.Title, "title", 0.88*float64(width))
		words(f.Caption, "faint", float64(width))
		c.printf(`<svg y="%d" height="%d" class="open">%s</svg>`, y+8, f.height, f.body)
		y += 8 + f.height + margin
	}
	var file canvas
	file.printf(`%s width="%d" height="%d" viewBox="0 0 %[2]d %[3]d" role="img">`, Magic, width+2*margin, y)
	file.printf(`<title>%s</title><style>%s</style>`, escape(title), strings.TrimSpace(CSS))
	file.WriteString(`<rect class="paper" width="100%" height="100%"/>`)
	file.printf(`<svg x="%d" width="%d" class="open">%s</svg></svg>`, margin, width, c.String())
	_, err := fmt.Fprintln(w, file.String())
	return err
}

// Magic starts each file that [WriteSVG] writes.
const Magic = `<svg xmlns="http://www.w3.org/2000/svg" class="chart optbench"`
