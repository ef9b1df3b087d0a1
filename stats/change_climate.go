package stats

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
)

// A Climate is what the series of a folder show of the noise between nights.
//
// One month of one series cannot tell a change from noise that lasts, or from a
// few slow hosts in a row, and among a hundred series some will have had such luck.
// But a hundred series do show whether there is such noise. A nil Climate knows
// nothing. Its methods may be called concurrently.
type Climate struct {
	// learn does the work on first use, since a series with one level needs none of it.
	learn func() lessons
}

type lessons struct {
	// odds is the share of series that have each correlation.
	odds  odds
	peers []peer
}

// A peer is the latest nights of a series, less its changes.
type peer struct {
	residuals []float64
	noise     float64
}

const (
	// climateNights is how many of a series' latest nights tell the climate.
	climateNights = 60
	// climateSeries is the most series that do. More would take time, and tell little.
	climateSeries = 128
)

// NewClimate makes the climate of a folder. series gives the values of those in
// it, oldest first, and is called once at most.
func (p Plan) NewClimate(series func() [][]float64) *Climate {
	return &Climate{sync.OnceValue(func() lessons { return p.learn(series()) })}
}

func (p Plan) learn(all [][]float64) (l lessons) {
	all = slices.DeleteFunc(slices.Clone(all), func(values []float64) bool {
		// One value that is not finite would spoil what all the others tell.
		sum := floats.Sum(values[max(0, len(values)-climateNights):])
		return len(values) < 2*ConfirmingNights || math.IsNaN(sum) || math.IsInf(sum, 0)
	})
	alone := Plan{Margin: p.Margin, Confidence: 0.95}
	var likelihoods []odds
	count := min(len(all), climateSeries)
	for i := range count {
		// The golden ratio spreads the sample, and keeps step with no pattern of metrics or variants.
		_, offset := math.Modf(float64(i) * math.Phi)
		from, to := i*len(all)/count, (i+1)*len(all)/count
		values := all[from+int(offset*float64(to-from))]
		s := alone.survey(values[max(0, len(values)-climateNights):], nil)
		l.peers = append(l.peers, peer{s.residuals(s.withoutSpells(s.pieces)), slices.Max(s.noise)})
		// A commit may move every series at once, and is no noise. All else is.
		if s.changes() == nil {
			s.pieces = []piece{s.fit(0, len(s.raw), false)}
			s.regression = s.regress(s.pieces)
		}
		likelihoods = append(likelihoods, s.regression.likelihood)
	}
	l.odds = sharesOf(likelihoods)
	return l
}

// withoutSpells joins the pieces on both sides of one that came and went. One series
// cannot tell such a piece from a host that stayed slow, but many that have them can.
func (k *track) withoutSpells(pieces []piece) (joined []piece) {
	for _, p := range pieces {
		if n := len(joined); n >= 2 {
			before, between := joined[n-2], joined[n-1]
			if between.nights() < shortestCreep && math.Abs(before.jumpTo(p)) < math.Abs(before.jumpTo(between))/3 {
				joined, p = joined[:n-2], k.fit(before.start, p.end, false)
			}
		}
		joined = append(joined, p)
	}
	return joined
}

// residuals gives how far each night lies from the usual one of its piece, or of the piece before.
func (k *track) residuals(pieces []piece) []float64 {
	all, start := slices.Clone(k.raw), 0
	for i, p := range pieces {
		end := len(all)
		if i+1 < len(pieces) {
			end = pieces[i+1].start
		}
		for night := start; night < end; night++ {
			all[night] -= p.at(night)
		}
		// On two hosts that take turns, a mean or a median may be the level of neither.
		sorted := slices.Clone(all[start:end])
		slices.Sort(sorted)
		floats.AddConst(-sorted[len(sorted)/2], all[start:end])
		start = end
	}
	return all
}

func evenOdds() (o odds) {
	floats.AddConst(1/float64(len(o)), o[:])
	return o
}

// sharesOf estimates the share of series that have each correlation, from the
// likelihoods of each, by expectation-maximisation.
func sharesOf(likelihoods []odds) odds {
	// So many series of unknown noise are added, since one may differ from all the rest.
	const unseen = 2
	even := evenOdds()
	shares := even
	for range 20 {
		var counts odds
		floats.AddScaled(counts[:], unseen, even[:])
		for _, likelihood := range likelihoods {
			posterior := likelihood.times(shares)
			floats.Add(counts[:], posterior[:])
		}
		shares = counts.times(even)
	}
	return shares
}

// correlationOdds gives those of a series of some nights, before they are looked at.
func (c *Climate) correlationOdds(nights int) odds {
	// A long series tells its own correlation, which saves the work.
	if c == nil || nights > 4*climateNights {
		return evenOdds()
	}
	return c.learn().odds
}

// A spell is some nights in a row that left the level of a series.
type spell struct {
	size   float64
	nights int
	// calm counts the nights beside it, if none of them was odd. Otherwise it is 0.
	calm int
}

// leastOdd is the fewest units of noise by which a night is odd. The correlations account for the rest.
const leastOdd = 4

// chanceOf gives the chance that noise begins such a spell on a given night of a
// given series. Each series has its own rate of spells, and they share how long one lasts.
func (c *Climate) chanceOf(s spell) float64 {
	// The climate's nights could not show noise that lasts so long.
	if c == nil || s.nights > climateNights/2 {
		return 0
	}
	all := c.learn().peers
	counts := make([]spellCount, len(all))
	var later, lasting int
	for i, p := range all {
		counts[i] = countSpells(p.residuals, max(s.size*2/3, leastOdd*p.noise))
		later += counts[i].later
		lasting += counts[i].lasting
	}
	// So many spells of one night are added, lest a few that lasted pass for a habit.
	const brief = 4
	persistence := float64(lasting) / float64(later+brief)
	chance := 0.0
	for i, count := range counts {
		if count.spells == 0 {
			continue
		}
		nights := float64(len(all[i].residuals))
		begins := float64(count.spells) / nights
		// If nights are independent, a spell goes on as often as a night is odd.
		goesOn := max(persistence, float64(count.nights)/nights)
		chance += begins * math.Pow(goesOn, float64(s.nights-1)) * math.Pow(1-begins, float64(s.calm))
	}
	// Spells of every length and of both signs share a night's error rate.
	const kinds = 3
	return kinds * chance / float64(max(len(all), 1))
}

// A spellCount sums up the spells of one series.
type spellCount struct {
	// nights counts no more than the first two of each spell, so that no one spell weighs much.
	spells, nights int
	// later leaves out the first, which may be an accident such as a commit that was
	// reverted, and one that has only just begun. lasting counts those that had a second night.
	later, lasting int
}

// countSpells counts the times that residuals go beyond size. A spell lasts until they are halfway back.
func countSpells(residuals []float64, size float64) (c spellCount) {
	for i := 0; i < len(residuals); {
		start, first := i, residuals[i]
		i++
		if math.Abs(first) <= size {
			continue
		}
		for i < len(residuals) && residuals[i]*math.Copysign(1, first) > size/2 {
			i++
		}
		c.spells++
		c.nights += min(i-start, 2)
		if c.spells > 1 && start < len(residuals)-1 {
			c.later++
			c.lasting += min(i-start-1, 1)
		}
	}
	return c
}
