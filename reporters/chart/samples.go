package chart

import (
	"math"
	"slices"
	"strconv"

	"github.com/aclements/go-moremath/stats"
)

// Samples are the measurements of one thing, in order. A missing one is NaN.
type Samples struct {
	Name   string
	Values []float64
}

// A summary is the known values of some samples, with their quartiles.
type summary struct {
	Samples
	sorted                                 []float64
	min, quartile1, median, quartile3, max float64
}

// summarise leaves out the rows that have no known value.
func summarise(rows []Samples) (summaries []summary) {
	for _, row := range rows {
		sample := stats.Sample{Xs: knownOf(row.Values)}
		if len(sample.Xs) == 0 {
			continue
		}
		s := summary{Samples: row, sorted: sample.Sort().Xs}
		s.min, s.max = sample.Bounds()
		s.quartile1, s.median, s.quartile3 = sample.Quantile(0.25), sample.Quantile(0.5), sample.Quantile(0.75)
		summaries = append(summaries, s)
	}
	return summaries
}

// relative returns how far x lies from the median, as a share of it.
func (s summary) relative(x float64) float64 {
	switch {
	case math.Abs((s.max-s.min)/s.median) < 1e6:
		return (x - s.median) / math.Abs(s.median)
	case s.max > s.min:
		// A median of about zero gives no scale.
		return (x - s.median) / (s.max - s.min)
	}
	return 0
}

// Distributions draws a histogram of each row over its box plot, on one axis.
func Distributions(rows []Samples, spell Spelling) Drawing {
	const bins, tallest = 125, 16
	summaries := summarise(rows)
	if len(summaries) == 0 {
		return Drawing{}
	}
	var ends []float64
	for _, row := range summaries {
		ends = append(ends, row.min, row.max)
	}
	s := newScale(ends, finest)
	var c, labels canvas
	bars, whiskers, boxes := path{class: "data thick"}, path{class: "axis"}, path{class: "dots"}
	y := 0
	for _, row := range summaries {
		y = labels.rowLabel(y, row.Name, "median "+spell(row.median), Plain) + tallest
		counts := make([]float64, bins+1)
		for _, x := range row.sorted {
			counts[int(math.Round(s.at(x)*bins))]++
		}
		most := slices.Max(counts)
		for i, count := range counts {
			if count > 0 {
				// A lone outlier still shows.
				bars.segment(float64(i)/bins, y, float64(i)/bins, y-max(3, int(tallest*count/most)))
			}
		}
		whiskers.segment(s.at(row.min), y+4, s.at(row.max), y+4)
		boxes.segment(s.at(row.quartile1), y+4, s.at(row.quartile3)+1.0/steps, y+4)
		y += 10
	}
	height := c.across(y+2, s.ticks(spell, labelGap), s.at)
	c.paths(y, bars, whiskers, boxes)
	c.WriteString(labels.String())
	return c.drawing(height)
}

// Rounds draws each row's values in order, about its own median and all at one
// magnification, so that what disturbed them all lines up.
func Rounds(rows []Samples, spell Spelling) Drawing {
	const tall, stretches = 26, 60
	summaries := summarise(rows)
	// A row spans ±2.5% or more, so that steady samples look steady.
	below, above := 0.025, 0.025
	rounds := 0
	for _, row := range summaries {
		rounds = max(rounds, len(row.Values))
		below, above = max(below, -row.relative(row.min)), max(above, row.relative(row.max))
	}
	if rounds < 2 {
		return Drawing{}
	}
	at := func(round float64) float64 { return (round - 1) / float64(rounds-1) }
	var c, labels canvas
	medians, lines := path{class: "axis dashed"}, path{class: "data"}
	y := 0
	for _, row := range summaries {
		y = labels.rowLabel(y, row.Name, spell(row.min)+" … "+spell(row.max), Plain)
		height := func(x float64) int { return y + int(math.Round(tall*(above-row.relative(x))/(above+below))) }
		medians.segment(0, height(row.median), 1, height(row.median))
		for n, i := range outline(row.Values, stretches) {
			if n == 0 {
				lines.dot(at(float64(i+1)), height(row.Values[i]))
				lines.move(at(float64(i+1)), height(row.Values[i]))
			} else {
				lines.to(at(float64(i+1)), height(row.Values[i]))
			}
		}
		y += tall + 4
	}
	middle := (rounds + 1) / 2
	ticks := []tick{
		{value: 1, label: "round 1", firm: true},
		{value: float64(middle), label: strconv.Itoa(middle)},
		{value: float64(rounds), label: strconv.Itoa(rounds), firm: true},
	}
	height := c.across(y, ticks, at)
	c.paths(y, medians, lines)
	c.WriteString(labels.String())
	return c.drawing(height)
}

// outline returns the indexes that are worth drawing. It divides the values into stretches and keeps the lowest
// and the highest value of each, so that no spike is lost.
func outline(values []float64, stretches int) (kept []int) {
	size := (len(values) + stretches - 1) / stretches
	for start := 0; start < len(values); start += size {
		lowest, highest := -1, -1
		for i := start; i < min(start+size, len(values)); i++ {
			if !known(values[i]) {
				continue
			}
			if lowest < 0 || values[i] < values[lowest] {
				lowest = i
			}
			if highest < 0 || values[i] >= values[highest] {
				highest = i
			}
		}
		if lowest >= 0 {
			kept = append(kept, min(lowest, highest), max(lowest, highest))
		}
	}
	return slices.Compact(kept)
}
