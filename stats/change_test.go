package stats

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// A climate gives the logarithm of each next night's noise.
type climate struct {
	name string
	next func() float64
}

func climates(r *rand.Rand) []climate {
	state := 0.0
	return []climate{
		{"1% normal", func() float64 { return 0.01 * r.NormFloat64() }},
		{"5% normal", func() float64 { return 0.05 * r.NormFloat64() }},
		{"3% skewed", func() float64 { return 0.03 * r.ExpFloat64() }},
		{"heavy tails", func() float64 {
			return 0.02 * r.NormFloat64() * math.Sqrt(
				3,
			) / math.Hypot(
				r.NormFloat64(),
				math.Hypot(r.NormFloat64(), r.NormFloat64()),
			)
		}},
		{"a slow host in ten", func() float64 { return 0.01*r.NormFloat64() + 0.2*float64(r.IntN(10)/9) }},
		{"2% correlated", func() float64 { state = 0.5*state + 0.02*math.Sqrt(0.75)*r.NormFloat64(); return state }},
	}
}

// nights gives a series around the levels.
func (c climate) nights(levels ...[]float64) []float64 {
	values := slices.Concat(levels...)
	for i := range values {
		values[i] *= math.Exp(c.next())
	}
	return values
}

func level(nights int, value float64) []float64 { return slices.Repeat([]float64{value}, nights) }

func ramp(nights int, from, to float64) (values []float64) {
	for i := range nights {
		values = append(values, from*math.Pow(to/from, float64(i+1)/float64(nights)))
	}
	return values
}

var folderOf100 = Plan{Margin: 0.02, Confidence: 0.95, Comparisons: 100}

func describeChanges(changes []Change) (text string) {
	for _, c := range changes {
		if text += fmt.Sprintf("%s %s %.1f", c.Verdict, c.Kind, c.Ratio.Center); c.Kind == Step {
			text += fmt.Sprint(" at ", c.Index)
		}
		text += "; "
	}
	return text
}

func TestStepsAndCreepAreToldApart(t *testing.T) {
	for name, test := range map[string]struct {
		levels [][]float64
		want   string
	}{
		"one lucky night":    {[][]float64{level(20, 1), {0.5}, level(20, 1)}, ""},
		"two bad nights":     {[][]float64{level(20, 1), {2, 2}, level(20, 1)}, ""},
		"two nights so far":  {[][]float64{level(20, 1), {2, 2}}, ""},
		"three nights":       {[][]float64{level(20, 1), level(3, 1.2)}, "worse step 1.2 at 20; "},
		"a revert":           {[][]float64{level(20, 1), level(5, 2), level(20, 1)}, "worse step 2.0 at 20; better step 0.5 at 25; "},
		"a dip, then a step": {[][]float64{level(10, 1), {0.5}, level(9, 1), level(20, 1.2)}, "worse step 1.2 at 20; "},
		"under the margin":   {[][]float64{level(300, 1), level(300, 1.007)}, ""},
		"creep":              {[][]float64{ramp(200, 1, 1.2)}, "worse creep 1.2; "},
		"creep between":      {[][]float64{level(100, 1), ramp(60, 1, 0.8), level(100, 0.8)}, "better creep 0.8; "},
		"a step amid creep":  {[][]float64{ramp(80, 1, 1.1), ramp(80, 1.43, 1.573)}, "worse creep 1.1; worse step 1.3 at 80; worse creep 1.1; "},
		"from nothing":       {[][]float64{level(10, 0), level(10, 3)}, "worse step NaN at 10; "},
		"to nothing":         {[][]float64{level(10, 3), level(10, 0)}, "better step 0.0 at 10; "},
	} {
		quiet := climates(rand.New(rand.NewPCG(1, 2)))[0]
		if got := describeChanges(folderOf100.Changes(quiet.nights(test.levels...))); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestSmallStepsAddUpToCreep(t *testing.T) {
	var values []float64
	for i := range 20 {
		values = append(values, level(40, math.Pow(1.009, float64(i)))...)
	}
	for _, find := range []func([]float64) []Change{folderOf100.Changes, folderOf100.ExactChanges} {
		if got := describeChanges(find(values)); got != "worse creep 1.2; " {
			t.Errorf("got %q", got)
		}
	}
}

func TestOneNightProvesAnExactChange(t *testing.T) {
	if got := describeChanges(
		folderOf100.ExactChanges([]float64{100, 101, 150, 100}),
	); got != "worse step 1.5 at 2; better step 0.7 at 3; " {
		t.Errorf("got %q", got)
	}
}

func TestChangesLieWithinAnySeries(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var values []float64
		for _, x := range rapid.SliceOfN(rapid.OneOf(rapid.Float64Range(-2, 2), rapid.Float64()), 0, 30).Draw(t, "levels") {
			values = append(values, level(rapid.IntRange(1, 12).Draw(t, "nights"), x)...)
		}
		plan := Plan{Margin: rapid.SampledFrom([]float64{0, 0.02}).Draw(t, "margin"), Confidence: 0.95}
		for _, c := range slices.Concat(plan.Changes(values), plan.ExactChanges(values)) {
			if c.First < 1 || c.First > c.Index || c.Index > c.Last || c.Last >= len(values) ||
				c.Verdict == Worse != (c.After > c.Before) {
				t.Fatalf("%+v among %d", c, len(values))
			}
		}
	})
}

// alarms replays a series night by night, and gives the nights that bring news of the worse.
func alarms(plan Plan, values []float64, from int) (nights []int) {
	for n := from; n < len(values); n++ {
		changes := plan.Changes(values[:n+1])
		if slices.ContainsFunc(
			News(plan.Changes, values[:n+1], changes, n),
			func(i int) bool { return changes[i].Verdict == Worse },
		) {
			nights = append(nights, n)
		}
	}
	return nights
}

func TestSteadyFoldersRarelyShowAChange(t *testing.T) {
	for _, c := range climates(rand.New(rand.NewPCG(3, 4))) {
		text := ""
		for _, nights := range []int{30, 365} {
			folders, wrong := scale(4), 0
			for range folders {
				changes := 0
				for range folderOf100.Comparisons {
					changes += len(folderOf100.Changes(c.nights(level(nights, 1))))
				}
				wrong += min(changes, 1)
			}
			text += fmt.Sprintf("  %d of %d with %d nights", wrong, folders, nights)
			// A month is too short to tell how nights depend on each other.
			if nights > 30 && wrong > folders/20 || wrong > folders/2 {
				t.Errorf("%s: too many", c.name)
			}
		}
		t.Logf("%-20s folders of 100 series that show a change:%s", c.name, text)
	}
}

func TestANightlyJobRarelyFailsOnNothing(t *testing.T) {
	const nights = 200
	for _, c := range climates(rand.New(rand.NewPCG(5, 6))) {
		series, failures := scale(20), 0
		for range series {
			failures += len(alarms(folderOf100, c.nights(level(nights, 1)), 0))
		}
		rate := float64(failures*folderOf100.Comparisons) / float64(series*nights)
		t.Logf(
			"%-20s a job on 100 series fails on %.2f%% of its first %d nights (%d alarms in %d series)",
			c.name,
			100*rate,
			nights,
			failures,
			series,
		)
		if rate > 0.025 {
			t.Errorf("%s: too often", c.name)
		}
	}
}

func TestRegressionsAreFoundSizedAndToldOnce(t *testing.T) {
	const before, after = 60, 60
	for i, c := range climates(rand.New(rand.NewPCG(7, 8))) {
		text := ""
		for _, kind := range []struct {
			name   string
			levels []float64
		}{{"+5%", level(after, 1.05)}, {"+10%", level(after, 1.1)}, {"+30%", level(after, 1.3)}, {"creep +10%", ramp(after, 1, 1.1)}} {
			trials, twice, steps, covered := scale(10), 0, 0, 0
			var delays []float64
			for range trials {
				values := c.nights(level(before, 1), kind.levels)
				if nights := alarms(folderOf100, values, before); len(nights) > 0 {
					delays, twice = append(delays, float64(nights[0]-before+1)), twice+min(len(nights)-1, 1)
				}
				for _, change := range folderOf100.Changes(values) {
					if size := kind.levels[0]; size == kind.levels[1] {
						if steps++; change.Ratio.Lo <= size && size <= change.Ratio.Hi && change.First <= before &&
							before <= change.Last {
							covered++
						}
					}
				}
			}
			text += fmt.Sprintf(
				"\n  %s: %d of %d found, %d twice; %d of %d hold its size and night",
				kind.name,
				len(delays),
				trials,
				twice,
				covered,
				steps,
			)
			if len(delays) > 0 {
				text += fmt.Sprintf("; after %v nights", medianOf(delays))
			}
			if easy := i == 0 ||
				kind.name == "+30%"; easy && len(delays) < trials || twice > trials/10 ||
				steps-covered > 1+trials/10 {
				t.Errorf("%s, %s: missed, told twice or misplaced", c.name, kind.name)
			}
		}
		t.Log(c.name, text)
	}
}

func TestASecondStepSoonAfterIsNewsToo(t *testing.T) {
	values := climates(rand.New(rand.NewPCG(1, 2)))[0].nights(level(30, 1), level(5, 1.2), level(20, 1.5))
	if got := alarms(folderOf100, values, 0); !slices.Equal(got, []int{32, 37}) {
		t.Errorf("alarms on nights %v", got)
	}
}
