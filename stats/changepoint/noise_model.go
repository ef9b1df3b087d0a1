package changepoint

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/optbench/optbench/stats"
)

// A NoiseModel is what the series of a folder show of the noise between runs.
//
// One month of one series cannot tell a change from noise that lasts, or from a
// few slow hosts in a row, and among a hundred series some will have such noise by chance.
// But a hundred series do show whether there is such noise. A nil NoiseModel knows
// nothing. Its methods may be called concurrently.
type NoiseModel struct {
	// learn does the work on first use, since a series with one level needs none of it.
	learn func() folderNoise
}

type folderNoise struct {
	// odds is the share of series that have each correlation.
	odds  odds
	peers []peer
}

// A peer holds the latest runs of one series in the folder, with its moves subtracted.
type peer struct {
	residuals []float64
	noise     float64
}

const (
	// modelRuns is how many of a series' latest runs the model learns from.
	modelRuns = 60
	// modelSeries is the most series that the model learns from. More would take time, and add little.
	modelSeries = 128
)

// NewNoiseModel makes the noise model of a folder. The function series returns the values of
// each series in the folder, oldest first. It is called at most once.
func NewNoiseModel(p stats.Plan, series func() [][]float64) *NoiseModel {
	return &NoiseModel{sync.OnceValue(func() folderNoise { return learn(p, series()) })}
}

func learn(p stats.Plan, all [][]float64) (l folderNoise) {
	all = slices.DeleteFunc(slices.Clone(all), func(values []float64) bool {
		// One value that is not finite would spoil what all the others tell.
		sum := floats.Sum(values[max(0, len(values)-modelRuns):])
		return len(values) < 2*ConfirmingRuns || math.IsNaN(sum) || math.IsInf(sum, 0)
	})
	alone := stats.Plan{Margin: p.Margin, Confidence: 0.95}
	var likelihoods []odds
	count := min(len(all), modelSeries)
	for i := range count {
		// The golden ratio spreads the sample, so that it follows no repeating pattern of metrics or variants.
		_, offset := math.Modf(float64(i) * math.Phi)
		from, to := i*len(all)/count, (i+1)*len(all)/count
		values := all[from+int(offset*float64(to-from))]
		s := newSurvey(alone, values[max(0, len(values)-modelRuns):], nil)
		l.peers = append(l.peers, peer{s.residuals(s.withoutStreaks(s.pieces)), slices.Max(s.noise)})
		// A confirmed move is not noise, since one commit may move every series. Anything else is treated as noise.
		if s.changes() == nil {
			s.pieces = []piece{s.fit(0, len(s.raw), false)}
			s.regression = s.regress(s.pieces)
		}
		likelihoods = append(likelihoods, s.regression.likelihood)
	}
	l.odds = sharesOf(likelihoods)
	return l
}

// withoutStreaks joins the pieces on both sides of one that came and went. One series
// cannot tell such a piece from a host that stayed slow, but many that have them can.
func (k *track) withoutStreaks(pieces []piece) (joined []piece) {
	for _, p := range pieces {
		if n := len(joined); n >= 2 {
			before, between := joined[n-2], joined[n-1]
			if between.runs() < shortestCreep && math.Abs(before.jumpTo(p)) < math.Abs(before.jumpTo(between))/3 {
				joined, p = joined[:n-2], k.fit(before.start, p.end, false)
			}
		}
		joined = append(joined, p)
	}
	return joined
}

// residuals returns how far each run lies from the usual one of its piece, or of the piece before.
func (k *track) residuals(pieces []piece) []float64 {
	all, start := slices.Clone(k.raw), 0
	for i, p := range pieces {
		end := len(all)
		if i+1 < len(pieces) {
			end = pieces[i+1].start
		}
		for run := start; run < end; run++ {
			all[run] -= p.at(run)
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
	// This many series of unknown noise are added, because any one series may differ from all the rest.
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

// correlationOdds returns the prior probability of each correlation, for a series with the given number of runs.
func (c *NoiseModel) correlationOdds(runs int) odds {
	// A long series tells its own correlation, which saves the work.
	if c == nil || runs > 4*modelRuns {
		return evenOdds()
	}
	return c.learn().odds
}

// A streak is several runs in a row that left the level of a series.
type streak struct {
	size float64
	runs int
	// calm counts the runs beside it, if none of them is an outlier. Otherwise it is 0.
	calm int
}

// leastOutlying is the fewest units of noise by which a run is an outlier. Correlation explains smaller ones.
const leastOutlying = 4

// chanceOf returns the chance that noise begins such a streak on a given run of a
// given series. Each series has its own rate of streaks, and they share how long one lasts.
func (c *NoiseModel) chanceOf(s streak) float64 {
	// The noise model's runs could not show noise that lasts so long.
	if c == nil || s.runs > modelRuns/2 {
		return 0
	}
	all := c.learn().peers
	counts := make([]streakCount, len(all))
	var later, lasting int
	for i, p := range all {
		counts[i] = countStreaks(p.residuals, max(s.size*2/3, leastOutlying*p.noise))
		later += counts[i].later
		lasting += counts[i].lasting
	}
	// This many streaks of one run are added, so that a few long ones do not dominate the estimate.
	const brief = 4
	persistence := float64(lasting) / float64(later+brief)
	chance := 0.0
	for i, count := range counts {
		if count.streaks == 0 {
			continue
		}
		runs := float64(len(all[i].residuals))
		begins := float64(count.streaks) / runs
		// If runs are independent, a streak goes on as often as a run is an outlier.
		goesOn := max(persistence, float64(count.runs)/runs)
		chance += begins * math.Pow(goesOn, float64(s.runs-1)) * math.Pow(1-begins, float64(s.calm))
	}
	// Streaks of every length and of both signs share a run's error rate.
	const kinds = 3
	return kinds * chance / float64(max(len(all), 1))
}

// A streakCount sums up the streaks of one series.
type streakCount struct {
	// runs counts no more than the first two of each streak, so that no one streak weighs much.
	streaks, runs int
	// later leaves out the first, which may be an accident such as a commit that was
	// reverted, and one that has only just begun. lasting counts those that had a second run.
	later, lasting int
}

// countStreaks counts the times that residuals go beyond size. A streak lasts until they are halfway back.
func countStreaks(residuals []float64, size float64) (c streakCount) {
	for i := 0; i < len(residuals); {
		start, first := i, residuals[i]
		i++
		if math.Abs(first) <= size {
			continue
		}
		for i < len(residuals) && residuals[i]*math.Copysign(1, first) > size/2 {
			i++
		}
		c.streaks++
		c.runs += min(i-start, 2)
		if c.streaks > 1 && start < len(residuals)-1 {
			c.later++
			c.lasting += min(i-start-1, 1)
		}
	}
	return c
}
