package importers

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"
)

func TestGoogleBenchmarkKeepsOnlyTimedRuns(t *testing.T) {
	got, err := GoogleBenchmark([]byte(`Running ./suite
{"benchmarks": [
  {"name": "a", "run_type": "iteration", "real_time": 2, "time_unit": "ms",
   "rate": NaN
  },
  {"name": "a", "run_type": "iteration", "real_time": 4, "time_unit": "ms"},
  {"name": "a_mean", "run_type": "aggregate", "real_time": 3, "time_unit": "ms"},
  {"name": "b", "error_occurred": true, "error_message": "no file", "real_time": 0, "time_unit": "ns"}
]}`))
	want := []Timing{{Name: "a", Seconds: []float64{0.002, 0.004}}, {Name: "b", Error: "it reported an error: no file"}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestGoogleBenchmarkReadsOtherProjectsFiles(t *testing.T) {
	root := os.Getenv("OPTBENCH_EXTERNAL_DATA")
	if root == "" {
		t.Skip("OPTBENCH_EXTERNAL_DATA is not set")
	}
	for _, name := range []string{"bencher/gbench_non_finite.json", "bencher/gbench_v1_5.json", "google-benchmark/test1_run1.json"} {
		text, err := os.ReadFile(filepath.Join(root, name))
		if err != nil {
			t.Fatal(err)
		}
		if timings, err := GoogleBenchmark(text); err != nil || len(timings[0].Seconds) == 0 {
			t.Errorf("%s: %+v, %v", name, timings, err)
		}
	}
}
