package compare

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// An Interference is what the solo rounds of a table say of the effect of other lanes on it.
type Interference struct {
	// Shared counts the table's rounds in company, and Solos its solo rounds.
	Shared, Solos int
	// Clearest is the effect whose interval lies farthest from no change.
	Clearest Effect
	// Bound is the largest relative change of any one value that the solo rounds
	// leave possible. It is NaN if they set no bound.
	Bound float64
	// Shifted says that the latest rounds are at another level than the rounds that were last checked.
	Shifted bool
}

// An Effect is the ratio of a value in company to the same value alone.
type Effect struct {
	// The series is zero for the geometric mean of all values.
	Series
	Ratio stats.Interval
}

// A Series names the values of one cell in one unit.
type Series struct {
	Table, Variant string
	Unit           results.Unit
}

// leastChange is the least change that the effect's interval allows, as a logarithm.
// It is negative if the interval includes no change at all.
func (e Effect) leastChange() float64 {
	if !e.Ratio.Bounded() {
		return math.Inf(-1)
	}
	return max(math.Log(e.Ratio.Lo), -math.Log(e.Ratio.Hi))
}

// Exceeds reports whether the interval of some effect lies wholly beyond a relative change of share.
func (i Interference) Exceeds(share float64) bool {
	return i.Clearest.leastChange() > math.Log1p(share)
}

// InterferenceOf analyses the solo rounds of a program's table. The intervals of its series have a joint error
// rate of alpha.
func InterferenceOf(run *results.Run, w *results.Table, alpha float64) Interference {
	solos := w.Company.Solos
	out := Interference{Shared: len(w.Company.Rounds), Solos: len(solos), Bound: math.NaN()}
	out.Clearest.Ratio = stats.Interval{Center: math.NaN(), Lo: math.NaN(), Hi: math.NaN()}
	all := soloSeriesOf(run, solos)
	if len(all) == 0 {
		return out
	}
	var effects []Effect
	out.Bound = 0
	for _, s := range all {
		ratio := stats.MeanOfFew(s.pairs.values(), s.rounds.steps(), alpha/float64(len(all)))
		effects = append(effects, Effect{s.Series, ratio})
		out.Bound = max(out.Bound, ratio.Hi-1, 1-ratio.Lo)
	}
	// What moves many series alike shows sooner in their mean. Rounds of different shards have none.
	if !w.Notes.Has(results.SplitTable) {
		pairs, rounds := pool(all)
		steps := rounds.steps()
		effects = append(effects, Effect{Ratio: stats.MeanOfFew(pairs.values(), steps, alpha)})
		out.Shifted = rounds.shiftedSince(solos[len(solos)-1].Index, max(w.Plan.Margin, 2*rootMeanSquare(steps)))
	}
	byLeastChange := func(a, b Effect) int { return cmp.Compare(a.leastChange(), b.leastChange()) }
	out.Clearest = slices.MaxFunc(effects, byLeastChange)
	return out
}

func (r *Report) addInterference() {
	for i, t := range r.Tables {
		if len(t.Company.Rounds) > 0 {
			r.Tables[i].Interference = new(InterferenceOf(r.Run, t.Table, 1-t.Plan.Confidence))
		}
	}
}

// A track holds logarithms by their place in time: the index of a round, or the number of a solo round.
type track map[int]float64

func (t track) values() []float64 { return t.valuesUpTo(math.MaxInt) }

func (t track) valuesUpTo(last int) (values []float64) {
	for _, place := range slices.Sorted(maps.Keys(t)) {
		if place <= last {
			values = append(values, t[place])
		}
	}
	return values
}

// steps returns the differences between successive values.
func (t track) steps() (steps []float64) {
	values := t.values()
	for i := 1; i < len(values); i++ {
		steps = append(steps, values[i]-values[i-1])
	}
	return steps
}

// shiftedSince reports whether the median of the latest block of layouts differs by more than bound from the
// median of the block that ends at place.
func (t track) shiftedSince(place int, bound float64) bool {
	level := func(values []float64) float64 {
		return stats.Median(values[max(0, len(values)-stats.Offsets):], 0.5).Center
	}
	return math.Abs(level(t.values())-level(t.valuesUpTo(place))) > bound
}

func rootMeanSquare(xs []float64) float64 { return math.Sqrt(stat.MomentAbout(2, xs, 0, nil)) }

// A soloSeries is all that is known of one series.
type soloSeries struct {
	Series
	// pairs holds its ratios in company to alone, and rounds its values about their mean.
	pairs, rounds track
}

// soloSeriesOf returns the series of some solo rounds, in the order of their first pairs.
// A series leaves out what other work disturbed, unless it would then have no pair.
func soloSeriesOf(run *results.Run, solos []results.Solo) (all []soloSeries) {
	clean, every := map[Series]track{}, map[Series]track{}
	for number, solo := range solos {
		for _, pair := range solo.Pairs {
			s := Series{pair.Table, pair.Variant, pair.Unit}
			if every[s] == nil {
				clean[s], every[s] = track{}, track{}
				all = append(all, soloSeries{Series: s})
			}
			every[s][number] = math.Log(pair.Company / pair.Alone)
			if !pair.Disturbed {
				clean[s][number] = every[s][number]
			}
		}
	}
	for i := range all {
		s := &all[i]
		s.pairs = clean[s.Series]
		withDisturbed := len(s.pairs) == 0
		if withDisturbed {
			s.pairs = every[s.Series]
		}
		s.rounds = roundsOf(run, s.Series, withDisturbed)
	}
	return all
}

func roundsOf(run *results.Run, s Series, withDisturbed bool) track {
	w := run.Table(s.Table).Together(s.Variant, s.Variant)
	cell := w.Cell(s.Variant)
	rounds := track{}
	facts := w.Facts(cell)
	for i, value := range cell.Samples[s.Unit] {
		if value > 0 && (withDisturbed || !facts.Disturbed(i)) {
			rounds[i] = math.Log(value)
		}
	}
	center := stat.Mean(rounds.values(), nil)
	for i := range rounds {
		rounds[i] -= center
	}
	return rounds
}

// pool returns the means over all series.
func pool(all []soloSeries) (pairs, rounds track) {
	meanOf := func(part func(soloSeries) track) track {
		sums, counts := track{}, map[int]float64{}
		for _, s := range all {
			for place, value := range part(s) {
				sums[place] += value
				counts[place]++
			}
		}
		for place := range sums {
			sums[place] /= counts[place]
		}
		return sums
	}
	return meanOf(func(s soloSeries) track { return s.pairs }), meanOf(func(s soloSeries) track { return s.rounds })
}
