package results

import (
	"math"
	"slices"
	"time"

	"github.com/optbench/optbench/stats"
)

// A Round is one execution of each variant that was still in the running.
type Round struct {
	// Samples is in declared order. Those of reported metrics follow the rest.
	Samples []Sample
	// Order gives the positions of the executions' samples, in the order in which they ran.
	Order []int
	// Repeats is 0 for a planned round. Otherwise it is the number, from 1, of the
	// planned round that this one runs again, under the same layout.
	Repeats int
	// Neighbours is how many other lanes were at work during the round, on average.
	Neighbours float64
}

// A repeat says that the round at an index repeats a planned round. Both count from 0.
type repeat struct{ index, planned int }

// Planned counts the rounds that were no repeats.
func (w *Table) Planned() int {
	w = w.Process()
	return w.Rounds - len(w.repeats)
}

// PlannedRound returns the planned round that the round at an index is, or
// repeats. Both count from 0.
func (w *Table) PlannedRound(index int) int {
	before, found := w.repeatsBefore(index)
	if found {
		return w.Process().repeats[before].planned
	}
	return index - before
}

// PlannedBefore counts the planned rounds before an index.
func (w *Table) PlannedBefore(index int) int {
	before, _ := w.repeatsBefore(index)
	return index - before
}

// repeatsBefore counts the repeats before an index, and reports whether the round at that index is a repeat.
func (w *Table) repeatsBefore(index int) (count int, isRepeat bool) {
	repeats := w.Process().repeats
	if len(repeats) == 0 {
		return 0, false
	}
	return slices.BinarySearchFunc(repeats, index, func(r repeat, i int) int { return r.index - i })
}

// LayoutOf returns the layout of the round at an index, for a cell that has count
// of them. Planned rounds take a cell's layouts in turn.
func (w *Table) LayoutOf(index, count int) int {
	if layout, ok := w.Process().format1Layout(index); ok {
		return layout
	}
	return w.PlannedRound(index) % max(1, count)
}

// SharedLayouts counts the layouts that a comparison of two cells is over. A count that the cost of linking cut
// short is a power of two, so the smaller count divides the larger. If one cell has a single layout, the layouts
// of the other cell count.
func SharedLayouts(a, b *Cell) int {
	if fewer := min(a.Layouts, b.Layouts); fewer > 1 {
		return fewer
	}
	return max(a.Layouts, b.Layouts, 1)
}

const (
	// An execution is disturbed if other work took this share of its time, and
	// more seconds than a few interrupts do.
	disturbingShare   = 0.02
	disturbingSeconds = 0.0005
)

// Disturbed reports whether other work measurably took the CPU from a cell's
// execution in the round at an index.
func (c *Cell) Disturbed(index int) bool { return c.Losses().Disturbed(index) }

// Losses answers [Cell.Disturbed] for many rounds of a cell, with one look-up of its samples.
type Losses struct{ lost, times []float64 }

// Losses returns the cell's losses in the rounds so far.
func (c *Cell) Losses() Losses { return Losses{c.Samples[LostTime], c.Samples[Time]} }

// Disturbed is [Cell.Disturbed].
func (l Losses) Disturbed(index int) bool {
	return index < min(len(l.lost), len(l.times)) && disturbs(l.lost[index], l.times[index])
}

// Disturbed is [Cell.Disturbed] for an execution that is in no round.
func (s Sample) Disturbed() bool {
	values := map[Unit]float64{}
	for _, v := range s.Values {
		values[v.Unit] = v.Value
	}
	return disturbs(values[LostTime], values[Time])
}

func disturbs(lost, seconds float64) bool {
	return lost > max(disturbingShare*seconds, disturbingSeconds)
}

// Ran reports whether a cell took part in the round at an index.
func (c *Cell) Ran(index int) bool {
	times := c.Samples[Time]
	return index < len(times) && !math.IsNaN(times[index])
}

// Total adds up a cell's samples in a unit of seconds.
func (c *Cell) Total(unit Unit) (sum time.Duration) {
	for _, seconds := range c.Samples[unit] {
		if !math.IsNaN(seconds) {
			// The limit keeps a sample of a damaged file from overflowing the sum.
			const mostSeconds = 1e5
			sum += time.Duration(min(seconds, mostSeconds) * float64(time.Second))
		}
	}
	return sum
}

// forgetRounds resets the table's count of rounds. It leaves the samples of its cells alone.
func (w *Table) forgetRounds() {
	w.Rounds = 0
	w.repeats = nil
	w.Company = Company{}
}

func (w *Table) addRound(r Round) {
	for _, s := range r.Samples {
		for _, v := range s.Values {
			values := s.Cell.Samples[v.Unit]
			if values == nil {
				values = make([]float64, 0, stats.FirstLook)
			}
			for len(values) < w.Rounds {
				values = append(values, math.NaN())
			}
			s.Cell.Samples[v.Unit] = append(values, v.Value)
		}
	}
	if r.Repeats > 0 {
		w.repeats = append(w.repeats, repeat{w.Rounds, r.Repeats - 1})
	}
	w.Company.noteRound(w.Rounds, r.Neighbours)
	w.Rounds++
}
