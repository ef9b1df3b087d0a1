package importers

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/optbench/optbench/internal/testenv"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// samplesOf gives each cell of a file as "name samples notes", or else the error.
func samplesOf(t *testing.T, text string) string {
	t.Chdir(t.TempDir())
	testenv.Write(t, ".", map[string]string{"f": text})
	run, err := Load([]string{"f"}, Arrangement{}, stats.Plan{})
	if err != nil {
		return err.Error()
	}
	var cells []string
	for _, w := range run.Tables {
		c := w.Cells[0]
		text := fmt.Sprintf("%s %v %s", w.Name, c.Samples, c.Reason)
		for _, n := range c.Notes {
			text += fmt.Sprintf("failed runs left out: %d (%s)", n.Count, n.Text)
		}
		cells = append(cells, strings.TrimSpace(text))
	}
	return strings.Join(cells, "; ")
}

func TestGoResultsThatLogsSplitAreJoinedOrNamed(t *testing.T) {
	const (
		name, rest = "BenchmarkA-8   \t", "     100\t         2 x\n"
		whole      = name + "     100\t         1 x\n"
		lost       = "A-8 map[x:[1]] failed runs left out: 1 (its line of results is cut short, or mixed with a log)"
	)
	for _, test := range [][2]string{
		{whole + name + "2024/01/02 hello\nkey: value\n" + rest, "A-8 map[x:[1 2]]"},
		{whole + name + "3 files\r\n" + strings.Replace(rest, "\n", "\r\n", 1), "A-8 map[x:[1 2]]"},
		{whole + name + "no end of line" + rest, "A-8 map[x:[1 2]]"},
		{whole + name + strings.Repeat("long ", 30_000) + "\n" + rest, "A-8 map[x:[1 2]]"},
		{whole + "Benchmarking is fun\n" + rest + "# " + whole, "A-8 map[x:[1]]"},
		{whole + name + "panic: oh\nFAIL\tp\t1s\n" + rest, lost},
		{whole + name, lost},
		{"hello" + whole + whole, lost},
		{"pkg: p\n" + whole + name + "--- FAIL: BenchmarkA-8\n", "A-8 map[x:[1]] failed runs left out: 1 (go test reports FAIL)"},
		{name + "100\tabc x\n", "f:1: parsing measurement: invalid syntax"},
		{name + "log\nlog\n" + rest + "BenchmarkB 1 2\n", "f:4: missing units"},
	} {
		if got := samplesOf(t, test[0]); got != test[1] {
			t.Errorf("%.200q\ngot  %s\nwant %s", test[0], got, test[1])
		}
	}
}

func TestAPerfEventListedTwiceIsOneSample(t *testing.T) {
	const heading = "# started on Tue Jan  2 03:04:05 2024\n\n"
	counts := func(events string) (text string) {
		for i, event := range events {
			if event == '|' {
				text += heading
			} else {
				text += fmt.Sprintf("%d,,%c,100,100.00,,\n", i, event)
			}
		}
		return text
	}
	for events, want := range map[string]string{
		"|aa|aa":   "a/op:[1 4]",
		"aba":      "a/op:[0] b/op:[1]",
		"abaaba":   "a/op:[0 3] b/op:[1 4]",
		"ababa":    "a/op:[0 2 4] b/op:[1 3]",
		"aaa":      "a/op:[0 1 2]",
		"ababacac": "a/op:[0 2 4 6] b/op:[1 3] c/op:[5 7]",
	} {
		if got := samplesOf(t, counts(events)); got != "perf-stat map["+want+"]" {
			t.Errorf("%s: got %s, want %s", events, got, want)
		}
	}
}

func TestFormatsAreNotMistakenForOthers(t *testing.T) {
	for text, want := range map[string]string{
		`{"benchmarks": [{"name": "B", "real_time": 2, "time_unit": "s", "results": 5}]}`:             "B map[sec/op:[2]]",
		`{"tests": [{"name": "s :: a.test:BM_x/8", "code": "PASS", "metrics": {"exec_time": 1500}}]}`: "a.test:BM_x/8 map[cpu-time/op:[1500]]",
		"# optbench results 1\n# run {\"id\":1}\n# end {}\n":                                          "f:2: damaged run record",
	} {
		if got := samplesOf(t, text); !strings.HasPrefix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestFilesAsPeopleSaveThemGiveTheSameSamples(t *testing.T) {
	const (
		perf    = "# started on Tue Jan  2 03:04:05 2024\n1.5,msec,task-clock,15,100.00,,\n"
		goText  = "cpu: A B\nBenchmarkA 1 1 x\ncpu: A B\nBenchmarkA 1 2 x\n"
		lit     = `{"tests": [{"name": "t", "code": "PASS", "metrics": {"exec_time": 2, "score": null}}]}`
		version = `{"results": [{"command": "a", "times": [1], "exit_codes": [0]}]}`
	)
	for _, test := range [][3]string{
		{perf, "\n", "\r"}, {goText, "\n", "\r"}, {storedRun, "\n", "\r"},
		{perf, ",", ", "}, {perf, "1.5,msec,task-clock,15,100.00", `"1.5E+00","msec","task-clock","15","100.00"`},
		{goText, "x\ncpu: A B", "x\ncpu: A\u00a0B "},
		{lit, "2", `"2"`}, {lit, "null", "NaN"}, {version, "[0]", "[0.0]"},
	} {
		want := samplesOf(t, test[0])
		if got := samplesOf(
			t,
			strings.ReplaceAll(test[0], test[1], test[2]),
		); got != want ||
			!strings.Contains(want, "map[") {
			t.Errorf("with %q: got %s, want %s", test[2], got, want)
		}
	}
}

func TestASampleThatIsNoNumberIsAnError(t *testing.T) {
	for text, want := range map[string]string{
		"1,,a,15,100.00,,\n#VALUE!,,a,15,100.00,,\n":                                               `f:2: "#VALUE!,,a`,
		`{"tests": [{"name": "t", "code": "PASS", "metrics": {"exec_time": "n/a", "size": 1}}]}`:   `f: t: its exec_time, "n/a", is no number`,
		`{"results": [{"command": "a", "measurements": [{"time_wall_clock": {"value": "n/a"}}]}]}`: "f: a: the time of a run is missing",
	} {
		if got := samplesOf(t, text); !strings.HasPrefix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestFilesOverTheLimitAreRefusedUnread(t *testing.T) {
	t.Chdir(t.TempDir())
	testenv.Write(t, ".", map[string]string{"large": storedRun})
	if err := os.Truncate("large", results.MaxFileSize+1); err != nil {
		t.Fatal(err)
	}
	_, errForeign := Read("large")
	_, _, errStored := results.Load("large")
	for _, err := range []error{errForeign, errStored} {
		if err == nil || !strings.HasPrefix(err.Error(), "large: larger than 512 MiB") {
			t.Errorf("got %v", err)
		}
	}
}
