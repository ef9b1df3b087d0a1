package importers

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/optbench/optbench/results"
)

func init() {
	register(&tool{
		name:    "hyperfine",
		formats: []*format{{evidence: byKey, recognise: hasKey("results"), read: readHyperfine}},
		remedy:  "run it with --style none --export-json /dev/stdout",
	})
}

// A hyperfineParameter is a string in version 1, and an object that holds one in version 2.
type hyperfineParameter string

func (p *hyperfineParameter) UnmarshalJSON(data []byte) error {
	var object struct{ Value json.RawMessage }
	if json.Unmarshal(data, &object) == nil && object.Value != nil {
		data = object.Value
	}
	var number json.Number
	if json.Unmarshal(data, &number) == nil {
		*p = hyperfineParameter(number)
		return nil
	}
	if json.Unmarshal(data, (*string)(p)) != nil {
		return fmt.Errorf("%.40s is not the value of a parameter", data)
	}
	return nil
}

type hyperfineResult struct {
	Command    string                        `json:"command"`
	Name       string                        `json:"name"`
	Parameters map[string]hyperfineParameter `json:"parameters"`
	// Version 1 has these. Its memory is the most of all runs so far, and its
	// CPU times are means, so neither is a sample.
	Times     []*float64 `json:"times"`
	ExitCodes []*float64 `json:"exit_codes"`
	// Version 2 has an object for each run.
	Measurements []map[string]json.RawMessage `json:"measurements"`
}

var hyperfineUnits = map[string]results.Unit{
	"time_wall_clock":      results.Time,
	"time_user":            results.UserTime,
	"time_system":          results.SysTime,
	"time_cpu":             results.CPUTime,
	"memory_peak_resident": results.PeakRSS,
	"cpu_cycles":           "cycles/op",
}

// readHyperfine reads --export-json of hyperfine 1.x and 2.
func readHyperfine(r io.Reader, s *sheet) error {
	export, err := readJSON[struct {
		Results  []hyperfineResult
		Metadata struct {
			Started  string `json:"start_time"`
			Platform struct{ Architecture string }
		}
	}](r)
	if err != nil {
		return err
	}
	s.commands = true
	s.origin.Started = parseDate(export.Metadata.Started)
	s.machine = export.Metadata.Platform.Architecture
	counts, names := map[string]int{}, results.Names{}
	for _, result := range export.Results {
		counts[result.title()]++
	}
	for _, result := range export.Results {
		name := result.title()
		repeated := counts[name] > 1
		for _, key := range slices.Sorted(maps.Keys(result.Parameters)) {
			if value := string(result.Parameters[key]); repeated || !strings.Contains(result.title(), value) {
				name = fmt.Sprintf("%s/%s=%s", name, key, value)
			}
		}
		if err := result.addTo(s, names.Unique(name)); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (h hyperfineResult) title() string { return strings.TrimSpace(cmp.Or(h.Name, h.Command)) }

func (h hyperfineResult) addTo(s *sheet, name string) error {
	if len(h.Times)+len(h.Measurements) == 0 || slices.Contains(h.Times, nil) {
		return errors.New("the time of a run is missing")
	}
	add := func(exitCode *float64, values []results.Value) error {
		switch {
		case exitCode == nil:
			s.fail(record(name), "killed by a signal")
		case *exitCode != 0:
			s.fail(record(name), fmt.Sprintf("exit status %v", *exitCode))
		default:
			return s.add(record(name, values...))
		}
		return nil
	}
	for i, seconds := range h.Times {
		code := new(0.0)
		if i < len(h.ExitCodes) {
			code = h.ExitCodes[i]
		}
		if err := add(code, []results.Value{{Unit: results.Time, Value: *seconds}}); err != nil {
			return err
		}
	}
	for _, run := range h.Measurements {
		code := new(0.0)
		var values []results.Value
		for _, key := range slices.Sorted(maps.Keys(run)) {
			var quantity struct {
				Value *float64
				Unit  string
			}
			switch {
			case key == "exit_code":
				if err := json.Unmarshal(run[key], &code); err != nil {
					return fmt.Errorf("the exit code %.40s is no number", run[key])
				}
			case json.Unmarshal(run[key], &quantity) != nil || quantity.Value == nil:
				if key == "time_wall_clock" {
					return errors.New("the time of a run is missing")
				}
			default:
				if !slices.Contains([]string{"", "second", "byte"}, quantity.Unit) {
					return fmt.Errorf("%s has the unknown unit %q", key, quantity.Unit)
				}
				unit := cmp.Or(hyperfineUnits[key], results.CounterUnit(strings.ReplaceAll(key, "_", "-")))
				values = append(values, results.Value{Unit: unit, Value: *quantity.Value})
			}
		}
		if err := add(code, values); err != nil {
			return err
		}
	}
	return nil
}
