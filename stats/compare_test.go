package stats

import (
	"encoding/csv"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"
)

var usual = Plan{Margin: 0.02, Confidence: 0.95, Comparisons: 1, Sequential: true}

// A source yields one round: the variant's time and the baseline's.
type source func() (variant, baseline float64)

// measure stops as the runner does.
func measure(p Plan, next source, limit int) Comparison { return measureTo(p, next, limit, Quotable) }

// measureTo also takes the early looks if a rough answer will do.
func measureTo(p Plan, next source, limit int, share float64) Comparison {
	var variant, baseline []float64
	for n := 1; ; n++ {
		v, b := next()
		variant, baseline = append(variant, v), append(baseline, b)
		if IsLook(n) && (n >= FirstLook || share == Rough) || n == limit {
			if c := p.Compare(variant, baseline); p.Settled(c, share) || n == limit {
				return c
			}
		}
	}
}

func scaled(ratio float64, noise func() float64) source {
	return func() (float64, float64) { return ratio * noise(), noise() }
}

func readNoise(t *testing.T, name string) (rounds [][2]float64) {
	f, err := os.Open("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	records, err := csv.NewReader(f).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, record := range records[1:] {
		var round [2]float64
		for i := range round {
			if round[i], err = strconv.ParseFloat(record[i], 64); err != nil {
				t.Fatal(err)
			}
		}
		rounds = append(rounds, round)
	}
	return rounds
}

func TestRecordedNoiseGivesTheTrueVerdict(t *testing.T) {
	for _, file := range []string{"quiet.csv", "bursty-neighbour.csv"} {
		rounds := readNoise(t, file)
		for ratio, want := range map[float64]Verdict{1: Same, 1.03: Worse, 0.9: Better} {
			got := map[Verdict]int{}
			for start := 0; start < len(rounds); start += 5 {
				i := start
				got[measure(usual, func() (float64, float64) {
					i = (i + 1) % len(rounds)
					return ratio * rounds[i][1], rounds[i][0]
				}, 456).Verdict]++
			}
			if len(got) != 1 || got[want] == 0 {
				t.Errorf("%s at %v: verdicts %v, want only %s", file, ratio, got, want)
			}
		}
	}
}

func TestRareSlowExecutionsAreNotCalledSameOrBetter(t *testing.T) {
	for _, typical := range []float64{1, 0.95} {
		var variant, baseline []float64
		r := rand.New(rand.NewPCG(3, 4))
		for i := range 304 {
			v := typical * (1 + 0.002*r.NormFloat64())
			if i%10 == 3 {
				v *= 3
			}
			variant, baseline = append(variant, v), append(baseline, 1+0.002*r.NormFloat64())
		}
		if c := usual.Compare(variant[:40], baseline[:40]); c.Verdict != Unresolved || !c.Tail {
			t.Errorf("typical %v, 40 rounds: %+v, want unresolved with the tail marked", typical, c)
		}
		if c := usual.Compare(variant, baseline); c.Verdict != Worse || !c.Tail || c.Ratio.Lo < 1.01 {
			t.Errorf("typical %v, 304 rounds: %+v, want worse by its totals", typical, c)
		}
	}
}

func TestALargeChangeInALargeTableIsDecidedAtTheFirstLook(t *testing.T) {
	plan := usual
	plan.Comparisons = 200
	r := rand.New(rand.NewPCG(5, 6))
	c := measure(plan, scaled(3, func() float64 { return 1 + 0.01*r.NormFloat64() }), 100)
	if c.Verdict != Worse || c.N != 8 {
		t.Errorf("got %+v, want worse after 8 rounds", c)
	}
}

func TestVerdictsFollowTheMargin(t *testing.T) {
	for _, test := range []struct {
		lo, hi float64
		want   Verdict
	}{
		{0.985, 1.015, Same}, {1.012, 1.018, Same}, {1.012, 1.03, Worse}, {1.005, 1.03, Unresolved},
		{0.97, 0.988, Better}, {0.97, 0.995, Unresolved}, {0.9, 1.1, Unresolved}, {math.NaN(), math.NaN(), Unresolved},
	} {
		center := (test.lo + test.hi) / 2
		if got := usual.verdict(Interval{center, test.lo, test.hi}, center); got != test.want {
			t.Errorf("%v to %v: %s, want %s", test.lo, test.hi, got, test.want)
		}
	}
}

func TestTooFewRoundsGiveARatioAndNoVerdict(t *testing.T) {
	c := usual.Compare([]float64{2, 2, 2}, []float64{1, 1, 1})
	if c.Verdict != Unresolved || c.Ratio.Bounded() || math.Abs(c.Ratio.Center-2) > 1e-12 {
		t.Errorf("got %+v", c)
	}
}

func TestZerosNeverBecomeAConfidentRatio(t *testing.T) {
	zeros, rare := make([]float64, 8), []float64{0, 0, 1, 0, 0, 0, 0, 0}
	if c := usual.Compare(zeros, zeros); c.Verdict != Same {
		t.Errorf("zeros against zeros: %+v", c)
	}
	if fours, none := slices.Repeat(
		[]float64{4},
		12,
	), make(
		[]float64,
		12,
	); usual.Compare(fours, none).Verdict != Worse ||
		usual.Compare(none, fours).Verdict != Better ||
		usual.CompareUnpaired(fours, none).Verdict != Worse {
		t.Error("always four against always none is not decided")
	}
	for _, c := range []Comparison{usual.Compare(rare, zeros), usual.Compare(zeros, rare)} {
		if c.Verdict != Unresolved || c.Ratio.Bounded() {
			t.Errorf("one event against none: %+v", c)
		}
	}
}

func TestExactValuesHaveNoMargin(t *testing.T) {
	for variant, want := range map[float64]Verdict{999: Better, 1000: Same, 1001: Worse} {
		if c := (Plan{}).Exact(variant, 1000); c.Verdict != want || c.Ratio != Exactly(variant/1000) {
			t.Errorf("%v against 1000: %+v", variant, c)
		}
	}
}

func TestMedianKeepsThePairing(t *testing.T) {
	xs := []float64{5, 1, 4, 2, 3, 6, 7}
	before := slices.Clone(xs)
	if got := Median(xs, 0.95); got != (Interval{4, 1, 7}) || !slices.Equal(xs, before) {
		t.Errorf("median %v, sample afterwards %v", got, xs)
	}
	if got := Median(xs[:3], 0.95); got.Center != 4 || got.Bounded() {
		t.Errorf("three samples: %v, want no bounds", got)
	}
}
