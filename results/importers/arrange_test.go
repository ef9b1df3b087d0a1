package importers

import (
	"fmt"
	"strings"
	"testing"

	"github.com/optbench/optbench/internal/testenv"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// describe gives each row of the files' report as "table variant n verdict",
// then its conclusion, or else the error.
func describe(t *testing.T, a Arrangement, texts ...string) string {
	t.Chdir(t.TempDir())
	paths := []string{"old", "new"}[:len(texts)]
	for i, text := range texts {
		testenv.Write(t, ".", map[string]string{paths[i]: text})
	}
	run, err := Load(paths, a, stats.Plan{Margin: 0.02, Confidence: 0.95})
	if err != nil {
		return err.Error()
	}
	var rows []string
	report := compare.New(run)
	for _, table := range report.Tables {
		for _, row := range table.Rows {
			m, outcome := row.Metric(table.Primary()), string(row.Status)
			if m.Change != nil {
				outcome = string(m.Change.Verdict)
			}
			rows = append(rows, fmt.Sprint(table.Name, " ", row.Variant, " ", m.N, " ", outcome))
		}
	}
	standing := "no mean"
	if len(report.Rankings) > 0 && len(report.Rankings[0].Challengers) > 0 {
		best := report.Rankings[0].Challengers[0]
		standing = fmt.Sprintf("%s, undirected %v", best.Verdict, best.Undirected)
	}
	return strings.Join(rows, "; ") + ". " + standing
}

func lines(name string, n int, value string) string {
	return strings.Repeat("Benchmark"+name+" 1 "+value+"\n", n)
}

func TestUnlikeThingsAreNeverPooledOrCompared(t *testing.T) {
	const repetition = `{"name": "B", "run_type": "iteration", "repetition_index": 0, "real_time": 1}`
	const exact = "Unit d assume=exact better=lower\n"
	for want, test := range map[string]struct {
		a     Arrangement
		files []string
	}{
		"A (a) old 6 ok; A (b) new 6 ok":          {files: []string{"pkg: a\n" + lines("A", 6, "1 ns/op"), "pkg: b\n" + lines("A", 6, "2 ns/op")}},
		"B old 1 ok; B (2) old 1 ok":              {files: []string{`{"benchmarks": [` + repetition + "," + repetition + "]}"}},
		"old a (2) 1 unresolved; old a (2) (2) 1": {files: []string{`{"results": [{"command": "a", "times": [1]}, {"command": "a", "times": [1]}, {"command": "a (2)", "times": [1]}]}`}},
		"old a 0 failed":                          {files: []string{`{"results": [{"command": "a", "times": [1, 1, 1], "exit_codes": [0, 1, 1]}]}`}},
		"time of a run is missing":                {files: []string{`{"results": [{"command": "a", "times": [null]}]}`}},
		"old:1: a second report":                  {files: []string{`{"results": []}` + "\n" + `{"results": []}`}},
		"s :: t old 1 ok; u :: t old 1 ok": {files: []string{
			`{"tests": [{"name": "s :: t", "code": "PASS", "metrics": {"exec_time": 1}}, {"name": "u :: t", "code": "PASS", "metrics": {"exec_time": 9}}]}`,
		}},
		"B new 0 failed":                                  {files: []string{lines("A", 1, "1 ns/op"), lines("A", 1, "1 ns/op") + "--- FAIL: BenchmarkB\n"}},
		"A new 6 unresolved":                              {files: []string{lines("A", 2, "100 ns/op"), lines("A", 6, "103 ns/op")}},
		"A new 1 better":                                  {files: []string{exact + lines("A", 1, "-10 d"), lines("A", 1, "-20 d")}},
		"A new 1 unresolved":                              {files: []string{exact + lines("A", 4, "100 d") + lines("A", 1, "90 d"), lines("A", 1, "95 d")}},
		"A new 6 better. no mean":                         {files: []string{lines("A", 6, "5 ns/op"), lines("A", 6, "0 ns/op")}},
		"unresolved, undirected true":                     {files: []string{lines("A", 6, "5 hits"), lines("A", 6, "9 hits")}},
		"A new 6 better; B old 6 ok; B new 6 worse. same": {files: []string{lines("A", 6, "2 ns/op") + lines("B", 6, "2 ns/op"), lines("A", 6, "1 ns/op") + lines("B", 6, "4 ns/op")}},
		"A x 6 ok; A y 6 worse; A (none) 6 same. ": {
			Arrangement{Row: ".name", Column: "/f"}, []string{lines("A", 6, "1 ns/op") + lines("A/f=x", 6, "1 ns/op") + lines("A/f=y", 6, "2 ns/op")},
		},
	} {
		if got := describe(t, test.a, test.files...); !strings.Contains(got, want) {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
