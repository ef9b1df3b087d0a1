package importers

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/optbench/optbench/results"
)

var (
	// perfLine matches a count's running time and percentage, which every form has.
	perfLine = regexp.MustCompile(`(?m)^[^#\n]*[a-zA-Z][^\n]*[,;\t]\d+[,;\t]\d{1,3}[.,]\d\d([,;\t]|\r?$)`)
	// perfCount matches a whole run's value, unit and event. With -r a spread follows.
	perfCount = regexp.MustCompile(`^(<not \w+>|\d+(?:[.,]\d+)?)[,;\t](|msec|ns|[A-Za-z]+)[,;\t]((?:[^,;\t/]+/[^/]*/)?[^,;\t]*)[,;\t](?:[\d.,]+%[,;\t])?\d+[,;\t]`)

	perfUnits = map[string]results.Unit{
		"duration_time": results.Time, "user_time": results.UserTime, "system_time": results.SysTime, "task-clock": cpuTime,
		"page-faults": results.PageFaults, "context-switches": results.Switches,
	}
	perfScales = map[string]float64{"msec": 1e-3, "ns": 1e-9}
)

// readPerfStat reads `perf stat -x,`. Each appended run is a sample, and so is
// the mean that -r prints.
func readPerfStat(r io.Reader, s *sheet) error {
	lines, events := bufio.NewScanner(r), map[results.Unit]string{}
	for n := 1; lines.Scan(); n++ {
		if strings.Contains(lines.Text(), "\r") {
			return &lineError{n, errors.New("its lines end in a bare carriage return; save it with LF or CRLF")}
		}
		m := perfCount.FindStringSubmatch(lines.Text())
		if m == nil && perfLine.Match(lines.Bytes()) {
			return &lineError{n, errors.New("counts by interval, CPU or thread are no runs; record without -I, -A and --per-*")}
		} else if m == nil || m[1][0] == '<' {
			continue
		}
		x, err := strconv.ParseFloat(strings.Replace(m[1], ",", ".", 1), 64)
		event, modifiers, _ := strings.Cut(m[3], ":")
		unit, known := perfUnits[event]
		scale, isTime := perfScales[m[2]]
		switch {
		case isTime && !known:
			unit = results.Unit(event + "-sec/op")
		case !known, modifiers != "" && !isTime:
			unit = results.CounterUnit(m[3])
		}
		// "task-clock" and "task-clock:u" may both be there.
		if events[unit] = cmp.Or(events[unit], m[3]); events[unit] != m[3] {
			unit = results.Unit(event + "-" + modifiers + "-sec/op")
		}
		if isTime {
			x *= scale
		} else if unit == cpuTime {
			// Newer perf prints this one in bare nanoseconds.
			x *= 1e-9
		}
		if err := errors.Join(err, s.add(record("perf-stat", results.Value{Unit: unit, Value: x}))); err != nil {
			return &lineError{n, fmt.Errorf("%s: %w", m[3], err)}
		}
	}
	return lines.Err()
}
