package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A Verdict says how a variant stands against its baseline. Lower is better.
type Verdict string

// The four verdicts. Unresolved is not "no change": it is "not known yet".
const (
	Better     Verdict = "better"
	Worse      Verdict = "worse"
	Same       Verdict = "same"
	Unresolved Verdict = "unresolved"
)

// A Comparison is a ratio, variant over baseline, and what follows from it.
type Comparison struct {
	Ratio Interval
	// P is the p-value of a ratio of one, before any correction. NaN if unknown.
	P       float64
	N       int
	Verdict Verdict
	// Total is the ratio of the sums, which a few slow executions move.
	Total float64
	// TotalWidth is the half-width of its interval in logarithms, or 0 if unknown.
	TotalWidth float64
	// Tail says that typical executions and the total tell different stories.
	// If the verdict is decided all the same, Ratio is that of the totals.
	Tail bool
	// Layouts counts the link layouts that the interval is over, if it is.
	// LayoutBound says that they, and not the rounds, make it as wide as it is.
	Layouts     int
	LayoutBound bool
}

// Compare judges paired samples: variant[i] and baseline[i] share a round.
func (p Plan) Compare(variant, baseline []float64) Comparison {
	n := len(variant)
	c := Comparison{Ratio: unbounded(math.NaN()), P: math.NaN(), N: n, Verdict: Unresolved, Total: math.NaN()}
	if n == 0 {
		return c
	}
	if base := floats.Sum(baseline); base > 0 {
		c.Total = floats.Sum(variant) / base
	}
	if min(slices.Min(variant), slices.Min(baseline)) <= 0 {
		// Zero has no logarithm, and rare events are best judged by their totals.
		if n >= p.MinRounds() && floats.Max(variant) == 0 && floats.Max(baseline) == 0 {
			return Identical(n)
		}
		c.Ratio, c.P = p.totalRatio(variant, baseline)
		c.Verdict = p.verdict(c.Ratio, c.Total)
		// Always something against always nothing has no ratio to bound, only signs.
		if signs := math.Ldexp(2, -n); signs <= p.alpha(n) && floats.Max(baseline) == 0 && floats.Min(variant) > 0 {
			c.P, c.Verdict = signs, Worse
		} else if signs <= p.alpha(n) && floats.Max(variant) == 0 && floats.Min(baseline) > 0 {
			c.Ratio, c.P, c.Verdict = Exactly(0), signs, Better
		}
		return c
	}

	logs := make([]float64, n)
	for i := range logs {
		logs[i] = math.Log(variant[i] / baseline[i])
	}
	typical, pValue := shift(logs, p.alpha(n), p.MinRounds())
	c.Ratio, c.P = typical.apply(math.Exp), pValue
	c.Verdict = p.verdict(c.Ratio, c.Total)
	c.Tail = c.Verdict != p.verdict(c.Ratio, c.Ratio.Center)
	total, pTotal := p.totalRatio(variant, baseline)
	if total.Bounded() {
		c.TotalWidth = total.HalfWidth()
	}
	if c.Tail {
		if v := p.verdict(total, c.Total); v == Better || v == Worse {
			c.Ratio, c.P, c.Verdict = total, pTotal, v
		}
	}
	return c
}

// totalRatio bounds the ratio of the sums by the delta method on its logarithm.
func (p Plan) totalRatio(variant, baseline []float64) (Interval, float64) {
	sumV, sumB := floats.Sum(variant), floats.Sum(baseline)
	switch {
	case sumB <= 0:
		return unbounded(math.NaN()), math.NaN()
	case sumV <= 0 || len(variant) < p.MinRounds():
		return unbounded(sumV / sumB), math.NaN()
	}
	terms := make([]float64, len(variant))
	for i := range terms {
		terms[i] = math.Log(sumV/sumB) + float64(len(terms))*(variant[i]/sumV-baseline[i]/sumB)
	}
	iv, pValue := meanInterval(terms, p.alpha(len(terms)))
	return iv.apply(math.Exp), pValue
}

// verdict applies the margin to an interval. The ratio of totals has a veto,
// because a robust interval ignores a slowdown that hits few executions.
func (p Plan) verdict(ratio Interval, total float64) Verdict {
	switch half := p.Margin / 2; {
	case ratio.Lo >= 1-p.Margin && ratio.Hi <= 1+p.Margin && math.Abs(total-1) <= p.Margin:
		return Same
	case ratio.Hi < 1-half && total < 1-half:
		return Better
	case ratio.Lo > 1+half && total > 1:
		return Worse
	}
	return Unresolved
}

// Reversed is the verdict where higher is better.
func (v Verdict) Reversed() Verdict {
	switch v {
	case Better:
		return Worse
	case Worse:
		return Better
	default:
		return v
	}
}

// Identical is the comparison of two things known to be the same.
func Identical(n int) Comparison {
	return Comparison{Ratio: Exactly(1), P: 1, N: n, Verdict: Same, Total: 1}
}

// Exact compares values that have no noise, such as sizes. The zero Plan has
// no margin, so that any difference counts.
func (p Plan) Exact(variant, baseline float64) Comparison {
	ratio := variant / baseline
	if variant == baseline {
		ratio = 1
	} else if baseline <= 0 || variant < 0 {
		// There is a difference, and no ratio.
		return Comparison{
			Ratio:   unbounded(math.NaN()),
			P:       math.NaN(),
			N:       1,
			Total:   math.NaN(),
			Verdict: map[bool]Verdict{true: Better, false: Worse}[variant < baseline],
		}
	}
	c := Comparison{Ratio: Exactly(ratio), P: math.NaN(), N: 1, Total: ratio}
	c.Verdict = p.verdict(c.Ratio, ratio)
	return c
}

// Geomean combines comparisons of independently measured workloads.
//
// The distances to the rows' bounds add in quadrature, so the result keeps
// their allowance for repeated looks and for the size of the table.
func (p Plan) Geomean(rows []Comparison) Comparison {
	var center, below, above, total, totalWidth float64
	n := float64(len(rows))
	for _, row := range rows {
		logs := row.Ratio.apply(math.Log)
		center += logs.Center / n
		below = math.Hypot(below, (logs.Center-logs.Lo)/n)
		above = math.Hypot(above, (logs.Hi-logs.Center)/n)
		total, totalWidth = total+math.Log(row.Total)/n, math.Hypot(totalWidth, row.TotalWidth/n)
	}
	c := Comparison{
		Ratio: Interval{center, center - below, center + above}.apply(math.Exp),
		P:     math.NaN(), N: len(rows), Total: math.Exp(total), TotalWidth: totalWidth,
	}
	c.Verdict = p.verdict(c.Ratio, c.Total)
	return c
}
