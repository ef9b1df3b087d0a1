package stats

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// A mean is an estimate that follows Student's t.
type mean struct{ center, error, freedom float64 }

func newMean(xs []float64) mean {
	center, sd := stat.MeanStdDev(xs, nil)
	n := float64(len(xs))
	return mean{center, stat.StdErr(sd, n), n - 1}
}

// stratifiedMean returns each stratum the same weight, whatever its size. Only
// the variance within the strata counts, with Satterthwaite's degrees of freedom.
func stratifiedMean(strata [][]float64) mean {
	var m mean
	var variance, spread float64
	count := float64(len(strata))
	for _, xs := range strata {
		own := newMean(xs)
		part := own.error * own.error / (count * count)
		m.center += own.center / count
		variance += part
		spread += part * part / own.freedom
	}
	m.error, m.freedom = math.Sqrt(variance), 1
	if spread > 0 {
		m.freedom = math.Floor(variance * variance / spread)
	}
	return m
}

// interval implements [estimate].
func (m mean) interval(alpha float64) Interval {
	if m.center == 0 && m.error == 0 {
		return Exactly(0)
	}
	half := StudentQuantile(alpha/2, m.freedom) * m.error
	return Interval{m.center, m.center - half, m.center + half}
}

// at implements [estimate].
func (m mean) at(alpha float64) (Interval, float64) {
	if m.center == 0 && m.error == 0 {
		return Exactly(0), 1
	}
	t := distuv.StudentsT{Sigma: 1, Nu: m.freedom}
	return m.interval(alpha), 2 * t.CDF(-math.Abs(m.center)/m.error)
}

// StudentQuantile returns the value that Student's t exceeds with a chance of alpha.
func StudentQuantile(alpha, freedom float64) float64 {
	return studentQuantiles.get(studentQuery{alpha, freedom})
}

type studentQuery struct{ alpha, freedom float64 }

var studentQuantiles = memo[studentQuery, float64]{
	compute: func(q studentQuery) float64 { return -distuv.StudentsT{Sigma: 1, Nu: q.freedom}.Quantile(q.alpha) },
}
