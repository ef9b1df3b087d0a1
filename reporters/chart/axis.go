package chart

import (
	"cmp"
	"math"
	"slices"
)

// A tick is a labelled value on an axis.
type tick struct {
	value float64
	label string
	// firm says that the tick is kept when its label collides with that of another tick.
	firm bool
}

// labelGap is the share of the narrowest drawing that a tick's label may take.
const labelGap = 0.2

// A label is placed text, and the part of the narrowest drawing that it covers.
type label struct {
	class    string
	from, to float64
}

// anchor keeps text at x within the drawing.
func anchor(x float64, text string) label {
	width := textWidth(text) / narrowest
	switch {
	case x < width/2:
		return label{"", x, x + width}
	case x > 1-width/2:
		return label{"end", x - width, x}
	}
	return label{"mid", x - width/2, x + width/2}
}

func (l label) touches(other label) bool { return l.from < other.to+0.01 && other.from < l.to+0.01 }

// across draws a horizontal axis at y, with rules up to the top. It returns the y beneath it.
// A tick whose label has no room is left out, since a reader could only guess at it.
func (c *canvas) across(y int, ticks []tick, at func(float64) float64) int {
	// A label that an edge pushes inwards gives way first, so that the others stay evenly spaced.
	rank := func(t tick) int {
		switch {
		case t.firm:
			return 0
		case anchor(at(t.value), t.label).class == "mid":
			return 1
		}
		return 2
	}
	slices.SortStableFunc(ticks, func(a, b tick) int { return cmp.Compare(rank(a), rank(b)) })
	rules, axis := path{class: "rule"}, path{class: "axis"}
	axis.segment(0, y, 1, y)
	var taken []label
	for _, t := range ticks {
		x := at(t.value)
		placed := anchor(x, t.label)
		if slices.ContainsFunc(taken, placed.touches) {
			continue
		}
		taken = append(taken, placed)
		rules.segment(x, 0, x, y)
		axis.segment(x, y, x, y+4)
		c.text(x, y+lineHeight+1, "faint "+placed.class, t.label)
	}
	c.paths(y, rules, axis)
	return y + lineHeight + 6
}

// gutter is the share of the width that the labels of a vertical axis take.
const gutter = 0.18

// upwards draws a vertical axis between two heights, and returns the y of a value.
func (c *canvas) upwards(top, bottom int, s scale, spell Spelling) func(float64) int {
	y := func(value float64) int { return bottom - int(math.Round(s.at(value)*float64(bottom-top))) }
	rules := path{class: "rule"}
	for _, t := range s.ticks(spell, 1.25*lineHeight/float64(bottom-top)) {
		rules.segment(0, y(t.value), 1, y(t.value))
		c.text(0, y(t.value)-3, "faint", t.label)
	}
	c.paths(bottom, rules)
	return y
}

// beyondGutter places a fraction in the room beside a vertical axis.
func beyondGutter(x float64) float64 { return gutter + x*(0.99-gutter) }
