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

// A Course is what became of a series.
type Course struct {
	Changes []Change
	// Flat says that it has no change, and that one level fits it to within the margin or its noise.
	Flat bool
}

// Follow finds the confirmed changes in one value a night, oldest first. The
// plan's error rate is shared by its Comparisons, which count the series, and by
// every night at which a change could lie. climate is that of the series' folder
// as of its last night.
//
// The series is cut into levels and slopes. A jump between two pieces is a step,
// and what else they add up to is creep, if [Plan.verdictOn] accepts its interval.
func (p Plan) Follow(values []float64, climate *Climate) Course {
	if len(values) < 2*ConfirmingNights {
		return Course{}
	}
	s := p.survey(values, climate)
	changes := s.changes()
	return Course{changes, changes == nil && s.isFlat()}
}

// Departure gives the ratio of the last value to the level that began on the night
// since, if it lies beyond the noise and the margin. That is no change until it is confirmed.
func (p Plan) Departure(values []float64, since int) (ratio float64, departs bool) {
	if len(values) <= FewestNights || since >= len(values)-ConfirmingNights {
		return 0, false
	}
	last, before := values[len(values)-1], values[max(0, len(values)-1-noiseBlock):len(values)-1]
	if min(last, slices.Min(before)) <= 0 {
		return 0, false
	}
	logs := logsOf(before)
	scale, freedom := jitter(logs)
	// A new level may wait for confirmation longer than three nights, so this looks further back.
	const lookBack = 4*ConfirmingNights + 1
	ratio = last / medianOf(values[max(since, len(values)-1-lookBack):len(values)-1])
	usual := max(scale*student(p.rowAlpha()/2, freedom), recurringExcursion(logs), math.Log1p(p.Margin))
	return ratio, math.Abs(math.Log(ratio)) > usual
}

// A survey judges the pieces of one series.
type survey struct {
	*track
	plan   Plan
	pieces []piece
	// regression is that of the pieces, once it has been needed.
	regression *regression
	// alpha is the error rate of one interval.
	alpha float64
	// The track holds logarithms of values over unit or, if some have none, multiples of it.
	unit   float64
	linear bool
}

func (p Plan) survey(values []float64, climate *Climate) *survey {
	s := &survey{plan: p, alpha: p.rowAlpha() / float64(len(values)), unit: values[0], linear: slices.Min(values) <= 0}
	if s.linear {
		s.unit = cmp.Or(floats.Norm(values, math.Inf(1)), 1)
	}
	ys, origin := make([]float64, len(values)), math.Log(s.unit)
	for i, v := range values {
		if s.linear {
			ys[i] = v / s.unit
		} else {
			ys[i] = math.Log(v) - origin
		}
	}
	// Without a floor, a count that never varies would be cut at each trifle.
	s.track = newTrack(ys, max(p.Margin/8, 1e-4), climate)
	s.pieces = s.explain(s.alpha)
	return s
}

func (s *survey) changes() (changes []Change) {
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

// judge sizes the move between two corners.
func (s *survey) judge(from, to corner) (Change, bool) {
	if s.regression == nil {
		s.regression = s.regress(s.pieces)
	}
	before, after := from.level(), to.level()
	move := s.regression.move(from, to, s.climate.correlationOdds(len(s.raw)), s.alpha)
	c := Change{Before: s.unit * math.Exp(before), After: s.unit * math.Exp(after), Ratio: move.apply(math.Exp)}
	c.Verdict = s.plan.verdictOn(c.Ratio)
	if s.linear {
		// Sums leave a trace of rounding on a level of zero.
		level := func(y float64) float64 { return s.unit * math.Round(y*1e9) / 1e9 }
		c.Before, c.After, c.Ratio = level(before), level(after), unbounded(math.NaN())
		if before > (move.Hi-move.Lo)/2 {
			c.Ratio = move.apply(func(d float64) float64 { return max(1+d/before, 0) })
		}
	}
	return c, c.Verdict.Moved()
}

// step judges the jump from the end of one piece to the start of the next.
func (s *survey) step(from, to corner) (Change, bool) {
	a, b := from.piece, to.piece
	c, ok := s.judge(from, to)
	if !ok || s.luck(a, b, s.alpha) > s.alpha {
		return Change{}, false
	}
	c.Kind = Step
	c.Index, c.First, c.Last = s.locate(a, b)
	// Odd nights beside a step look like a part of it.
	if s.oddNights(a, b) > 1 {
		c.First, c.Last = max(c.First-ConfirmingNights+1, 1), min(c.Last+ConfirmingNights-1, len(s.raw)-1)
	}
	return c, true
}

// A corner is where a piece starts or ends.
type corner struct {
	piece
	// index is the piece's, among those of its series.
	index, night int
}

func (c corner) level() float64 { return c.at(c.night) }

// creep finds the largest confirmed move between two corners, be it a slope or
// steps that are each too small to count, and then those on either side of it.
func (s *survey) creep(corners []corner) []Change {
	var largest Change
	var size float64
	var from, to int
	for i, a := range corners {
		for j := len(corners) - 1; j > i; j-- {
			b := corners[j]
			// A level is left at its end, and reached at its start.
			if !a.sloped && a.night == a.start || !b.sloped && b.night != b.start || b.night-a.night < shortestCreep-1 {
				continue
			}
			move := b.level() - a.level()
			if math.Abs(move) <= size {
				continue
			}
			if c, ok := s.judge(a, b); ok && s.trends(a, b, move, s.alpha) {
				c.Kind, c.Index, c.First, c.Last = Creep, a.night+1, a.night+1, b.night
				largest, size, from, to = c, math.Abs(move), i, j
			}
		}
	}
	if size == 0 {
		return nil
	}
	return slices.Concat(s.creep(corners[:from+1]), []Change{largest}, s.creep(corners[to:]))
}

// FollowExact is [Plan.Follow] for values with no noise, such as sizes, of
// which one night is proof. Moves within the margin count once they add up.
func (p Plan) FollowExact(values []float64) Course {
	var changes []Change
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
	flat := changes == nil && len(values) > 1 && !p.Exact(slices.Max(values), slices.Min(values)).Verdict.Moved()
	return Course{changes, flat}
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

// News gives the indexes of those changes, found in a series of some nights, that
// its first known nights never showed. find gives what its first nights showed.
func News(find func(nights int) Course, changes []Change, known, nights int) (news []int) {
	for i, c := range changes {
		if known < nights && c.Last >= known-newsWindow {
			news = append(news, i)
		}
	}
	// One that was confirmed, then doubted, then confirmed again is no news either.
	for n := known; n > max(known-newsWindow, 0) && len(news) > 0 && n > changes[news[0]].First-shortestCreep; n-- {
		for _, earlier := range find(n).Changes {
			news = slices.DeleteFunc(news, func(i int) bool { return changes[i].recalls(earlier, changes) })
		}
	}
	return news
}
