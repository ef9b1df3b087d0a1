package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"golang.org/x/perf/benchmath"
)

// roundedNormals returns sorted samples. The coarser the step, the more of them are tied.
func roundedNormals(random *rand.Rand, n int, center, step float64) []float64 {
	xs := make([]float64, n)
	for i := range xs {
		xs[i] = step * math.Round((center+random.NormFloat64())/step)
	}
	slices.Sort(xs)
	return xs
}

func TestPAndMediansAreBenchstatsAtEverySizeWithAndWithoutTies(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	sizes := []int{1, 2, 3, 5, 6, 10, 14, 25, 26, 50, 51, 300}
	for _, step := range []float64{1e-12, 0.3, 2, 1000} {
		for i, n := range sizes {
			for _, m := range []int{n, n, sizes[max(0, i-1)], sizes[random.IntN(len(sizes))]} {
				xs, ys := roundedNormals(random, n, 10, step), roundedNormals(random, m, 10+random.NormFloat64(), step)
				first := benchmath.NewSample(xs, &benchmath.DefaultThresholds)
				second := benchmath.NewSample(ys, &benchmath.DefaultThresholds)
				// Benchstat takes an upper tail from 1, which loses what is below its rounding error.
				want := benchmath.AssumeNothing.Compare(first, second).P
				if got := rankSumP(xs, ys); math.Abs(got-want) > 1e-10*want+1e-15 {
					t.Errorf("p is %v, and benchstat's %v, for %v and %v", got, want, xs, ys)
				}
				got, summary := Median(xs, 0.95), benchmath.AssumeNothing.Summary(first, 0.95)
				if got.Center != summary.Center || got.Bounded() != (summary.Warnings == nil) ||
					got.Bounded() && (got.Lo != summary.Lo || got.Hi != summary.Hi) {
					t.Errorf("the median is %v, and benchstat's %v, for %v", got, summary, xs)
				}
			}
		}
	}
}

func TestSortAgreesWithTheStandardSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	outliers := []float64{0, -5, 1e9, math.MaxFloat64, math.Inf(1), math.Inf(-1), math.NaN()}
	for _, step := range []float64{1e-12, 0.3, 1000} {
		for _, outlier := range outliers {
			xs := append(roundedNormals(random, 128+random.IntN(2000), 10, step), outlier, -outlier)
			random.Shuffle(len(xs), func(i, j int) { xs[i], xs[j] = xs[j], xs[i] })
			want := slices.Sorted(slices.Values(xs))
			Sort(xs)
			if slices.Compare(xs, want) != 0 {
				t.Errorf("the order differs with a step of %v and an outlier of %v", step, outlier)
			}
		}
	}
}

func TestLargeSamplesHaveTheRanksThatASearchFinds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, step := range []float64{1e-12, 1e-5, 0.3} {
		d := differences{roundedNormals(random, 20_000, 10, step), roundedNormals(random, 17_001, 11, step)}
		estimated := 0
		count := d.count()
		for _, k := range []int{0, 7, count / 10, count / 2, count/2 + 1, count * 2 / 3, count - 1} {
			if got, want := d.nth(k), selectRank(d.split, k, count, d.lowest(), d.highest()); got != want {
				t.Errorf("with a step of %v, rank %d is %v, not %v", step, k, got, want)
			}
			if _, ok := d.nthNearEstimate(k); ok {
				estimated++
			}
		}
		if step < 1e-6 && estimated < 4 {
			t.Errorf("only %d ranks of untied samples lay near their estimates", estimated)
		}
	}
}

func TestASlidingWindowStaysSorted(t *testing.T) {
	const size = 12
	random := rand.New(rand.NewPCG(1, 2))
	values := roundedNormals(random, 200, 10, 0.3)
	random.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
	window := slices.Sorted(slices.Values(values[:size]))
	for start := range len(values) - size {
		replaceSorted(window, values[start], values[start+size])
		if want := slices.Sorted(slices.Values(values[start+1:][:size])); !slices.Equal(window, want) {
			t.Fatalf("the window is %v, not %v", window, want)
		}
	}
}
