package importers

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/optbench/optbench/results"
)

// Catch2 reports the mean of a benchmark's samples, and bounds that hold within its process.
// So an execution gives one sample: that mean. A file may hold several executions, one after another.

func init() {
	register(&tool{
		name: "catch2",
		formats: []*format{
			{evidence: byHeader, recognise: catchRoot.Match, read: readCatchXML, summarises: true},
			{evidence: byLine, recognise: isCatchConsole, read: readCatchConsole, summarises: true},
		},
		remedy: "use its console or xml reporter, and name hidden benchmarks, as in $BIN '[!benchmark]'",
	})
}

// A catchRun gathers one execution. It is added to a sheet at its end, when its failures are known.
type catchRun struct {
	program    string
	benchmarks []*catchBenchmark
	// failed holds the test cases in which an assertion failed. Their code may be fast by being wrong.
	failed map[string]bool
	ended  bool
}

type catchBenchmark struct {
	testCase, name string
	seconds        float64
	// failure is empty once it has a mean.
	failure string
}

func newCatchRun(program string) *catchRun {
	return &catchRun{program: program, failed: map[string]bool{}}
}

// begin adds a benchmark, whose scope is its test case and its sections.
func (run *catchRun) begin(scope []string, name string) *catchBenchmark {
	b := &catchBenchmark{failure: "Catch2 began it, and gave no mean"}
	if len(scope) > 0 {
		b.testCase = scope[0]
	}
	for _, part := range scope {
		b.name += strings.Join(strings.Fields(part), " ") + "/"
	}
	b.name += strings.Join(strings.Fields(name), " ")
	run.benchmarks = append(run.benchmarks, b)
	return b
}

// addTo numbers the benchmarks that share a name. A generator repeats one with other arguments,
// so they are not samples of one thing.
func (run *catchRun) addTo(s *sheet) (err error) {
	names := numbering{}
	for _, b := range run.benchmarks {
		result := timing(run.program, names.next(b.name), b.seconds)
		switch {
		case b.failure != "":
			s.fail(result, b.failure)
		case run.failed[b.testCase]:
			s.fail(result, "its test case failed")
		default:
			err = cmp.Or(err, s.add(result))
		}
	}
	s.cutShort = s.cutShort || !run.ended && len(run.benchmarks) > 0
	return err
}

// catchRoot matches the first element of a report of version 2 or 3.
var catchRoot = regexp.MustCompile(`(?m)^\s*(?:<\?xml[^>]*>)?<Catch(?:2TestRun)?[\s>]`)

// A catchElement has the attributes of any element that matters.
type catchElement struct{ name, value, message, success string }

func attributesOf(start xml.StartElement) (e catchElement) {
	fields := map[string]*string{"name": &e.name, "value": &e.value, "message": &e.message, "success": &e.success}
	for _, a := range start.Attr {
		if field := fields[a.Name.Local]; field != nil {
			*field = a.Value
		}
	}
	return e
}

func readCatchXML(r io.Reader, s *sheet) error {
	text, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	roots := catchRoot.FindAllIndex(text, -1)
	for i, root := range roots {
		end := len(text)
		if i+1 < len(roots) {
			end = roots[i+1][0]
		}
		decoder := xml.NewDecoder(bytes.NewReader(text[root[0]:end]))
		// What the program prints with printf lands amid the elements, unescaped.
		decoder.Strict = false
		run, err := decodeCatchRun(decoder, end-root[0])
		if err = cmp.Or(err, run.addTo(s)); err != nil {
			return errorAt(text, root[0]+int(decoder.InputOffset()), err)
		}
	}
	return nil
}

// decodeCatchRun reads one report of so many bytes. That of a program which crashed ends early, and is no error.
func decodeCatchRun(decoder *xml.Decoder, size int) (*catchRun, error) {
	run := newCatchRun("")
	var scope []string
	var current *catchBenchmark
	for !run.ended {
		token, err := decoder.RawToken()
		if err != nil && decoder.InputOffset() >= int64(size) {
			return run, nil
		} else if err != nil {
			return run, errors.New(
				"this is not XML; if the program prints amid the report, have Catch2 write that with -o",
			)
		}
		if end, ok := token.(xml.EndElement); ok {
			switch end.Name.Local {
			case "Section":
				scope = scope[:max(0, len(scope)-1)]
			case "BenchmarkResults":
				current = nil
			case "Catch", "Catch2TestRun":
				run.ended = true
			}
		}
		start, ok := token.(xml.StartElement)
		if !ok {
			continue
		}
		switch kind, e := start.Name.Local, attributesOf(start); {
		case kind == "Catch", kind == "Catch2TestRun":
			run.program = e.name
		case kind == "TestCase":
			scope = []string{e.name}
		case kind == "Section":
			scope = append(scope, e.name)
		case kind == "OverallResult" && e.success == "false" && len(scope) > 0:
			run.failed[scope[0]] = true
		case kind == "BenchmarkResults":
			current = run.begin(scope, e.name)
		case kind == "failed" && current != nil:
			current.failure = "it failed: " + e.message
		case kind == "mean" && current != nil:
			if err := current.setMean(e.value, "ns"); err != nil {
				return run, err
			}
		}
	}
	return run, nil
}

func (b *catchBenchmark) setMean(number, unit string) error {
	scale := results.Seconds(unit)
	if unit == "m" {
		scale = 60
	}
	// The console follows the program's locale.
	x, err := strconv.ParseFloat(strings.Replace(strings.TrimSpace(number), ",", ".", 1), 64)
	if err != nil || !(x >= 0) || scale == 0 {
		return fmt.Errorf("the mean of %s, %.40q, is not a time", b.name, number+" "+unit)
	}
	b.seconds, b.failure = x*scale, ""
	return nil
}

// catchTime matches a number and its unit, which the console chooses for each figure.
const catchTime = `(\S+) +([a-zµμ]+)`

var (
	catchBanner  = regexp.MustCompile(`^(.*) is a Catch2? v\d\S* host application\.$`)
	catchHeading = regexp.MustCompile(`^benchmark name\s+samples\s+iterations\s`)
	// catchCounts matches the samples, the iterations and one time. Without analysis, a log may follow.
	catchCounts = regexp.MustCompile(`(?:^|\s)\s*\d[\d,.]*\s+\d[\d,.]*\s+` + catchTime + `(?: |$)`)
	// catchAligned matches the counts in their own columns, and catchLoneCounts at the start of a line.
	catchAligned    = regexp.MustCompile(`^[ \d,.]{14}\d [ \d,.]{12}\d( |$)`)
	catchLoneCounts = regexp.MustCompile(`^[ \d,.]{12}\d [ \d,.]{12}\d +\d\S* [a-z]+( |$)`)
	// catchBareCounts matches them before a log, and catchLoneMean what follows that log.
	catchBareCounts = regexp.MustCompile(`  [ \d,.]{10}\d [ \d,.]{12}\d( |$)`)
	catchLoneMean   = regexp.MustCompile(`^ +(\d\S*) ([a-z]+)(?: |$)`)
	catchMean       = regexp.MustCompile(`(?:^|\s)` + catchTime + `\s+` + catchTime + `\s+` + catchTime + `$`)
	catchThrew      = regexp.MustCompile(`Benchmark failed \((.*?)\)?$`)
	catchAssert     = regexp.MustCompile(`[:(]\d+\)?: FAILED:$`)
	catchTotals     = regexp.MustCompile(`^(All tests passed|test cases: )`)
	catchFailed     = regexp.MustCompile(`\| +\d+ failed( \||$)`)
	catchRule       = regexp.MustCompile(`-{40,}$`)
)

func isCatchConsole(text []byte) bool {
	return bytes.Contains(text, []byte("benchmark name")) && hasLine(text, catchHeading)
}

// A catchConsole reads the console's report line by line.
type catchConsole struct {
	sheet *sheet
	run   *catchRun
	scope []string
	// above holds the lines since the last rule, if few enough to be a heading, and heading those before that.
	above, heading []string
	// table is nil between tables.
	table *catchTable
}

// mostHeadingLines bounds the names of a test case and its sections.
const mostHeadingLines = 100

func readCatchConsole(r io.Reader, s *sheet) error {
	c := &catchConsole{sheet: s, run: newCatchRun("")}
	if err := eachLine(r, c.take); err != nil {
		return err
	}
	c.closeTable()
	return c.run.addTo(s)
}

func (c *catchConsole) take(line string) error {
	if m := catchBanner.FindStringSubmatch(line); m != nil {
		c.closeTable()
		ended := c.run
		c.run, c.scope = newCatchRun(m[1]), nil
		return ended.addTo(c.sheet)
	}
	switch {
	case catchHeading.MatchString(line):
		c.closeTable()
		c.table = newCatchTable(line, func(name string) *catchBenchmark { return c.run.begin(c.scope, name) })
	case catchRule.MatchString(line) && c.table != nil && !c.table.begun:
		c.table.begun = true
	case catchRule.MatchString(line):
		c.closeTable()
		c.heading, c.above = c.above, nil
	case strings.HasPrefix(line, "........") && strings.Trim(line, ".") == "":
		// A test case and its sections stand between two rules, above their place in the source.
		c.scope = catchScope(c.heading)
	case catchAssert.MatchString(line) && len(c.scope) > 0:
		c.closeTable()
		c.run.failed[c.scope[0]] = true
	case catchTotals.MatchString(line):
		c.closeTable()
		c.run.ended = true
		if !catchFailed.MatchString(line) {
			// Any failure was in a test case that may fail.
			clear(c.run.failed)
		}
	case c.table != nil:
		return c.table.take(line)
	case len(c.above) < mostHeadingLines:
		c.above = append(c.above, line)
	}
	return nil
}

func (c *catchConsole) closeTable() {
	if c.table != nil {
		c.table.abandon()
	}
	c.table = nil
}

// catchScope puts together the names of a test case and of its sections, which are indented.
func catchScope(lines []string) (scope []string) {
	const width = 79
	var name []string
	indent := 0
	for i, line := range lines {
		text := strings.TrimLeft(line, " ")
		// A wrapped name goes on below its first word, or below the word after a colon.
		continues := i > 0 && len(line)-len(text) == indent && wouldWrap(lines[i-1], text, width)
		if !continues {
			if name != nil {
				scope = append(scope, unwrap(name, width))
			}
			name, indent = nil, min(i, 1)*len("  ")
			if colon := strings.Index(line, ": "); colon >= 0 {
				indent = colon + len(": ")
			}
		}
		name = append(name, line)
	}
	if name != nil {
		scope = append(scope, unwrap(name, width))
	}
	return scope
}

// wouldWrap reports whether the first word of next had no room after a line.
func wouldWrap(line, next string, width int) bool {
	word, _, _ := strings.Cut(next, " ")
	return len(line)+len(" ")+len(word) > width
}

// unwrap joins the lines of a name. Catch2 breaks it at a space, around punctuation, or within
// a word that fills the line, and then adds a hyphen. Whether a space stood beside punctuation
// is lost, so it is taken to be where C++ usually has one.
func unwrap(lines []string, width int) string {
	var name strings.Builder
	for i, line := range lines {
		text := strings.TrimSpace(line)
		switch {
		case i+1 == len(lines) || text == "":
		case len(line) == width && strings.HasSuffix(text, "-") && !strings.Contains(text, " "):
			text = strings.TrimSuffix(text, "-")
		case strings.ContainsAny(text[len(text)-1:], `:-/\.`) && !strings.HasSuffix(text[:len(text)-1], " "):
		case strings.HasPrefix(strings.TrimSpace(lines[i+1]), "<"):
		default:
			text += " "
		}
		name.WriteString(text)
	}
	return name.String()
}

// A catchTable reads the rows below one heading. A row has the last line of a name and the
// counts, then the mean and its bounds, then the deviation. The program's logs may come between them.
type catchTable struct {
	begin func(name string) *catchBenchmark
	// nameWidth is the most characters on a line of a name.
	nameWidth int
	// analysed is false under --benchmark-no-analysis, when the mean stands beside the counts.
	analysed bool
	// begun says that the rule below the heading has passed.
	begun bool
	// name holds the lines that may be the next name. If interrupted, a log came in place of its counts.
	name        []string
	interrupted bool
	// awaited is the benchmark whose mean is still to come.
	awaited *catchBenchmark
}

// catchColumn is the width of each column of figures, and catchGap what parts them from a name.
const catchColumn, catchGap = 14, 2

func newCatchTable(heading string, begin func(name string) *catchBenchmark) *catchTable {
	t := &catchTable{begin: begin, analysed: !strings.HasSuffix(heading, "mean")}
	t.nameWidth = strings.Index(heading, "samples") - catchGap
	if !t.analysed {
		// This heading is aligned to the right.
		t.nameWidth -= catchColumn - catchGap - len("samples")
	}
	t.nameWidth = max(1, t.nameWidth)
	return t
}

func (t *catchTable) take(line string) error {
	if !t.begun {
		return nil
	}
	if number, unit, found := t.meanOf(line); found {
		b := t.awaited
		t.awaited = nil
		return b.setMean(number, unit)
	}
	cut := min(len(line), t.nameWidth)
	name, rest := strings.TrimRight(line[:cut], " "), line[cut:]
	isName := name != "" && name[0] != ' ' && (rest == "" || strings.HasPrefix(rest, "  "))
	if isName && catchAligned.MatchString(rest) {
		t.abandon()
	}
	switch {
	case t.interrupted:
		return t.takeCounts(t.lastName(), line)
	case isName:
		t.name = append(t.name, name)
		t.interrupted = rest != ""
		return t.takeCounts(t.lastName(), rest)
	case catchLoneCounts.MatchString(line) && t.name == nil:
		return errors.New("the program's own output has parted these figures from their name; use -r xml")
	case catchLoneCounts.MatchString(line):
		// A log began with a line break, just after the name.
		return t.takeCounts(t.firstName(), line)
	}
	t.name = nil
	return nil
}

// meanOf finds the mean that is awaited. Without analysis it is parted from the counts only by a log,
// and is told from that by filling the first column.
func (t *catchTable) meanOf(line string) (number, unit string, found bool) {
	m := catchMean.FindStringSubmatch(line)
	if !t.analysed {
		if m = catchLoneMean.FindStringSubmatch(line); m != nil && len(strings.TrimRight(m[0], " ")) != catchColumn-1 {
			m = nil
		}
	}
	if m == nil || t.awaited == nil {
		return "", "", false
	}
	return m[1], m[2], true
}

// takeCounts begins a benchmark, if the text has what follows its name.
func (t *catchTable) takeCounts(name []string, text string) error {
	counts, threw := catchCounts.FindStringSubmatch(text), catchThrew.FindStringSubmatch(text)
	if counts == nil && threw == nil && !catchBareCounts.MatchString(text) {
		return nil
	}
	b := t.begin(unwrap(name, t.nameWidth))
	t.name, t.interrupted, t.awaited = nil, false, nil
	switch {
	case threw != nil:
		b.failure = "it failed: " + threw[1]
	case t.analysed, counts == nil:
		t.awaited = b
	default:
		return b.setMean(counts[1], counts[2])
	}
	return nil
}

// abandon counts a benchmark whose figures never came as one that failed.
func (t *catchTable) abandon() {
	if t.interrupted {
		t.begin(unwrap(t.lastName(), t.nameWidth))
		t.name, t.interrupted = nil, false
	}
}

// lastName gives the last lines that are one name. Short lines before them are a log.
func (t *catchTable) lastName() []string {
	first := len(t.name) - 1
	for first > 0 && wouldWrap(t.name[first-1], t.name[first], t.nameWidth) {
		first--
	}
	return t.name[first:]
}

// firstName is lastName for a log that came after the name.
func (t *catchTable) firstName() []string {
	count := 1
	for count < len(t.name) && wouldWrap(t.name[count-1], t.name[count], t.nameWidth) {
		count++
	}
	return t.name[:count]
}
