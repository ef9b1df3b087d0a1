package chart

import (
	"encoding/xml"
	"fmt"
	"math"
	"strconv"
	"strings"
)

const (
	fontSize   = 12
	lineHeight = 16
	// narrowest is the width in pixels at which labels must still fit.
	narrowest = 300
	// steps is how finely a path is placed across a drawing.
	steps = 1000
)

// A canvas collects elements. An x is a fraction of the width, and a y is pixels from the top.
type canvas struct{ strings.Builder }

func (c *canvas) printf(format string, args ...any) { fmt.Fprintf(c, format, args...) }

func (c *canvas) drawing(height int) Drawing { return Drawing{height: height, body: c.String()} }

func escape(text string) string {
	var b strings.Builder
	_ = xml.EscapeText(&b, []byte(text))
	return b.String()
}

func percent(x float64) string { return strconv.FormatFloat(math.Round(x*1e4)/100, 'f', -1, 64) + "%" }

func classed(class string) string {
	class = strings.TrimSpace(class)
	if class == "" {
		return ""
	}
	return ` class="` + class + `"`
}

func (c *canvas) text(x float64, y int, class, text string) { c.textBeside(x, 0, y, class, text) }

// textBeside writes dx pixels to the right of x.
func (c *canvas) textBeside(x float64, dx, y int, class, text string) {
	if text == "" {
		return
	}
	c.WriteString("<text")
	if x != 0 {
		c.printf(` x="%s"`, percent(x))
	}
	if dx != 0 {
		c.printf(` dx="%d"`, dx)
	}
	c.printf(` y="%d"%s>%s</text>`, y, classed(class), escape(text))
}

// name writes text that is cut to room pixels, with all of it as a tooltip.
func (c *canvas) name(x float64, y int, class, text string, room float64) {
	short := elide(text, room)
	if short == text {
		c.text(x, y, class, text)
		return
	}
	c.tip(text, func() { c.text(x, y, class, short) })
}

// tip returns a tooltip to what draw draws.
func (c *canvas) tip(text string, draw func()) {
	c.printf("<g><title>%s</title>", escape(text))
	draw()
	c.WriteString("</g>")
}

func (c *canvas) line(x1 float64, y1 int, x2 float64, y2 int, class string) {
	c.printf(`<line x1="%s" y1="%d" x2="%s" y2="%d"%s/>`, percent(x1), y1, percent(x2), y2, classed(class))
}

func (c *canvas) rect(x1, x2 float64, y, height int, class string) {
	const element = `<rect x="%s" y="%d" width="%s" height="%d"%s/>`
	c.printf(element, percent(x1), y, percent(max(0, x2-x1)), height, classed(class))
}

var shapes = map[Tone]string{
	Plain:      "M-3.5 0a3.5 3.5 0 107 0a3.5 3.5 0 10-7 0",
	Better:     "M-4 0a4 4 0 108 0a4 4 0 10-8 0",
	Worse:      "M-5 4h10l-5-9z",
	Same:       "M-3.5-3.5h7v7h-7z",
	Unresolved: "M-5 0l5-5 5 5-5 5z",
}

// mark draws the tone's shape.
func (c *canvas) mark(x float64, y int, tone Tone) {
	fill := "solid "
	if tone == Unresolved || tone == Plain {
		fill = "hollow "
	}
	const element = `<svg x="%s" y="%d" class="open"><path d="%s"%s/></svg>`
	c.printf(element, percent(x), y, shapes[tone], classed(fill+string(tone)))
}

// A path is strokes that stretch with the page. It takes far fewer bytes than lines.
type path struct {
	class string
	data  []byte
}

func (p *path) move(x float64, y int) { p.add('M', x, y) }

// to goes on from the last point. After a move, a bare pair draws a line.
func (p *path) to(x float64, y int) { p.add(' ', x, y) }

func (p *path) dot(x float64, y int) {
	p.move(x, y)
	p.data = append(p.data, "h.1"...)
}

func (p *path) segment(x1 float64, y1 int, x2 float64, y2 int) {
	p.move(x1, y1)
	p.to(x2, y2)
}

func (p *path) add(command byte, x float64, y int) {
	p.data = strconv.AppendInt(append(p.data, command), int64(math.Round(x*steps)), 10)
	p.data = strconv.AppendInt(append(p.data, ' '), int64(y), 10)
}

// paths draws on the top height pixels.
func (c *canvas) paths(height int, paths ...path) {
	c.printf(`<svg height="%d" viewBox="0 0 %d %[1]d" preserveAspectRatio="none" class="open">`, height, steps)
	for _, p := range paths {
		if len(p.data) > 0 {
			c.printf(`<path d="%s"%s/>`, p.data, classed(p.class))
		}
	}
	c.WriteString("</svg>")
}

// rowLabel starts a row with a name on the left and a value on the right, on two
// lines if one is too short. It returns the y beneath them.
func (c *canvas) rowLabel(y int, name, value string, tone Tone) int {
	if y > 0 {
		c.line(0, y, 1, y, "rule")
	}
	y += 3
	c.name(0, y+fontSize, "halo", name, narrowest)
	if value != "" && textWidth(name)+textWidth(value)+8 > narrowest {
		y += lineHeight
	}
	c.text(1, y+fontSize, "end halo "+string(tone), value)
	return y + lineHeight
}
