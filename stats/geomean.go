package stats

import (
	"math"

	"gonum.org/v1/gonum/stat"
)

// Geomean combines comparisons of independently measured workloads.
//
// The distances to the rows' bounds add in quadrature, so the result keeps
// their allowance for repeated looks and for the size of the table.
func (p Plan) Geomean(rows []Comparison) Comparison {
	c := unknown(len(rows))
	c.Typical = combine(rows, func(row Comparison) Interval { return row.Ratio })
	c.OneSided = combine(rows, func(row Comparison) Interval {
		if row.Tail && row.Verdict != Unresolved {
			return row.Ratio
		}
		return row.OneSided
	})
	c.Totals.Interval = combine(rows, func(row Comparison) Interval { return row.Totals.Interval })
	c.Totals.Ratio = combine(rows, func(row Comparison) Interval { return Exactly(row.Totals.Ratio) }).Center
	for _, row := range rows {
		c.Totals.Slack = math.Hypot(c.Totals.Slack, row.Totals.Slack/float64(len(rows)))
	}
	return p.Judge(c)
}

// Quotient compares two variants that were measured apart, each against the same baseline.
func (p Plan) Quotient(variant, other Comparison) Comparison {
	// It is the square of the geometric mean of the one and the inverse of the other.
	c := p.Geomean([]Comparison{variant, other.Inverse()})
	square := func(x float64) float64 { return x * x }
	c.Typical, c.OneSided = c.Typical.Apply(square), c.OneSided.Apply(square)
	c.Totals.Interval, c.Totals.Ratio = c.Totals.Interval.Apply(square), square(c.Totals.Ratio)
	c.Totals.Slack *= 2
	c.N = min(variant.N, other.N)
	return p.Judge(c)
}

// combine returns the geometric mean of one interval of each row.
func combine(rows []Comparison, intervalOf func(Comparison) Interval) Interval {
	var center, below, above float64
	n := float64(len(rows))
	for _, row := range rows {
		logs := intervalOf(row).Apply(math.Log)
		center += logs.Center / n
		below = math.Hypot(below, (logs.Center-logs.Lo)/n)
		above = math.Hypot(above, (logs.Hi-logs.Center)/n)
	}
	return Interval{center, center - below, center + above}.Apply(math.Exp)
}

// DesignEffect is the factor by which the variance of a sum of rows exceeds what
// it would be if they were independent. It is at least 1. Each row holds the same rounds.
func DesignEffect(rows [][]Round) float64 {
	sums, apart := make([]float64, len(rows[0])), 0.0
	for _, rounds := range rows {
		if len(rounds) != len(sums) || hasZero(rounds) {
			// Nothing shows them to be independent at all.
			return float64(len(rows))
		}
		logs := make([]float64, len(rounds))
		for i, r := range rounds {
			logs[i] = r.logRatio()
			sums[i] += logs[i]
		}
		apart += stat.Variance(logs, nil)
	}
	if effect := stat.Variance(sums, nil) / apart; effect > 1 {
		return effect
	}
	return 1
}

// Widened is c with its uncertainty multiplied by a factor.
func (c Comparison) Widened(factor float64) Comparison {
	for _, iv := range []*Interval{&c.Ratio, &c.Typical, &c.OneSided, &c.Totals.Interval} {
		iv.Lo = iv.Center * math.Pow(iv.Lo/iv.Center, factor)
		iv.Hi = iv.Center * math.Pow(iv.Hi/iv.Center, factor)
	}
	c.Totals.Slack *= factor
	return c
}
