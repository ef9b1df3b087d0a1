package importers

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/results"
)

var (
	// perfLine matches a count's running time and percentage, which every form has.
	perfLine = regexp.MustCompile(`(?m)^(?:[^#\n]|#\S)*[a-zA-Z][^\n]*[,;\t]\d+[,;\t]\d{1,3}[.,]\d\d([,;\t]|\r?$)`)
	// perfCount matches a whole run's value, unit and event. With -r a spread follows.
	perfCount = regexp.MustCompile(
		`^(<not \w+>|\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?)[,;\t](|msec|ns|[A-Za-z]+)[,;\t]((?:[^,;\t/]+/[^/]*/)?[^,;\t]*)[,;\t](?:[\d.,]+%[,;\t])?\d+[,;\t]`,
	)

	perfUnits = map[string]results.Unit{
		"duration_time":    results.Time,
		"user_time":        results.UserTime,
		"system_time":      results.SysTime,
		"task-clock":       results.CPUTime,
		"page-faults":      results.PageFaults,
		"context-switches": results.Switches,
	}
	perfScales = map[string]float64{"msec": 1e-3, "ns": 1e-9}
)

// padding is what a spreadsheet may put around a field.
var padding = regexp.MustCompile(`(?m)[ "]*([,;\t]|^|\r?$)[ "]*`)

func unpadded(text string) string { return padding.ReplaceAllString(text, "$1") }

func isPerfStat(head []byte) bool { return perfLine.MatchString(unpadded(string(head))) }

// A perfReading is one line's count. counted is false for "<not counted>".
type perfReading struct {
	results.Value
	counted bool
}

// readPerfStat reads `perf stat -x,`. Each appended run is a sample, and so is
// the mean that -r prints.
func readPerfStat(r io.Reader, s *sheet) error {
	lines, events := bufio.NewScanner(r), map[results.Unit]string{}
	lines.Buffer(nil, results.MaxFileSize)
	// A block is what follows one heading, which perf writes to a file of -o and not to stderr.
	blocks := [][]perfReading{nil}
	for n := 1; lines.Scan(); n++ {
		if date, ok := strings.CutPrefix(lines.Text(), "# started on "); ok {
			blocks, s.origin.Started = append(blocks, nil), cmp.Or(s.origin.Started, parseDate(strings.TrimSpace(date)))
		}
		line := unpadded(lines.Text())
		m := perfCount.FindStringSubmatch(line)
		if m == nil && perfLine.MatchString(line) {
			return &lineError{n, fmt.Errorf("%.40q does not start with a run's count, unit and event; "+
				"keep perf's own numbers, and record without -I, -A and --per-*", line)}
		} else if m == nil {
			continue
		}
		reading, err := parsePerfCount(m[1], m[2], m[3], events)
		if err != nil {
			return &lineError{n, fmt.Errorf("%s: %w", m[3], err)}
		}
		blocks[len(blocks)-1] = append(blocks[len(blocks)-1], reading)
	}
	errs := []error{lines.Err()}
	for _, run := range append(splitPerfRuns(blocks[0]), blocks[1:]...) {
		// An event that was listed twice was still counted over one run.
		var values []results.Value
		for _, reading := range run {
			if reading.counted &&
				!slices.ContainsFunc(values, func(v results.Value) bool { return v.Unit == reading.Unit }) {
				values = append(values, reading.Value)
			}
		}
		errs = append(errs, s.add(record("perf-stat", values...)))
	}
	return errors.Join(errs...)
}

// splitPerfRuns finds the runs among readings with no heading: the list of
// events repeats, and the last run may be cut short.
func splitPerfRuns(readings []perfReading) (runs [][]perfReading) {
	const mostEvents = 1000
	n, sameEvent := len(readings), func(a, b perfReading) bool { return a.Unit == b.Unit }
	for period := 1; period <= min(n/2, mostEvents); period++ {
		if slices.EqualFunc(readings[period:], readings[:n-period], sameEvent) {
			return slices.Collect(slices.Chunk(readings, period))
		}
	}
	// Runs of different lists each start with the first event, which one run hardly lists thrice.
	for i, reading := range readings {
		if i == 0 || sameEvent(reading, readings[0]) {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], reading)
	}
	if len(runs) < 3 {
		return [][]perfReading{readings}
	}
	return runs
}

// parsePerfCount reads the first three fields. events holds the event behind each unit so far.
func parsePerfCount(count, countUnit, name string, events map[results.Unit]string) (reading perfReading, err error) {
	var x float64
	if reading.counted = count[0] != '<'; reading.counted {
		x, err = strconv.ParseFloat(strings.Replace(count, ",", ".", 1), 64)
	}
	event, modifiers, _ := strings.Cut(name, ":")
	unit, known := perfUnits[event]
	scale, isTime := perfScales[countUnit]
	switch {
	case isTime && !known:
		unit = results.Unit(event + "-sec/op")
	case !known, modifiers != "" && !isTime:
		unit = results.CounterUnit(name)
	}
	// "task-clock" and "task-clock:u" may both be there.
	if events[unit] = cmp.Or(events[unit], name); events[unit] != name {
		unit = results.Unit(event + "-" + modifiers + "-sec/op")
	}
	if isTime {
		x *= scale
	} else if unit == results.CPUTime {
		// Newer perf prints this one in bare nanoseconds.
		x *= 1e-9
	}
	reading.Value = results.Value{Unit: unit, Value: x}
	return reading, err
}
