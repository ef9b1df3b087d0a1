package stats

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestTheMeanOfFewPairsIsCoveredWhateverTheLayoutsSpread(t *testing.T) {
	const runs, truth, noise = 1000, 0.1, 0.01
	random := rand.New(rand.NewPCG(1, 2))
	for _, layoutSpread := range []float64{0, 0.2} {
		for _, count := range []int{1, 2, 6} {
			missed, width := 0, 0.0
			for range runs {
				var pairs, steps []float64
				last := 0.0
				for i := range 9 * count {
					own := noise * random.NormFloat64()
					value := own + layoutSpread*random.NormFloat64()
					if i > 0 {
						steps = append(steps, value-last)
					}
					last = value
					if i%9 == 8 {
						pairs = append(pairs, truth+own-noise*random.NormFloat64())
					}
				}
				iv := MeanOfFew(pairs, steps, 0.05)
				if !iv.Bounded() || iv.excludes(math.Exp(truth)) {
					missed++
				}
				width += iv.HalfWidth() / runs
			}
			if missed > 65 {
				t.Errorf("spread %v, %d pairs: %d of %d intervals missed", layoutSpread, count, missed, runs)
			}
			if (layoutSpread == 0 || count == 6) && width > 0.04 {
				t.Errorf("spread %v, %d pairs: the intervals are ±%.3f", layoutSpread, count, width)
			}
		}
	}
}
