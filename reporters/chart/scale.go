package chart

import (
	"math"
	"slices"

	"gonum.org/v1/plot"
)

// A Spelling gives a value as a reader sees it, with its unit.
type Spelling func(float64) string

// A scale places values between 0 and 1.
type scale struct {
	plot.Axis
	log bool
}

func known(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

func knownOf(values []float64) []float64 {
	return slices.DeleteFunc(slices.Clone(values), func(x float64) bool { return !known(x) })
}

// newScale covers the values with some room to spare. It is logarithmic where
// a linear one would crowd the small values together.
func newScale(values []float64) scale {
	if values = knownOf(values); len(values) == 0 {
		values = []float64{1}
	}
	lo, hi := slices.Min(values), slices.Max(values)
	const spare = 0.05
	if lo > 0 && hi > 4*lo {
		pad := math.Exp(spare * (math.Log(hi) - math.Log(lo)))
		return scale{
			plot.Axis{
				Min:   max(lo/pad, math.SmallestNonzeroFloat64),
				Max:   min(hi*pad, math.MaxFloat64),
				Scale: plot.LogScale{},
			},
			true,
		}
	}
	// Three digits must tell the ticks apart.
	pad := max(spare*(hi-lo), (0.02*math.Abs(hi)-(hi-lo))/2)
	if pad == 0 {
		pad = 1
	}
	s := scale{Axis: plot.Axis{Min: lo - pad, Max: hi + pad, Scale: plot.LinearScale{}}}
	if lo >= 0 {
		s.Min = max(0, s.Min)
	}
	return s
}

// at gives an end of the scale for a value beyond it.
func (s scale) at(x float64) float64 {
	if at := s.Norm(min(max(x, s.Min), s.Max)); known(at) {
		return at
	}
	return 0
}

// ticks gives round values that lie at least gap apart, with their labels.
func (s scale) ticks(spell Spelling, gap float64) (ticks []plot.Tick) {
	var values []float64
	if s.log {
		values = s.roundFactors(gap)
	} else if span := s.Max - s.Min; known(span) && span > 1e-100 && span < 1e100 {
		values = s.roundSteps(gap)
	}
	for _, value := range values {
		tick := plot.Tick{Value: value, Label: spell(value)}
		if len(ticks) == 0 || tick.Label != ticks[len(ticks)-1].Label {
			ticks = append(ticks, tick)
		}
	}
	return ticks
}

func (s scale) roundSteps(gap float64) (values []float64) {
	for _, tick := range (plot.DefaultTicks{}).Ticks(s.Min, s.Max) {
		if !tick.IsMinor() && tick.Value >= s.Min && tick.Value <= s.Max &&
			(values == nil || s.at(tick.Value)-s.at(values[len(values)-1]) >= gap) {
			values = append(values, tick.Value)
		}
	}
	return values
}

func (s scale) roundFactors(gap float64) (values []float64) {
	decades := math.Log10(s.Max) - math.Log10(s.Min)
	factors, stride := []float64{1, 2, 5}, max(1, math.Ceil(gap*decades))
	if math.Log10(2)/decades < gap {
		factors = factors[:1]
	}
	for power := stride * math.Floor(math.Log10(s.Min)/stride); power <= math.Log10(s.Max); power += stride {
		for _, factor := range factors {
			if value := factor * math.Pow(10, power); value >= s.Min && value <= s.Max {
				values = append(values, value)
			}
		}
	}
	return values
}

// labelGap is the share of the narrowest drawing that a tick's label may take.
const labelGap = 0.2

// anchor keeps a label at x within the drawing, and says what it then covers.
func anchor(x float64, label string) (class string, from, to float64) {
	width := textWidth(label) / narrowest
	switch {
	case x < width/2:
		return "", x, x + width
	case x > 1-width/2:
		return "end", x - width, x
	}
	return "mid", x - width/2, x + width/2
}

// across draws a horizontal axis at y, with rules up to the top. It gives the y beneath it.
func (c *canvas) across(y int, ticks []plot.Tick, at func(float64) float64) int {
	rules, axis := path{class: "rule"}, path{class: "axis"}
	axis.segment(0, y, 1, y)
	taken := -1.0
	for _, tick := range ticks {
		x := at(tick.Value)
		rules.segment(x, 0, x, y)
		axis.segment(x, y, x, y+4)
		if class, from, to := anchor(x, tick.Label); from > taken {
			c.text(x, y+lineHeight+1, "faint "+class, tick.Label)
			taken = to + 0.01
		}
	}
	c.paths(y, rules, axis)
	return y + lineHeight + 6
}

// gutter is the share of the width that the labels of a vertical axis take.
const gutter = 0.18

// upwards draws a vertical axis between two heights, and gives the y of a value.
func (c *canvas) upwards(top, bottom int, s scale, spell Spelling) func(float64) int {
	y := func(value float64) int { return bottom - int(math.Round(s.at(value)*float64(bottom-top))) }
	rules := path{class: "rule"}
	for _, tick := range s.ticks(spell, 1.5*lineHeight/float64(bottom-top)) {
		rules.segment(0, y(tick.Value), 1, y(tick.Value))
		c.text(0, y(tick.Value)-3, "faint", tick.Label)
	}
	c.paths(bottom, rules)
	return y
}

// beyondGutter places a fraction in the room beside a vertical axis.
func beyondGutter(x float64) float64 { return gutter + x*(0.99-gutter) }
