package stats

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestWalshRanksMatchTheListedAverages(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.OneOf(rapid.Float64Range(-3, 3), rapid.SampledFrom([]float64{-1, 0, 0.5}))
		xs := rapid.SliceOfN(value, 1, 15).Draw(t, "xs")
		slices.Sort(xs)
		var want []float64
		for i := range xs {
			for _, y := range xs[i:] {
				want = append(want, (xs[i]+y)/2)
			}
		}
		slices.Sort(want)
		if got := walsh(xs).center(); got != (want[(len(want)-1)/2]+want[len(want)/2])/2 {
			t.Fatalf("the centre is %v of %v", got, want)
		}
		for k := range want {
			if got := walsh(xs).nth(k); got != want[k] {
				t.Fatalf("rank %d = %v, want %v", k, got, want[k])
			}
		}
	})
}

func TestRanksOfDifferencesMatchTheListedOnes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sample := rapid.SliceOfN(rapid.OneOf(rapid.Float64Range(-3, 3), rapid.Just(0.5)), 1, 9)
		d := differences{
			slices.Sorted(slices.Values(sample.Draw(t, "xs"))),
			slices.Sorted(slices.Values(sample.Draw(t, "ys"))),
		}
		var want []float64
		for _, x := range d.xs {
			for _, y := range d.ys {
				want = append(want, x-y)
			}
		}
		slices.Sort(want)
		for k := range want {
			if got := selectRank(d.split, k, len(want), want[0], want[len(want)-1]); got != want[k] {
				t.Fatalf("rank %d = %v, want %v", k, got, want[k])
			}
		}
	})
}

func TestShiftAgreesWithEnumeratingEverySign(t *testing.T) {
	ds := []float64{0.9, -0.15, 0.42, 1.3, 0.77, -0.31, 0.58, 1.05, 0.2, 0.66}
	const negativeRanks = 1 + 3
	extreme := 0
	for signs := range 1 << len(ds) {
		sum := 0
		for rank := range ds {
			sum += (signs >> rank & 1) * (rank + 1)
		}
		if sum <= negativeRanks {
			extreme++
		}
	}
	want := 2 * float64(extreme) / float64(int(1)<<len(ds))
	if _, p := newShift(ds, 4).at(0.05); math.Abs(p-want) > 1e-12 {
		t.Errorf("p = %v, want %v", p, want)
	}
	if iv, _ := newShift(ds, 4).at(want * 1.01); iv.Lo <= 0 {
		t.Errorf("just above p, the interval %v holds zero", iv)
	}
	if iv, _ := newShift(ds, 4).at(want * 0.99); iv.Lo > 0 {
		t.Errorf("just below p, the interval %v excludes zero", iv)
	}
}
