package importers

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"golang.org/x/perf/benchfmt"
	"golang.org/x/perf/benchunit"

	"github.com/optbench/optbench/results"
)

// A sheet gathers one file's samples by benchmark.
type sheet struct {
	path, label string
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
		if math.IsNaN(v.Value) || math.IsInf(v.Value, 0) {
			continue
		}
		if v.Value == 0 {
			// The reader leaves "0 ns/op" as it is.
			_, v.Unit = benchunit.Tidy(1, v.Unit)
		} else if v.Value < 0 && v.Unit == string(results.Time) {
			return fmt.Errorf("%v %s is no time", v.Value, v.Unit)
		}
		if i >= len(to.samples) || to.key.Values[i].Unit != v.Unit {
			if i = slices.IndexFunc(
				to.key.Values,
				func(known benchfmt.Value) bool { return known.Unit == v.Unit },
			); i < 0 {
				i, to.samples, to.key.Values = len(
					to.samples,
				), append(
					to.samples,
					nil,
				), append(
					to.key.Values,
					benchfmt.Value{Unit: v.Unit, OrigUnit: v.OrigUnit},
				)
			}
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
