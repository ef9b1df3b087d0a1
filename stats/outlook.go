package stats

import "math"

// Precise reports whether a decided c is known well enough to quote: to within
// the margin, or a share of its change. A tail is too noisy to wait for that.
func (p Plan) Precise(c Comparison, share float64) bool {
	if c.Verdict == Same || c.Tail || !(c.Ratio.Center > 0) {
		return true
	}
	return c.Ratio.HalfWidth() <= max(p.Margin, share*math.Abs(math.Log(c.Ratio.Center)))
}

// The shares for [Plan.Precise]: the usual one, and one for rounds so slow that
// a verdict now is worth more than another digit later.
const (
	Quotable = 0.15
	Rough    = 0.5
)

// MoreRounds estimates how many further rounds would decide c, if its ratio
// stayed where it is.
func (p Plan) MoreRounds(c Comparison) int {
	if !c.Ratio.Bounded() {
		return max(1, NextLook(max(c.N, p.MinRounds()-1))-c.N)
	}
	change := math.Abs(math.Log(c.Ratio.Center))
	room := max(p.Margin-change, change-p.Margin/2)
	shrink := c.Ratio.HalfWidth() / room
	return max(int(min(float64(c.N)*(shrink*shrink-1), 1e9)), NextLook(c.N)-c.N, 1)
}

// Drift returns the ratio of the last third of a series to its first, if that is
// clearly more than chance and than the margin, and otherwise 1.
func (p Plan) Drift(series []float64) float64 {
	third := len(series) / 3
	if third < 6 {
		return 1
	}
	c := Plan{Margin: 2 * p.Margin, Confidence: 0.999}.CompareUnpaired(series[len(series)-third:], series[:third])
	if c.Verdict.Moved() {
		return c.Ratio.Center
	}
	return 1
}
