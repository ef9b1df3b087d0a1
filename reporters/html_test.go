package reporters

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/results/history"
	"github.com/optbench/optbench/stats"
)

// illustratedDocuments makes each kind of document that has charts, for a workload's name.
var illustratedDocuments = map[string]func(workload string) Document{
	"run":  func(workload string) Document { return sample(workload, "gcc/"+workload) },
	"gate": func(workload string) Document { return sampleGate(workload) },
	"claim": func(workload string) Document {
		contest := results.Contest{Of: "gcc/pgo", Vs: "gcc/O2", Workloads: []string{workload, "parse"}}
		return sampleClaims(workload, results.Claim{Says: workload, Least: 0.2, Contests: []results.Contest{contest}})
	},
	"history": func(workload string) Document { return sampleHistory(workload) },
	"explain": func(workload string) Document { return sampleFlames(workload) },
}

// sampleClaims judges claims of a speed-up.
func sampleClaims(workload string, claims ...results.Claim) Claims {
	v := sample(workload, "gcc/pgo")
	for _, c := range claims {
		c.Scale, c.Metric = results.Speedup, results.PrimaryMetric
		v.Run.Claims = append(v.Run.Claims, c)
	}
	judged, _ := check.JudgeClaims(v.Run)
	return Claims{View: v, Claims: judged}
}

// sampleFlames has a function that got slower in a library, and one that moved by chance.
func sampleFlames(function string) Explanations {
	slower := stats.Comparison{Ratio: stats.Exactly(5.0 / 3), Verdict: stats.Worse}
	back := results.Instruction{Text: "jne L1", Jump: "L1", Line: 11, Share: 0.01}
	e := &results.Explanation{
		Workload: "app",
		Of:       results.Side{Variant: "gcc/O2"},
		Vs:       results.Side{Variant: "gcc/O1"},
		Status:   results.OK,
		Plan:     stats.Plan{Margin: 0.02, Confidence: 0.95},
		Sampling: &results.Sampling{},
		Metrics:  []results.MetricChange{{Name: "time", Unit: results.Time, Of: 5, Vs: 3, Comparison: slower}},
	}
	e.Functions = []results.FunctionTime{
		{
			Name:       function,
			TimeChange: results.TimeChange{Of: 3, Vs: 1, Verdict: stats.Worse},
			Within:     []results.LibraryTime{{Name: "memcpy", Of: 2}},
		},
		{Name: "noisy", TimeChange: results.TimeChange{Of: 2, Vs: 1.5, Verdict: stats.Unresolved}},
	}
	e.Stacks = []results.Stack{
		{Frames: []string{"main", function, "noisy", function}, Of: 1, Vs: 1},
		{Frames: []string{"main", function, "memcpy"}, Of: 2},
		{Frames: []string{"main", function, "noisy"}, Of: 2, Vs: 1.5},
		{Frames: []string{"main", "gone"}, Vs: 0.5},
	}
	e.Assembly = &results.Assembly{Function: function, Rows: []results.AssemblyRow{
		{
			Of:      results.Instruction{Text: "div %esi", Label: "L1", Line: 10, Share: 0.62},
			Vs:      results.Instruction{Text: "call " + function, Label: "L1", Line: 10},
			Differs: true,
		},
		{Of: back, Vs: back},
		{Of: results.Instruction{Text: "js L7", Jump: "L7"}, Differs: true},
		{},
	}}
	return Explanations{e}
}

func sampleGate(workload string) GateReport {
	v := sample(workload, "gcc/pgo")
	v.Run.Gate = &results.Gate{New: "new", Old: "old"}
	return GateReport{View: v, GateResult: check.JudgeGate(v.Run, nil)}
}

// sampleHistory has a series that steps up and down, and one that stays.
func sampleHistory(workload string) History {
	h := new(history.History)
	steps := &history.Series{
		Key:     history.Key{Workload: workload, Unit: results.Time},
		Meaning: results.Meaning{Better: results.Lower},
	}
	steady := &history.Series{Key: history.Key{Workload: "steady", Unit: results.Time}, Meaning: steps.Meaning}
	random := rand.New(rand.NewPCG(1, 2))
	for run := range 90 {
		h.Runs = append(h.Runs, &history.RunInfo{File: fmt.Sprintf("%s-%d.txt", workload, run)})
		level := 1.0
		if run >= 40 && run < 48 {
			level = 1.2
		}
		steps.Points = append(steps.Points, history.Point{Run: run, Value: level + 0.005*random.NormFloat64()})
		steady.Points = append(steady.Points, history.Point{Run: run, Value: 1 + 0.005*random.NormFloat64()})
	}
	h.Series = []*history.Series{steps, steady}
	return History{h.Analyse(stats.Plan{Margin: 0.02, Confidence: 0.95}, 0)}
}

func TestEachDocumentHasItsCharts(t *testing.T) {
	for name, labels := range map[string][]string{
		"gate":    {"passed: Change against the limit", ">-23.1% improved<", ">limit: 2%<", "sort: Samples in round order"},
		"claim":   {"sort: gcc/pgo against gcc/O2", ">geomean<", ">+30.1% confirmed<", ">claimed: 20%<"},
		"history": {">✗ +19.8%", ">✓ -16.7%", ">steady<"},
		"explain": {">✗ sort<", ">✗ memcpy<", ">noisy: 2.00s here<", ">noisy<", ">main<", ">gone<", ">+66.7% worse<"},
	} {
		for _, label := range labels {
			if svg := render(t, "svg", illustratedDocuments[name]("sort")); !strings.Contains(svg, label) {
				t.Errorf("%s lacks %q in %q", name, label, regexp.MustCompile(`[^<>]*</text>`).FindAllString(svg, -1))
			}
		}
	}
}

// matrixOf has every unit of a real run.
func matrixOf(workloads, variants, rounds int) View {
	plan := stats.Plan{Margin: 0.02, Confidence: 0.95, Comparisons: max(1, workloads*(variants-1))}
	run := &results.Run{Finished: true, Header: results.Header{Plan: plan}}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range workloads {
		w := &results.Table{Name: fmt.Sprint("workload-", i), Plan: plan}
		for j := range variants {
			c := &results.Cell{
				Workload: w.Name,
				Variant:  fmt.Sprint("clang/flags-", j),
				Baseline: "clang/flags-0",
				Status:   results.OK,
				Samples:  map[results.Unit][]float64{},
			}
			c.Stages = []results.Stage{
				{Name: "pgo", Applied: true, Evidence: fmt.Sprintf("profile matched %d of 43 functions", j)},
			}
			for _, unit := range results.StandardUnits {
				level, n := 0.03+0.01*random.Float64(), 8
				if unit == results.Time {
					n = rounds
				} else if unit.OfBuild() {
					n = 1
				}
				for range n {
					c.Samples[unit] = append(c.Samples[unit], level*(1+0.05*random.NormFloat64()))
				}
			}
			w.Cells = append(w.Cells, c)
		}
		run.Tables = append(run.Tables, w)
	}
	return View{Report: compare.New(run)}
}

func TestAPageOf500CellsIsUnder3MB(t *testing.T) {
	for _, shape := range [][2]int{{5, 100}, {50, 10}, {100, 5}, {250, 2}, {500, 1}} {
		v := matrixOf(shape[0], shape[1], 200)
		page := render(t, "html", v)
		t.Logf("%d workloads × %d variants: %d bytes", shape[0], shape[1], len(page))
		if len(page) >= 3e6 || strings.Count(page, "<b>Samples in round order") != shape[0] {
			t.Error("it is too large, or lacks charts")
		}
	}
}

func TestARunHasEachChart(t *testing.T) {
	v := matrixOf(2, 3, 12)
	for _, format := range []string{"html", "svg"} {
		text := render(t, format, v)
		for _, title := range []string{
			"Every cell against its baseline", "Change in time", "Distribution of time", "Samples in round order",
			"Speed against code size", "Speed against build time",
		} {
			if !strings.Contains(text, title) {
				t.Errorf("%s lacks %q", format, title)
			}
		}
	}
	for _, w := range v.Run.Tables {
		w.Unpaired = true
	}
	if strings.Contains(render(t, "html", v), "round order") {
		t.Error("unpaired samples were given an order")
	}
}

func TestMarkdownLinksOnlyToChartsThatAreKept(t *testing.T) {
	v := sample("Parse", "gcc/pgo")
	if text := render(t, "markdown", v); strings.Contains(text, "![") {
		t.Errorf("it links to files that nobody has:\n%s", text)
	}
	render(t, "markdown", sampleGate("sort"), Style{Attach: func(string, []byte) string {
		t.Error("a pull request's comment has no files beside it")
		return ""
	}})
	kept := map[string]bool{}
	v.Details = true
	text := render(t, "markdown", v, Style{Attach: func(name string, _ []byte) string {
		kept[name] = true
		return "a (b)&c/" + name
	}})
	links := regexp.MustCompile(`(?m)^!\[.*\]\(a%20%28b%29%26c/([a-z0-9-]+\.svg)\)$`).FindAllStringSubmatch(text, -1)
	// Parse and parse must not share a file.
	if len(links) != len(kept) || !kept["parse-change-in-time.svg"] || !kept["parse-change-in-time-2.svg"] {
		t.Errorf("kept %v for\n%s", kept, text)
	}
}
