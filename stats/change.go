package stats

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A ChangeKind says how a series got from one level to another.
type ChangeKind string

// A step takes one night, and creep many.
const (
	Step  ChangeKind = "step"
	Creep ChangeKind = "creep"
)

// A Change is a lasting move of a series of nights.
type Change struct {
	Kind ChangeKind
	// Index is the first night after a step, or the first of creep. All of the
	// change came after night First-1, and by night Last.
	Index, First, Last int
	Before, After      float64
	// Ratio is After over Before. It is unknown for a change from zero.
	Ratio Interval
	// Verdict is Better for a fall and Worse for a rise.
	Verdict Verdict
}

// Changes finds the confirmed changes in one value a night, oldest first. The
// plan's error rate is shared by its Comparisons, which count the series, and by
// every night at which a change could lie.
//
// The series is cut into levels and slopes. A jump between two pieces is a step,
// and what else they add up to is creep, if [Plan.verdict] accepts its interval.
func (p Plan) Changes(values []float64) []Change {
	if len(values) < 2*ConfirmingNights {
		return nil
	}
	s := p.survey(values)
	var changes []Change
	pieces, from := s.explain(s.alpha), 0
	for i := 1; i <= len(pieces); i++ {
		if i == len(pieces) {
			changes = append(changes, s.creep(cornersOf(pieces[from:]))...)
		} else if step, ok := s.step(pieces[i-1], pieces[i]); ok {
			changes, from = append(append(changes, s.creep(cornersOf(pieces[from:i]))...), step), i
		}
	}
	return changes
}

// Departure gives the ratio of the last value to those before it, if it lies
// beyond their noise and the margin. That is no change until it lasts.
func (p Plan) Departure(values []float64) (ratio float64, departs bool) {
	if len(values) <= FewestNights {
		return 0, false
	}
	last, before := values[len(values)-1], values[max(0, len(values)-1-noiseBlock):len(values)-1]
	if min(last, slices.Min(before)) <= 0 {
		return 0, false
	}
	logs := logsOf(before)
	scale, freedom := jitter(logs)
	ratio = last / medianOf(before[len(before)-(2*ConfirmingNights-1):])
	usual := max(scale*student(p.rowAlpha()/2, freedom), recurringExcursion(logs), math.Log1p(p.Margin))
	return ratio, math.Abs(math.Log(ratio)) > usual
}

// A survey judges the pieces of one series.
type survey struct {
	*track
	plan Plan
	// alpha is the error rate of one interval, and reach its half-width in standard errors.
	alpha, reach float64
	// The track holds logarithms of values over unit or, if some have none, multiples of it.
	unit   float64
	linear bool
}

func (p Plan) survey(values []float64) survey {
	n := float64(len(values))
	s := survey{plan: p, alpha: p.rowAlpha() / n, unit: values[0], linear: slices.Min(values) <= 0}
	if s.linear {
		s.unit = cmp.Or(floats.Norm(values, math.Inf(1)), 1)
	}
	ys := make([]float64, len(values))
	for i, v := range values {
		if ys[i] = v / s.unit; !s.linear {
			ys[i] = math.Log(v) - math.Log(s.unit)
		}
	}
	// Without a floor, a count that never varies would be cut at each trifle.
	s.track = newTrack(ys, max(p.Margin/8, 1e-4))
	s.reach = student(s.alpha/2, min(n-2, 3*noiseBlock)*2/3)
	return s
}

// judge sizes a move, given its variance.
func (s survey) judge(before, after, variance float64) (Change, bool) {
	half := s.reach * math.Sqrt(variance)
	move := Interval{after - before, after - before - half, after - before + half}
	c := Change{Before: s.unit * math.Exp(before), After: s.unit * math.Exp(after), Ratio: move.apply(math.Exp)}
	c.Verdict = s.plan.verdictOn(c.Ratio)
	if s.linear {
		// Sums leave a trace of rounding on a level of zero.
		level := func(y float64) float64 { return s.unit * math.Round(y*1e9) / 1e9 }
		c.Before, c.After, c.Ratio = level(before), level(after), unbounded(math.NaN())
		if before > half {
			c.Ratio = move.apply(func(d float64) float64 { return max(1+d/before, 0) })
		}
	}
	return c, c.Verdict.Moved()
}

func (s survey) step(a, b piece) (Change, bool) {
	c, ok := s.judge(a.at(a.end-1), b.at(b.start), s.variance(corner{a, a.end - 1})+s.variance(corner{b, b.start}))
	if ok = ok && s.luck(a, b, s.alpha) <= s.alpha; ok {
		c.Kind = Step
		c.Index, c.First, c.Last = s.locate(a, b)
		// Odd nights beside a step look like a part of it.
		if s.oddNights(a, b) > 1 {
			c.First, c.Last = max(c.First-ConfirmingNights+1, 1), min(c.Last+ConfirmingNights-1, len(s.raw)-1)
		}
	}
	return c, ok
}

// A corner is where a piece starts or ends.
type corner struct {
	piece
	night int
}

func (s survey) variance(c corner) float64 {
	return c.varianceAt(c.night) * s.dependence.excess(c.nights())
}

func cornersOf(pieces []piece) (corners []corner) {
	for _, p := range pieces {
		corners = append(corners, corner{p, p.start}, corner{p, p.end - 1})
	}
	return corners
}

// creep finds the largest confirmed move between two corners, be it a slope or
// steps that are each too small to count, and then those on either side of it.
func (s survey) creep(corners []corner) []Change {
	var largest Change
	var size float64
	var from, to int
	for i, a := range corners {
		for j := i + 1; j < len(corners); j++ {
			b := corners[j]
			// A level is left at its end, and reached at its start.
			if !a.sloped && a.night == a.start || !b.sloped && b.night != b.start || b.night-a.night < shortestCreep-1 {
				continue
			}
			before, after := a.at(a.night), b.at(b.night)
			variance := s.variance(a) + s.variance(b)
			if a.piece == b.piece {
				variance = float64(
					b.night-a.night,
				) * float64(
					b.night-a.night,
				) / a.leverage * s.dependence.excess(
					a.nights(),
				)
			}
			if c, ok := s.judge(
				before,
				after,
				variance,
			); ok && math.Abs(after-before) > size &&
				s.trends(a, b, after-before, s.alpha) {
				c.Kind, c.Index, c.First, c.Last = Creep, a.night+1, a.night+1, b.night
				largest, size, from, to = c, math.Abs(after-before), i, j
			}
		}
	}
	if size == 0 {
		return nil
	}
	return slices.Concat(s.creep(corners[:from+1]), []Change{largest}, s.creep(corners[to:]))
}

// ExactChanges is [Plan.Changes] for values with no noise, such as sizes, of
// which one night is proof. Moves within the margin count once they add up.
func (p Plan) ExactChanges(values []float64) (changes []Change) {
	add := func(kind ChangeKind, from, to int) bool {
		c := p.Exact(values[to], values[from])
		moved := c.Verdict.Moved()
		if moved {
			changes = append(
				changes,
				Change{kind, from + 1, from + 1, to, values[from], values[to], c.Ratio, c.Verdict},
			)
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
	slices.SortFunc(changes, func(a, b Change) int { return a.Index - b.Index })
	return changes
}

// recalls reports whether c, found in a series, is the news that earlier was when
// the series was shorter. all holds the changes found along with c.
//
// As nights are added, a step's place shifts, and steps and creep turn into each other.
func (c Change) recalls(earlier Change, all []Change) bool {
	distance := func(to Change) int { return max(to.First-earlier.Last, earlier.First-to.Last, 0) }
	switch {
	case c.Verdict != earlier.Verdict || distance(c) > shortestCreep:
		return false
	case c.Kind == Creep:
		return true
	case earlier.Kind == Creep:
		// A step after its end had not been seen.
		return c.First <= earlier.Last+1-ConfirmingNights
	}
	// Of two steps close together, it was the nearer.
	return !slices.ContainsFunc(all, func(other Change) bool {
		return other.Kind == Step && other.Verdict == c.Verdict &&
			math.Abs(float64(other.Index-earlier.Index)) < math.Abs(float64(c.Index-earlier.Index))
	})
}

// newsWindow is the age, in nights, past which a change is no news.
const newsWindow = 90

// News gives the indexes of those changes, found in values, that find did not
// show on any of the first known nights.
func News(find func([]float64) []Change, values []float64, changes []Change, known int) (news []int) {
	for i, c := range changes {
		if known < len(values) && c.Last >= known-newsWindow {
			news = append(news, i)
		}
	}
	// One that was confirmed, then doubted, then confirmed again is no news either.
	for n := known; n > max(known-newsWindow, 0) && len(news) > 0 && n > changes[news[0]].First-shortestCreep; n-- {
		for _, earlier := range find(values[:n]) {
			news = slices.DeleteFunc(news, func(i int) bool { return changes[i].recalls(earlier, changes) })
		}
	}
	return news
}
