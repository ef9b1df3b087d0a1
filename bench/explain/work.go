//go:build linux

package explain

import (
	"math"
	"slices"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// mostMismatch is how far the change in an execution's time may differ from the change in a printed number,
// as a part of the latter.
const mostMismatch = 0.15

// checkEqualWork makes sure that two builds of a program that prints its own numbers did the same work.
//
// Such a program may repeat its work for a fixed time, and nothing says which of its code the numbers measure. If
// the work is the same, the time of a whole execution changes as each number does: by the same factor, or by the
// same seconds.
func (m *measurement) checkEqualWork() error {
	if !m.differs() {
		return incomparable{Kind: results.WorkUnknown}
	}
	moved := m.movedReadings()
	times := slices.DeleteFunc(slices.Clone(moved), func(r reading) bool { return r.Unit != results.Time })
	sameDirection := (m.clock.ratio.Center > 1) == (m.direction() == stats.Worse)
	for _, r := range moved {
		followed := m.movedByFactorOf(r)
		if !followed && r.Unit == results.Time {
			followed = m.movedBySecondsOf([]reading{r}) || m.movedBySecondsOf(times)
		}
		if !followed || !sameDirection {
			return incomparable{
				Kind:           results.WorkUnequal,
				Name:           r.name,
				Ratio:          r.change.Ratio.Center,
				ExecutionRatio: m.clock.ratio.Center,
			}
		}
	}
	return nil
}

// movedByFactorOf reports whether the time of an execution changed by the same factor as a reading.
func (m *measurement) movedByFactorOf(r reading) bool {
	mismatch := m.medianChange(func(variant string) []float64 {
		logs := m.executionTimes(variant)
		for round, value := range r.samples(variant, len(logs)) {
			if r.change.Higher {
				value = 1 / value
			}
			logs[round] = math.Log(logs[round] / value)
		}
		return logs
	})
	change := math.Abs(math.Log(r.change.Ratio.Center))
	return math.Abs(mismatch) < mostMismatch*change
}

// movedBySecondsOf reports whether the time of an execution changed by as many seconds as the sum of some parts,
// which must not overlap.
func (m *measurement) movedBySecondsOf(parts []reading) bool {
	mismatch := m.medianChange(func(variant string) []float64 {
		rest := m.executionTimes(variant)
		for _, r := range parts {
			for round, seconds := range r.samples(variant, len(rest)) {
				rest[round] -= seconds
			}
		}
		return rest
	})
	// The mismatch must be small beside every part. Otherwise a small part might not be in the sum at all.
	for _, r := range parts {
		change := m.medianChange(func(variant string) []float64 { return r.Cell(variant).Samples[r.Unit] })
		// This is false if either value is NaN.
		matches := math.Abs(mismatch) < mostMismatch*math.Abs(change)
		if !matches {
			return false
		}
	}
	return true
}

// executionTimes returns a copy of a variant's time in each round.
func (m *measurement) executionTimes(variant string) []float64 {
	return slices.Clone(m.table.Cell(variant).Samples[results.Time])
}

// samples returns a variant's value in each of so many rounds, and NaN where it has none.
func (r reading) samples(variant string, rounds int) []float64 {
	values := slices.Repeat([]float64{math.NaN()}, rounds)
	copy(values, r.Cell(variant).Samples[r.Unit])
	return values
}

// medianChange returns the median, over the rounds, of the variant's value minus the baseline's.
// It returns NaN if no round has both.
func (m *measurement) medianChange(byRound func(variant string) []float64) float64 {
	of, vs := byRound(m.of), byRound(m.vs)
	var changes []float64
	for round := range min(len(of), len(vs)) {
		if change := of[round] - vs[round]; !math.IsNaN(change) {
			changes = append(changes, change)
		}
	}
	if changes == nil {
		return math.NaN()
	}
	return median(changes)
}

func median(values []float64) float64 {
	// The interval is not used, so any confidence will do.
	const confidence = 0.5
	return stats.Median(values, confidence).Center
}

// executionClock compares the time of whole executions, which the table of a self-timed program does not.
func (m *measurement) executionClock() clock {
	plain := *m.table.Table
	plain.SelfTimed = false
	c := clock{baseline: compare.TypicalTime(plain.Cell(m.vs)), ratio: stats.Exactly(1)}
	if change := compare.Against(&plain, plain.Cell(m.of), m.vs, results.Time); change != nil {
		c.ratio = change.Ratio
	}
	return c
}
