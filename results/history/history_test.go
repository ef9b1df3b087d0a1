package history

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/optbench/optbench/internal/testenv"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
	"github.com/optbench/optbench/stats/changepoint"
)

var usual = stats.Plan{Margin: 0.02, Confidence: 0.95}

func analyse(dir string) *Report {
	h := must(Load(dir, Selection{}))
	return h.Analyse(usual, h.Checked())
}

// store writes a run in which each cell of the workload "w" takes the given time.
func store(t *testing.T, dir string, day int, h results.Header, cells map[*results.Cell]float64) string {
	h.Started = time.Date(2024, 1, 1+day, 0, 0, 0, 0, time.UTC).
		Add(time.Duration(len(must(os.ReadDir(dir)))) * time.Second)
	h.ID, h.Plan, h.Commit = results.NewID(h.Started), usual, fmt.Sprint("commit", day)
	if h.Shard != nil {
		h.Commit = "unchanged"
	}
	r := must(results.Create(dir, h))
	w := &results.Table{Name: "w", Plan: usual}
	r.Table(w)
	var samples []results.Sample
	for cell, seconds := range cells {
		cell.Workload, cell.Baseline = "w", cell.Variant
		r.Cell(cell)
		samples = append(
			samples,
			results.Sample{Cell: cell, Values: []results.Value{{Unit: results.Time, Value: seconds}}},
		)
	}
	r.Round(w, results.Round{Samples: samples, Order: rand.Perm(len(samples))})
	if r.Finish(); r.Close() != nil {
		t.Fatal(r.Err())
	}
	return r.Path
}

func one(variant string, seconds float64) map[*results.Cell]float64 {
	return map[*results.Cell]float64{{Variant: variant, Status: results.OK}: seconds}
}

// pointsOf returns each series as "variant host runs", sorted.
func pointsOf(h *History) string {
	var all []string
	for _, s := range h.Series {
		var runs []int
		for _, p := range s.Points {
			runs = append(runs, p.Run)
		}
		all = append(
			all,
			strings.Join(
				strings.Fields(
					fmt.Sprint(s.Variant, " ", s.Host.CPU, map[bool]string{true: " dirty"}[s.Dirty], " ", runs),
				),
				" ",
			),
		)
	}
	slices.Sort(all)
	return strings.Join(all, "; ")
}

func TestOnlyLikeMeasurementsShareASeries(t *testing.T) {
	dir := t.TempDir()
	xeon, epyc := results.Host{Name: "a", CPU: "Xeon"}, results.Host{CPU: "EPYC"}
	store(t, dir, 0, results.Header{Host: xeon}, one("gcc/O2", 1))
	store(t, dir, 1, results.Header{Host: epyc}, one("gcc/O2", 2))
	store(t, dir, 2, results.Header{Host: xeon, Dirty: true}, one("gcc/O2", 3))
	store(t, dir, 3, results.Header{Host: xeon}, map[*results.Cell]float64{
		{Variant: "gcc/O2", Status: results.WrongOutput}:                  1,
		{Variant: "gcc/O3", Status: results.OK}:                           1,
		{Variant: "gcc/O3@abc", Revision: "abc", Status: results.OK}:      1,
		{Variant: "gcc/c", Role: results.ControlRole, Status: results.OK}: 1,
	})
	xeon.Name = "b"
	last := store(t, dir, 4, results.Header{Host: xeon}, one("gcc/O2", 1))
	testenv.Write(t, dir, map[string]string{"report.bench": string(must(os.ReadFile(last)))})
	const want = "gcc/O2 EPYC [1]; gcc/O2 Xeon [0 4]; gcc/O2 Xeon dirty [2]; gcc/O3 Xeon [3]"
	if got := pointsOf(analyse(dir).History); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestTheShardsOfARunAreOneNight(t *testing.T) {
	for runID, want := range map[string]string{"": "a [0 1 2]; b [0 1]", "night": "a [0 1]; b [0 1]"} {
		dir := t.TempDir()
		shard := func(day, index int, seconds float64) {
			s := &results.Shard{Index: index, Count: 2}
			if runID != "" {
				s.RunID = fmt.Sprint(runID, day)
			}
			store(t, dir, day, results.Header{Shard: s}, one([]string{"a", "b"}[index-1], seconds))
		}
		shard(0, 1, 1)
		shard(0, 2, 1)
		shard(1, 2, 1)
		shard(1, 1, 1)
		shard(1, 1, 7)
		if h := analyse(dir).History; pointsOf(h) != want || h.Series[0].Last().Value != 7 {
			t.Errorf("with the run ID %q: got %s and %v, want %s", runID, pointsOf(h), h.Series[0].Values(), want)
		}
	}
}

func TestJoinedShardsKeepTheirHostsAndCountOnce(t *testing.T) {
	dir, scratch := t.TempDir(), t.TempDir()
	cpus := []string{"Xeon", "EPYC"}
	for day := range 2 {
		shard := func(index int) string {
			h := results.Header{
				Host:  results.Host{CPU: cpus[(day+index)%2]},
				Shard: &results.Shard{Index: index, Count: 2, RunID: fmt.Sprint(day)},
			}
			return string(must(os.ReadFile(store(t, scratch, day, h, one([]string{"a", "b"}[index-1], 1)))))
		}
		first, second, retried := shard(1), shard(2), shard(1)
		testenv.Write(
			t,
			dir,
			map[string]string{
				fmt.Sprint(day, "-1.bench"): first + second,
				fmt.Sprint(day, "-2.bench"): retried + second,
			},
		)
	}
	if got, want := pointsOf(analyse(dir).History), "a EPYC [0]; a Xeon [1]; b EPYC [1]; b Xeon [0]"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestARunIDThatIsUsedAgainForOtherSourcesStartsANight(t *testing.T) {
	dir := t.TempDir()
	for day := range 2 {
		h := results.Header{
			Inputs: results.Inputs{Sources: fmt.Sprint(day)},
			Shard:  &results.Shard{Index: 1, Count: 1, RunID: "nightly"},
		}
		store(t, dir, day, h, one("a", 1))
	}
	if got := pointsOf(analyse(dir).History); got != "a [0 1]" {
		t.Errorf("got %s", got)
	}
}

func TestAChangeNamesItsCommitsAndItsCompilerUpgrade(t *testing.T) {
	dir := t.TempDir()
	for day := range 16 {
		version, seconds := "12", 1.0
		if day >= 10 {
			version, seconds = "13", 1.25
		}
		cells := one("gcc/O2", seconds)
		cells[&results.Cell{Variant: "clang/O2", Status: results.OK}] = 1 / seconds
		store(
			t,
			dir,
			day,
			results.Header{
				Compilers: []results.Compiler{{Name: "gcc", Version: version}, {Name: "clang", Version: "19"}},
			},
			cells,
		)
	}
	r, upgrade := analyse(dir), []Upgrade{{10, "gcc", "12", "13"}}
	for _, trend := range r.Trends {
		c, isGCC := trend.Changes[0], trend.Variant == "gcc/O2"
		if c.Run != 10 || r.Runs[c.From].Commit != "commit9" || r.Runs[c.To].Commit != "commit10" ||
			slices.Equal(c.Upgrades, upgrade) != isGCC ||
			c.Verdict == stats.Worse != isGCC {
			t.Errorf("%s: %+v", trend.Variant, c)
		}
	}
	if len(r.Trends) != 2 || !slices.Equal(r.Upgrades, upgrade) {
		t.Errorf("%d series, and the upgrades %v", len(r.Trends), r.Upgrades)
	}
}

func TestRunsAreOrderedByDateElseByName(t *testing.T) {
	gbench := func(date string) string {
		return `{"context": {"date": "` + date + `"}, "benchmarks": [{"name": "A", "real_time": 1}]}`
	}
	const result = "BenchmarkA 1 1 ns/op\n"
	for want, files := range map[string]map[string]string{
		"n2 n10 n11": {"n10": result, "n2": result, "n11": result},
		"9/a 10/a":   {"10/a": result, "9/a": result, ".git/a": result},
		"c b a": {
			"a": "date: 2024-01-03\n" + result, "b": gbench("2024-01-02T01:00:00+00:00"), "c": gbench("2024-01-02T02:00:00+03:00"),
		},
	} {
		dir := t.TempDir()
		testenv.Write(t, dir, files)
		var got []string
		for _, run := range analyse(dir).Runs {
			got = append(got, run.File)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func TestACutRunKeepsItsWholeRounds(t *testing.T) {
	dir := t.TempDir()
	for day, cut := range []string{"# end", "# round", "plan"} {
		path := store(t, dir, day, results.Header{}, one("a", 1))
		if err := os.Truncate(path, int64(strings.Index(string(must(os.ReadFile(path))), cut)+3)); err != nil {
			t.Fatal(err)
		}
	}
	if h := analyse(
		dir,
	).History; pointsOf(h) != "a [0]" || len(h.Runs) != 2 || !h.Runs[0].Unfinished || len(h.Damaged) != 1 ||
		h.Blind() == nil {
		t.Errorf("%s in %d runs; damaged: %v", pointsOf(h), len(h.Runs), h.Damaged)
	}
}

func TestManySamplesOfOneNightProveNothing(t *testing.T) {
	dir, files, random := t.TempDir(), map[string]string{}, rand.New(rand.NewPCG(1, 2))
	for night := range 40 {
		files[fmt.Sprint(night)] = strings.Repeat(
			fmt.Sprintf("BenchmarkA 1 %g ns/op\n", math.Exp(0.05*random.NormFloat64())),
			200,
		)
	}
	testenv.Write(t, dir, files)
	if r := analyse(dir); len(r.Trends[0].Points) != 40 || r.Tally().Changes > 0 {
		t.Errorf("%+v", r.Trends[0])
	}
}

func TestAJobFailsOnceWhicheverNightsItChecks(t *testing.T) {
	all := goNights(t, "", slices.Concat(flat(20, 100), flat(10, 120)))
	for _, test := range []struct{ checks, want []int }{
		{[]int{19, 20, 21, 22, 23, 24, 29}, []int{22}},
		{[]int{21, 22, 22, 23, 23}, []int{22, 22}},
		{[]int{20, 26, 27}, []int{26}},
		{[]int{26, 27}, nil},
	} {
		dir := t.TempDir()
		var failures []int
		for _, last := range test.checks {
			for night := range last + 1 {
				name := fmt.Sprintf("night-%d.txt", night)
				testenv.Write(t, dir, map[string]string{name: string(must(os.ReadFile(filepath.Join(all, name))))})
			}
			r := analyse(dir)
			if r.Tally().Regressions > 0 {
				failures = append(failures, last)
			}
			if err := r.MarkChecked(r.Checked()); err != nil {
				t.Fatal(err)
			}
		}
		if !slices.Equal(failures, test.want) {
			t.Errorf("of the checks %v, %v failed", test.checks, failures)
		}
	}
}

func TestTigerBeetlesStepsAreFoundAndItsDipIsNot(t *testing.T) {
	var data struct{ Series []float64 }
	if err := json.Unmarshal(externalFile(t, "otava/tigerbeetle.json"), &data); err != nil {
		t.Fatal(err)
	}
	dir, files := t.TempDir(), map[string]string{}
	for i, x := range data.Series {
		files[fmt.Sprint(i)] = fmt.Sprintf("BenchmarkLoad 1 %g tx/s\n", x)
	}
	testenv.Write(t, dir, files)
	changes := analyse(dir).Trends[0].Changes
	at := func(run int, verdict stats.Verdict) bool {
		return slices.ContainsFunc(
			changes,
			func(c LevelChange) bool { return c.Kind == changepoint.Step && c.Run == run && c.Verdict == verdict },
		)
	}
	if t.Logf("%+v", changes); !at(15, stats.Worse) || !at(71, stats.Better) || changes[0].Run < 15 {
		t.Fail()
	}
}

// folderOf makes a history of the first nights of some series of times.
func folderOf(all [][]float64, nights int) *History {
	h := new(History)
	for night := range nights {
		h.Runs = append(h.Runs, &RunInfo{File: fmt.Sprint(night)})
	}
	for i, values := range all {
		s := &Series{
			Key:     Key{Workload: fmt.Sprint(i), Unit: results.Time},
			Meaning: results.Meaning{Better: results.Lower},
		}
		for night, value := range values[:min(nights, len(values))] {
			s.Points = append(s.Points, Point{Run: night, Value: value})
		}
		h.Series = append(h.Series, s)
	}
	return h
}

// replay counts the nights on which a job would fail, and the series that show a change in the end.
func replay(all [][]float64) (failures, changed int) {
	var r *Report
	for night := range len(slices.MaxFunc(all, func(a, b []float64) int { return len(a) - len(b) })) {
		r = folderOf(all, night+1).Analyse(usual, night)
		failures += min(r.Tally().Regressions, 1)
	}
	for _, trend := range r.Trends {
		changed += min(len(trend.Changes), 1)
	}
	return failures, changed
}

// planted counts the series, each raised in turn by a factor from each night on,
// that show the step within the nights given.
func planted(all [][]float64, factor float64, within, every int) (found, trials int) {
	for i, values := range all {
		for at := 10; at+within <= len(values); at += every {
			h := folderOf(all, at+within)
			for night := at; night < at+within; night++ {
				h.Series[i].Points[night].Value *= factor
			}
			trials++
			isPlanted := func(c LevelChange) bool { return c.Verdict == stats.Worse && c.From < at && at <= c.To }
			r, trend := &Report{History: h, Plan: usual}, &Trend{Series: h.Series[i]}
			r.Plan.Comparisons = len(all)
			r.follow(trend, len(h.Runs), h.noiseModels(r.Plan))
			if slices.ContainsFunc(trend.Changes, isPlanted) {
				found++
			}
		}
	}
	return found, trials
}

// Slow nights in the other series hold a step back, and then leave the climate. A
// job that judged the past by today's climate would take the step for old, and never fail.
func TestAJobFailsOnTheNightThatFirstListsAChange(t *testing.T) {
	random, all := rand.New(rand.NewPCG(1, 2)), make([][]float64, 20)
	const nights, stepAt = 75, 62
	for i := range all {
		for night := range nights {
			value := math.Exp(0.01 * random.NormFloat64())
			if i == 0 && night >= stepAt || i > 0 && night < 12 && night%4 > 1 {
				value *= 1.2
			}
			all[i] = append(all[i], value)
		}
	}
	var listed, failed []int
	for night := stepAt; night < nights; night++ {
		tally := folderOf(all, night+1).Analyse(usual, night).Tally()
		if tally.Worse > 0 {
			listed = append(listed, night)
		}
		if tally.Regressions > 0 {
			failed = append(failed, night)
		}
	}
	if len(listed) == 0 || listed[0] < stepAt+changepoint.ConfirmingRuns || !slices.Equal(failed, listed[:1]) {
		t.Errorf("listed on the nights %v, and failed on %v", listed, failed)
	}
}

func TestUnchangedGoShowsNoChangeUntilOneIsPlanted(t *testing.T) {
	dir, _ := unchangedGo(t)
	var all [][]float64
	for _, s := range analyse(dir).Series {
		all = append(all, s.Values())
	}
	failures, changed := replay(all)
	found, trials := planted(all, 1.05, 3, 1)
	t.Logf(
		"%d failures, %d of %d series changed; %d of %d steps of 5%% found in 3 nights",
		failures,
		changed,
		len(all),
		found,
		trials,
	)
	if failures+changed > 0 || found*100 < trials*85 {
		t.Fail()
	}
}

// The runners of this history did change over the years. Shuffling keeps their noise, and no change.
func TestSharedRunnersRarelyFailAJob(t *testing.T) {
	series := map[string][]float64{}
	for _, row := range externalRows(t, "github-action-benchmark/ci_history.csv") {
		x := must(strconv.ParseFloat(row[4], 64))
		if row[5] == "ops/sec" {
			x = 1 / x
		}
		series[row[1]] = append(series[row[1]], x)
	}
	var all [][]float64
	for _, name := range slices.Sorted(maps.Keys(series)) {
		all = append(all, series[name])
	}
	asItWas, _ := replay(all)
	found, trials := planted(all, 1.3, 10, 5)
	const shuffles = 10
	random, failures, changed := rand.New(rand.NewPCG(1, 2)), 0, 0
	for range shuffles {
		for _, values := range all {
			random.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
		}
		f, c := replay(all)
		failures, changed = failures+f, changed+c
	}
	t.Logf(
		"%d failures as it was; %d of %d steps of 30%% found in 10 nights; in %d shuffles, %d failures and %d series changed",
		asItWas,
		found,
		trials,
		shuffles,
		failures,
		changed,
	)
	if asItWas > 10 || found*100 < trials*70 || failures > shuffles || changed > 1 {
		t.Fail()
	}
}
