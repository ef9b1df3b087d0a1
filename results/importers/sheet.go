package importers

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"golang.org/x/perf/benchfmt"

	"github.com/optbench/optbench/results"
)

// A sheet gathers the samples of one file, or of one folder, by benchmark.
type sheet struct {
	path, label string
	// file is the one being read. It differs from path in a folder.
	file string
	// format is that of the results so far, or nil.
	format *format
	// live says that the text is all from one execution of a workload.
	live bool
	// commands says that its benchmarks are alternatives, to compare with each other.
	commands bool
	// cutShort says that what wrote the file failed, or never reached its end.
	cutShort bool

	// origin and machine hold what a format other than Go's says of the whole file.
	origin  Origin
	machine string

	records  int
	series   []*series
	meanings map[results.Unit]results.Meaning

	// byName holds the series under config, which rarely changes, and last the
	// one that the next record most likely belongs to.
	config   []benchfmt.Config
	byName   map[string]*series
	byConfig map[string]map[string]*series
	last     *series
}

func newSheet(path string) *sheet {
	return &sheet{
		path:     path,
		file:     path,
		label:    path,
		meanings: map[results.Unit]results.Meaning{},
		byConfig: map[string]map[string]*series{},
	}
}

// A series is the samples of one benchmark under one configuration.
type series struct {
	// key has its name and configuration, which it shares with others, and a
	// value for each of its units.
	key      *benchfmt.Result
	samples  [][]float64
	failures int
	reason   string
	notes    results.Notes
	// higherIsBetter overrides what its file says of its unit.
	higherIsBetter bool
	// selfTimed marks a program whose own time says nothing.
	selfTimed bool
}

func sameConfig(ours, theirs []benchfmt.Config) bool {
	return slices.EqualFunc(ours, theirs, func(a, b benchfmt.Config) bool {
		return a.Key == b.Key && bytes.Equal(a.Value, b.Value)
	})
}

// release lets go of the series, so that they can be collected.
func (s *sheet) release() { s.series, s.byName, s.byConfig, s.last = nil, nil, nil, nil }

func (s *sheet) seriesOf(r *benchfmt.Result) *series {
	s.records++
	if s.byName == nil || !sameConfig(s.config, r.Config) {
		s.config, s.last = r.Clone().Config, nil
		signature := fmt.Sprint(s.config)
		if s.byConfig[signature] == nil {
			s.byConfig[signature] = map[string]*series{}
		}
		s.byName = s.byConfig[signature]
	}
	if s.last != nil && bytes.Equal(s.last.key.Name, r.Name) {
		return s.last
	}
	if s.last = s.byName[string(r.Name)]; s.last == nil {
		s.last = &series{key: &benchfmt.Result{Name: slices.Clone(r.Name), Config: s.config}}
		s.byName[string(r.Name)], s.series = s.last, append(s.series, s.last)
	}
	return s.last
}

// add takes a successful run. It keeps no part of r.
func (s *sheet) add(r *benchfmt.Result) error {
	if len(r.Values) == 0 {
		return nil
	}
	to := s.seriesOf(r)
	for i, v := range r.Values {
		if v.Value < 0 && v.Unit == string(results.Time) {
			return fmt.Errorf("%v %s is no time", v.Value, v.Unit)
		}
		if math.IsNaN(v.Value) || math.IsInf(v.Value, 0) {
			continue
		}
		if i >= len(to.samples) || to.key.Values[i].Unit != v.Unit {
			i = to.column(v)
		}
		if to.samples[i] == nil && len(s.series) > 1 {
			// Benchmarks of one file are mostly repeated alike.
			if before := s.series[len(s.series)-2].samples; len(before) > 0 {
				to.samples[i] = make([]float64, 0, len(before[0]))
			}
		}
		to.samples[i] = append(to.samples[i], v.Value)
	}
	return nil
}

// column gives the index of a value's unit, which it adds if need be.
func (one *series) column(v benchfmt.Value) int {
	i := slices.IndexFunc(one.key.Values, func(known benchfmt.Value) bool { return known.Unit == v.Unit })
	if i >= 0 {
		return i
	}
	one.samples = append(one.samples, nil)
	one.key.Values = append(one.key.Values, benchfmt.Value{Unit: v.Unit, OrigUnit: v.OrigUnit})
	return len(one.samples) - 1
}

// fail takes a run that gives no sample.
func (s *sheet) fail(r *benchfmt.Result, reason string) {
	to := s.seriesOf(r)
	to.failures, to.reason = to.failures+1, reason
}

// describe takes a fact about a unit, as the Go format spells it.
func (s *sheet) describe(unit results.Unit, key, value string) {
	m := s.meanings[unit]
	switch key + "=" + value {
	case "better=higher":
		m.Better = results.Higher
	case "better=lower":
		m.Better = results.Lower
	case "assume=exact":
		m.Exact = true
	}
	s.meanings[unit] = m
}

// record makes a result of the Go format.
func record(name string, values ...results.Value) *benchfmt.Result {
	r := &benchfmt.Result{Name: benchfmt.Name(name), Iters: 1}
	for _, v := range values {
		r.Values = append(r.Values, benchfmt.Value{Value: v.Value, Unit: string(v.Unit)})
	}
	return r
}

// timing makes the result of a benchmark that has only a time. The program, if known, keeps
// apart the benchmarks of two programs that share a name.
func timing(program, name string, seconds float64) *benchfmt.Result {
	r := record(name, results.Value{Unit: results.Time, Value: seconds})
	if program != "" {
		r.Config = []benchfmt.Config{{Key: "program", Value: []byte(program), File: true}}
	}
	return r
}

// A numbering counts the benchmarks of one execution by name.
type numbering map[string]int

// next gives a name, with " (2)" or the like after it if it has been given before.
func (counts numbering) next(name string) string {
	if counts[name]++; counts[name] > 1 {
		return fmt.Sprintf("%s (%d)", name, counts[name])
	}
	return name
}
