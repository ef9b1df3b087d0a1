package changepoint

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/optbench/optbench/stats"
)

// ConfirmingRuns is how long a new level must last to be one.
const ConfirmingRuns = 3

// shortestCreep is the fewest runs in which a slope can be told from steps.
const shortestCreep = 8

// A track is a series made ready for fitting levels and slopes to it.
type track struct {
	raw []float64
	// smooth is the running median, which keeps a step sharp and passes over
	// whatever ends before ConfirmingRuns. clipped is raw, kept near smooth.
	smooth, clipped []float64
	// noise is the standard deviation of each run.
	noise []float64
	// sums[i] is over the clipped runs before i.
	sums []moments
	// excess is by how much the variance of a long mean exceeds what noise
	// implies, as when a host stays slow for a week.
	excess float64
	// suspected holds the best pieces, before those that may be only noise were taken out.
	suspected []piece
	model     *NoiseModel
}

// moments are sums of weights, and of their products with time and value.
type moments struct{ w, t, tt, y, ty, yy float64 }

// newTrack needs more than ConfirmingRuns values. No run's noise is taken to be under floor.
func newTrack(ys []float64, floor float64, model *NoiseModel) *track {
	n := len(ys)
	k := &track{
		raw:     ys,
		smooth:  runningMedian(ys),
		clipped: make([]float64, n),
		noise:   localNoise(ys, floor),
		sums:    make([]moments, n+1),
		excess:  1,
		model:   model,
	}
	for i, y := range ys {
		reach := 3 * k.noise[i]
		y = min(max(y, k.smooth[i]-reach), k.smooth[i]+reach)
		k.clipped[i] = y
		w := 1 / (k.noise[i] * k.noise[i])
		t := float64(i)
		s := k.sums[i]
		k.sums[i+1] = moments{s.w + w, s.t + w*t, s.tt + w*t*t, s.y + w*y, s.ty + w*t*y, s.yy + w*y*y}
	}
	return k
}

// runningMedian returns the median of the five values around each, or of the five nearest an end.
func runningMedian(ys []float64) []float64 {
	const width = 2*ConfirmingRuns - 1
	if len(ys) < width {
		return slices.Repeat([]float64{stats.MedianOf(ys)}, len(ys))
	}
	smooth := make([]float64, len(ys))
	for i := range ys {
		smooth[i] = medianOfFive([width]float64(ys[min(max(i-width/2, 0), len(ys)-width):]))
	}
	return smooth
}

// medianOfFive is several times as fast as a sort, which shows in a large folder.
func medianOfFive(x [5]float64) float64 {
	// These are the middle two of the first four, in either order.
	a := max(min(x[0], x[1]), min(x[2], x[3]))
	b := min(max(x[0], x[1]), max(x[2], x[3]))
	return max(min(a, b), min(max(a, b), x[4]))
}

// noiseBlock is about how many runs share an estimate of noise.
const noiseBlock = 30

// localNoise follows a host that grows quieter or louder. Each block takes the
// largest of its own estimate and its neighbours', since the change may lie within it.
func localNoise(ys []float64, floor float64) []float64 {
	scales := make([]float64, max(1, len(ys)/noiseBlock))
	edge := func(block int) int { return block * len(ys) / len(scales) }
	for b := range scales {
		scale, _ := jitter(ys[edge(b):edge(b+1)])
		scales[b] = max(scale/math.Sqrt2, floor)
	}
	noise := make([]float64, 0, len(ys))
	for b := range scales {
		for scale := slices.Max(scales[max(b-1, 0):min(b+2, len(scales))]); len(noise) < edge(b+1); {
			noise = append(noise, scale)
		}
	}
	return noise
}

// A piece is a level or a slope, fitted to the runs from start up to end.
type piece struct {
	start, end int
	sloped     bool
	// It passes through mean at the time centre. weight and leverage are the
	// inverse variances of mean and slope.
	centre, mean, slope float64
	weight, leverage    float64
	// misfit is the weighted sum of squared residuals.
	misfit float64
}

func (p piece) runs() int { return p.end - p.start }

func (p piece) at(run int) float64 { return p.mean + p.slope*(float64(run)-p.centre) }

func (p piece) jumpTo(next piece) float64 { return next.at(next.start) - p.at(p.end-1) }

func (k *track) fit(start, end int, sloped bool) piece {
	a, b := &k.sums[start], &k.sums[end]
	w, t, y := b.w-a.w, b.t-a.t, b.y-a.y
	p := piece{start: start, end: end, sloped: sloped, centre: t / w, mean: y / w, weight: w}
	p.misfit = b.yy - a.yy - y*p.mean
	if sloped {
		joint := b.ty - a.ty - t*p.mean
		p.leverage = b.tt - a.tt - t*p.centre
		p.slope = joint / p.leverage
		p.misfit -= p.slope * joint
	}
	return p
}

// price is the misfit that one more parameter must remove, after Schwarz's
// criterion. A slope pays it twice and a boundary three times, for its level and
// for the many places where it could have been.
func (k *track) price() float64 { return k.excess * math.Log(float64(max(len(k.raw), 20))) }

// best fits a level or a slope, and gives its cost.
func (k *track) best(start, end int, price float64) (piece, float64) {
	level := k.fit(start, end, false)
	if end-start >= shortestCreep {
		if slope := k.fit(start, end, true); slope.misfit+2*price < level.misfit {
			return slope, slope.misfit + 2*price
		}
	}
	return level, level.misfit
}

// candidates returns the places where a piece may start or end: the best split of
// each of a set of overlapping windows, of every width, if it is any good.
func (k *track) candidates() []int {
	const promising = 9
	n := len(k.raw)
	places := []int{0, n}
	for width := 4; width < 2*n; width *= 2 {
		for from := 0; from == 0 || from+width/2 < n; from += width / 2 {
			end := min(from+width, n)
			start := max(end-width, 0)
			a, b := &k.sums[start], &k.sums[end]
			w := b.w - a.w
			mean := (b.y - a.y) / w
			place := 0
			most := promising / w
			for i := start + 1; i < end; i++ {
				left := k.sums[i].w - a.w
				if d := k.sums[i].y - a.y - left*mean; d*d > most*left*(w-left) {
					place, most = i, d*d/(left*(w-left))
				}
			}
			if place > 0 {
				places = append(places, place)
			}
		}
	}
	slices.Sort(places)
	return slices.Compact(places)
}

// partition finds the cheapest pieces that meet at some of places, by dynamic
// programming. Those too short to be a level are left out.
func (k *track) partition(places []int) (pieces []piece) {
	price := k.price()
	costs, from := make([]float64, len(places)), make([]int, len(places))
	open, tried := []int{0}, make([]float64, len(places))
	for j := 1; j < len(places); j++ {
		costs[j] = math.Inf(1)
		for _, i := range open {
			_, cost := k.best(places[i], places[j], price)
			tried[i] = costs[i] + cost + 3*price
			if tried[i] < costs[j] {
				costs[j], from[j] = tried[i], i
			}
		}
		// A start that trails by more than a new slope costs can never lead.
		open = append(slices.DeleteFunc(open, func(i int) bool {
			return tried[i] > costs[j]+5*price && places[j]-places[i] >= shortestCreep
		}), j)
	}
	for j := len(places) - 1; j > 0; j = from[j] {
		if p, _ := k.best(places[from[j]], places[j], price); p.runs() >= ConfirmingRuns {
			pieces = append(pieces, p)
		}
	}
	slices.Reverse(pieces)
	for i := 1; i < len(pieces); i++ {
		if a, b := &pieces[i-1], &pieces[i]; a.end == b.start {
			at, _, _ := k.locate(*a, *b)
			*a, *b = k.fit(a.start, at, a.sloped), k.fit(at, b.end, b.sloped)
		}
	}
	return pieces
}

// locate returns the likeliest run for b to take over from a, and the first and
// last that fit nearly as well.
func (k *track) locate(a, b piece) (at, first, last int) {
	// The likelihood ratio of a change point stays under this 99 times in 100.
	const nearly = 10.6
	shortest := func(p piece) int {
		if p.sloped {
			return shortestCreep
		}
		return ConfirmingRuns
	}
	from, to := a.start+shortest(a), b.end-shortest(b)
	misfits := make([]float64, to-from+1)
	for i := range misfits {
		misfits[i] = k.fit(a.start, from+i, a.sloped).misfit + k.fit(from+i, b.end, b.sloped).misfit
	}
	least := slices.Min(misfits)
	at, first, last = from+slices.Index(misfits, least), a.end, b.start
	for i, misfit := range misfits {
		if misfit <= least+nearly*k.excess {
			first, last = min(first, from+i), max(last, from+i)
		}
	}
	return at, first, last
}

// A dependence describes residuals, in units of their noise, as an
// autoregression of the first order.
type dependence struct{ variance, correlation float64 }

// excess is the factor by which it raises the variance of a mean of n runs.
func (d dependence) excess(n int) float64 {
	r := d.correlation
	return max(1, d.variance*((1+r)/(1-r)-2*r*(1-math.Pow(r, float64(n)))/(float64(n)*(1-r)*(1-r))))
}

func (k *track) dependenceOf(pieces []piece) dependence {
	residuals := make([]float64, 0, len(k.raw))
	for _, p := range pieces {
		for i := p.start; i < p.end; i++ {
			residuals = append(residuals, (k.clipped[i]-p.at(i))/k.noise[i])
		}
	}
	n := float64(len(residuals))
	if n < 2*ConfirmingRuns {
		return dependence{}
	}
	// Each fitted piece hides some of the correlation, and a short series tells it poorly.
	r := stat.Correlation(residuals[1:], residuals[:len(residuals)-1], nil) + 2*float64(len(pieces))/n + 1/math.Sqrt(n)
	if math.IsNaN(r) {
		return dependence{}
	}
	return dependence{stat.Variance(residuals, nil), min(max(r, 0), 0.9)}
}

// cutIntoPieces cuts the track into pieces. Pieces that were found too eagerly leave
// correlated residuals, which raise the price of the next try.
func (k *track) cutIntoPieces(alpha float64) (pieces []piece) {
	places := k.candidates()
	for range 8 {
		k.suspected = k.partition(places)
		pieces = k.absorbStreaks(slices.Clone(k.suspected), alpha)
		assumed := k.excess
		k.excess = max(assumed, k.dependenceOf(pieces).excess(len(k.raw)))
		if k.excess < 1.1*assumed || len(pieces) < 2 {
			break
		}
	}
	return pieces
}
