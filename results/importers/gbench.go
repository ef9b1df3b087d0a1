package importers

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/optbench/optbench/results"
)

// GoogleBenchmark is the one harness that can be told to run a single benchmark, and that counts its iterations.
const GoogleBenchmark Harness = "google-benchmark"

func init() {
	register(&tool{
		name:    GoogleBenchmark,
		formats: []*format{{evidence: byKey, recognise: hasKey("benchmarks|context"), read: readGoogleBenchmark}},
		remedy:  "leave --benchmark_out to optbench",
		env: func(report string) []string {
			return []string{"BENCHMARK_OUT=" + report, "BENCHMARK_OUT_FORMAT=json"}
		},
		check: checkGoogleBenchmark,
	})
}

// A Repetition is one run of a benchmark. Its first value is the real time.
type Repetition struct {
	Name   string
	Values []results.Value
	// Error, unless empty, says why it has no values.
	Error string
	// Aggregate marks the median, or else the mean, of a benchmark that reports nothing else.
	Aggregate bool
	// Iterations counts those of all its Threads together. It is 0 for an aggregate.
	Iterations float64
	Threads    int
}

// nonFinite matches the bare words that the library, and Python, write for a
// number with no value, which are not JSON.
var nonFinite = regexp.MustCompile(`(": ?)-?(NaN|Infinity|nan|inf)(\s*[,}])`)

func withoutNonFinite(text []byte) []byte { return nonFinite.ReplaceAll(text, []byte("${1}null$3")) }

var gbenchUnits = map[string]float64{"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1}

// GoogleBenchmarkRepetitions gives the runs that Google Benchmark reported in one execution.
func GoogleBenchmarkRepetitions(o Output) ([]Repetition, error) {
	if err := checkGoogleBenchmark(o); err != nil {
		return nil, err
	}
	text, err := os.ReadFile(o.Report)
	if err != nil {
		text = []byte(o.Stdout)
	}
	repetitions, _, err := decodeGoogleBenchmark(text)
	return repetitions, err
}

var suiteStart = regexp.MustCompile(`(?m)^Run on \(\d+ X `)

// checkGoogleBenchmark looks for what the library says on stderr, and not in its report.
func checkGoogleBenchmark(o Output) error {
	if strings.Contains(o.Stderr, "Failed to match any benchmarks against regex") {
		return errNoneChosen
	}
	if len(suiteStart.FindAllStringIndex(o.Stderr, 2)) > 1 {
		return errors.New("the command runs several suites, whose reports would replace each other; " +
			"give each its own name under run")
	}
	return nil
}

// gbenchContext is what a report says of its making. The commit and compiler
// are there if --benchmark_context gave them.
type gbenchContext struct {
	Date, Commit, Compiler string
	CPUs                   int `json:"num_cpus"`
	Caches                 []struct{ Level, Size int }
}

// machine stands in for the CPU's model, which the report lacks. The clock rate
// would not do: it is that of the moment.
func (c gbenchContext) machine() string {
	var facts []string
	if c.CPUs > 0 {
		facts = append(facts, fmt.Sprint("CPUs: ", c.CPUs))
	}
	if n := len(c.Caches); n > 0 {
		facts = append(facts, fmt.Sprintf("L%d cache: %d KiB", c.Caches[n-1].Level, c.Caches[n-1].Size>>10))
	}
	return strings.Join(facts, ", ")
}

func decodeGoogleBenchmark(text []byte) (_ []Repetition, context gbenchContext, _ error) {
	report, err := decodeJSON[struct {
		Context    json.RawMessage `json:"context"`
		Benchmarks []struct {
			Name       string   `json:"name"`
			Family     *float64 `json:"family_index"`
			Repetition *float64 `json:"repetition_index"`
			RunType    string   `json:"run_type"`
			RunName    string   `json:"run_name"`
			Aggregate  string   `json:"aggregate_name"`
			Iterations float64  `json:"iterations"`
			Threads    int      `json:"threads"`
			RealTime   *float64 `json:"real_time"`
			CPUTime    *float64 `json:"cpu_time"`
			Bytes      *float64 `json:"bytes_per_second"`
			Items      *float64 `json:"items_per_second"`
			TimeUnit   string   `json:"time_unit"`
			Failed     bool     `json:"error_occurred"`
			Message    string   `json:"error_message"`
			Skipped    bool     `json:"skipped"`
		} `json:"benchmarks"`
	}](withoutNonFinite(text))
	if err != nil {
		return nil, context, fmt.Errorf("not Google Benchmark's JSON: %w", err)
	}
	var repetitions []Repetition
	families, restarts := map[string][]float64{}, map[string]float64{}
	// stands gives, for a benchmark, the kind of entry that stands for it.
	stands := map[string]string{}
	for _, kind := range []string{"mean", "median", ""} {
		for _, b := range report.Benchmarks {
			if b.Aggregate == kind && (kind != "" || b.RunType != "aggregate") {
				stands[cmp.Or(b.RunName, b.Name)] = kind
			}
		}
	}
	for _, b := range report.Benchmarks {
		scale, known := gbenchUnits[cmp.Or(b.TimeUnit, "ns")]
		r := Repetition{Name: b.Name, Iterations: b.Iterations, Threads: b.Threads}
		if b.Aggregate != "" && stands[b.RunName] == b.Aggregate {
			r = Repetition{Name: b.RunName, Aggregate: true, Threads: b.Threads}
		}
		// Two benchmarks may have one name. Older versions show that only by
		// counting repetitions from 0 again.
		if b.Family == nil && b.Repetition != nil && *b.Repetition == 0 && b.RunType != "aggregate" {
			restarts[b.Name]++
		}
		family := *cmp.Or(b.Family, new(restarts[b.Name]))
		if !slices.Contains(families[b.Name], family) {
			families[b.Name] = append(families[b.Name], family)
		}
		if i := slices.Index(families[b.Name], family); i > 0 {
			r.Name += fmt.Sprintf(" (%d)", i+1)
		}
		add := func(unit results.Unit, x *float64, scale float64) {
			if x != nil {
				r.Values = append(r.Values, results.Value{Unit: unit, Value: *x * scale})
			}
		}
		switch {
		case b.RunType == "aggregate" && !r.Aggregate,
			b.RunType == "" && oldAggregate.MatchString(b.Name) && families[oldAggregate.ReplaceAllString(b.Name, "")] != nil,
			b.Skipped,
			b.RealTime == nil && !b.Failed:
			continue
		case b.Failed:
			r.Error = "it reported an error: " + b.Message
		case !known:
			return nil, context, fmt.Errorf("%s has the unknown time unit %q", b.Name, b.TimeUnit)
		default:
			add(results.Time, b.RealTime, scale)
			add(results.CPUTime, b.CPUTime, scale)
			add("B/s", b.Bytes, 1)
			add("items/s", b.Items, 1)
		}
		repetitions = append(repetitions, r)
	}
	if len(repetitions) == 0 {
		return nil, context, errors.New("the Google Benchmark report holds no timed run")
	}
	// Users add to the context, so a field of another type is passed over.
	_ = json.Unmarshal(report.Context, &context)
	return repetitions, context, nil
}

// oldAggregate matches those of versions that wrote no run_type.
var oldAggregate = regexp.MustCompile(`_(mean|median|stddev|BigO|RMS)$`)

func readGoogleBenchmark(r io.Reader, s *sheet) error {
	text, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	repetitions, context, err := decodeGoogleBenchmark(text)
	s.origin, s.machine = Origin{parseDate(context.Date), context.Commit, context.Compiler}, context.machine()
	for _, r := range repetitions {
		switch {
		case r.Error != "":
			s.fail(record(r.Name), r.Error)
		case r.Aggregate && !s.live:
			s.fail(record(r.Name), "it has only aggregates, which give no interval; have it report its repetitions")
		default:
			err = errors.Join(err, s.add(record(r.Name, r.Values...)))
		}
	}
	return err
}
