package history

import (
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/optbench/optbench/internal/testenv"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
	"github.com/optbench/optbench/results/importers"
	"github.com/optbench/optbench/stats"
	"github.com/optbench/optbench/stats/changepoint"
)

func externalFile(t *testing.T, name string) []byte {
	root := os.Getenv("OPTBENCH_EXTERNAL_DATA")
	if root == "" {
		t.Skip("OPTBENCH_EXTERNAL_DATA is not set")
	}
	data, err := os.ReadFile(filepath.Join(root, name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func externalRows(t *testing.T, name string) [][]string {
	rows, err := csv.NewReader(strings.NewReader(string(externalFile(t, name)))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return rows[1:]
}

// unchangedGo writes a file for each night of Go 1.17, and gives their paths in order.
func unchangedGo(t *testing.T) (dir string, paths []string) {
	dir, files := t.TempDir(), map[string]string{}
	for _, row := range externalRows(t, "go-bent/nightly_subset.csv") {
		if row[1] != "Go1.17" {
			continue
		}
		for sample := range strings.FieldsSeq(row[3]) {
			files[row[0]+".txt"] += fmt.Sprintf("Benchmark%s 1 %s ns/op\n", row[2], sample)
		}
	}
	testenv.Write(t, dir, files)
	paths, _ = filepath.Glob(dir + "/*.txt")
	return dir, paths
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestMarginsPassUnchangedNightsAndCatchTenPercent(t *testing.T) {
	dir, paths := unchangedGo(t)
	var planted, caught int
	nights := map[check.Outcome]int{}
	for night := 1; night < len(paths); night++ {
		noise := must(LoadNoise(dir, paths[night:]))
		run := must(
			importers.Load(paths[night-1:night+1], importers.Arrangement{}, stats.Plan{Margin: 0.02, Confidence: 0.95}),
		)
		run.Gate = new(results.Gate)
		judge := func() check.Outcome {
			return check.JudgeGate(
				run,
				func(w *results.Table, unit results.Unit) changepoint.Past { return noise.Past(w.Name, unit, "") },
			).Verdict
		}
		nights[judge()]++
		for _, w := range run.Tables {
			samples := w.Cells[1].Samples
			unchanged := slices.Clone(samples[results.Time])
			floats.Scale(1.1, samples[results.Time])
			if planted++; judge() == check.Regressed {
				caught++
			}
			samples[results.Time] = unchanged
		}
	}
	failed, unresolved := nights[check.Regressed]+nights[check.Unmeasured], nights[check.Undecided]
	t.Logf(
		"of %d nights %d fail and %d are unresolved; %d of %d slowdowns are caught",
		len(paths)-1,
		failed,
		unresolved,
		caught,
		planted,
	)
	if planted != 264 || failed > 1 || unresolved > 2 || caught*100 < planted*95 {
		t.Fail()
	}
}

// goNights writes a night for each level, with 1% of noise between nights.
func goNights(t *testing.T, head string, levels []float64) string {
	dir, files, random := t.TempDir(), map[string]string{}, rand.New(rand.NewPCG(1, 2))
	for i, level := range levels {
		files[fmt.Sprintf("night-%d.txt", i)] = fmt.Sprintf(
			"%sBenchmarkA 1 %g ns/op\n",
			head,
			level*math.Exp(0.01*random.NormFloat64()),
		)
	}
	testenv.Write(t, dir, files)
	return dir
}

func flat(nights int, level float64) []float64 { return slices.Repeat([]float64{level}, nights) }

func TestMarginsIgnoreStepsAndAccidentsButNotHabits(t *testing.T) {
	for name, test := range map[string]struct {
		levels []float64
		lo, hi float64
	}{
		"steady":            {flat(30, 100), 0.015, 0.04},
		"two steps":         {slices.Concat(flat(10, 100), flat(10, 150), flat(10, 80)), 0.015, 0.04},
		"a reverted change": {slices.Concat(flat(10, 100), flat(2, 150), flat(18, 100)), 0.015, 0.04},
		"a slow host twice": {slices.Concat(flat(10, 100), flat(1, 120), flat(9, 100), flat(1, 120), flat(9, 100)), 0.17, 0.23},
		"too few":           {flat(5, 100), 0.05, 0.05},
	} {
		margin, nights := must(LoadNoise(goNights(t, "", test.levels), nil)).Past("A", results.Time, "").Margin()
		if margin < test.lo || margin > test.hi ||
			(nights == len(test.levels)) != (len(test.levels) >= changepoint.FewestRuns) {
			t.Errorf("%s: a margin of %v from %d nights", name, margin, nights)
		}
	}
}

func TestMarginsAreFoundByNameAndCPU(t *testing.T) {
	dir := goNights(t, "cpu: Xeon\npkg: p\n", flat(10, 100))
	noise := must(LoadNoise(dir, []string{dir + "/../" + filepath.Base(dir) + "/night-9.txt"}))
	for key, want := range map[[2]string]int{{"A", "Xeon"}: 9, {"A (p)", "Xeon"}: 9, {"A (q)", "Xeon"}: 0, {"A", "EPYC"}: 0} {
		if nights := len(noise.Past(key[0], results.Time, key[1]).Runs); nights != want {
			t.Errorf("%v has %d nights, not %d", key, nights, want)
		}
	}
}

// gateNights gates one of a folder's files against the one before, each scaled by a factor.
// The earlier files are the history.
func gateNights(dir string, paths []string, night int, oldFactor, newFactor float64) check.Outcome {
	noise := must(LoadNoise(dir, paths[night:]))
	run := must(importers.Load(paths[night-1:night+1], importers.Arrangement{}, usual))
	run.Gate = new(results.Gate)
	for _, w := range run.Tables {
		floats.Scale(oldFactor, w.Cells[0].Samples[results.Time])
		floats.Scale(newFactor, w.Cells[1].Samples[results.Time])
	}
	return check.JudgeGate(run, func(w *results.Table, unit results.Unit) changepoint.Past {
		past := noise.Past(w.Name, unit, "")
		past.Runs[len(past.Runs)-1] = changepoint.Summarise(slices.Clone(w.Cells[0].Samples[unit]))
		return past
	}).Verdict
}

func TestAnOddBaselineNeitherFailsNorHidesTheNextNight(t *testing.T) {
	const trials, nights, samples = 20, 12, 6
	random := rand.New(rand.NewPCG(1, 2))
	wrong := map[[2]float64]int{}
	for range trials {
		dir, files := t.TempDir(), map[string]string{}
		for night := range nights {
			name, level := fmt.Sprintf("%02d.txt", night), 0.01*random.NormFloat64()
			for range samples {
				files[name] += fmt.Sprintf("BenchmarkA 1 %g ns/op\n", 100*math.Exp(level+0.003*random.NormFloat64()))
			}
		}
		testenv.Write(t, dir, files)
		paths := must(filepath.Glob(dir + "/*.txt"))
		for _, old := range []float64{0.8, 0.95, 1, 1.05, 1.2} {
			if gateNights(dir, paths, nights-1, old, 1) == check.Regressed {
				wrong[[2]float64{old, 1}]++
			}
			if gateNights(dir, paths, nights-1, old, 1.1) == check.Passed {
				wrong[[2]float64{old, 1.1}]++
			}
		}
	}
	for factors, count := range wrong {
		if count > trials/20 {
			t.Errorf("the verdict on nights scaled by %v is wrong in %d of %d trials", factors, count, trials)
		}
	}
}

func TestAnOddNightOfUnchangedGoDecidesNoGate(t *testing.T) {
	dir, paths := unchangedGo(t)
	outcomes := map[[2]float64]map[check.Outcome]int{{0.8, 1}: {}, {1.2, 1.1}: {}}
	for night := changepoint.FewestRuns; night < len(paths); night += 4 {
		for factors, counts := range outcomes {
			counts[gateNights(dir, paths, night, factors[0], factors[1])]++
		}
	}
	t.Logf("by the factors of the old and the new night: %v", outcomes)
	if outcomes[[2]float64{0.8, 1}][check.Regressed] > 0 || outcomes[[2]float64{1.2, 1.1}][check.Passed] > 0 {
		t.Fail()
	}
}
