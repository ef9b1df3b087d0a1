package changepoint

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/optbench/optbench/stats"
)

// A noiseKind makes the logarithms of the noise of one series.
type noiseKind struct {
	name string
	draw func(r *rand.Rand, runs int) []float64
}

func independent(name string, next func(*rand.Rand) float64) noiseKind {
	return noiseKind{name, func(r *rand.Rand, runs int) []float64 {
		logs := make([]float64, runs)
		for i := range logs {
			logs[i] = next(r)
		}
		return logs
	}}
}

func autoregressive(name string, deviation, correlation float64) noiseKind {
	return noiseKind{name, func(r *rand.Rand, runs int) []float64 {
		logs, state := make([]float64, runs), deviation*r.NormFloat64()
		for i := range logs {
			state = correlation*state + deviation*math.Sqrt(1-correlation*correlation)*r.NormFloat64()
			logs[i] = state
		}
		return logs
	}}
}

// onPool adds to a kind of noise a share of runs on a host that is slower by a factor.
func (k noiseKind) onPool(name string, share, factor float64) noiseKind {
	return noiseKind{name, func(r *rand.Rand, runs int) []float64 {
		logs := k.draw(r, runs)
		for i := range logs {
			if r.Float64() < share {
				logs[i] += math.Log(factor)
			}
		}
		return logs
	}}
}

// around returns a series around the levels.
func (k noiseKind) around(r *rand.Rand, levels ...[]float64) []float64 {
	values := slices.Concat(levels...)
	for i, noise := range k.draw(r, len(values)) {
		values[i] *= math.Exp(noise)
	}
	return values
}

// series returns a count of series around the levels.
func (k noiseKind) series(r *rand.Rand, count int, levels ...[]float64) (all [][]float64) {
	for range count {
		all = append(all, k.around(r, levels...))
	}
	return all
}

var (
	quiet      = autoregressive("1% normal", 0.01, 0)
	correlated = autoregressive("2%, correlation 0.5", 0.02, 0.5)
	pool       = quiet.onPool("a slow host in ten", 0.1, 1.2)
	// heavyTailed is Student's t with two degrees of freedom.
	heavyTailed = independent("heavy tails", func(r *rand.Rand) float64 {
		return 0.02 * r.NormFloat64() / math.Sqrt(r.ExpFloat64())
	})
	usualNoise = []noiseKind{
		quiet,
		autoregressive("5% normal", 0.05, 0),
		independent("3% skewed", func(r *rand.Rand) float64 { return 0.03 * r.ExpFloat64() }),
		heavyTailed,
		pool,
		correlated,
	}
	allNoise = append(
		slices.Clone(usualNoise),
		autoregressive("10%, correlation 0.5", 0.1, 0.5),
		autoregressive("3%, correlation 0.9", 0.03, 0.9),
		quiet.onPool("two hosts", 0.5, 1.1),
		correlated.onPool("correlated, slow host", 0.1, 1.2),
		noiseKind{"a kind for each series", func(r *rand.Rand, runs int) []float64 {
			return usualNoise[r.IntN(len(usualNoise))].draw(r, runs)
		}},
	)
)

// A folder holds series of equal length, and their noise model after each count of runs.
type folder struct {
	plan   stats.Plan
	series [][]float64
	models []*NoiseModel
}

func newFolder(plan stats.Plan, series ...[]float64) folder {
	f := folder{plan: plan, series: series}
	for runs := range len(series[0]) + 1 {
		f.models = append(f.models, NewNoiseModel(plan, func() (first [][]float64) {
			for _, values := range series {
				first = append(first, values[:runs])
			}
			return first
		}))
	}
	return f
}

func (f folder) courseAfter(i, runs int) Course {
	return Follow(f.plan, f.series[i][:runs], f.models[runs])
}

func (f folder) course(i int) Course { return f.courseAfter(i, len(f.series[i])) }

func (f folder) showsAChange() bool {
	for i := range f.series {
		if f.course(i).Moves != nil {
			return true
		}
	}
	return false
}

// alarms replays a series run by run, and gives the runs that bring news of the worse.
func (f folder) alarms(i, from int) (runs []int) {
	find := func(runs int) Course { return f.courseAfter(i, runs) }
	for n := from; n < len(f.series[i]); n++ {
		changes := find(n + 1).Moves
		if slices.ContainsFunc(
			NewMoves(find, changes, n, n+1),
			func(i int) bool { return changes[i].Verdict == stats.Worse },
		) {
			runs = append(runs, n)
		}
	}
	return runs
}

// falseChanges counts the steady folders that show a change.
func (k noiseKind) falseChanges(r *rand.Rand, folders, runs, series int) (count int) {
	plan := stats.Plan{Margin: 0.02, Confidence: 0.95, Comparisons: series}
	for range folders {
		if newFolder(plan, k.series(r, series, level(runs, 1))...).showsAChange() {
			count++
		}
	}
	return count
}

func TestASteadyMonthOfHardNoiseRarelyShowsAChange(t *testing.T) {
	for _, kind := range []noiseKind{correlated, pool} {
		folders := scale(40)
		wrong := kind.falseChanges(rand.New(rand.NewPCG(3, 4)), folders, 30, 100)
		t.Logf("%-22s %d of %d folders of 100 series show a change", kind.name, wrong, folders)
		if wrong > folders/20 {
			t.Errorf("%s: too many", kind.name)
		}
	}
}

func TestSteadyFoldersOfAnyShapeRarelyShowAChange(t *testing.T) {
	shapes := []struct{ runs, series, folders int }{
		{10, 1, 20},
		{10, 10, 20},
		{30, 1, 20},
		{30, 10, 10},
		{300, 1, 10},
	}
	if *full {
		shapes = append(shapes, []struct{ runs, series, folders int }{
			{10, 100, 10}, {30, 100, 10}, {30, 1000, 3}, {100, 100, 3}, {300, 100, 2},
		}...)
	}
	for _, kind := range allNoise {
		r, text := rand.New(rand.NewPCG(3, 4)), ""
		for _, shape := range shapes {
			folders := scale(shape.folders)
			wrong := kind.falseChanges(r, folders, shape.runs, shape.series)
			text += fmt.Sprintf("  %dx%d: %d/%d", shape.runs, shape.series, wrong, folders)
			if allowed := 0.05 * float64(folders); float64(wrong) > allowed+2*math.Sqrt(allowed) {
				t.Errorf("%s: %d of %d folders of the shape %+v", kind.name, wrong, folders, shape)
			}
		}
		t.Logf("%-22s runs x series:%s", kind.name, text)
	}
}

// foundSteps returns the share of steps that a month of 100 series shows, if a count of the series have one of an age.
func (k noiseKind) foundSteps(r *rand.Rand, folders, count int, factor float64, age int) float64 {
	const runs = 30
	found := 0
	for range folders {
		stepped := k.series(r, count, level(runs-age, 1), level(age, factor))
		f := newFolder(folderOf100, append(stepped, k.series(r, 100-count, level(runs, 1))...)...)
		for i := range count {
			isPlanted := func(c Move) bool { return c.Verdict == stats.Worse && c.Last >= runs-age-2 }
			if slices.ContainsFunc(f.course(i).Moves, isPlanted) {
				found++
			}
		}
	}
	return float64(found) / float64(folders*count)
}

func TestAMonthStillShowsItsSteps(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 10))
	for _, test := range []struct {
		kind   noiseKind
		factor float64
		age    int
		least  float64
	}{
		{quiet, 1.1, 3, 0.95},
		{quiet, 1.05, 15, 0.6},
		{correlated, 1.2, 3, 0.9},
		{pool, 1.5, 3, 0.8},
		{pool, 1.2, 10, 0.5},
	} {
		// A commit that moves every series must not pass for the folder's noise.
		for _, count := range []int{20, 100} {
			if share := test.kind.foundSteps(r, scale(1), count, test.factor, test.age); share < test.least {
				t.Errorf("%s: %.2f of %d steps by %v at age %d", test.kind.name, share, count, test.factor, test.age)
			}
		}
	}
	if !*full {
		return
	}
	for _, kind := range []noiseKind{quiet, correlated, pool, heavyTailed} {
		text := ""
		for _, factor := range []float64{1.05, 1.1, 1.2, 1.5} {
			text += fmt.Sprintf("  x%v:", factor)
			for _, age := range []int{3, 5, 10, 15} {
				text += fmt.Sprintf(" %.0f%%", 100*kind.foundSteps(r, 30, 10, factor, age))
			}
		}
		t.Logf("%-22s found after 3, 5, 10 and 15 runs:%s", kind.name, text)
	}
}

func TestANightlyJobRarelyFailsOnNothing(t *testing.T) {
	runs, series := 60, 20
	if *full {
		runs, series = 200, 600
	}
	for _, kind := range usualNoise {
		r, failures := rand.New(rand.NewPCG(5, 6)), 0
		for all := range slices.Chunk(kind.series(r, series, level(runs, 1)), folderOf100.Comparisons) {
			f := newFolder(folderOf100, all...)
			for i := range all {
				failures += len(f.alarms(i, 0))
			}
		}
		rate := float64(failures*folderOf100.Comparisons) / float64(series*runs)
		t.Logf("%-22s a job on 100 series fails on %.2f%% of its first %d runs", kind.name, 100*rate, runs)
		if rate > 0.005 {
			t.Errorf("%s: too often", kind.name)
		}
	}
}

// A score is how a nightly job fared on some regressions.
type score struct {
	trials, twice int
	// delays holds the runs that each took to be found.
	delays []float64
	// covered counts those of the steps whose interval and range hold the truth.
	steps, covered int
}

// add replays a series that changed to some levels after a count of runs.
func (s *score) add(f folder, i, before int, levels []float64) {
	s.trials++
	if runs := f.alarms(i, before); len(runs) > 0 {
		s.delays = append(s.delays, float64(runs[0]-before+1))
		s.twice += min(len(runs)-1, 1)
	}
	size := levels[0]
	if size != levels[1] {
		return
	}
	for _, c := range f.course(i).Moves {
		s.steps++
		if c.Ratio.Lo <= size && size <= c.Ratio.Hi && c.First <= before && before <= c.Last {
			s.covered++
		}
	}
}

func (s score) String() string {
	text := fmt.Sprintf("%d of %d found, %d twice; ", len(s.delays), s.trials, s.twice)
	text += fmt.Sprintf("%d of %d hold its size and run", s.covered, s.steps)
	if len(s.delays) > 0 {
		text += fmt.Sprintf("; after %v runs", stats.MedianOf(s.delays))
	}
	return text
}

func TestRegressionsAreFoundSizedAndToldOnce(t *testing.T) {
	const before, after = 60, 60
	folders, changed, steady := 1, 4, 0
	if *full {
		folders, changed, steady = 10, 30, 70
	}
	for _, kind := range usualNoise {
		r, text := rand.New(rand.NewPCG(7, 8)), ""
		for _, change := range []struct {
			name   string
			levels []float64
		}{
			{"+5%", level(after, 1.05)},
			{"+10%", level(after, 1.1)},
			{"+30%", level(after, 1.3)},
			{"creep +10%", ramp(after, 1, 1.1)},
		} {
			var s score
			for range folders {
				all := kind.series(r, changed, level(before, 1), change.levels)
				f := newFolder(folderOf100, append(all, kind.series(r, steady, level(before+after, 1))...)...)
				for i := range changed {
					s.add(f, i, before, change.levels)
				}
			}
			text += fmt.Sprintf("\n  %s: %s", change.name, s)
			easy := kind.name == quiet.name || change.name == "+30%"
			if easy && len(s.delays) < s.trials-s.trials/100 || s.twice > s.trials/10 ||
				s.steps-s.covered > 1+s.trials/10 {
				t.Errorf("%s, %s: missed, told twice or misplaced", kind.name, change.name)
			}
		}
		t.Log(kind.name, text)
	}
}

// A host that stays slow for runs on end is a change, for all that a few series can tell.
func TestManySeriesShowThatSlowStreaksAreNoise(t *testing.T) {
	sticky := noiseKind{"slow streaks", func(r *rand.Rand, runs int) []float64 {
		logs, slow := quiet.draw(r, runs), false
		for i := range logs {
			// Half of the runs keep the host of the run before.
			if i == 0 || r.IntN(2) == 0 {
				slow = r.Float64() < 0.15
			}
			if slow {
				logs[i] += 0.15
			}
		}
		return logs
	}}
	r, folders := rand.New(rand.NewPCG(3, 4)), scale(10)
	for _, series := range []int{1, 10, 100} {
		wrong := sticky.falseChanges(r, folders, 30, series)
		t.Logf("%d of %d folders of %d series show a change", wrong, folders, series)
		if series == 100 && wrong > folders/10 {
			t.Error("too many")
		}
	}
}
