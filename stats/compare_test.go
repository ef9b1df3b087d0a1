package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// How a whole run behaves, stopping included, is tested in bench/race.

var usual = Plan{Margin: 0.02, Confidence: 0.95, Comparisons: 1, Sequential: true}

// paired returns each round a layout of its own.
func paired(variant, baseline []float64) []Round {
	rounds := make([]Round, len(variant))
	for i := range rounds {
		rounds[i] = Round{Variant: variant[i], Baseline: baseline[i], Layout: i}
	}
	return rounds
}

// noisy returns n rounds, each with the ratio of its number and 0.2% of noise.
func noisy(n int, ratio func(round int) float64) []Round {
	r := rand.New(rand.NewPCG(3, 4))
	rounds := make([]Round, n)
	for i := range rounds {
		rounds[i] = Round{
			Variant:  ratio(i) * (1 + 0.002*r.NormFloat64()),
			Baseline: 1 + 0.002*r.NormFloat64(),
			Layout:   i,
		}
	}
	return rounds
}

func TestRareSlowExecutionsAreNotCalledSameOrBetter(t *testing.T) {
	for _, typical := range []float64{1, 0.95} {
		rounds := noisy(304, func(i int) float64 {
			if i%10 == 3 {
				return 3 * typical
			}
			return typical
		})
		if c := usual.Compare(rounds[:40]); c.Verdict != Unresolved || !c.Tail || c.RulesOut(1.02) {
			t.Errorf("typical %v, 40 rounds: %+v, want unresolved with the tail marked", typical, c)
		}
		if c := usual.Compare(rounds); c.Verdict != Worse || !c.Tail || c.Ratio.Lo < 1.01 {
			t.Errorf("typical %v, 304 rounds: %+v, want worse by its totals", typical, c)
		}
	}
}

func TestDisturbedRoundsAreLeftOutOfTheTotalsUnlessMostAre(t *testing.T) {
	rounds := noisy(40, func(int) float64 { return 1 })
	rounds[5].Variant, rounds[5].Disturbed = 9, true
	if c := usual.Compare(rounds); c.Verdict != Same || c.N != 40 || c.Totals.Rounds != 39 {
		t.Errorf("one disturbed: %+v", c)
	}
	for i := range 30 {
		rounds[i].Disturbed = true
	}
	if c := usual.Compare(rounds); c.Verdict != Unresolved || c.Totals.Rounds != 40 {
		t.Errorf("most disturbed: %+v", c)
	}
}

func TestTheOffsetsCancelOverLayouts(t *testing.T) {
	// Three rounds in four are 4% slower, and the fourth makes up for them.
	rounds := noisy(41, func(i int) float64 { return math.Exp([]float64{0.04, 0.04, 0.04, -0.12}[i%Offsets]) })
	if c := usual.CompareOverLayouts(rounds); c.Verdict != Same || c.Layouts != 41 || c.Ratio.HalfWidth() > 0.002 {
		t.Errorf("%+v", c)
	}
	for n := 1; n < 16; n++ {
		if c := usual.CompareOverLayouts(rounds[:n]); c.Verdict != Unresolved {
			t.Errorf("after %d rounds: %+v", n, c)
		}
	}
}

func TestTailRoundsFollowFromTheRoomToTheBound(t *testing.T) {
	for ratio, want := range map[float64]int{1: 29, 0.91: 29, 0.8: 11, 0.7: 6, 0.5: 0} {
		if got := exactly(ratio, 1).TailRounds(1); got != want {
			t.Errorf("at %v: %d rounds, want %d", ratio, got, want)
		}
	}
	if MissedTail(MostTailRounds) > rarestTail || MissedTail(MostTailRounds-1) < rarestTail {
		t.Errorf("%d rounds could miss %v", MostTailRounds, MissedTail(MostTailRounds))
	}
}

func TestTheLooksSpendNoMoreThanTheErrorRate(t *testing.T) {
	spent := 0.0
	for _, n := range looks {
		spent += usual.alpha(n)
	}
	if spent > 0.05 || spent < 0.035 {
		t.Errorf("they spend %v", spent)
	}
}

func TestAGeomeanOfCorrelatedRowsIsNoSharperThanOne(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	apart := make([][]Round, 9)
	for i := range apart {
		apart[i] = noisy(400, func(int) float64 { return 1 + 0.02*r.NormFloat64() })
	}
	if same, other := DesignEffect(
		slices.Repeat(apart[:1], 9),
	), DesignEffect(
		apart,
	); math.Abs(same-9) > 1e-9 ||
		other > 1.3 {
		t.Errorf("%v for equal rows, and %v for independent ones", same, other)
	}
}

func TestUnpairedIntervalsHold(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 10))
	for _, noise := range []func() float64{
		func() float64 { return 1 + 0.01*r.NormFloat64() },
		func() float64 { return 1 + 0.015*r.ExpFloat64() },
		func() float64 { return 1 + 0.05*float64(r.IntN(2)) + 0.001*r.NormFloat64() },
	} {
		for _, test := range []struct{ n, rows int }{{4, 1}, {10, 1}, {8, 200}, {50, 10}} {
			plan := Plan{Margin: 0.02, Confidence: 0.95, Comparisons: test.rows}
			tables, missed := max(4, 300/test.rows), 0
			for range tables * test.rows {
				variant, baseline := make([]float64, test.n), make([]float64, test.n)
				for i := range variant {
					variant[i], baseline[i] = 1.3*noise(), noise()
				}
				if c := plan.CompareUnpaired(variant, baseline); c.Ratio.excludes(1.3) || c.Verdict != Worse {
					missed++
				}
			}
			// An exact test spends all of its error rate, so chance needs room.
			if expected := 0.05 * float64(tables); float64(missed) > expected+3*math.Sqrt(expected) {
				t.Errorf("%+v: %d rows of %d tables missed", test, missed, tables)
			}
		}
	}
}

func TestDriftIsToldFromNoise(t *testing.T) {
	r := rand.New(rand.NewPCG(11, 12))
	steady, slowing := make([]float64, 60), make([]float64, 60)
	for i := range steady {
		steady[i] = 1 + 0.02*r.NormFloat64()
		slowing[i] = steady[i] * (1 + 0.005*float64(i))
	}
	if a, b := usual.Drift(steady), usual.Drift(slowing); a != 1 || b < 1.15 || b > 1.25 {
		t.Errorf("steady %v, slowing %v", a, b)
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
		if got := usual.VerdictOn(Interval{center, test.lo, test.hi}); got != test.want {
			t.Errorf("%v to %v: %s, want %s", test.lo, test.hi, got, test.want)
		}
	}
}

func TestTooFewRoundsGiveARatioAndNoVerdict(t *testing.T) {
	c := usual.Compare(paired([]float64{2, 2, 2}, []float64{1, 1, 1}))
	if c.Verdict != Unresolved || c.Ratio.Bounded() || math.Abs(c.Ratio.Center-2) > 1e-12 {
		t.Errorf("got %+v", c)
	}
}

func TestZerosNeverBecomeAConfidentRatio(t *testing.T) {
	zeros, rare := make([]float64, 8), []float64{0, 0, 1, 0, 0, 0, 0, 0}
	if c := usual.Compare(paired(zeros, zeros)); c.Verdict != Same {
		t.Errorf("zeros against zeros: %+v", c)
	}
	fours, none := slices.Repeat([]float64{4}, 12), make([]float64, 12)
	if usual.Compare(paired(fours, none)).Verdict != Worse || usual.Compare(paired(none, fours)).Verdict != Better ||
		usual.CompareUnpaired(fours, none).Verdict != Worse {
		t.Error("always four against always none is not decided")
	}
	for _, c := range []Comparison{usual.Compare(paired(rare, zeros)), usual.Compare(paired(zeros, rare))} {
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

func TestTotalsThatAreOnlySharperAreNoTail(t *testing.T) {
	rounds := noisy(200, func(int) float64 { return 0.97 })
	for i, factor := range []float64{4, 0.25, 4, 0.25, 4, 0.25, 4} {
		rounds[i].Variant, rounds[i].Disturbed = factor, true
	}
	if c := usual.CompareOverLayouts(rounds); c.Verdict != Better || c.Tail || c.Ratio != c.Totals.Interval {
		t.Errorf("%+v", c)
	}
}
