package reporters

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

var answerPlan = stats.Plan{Margin: 0.02, Confidence: 0.95, Comparisons: 4}

// timed has a baseline, gcc/O2, and variants whose times are multiples of its.
func timed(name string, ratios ...float64) *results.Table {
	w := &results.Table{Name: name, Plan: answerPlan}
	for i, ratio := range append([]float64{1}, ratios...) {
		c := &results.Cell{
			Variant: fmt.Sprint("gcc/O", i+2), Flags: []string{fmt.Sprint("-O", i+2)}, Baseline: "gcc/O2",
			Status: results.OK,
			Samples: map[results.Unit][]float64{
				results.TextSize:  {float64(1024 * (i + 1))},
				results.BuildTime: {float64(1 + 2*i)},
			},
		}
		for round := range 30 {
			c.Samples[results.Time] = append(c.Samples[results.Time], ratio*(1+0.002*math.Sin(float64(round*(i+1)))))
		}
		w.Cells = append(w.Cells, c)
	}
	return w
}

func viewOf(tables ...*results.Table) View {
	run := &results.Run{Finished: true, Header: results.Header{Plan: answerPlan}, Tables: tables}
	return View{Report: compare.New(run)}
}

func edited(w *results.Table, edit func(*results.Cell), indexes ...int) *results.Table {
	for _, i := range indexes {
		edit(w.Cells[i])
	}
	return w
}

func TestTheAnswerClaimsOnlyWhatWasShown(t *testing.T) {
	fail := func(c *results.Cell) { c.Status = results.Failed }
	cutShort := func(c *results.Cell) { c.Samples[results.Time] = c.Samples[results.Time][:3] }
	asCommand := func(c *results.Cell) { c.Command = "true" }
	shake := func(c *results.Cell) {
		for i := range c.Samples[results.Time] {
			c.Samples[results.Time][i] *= 1 + 0.2*math.Sin(float64(i))
		}
	}
	for _, test := range []struct {
		want string
		view View
	}{
		{
			`^Ship gcc/O3 \(-O3\): 23.1% less time than gcc/O2 \(-23.\d% … -23.\d%\) on w. ` +
				`- Its cost beside gcc/O2: code 2.00KiB \(\+100.0%\), build time 3.00s \(3.0×\). ` +
				`To ship it: optbench export --of gcc/O3 --to release w `,
			viewOf(timed("w", 1/1.3, 0.9)),
		},
		{`^Ship gcc/O3 .* gcc/O4 measured fastest, but it takes the same time`, viewOf(timed("w", 0.805, 0.8))},
		{
			`^Ship .* over 3 workloads. - gcc/O3 is better on 1, the same on 1 and worse on 1: c \(\+10.0%\).`,
			viewOf(timed("a", 0.5), timed("b", 1), timed("c", 1.1)),
		},
		{
			`^Keep gcc/O2 \(-O2\): on average, gcc/O3 takes the same time .* and better on 1: a \(-20.0%\).`,
			viewOf(timed("a", 0.8), timed("b", 1.25)),
		},
		{`^Keep gcc/O2 \(-O2\): the best of the rest, gcc/O4, takes 100.0% more time`, viewOf(timed("w", 3, 2))},
		{
			`for each workload: optbench export --of gcc/O3 --to release --only a `,
			viewOf(timed("a", 0.5), edited(timed("b", 0.5), func(c *results.Cell) { c.Binary = "b" }, 1)),
		},
		{`^Keep gcc/O2 .* Not ranked: gcc/O3 failed`, viewOf(edited(timed("w", 0.5, 1), fail, 1))},
		{`^Ship .* which link order alone could explain`, viewOf(timed("w", 0.979))},
		{`^Ship gcc/O3 .* gcc/O4 may be faster`, viewOf(edited(timed("w", 0.5, 0.49), shake, 2))},
		{`^No clear winner yet on w: so far gcc/O2 `, viewOf(edited(timed("w", 0.98), shake, 1))},
		{`^No winner yet on w: gcc/O3 looks fastest`, viewOf(edited(timed("w", 0.5), cutShort, 1))},
		{`^Nothing won: no variant was measured beside its baseline`, viewOf(edited(timed("w", 0.5), fail, 0))},
		{`^Nothing won, since gcc/O3 failed`, viewOf(timed("a", 0.5), edited(timed("b", 0.5), fail, 1))},
		{`^gcc/O3 won: 2.00× as fast as gcc/O2`, viewOf(edited(timed("w", 0.5), asCommand, 0, 1))},
		{`^gcc/O\d is .*, too close to gcc/O\d`, viewOf(edited(timed("w", 0.5, 0.5), asCommand, 0, 1, 2))},
		{`^Nothing was measured`, viewOf()},
	} {
		got := strings.Join(strings.Fields(render(t, "table", test.view)), " ")
		if !regexp.MustCompile(test.want).MatchString(got) {
			t.Errorf("got  %s\nwant %s", got, test.want)
		}
	}
}

func TestJSONRecommendsOnlyWhatCanBeShipped(t *testing.T) {
	commands := edited(timed("w", 0.5), func(c *results.Cell) { c.Command = "true" }, 0, 1)
	for want, v := range map[string]View{
		`{"variant":"gcc/O3","flags":"-O3","ties":["gcc/O4"]}`: viewOf(timed("w", 0.805, 0.8)),
		`null`: viewOf(commands),
	} {
		var report struct{ Recommended json.RawMessage }
		err := json.Unmarshal([]byte(render(t, "json", v)), &report)
		if got := strings.Join(strings.Fields(string(report.Recommended)), ""); err != nil || got != want {
			t.Errorf("got %s (%v), want %s", got, err, want)
		}
	}
}

// crowd has many workloads, each of which the host disturbed by another amount.
func crowd(workloads int, ratios ...float64) View {
	var tables []*results.Table
	for i := range workloads {
		tables = append(tables, timed(fmt.Sprint("benchmark-", i), ratios...))
	}
	v := viewOf(tables...)
	for i, table := range v.Tables {
		table.Rows[0].Lost = 0.05 + float64(i)/100
	}
	return v
}

func TestManyWorkloadsTakeARowEachAndShareTheirNotes(t *testing.T) {
	v := crowd(30, 0.8)
	attach := Style{Attach: func(name string, _ []byte) string { return name }}
	markdown := render(t, "markdown", v, attach)
	outside, _, _ := strings.Cut(markdown, "<details>")
	if strings.Count(outside, "\n") > 50 || strings.Contains(markdown, "](") {
		t.Errorf("too long, or it links to a file:\n%s", markdown)
	}
	const row = `(?m)^\| benchmark-29 +\| +1.00s \| +800ms \| -20.0% \|.*\| 30 \| \*\*better`
	if !regexp.MustCompile(row).MatchString(outside) {
		t.Errorf("no row like %s:\n%s", row, outside)
	}
	for _, v.Details = range []bool{false, true} {
		text := render(t, "table", v)
		if strings.Count(text, "other work took up to 34%") != 1 || strings.Count(text, "other work") != 1 {
			t.Errorf("want one note in\n%s", text)
		}
	}
}

func TestAWideGridGoesOnBelow(t *testing.T) {
	text := render(t, "table", crowd(2, 0.5, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12))
	if !regexp.MustCompile(`(?s)geomean +-50.0% ✓ .*\n\n  workload .*geomean .*\+1100% ✗\n`).MatchString(text) {
		t.Errorf("got\n%s", text)
	}
	for line := range strings.Lines(text) {
		if cells.StringWidth(line) > Width {
			t.Errorf("too wide: %s", line)
		}
	}
}

func TestNamesThatFitALineStayWhole(t *testing.T) {
	name := "suite/" + strings.Repeat("BM_long", 13)
	v := viewOf(timed(name, 1.5), timed("short", 0.1))
	for _, v.Details = range []bool{false, true} {
		text := render(t, "table", v)
		if whole := strings.Count(text, name); whole < 2 || whole != strings.Count(text, "suite/") {
			t.Errorf("a name was broken:\n%s", text)
		}
	}
}

func TestStoredNotesOfAKindAreSaidOnceAndStaySentencesInJSON(t *testing.T) {
	one, two := timed("one", 0.5), timed("two", 0.5)
	one.Notes = results.Notes{{Kind: results.OutOfBudget, Count: 7, Budget: 4e9}}
	one.Notes.Add(results.Note{Kind: results.PlainNote, Text: "5%s"})
	two.Notes = results.Notes{{Kind: results.OutOfBudget, Count: 9, Budget: 4e9}}
	v := viewOf(one, two)
	const lines = "  - the budget of 4s ran out; raise it with --budget\n  - one: 5%s\n"
	if text := render(t, "table", v); !strings.Contains(text, lines) {
		t.Errorf("got\n%s", text)
	}
	const listed = `"notes": [ "the budget of 4s ran out after 9 rounds; raise it with --budget" ], ` +
		`"note_kinds": [ "out-of-budget" ]`
	if text := strings.Join(strings.Fields(render(t, "json", v)), " "); !strings.Contains(text, listed) {
		t.Errorf("got %s", text)
	}
}
