package changepoint

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optbench/optbench/stats"
)

// Noise that lasts from run to run looks like a change of level, and a month
// of runs cannot say how long it lasts. So no one estimate is trusted. The pieces
// are fitted under each of several correlations, by generalised least squares with
// first-order autoregressive errors, and an interval is the Bayesian average of those fits.

// correlations are those of successive runs' noise that are entertained.
var correlations = [...]float64{0, 0.15, 0.3, 0.45, 0.6, 0.7, 0.8, 0.9, 0.97}

// odds holds a weight for each of the correlations.
type odds [len(correlations)]float64

// times returns the product of two sets of weights, scaled to a sum of one.
func (o odds) times(other odds) odds {
	floats.Mul(o[:], other[:])
	floats.Scale(1/floats.Sum(o[:]), o[:])
	return o
}

// A regression is a series' pieces, fitted under each of the correlations.
type regression struct {
	fits [len(correlations)]correlatedFit
	// likelihood is that of each correlation, whatever the levels, slopes and scale of noise.
	likelihood odds
	freedom    float64
}

// A correlatedFit has two parameters for each piece: its mean and its slope.
type correlatedFit struct {
	precision mat.BandCholesky
	// correction is what it adds to the pieces' own parameters.
	correction mat.VecDense
	// variance is that of the part of a run's noise that is new, in units of the track's.
	variance float64
}

// A term is one run of a regression, in units of its noise.
type term struct {
	piece                 int
	mean, slope, residual float64
}

// crossProducts are the sums that make up normal equations.
type crossProducts struct {
	// design is the upper band of a symmetric matrix, row by row.
	design, response []float64
	squares          float64
}

// bandwidth is how far apart the parameters of two successive runs can be.
const bandwidth = 3

func newCrossProducts(pieces int) crossProducts {
	return crossProducts{design: make([]float64, 2*pieces*(bandwidth+1)), response: make([]float64, 2*pieces)}
}

// add adds the product of two terms, taken in both orders and halved. b is not before a.
func (c *crossProducts) add(a, b term) {
	i, j := 2*a.piece, 2*b.piece
	meanRow, slopeRow := c.design[i*(bandwidth+1):], c.design[(i+1)*(bandwidth+1):]
	if i == j {
		meanRow[0] += a.mean * b.mean
		meanRow[1] += (a.mean*b.slope + a.slope*b.mean) / 2
		slopeRow[0] += a.slope * b.slope
	} else {
		meanRow[2] += a.mean * b.mean / 2
		meanRow[3] += a.mean * b.slope / 2
		slopeRow[1] += a.slope * b.mean / 2
		slopeRow[2] += a.slope * b.slope / 2
	}
	c.response[i] += a.mean * b.residual / 2
	c.response[i+1] += a.slope * b.residual / 2
	c.response[j] += b.mean * a.residual / 2
	c.response[j+1] += b.slope * a.residual / 2
	c.squares += a.residual * b.residual
}

func (c *crossProducts) addScaled(factor float64, other crossProducts) {
	floats.AddScaled(c.design, factor, other.design)
	floats.AddScaled(c.response, factor, other.response)
	c.squares += factor * other.squares
}

// regress needs a piece at least.
func (k *track) regress(pieces []piece) *regression {
	// The inverse of an autoregression's covariance is made of these three. Runs
	// that no piece holds cut the series into stretches, each with two ends.
	own, neighbours, ends := newCrossProducts(len(pieces)), newCrossProducts(len(pieces)), newCrossProducts(len(pieces))
	r := new(regression)
	var previous term
	stretches := 0
	for i, p := range pieces {
		r.freedom += float64(p.runs() - 1)
		if p.sloped {
			r.freedom--
		}
		for run := p.start; run < p.end; run++ {
			weight := 1 / k.noise[run]
			t := term{piece: i, mean: weight, residual: weight * (k.clipped[run] - p.at(run))}
			if p.sloped {
				t.slope = weight * (float64(run) - p.centre)
			}
			own.add(t, t)
			if run > p.start || i > 0 && pieces[i-1].end == run {
				neighbours.add(previous, t)
			} else {
				ends.add(t, t)
			}
			previous = t
		}
		if i == len(pieces)-1 || pieces[i+1].start > p.end {
			ends.add(previous, previous)
			stretches++
		}
	}
	for i, correlation := range correlations {
		sums := newCrossProducts(len(pieces))
		sums.addScaled(1+correlation*correlation, own)
		sums.addScaled(-2*correlation, neighbours)
		sums.addScaled(-correlation*correlation, ends)
		r.likelihood[i] = r.fits[i].solve(sums, pieces, correlation, r.freedom)
		r.likelihood[i] += float64(stretches) * math.Log(1-correlation*correlation) / 2
	}
	most := floats.Max(r.likelihood[:])
	for i, logarithm := range r.likelihood {
		r.likelihood[i] = math.Exp(logarithm - most)
	}
	return r
}

// solve returns the logarithm of the restricted likelihood, less the term for the stretches' first runs.
func (f *correlatedFit) solve(sums crossProducts, pieces []piece, correlation, freedom float64) float64 {
	size := len(sums.response)
	for i, p := range pieces {
		if !p.sloped {
			// A level's slope is a parameter that nothing depends on.
			sums.design[(2*i+1)*(bandwidth+1)] = 1
		}
	}
	var design mat.SymBandDense
	design.SetRawSymBand(blas64.SymmetricBand{
		Uplo: blas.Upper, N: size, K: min(bandwidth, size-1), Stride: bandwidth + 1, Data: sums.design,
	})
	response := mat.NewVecDense(size, sums.response)
	if !f.precision.Factorize(&design) || f.precision.SolveVecTo(&f.correction, response) != nil {
		return math.Inf(-1)
	}
	// A trace of independent noise settles the matter for a series that has none of its own.
	const trace = 0.01
	variance := max(sums.squares-mat.Dot(response, &f.correction), 0)/freedom + trace*(1+correlation*correlation)
	// The track's noise is known from the differences of successive runs, which imply this much.
	f.variance = max(variance, 1+correlation)
	return -(f.precision.LogDet() + freedom*math.Log(variance)) / 2
}

// move returns the interval of the move from one corner to a later one. prior is
// the odds of the correlations, as known from other series.
func (r *regression) move(from, to corner, prior odds, alpha float64) stats.Interval {
	centre := to.level() - from.level()
	// Local estimates of noise are worth no more than this, however long the series.
	m := mixture{freedom: min(r.freedom, 2*noiseBlock)}
	var contrast, solved mat.VecDense
	for i, weight := range r.likelihood.times(prior) {
		if !(weight > alpha/100) {
			continue
		}
		f := &r.fits[i]
		if contrast.IsEmpty() {
			contrast.ReuseAsVec(f.correction.Len())
			from.addTo(&contrast, -1)
			to.addTo(&contrast, 1)
		}
		if f.precision.SolveVecTo(&solved, &contrast) != nil {
			return stats.Unbounded(centre)
		}
		m.parts = append(m.parts, component{
			weight: weight,
			centre: centre + mat.Dot(&contrast, &f.correction),
			scale:  math.Sqrt(f.variance * mat.Dot(&contrast, &solved)),
		})
	}
	if m.parts == nil {
		return stats.Unbounded(centre)
	}
	return stats.Interval{Center: centre, Lo: min(centre, -m.bound(-1, alpha/2)), Hi: max(centre, m.bound(1, alpha/2))}
}

// addTo adds a multiple of the corner's level to a linear combination of parameters.
func (c corner) addTo(contrast *mat.VecDense, factor float64) {
	data := contrast.RawVector().Data
	data[2*c.index] += factor
	if c.sloped {
		data[2*c.index+1] += factor * (float64(c.run) - c.centre)
	}
}

// A mixture is a weighted sum of Student's distributions.
type mixture struct {
	parts   []component
	freedom float64
}

type component struct{ weight, centre, scale float64 }

// bound returns the value that the mixture, times sign, exceeds with a chance of alpha.
func (m mixture) bound(sign, alpha float64) float64 {
	lo, hi := math.Inf(1), math.Inf(-1)
	reach := stats.StudentQuantile(alpha, m.freedom)
	for _, c := range m.parts {
		own := sign*c.centre + reach*c.scale
		lo, hi = min(lo, own), max(hi, own)
	}
	for range 12 {
		mid, chance := (lo+hi)/2, 0.0
		for _, c := range m.parts {
			chance += c.weight * studentTail((mid-sign*c.centre)/c.scale, m.freedom)
		}
		if chance > alpha {
			lo = mid
		} else {
			hi = mid
		}
	}
	return hi
}

// studentTail is Wallace's approximation to the chance that Student's t exceeds a value.
func studentTail(t, freedom float64) float64 {
	z := (8*freedom + 1) / (8*freedom + 3) * math.Sqrt(freedom*math.Log1p(t*t/freedom))
	return math.Erfc(math.Copysign(z, t)/math.Sqrt2) / 2
}
