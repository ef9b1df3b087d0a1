package results_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/optbench/optbench/internal/testenv"
	"github.com/optbench/optbench/reporters"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/results/importers"
	"github.com/optbench/optbench/stats"
)

// A fakeShard is one of two, in which each flag set takes a tenth longer than the last.
type fakeShard struct {
	index int
	// hour is when it started, and slowness that of its host.
	hour       int
	slowness   float64
	rows       []int
	flags      []int
	unfinished bool
	// failing is a flag set that fails, if above 0, counting from 1.
	failing int
	edit    func(*results.Header)
}

func (s fakeShard) store(t *testing.T, dir string) string {
	t.Helper()
	plan := stats.Plan{Margin: 0.02, Confidence: 0.95, Comparisons: 4}
	started := time.Date(2030, 1, 1, s.hour, 0, 0, 0, time.UTC)
	h := results.Header{
		ID:      results.NewID(started),
		Started: started,
		Plan:    plan,
		Inputs:  results.Inputs{Matrix: "m", Sources: "s"},
		Host: results.Host{
			Name: "host",
			CPU:  fmt.Sprint("CPU ", s.slowness),
		},
		Compilers: []results.Compiler{{Name: "cc", Version: "1"}},
		Shard: &results.Shard{
			Index:    s.index,
			Count:    2,
			Rows:     map[string]int{"w0": 0, "w1": 1},
			Variants: map[string]int{"cc/0": 0, "cc/1": 1, "cc/2": 2},
		},
	}
	if s.edit != nil {
		s.edit(&h)
	}
	r, err := results.Create(dir, h)
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range s.rows {
		w := &results.Table{Name: fmt.Sprint("w", row), Plan: plan}
		r.Table(w)
		for _, f := range s.flags {
			c := &results.Cell{Workload: w.Name, Variant: fmt.Sprint("cc/", f), Baseline: "cc/0", Status: results.OK}
			if s.failing == f+1 {
				c.Status = results.Failed
			}
			r.Cell(c)
			r.Build(
				results.Sample{
					Cell:   c,
					Values: []results.Value{{Unit: results.TextSize, Value: s.slowness * float64(10+f)}},
				},
			)
		}
		for round := range 20 {
			var samples []results.Sample
			for i, c := range w.Cells {
				seconds := s.slowness * (1 + float64(s.flags[i])/10) * (1 + float64(round)/1e4)
				samples = append(
					samples,
					results.Sample{Cell: c, Values: []results.Value{{Unit: results.Time, Value: seconds}}},
				)
			}
			r.Round(w, results.Round{Samples: samples, Order: make([]int, len(samples))})
		}
	}
	if !s.unfinished {
		r.Finish()
	}
	if err := r.Close(); err != nil {
		t.Fatal(err)
	}
	return r.Path
}

// last joins the newest run among shards.
func last(t *testing.T, shards ...fakeShard) (*results.Run, error) {
	t.Helper()
	dir := t.TempDir()
	for i, s := range shards {
		s.store(t, filepath.Join(dir, fmt.Sprint("artifact", i%2)))
	}
	files, err := results.Files(dir)
	if err != nil {
		t.Fatal(err)
	}
	run, _, err := results.LoadJoined(results.Siblings(files, files[len(files)-1]))
	return run, err
}

func report(t *testing.T, shards ...fakeShard) *compare.Report {
	t.Helper()
	run, err := last(t, shards...)
	if err != nil {
		t.Fatal(err)
	}
	return compare.New(run)
}

func ratios(r *compare.Report, unit results.Unit) string {
	var lines []string
	for _, table := range r.Tables {
		for _, row := range table.Rows {
			if c := row.Metric(unit).Change; c != nil {
				lines = append(lines, fmt.Sprintf("%s %s %.2f/%d", table.Name, row.Variant, c.Ratio.Center, c.N))
			}
		}
	}
	return strings.Join(lines, ", ")
}

var (
	first  = fakeShard{index: 1, hour: 1, slowness: 1, rows: []int{1}, flags: []int{0, 2}}
	second = fakeShard{index: 2, hour: 2, slowness: 3, rows: []int{0, 1}, flags: []int{0, 1}}
)

func TestARatioIsFormedWithinOneShardOnly(t *testing.T) {
	r := report(t, second, first)
	if got := ratios(r, results.Time); got != "w0 cc/1 1.10/20, w1 cc/1 1.10/20, w1 cc/2 1.20/20" {
		t.Errorf("times: %s", got)
	}
	if got := ratios(r, results.TextSize); got != "w0 cc/1 1.10/1, w1 cc/1 1.10/1, w1 cc/2 1.20/1" {
		t.Errorf("sizes: %s", got)
	}
	w := r.Run.Tables[1]
	if c := compare.Against(w, w.Cell("cc/1"), "cc/2", results.Time); c != nil {
		t.Errorf("two hosts were compared: %+v", c)
	}
	for _, cell := range w.Cells {
		// Padding for the rounds of other shards would grow with the square of their number.
		if n := len(cell.Samples[results.Time]); n != 20 {
			t.Errorf("%s holds %d values for its 20 rounds", cell.Variant, n)
		}
	}
	if row := r.Tables[1].Rows[0]; len(w.Cells) != 3 || row.Metric(results.Time).N != 20 || row.Drift != 1 {
		t.Errorf("of %d cells, the baseline is %+v", len(w.Cells), row)
	}
	notes := fmt.Sprint(r.Tables[0].Notes[0].Text, "; ", r.Tables[1].Rows[2].Notes[0].Text)
	if notes != "shard 2/2 on host (CPU 3); shard 1/2 on host (CPU 1)" {
		t.Errorf("notes: %s", notes)
	}
	if !r.Run.Finished || len(r.Geomeans) == 0 || r.Run.Host.CPU != "CPU 1 and CPU 3" {
		t.Errorf("finished %v, with %d geomeans, on %s", r.Run.Finished, len(r.Geomeans), r.Run.Host.CPU)
	}
}

func TestARankingOverSeveralCPUModelsSaysSo(t *testing.T) {
	for slowness, want := range map[float64]bool{1: false, 3: true} {
		other := second
		other.rows, other.slowness = first.rows, slowness
		conclusion := reporters.View{Report: report(t, first, other)}.Conclusion()
		if strings.Contains(conclusion, "different CPU models") != want {
			t.Errorf("on CPU 1 and CPU %v: %s", slowness, conclusion)
		}
	}
}

func TestJoinedRunsAreSetSideBySideWithEachCellsOwnCPU(t *testing.T) {
	joined := func(shards ...fakeShard) string {
		dir := t.TempDir()
		var paths []string
		for _, s := range shards {
			paths = append(paths, s.store(t, dir))
		}
		_, text, err := results.LoadJoined(paths)
		if err != nil {
			t.Fatal(err)
		}
		testenv.Write(t, dir, map[string]string{"joined.bench": string(text)})
		return filepath.Join(dir, "joined.bench")
	}
	a, b := first, second
	a.slowness, b.slowness = second.slowness, first.slowness
	run, err := importers.Load([]string{joined(first, second), joined(a, b)}, importers.Arrangement{}, stats.Plan{})
	if err != nil || len(run.Tables) == 0 {
		t.Fatal(run, err)
	}
	for _, w := range run.Tables {
		if len(w.Models) != 2 {
			t.Errorf("%s changed hosts, and has the models %q", w.Name, w.Models)
		}
	}
}

func TestABaselineThatFailedOnAnyHostIsAFailure(t *testing.T) {
	broken := second
	broken.failing = 1
	if r := report(t, first, broken); r.Failures() != 2 || ratios(r, results.Time) != "w1 cc/2 1.20/20" {
		t.Errorf("%d failures; %s", r.Failures(), ratios(r, results.Time))
	}
}

func TestARetriedShardCountsOnce(t *testing.T) {
	again, killed := first, first
	again.hour, again.slowness, killed.hour, killed.unfinished = 3, 5, 4, true
	r := report(t, first, second, again, killed)
	if m := r.Tables[1].Rows[2].Metric(results.Time); m.N != 20 || m.Median.Center < 5 ||
		r.Run.Shards[0].Superseded != 2 ||
		!r.Run.Finished {
		t.Errorf("%+v, from %+v", m, r.Run.Shards[0])
	}
}

func TestAPartOfARunIsNamedAsSuchAndHasNoGeomean(t *testing.T) {
	killed, today := first, first
	killed.unfinished, today.hour, today.edit = true, 9, func(h *results.Header) { h.Inputs.Sources = "edited" }
	for want, shards := range map[string][]fakeShard{
		"shard 1/2 is missing":    {second},
		"shard 1/2 is unfinished": {killed, second},
		"shard 2/2 is missing":    {first, second, today},
	} {
		if r := report(t, shards...); r.Run.Partial() != want || r.Run.Finished || r.Geomeans != nil {
			t.Errorf("%q, with %d geomeans; want %q", r.Run.Partial(), len(r.Geomeans), want)
		}
	}
}

func TestAShardOfSomethingElseIsRefused(t *testing.T) {
	for want, edit := range map[string]func(*results.Header){
		"other sources":      func(h *results.Header) { h.Inputs.Sources = "other" },
		"another matrix":     func(h *results.Header) { h.Inputs.Matrix = "other" },
		"another split":      func(h *results.Header) { h.Shard.Split = "other" },
		"(2, not 1)":         func(h *results.Header) { h.Compilers[0].Version = "2" },
		"build of the compi": func(h *results.Header) { h.Compilers[0].Digest = "other" },
	} {
		foreign := second
		foreign.edit = edit
		if _, err := last(t, first, foreign); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v; want %q", err, want)
		}
	}
	for want, edit := range map[string]func(*results.Header){
		"--run-id":        func(h *results.Header) { h.Shard.RunID = "other" },
		"count of shards": func(h *results.Header) { h.Shard.Count = 3 },
		"cannot be":       func(h *results.Header) { h.Shard.Index = 3 },
		"is no shard":     func(h *results.Header) { h.Shard = nil },
	} {
		foreign, dir := second, t.TempDir()
		foreign.edit = edit
		_, _, err := results.LoadJoined([]string{first.store(t, dir), foreign.store(t, dir)})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v; want %q", err, want)
		}
	}
}

func TestShardsInOneFileReadAsTheyDoApart(t *testing.T) {
	dir := t.TempDir()
	paths := []string{second.store(t, dir), first.store(t, dir)}
	apart, text, err := results.LoadJoined(slices.Concat(paths, paths[:1]))
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(dir, "joined.bench")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, paths := range [][]string{{path}, {path, paths[0]}} {
		together, again, err := results.LoadJoined(paths)
		if err != nil {
			t.Fatal(err)
		}
		got := ratios(compare.New(together), results.Time)
		want := ratios(compare.New(apart), results.Time)
		if got != want || string(again) != string(text) {
			t.Errorf("%s; want %s, and the same text", got, want)
		}
	}
}
