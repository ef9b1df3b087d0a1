package stats

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

var full = flag.Bool("full", false, "calibrate on 30 times as many tables")

// A noise gives the factor on each next execution of a host.
type noise func() float64

func hosts(t *testing.T, r *rand.Rand) []struct {
	name string
	next noise
} {
	step, state := 0, 0.0
	// A replay keeps its recorded rounds whole, and their order.
	replay := func(file string) noise {
		rounds, i := readNoise(t, file), 0
		return func() float64 {
			if i++; i%2 == 1 && r.IntN(50) == 0 {
				i = 2*r.IntN(len(rounds)) + 1
			}
			return rounds[(i-1)/2%len(rounds)][(i-1)%2]
		}
	}
	return []struct {
		name string
		next noise
	}{
		{"normal", func() float64 { return 1 + 0.01*r.NormFloat64() }},
		{"skewed", func() float64 { return 1 + 0.015*r.ExpFloat64() }},
		{"bimodal", func() float64 { return 1 + 0.05*float64(r.IntN(2)) + 0.001*r.NormFloat64() }},
		{"drifting", func() float64 { step++; return 1 + 0.2*math.Sin(float64(step)/40) + 0.005*r.NormFloat64() }},
		{"autocorrelated", func() float64 { state = 0.9*state + 0.01*r.NormFloat64(); return math.Exp(state) }},
		{"tied", func() float64 { return 1 + 0.01*math.Round(0.7*r.NormFloat64()) }},
		{"recorded, quiet", replay("quiet.csv")},
		{"recorded, bursty", replay("bursty-neighbour.csv")},
	}
}

// shuffled runs the two sides in a random order, as a round does.
func shuffled(r *rand.Rand, ratio float64, next noise) source {
	return func() (float64, float64) {
		first, second := next(), next()
		if r.IntN(2) == 0 {
			first, second = second, first
		}
		return ratio * first, second
	}
}

func scale(n int) int {
	if *full {
		return 30 * n
	}
	return n
}

// allowed is the most failures in n trials that a true rate makes plausible.
func allowed(n int, rate float64) int {
	if *full {
		return int(rate * float64(n))
	}
	return int(rate*float64(n) + 2*math.Sqrt(rate*float64(n)) + 0.5)
}

func TestTablesAreCalibratedAtStopping(t *testing.T) {
	effects := []float64{1, 1.01, 1.02, 1.04}
	r := rand.New(rand.NewPCG(1, 2))
	for _, host := range hosts(t, r) {
		for _, rows := range []int{1, 10, 200} {
			plan := usual
			plan.Comparisons = rows
			tables := scale(max(3, 400/rows))
			var missed, geomeanMissed, falseAlarms, undecided, rounds int
			for i := range tables {
				var table []Comparison
				miss, alarm, logTruth := false, false, 0.0
				for row := range rows {
					truth := effects[(i+row)%len(effects)]
					// The rough share stops soonest, so it is the hardest case.
					c := measureTo(plan, shuffled(r, truth, host.next), MaxRounds, Rough)
					miss = miss || c.Ratio.Lo > truth*(1+1e-9) || c.Ratio.Hi < truth*(1-1e-9)
					alarm = alarm || truth == 1 && (c.Verdict == Better || c.Verdict == Worse)
					if rounds += c.N; c.Verdict == Unresolved {
						undecided++
					}
					table, logTruth = append(table, c), logTruth+math.Log(truth)/float64(rows)
				}
				g := plan.Geomean(table).Ratio.apply(math.Log)
				for count, failed := range map[*int]bool{&missed: miss, &falseAlarms: alarm, &geomeanMissed: g.Lo > logTruth+1e-9 || g.Hi < logTruth-1e-9} {
					if failed {
						*count++
					}
				}
			}
			summary := fmt.Sprintf(
				"%-16s %3d rows, %5d tables: coverage %5.1f%%, of the geomean %5.1f%%, false alarms %4.2f%%, undecided rows %d, mean rounds %.0f",
				host.name,
				rows,
				tables,
				100-100*float64(missed)/float64(tables),
				100-100*float64(geomeanMissed)/float64(tables),
				100*float64(falseAlarms)/float64(tables),
				undecided,
				float64(rounds)/float64(tables*rows),
			)
			if max(missed, geomeanMissed) > allowed(tables, 0.05) || falseAlarms > allowed(tables, 0.01) ||
				undecided > tables*rows/100 {
				t.Error(summary)
			} else {
				t.Log(summary)
			}
		}
	}
}

func TestThreePerCentIsCalledWorse(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, host := range hosts(t, r) {
		trials, missed := scale(200), 0
		for range trials {
			if measureTo(usual, shuffled(r, 1.03, host.next), MaxRounds, Rough).Verdict != Worse {
				missed++
			}
		}
		if t.Logf(
			"%-16s %.2f%% of %d called worse",
			host.name,
			100-100*float64(missed)/float64(trials),
			trials,
		); missed > allowed(
			trials,
			0.01,
		) {
			t.Fail()
		}
	}
}

func TestOneSlowRunInFiveIsSeenBy27Rounds(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for _, host := range hosts(t, r) {
		trials, fooled := scale(500), 0
		for range trials {
			next := shuffled(r, 1, host.next)
			variant, baseline := make([]float64, 27), make([]float64, 27)
			for i := range variant {
				if variant[i], baseline[i] = next(); r.IntN(5) == 0 {
					variant[i] *= 1.5
				}
			}
			if v := usual.Compare(variant, baseline).Verdict; v == Same || v == Better {
				fooled++
			}
		}
		if t.Logf(
			"%-16s %.2f%% of %d called same or better",
			host.name,
			100*float64(fooled)/float64(trials),
			trials,
		); fooled > allowed(
			trials,
			0.02,
		) {
			t.Fail()
		}
	}
}

func TestLayoutLuckIsNotTakenForAChange(t *testing.T) {
	const layouts, rounds = 8, 90
	r := rand.New(rand.NewPCG(7, 8))
	trials, overLayouts, overRounds, bound := scale(200), 0, 0, 0
	for range trials {
		var luck [layouts]float64
		for i := range luck {
			luck[i] = 1 + 0.02*r.NormFloat64()
		}
		variant, baseline, layout := make([]float64, rounds), make([]float64, rounds), make([]int, rounds)
		for i := range variant {
			layout[i] = i % layouts
			variant[i], baseline[i] = luck[layout[i]]*(1+0.003*r.NormFloat64()), 1+0.003*r.NormFloat64()
		}
		c := usual.CompareOverLayouts(variant, baseline, layout)
		if c.Ratio.Lo > 1 || c.Ratio.Hi < 1 {
			overLayouts++
		}
		if c.LayoutBound {
			bound++
		}
		if plain := usual.Compare(variant, baseline).Ratio; plain.Lo > 1 || plain.Hi < 1 {
			overRounds++
		}
	}
	if overLayouts > allowed(trials, 0.05) || overRounds < trials/5 || bound < trials*9/10 {
		t.Errorf(
			"of %d, %d intervals over layouts missed and %d over rounds; %d knew that rounds would not help",
			trials,
			overLayouts,
			overRounds,
			bound,
		)
	}
}

func TestUnpairedIntervalsHold(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 10))
	for _, host := range hosts(t, r)[:3] {
		for _, test := range []struct{ n, rows int }{{4, 1}, {10, 1}, {8, 200}, {50, 10}} {
			plan := Plan{Margin: 0.02, Confidence: 0.95, Comparisons: test.rows}
			tables, missed := scale(max(4, 300/test.rows)), 0
			for range tables * test.rows {
				variant, baseline := make([]float64, test.n), make([]float64, test.n)
				for i := range variant {
					variant[i], baseline[i] = 1.3*host.next(), host.next()
				}
				if c := plan.CompareUnpaired(
					variant,
					baseline,
				); !(c.Ratio.Lo <= 1.3 && c.Ratio.Hi >= 1.3) ||
					c.Verdict != Worse {
					missed++
				}
			}
			// An exact test spends all of its error rate, so chance needs room.
			if expected := 0.05 * float64(tables); float64(missed) > expected+3*math.Sqrt(expected) {
				t.Errorf("%s, %+v: %d rows of %d tables missed", host.name, test, missed, tables)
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

func TestTheEstimateOfMoreRoundsIsAboutRight(t *testing.T) {
	r := rand.New(rand.NewPCG(13, 14))
	estimated, needed := 0, 0
	for range 100 {
		next := shuffled(r, 1, func() float64 { return 1 + 0.04*r.NormFloat64() })
		estimated += min(1000, usual.MoreRounds(measureTo(usual, next, 40, Quotable)))
		needed += measureTo(usual, next, MaxRounds, Quotable).N - 40
	}
	if ratio := float64(estimated) / float64(needed); ratio < 0.4 || ratio > 3 {
		t.Errorf("estimated %d rounds in all, and needed %d", estimated, needed)
	}
}
