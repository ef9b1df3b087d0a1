package importers

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/perf/benchfmt"

	"github.com/optbench/optbench/results"
)

// goText is the format of `go test -bench`, which other harnesses write too.
var goText = &format{evidence: byLine, recognise: goResult.Match, read: readGoText}

func init() {
	register(&tool{
		name:    "go-test",
		formats: []*format{goText},
		remedy:  "run the test binary with -test.bench=.",
		rename:  withoutProcessorCount,
	})
}

var processorCount = regexp.MustCompile(`-\d+$`)

// withoutProcessorCount drops the "-8" that Go puts after every name, so that a benchmark keeps its
// row under another GOMAXPROCS. Where the counts differ, as with -test.cpu=1,8, they tell rows apart.
func withoutProcessorCount(readings []results.Reading) {
	suffix := processorCount.FindString(readings[0].Name)
	lacksIt := func(r results.Reading) bool { return !strings.HasSuffix(r.Name, suffix) }
	if slices.ContainsFunc(readings, lacksIt) {
		return
	}
	for i, r := range readings {
		readings[i].Name = strings.TrimSuffix(r.Name, suffix)
	}
}

var goResult = regexp.MustCompile(`(?m)^Benchmark\S*\s+\d+\s+\S+\s+\S`)

// A run that gave no result becomes a line with one of these units, so that it
// gets the configuration of its place in the file.
const (
	failedUnit = "optbench:failed"
	lostUnit   = "optbench:lost"
)

var noResult = map[string]string{
	failedUnit: "go test reports FAIL",
	lostUnit:   "its line of results is cut short, or mixed with a log",
}

// readGoText reads what `go test -bench` prints.
func readGoText(r io.Reader, s *sheet) error {
	text := &mender{in: bufio.NewReaderSize(r, headSize)}
	reader := benchfmt.NewReader(text, s.file)
	scales := conversions{}
	for reader.Scan() {
		var err error
		switch record := reader.Result().(type) {
		case *benchfmt.Result:
			if unit := record.Values[0].Unit; unit == failedUnit || unit == lostUnit {
				s.fail(record, noResult[unit])
			} else {
				scales.apply(record.Values)
				err = s.add(record)
			}
		case *benchfmt.UnitMetadata:
			unit, _ := results.BaseUnit(record.Unit)
			s.describe(unit, record.Key, record.Value)
		case *benchfmt.SyntaxError:
			// A log line may start with "Benchmark", but has no count after it.
			if !strings.Contains(record.Msg, "iteration count") {
				err = errors.New(record.Msg)
			}
		}
		if err != nil {
			_, line := reader.Result().Pos()
			return &lineError{line, err}
		}
	}
	s.cutShort = s.cutShort || text.failing
	// The reader's own wrapping repeats the path.
	return errors.Unwrap(reader.Err())
}

// conversions remembers how each unit of a file becomes a base unit. The Go format's reader
// converts only nanoseconds and megabytes, and leaves even those alone in a value of 0.
type conversions map[string]conversion

type conversion struct {
	unit   string
	factor float64
}

// apply converts the values of one line. A value whose base unit the line has already is another
// quantity, such as a custom "ms/op" beside "ns/op", and stays as it is.
func (known conversions) apply(values []benchfmt.Value) {
	for i, v := range values {
		switch v.Unit {
		case string(results.Time), "B/op", "allocs/op", "B/s":
			continue
		}
		to, found := known[v.Unit]
		if !found {
			unit, factor := results.BaseUnit(v.Unit)
			to = conversion{string(unit), factor}
			known[v.Unit] = to
		}
		if !slices.ContainsFunc(values, func(other benchfmt.Value) bool { return other.Unit == to.unit }) {
			values[i] = benchfmt.Value{Value: v.Value * to.factor, Unit: to.unit, OrigUnit: cmp.Or(v.OrigUnit, v.Unit)}
		}
	}
}

// A mender puts back together the lines of results that logs have split. `go
// test` prints a name and a tab, runs the benchmark, and only then ends the line.
// Each line keeps its number.
type mender struct {
	in  *bufio.Reader
	out bytes.Buffer
	err error
	// name is that of a benchmark whose result has yet to come, held lines ago.
	name []byte
	held int
	// failing says that a failure or a panic has come, and no result or success since.
	failing bool
}

func (m *mender) Read(p []byte) (int, error) {
	for m.out.Len() < len(p) && m.err == nil {
		var line []byte
		if line, m.err = m.in.ReadSlice('\n'); errors.Is(m.err, bufio.ErrBufferFull) {
			line = m.passOverLong(line)
		}
		if m.take(line); m.err != nil {
			m.release(lostUnit)
		}
	}
	if m.out.Len() == 0 {
		return 0, m.err
	}
	return m.out.Read(p)
}

// passOverLong reads to the end of a line that is too long to be anything but
// a log, and gives the name that it starts with, if any.
func (m *mender) passOverLong(start []byte) []byte {
	line := append(bytes.Clone(nameAndTab.Find(start)), '\n')
	for errors.Is(m.err, bufio.ErrBufferFull) {
		_, m.err = m.in.ReadSlice('\n')
	}
	return line
}

var (
	nameAndTab = regexp.MustCompile(`^(Benchmark\S*) *\t`)
	// figures matches the rest of a result, whose count is padded to 8 columns.
	figures = regexp.MustCompile(`(?:^|\s)(\d+(?:\t *[-+]?[\d.]+(?:e[-+]?\d+)? \S+)+)\s*$`)
	// buried matches a result after a log that did not end its line.
	buried  = regexp.MustCompile(`^[^#].*?(Benchmark\S*) *\t *\d+\t *[\d.]+ \S`)
	failure = regexp.MustCompile(`--- FAIL: (Benchmark\S*)`)
	// ending matches what `go test` prints once a package is done.
	ending = regexp.MustCompile(`^(PASS\s*$|FAIL\s|ok  |goos: |pkg: )`)
	// crash and success match how a test binary, or `go test`, ends.
	crash   = regexp.MustCompile(`^(panic: |fatal error: |FAIL(\s|$)|exit status \d|signal: )`)
	success = regexp.MustCompile(`^(PASS\s*$|ok  )`)
)

func (m *mender) take(line []byte) {
	isBenchmark := bytes.HasPrefix(line, []byte("Benchmark"))
	if isBenchmark && hasFigures(line) {
		m.failing = false
		m.release(lostUnit)
		m.out.Write(line)
		return
	}
	// Pasted text has stray spaces, which would make one setting look like two.
	if text := bytes.TrimRightFunc(line, unicode.IsSpace); !isBenchmark && len(line) > 0 {
		line = append(bytes.ReplaceAll(text, []byte("\u00a0"), []byte(" ")), '\n')
	}
	m.failing = crash.Match(line) || m.failing && !success.Match(line)
	if name := nameAndTab.FindSubmatch(line); name != nil {
		m.release(lostUnit)
		m.name, line = bytes.Clone(name[1]), line[len(name[0]):]
	}
	var failed, hidden [][]byte
	if bytes.Contains(line, []byte("Benchmark")) {
		failed, hidden = failure.FindSubmatch(line), buried.FindSubmatch(line)
	}
	switch {
	case failed != nil:
		if !bytes.Equal(m.name, failed[1]) {
			m.release(lostUnit)
		}
		m.name, m.held = bytes.Clone(failed[1]), m.held+1
		m.release(failedUnit)
	case hidden != nil:
		// What stands before it may be a prefix that also hides its package.
		m.release(lostUnit)
		m.name, m.held = bytes.Clone(hidden[1]), 1
		m.release(lostUnit)
	case m.name == nil || ending.Match(line):
		m.release(lostUnit)
		m.out.Write(line)
	default:
		m.held++
		if rest := figures.FindSubmatch(line); rest != nil {
			m.finish(rest[1])
		}
	}
}

// hasFigures reports whether a name is followed by a count, and that by a tab or
// a number. It spares nearly every line the regular expressions.
func hasFigures(line []byte) bool {
	i := 0
	skip := func(while func(byte) bool) bool {
		from := i
		for i < len(line) && while(line[i]) {
			i++
		}
		return i > from && i < len(line)
	}
	blank, digit := func(c byte) bool { return c == ' ' || c == '\t' }, func(c byte) bool { return '0' <= c && c <= '9' }
	if !skip(func(c byte) bool { return !blank(c) }) || !skip(blank) || !skip(digit) {
		return false
	}
	return line[i] == '\t' ||
		skip(blank) &&
			(digit(line[i]) || bytes.IndexByte([]byte("+-."), line[i]) >= 0 || bytes.HasPrefix(line[i:], []byte("NaN")))
}

// release gives up on the result that is awaited, if any.
func (m *mender) release(unit string) {
	if m.name != nil {
		m.finish([]byte("1 1 " + unit))
	}
}

func (m *mender) finish(figures []byte) {
	fmt.Fprintf(&m.out, "%s %s%s", m.name, figures, strings.Repeat("\n", max(m.held, 1)))
	m.name, m.held = nil, 0
}
