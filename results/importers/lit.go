package importers

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/results"
)

func init() {
	register(&tool{
		name:    "lit",
		formats: []*format{{evidence: byKey, recognise: hasKey("tests|__version__"), read: readLit}},
		remedy:  "run it with -o /dev/stdout",
	})
}

// litUnits gives the metrics of LLVM's test-suite.
var litUnits = map[string]results.Unit{
	"exec_time": results.Time, "compile_time": results.BuildTime, "link_time": results.LinkTime,
	"size": results.FileSize, "size..text": results.TextSize, "score": "score",
}

// microTime is the exec_time of one benchmark within a test. The test-suite copies
// it from Google Benchmark's CPU time, and drops the unit, which is seldom seconds.
const microTime results.Unit = "cpu-time/op"

// readLit reads `lit -o`. A test's "elapsed" includes lit's own work, so it is no sample.
func readLit(r io.Reader, s *sheet) error {
	text, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	report, err := decodeJSON[struct {
		Tests []struct {
			Name, Code string
			Metrics    map[string]json.RawMessage
		}
	}](withoutNonFinite(text))
	if err != nil {
		return err
	}
	s.describe("score", "better", "higher")
	suites := map[string]bool{}
	for i, test := range report.Tests {
		report.Tests[i].Name = strings.Join(strings.Fields(test.Name), " ")
		suite, _, _ := strings.Cut(report.Tests[i].Name, " :: ")
		suites[suite] = true
	}
	for _, test := range report.Tests {
		_, name, inSuite := strings.Cut(test.Name, " :: ")
		if !inSuite || len(suites) > 1 {
			name = test.Name
		}
		if slices.Contains([]string{"UNSUPPORTED", "SKIPPED", "EXCLUDED", "XFAIL"}, test.Code) {
			continue
		} else if test.Code != "PASS" && test.Code != "FLAKYPASS" {
			s.fail(record(name), "lit reports "+test.Code)
			continue
		}
		var values []results.Value
		for _, key := range slices.Sorted(maps.Keys(test.Metrics)) {
			unit, known := litUnits[key]
			if !known || string(test.Metrics[key]) == "null" {
				continue
			} else if unit == results.Time && strings.Contains(name, ".test:") {
				unit = microTime
			}
			x, err := strconv.ParseFloat(strings.Trim(string(test.Metrics[key]), `"`), 64)
			if err != nil {
				return fmt.Errorf("%s: its %s, %.40s, is no number", name, key, test.Metrics[key])
			}
			values = append(values, results.Value{Unit: unit, Value: x})
		}
		if err := s.add(record(name, values...)); err != nil {
			return err
		}
	}
	return nil
}
