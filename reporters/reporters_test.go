package reporters

import (
	"encoding/csv"
	"flag"
	"math"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// sample has each verdict, a failure and a counter.
func sample(workload, variant string) View {
	plan := stats.Plan{Margin: 0.02, Confidence: 0.95, Comparisons: 5}
	run := &results.Run{Finished: true, Header: results.Header{
		ID: "id", Plan: plan, Host: results.Host{CPU: "Test CPU", Kernel: "6.1", Governor: "performance"},
		Compilers: []results.Compiler{{Name: "gcc", Version: "gcc 12.2.0"}},
	}}
	add := func(w *results.Table, variant string, ratio, noise float64) *results.Cell {
		c := &results.Cell{
			Workload: w.Name,
			Variant:  variant,
			Baseline: "gcc/O2",
			Status:   results.OK,
			Samples: map[results.Unit][]float64{
				results.TextSize: {math.Round(20000 / ratio)},
			},
		}
		for round := range 12 {
			wobble := float64((round*7+len(w.Cells)*5)%12) - 5.5
			c.Samples[results.Time] = append(c.Samples[results.Time], 0.035*ratio*(1+noise*wobble))
			c.Samples["cycles/op"] = append(c.Samples["cycles/op"], 1e8*ratio)
		}
		w.Cells = append(w.Cells, c)
		return c
	}
	for _, name := range []string{workload, "parse"} {
		w := &results.Table{Name: name, Plan: plan, CPUs: []int{2, 3}, Counters: []results.Counter{
			{Unit: "cycles/op"}, {Unit: "cache-misses/op", Unavailable: "no PMU; use bare metal"},
		}}
		add(w, "gcc/O2", 1, 0.0004)
		add(w, variant, 1/1.3, 0.0004).Stages = []results.Stage{
			{Name: "pgo", Applied: true, Evidence: "profile matched 41 of 43 functions"},
		}
		run.Tables = append(run.Tables, w)
	}
	w := run.Tables[0]
	add(w, "gcc/O0", 12.5, 0.0004)
	add(w, "gcc/O3", 1.001, 0.0004)
	add(w, "gcc/Os", 1, 0.02)
	broken := add(w, "gcc/lto", 1, 0)
	broken.Status, broken.Reason, broken.Log = results.Failed, "exit status 1", "```\n\x1b[31mred"
	return View{Report: compare.New(run)}
}

func render(t *testing.T, name string, v Document, style ...Style) string {
	t.Helper()
	format, err := Named(name)
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	if err := format.Write(&text, v, append(style, Style{})[0]); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

// lastDigits differ between processors that fuse multiplication and addition.
var lastDigits = regexp.MustCompile(`(\.\d{7})\d+`)

func checkGolden(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil || got != string(want) {
		t.Errorf("%s differs (%v); got\n%s", path, err, got)
	}
}

func TestFormatsMatchTheirGoldenFiles(t *testing.T) {
	for _, f := range formats[:4] {
		text := render(t, f.Name, sample("sort", "gcc/pgo"))
		checkGolden(t, "testdata/sample"+f.Extension, lastDigits.ReplaceAllString(text, "$1"))
	}
}

func TestLongNamesStillFitTheTerminal(t *testing.T) {
	v := sample(strings.Repeat("長い", 60), "gcc/"+strings.Repeat("O2-march=native", 9))
	v.Detailed = v.Units[1:]
	v.Details = true
	text := render(t, "table", v)
	for line := range strings.Lines(text) {
		// A command stays on one line, to be pasted.
		if cells.StringWidth(line) > Width && !strings.Contains(line, "optbench export") {
			t.Errorf("too wide: %s", line)
		}
	}
	if !regexp.MustCompile(`-23\.1% +1\.30× .* better`).MatchString(text) {
		t.Errorf("numbers were cut:\n%s", text)
	}
}

func TestColourOnlyAddsEscapes(t *testing.T) {
	v := sample("sort", "gcc/pgo")
	plain := render(t, "table", v)
	coloured := render(t, "table", v, Style{Color: true})
	trim := func(text string) string { return regexp.MustCompile(`(?m) +$`).ReplaceAllString(text, "") }
	if strings.Contains(plain, "\x1b") || coloured == plain ||
		trim(regexp.MustCompile("\x1b\\[\\d+m").ReplaceAllString(coloured, "")) != plain {
		t.Errorf("plain:\n%s\ncoloured:\n%s", plain, coloured)
	}
}

func TestNoiseIsMarkedBesideTheMedian(t *testing.T) {
	v := sample("sort", "gcc/pgo")
	v.Tables[0].Rows[0].Drift, v.Tables[0].StartUp, v.Tables[1].Throttled = 1.2, true, "the CPU was throttled"
	v.Details = true
	text := render(t, "table", v)
	for _, want := range []string{"gcc/O2: ~ drifted by +20.0%", "mostly the time to start a process", "gcc/O2, gcc/pgo: ~ the CPU was throttled"} {
		if !strings.Contains(text, want) || strings.Count(text, "%~") != 3 {
			t.Errorf("want %q and three marks in\n%s", want, text)
		}
	}
}

func TestNamesStayText(t *testing.T) {
	v := sample("=cmd|<script>*x*", "gcc/a|b")
	markdown := render(t, "markdown", v)
	if !strings.Contains(markdown, `=cmd\|&lt;script&gt;\*x\*`) || strings.Count(markdown, "a|b") != 1 ||
		!strings.Contains(markdown, "`optbench export --of 'gcc/a|b' --to release`") {
		t.Errorf("markdown:\n%s", markdown)
	}
	records, err := csv.NewReader(strings.NewReader(render(t, "csv", v))).ReadAll()
	if err != nil || records[1][1] != "'=cmd|<script>*x*" {
		t.Errorf("csv: %q, %v", records[1], err)
	}
}

func TestFlagsAndPathsInCSVAreNoFormulas(t *testing.T) {
	for want, d := range map[string]Document{
		",'-O2 -flto,": Export{&results.Export{Flags: "-O2 -flto"}},
		"\n'=dir,":     Cache{CacheUsage: results.CacheUsage{Dir: "=dir"}},
	} {
		if text := render(t, "csv", d); !strings.Contains(text, want) {
			t.Errorf("want %q in\n%s", want, text)
		}
	}
}
