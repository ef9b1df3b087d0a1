//go:build linux

package explain

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// A program that prints its own numbers may repeat its work for a fixed time, and
// nothing says which of its code they are of. Its functions can be compared only
// if both builds did the same work. Then the execution's time moved as those
// numbers did: by the same factor, or by the same seconds.

// mostMismatch is the part of a number's change by which the execution's may differ.
const mostMismatch = 0.15

// An incomparable error says why the samples of two builds would mislead.
type incomparable struct{ error }

// checkEqualWork is for a program whose numbers were found by patterns.
func (p *pair) checkEqualWork() error {
	if !p.differs() {
		return incomparable{errors.New("the program times itself, and only a change in what it reports " +
			"could show that both builds do the same work")}
	}
	moved := p.movedReadings()
	var times []reading
	for _, r := range moved {
		if r.Unit == results.Time {
			times = append(times, r)
		}
	}
	for _, r := range moved {
		isTime := r.Unit == results.Time
		followed := p.movedByFactorOf(r) || isTime && (p.movedBySecondsOf([]reading{r}) || p.movedBySecondsOf(times))
		if followed && (p.clock.Ratio.Center > 1) == (p.direction() == stats.Worse) {
			continue
		}
		return incomparable{fmt.Errorf("the whole execution's time (%s) does not follow %s (%s), "+
			"so the builds may not do the same work; have the program do a fixed amount, and little else",
			compare.Percent(p.clock.Ratio.Center), r.name, compare.Percent(r.change.Ratio.Center))}
	}
	return nil
}

func (p *pair) movedByFactorOf(r reading) bool {
	mismatch := p.medianChange(func(variant string) []float64 {
		logs := p.executionTimes(variant)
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

// movedBySecondsOf takes times that do not overlap.
func (p *pair) movedBySecondsOf(parts []reading) bool {
	mismatch := p.medianChange(func(variant string) []float64 {
		rest := p.executionTimes(variant)
		for _, r := range parts {
			for round, seconds := range r.samples(variant, len(rest)) {
				rest[round] -= seconds
			}
		}
		return rest
	})
	// A part that is too small to be missed in the sum is not shown to be in it.
	return !slices.ContainsFunc(parts, func(r reading) bool {
		change := p.medianChange(func(variant string) []float64 { return r.Cell(variant).Samples[r.Unit] })
		return !(math.Abs(mismatch) < mostMismatch*math.Abs(change))
	})
}

// executionTimes gives a copy of a variant's, by round.
func (p *pair) executionTimes(variant string) []float64 {
	return slices.Clone(p.table.Cell(variant).Samples[results.Time])
}

// samples gives a variant's in each of so many rounds, and NaN where it has none.
func (r reading) samples(variant string, rounds int) []float64 {
	values := slices.Repeat([]float64{math.NaN()}, rounds)
	copy(values, r.Cell(variant).Samples[r.Unit])
	return values
}

// medianChange gives the median over rounds of the variant's value less the baseline's, or NaN.
func (p *pair) medianChange(byRound func(variant string) []float64) float64 {
	of, vs := byRound(p.of.variant), byRound(p.vs.variant)
	var changes []float64
	for round := range min(len(of), len(vs)) {
		if change := of[round] - vs[round]; !math.IsNaN(change) {
			changes = append(changes, change)
		}
	}
	if changes == nil {
		return math.NaN()
	}
	return stats.Median(changes, 0.5).Center
}

// executionClock compares the time of whole executions, which no table of a self-timed program does.
func (p *pair) executionClock() clock {
	plain := *p.table.Workload
	plain.SelfTimed = false
	c := clock{Vs: compare.TypicalTime(plain.Cell(p.vs.variant)), Ratio: stats.Exactly(1)}
	if change := compare.Against(&plain, plain.Cell(p.of.variant), p.vs.variant, results.Time); change != nil {
		c.Ratio = change.Ratio
	}
	return c
}
