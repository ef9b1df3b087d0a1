package chart

import (
	"image"
	"slices"
	"strconv"
)

// A Point is one of a [Scatter]. Lo and Hi bound Y, or are NaN.
type Point struct {
	Name         string
	X, Y, Lo, Hi float64
	Tone         Tone
}

// Scatter draws named points. If their names do not fit beside them, they are
// numbered and listed beneath.
func Scatter(points []Point, spellX, spellY Spelling) Drawing {
	const top, bottom = lineHeight, 190
	points = slices.DeleteFunc(slices.Clone(points), func(p Point) bool { return !known(p.X) || !known(p.Y) })
	if len(points) < 2 {
		return Drawing{}
	}
	var xs, ys []float64
	for _, p := range points {
		xs = append(xs, p.X)
		ys = append(ys, p.Y, p.Lo, p.Hi)
	}
	var c canvas
	across := newScale(xs, finest)
	x := func(value float64) float64 { return beyondGutter(across.at(value)) }
	height := c.across(bottom+6, across.ticks(spellX, labelGap/(1-gutter)), x)
	y := c.upwards(top, bottom, newScale(ys, finest), spellY)

	var spots []image.Point
	var names, numbers []string
	intervals := path{class: "axis"}
	for i, p := range points {
		spots = append(spots, image.Pt(int(x(p.X)*narrowest), y(p.Y)))
		names = append(names, p.Name)
		numbers = append(numbers, strconv.Itoa(i+1))
		if known(p.Lo) && known(p.Hi) {
			intervals.segment(x(p.X), y(p.Lo), x(p.X), y(p.Hi))
		}
	}
	c.paths(bottom, intervals)
	room := image.Rect(int(gutter*narrowest), 0, narrowest, bottom+6)
	labels, offsets := names, placeLabels(spots, names, room)
	if len(offsets) < len(points) {
		labels, offsets = numbers, placeLabels(spots, numbers, room)
		for i, p := range points {
			c.name(float64(i%2)/2, height+i/2*lineHeight+fontSize, "faint", numbers[i]+" "+p.Name, narrowest/2-4)
		}
		height += (len(points) + 1) / 2 * lineHeight
	}
	for i, p := range points {
		c.tip(p.Name+": "+spellY(p.Y)+", "+spellX(p.X), func() { c.mark(x(p.X), y(p.Y), p.Tone) })
		if offset, ok := offsets[i]; ok {
			dx := offset.X
			class := "halo"
			// The end that is nearest the point stays put in any font.
			if width := int(textWidth(labels[i])) + 1; dx+width < 0 {
				dx += width
				class = "halo end"
			} else if dx < 0 {
				dx = 0
				class = "halo mid"
			}
			c.textBeside(x(p.X), dx, y(p.Y)+offset.Y, class, labels[i])
		}
	}
	return c.drawing(height)
}

// placeLabels finds for each label where it starts, from its spot, so that it
// covers no spot and no other label. It leaves out those that have no such place.
func placeLabels(spots []image.Point, labels []string, room image.Rectangle) map[int]image.Point {
	var taken []image.Rectangle
	for _, spot := range spots {
		taken = append(taken, image.Rect(-4, -4, 4, 4).Add(spot))
	}
	offsets := map[int]image.Point{}
	for i, spot := range spots {
		width := int(textWidth(labels[i])) + 1
		left, middle := -7-width, -width/2
		beside := []image.Point{{7, 4}, {left, 4}, {middle, -8}, {middle, 16}, {6, -6}, {6, 15}, {left, -6}, {left, 15}}
		for _, offset := range beside {
			box := image.Rect(0, -10, width, 1).Add(spot).Add(offset)
			if box.In(room) && !slices.ContainsFunc(taken, box.Overlaps) {
				offsets[i] = offset
				taken = append(taken, box.Inset(-1))
				break
			}
		}
	}
	return offsets
}
