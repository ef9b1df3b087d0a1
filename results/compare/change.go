package compare

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// A Change is a row against its baseline. Its ratios are in the unit's own
// terms, and its verdict knows which way is good.
type Change struct {
	stats.Comparison
	// Higher says that the unit is better high.
	Higher bool
	// Identical says that both load the same code and data, so the clock was not asked.
	Identical bool
	// WithinLayout says that link order alone could explain the difference.
	WithinLayout bool
	// Unchecked says that a side ran under only one layout.
	Unchecked bool
	Paired    bool
	// Sampled says that the comparison rests on rounds, so that more rounds could decide more.
	Sampled bool
	// Undirected says that the unit has moved, and nothing says which way is good.
	Undirected bool
	// Needs is about how much more measuring would decide an unresolved time.
	Needs time.Duration
	// MissedTail is 0 unless the verdict had too few rounds for the tail rule. It
	// is then the frequency of a slow execution that they could have missed.
	MissedTail float64

	// suite is the program that reported the unit, if any did. costRounds then holds the rounds, with rates turned
	// into times.
	suite      *results.Table
	costRounds []stats.Round
}

// Showing returns a copy of c that shows the interval of a placement. The placement is in terms of cost.
func (c *Change) Showing(at stats.Placement) *Change {
	shown := *c
	shown.Ratio = at.Ratio
	shown.Tail = at.Tail
	if c.Higher {
		shown.Ratio = at.Ratio.Inverse()
	}
	return &shown
}

// Cost returns the comparison with its ratios turned so that lower is better.
func (c *Change) Cost() stats.Comparison {
	if c.Higher {
		return c.Inverse()
	}
	return c.Comparison
}

// reversed is the change of the baseline against the row.
func (c *Change) reversed() *Change {
	reversed := *c
	reversed.Comparison = c.Inverse()
	reversed.Verdict = c.Verdict.Reversed()
	return &reversed
}

// compareSize orders changes by how far they moved, in either direction.
func (c *Change) compareSize(other *Change) int {
	return cmp.Compare(math.Abs(math.Log(c.Ratio.Center)), math.Abs(math.Log(other.Ratio.Center)))
}

// LacksTailRounds reports whether there were too few rounds to conclude that the
// cost is at most bound. See [stats.Comparison.TailRounds].
func (c *Change) LacksTailRounds(bound float64) bool {
	return c.Sampled && c.Totals.Rounds < c.Cost().TailRounds(bound)
}

// layoutEffect is about how far link order alone moves a program's time.
const layoutEffect = 0.02

// Against compares a cell with a variant, over the rounds that they share, or
// returns nil if there is nothing to compare. A live run stops on this same
// judgement, so a stored run gives the verdict that the live one reached.
func Against(w *results.Table, cell *results.Cell, variant string, unit results.Unit) *Change {
	return Since(0, w, cell, variant, unit)
}

// Since is [Against] without the first skipped rounds, and without the rounds that repeat them.
func Since(skipped int, w *results.Table, cell *results.Cell, variant string, unit results.Unit) *Change {
	if cell == nil {
		return nil
	}
	part := w.Together(cell.Variant, variant)
	if part == nil {
		return nil
	}
	if part != w {
		w = part
		cell = part.Cell(cell.Variant)
	}
	baseline := w.Cell(variant)
	if baseline == cell || !w.Tells(unit) || !usable(w, cell) || !usable(w, baseline) {
		return nil
	}
	s := sides{w, cell, baseline, unit}
	if w.Unpaired {
		return s.unpaired()
	}
	return s.paired(skipped)
}

// Constant reports whether samples, of which there must be some, are all equal.
func Constant(xs []float64) bool { return slices.Min(xs) == slices.Max(xs) }

// TypicalTime is the median of a cell's executions, in seconds.
func TypicalTime(cell *results.Cell) float64 {
	return stats.Median(Values(cell, results.Time), 0.5).Center
}

// newChange returns a comparison the verdict that its unit's direction calls for.
func newChange(plan stats.Plan, c stats.Comparison, better results.Direction) *Change {
	change := &Change{Comparison: c, Higher: better == results.Higher}
	switch {
	case change.Higher && c.Typical.Lo > 0:
		change.Comparison = plan.Judge(c.Inverse()).Inverse()
	case change.Higher:
		// With a zero on one side there is no inverse, and perhaps a verdict.
		change.Verdict = c.Verdict.Reversed()
	case better == results.Unknown && change.Verdict.Moved():
		change.Verdict = stats.Unresolved
		change.Undirected = true
	}
	return change
}

// markWithinLayout marks a small change of speed that was measured under one layout.
func (c *Change) markWithinLayout(ofSpeed bool) {
	small := c.Ratio.Hi > 1-layoutEffect && c.Ratio.Lo < 1+layoutEffect
	c.WithinLayout = ofSpeed && c.Unchecked && c.Verdict.Moved() && small
}
