package chart

import (
	"fmt"
	"slices"
)

// A Ratio is a row of [Ratios]. What is unknown is NaN.
type Ratio struct {
	Name, Value    string
	Center, Lo, Hi float64
	Tone           Tone
	Band           Band
}

// A Band is the shaded ratios, such as those within the margin. Either end may be infinite.
type Band struct {
	From, To float64
	// Label names its ends beneath the axis, if all rows have the same band.
	Label string
}

// Ratios draws each ratio with its interval, against its band and no change.
func Ratios(rows []Ratio) Drawing {
	if len(rows) == 0 {
		return Drawing{}
	}
	values := []float64{1}
	for _, r := range rows {
		for _, x := range []float64{r.Center, r.Lo, r.Hi, r.Band.From, r.Band.To} {
			if x > 0 {
				values = append(values, x)
			}
		}
	}
	s := newScale(values, finest)
	var c, labels canvas
	y := 0
	for _, r := range rows {
		y = labels.rowLabel(y, r.Name, r.Value, r.Tone) + 8
		if r.Band.From < r.Band.To {
			c.rect(s.at(r.Band.From), s.at(r.Band.To), y-7, 14, "band")
		}
		c.line(s.at(1), y-8, s.at(1), y+8, "axis")
		if known(r.Lo) && known(r.Hi) {
			labels.line(s.at(r.Lo), y, s.at(r.Hi), y, "thick "+string(r.Tone))
		} else {
			labels.line(0, y, 1, y, "dashed "+string(r.Tone))
		}
		if known(r.Center) {
			labels.mark(s.at(r.Center), y, r.Tone)
		}
		y += 12
	}
	height := c.across(y, ratioTicks(s), s.at)
	if band := rows[0].Band; !slices.ContainsFunc(rows, func(r Ratio) bool { return r.Band != band }) {
		height += c.bandEnds(band, s, y, height)
	}
	c.WriteString(labels.String())
	return c.drawing(height)
}

// bandEnds marks a band's ends down to the axis, and labels them on a line of their own, where no tick can crowd
// the label out. It returns the pixels that this adds beneath the axis.
func (c *canvas) bandEnds(band Band, s scale, axis, beneath int) int {
	var ends []float64
	for _, ratio := range []float64{band.From, band.To} {
		if known(ratio) && ratio > 0 {
			ends = append(ends, s.at(ratio))
		}
	}
	if band.Label == "" || ends == nil {
		return 0
	}
	for _, x := range ends {
		c.line(x, 0, x, axis+4, "axis dashed")
		c.line(x, beneath-2, x, beneath+3, "thick")
	}
	first, last := ends[0], ends[len(ends)-1]
	if first < last {
		c.line(first, beneath+3, last, beneath+3, "")
	}
	middle := (first + last) / 2
	text := elide(band.Label, narrowest/2)
	c.text(middle, beneath+lineHeight+1, anchor(middle, text).class, text)
	return lineHeight + 6
}

// ratioTicks are changes in percent, or factors where those are large.
func ratioTicks(s scale) (ticks []tick) {
	if s.log {
		return s.ticks(func(x float64) string { return fmt.Sprintf("×%.4g", x) }, labelGap)
	}
	// Steps count from no change, so that it is always a tick.
	for _, change := range roundSteps(s.min-1, s.max-1, labelGap) {
		if change == 0 {
			ticks = append(ticks, tick{value: 1, label: "0", firm: true})
		} else {
			ticks = append(ticks, tick{value: 1 + change, label: fmt.Sprintf("%+.4g%%", 100*change)})
		}
	}
	return ticks
}
