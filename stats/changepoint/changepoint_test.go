package changepoint

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/optbench/optbench/stats"
)

func level(runs int, value float64) []float64 { return slices.Repeat([]float64{value}, runs) }

func ramp(runs int, from, to float64) (values []float64) {
	for i := range runs {
		values = append(values, from*math.Pow(to/from, float64(i+1)/float64(runs)))
	}
	return values
}

var folderOf100 = stats.Plan{Margin: 0.02, Confidence: 0.95, Comparisons: 100}

func describeChanges(changes []Move) (text string) {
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
		"one lucky run":      {[][]float64{level(20, 1), {0.5}, level(20, 1)}, ""},
		"two bad runs":       {[][]float64{level(20, 1), {2, 2}, level(20, 1)}, ""},
		"two runs so far":    {[][]float64{level(20, 1), {2, 2}}, ""},
		"three runs":         {[][]float64{level(20, 1), level(3, 1.2)}, "worse step 1.2 at 20; "},
		"a revert":           {[][]float64{level(20, 1), level(5, 2), level(20, 1)}, "worse step 2.0 at 20; better step 0.5 at 25; "},
		"a dip, then a step": {[][]float64{level(10, 1), {0.5}, level(9, 1), level(20, 1.2)}, "worse step 1.2 at 20; "},
		"under the margin":   {[][]float64{level(300, 1), level(300, 1.007)}, ""},
		"creep":              {[][]float64{ramp(200, 1, 1.2)}, "worse creep 1.2; "},
		"creep between":      {[][]float64{level(100, 1), ramp(60, 1, 0.8), level(100, 0.8)}, "better creep 0.8; "},
		"a step amid creep":  {[][]float64{ramp(80, 1, 1.1), ramp(80, 1.43, 1.573)}, "worse creep 1.1; worse step 1.3 at 80; worse creep 1.1; "},
		"from nothing":       {[][]float64{level(10, 0), level(10, 3)}, "worse step NaN at 10; "},
		"to nothing":         {[][]float64{level(10, 3), level(10, 0)}, "better step 0.0 at 10; "},
	} {
		values := quiet.around(rand.New(rand.NewPCG(1, 2)), test.levels...)
		if got := describeChanges(newFolder(folderOf100, values).course(0).Moves); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestSmallStepsAddUpToCreep(t *testing.T) {
	var values []float64
	for i := range 20 {
		values = append(values, level(40, math.Pow(1.009, float64(i)))...)
	}
	for _, course := range []Course{Follow(folderOf100, values, nil), FollowExact(folderOf100, values)} {
		if got := describeChanges(course.Moves); got != "worse creep 1.2; " {
			t.Errorf("got %q", got)
		}
	}
}

func TestOneRunProvesAnExactChange(t *testing.T) {
	course := FollowExact(folderOf100, []float64{100, 101, 150, 100})
	if got := describeChanges(course.Moves); got != "worse step 1.5 at 2; better step 0.7 at 3; " {
		t.Errorf("got %q", got)
	}
}

func TestChangesLieWithinAnySeries(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var values []float64
		for _, x := range rapid.SliceOfN(rapid.OneOf(rapid.Float64Range(-2, 2), rapid.Float64()), 0, 30).Draw(t, "levels") {
			values = append(values, level(rapid.IntRange(1, 12).Draw(t, "runs"), x)...)
		}
		plan := stats.Plan{Margin: rapid.SampledFrom([]float64{0, 0.02}).Draw(t, "margin"), Confidence: 0.95}
		for _, c := range slices.Concat(newFolder(plan, values).course(0).Moves, FollowExact(plan, values).Moves) {
			if c.First < 1 || c.First > c.Index || c.Index > c.Last || c.Last >= len(values) ||
				c.Verdict == stats.Worse != (c.After > c.Before) {
				t.Fatalf("%+v among %d", c, len(values))
			}
		}
	})
}

func TestASecondStepSoonAfterIsNewsToo(t *testing.T) {
	values := quiet.around(rand.New(rand.NewPCG(1, 2)), level(30, 1), level(5, 1.2), level(20, 1.5))
	if got := newFolder(folderOf100, values).alarms(0, 0); !slices.Equal(got, []int{32, 37}) {
		t.Errorf("alarms on runs %v", got)
	}
}

func TestOnlyASeriesWithOneLevelIsFlat(t *testing.T) {
	for name, test := range map[string]struct {
		levels [][]float64
		flat   bool
	}{
		"steady":              {[][]float64{level(30, 1)}, true},
		"one odd run":         {[][]float64{level(15, 1), {1.3}, level(15, 1)}, true},
		"a step":              {[][]float64{level(15, 1), level(15, 1.2)}, false},
		"an unconfirmed step": {[][]float64{level(10, 1), {1.2}, level(10, 1), level(3, 1.2)}, false},
		"too short":           {[][]float64{level(5, 1)}, false},
	} {
		values := quiet.around(rand.New(rand.NewPCG(1, 2)), test.levels...)
		if course := newFolder(folderOf100, values).course(0); course.Flat != test.flat {
			t.Errorf("%s: %+v", name, course)
		}
	}
}

func TestARegressionIsLeastSquaresOnWhitenedRuns(t *testing.T) {
	values := correlated.around(rand.New(rand.NewPCG(1, 2)), level(12, 1), ramp(12, 1.2, 1.5), level(16, 1))
	k := newTrack(stats.Logs(values), 1e-4, nil)
	// Runs 24 and 25 are in no piece.
	pieces := []piece{k.fit(0, 12, false), k.fit(12, 24, true), k.fit(26, 40, false)}
	r := k.regress(pieces)
	for i, correlation := range correlations {
		var rows [][]float64
		previous := make([]float64, 5)
		for j, p := range pieces {
			for run := p.start; run < p.end; run++ {
				// The three means, the slope, and the value.
				row, whitened := make([]float64, 5), make([]float64, 5)
				row[j], row[4] = 1, k.clipped[run]
				if p.sloped {
					row[3] = float64(run) - p.centre
				}
				floats.AddScaledTo(whitened, row, -correlation, previous)
				if run == 0 || run == 26 {
					floats.ScaleTo(whitened, math.Sqrt(1-correlation*correlation), row)
				}
				rows, previous = append(rows, whitened), row
			}
		}
		all := mat.NewDense(len(rows), 5, slices.Concat(rows...))
		var want mat.VecDense
		if err := want.SolveVec(all.Slice(0, len(rows), 0, 4), all.ColView(4)); err != nil {
			t.Fatal(err)
		}
		add := r.fits[i].correction.AtVec
		got := []float64{
			pieces[0].mean + add(0),
			pieces[1].mean + add(2),
			pieces[2].mean + add(4),
			pieces[1].slope + add(3),
		}
		if !floats.EqualApprox(got, want.RawVector().Data, 1e-9) {
			t.Errorf("with a correlation of %v: got %v, want %v", correlation, got, want.RawVector().Data)
		}
	}
}

func TestTheMedianOfFiveIsTheThirdSmallest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		xs := rapid.SliceOfN(rapid.Float64Range(-9, 9), 5, 5).Draw(t, "values")
		if got, want := medianOfFive([5]float64(xs)), slices.Sorted(slices.Values(xs))[2]; got != want {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestASeriesOfInfinitiesOrZerosHidesNoOtherChange(t *testing.T) {
	stepped := quiet.around(rand.New(rand.NewPCG(1, 2)), level(20, 1), level(3, 1.2))
	f := newFolder(folderOf100, stepped, level(23, math.Inf(1)), level(23, 0), append(level(22, 1), math.Inf(1)))
	if got := describeChanges(f.course(0).Moves); got != "worse step 1.2 at 20; " {
		t.Errorf("got %q", got)
	}
}
