package importers

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/results"
)

func init() {
	register(&tool{
		name: "perf-stat",
		formats: []*format{
			{evidence: byOwnKey, recognise: perfJSONKey.Match, read: readPerfStatJSON},
			{evidence: byShape, recognise: isPerfStat, read: readPerfStat},
		},
		remedy: "run it with -x, or with -j",
	})
}

// leastCounted is the percentage of a run for which an event must have been counted. Below that, perf
// has scaled the count up from a part of the run, or from the little time spent on one kind of core.
const leastCounted = 99

var (
	perfJSONKey = regexp.MustCompile(`"counter-value"\s*:`)
	// perfLine matches a count's running time and percentage, which every form has.
	perfLine = regexp.MustCompile(`(?m)^(?:[^#\n]|#\S)*[a-zA-Z][^\n]*[,;\t]\d+[,;\t]\d{1,3}[.,]\d\d([,;\t]|\r?$)`)
	// perfCount matches a whole run's value, unit, event, running time and percentage.
	// With -r a spread follows the event.
	perfCount = regexp.MustCompile(
		`^(<not \w+>|\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?)[,;\t](|msec|ns|[A-Za-z]+)[,;\t]((?:[^,;\t/]+/[^/]*/)?[^,;\t]*)[,;\t](?:[\d.,]+%[,;\t])?(\d+)[,;\t](\d+(?:[.,]\d+)?)`,
	)

	perfUnits = map[string]results.Unit{
		"duration_time":    results.Time,
		"user_time":        results.UserTime,
		"system_time":      results.SysTime,
		"task-clock":       results.CPUTime,
		"page-faults":      results.PageFaults,
		"context-switches": results.Switches,
	}
)

// padding is what a spreadsheet may put around a field.
var padding = regexp.MustCompile(`(?m)[ "]*([,;\t]|^|\r?$)[ "]*`)

func unpadded(text string) string { return padding.ReplaceAllString(text, "$1") }

func isPerfStat(head []byte) bool { return perfLine.MatchString(unpadded(string(head))) }

// A perfEvent is one line of either format.
type perfEvent struct {
	// Count is a number, or a remark such as "<not counted>".
	Count string `json:"counter-value"`
	Unit  string `json:"unit"`
	Name  string `json:"event"`
	// Running is in nanoseconds, and Percent is the share of the run that this is.
	Running float64 `json:"event-runtime"`
	Percent float64 `json:"pcnt-running"`
}

// A perfReading is an event's count. counted is false for "<not counted>", and partly is true for an estimate.
type perfReading struct {
	results.Value
	event           string
	counted, partly bool
}

const wholeRunsOnly = "record without -I, -A and --per-*"

// readPerfStat reads `perf stat -x,`.
func readPerfStat(r io.Reader, s *sheet) error {
	return readPerfLines(r, s, func(line string) (event perfEvent, err error) {
		line = unpadded(line)
		m := perfCount.FindStringSubmatch(line)
		if m == nil && perfLine.MatchString(line) {
			return event, fmt.Errorf("%.40q does not start with a run's count, unit and event; "+
				"keep perf's own numbers, and %s", line, wholeRunsOnly)
		} else if m == nil {
			return event, nil
		}
		running, errRunning := parsePerfNumber(m[4])
		percent, errPercent := parsePerfNumber(m[5])
		return perfEvent{m[1], m[2], m[3], running, percent}, cmp.Or(errRunning, errPercent)
	})
}

// readPerfStatJSON reads `perf stat -j`, which prints an object on each line.
func readPerfStatJSON(r io.Reader, s *sheet) error {
	return readPerfLines(r, s, func(line string) (perfEvent, error) {
		if !perfJSONKey.MatchString(line) {
			return perfEvent{}, nil
		}
		// Any of the other fields marks a count of a part of the run, or of the machine.
		var fields struct {
			perfEvent
			Interval, CPU, Thread, Core, Cache, Cluster, Die, Socket, Node json.RawMessage
		}
		fields.Percent = 100
		if err := json.Unmarshal([]byte(line[max(0, strings.Index(line, "{")):]), &fields); err != nil {
			return perfEvent{}, fmt.Errorf("not a line of `perf stat -j`: %w", err)
		}
		if len(slices.Concat(fields.Interval, fields.CPU, fields.Thread, fields.Core, fields.Cache,
			fields.Cluster, fields.Die, fields.Socket, fields.Node)) > 0 {
			return perfEvent{}, errors.New("this count is not of a whole run; " + wholeRunsOnly)
		}
		return fields.perfEvent, nil
	})
}

// readPerfLines makes a sample of each appended run, and of the mean that -r prints.
// For a line that holds no event, parse gives one without a name.
func readPerfLines(r io.Reader, s *sheet, parse func(line string) (perfEvent, error)) error {
	events := map[results.Unit]string{}
	// A block is what follows one heading, which perf writes to a file of -o and not to stderr.
	blocks := [][]perfReading{nil}
	err := eachLine(r, func(line string) error {
		if date, ok := strings.CutPrefix(line, "# started on "); ok {
			blocks = append(blocks, nil)
			s.origin.Started = cmp.Or(s.origin.Started, parseDate(strings.TrimSpace(date)))
		}
		event, err := parse(line)
		if err != nil || event.Name == "" {
			return err
		}
		reading, err := event.reading(events)
		if err != nil {
			return fmt.Errorf("%s: %w", event.Name, err)
		}
		blocks[len(blocks)-1] = append(blocks[len(blocks)-1], reading)
		return nil
	})
	for _, run := range append(splitPerfRuns(blocks[0]), blocks[1:]...) {
		err = cmp.Or(err, addPerfRun(s, run))
	}
	return err
}

func addPerfRun(s *sheet, run []perfReading) error {
	const name = "perf-stat"
	var values []results.Value
	var estimated []string
	for _, reading := range run {
		// An event that was listed twice was still counted over one run.
		listed := slices.ContainsFunc(values, func(v results.Value) bool { return v.Unit == reading.Unit })
		if reading.partly {
			estimated = append(estimated, reading.event)
		} else if reading.counted && !listed {
			values = append(values, reading.Value)
		}
	}
	if values == nil && estimated != nil {
		s.fail(record(name), fmt.Sprintf("no event was counted for %d%% of the run", leastCounted))
		return nil
	}
	for _, event := range estimated {
		s.seriesOf(record(name)).notes.Add(results.Note{Kind: results.PartlyCounted, Text: event})
	}
	return s.add(record(name, values...))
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

func parsePerfNumber(text string) (float64, error) {
	return strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
}

// reading converts the event's count. events holds the event behind each unit so far.
func (e perfEvent) reading(events map[results.Unit]string) (reading perfReading, err error) {
	var x float64
	reading.event, reading.counted = e.Name, !strings.HasPrefix(e.Count, "<")
	if reading.counted {
		x, err = parsePerfNumber(e.Count)
		reading.partly = e.Percent < leastCounted
	}
	event, modifiers, _ := strings.Cut(e.Name, ":")
	unit, known := perfUnits[event]
	scale := results.Seconds(e.Unit)
	if e.Unit == "" && (event == "task-clock" || event == "cpu-clock") {
		// Some versions print a clock in bare nanoseconds, and some in bare milliseconds.
		// It counts the time for which it ran, so that time tells which.
		if scale = results.Seconds("ns"); x*1000 < e.Running {
			scale = results.Seconds("ms")
		}
	}
	isTime := scale > 0
	switch {
	case isTime && !known:
		unit = results.Unit(event + "-sec/op")
	case !known, modifiers != "" && !isTime:
		unit = results.CounterUnit(e.Name)
	}
	// "task-clock" and "task-clock:u" may both be there.
	if events[unit] = cmp.Or(events[unit], e.Name); events[unit] != e.Name {
		unit = results.Unit(event + "-" + modifiers + "-sec/op")
	}
	reading.Value = results.Value{Unit: unit, Value: x * cmp.Or(scale, 1)}
	return reading, err
}
