package chart

import (
	"math"
	"slices"
)

// A Timeline is a value for each run, with the events among them.
type Timeline struct {
	// Values has NaN for a run that lacks one.
	Values []float64
	Events []Event
	Spell  Spelling
	// Name returns a run's short name for the axis, and Describe a longer one for its point's tooltip.
	Name, Describe func(run int) string
	// Tips is the most points that get a tooltip. Among more, the highest and lowest of each stretch do.
	Tips int
}

// An Event is something that happened over a stretch of a [Timeline]'s runs.
// One without a label is a faint line.
type Event struct {
	From, To   int
	Label, Tip string
	Tone       Tone
}

// Gaps returns a [Timeline]'s values before any is known.
func Gaps(runs int) []float64 { return slices.Repeat([]float64{math.NaN()}, runs) }

// Draw draws the series on a scale that spans a fifth of its level or more, so that a steady one looks steady.
func (t Timeline) Draw() Drawing {
	const tall, leastSpan = 110, 0.2
	const stretches, mostDots = 120, 60
	if len(knownOf(t.Values)) < 2 {
		return Drawing{}
	}
	var c, labels canvas
	top := t.labelEvents(&labels) + 6
	bottom := top + lineHeight + tall
	height := c.across(bottom+4, t.ticks(), t.at)
	y := c.upwards(top+lineHeight, bottom, newScale(t.Values, leastSpan), t.Spell)
	for _, e := range t.Events {
		from, to := t.at(float64(e.From)), t.at(float64(e.To))
		if e.Label == "" {
			labels.tip(e.Tip, func() { labels.line(to, top, to, bottom+4, "faint dashed") })
			continue
		}
		// Even among a thousand runs it is wide enough to see.
		grow := max(0, 0.008-(to-from)) / 2
		c.rect(from-grow, to+grow, top, bottom+4-top, "tint1 "+string(e.Tone))
		labels.tip(e.Tip, func() { labels.mark((from+to)/2, top+1, e.Tone) })
	}
	line, dots := path{class: "data"}, path{class: "data dots"}
	kept := outline(t.Values, stretches)
	for n, i := range kept {
		x := t.at(float64(i))
		if n == 0 {
			line.move(x, y(t.Values[i]))
		} else {
			line.to(x, y(t.Values[i]))
		}
		if len(t.Values) <= mostDots || n == len(kept)-1 {
			dots.dot(x, y(t.Values[i]))
		}
	}
	c.paths(bottom, line, dots)
	t.tipPoints(&c, top, bottom+4)
	c.WriteString(labels.String())
	return c.drawing(height)
}

func (t Timeline) at(run float64) float64 { return beyondGutter(run / float64(len(t.Values)-1)) }

func (t Timeline) ticks() (ticks []tick) {
	last := len(t.Values) - 1
	for _, run := range []int{0, last, last / 2} {
		name := elide(t.Name(run), narrowest*0.35)
		ticks = append(ticks, tick{value: float64(run), label: name, firm: run == 0 || run == last})
	}
	return ticks
}

// labelEvents puts each label on the first line where it fits to the right of the earlier labels. It returns the y
// beneath the labels.
func (t Timeline) labelEvents(c *canvas) int {
	const lanes = 3
	byMiddle := func(a, b Event) int { return a.From + a.To - b.From - b.To }
	var ends []float64
	for _, e := range slices.SortedStableFunc(slices.Values(t.Events), byMiddle) {
		if e.Label == "" {
			continue
		}
		half := min(0.5, textWidth(e.Label)/2/narrowest)
		x := min(max(t.at(float64(e.From+e.To)/2), half), 1-half)
		lane := slices.IndexFunc(ends, func(end float64) bool { return end < x-half })
		if lane < 0 && len(ends) < lanes {
			lane = len(ends)
			ends = append(ends, 0)
		}
		if lane >= 0 {
			ends[lane] = x + half + 0.02
			c.tip(e.Tip, func() { c.text(x, lane*lineHeight+fontSize, "mid "+string(e.Tone), e.Label) })
		}
	}
	return len(ends) * lineHeight
}

// tipPoints returns each point the strip of the drawing that is nearest to it, with its run and value as a tooltip.
func (t Timeline) tipPoints(c *canvas, top, bottom int) {
	runs := outline(t.Values, max(1, t.Tips/2))
	c.printf(`<svg y="%d" height="%d" class="strips">`, top, bottom-top)
	for i, run := range runs {
		from, to := t.at(float64(run))-0.01, t.at(float64(run))+0.01
		if i > 0 {
			from = t.at(float64(runs[i-1]+run) / 2)
		}
		if i+1 < len(runs) {
			to = t.at(float64(run+runs[i+1]) / 2)
		}
		tip := escape(t.Describe(run) + ": " + t.Spell(t.Values[run]))
		const element = `<rect x="%s" width="%s" height="100%%"><title>%s</title></rect>`
		c.printf(element, percent(from), percent(to-from), tip)
	}
	c.WriteString("</svg>")
}
