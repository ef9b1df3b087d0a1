// Package changepoint finds steps and creep in a series that has one value for each run, such as a nightly benchmark.
// It also says how far two runs of unchanged code may differ. Like package stats, it knows only numbers.
package changepoint

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/optbench/optbench/stats"
)

// A Kind says how a series got from one level to another.
type Kind string

// A step happens between two runs. Creep takes many runs.
const (
	Step  Kind = "step"
	Creep Kind = "creep"
)

// A Move is a lasting change in a series.
type Move struct {
	Kind Kind
	// Index is the first run after a step, or the first of creep. All of the
	// change came after run First-1, and by run Last.
	Index, First, Last int
	Before, After      float64
	// Ratio is After over Before. It is unknown for a change from zero.
	Ratio stats.Interval
	// Verdict is Better for a fall and Worse for a rise.
	Verdict stats.Verdict
}

// A Course holds the moves that were found in a series.
type Course struct {
	Moves []Move
	// Flat says that the series has no move, and that one level fits it to within the margin or its noise.
	Flat bool
}

// Follow finds the confirmed moves in a series, which is given oldest first. The plan's Comparisons is the number of
// series. Its error rate is divided among those, and among all the runs at which a move could lie.
// The model describes the noise of the series' folder, as it was known at the series' last run.
//
// The series is cut into levels and slopes. A jump between two pieces is a step,
// and whatever else the pieces add up to is creep. Either counts only if its interval gets a verdict of a change.
func Follow(p stats.Plan, values []float64, model *NoiseModel) Course {
	if len(values) < 2*ConfirmingRuns {
		return Course{}
	}
	s := newSurvey(p, values, model)
	changes := s.changes()
	return Course{changes, changes == nil && s.isFlat()}
}

// Departure returns the ratio of the last value to the level that began on the run
// since, if it lies beyond the noise and the margin. That is no change until it is confirmed.
func Departure(p stats.Plan, values []float64, since int) (ratio float64, departs bool) {
	if len(values) <= FewestRuns || since >= len(values)-ConfirmingRuns {
		return 0, false
	}
	last := values[len(values)-1]
	before := values[max(0, len(values)-1-noiseBlock) : len(values)-1]
	if min(last, slices.Min(before)) <= 0 {
		return 0, false
	}
	logs := stats.Logs(before)
	scale, freedom := jitter(logs)
	// A new level may wait for confirmation longer than three runs, so this looks further back.
	const lookBack = 4*ConfirmingRuns + 1
	ratio = last / stats.MedianOf(values[max(since, len(values)-1-lookBack):len(values)-1])
	usual := max(scale*stats.StudentQuantile(p.RowAlpha()/2, freedom), recurringExcursion(logs), math.Log1p(p.Margin))
	return ratio, math.Abs(math.Log(ratio)) > usual
}

// A survey judges the pieces of one series.
type survey struct {
	*track
	plan   stats.Plan
	pieces []piece
	// regression is the fit of the pieces. It is nil until it is needed.
	regression *regression
	// alpha is the error rate of one interval.
	alpha float64
	// The track holds the logarithm of each value divided by unit. If some value is not positive,
	// linear is set, and the track holds those quotients themselves.
	unit   float64
	linear bool
}

func newSurvey(p stats.Plan, values []float64, model *NoiseModel) *survey {
	s := &survey{plan: p, alpha: p.RowAlpha() / float64(len(values)), unit: values[0], linear: slices.Min(values) <= 0}
	if s.linear {
		s.unit = cmp.Or(floats.Norm(values, math.Inf(1)), 1)
	}
	ys := make([]float64, len(values))
	origin := math.Log(s.unit)
	for i, v := range values {
		if s.linear {
			ys[i] = v / s.unit
		} else {
			ys[i] = math.Log(v) - origin
		}
	}
	// Without a floor, a count that hardly ever varies would be cut at every tiny change.
	s.track = newTrack(ys, max(p.Margin/8, 1e-4), model)
	s.pieces = s.cutIntoPieces(s.alpha)
	return s
}

func (s *survey) changes() (changes []Move) {
	var corners []corner
	for i, p := range s.pieces {
		start := corner{p, i, p.start}
		if i > 0 {
			if step, ok := s.step(corners[len(corners)-1], start); ok {
				changes = append(append(changes, s.creep(corners)...), step)
				corners = nil
			}
		}
		corners = append(corners, start, corner{p, i, p.end - 1})
	}
	return append(changes, s.creep(corners)...)
}

// isFlat reports whether all the levels that were even suspected lie within the margin of each other.
func (s *survey) isFlat() bool {
	lo, hi := math.Inf(1), math.Inf(-1)
	for _, p := range s.suspected {
		lo, hi = min(lo, p.at(p.start), p.at(p.end-1)), max(hi, p.at(p.start), p.at(p.end-1))
	}
	return s.suspected != nil && hi-lo <= math.Log1p(s.plan.Margin)
}

// judge measures the move between two corners, and reports whether it is large and certain enough to count.
func (s *survey) judge(from, to corner) (Move, bool) {
	if s.regression == nil {
		s.regression = s.regress(s.pieces)
	}
	before, after := from.level(), to.level()
	move := s.regression.move(from, to, s.model.correlationOdds(len(s.raw)), s.alpha)
	c := Move{Before: s.unit * math.Exp(before), After: s.unit * math.Exp(after), Ratio: move.Apply(math.Exp)}
	c.Verdict = s.plan.VerdictOn(c.Ratio)
	if s.linear {
		// Sums leave a trace of rounding on a level of zero.
		level := func(y float64) float64 { return s.unit * math.Round(y*1e9) / 1e9 }
		c.Before, c.After, c.Ratio = level(before), level(after), stats.Unbounded(math.NaN())
		if before > (move.Hi-move.Lo)/2 {
			c.Ratio = move.Apply(func(d float64) float64 { return max(1+d/before, 0) })
		}
	}
	return c, c.Verdict.Moved()
}

// step judges the jump from the end of one piece to the start of the next.
func (s *survey) step(from, to corner) (Move, bool) {
	a, b := from.piece, to.piece
	c, ok := s.judge(from, to)
	if !ok || s.chanceOfNoise(a, b, s.alpha) > s.alpha {
		return Move{}, false
	}
	c.Kind = Step
	c.Index, c.First, c.Last = s.locate(a, b)
	// Outliers beside a step look like a part of it.
	if s.outliersNear(a, b) > 1 {
		c.First, c.Last = max(c.First-ConfirmingRuns+1, 1), min(c.Last+ConfirmingRuns-1, len(s.raw)-1)
	}
	return c, true
}

// A corner is where a piece starts or ends.
type corner struct {
	piece
	// index is the piece's position among the pieces of its series, and run is where the corner lies.
	index, run int
}

func (c corner) level() float64 { return c.at(c.run) }

// creep finds the largest confirmed move between two corners, be it a slope or
// steps that are each too small to count, and then those on either side of it.
func (s *survey) creep(corners []corner) []Move {
	var largest Move
	var size float64
	var from, to int
	for i, a := range corners {
		for j := len(corners) - 1; j > i; j-- {
			b := corners[j]
			// Creep can leave a level only at the level's end, and reach one only at its start.
			canStart := a.sloped || a.run != a.start
			canEnd := b.sloped || b.run == b.start
			if !canStart || !canEnd || b.run-a.run < shortestCreep-1 {
				continue
			}
			move := b.level() - a.level()
			if math.Abs(move) <= size {
				continue
			}
			if c, ok := s.judge(a, b); ok && s.trends(a, b, move, s.alpha) {
				c.Kind = Creep
				c.Index, c.First, c.Last = a.run+1, a.run+1, b.run
				largest = c
				size = math.Abs(move)
				from, to = i, j
			}
		}
	}
	if size == 0 {
		return nil
	}
	return slices.Concat(s.creep(corners[:from+1]), []Move{largest}, s.creep(corners[to:]))
}

// FollowExact is [Follow] for values with no noise, such as sizes, for
// which one run is proof enough. Moves within the margin count once they add up.
func FollowExact(p stats.Plan, values []float64) Course {
	var changes []Move
	add := func(kind Kind, from, to int) bool {
		c := p.Exact(values[to], values[from])
		moved := c.Verdict.Moved()
		if moved {
			changes = append(changes, Move{
				Kind: kind, Index: from + 1, First: from + 1, Last: to,
				Before: values[from], After: values[to], Ratio: c.Ratio, Verdict: c.Verdict,
			})
		}
		return moved
	}
	addCreep := func(from, to int) {
		for from < to && values[from+1] == values[from] {
			from++
		}
		for from < to && values[to-1] == values[to] {
			to--
		}
		add(Creep, from, to)
	}
	from := 0
	for i := 1; i < len(values); i++ {
		if add(Step, i-1, i) {
			addCreep(from, i-1)
			from = i
		}
	}
	if from < len(values) {
		addCreep(from, len(values)-1)
	}
	slices.SortFunc(changes, func(a, b Move) int { return a.Index - b.Index })
	flat := changes == nil && len(values) > 1 && !p.Exact(slices.Max(values), slices.Min(values)).Verdict.Moved()
	return Course{changes, flat}
}
