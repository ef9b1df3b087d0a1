package results

import (
	"errors"
	"fmt"
	"math"
	"strconv"
)

// A lineReader parses benchmark lines, and reuses its buffers. These lines are most of a file, and benchfmt's
// reader, which also normalises each unit, takes twice as long.
type lineReader struct {
	// held lists the benchmark lines that no record has closed yet, and text holds them.
	held []heldLine
	text []byte

	samples []Sample
	values  []Value
	units   map[string]Unit
	// columns holds the units of the last line, which the next is likely to have.
	columns []Unit
	// record numbers the current record, and sampled holds the last record that had a line for each cell.
	record  int
	sampled map[*Cell]int
}

// A heldLine is a benchmark line without its prefix.
type heldLine struct{ number, from, to int }

// hold keeps a line until the next record, if it is a benchmark line.
func (r *lineReader) hold(line []byte, number int) {
	if rest, isResult := cutResultPrefix(line); isResult {
		r.held = append(r.held, heldLine{number, len(r.text), len(r.text) + len(rest)})
		r.text = append(r.text, rest...)
	}
}

func (r *lineReader) forget() {
	r.held = r.held[:0]
	r.text = r.text[:0]
}

// samples reads the benchmark lines that the current record closes. They last
// until the next call. On an error it records the line at fault.
func (p *parser) samples() ([]Sample, error) {
	r := &p.lines
	r.record++
	if r.sampled == nil {
		r.sampled = map[*Cell]int{}
	}
	r.samples = r.samples[:0]
	r.values = r.values[:0]
	for _, line := range r.held {
		// `go test -v` prints a name by itself.
		if name, rest := cutField(r.text[line.from:line.to]); len(rest) > 0 {
			if err := r.read(p.run.cells[string(name)], rest); err != nil {
				p.faulty = line.number
				return nil, fmt.Errorf("%w, in benchmark %q", err, name)
			}
		}
	}
	return r.samples, nil
}

// read adds a cell's sample, from what follows its name.
func (r *lineReader) read(cell *Cell, line []byte) error {
	if cell == nil || r.sampled[cell] == r.record {
		return errors.New("an undeclared or repeated name")
	}
	r.sampled[cell] = r.record
	count, line := cutField(line)
	if _, err := strconv.Atoi(string(count)); err != nil {
		return fmt.Errorf("%q is no count of iterations", count)
	}
	if len(line) == 0 {
		return errors.New("missing measurements")
	}
	first := len(r.values)
	for len(line) > 0 {
		var number, unit []byte
		number, line = cutField(line)
		unit, line = cutField(line)
		if len(unit) == 0 {
			return errors.New("missing units")
		}
		value, err := strconv.ParseFloat(string(number), 64)
		if err != nil {
			return fmt.Errorf("parsing measurement: %q is no number", number)
		}
		v := Value{r.unit(len(r.values)-first, unit), value}
		if !(value >= 0) || math.IsInf(value, 0) {
			return fmt.Errorf("%v %s is no measurement", value, v.Unit)
		}
		r.values = append(r.values, v)
	}
	r.samples = append(r.samples, Sample{cell, r.values[first:]})
	return nil
}

// unit interns the name of a unit, so that all its values share one string.
func (r *lineReader) unit(column int, name []byte) Unit {
	if column == len(r.columns) {
		r.columns = append(r.columns, "")
	}
	if string(r.columns[column]) != string(name) {
		if r.units == nil {
			r.units = map[string]Unit{}
		}
		if r.units[string(name)] == "" {
			r.units[string(name)] = Unit(name)
		}
		r.columns[column] = r.units[string(name)]
	}
	return r.columns[column]
}

// cutField returns what comes before the first white space, and what after it.
func cutField(line []byte) (field, rest []byte) {
	end := 0
	for end < len(line) && line[end] > ' ' {
		end++
	}
	next := end
	for next < len(line) && line[next] <= ' ' {
		next++
	}
	return line[:end], line[next:]
}
