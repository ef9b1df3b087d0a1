package importers

import (
	"reflect"
	"testing"

	"github.com/optbench/optbench/results"
)

func TestGoogleBenchmarkKeepsOnlyTimedRuns(t *testing.T) {
	got, err := GoogleBenchmarkRepetitions(Output{Stdout: `Running ./suite
{"benchmarks": [
  {"name": "a", "run_type": "iteration", "real_time": 2, "time_unit": "ms",
   "rate": NaN
  },
  {"name": "a", "run_type": "iteration", "real_time": 4, "time_unit": "ms"},
  {"name": "a_mean", "run_type": "aggregate", "real_time": 3, "time_unit": "ms"},
  {"name": "b", "error_occurred": true, "error_message": "no file", "real_time": 0, "time_unit": "ns"}
]}`})
	want := []Repetition{
		{
			Name:   "a",
			Values: []results.Value{{Unit: results.Time, Value: 0.002}},
		},
		{Name: "a", Values: []results.Value{{Unit: results.Time, Value: 0.004}}},
		{Name: "b", Error: "it reported an error: no file"},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}
