package importers

import (
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/optbench/optbench/internal/testenv"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// summaryOf gives each row of a file or a folder as "name: samples unit", or else the error.
func summaryOf(t *testing.T, path string, files map[string]string) string {
	t.Helper()
	t.Chdir(t.TempDir())
	testenv.Write(t, ".", files)
	run, err := Load([]string{path}, Arrangement{Row: ".fullname"}, stats.Plan{})
	if err != nil {
		return err.Error()
	}
	var rows []string
	for _, w := range run.Tables {
		cell := w.Cells[0]
		row := w.Name + ":"
		for _, unit := range slices.Sorted(maps.Keys(cell.Samples)) {
			row += fmt.Sprintf(" %.6g %s", cell.Samples[unit], unit)
		}
		for _, note := range cell.Notes {
			if note.Kind != results.OneExecution {
				row += fmt.Sprintf(" (%s: %s)", note.Kind, note.Text)
			}
		}
		rows = append(rows, strings.TrimSpace(row+" "+cell.Reason))
	}
	if run.CutShort != nil {
		rows = append(rows, "cut short")
	}
	return strings.Join(rows, "; ")
}

// checkFiles takes pairs of a file's text and its summary.
func checkFiles(t *testing.T, tests [][2]string) {
	t.Helper()
	for _, test := range tests {
		for _, ending := range []string{"\n", "\r\n"} {
			text := strings.ReplaceAll(test[0], "\n", ending)
			if got := summaryOf(t, "f", map[string]string{"f": text}); got != test[1] {
				t.Errorf("%.1500s\ngot  %s\nwant %s", text, got, test[1])
			}
		}
	}
}

var (
	catchRuleLine = strings.Repeat("-", 79) + "\n"
	longLog       = strings.Repeat("[ 12%] Building CXX object one/of/many.o\n", 5000)
)

const (
	catchStart  = "app is a Catch2 v3.5.0 host application.\n\n"
	catchPassed = "\n=====\nAll tests passed (1 assertion in 1 test case)\n"
)

// catchCase gives the lines above a table.
func catchCase(names string) string {
	return catchRuleLine + names + "\n" + catchRuleLine + "a.cpp:3\n" + strings.Repeat(".", 79) + "\n\n" +
		"benchmark name                       samples       iterations    est run time\n" +
		"                                     mean          low mean      high mean\n" +
		"                                     std dev       low std dev   high std dev\n" + catchRuleLine
}

// catchRow gives the rest of a row after its padded name, and a log that the benchmark printed.
func catchRow(name, log, mean string) string {
	return fmt.Sprintf("%-37s%s%13d %13d %13s \n%37s%13s %13s %13s \n%37s%13s %13s %13s \n%79s\n",
		name, log, 100, 7, "5.5 s", "", mean, "1 ns", "2 m", "", "3 us", "2 us", "4 us", "")
}

func TestCatch2sConsoleGivesOneSampleForEachExecution(t *testing.T) {
	run := func(rows string) string { return catchStart + catchCase("T") + rows + catchPassed }
	quick := strings.Replace(
		catchCase("T"),
		"samples       iterations    est run time",
		"     samples    iterations          mean",
		1,
	)
	quickRow := func(name, rest string) string { return fmt.Sprintf("%-37s%13d %13d %s\n", name, 100, 7, rest) }
	failedCheck := catchStart + catchCase("T") + catchRow("a", "", "1 s") + "\na.cpp:9: FAILED:\n  CHECK( x )\n"
	checkFiles(t, [][2]string{
		{run(catchRow("a", "", "900 us")) + run(catchRow("a", "", "1.1 ms")), "T/a: [0.0009 0.0011] sec/op"},
		{run(catchRow("a", "", "1.5 m") + catchRow("a", "", "2,5 s")), "T/a: [90] sec/op; T/a (2): [2.5] sec/op"},
		{longLog + run("\x1b[0m"+catchRow("size 10 20", "", "1 s")), "T/size 10 20: [1] sec/op"},
		{
			run("a name that is too long for its\nmany_more_characters_than_fit_into-\n" + catchRow("_it", "", "1 s")),
			"T/a name that is too long for its many_more_characters_than_fit_into_it: [1] sec/op",
		},
		{
			catchStart + catchCase("Scenario: s\n      Given: x\n  y\n  z") + catchRow("a", "", "1 s") + catchPassed,
			"Scenario: s/Given: x/y/z/a: [1] sec/op",
		},
		{
			run(catchRow("a", "hello\nworld\n", "1 s") + catchRow("b", "no end", "2 s")),
			"T/a: [1] sec/op; T/b: [2] sec/op",
		},
		{run("log\n\n" + catchRow("a", "\nhello\n", "1 s")), "T/a: [1] sec/op"},
		{
			run(catchRow("a", "\n\n", "1 s")),
			"f:15: the program's own output has parted these figures from their name; use -r xml",
		},
		{
			catchStart + quick + quickRow("a", "log\n   1 s") + quickRow("b", "      2 s") + catchPassed,
			"T/a: Catch2 began it, and gave no mean; T/b: [2] sec/op",
		},
		{catchStart + quick + quickRow("a", "log\n 3 ms\n   39.5274 ms ") + catchPassed, "T/a: [0.0395274] sec/op"},
		{run(fmt.Sprintf("%-37sBenchmark failed (no file) \n", "a")), "T/a: it failed: no file"},
		{failedCheck + "test cases: 1 | 1 failed\n", "T/a: its test case failed"},
		{failedCheck + "test cases: 1 | 1 failed as expected\n", "T/a: [1] sec/op"},
		{
			catchStart + catchCase("T") + catchRow("a", "", "1 s")[:80],
			"T/a: Catch2 began it, and gave no mean; cut short",
		},
		{run(catchRow("a", "", "nan ns")), `f:14: the mean of T/a, "nan ns", is not a time`},
		{
			run(catchRow("a", "", "1 s")) + strings.Replace(run(catchRow("a", "", "2 s")), "app", "other", 1),
			"T/a (app): [1] sec/op; T/a (other): [2] sec/op",
		},
	})
}

func catchXML(root, body string) string {
	return fmt.Sprintf(
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<%s name=\"app\">\n<TestCase name=\"T\">\n%s\n</TestCase>\n</%[1]s>\n",
		root,
		body,
	)
}

func catchResult(mean string) string {
	return `<BenchmarkResults name="a&lt;b" samples="100"><mean value="` + mean +
		`" lowerBound="1"/><standardDeviation value="7"/></BenchmarkResults>`
}

func TestCatch2sXMLGivesOneSampleForEachExecution(t *testing.T) {
	const v2, v3 = "Catch", "Catch2TestRun"
	whole := catchXML(v3, catchResult("1e+09"))
	checkFiles(t, [][2]string{
		{catchXML(v2, catchResult("2e9")) + whole, "T/a<b: [1 2] sec/op"},
		{
			catchXML(v3, `<Section name="s">`+catchResult("1e9")+"</Section>"+catchResult("2e9")+catchResult("3e9")),
			"T/s/a<b: [1] sec/op; T/a<b: [2] sec/op; T/a<b (2): [3] sec/op",
		},
		{catchXML(v3, catchResult("1e9")+`<OverallResult success="false"/>`), "T/a<b: its test case failed"},
		{catchXML(v2, `<BenchmarkResults name="a"><failed message="no"/></BenchmarkResults>`), "T/a: it failed: no"},
		{
			whole + strings.Split(whole, "lowerBound")[0],
			"T/a<b: [1] sec/op (failed-runs: Catch2 began it, and gave no mean); cut short",
		},
		{catchXML(v3, "this & that\n"+catchResult("1e9")), "T/a<b: [1] sec/op"},
		{
			catchXML(v3, "1 < 2\n"+catchResult("1e9")),
			"f:4: this is not XML; if the program prints amid the report, have Catch2 write that with -o",
		},
		{catchXML(v3, catchResult("n/a")), `f:4: the mean of T/a<b, "n/a ns", is not a time`},
		{"<?xml version=\"1.0\"?>\n<testsuite>\nBenchmarkA 1 1 ns/op\n</testsuite>", "f:1: " + ErrNoResults.Error()},
	})
}

const criterionLog = `     Running benches/b.rs (target/release/deps/b-0123)
Benchmarking short: Warming up for 3.0000 s
short                   time:   [1.0000 µs 900.00 µs 1.1000 ms]
                        change: [-1.0% +2.0% +3.0%] (p = 0.20 > 0.05)
a group/with a long name/10
                        time:   [1.0000 ms 1.1000 ms 1.2000 ms]
                        thrpt:  [1.0 MiB/s 2.0 MiB/s 3.0 MiB/s]
                 change:
                        time:   [−1.0% +2.0% +3.0%] (p = 0.20 > 0.05)
`

func TestCriterionsConsoleGivesOneSampleForEachExecution(t *testing.T) {
	const first = "Benchmarking a: Warming up for 3.0000 s\n"
	checkFiles(t, [][2]string{
		{
			longLog + criterionLog + criterionLog,
			"short: [0.0009 0.0009] sec/op; a group/with a long name/10: [0.0011 0.0011] sec/op",
		},
		{"Benchmarking a\r\x1b[2K\x1b[32ma\x1b[39m   time:   [\x1b[2m1 ps\x1b[22m 2 ps 3 ps]\n", "a: [2e-12] sec/op"},
		{first + "no enda      time:   [1 s 2 s 3 s]\n", "a: [2] sec/op"},
		{"a      time:   [10 cycles 20 cycles 30 cycles]\n", "a: [20] cycles/op"},
		{
			"b time:   [1 s 2 s 3 s]\n" + first + "thread 'main' panicked\n",
			"b: [2] sec/op; a: criterion began it, and gave no time; cut short",
		},
		{"b time:   [1 s 2 s 3 s]\nc time:   [1 s 2", `f:2: "c time:   [1 s 2" lacks a time between two bounds`},
		{
			"  Running benches/x.rs (x)\na time:   [1 s 2 s 3 s]\n  Running benches/y.rs (y)\na time:   [1 s 3 s 3 s]\n",
			"a (benches/x.rs): [2] sec/op; a (benches/y.rs): [3] sec/op",
		},
	})
}

// criterionFiles gives a benchmark's files in criterion's folder. Its runs take 1 and 2 iterations.
func criterionFiles(home, directory string, first, second float64) map[string]string {
	at := filepath.Join(home, directory)
	id := fmt.Sprintf(`{"title": %q, "directory_name": %q}`, strings.ReplaceAll(directory, "_", "<"), directory)
	return map[string]string{
		at + "/new/benchmark.json": id,
		at + "/new/sample.json": fmt.Sprintf(
			`{"sampling_mode":"Linear","iters":[1.0,2.0],"times":[%g,%g]}`,
			first,
			second,
		),
		at + "/new/raw.csv":         "group,function,value\ng,f,5,12,100.00,ns,1\n",
		at + "/base/benchmark.json": id,
		at + "/base/sample.json":    `{"iters":[1.0],"times":[7e9]}`,
	}
}

func TestCriterionsFolderIsOneExecution(t *testing.T) {
	files := map[string]string{}
	for _, more := range []map[string]string{
		criterionFiles("runs/1", "g/f_u8/5", 1e9, 7e9), criterionFiles("runs/1", "stale", 1e9, 2e9),
		criterionFiles("runs/2", "g/f_u8/5", 2e9, 4e9), criterionFiles("runs/2", "stale", 1e9, 2e9),
		criterionFiles("runs/2", "twin", 1e9, 2e9),
	} {
		maps.Copy(files, more)
	}
	files["target/criterion/g/old/new/sample.json"] = "[[1.0,2.0],[1e9,7e9]]"
	for path, want := range map[string]string{
		"target":                        "g/old: [3] sec/op",
		"runs":                          "g/f<u8/5: [2 3] sec/op; stale: [1] sec/op; twin: [1] sec/op",
		"runs/1/g":                      "g/f<u8/5: [3] sec/op",
		"runs/1/stale/base/sample.json": "stale: [7] sec/op",
	} {
		if got := summaryOf(t, path, files); got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
	files["runs/notes.txt"] = ""
	testenv.Write(t, ".", files)
	var names []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if name, isRun := strings.CutPrefix(name, "runs/"); isRun {
			names = append(names, name)
		}
	}
	if got := Executions("runs", names); !slices.Equal(got, []string{"1", "2", "notes.txt"}) {
		t.Errorf("the executions are %q", got)
	}
	checkFiles(t, [][2]string{
		{`{"sampling_mode":"Flat","iters":[2.0,2.0],"times":[2e9,6e9]}`, "benchmark: [2] sec/op"},
		{`[[1.0,2.0],[1e9,7e9]]`, "f:1: " + ErrNoResults.Error()},
		{`{"results": [{"command": "a", "times": [` + strings.Repeat(" ", headSize) + `1]}]}`, "a: [1] sec/op"},
		{
			`{"iters":[1.0,2.0],"times":[1.0]}`,
			"f: each of criterion's samples needs a count of iterations and a time, both above 0",
		},
	})
}

func TestAFolderPoolsExecutionsButNotCopiesOrFormats(t *testing.T) {
	one, two := catchXML("Catch", catchResult("1e9")), catchXML("Catch", catchResult("2e9"))
	files := map[string]string{
		"d/1":         one,
		"d/2":         two,
		"d/copy":      two,
		"d/README.md": criterionLog,
		"d/.git/x":    criterionLog,
		"d/z":         "hi",
	}
	if got := summaryOf(t, "d", files); got != "T/a<b: [1 2] sec/op" {
		t.Errorf("got %s", got)
	}
	files["d/log"] = catchStart + catchCase("T") + catchRow("a<b", "", "1 s")
	if got := summaryOf(t, "d", files); !strings.HasPrefix(got, "d/log is in another format") {
		t.Errorf("got %s", got)
	}
}

const (
	nanobenchHead = "\n|  ns/op |  op/s |  err% |  total | benchmark\n|---:|---:|---:|---:|:---\n"
	nanobenchJSON = `{
"results": [{"title": "t", "name": "a", "unit": "op", "batch": 4, "complexityN": -1, "median(elapsed)": 8,
"median(instructions)": 40, "median(cpucycles)": 0, "measurements": [{"elapsed": 7}, {"elapsed": 8}, {"elapsed": 30}]}]
}`
)

func TestNanobenchGivesOneSampleForEachExecution(t *testing.T) {
	const (
		a       = "| 2,000,000,000.00 | 0.50 | 1.0% | 9.00 | `a`\n"
		warning = "Warning, results might be unstable:\n"
	)
	checkFiles(t, [][2]string{
		{nanobenchJSON + nanobenchJSON, "t/a: [10 10] instructions/op [2 2] sec/op"},
		{nanobenchHead + a + a + nanobenchHead + a + a + nanobenchHead + a, "a: [2 2 2] sec/op; a (2): [2 2] sec/op"},
		{
			warning + nanobenchHead + a + nanobenchHead + a + warning + nanobenchHead + a,
			"a: [2 2] sec/op; a (2): [2] sec/op",
		},
		// Two decimals of 0.025 would be 20% off.
		{
			"| relative | complexityN | ns/byte | byte/s | err% | ins/byte | total | x | y\n" +
				"| 100.0% | 1,024 | 0.03 | 40,000,000,000.00 | 9.0% | 1.50 | 0.01 | :wavy_dash: `b``|` (Unstable with ~1.0 iters)\n",
			"x | y/b`|/1024 (per byte): [1.5] instructions/op [2.5e-11] sec/op",
		},
		{
			strings.Replace(nanobenchHead, "ns/op", "ms/op", 1) + "| 1,500.00 | 0.67 | 1.0% | 9.00 | `a`\n",
			"a: [1.5] sec/op",
		},
		{
			nanobenchHead + "| - | - | - | - | :boom: `a` (iterations overflow)\n",
			"a: nanobench reports: iterations overflow",
		},
		{nanobenchHead + a + "| coefficient | err% | complexity\n| 1e-9 | 4.2% | O(n)\n", "a: [2] sec/op"},
		{
			nanobenchHead + "| 1,5 | 1.00 | 1.0% | 9.00 | `a`\n",
			`f:4: the ns/op of a, "1,5", is not a number as nanobench prints it`,
		},
	})
}

func TestGoTextInAnyUnitIsConverted(t *testing.T) {
	checkFiles(t, [][2]string{
		{
			lines(
				"A",
				1,
				"900 us/op",
			) + lines(
				"A",
				1,
				"1.1 ms/op",
			) + lines(
				"A",
				1,
				"2 s/op",
			) + lines(
				"A",
				1,
				"3 \u00b5s/op",
			) +
				lines(
					"A",
					1,
					"0 ns/op",
				) + lines(
				"A",
				1,
				"1 min/op",
			),
			"A: [0 3e-06 0.0009 0.0011 2 60] sec/op",
		},
		{
			lines("A", 1, "2 ops/ms 1 KiB/s 5 p99-ms 4 latency-min"),
			"A: [1024] B/s [4] latency-min [2000] ops/s [0.005] p99-sec",
		},
		{lines("A", 1, "7 ms/op 1e9 ns/op"), "A: [7] ms/op [1] sec/op"},
		{longLog + lines("A", 1, "1 s/op"), "A: [1] sec/op"},
	})
}

func TestIgnoredKeysDoNotKeepBenchmarksApart(t *testing.T) {
	old, renamed := "pkg: a\n"+lines("A-8", 6, "1 ns/op"), "pkg: b\n"+lines("A-4", 6, "2 ns/op")
	for ignore, want := range map[string]string{
		"pkg":             "A-8 old 6 ok; A-4 new 6 ok",
		"/gomaxprocs":     "A (a) old 6 ok; A (b) new 6 ok",
		"pkg,/gomaxprocs": "A old 6 ok; A new 6 worse",
		"(":               "--ignore: ",
	} {
		if got := describe(t, Arrangement{Ignore: ignore}, old, renamed); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s, want %s", ignore, got, want)
		}
	}
}

func TestPerfsEstimatesAreLeftOutAndItsClocksConverted(t *testing.T) {
	const object = `{"counter-value" : "1.5", "unit" : "msec", "event" : "task-clock", "event-runtime" : 1500000, "pcnt-running" : 100.00}` + "\n"
	checkFiles(t, [][2]string{
		{
			"900,,cpu_atom/cycles/u,9,0.90,,\n500,,cpu_core/cycles/u,991,99.10,,\n",
			"perf-stat: [500] cpu_core-cycles-u/op (partly-counted: cpu_atom/cycles/u)",
		},
		{"900,,cycles,9,50.00,,\n", "perf-stat: no event was counted for 99% of the run"},
		{"1500000,,task-clock:u,1500000,100.00,,\n", "perf-stat: [0.0015] cpu-sec/op"},
		{"1.5,,task-clock,1500000,100.00,,\n", "perf-stat: [0.0015] cpu-sec/op"},
		{object + `{"metric-value" : 1}` + "\n" + object, "perf-stat: [0.0015 0.0015] cpu-sec/op"},
		{strings.Replace(object, "{", `{"cpu" : "0", `, 1), "f:1: this count is not of a whole run; " + wholeRunsOnly},
	})
}

func TestHyperfinesParametersAreReadInBothVersions(t *testing.T) {
	const export = `{"results": [{"command": "a", "times": [1], "parameters": {"n": %s}}]}`
	checkFiles(t, [][2]string{
		{fmt.Sprintf(export, `"x"`), "a/n=x: [1] sec/op"},
		{fmt.Sprintf(export, `{"value": "1.50"}`), "a/n=1.50: [1] sec/op"},
	})
}

func TestAnExecutionGivesOneReadingForEachBenchmark(t *testing.T) {
	for _, test := range []struct {
		harness      Harness
		stdout, want string
	}{
		{"go-test", lines("A-8", 2, "1 s/op 5 B/op") + lines("A-8", 1, "9 s/op") + lines("B/n-1-8", 1, "3 x/s"), "[{A {sec/op 1} false} {B/n-1 {x/s 3} true}]"},
		{"go-test", lines("A", 1, "1 s/op") + lines("A-2", 1, "2 s/op"), "[{A {sec/op 1} false} {A-2 {sec/op 2} false}]"},
		{"go-test", "pkg: p\n" + lines("A", 1, "1 s/op") + "pkg: q\n" + lines("A", 1, "2 s/op"), "[{p/A {sec/op 1} false} {q/A {sec/op 2} false}]"},
		{"go-test", lines("A", 1, "1 s/op") + "--- FAIL: BenchmarkB\n", "B: go test reports FAIL"},
		{"go-test", "PASS\n", "it reported no benchmark of go-test; run the test binary with -test.bench=."},
		{"go-test", lines("A", 1, "1 hits"), "A has no time, and nothing says which way is good for hits; read it with a pattern"},
		{"criterion", "Testing a\nSuccess\n", "it reported no benchmark of criterion; run it with --bench, without which criterion only tests"},
		{"criterion", "a time:   [1 s 2 s 3 s]", "[{a {sec/op 2} false}]"},
		{"nanobench", nanobenchJSON + nanobenchJSON, "[{t/a {sec/op 2} false} {t/a (2) {sec/op 2} false}]"},
		{"catch2", catchXML("Catch", `<BenchmarkResults name="a"><failed message="no"/></BenchmarkResults>`), "T/a: it failed: no"},
		{"catch2", lines("A", 1, "1 s/op"), "it reported no benchmark of catch2; " + tools["catch2"].remedy},
		{GoogleBenchmark, `{"benchmarks": [{"name": "B_median", "run_name": "B", "run_type": "aggregate", "aggregate_name": "median", "real_time": 2, "time_unit": "s"}]}`, "[{B {sec/op 2} false}]"},
	} {
		readings, err := test.harness.Read(Output{Stdout: test.stdout, Report: filepath.Join(t.TempDir(), "none")})
		got := fmt.Sprint(readings)
		if err != nil {
			got = err.Error()
		}
		if got != test.want {
			t.Errorf("%s\ngot  %s\nwant %s", test.stdout, got, test.want)
		}
	}
}

func FuzzHarnesses(f *testing.F) {
	read := func(r io.Reader, s *sheet) error {
		text, _ := io.ReadAll(r)
		return s.readFrom(strings.NewReader(string(text)), text, formats)
	}
	fuzz(f, read,
		catchStart+catchCase("T\n  s")+catchRow("a", "log\n", "1 s")+catchPassed,
		catchXML("Catch", catchResult("1")),
		criterionLog,
		`{"iters":[1.0,2.0],"times":[1.0,3.0]}`,
		nanobenchJSON,
		nanobenchHead+"| 2.00 | 0.50 | 1.0% | 9.00 | `a`\n",
		`{"counter-value" : "1.5", "unit" : "msec", "event" : "task-clock", "pcnt-running" : 100.00}`,
	)
}
