package importers

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// A Harness is a tool by the name that a workload's `metrics` has for it.
type Harness string

// Harnesses lists their names.
func Harnesses() (names []string) {
	for _, name := range slices.Sorted(maps.Keys(tools)) {
		if name != "" {
			names = append(names, string(name))
		}
	}
	return names
}

// HarnessNamed finds a harness. The methods of [Harness] are only for one that was found.
func HarnessNamed(name string) (h Harness, found bool) {
	return Harness(name), name != "" && tools[Harness(name)] != nil
}

// An Output is what one execution of a workload left behind.
type Output struct {
	Stdout, Stderr string
	// Report is the path that [Harness.Env] was given.
	Report string
}

// Env gives the variables that make the harness write its results to a path, if it can be told to.
// Nothing may be at that path when an execution starts.
func (h Harness) Env(report string) []string {
	if env := tools[h].env; env != nil {
		return env(report)
	}
	return nil
}

// errNoneChosen is what a tool's check says of an execution whose filter left nothing to run.
var errNoneChosen = errors.New("no benchmark matches the filter")

// Read gives one reading for each benchmark of an execution: the median of its repetitions, which
// are not independent of each other. A benchmark that failed is an error. There are no readings
// only if the harness's filter matched nothing.
func (h Harness) Read(o Output) ([]results.Reading, error) {
	t := tools[h]
	s, err := t.readOutput(o)
	switch {
	case errors.Is(err, errNoneChosen):
		return nil, nil
	case errors.Is(err, ErrNoResults):
		return nil, fmt.Errorf("it reported no benchmark of %s; %s", h, t.remedy)
	case err != nil:
		return nil, err
	}
	for _, one := range s.series {
		if one.failures > 0 {
			return nil, fmt.Errorf("%s: %s", one.key.Name, one.reason)
		}
	}
	var readings []results.Reading
	for _, b := range s.benchmarks() {
		if !b.Primary {
			continue
		}
		if b.Meaning.Better == results.Unknown {
			return nil, fmt.Errorf("%s has no time, and nothing says which way is good for %s; "+
				"read it with a pattern", b.Name, b.Unit)
		}
		readings = append(readings, results.Reading{
			Name:           qualifiedByPackage(b, s.series),
			Value:          results.Value{Unit: b.Unit, Value: stats.Median(b.Samples, 0.5).Center},
			HigherIsBetter: b.Meaning.Better == results.Higher,
		})
	}
	if len(readings) == 0 {
		return nil, fmt.Errorf("no benchmark of %s reported a number", h)
	}
	if t.rename != nil {
		t.rename(readings)
	}
	return readings, nil
}

// qualifiedByPackage puts a benchmark's package before its name, if the command ran several packages.
func qualifiedByPackage(b Benchmark, all []*series) string {
	if b.Package == "" || all[0].setting("pkg") == all[len(all)-1].setting("pkg") {
		return b.Name
	}
	return b.Package + "/" + b.Name
}

// readOutput reads the first of the report, stdout and stderr that holds results.
func (t *tool) readOutput(o Output) (*sheet, error) {
	if t.check != nil {
		if err := t.check(o); err != nil {
			return nil, err
		}
	}
	liveSheet := func(path string) *sheet {
		s := newSheet(path)
		s.live = true
		return s
	}
	if t.env != nil && exists(o.Report) {
		s := liveSheet(o.Report)
		if err := s.read(); !errors.Is(err, ErrNoResults) {
			return s, err
		}
	}
	for _, stream := range []struct{ name, text string }{{"stdout", o.Stdout}, {"stderr", o.Stderr}} {
		s := liveSheet(stream.name)
		err := s.readFrom(strings.NewReader(stream.text+"\n"), []byte(stream.text), t.formats)
		if !errors.Is(err, ErrNoResults) {
			return s, err
		}
	}
	return nil, ErrNoResults
}

// HarnessOf gives the harness whose results a program has printed, or "".
func HarnessOf(output string) Harness {
	s := newSheet("stdout")
	if s.readFrom(strings.NewReader(output), []byte(output), formats) != nil {
		return ""
	}
	return s.format.tool.name
}
