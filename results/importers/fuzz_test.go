package importers

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"testing"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// fuzz checks that whatever a reader accepts gives finite samples, and can be
// compared with itself without being found better or worse.
func fuzz(f *testing.F, read func(io.Reader, *sheet) error, seeds ...string) {
	for _, seed := range seeds {
		if s := newSheet("seed"); read(bytes.NewReader([]byte(seed)), s) != nil || s.records == 0 {
			f.Fatalf("this seed is not read: %s", seed)
		}
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		sheets := newSheets([]string{"old", "new"})
		for _, s := range sheets {
			if read(bytes.NewReader(data), s) != nil || s.records == 0 {
				return
			}
		}
		sheets[0].describeOrigin()
		for _, b := range sheets[0].benchmarks() {
			for _, x := range b.Samples {
				if math.IsNaN(x) || math.IsInf(x, 0) {
					t.Fatalf("%s has the sample %v", b.Name, x)
				}
			}
		}
		rows, err := Arrangement{}.place(sheets)
		if err != nil {
			t.Fatal(err)
		}
		for _, table := range compare.New(tabulate(sheets, rows, stats.Plan{Margin: 0.02, Confidence: 0.95})).Tables {
			for _, row := range table.Rows {
				for _, m := range row.Metrics {
					if m.Change != nil && (m.Change.Verdict == stats.Better || m.Change.Verdict == stats.Worse) {
						t.Fatalf("%s is %s than itself in %s", table.Name, m.Change.Verdict, m.Unit)
					}
				}
			}
		}
	})
}

func FuzzGoText(f *testing.F) {
	fuzz(
		f,
		readGoText,
		"pkg: a\ndate: 2024-01-02\nUnit d assume=exact\n"+lines(
			"A/k=v-8",
			5,
			"12.5 ns/op 0 B/op 3 d",
		)+"pkg: b\n"+lines(
			"A/k=v-8",
			1,
			"1e3 MB/s",
		),
		"BenchmarkA-8 \tlog\n     100\t  12 ns/op\nBenchmarkA-8 \t--- FAIL: BenchmarkA-8\nxBenchmarkB\t1\t2 ns/op\nPASS\n",
	)
}

func FuzzHyperfine(f *testing.F) {
	fuzz(
		f,
		readHyperfine,
		`{"results": [{"command": "a", "times": [1, 2, 3, 4, 5], "exit_codes": [0, 0, null, 0, 0], "parameters": {"n": "1"}}]}`,
		`{"metadata": {"start_time": "2024-01-02T03:04:05Z"}, "results": [{"name": "a", "measurements": [{"time_wall_clock": {"value": 1, "unit": "second"}, "exit_code": 0}]}]}`,
	)
}

func FuzzGoogleBenchmark(f *testing.F) {
	fuzz(
		f,
		readGoogleBenchmark,
		`{"context": {"date": "2024-01-02 03:04:05", "num_cpus": 2, "caches": [{"level": 3, "size": 1024}]}, "benchmarks": [
		{"name": "B", "family_index": 0, "run_type": "iteration", "real_time": 1e3, "cpu_time": 2, "time_unit": "us", "bytes_per_second": NaN},
		{"name": "B_mean", "real_time": 1}, {"name": "C", "error_occurred": true, "error_message": "no"}]}`,
	)
}

func FuzzLit(f *testing.F) {
	fuzz(
		f,
		readLit,
		`{"tests": [{"name": "s :: a.test", "code": "PASS", "metrics": {"exec_time": 1.5, "size": 100, "score": 2}}, {"name": "s :: b", "code": "FAIL"}]}`,
	)
}

func FuzzPerfStat(f *testing.F) {
	fuzz(
		f,
		readPerfStat,
		"# started on Tue Jan  2 03:04:05 2024\n\n0.77,msec,task-clock,4.37%,768446,100.00,0.745,CPUs utilized\n<not counted>,,cycles:u,0,0.00,,\n",
		"1,5;msec;task-clock;15;100,00;;\n7;;cpu/event=1,umask=2/;15;100,00;;\n2,5;msec;task-clock;15;100,00;;\n8;;cpu/event=1,umask=2/;15;100,00;;\n",
	)
}

const storedRun = `# optbench results 1
# run {"id":"r","host":{"cpu":"X"},"plan":{"margin":0.02,"confidence":0.95}}
# workload {"name":"w","self_timed":true,"plan":{"margin":0.02,"confidence":0.95}}
# workload {"name":"w/m","parent":"w","unit":"x/s","plan":{"margin":0.02,"confidence":0.95}}
# cell {"workload":"w","variant":"c/a","baseline":"c/a","status":"ok"}
# cell {"workload":"w","variant":"c/b","baseline":"c/a",
#+ "status":"ok"}
# cell {"workload":"w/m","variant":"c/a"}
Benchmarkw/compiler=c/flags=a 1 100 text-B
# build {}
Benchmarkw/compiler=c/flags=a 1 1 sec/op
Benchmarkw/compiler=c/flags=b 1 2 sec/op
Benchmarkw/m/compiler=c/flags=a 1 3 x/s
# round {"workload":"w","n":1,"order":[1,0],"reported":1}
# end {}
`

func FuzzStored(f *testing.F) { fuzz(f, readStored, storedRun) }

// FuzzParse checks that a run can be reported, and that the text which Parse
// keeps of it reads the same again.
func FuzzParse(f *testing.F) {
	f.Add([]byte(storedRun))
	f.Fuzz(func(t *testing.T, data []byte) {
		run, text, err := results.Parse(data, "run")
		if err != nil {
			return
		}
		again, _, err := results.Parse(text, "again")
		if err != nil {
			t.Fatal(err)
		}
		outcome := func(run *results.Run) string {
			report := compare.New(run)
			text := fmt.Sprint(report.Count(results.OK), len(report.Geomeans))
			for _, r := range report.Rankings {
				text += fmt.Sprint(" ", r.Recommended, r.Equals())
			}
			return text
		}
		if first, second := outcome(run), outcome(again); first != second {
			t.Fatalf("%q became %q", first, second)
		}
	})
}
