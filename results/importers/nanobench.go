package importers

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// The epochs of a nanobench benchmark follow each other within milliseconds, in one process.
// So an execution gives one sample: their median, which nanobench prints.

func init() {
	register(&tool{
		name: "nanobench",
		formats: []*format{
			{evidence: byLine, recognise: isNanobenchTable, read: readNanobenchTables, summarises: true},
			{evidence: byOwnKey, recognise: nanobenchKey.Match, read: readNanobenchJSON, summarises: true},
		},
		remedy: "let it print its table, or render its JSON to stdout",
	})
}

// A nanobenchRow is one benchmark of a table, or of a JSON report.
type nanobenchRow struct {
	name    string
	values  []results.Value
	failure string
}

// nanobenchName leaves out the title, the complexity and the unit of work unless the program has set them.
// With the unit in the name, the time of a byte is never compared with that of an operation.
func nanobenchName(title, name string, complexity float64, work string) string {
	title, name = strings.TrimSpace(title), cmp.Or(strings.TrimSpace(name), "noname")
	if title != "" && title != "benchmark" {
		name = title + "/" + name
	}
	if complexity > 0 {
		name += "/" + strconv.FormatFloat(complexity, 'f', -1, 64)
	}
	if work = strings.TrimSpace(work); work != "" && work != "op" {
		name += " (per " + work + ")"
	}
	return name
}

func (row *nanobenchRow) add(unit results.Unit, value float64) {
	row.values = append(row.values, results.Value{Unit: unit, Value: value})
}

// A nanobenchTable is the rows below one heading, or those of one JSON report.
type nanobenchTable struct {
	rows []nanobenchRow
	// warned says that it follows the warning about the machine, which a process prints once.
	warned bool
}

// addNanobench adds tables to a sheet. An execution starts with a warning or, in a file that has
// none, where the first table comes again. Within one, benchmarks that share a name are numbered:
// a loop over sizes often leaves the name alone.
func addNanobench(s *sheet, tables []nanobenchTable) error {
	names := numbering{}
	sameName := func(a, b nanobenchRow) bool { return a.name == b.name }
	for i, table := range tables {
		first := tables[0].rows
		if i+1 == len(tables) {
			// The last one may be cut short.
			first = first[:min(len(first), len(table.rows))]
		}
		repeats := !tables[0].warned && slices.EqualFunc(table.rows, first, sameName)
		// A workload's rows must not depend on whether this machine draws the warning.
		if !s.live && (table.warned || repeats) {
			clear(names)
		}
		for _, row := range table.rows {
			result := record(names.next(row.name), row.values...)
			if row.failure != "" {
				s.fail(result, row.failure)
			} else if err := s.add(result); err != nil {
				return err
			}
		}
	}
	return nil
}

var nanobenchKey = regexp.MustCompile(`"(median\(elapsed\)|clockResolutionMultiple)"\s*:`)

type nanobenchResult struct {
	Title, Name, Unit  string
	Batch, ComplexityN float64
	// The figures are for one iteration, which does Batch units of work. A counter that was not available is 0.
	Elapsed      *float64 `json:"median(elapsed)"`
	Instructions float64  `json:"median(instructions)"`
	Cycles       float64  `json:"median(cpucycles)"`
	Branches     float64  `json:"median(branchinstructions)"`
	Measurements []struct{ Elapsed float64 }
}

// readNanobenchJSON reads one or more renderings of templates::json().
func readNanobenchJSON(r io.Reader, s *sheet) error {
	text, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	text = withoutNonFinite(text)
	var tables []nanobenchTable
	for at := 0; jsonStart.Match(text[at:]); {
		report, end, err := nextJSON[struct{ Results []nanobenchResult }](text, at)
		if err != nil {
			return err
		}
		var table nanobenchTable
		for _, result := range report.Results {
			table.rows = append(table.rows, result.row())
		}
		if table.rows != nil {
			tables = append(tables, table)
		}
		at = end
	}
	return addNanobench(s, tables)
}

func (r nanobenchResult) row() nanobenchRow {
	row := nanobenchRow{name: nanobenchName(r.Title, r.Name, r.ComplexityN, r.Unit)}
	var epochs []float64
	for _, m := range r.Measurements {
		epochs = append(epochs, m.Elapsed)
	}
	if r.Elapsed == nil && epochs != nil {
		r.Elapsed = new(stats.Median(epochs, 0.5).Center)
	}
	if r.Elapsed == nil || *r.Elapsed == 0 {
		row.failure = "nanobench gave it no time, as when its code is optimised away"
		return row
	}
	batch := cmp.Or(r.Batch, 1)
	row.add(results.Time, *r.Elapsed/batch)
	for i, count := range []float64{r.Instructions, r.Cycles, r.Branches} {
		if count > 0 {
			row.add(nanobenchCounters[i].unit, count/batch)
		}
	}
	return row
}

var nanobenchCounters = []struct {
	column string
	unit   results.Unit
}{{"ins", "instructions/op"}, {"cyc", "cycles/op"}, {"bra", "branches/op"}}

var (
	nanobenchHeading = regexp.MustCompile(`\|\s*\S+/[^|]+\|[^|]+/s\s*\|\s*err%\s*\|`)
	// nanobenchLabel matches a mark, a name in backticks and a remark.
	nanobenchLabel = regexp.MustCompile("^(:\\w+: *)?`((?:[^`]|``)*)`(?: +\\((.*)\\))?$")
)

func isNanobenchTable(text []byte) bool {
	return bytes.Contains(text, []byte("err%")) && hasLine(text, nanobenchHeading)
}

// nanobenchColumns is a table's heading.
type nanobenchColumns struct {
	names []string
	title string
	// time is the index of the time of a unit of work. The rate follows it.
	time int
}

func newNanobenchColumns(line string) (c nanobenchColumns) {
	cells := strings.Split(line[strings.Index(line, "|")+1:], "|")
	for _, cell := range cells[:len(cells)-1] {
		// A title may have bars of its own, and comes after "total".
		if c.names = append(c.names, strings.TrimSpace(cell)); strings.TrimSpace(cell) == "total" {
			break
		}
	}
	c.title = strings.TrimSpace(strings.Join(cells[len(c.names):], "|"))
	c.time = max(0, slices.Index(c.names, "err%")-2)
	return c
}

// readNanobenchTables reads the markdown that nanobench prints.
func readNanobenchTables(r io.Reader, s *sheet) error {
	var tables []nanobenchTable
	var columns nanobenchColumns
	var isFirst, warned bool
	err := eachLine(r, func(line string) error {
		warned = warned || strings.HasSuffix(line, "Warning, results might be unstable:")
		if nanobenchHeading.MatchString(line) {
			columns, isFirst = newNanobenchColumns(line), true
			return nil
		}
		// What comes before the first bar is a log.
		cells := strings.SplitN(line, "|", len(columns.names)+2)[1:]
		if columns.names == nil || len(cells) <= len(columns.names) || !strings.Contains(line, "`") {
			return nil
		}
		row, err := columns.row(cells)
		if isFirst {
			tables = append(tables, nanobenchTable{warned: warned})
			isFirst, warned = false, false
		}
		last := &tables[len(tables)-1]
		last.rows = append(last.rows, row)
		return err
	})
	return cmp.Or(err, addNanobench(s, tables))
}

func (c nanobenchColumns) row(cells []string) (row nanobenchRow, err error) {
	label := nanobenchLabel.FindStringSubmatch(strings.TrimSpace(cells[len(c.names)]))
	if label == nil {
		return row, fmt.Errorf("%.40q is not a name in backticks; nanobench's columns have changed without a heading",
			strings.TrimSpace(cells[len(c.names)]))
	}
	name := strings.ReplaceAll(label[2], "``", "`")
	timeUnit, work, _ := strings.Cut(c.names[c.time], "/")
	if strings.HasPrefix(label[1], ":boom:") {
		return nanobenchRow{name: nanobenchName(c.title, name, 0, work), failure: "nanobench reports: " + label[3]}, nil
	}
	number := func(column int) float64 {
		if column < 0 || column >= len(c.names) {
			return 0
		}
		text := strings.TrimSpace(cells[column])
		x, errNumber := strconv.ParseFloat(strings.ReplaceAll(text, ",", ""), 64)
		if errNumber != nil || !nanobenchNumber.MatchString(text) {
			err = fmt.Errorf("the %s of %s, %.40q, is not a number as nanobench prints it", c.names[column], name, text)
		}
		return x
	}
	row.name = nanobenchName(c.title, name, number(slices.Index(c.names, "complexityN")), work)
	// Both columns have two decimals, so the larger figure is the more precise.
	time, rate := number(c.time), number(c.time+1)
	seconds := time * results.Seconds(timeUnit)
	if rate > time || seconds == 0 {
		seconds = 1 / rate
	}
	if math.IsInf(seconds, 0) {
		row.failure = "nanobench gave it no time"
	}
	row.add(results.Time, seconds)
	for _, counter := range nanobenchCounters {
		if column := slices.Index(c.names, counter.column+"/"+work); column >= 0 {
			row.add(counter.unit, number(column))
		}
	}
	return row, err
}

var nanobenchNumber = regexp.MustCompile(`^(\d{1,3}(,\d{3})*|\d+)(\.\d+)?$`)
