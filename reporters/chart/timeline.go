package chart

import (
	"math"
	"slices"

	"gonum.org/v1/plot"
)

// An Event is something that happened over a stretch of a [Timeline]'s runs.
// One without a label is a faint line.
type Event struct {
	From, To   int
	Label, Tip string
	Tone       Tone
}

// Timeline draws a value for each run, or NaN, with the events among them.
func Timeline(values []float64, events []Event, spell Spelling, name func(run int) string) Drawing {
	const tall, lanes = 110, 3
	if len(knownOf(values)) < 2 {
		return Drawing{}
	}
	last := len(values) - 1
	at := func(run float64) float64 { return beyondGutter(run / float64(last)) }
	// Each label goes in the first lane where it fits, right of those before it.
	var labels canvas
	var ends []float64
	for _, e := range slices.SortedStableFunc(slices.Values(events), func(a, b Event) int { return a.From + a.To - b.From - b.To }) {
		if e.Label == "" {
			continue
		}
		half := min(0.5, textWidth(e.Label)/2/narrowest)
		x := min(max(at(float64(e.From+e.To)/2), half), 1-half)
		lane := slices.IndexFunc(ends, func(end float64) bool { return end < x-half })
		if lane < 0 && len(ends) < lanes {
			lane, ends = len(ends), append(ends, 0)
		}
		if lane >= 0 {
			ends[lane] = x + half + 0.02
			labels.text(x, lane*lineHeight+fontSize, "mid "+string(e.Tone), e.Label)
		}
	}
	top := len(ends)*lineHeight + 6
	bottom := top + lineHeight + tall

	var c canvas
	ticks := []plot.Tick{
		{Value: 0, Label: elide(name(0), narrowest*0.35)},
		{Value: float64(last), Label: elide(name(last), narrowest*0.35)},
	}
	height, y := c.across(bottom+4, ticks, at), c.upwards(top+lineHeight, bottom, newScale(values), spell)
	for _, e := range events {
		from, to := at(float64(e.From)), at(float64(e.To))
		c.tip(e.Tip, func() {
			if e.Label == "" {
				c.line(to, top, to, bottom+4, "faint dashed")
				return
			}
			// Even among a thousand runs it is wide enough to see.
			grow := max(0, 0.008-(to-from)) / 2
			c.rect(from-grow, to+grow, top, bottom+4-top, "tint1 "+string(e.Tone))
			c.mark((from+to)/2, top+1, e.Tone)
		})
	}
	line, dots := path{class: "data"}, path{class: "data dots"}
	kept := outline(values, 120)
	for n, i := range kept {
		if n == 0 {
			line.move(at(float64(i)), y(values[i]))
		} else {
			line.to(at(float64(i)), y(values[i]))
		}
		if len(values) <= 60 || n == len(kept)-1 {
			dots.dot(at(float64(i)), y(values[i]))
		}
	}
	c.paths(bottom, line, dots)
	c.WriteString(labels.String())
	return c.drawing(height)
}

// Gaps gives a [Timeline]'s values before any is known.
func Gaps(runs int) []float64 { return slices.Repeat([]float64{math.NaN()}, runs) }
