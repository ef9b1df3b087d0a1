package chart

import (
	"math"
	"slices"
)

// A Spelling formats a value as a reader sees it, with its unit.
type Spelling func(float64) string

// A scale places values between 0 and 1.
type scale struct {
	min, max float64
	log      bool
}

func known(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

func knownOf(values []float64) []float64 {
	return slices.DeleteFunc(slices.Clone(values), func(x float64) bool { return !known(x) })
}

// finest is the least span of any scale, as a share of its values. Three digits must tell its ticks apart.
const finest = 0.02

// newScale covers the values with some room to spare, and spans at least the given share of them.
// It is logarithmic where a linear one would crowd the small values together.
func newScale(values []float64, leastSpan float64) scale {
	values = knownOf(values)
	if len(values) == 0 {
		values = []float64{1}
	}
	lo, hi := slices.Min(values), slices.Max(values)
	const spare = 0.05
	if lo > 0 && hi > 4*lo {
		pad := math.Exp(spare * (math.Log(hi) - math.Log(lo)))
		return scale{min: max(lo/pad, math.SmallestNonzeroFloat64), max: min(hi*pad, math.MaxFloat64), log: true}
	}
	pad := max(spare*(hi-lo), (leastSpan*math.Abs(hi)-(hi-lo))/2)
	if pad == 0 {
		pad = 1
	}
	s := scale{min: lo - pad, max: hi + pad}
	if lo >= 0 {
		s.min = max(0, s.min)
	}
	return s
}

// at returns the position of a value, from 0 to 1. A value outside the scale is placed at the nearer end.
func (s scale) at(x float64) float64 {
	lo, hi := s.min, s.max
	x = min(max(x, lo), hi)
	if s.log {
		x, lo, hi = math.Log(x), math.Log(lo), math.Log(hi)
	}
	if at := (x - lo) / (hi - lo); known(at) {
		return at
	}
	return 0
}

// ticks returns round values that lie about gap apart, with their labels.
func (s scale) ticks(spell Spelling, gap float64) (ticks []tick) {
	values := roundSteps(s.min, s.max, gap)
	if s.log {
		values = s.roundFactors(gap)
	}
	for _, value := range values {
		ticks = append(ticks, tick{value: value, label: spell(value)})
	}
	return slices.CompactFunc(ticks, func(a, b tick) bool { return a.label == b.label })
}

// roundSteps returns the multiples, from lo to hi, of 1, 2 or 5 times a power of ten.
func roundSteps(lo, hi, gap float64) (values []float64) {
	span := hi - lo
	if !known(span) || span < 1e-100 || span > 1e100 {
		return nil
	}
	// Steps that are a little short beat ones that are twice as long.
	least := 0.8 * gap * span
	step := math.Pow(10, math.Floor(math.Log10(least)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if factor*step >= least {
			step *= factor
			break
		}
	}
	for i := int(math.Ceil(lo / step)); float64(i)*step <= hi; i++ {
		values = append(values, float64(i)*step)
	}
	return values
}

func (s scale) roundFactors(gap float64) (values []float64) {
	decades := math.Log10(s.max) - math.Log10(s.min)
	factors := []float64{1, 2, 5}
	stride := max(1, math.Ceil(gap*decades))
	if math.Log10(2)/decades < gap {
		factors = factors[:1]
	}
	for power := stride * math.Floor(math.Log10(s.min)/stride); power <= math.Log10(s.max); power += stride {
		for _, factor := range factors {
			if value := factor * math.Pow(10, power); value >= s.min && value <= s.max {
				values = append(values, value)
			}
		}
	}
	return values
}
