package results

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Load reads a stored run. It also returns the file's text, less any tail that
// a crash left unfinished.
func Load(path string) (*Run, []byte, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, nil, err
	}
	return Parse(data, path)
}

// IsRun reports whether text, the start of a file, is of a stored run.
func IsRun(text []byte) bool {
	return bytes.HasPrefix(text, []byte(magic)) || bytes.Contains(text, []byte("\n"+magic))
}

// EndsLinesInCR reports whether text was saved with bare carriage returns.
func EndsLinesInCR(text []byte) bool {
	return bytes.IndexByte(text, '\n') < 0 && bytes.IndexByte(text, '\r') >= 0
}

// Parse is [Load] for the content of the file at path.
func Parse(data []byte, path string) (*Run, []byte, error) {
	runs, err := parseAll(data, path)
	if err != nil {
		return nil, nil, err
	}
	if len(runs) == 1 {
		return runs[0].Run, runs[0].text, nil
	}
	return joinStored(runs)
}

// ParseApart is [Parse], but leaves the shards of a joined file as they were.
func ParseApart(data []byte, path string) ([]*Run, error) {
	stored, err := parseAll(data, path)
	return runsOf(stored), err
}

func runsOf(stored []storedRun) (runs []*Run) {
	for _, s := range stored {
		runs = append(runs, s.Run)
	}
	return runs
}

// A storedRun is a run with the text that it was read from.
type storedRun struct {
	*Run
	text []byte
}

// parseAll reads a run, or shards that follow one another.
func parseAll(data []byte, path string) (runs []storedRun, err error) {
	if !bytes.HasPrefix(data, []byte(magic)) {
		if data, _, err = transform.Append(
			unicode.BOMOverride(transform.Nop),
			make([]byte, 0, len(data)),
			data,
		); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	if EndsLinesInCR(data) {
		data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	}
	p := parser{data: data, starts: make([]int, 1, bytes.Count(data, []byte("\n"))+2)}
	for line := range bytes.Lines(data) {
		p.starts = append(p.starts, p.starts[p.count()]+len(line))
	}
	for {
		if err := p.parse(); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, p.at+1, err)
		}
		if runs = append(runs, storedRun{new(p.run), p.span(p.first, p.closed)}); !p.atNextShard() {
			return runs, nil
		}
		p.first, p.run = p.at, Run{}
	}
}

type parser struct {
	data []byte
	// starts holds the offset of each line, and then that of the end.
	starts []int
	// first is the line of the magic, at the one being read, and closed the
	// one after the last whole record.
	first, at, closed int
	run               Run
	lines             lineReader
}

func (p *parser) count() int { return len(p.starts) - 1 }

func (p *parser) span(from, to int) []byte { return p.data[p.starts[from]:p.starts[to]] }

func (p *parser) text(i int) []byte { return bytes.TrimRight(p.span(i, i+1), " \t\r\n") }

func (p *parser) parse() error {
	for p.first < p.count() && !bytes.HasPrefix(p.text(p.first), []byte(magic)) {
		p.first++
	}
	if p.first == p.count() {
		return fmt.Errorf("not optbench results: no line starts with %q", strings.TrimSpace(magic))
	}
	p.at = p.first
	switch version, err := strconv.Atoi(string(bytes.TrimPrefix(p.text(p.at), []byte(magic)))); {
	case err != nil || version < 1:
		return errors.New("the format version is damaged")
	case version > FormatVersion:
		return fmt.Errorf("written in format %d, and this optbench reads up to %d; upgrade it", version, FormatVersion)
	default:
		p.run.Format = version
	}
	p.closed = p.first
	for p.at++; p.at < p.count() && !p.atNextShard(); p.at++ {
		if p.data[p.starts[p.at]] != '#' {
			continue
		}
		rest, isComment := bytes.CutPrefix(p.text(p.at), []byte("# "))
		kind, body, _ := bytes.Cut(rest, []byte(" "))
		if !isComment || !bytes.HasPrefix(body, []byte("{")) {
			continue
		}
		last, body := p.at, slices.Clip(body)
		for ; last+1 < p.count() && bytes.HasPrefix(p.text(last+1), []byte(continuation)); last++ {
			body = append(body, bytes.TrimPrefix(p.text(last+1), []byte(continuation))...)
		}
		if p.nothingAfter(last) && !json.Valid(body) {
			break
		}
		if err := p.record(recordKind(kind), body); err != nil {
			return err
		}
		p.at, p.closed = last, last+1
	}
	if p.run.ID == "" {
		p.at = p.first
		return errors.New("the file ends before its header does")
	}
	return nil
}

func (p *parser) atNextShard() bool {
	return p.run.Shard != nil && p.at < p.count() && bytes.HasPrefix(p.text(p.at), []byte(magic))
}

// nothingAfter reports whether at most the stub of a continuation follows a line.
func (p *parser) nothingAfter(line int) bool {
	return len(bytes.TrimLeft(p.span(line+1, p.count()), "#+ \r\n\x00")) == 0
}

func (p *parser) record(kind recordKind, body []byte) error {
	switch kind {
	case runRecord:
		if p.run.ID != "" {
			return errors.New("a second run starts here; keep each run in a file of its own")
		}
		return decode(
			kind,
			body,
			func(h *Header) error { p.run.Header = *h; return checkPlan(h.Plan.Margin, h.Plan.Confidence) },
		)
	case workloadRecord:
		return decode(
			kind,
			body,
			func(w *Workload) error { p.run.setWorkload(w); return checkPlan(w.Plan.Margin, w.Plan.Confidence) },
		)
	case cellRecord:
		return decode(kind, body, p.run.setCell)
	case buildRecord:
		samples, err := p.samples()
		for _, s := range samples {
			p.run.addBuild(s)
		}
		return err
	case roundRecord:
		return decode(kind, body, p.round)
	case soloRecord:
		return decode(kind, body, p.run.addSolo)
	case withdrawalRecord:
		return decode(kind, body, p.run.withdraw)
	case endRecord:
		p.run.Finished = true
	}
	return nil
}

func decode[T any](kind recordKind, body []byte, use func(*T) error) error {
	var value T
	if err := json.Unmarshal(body, &value); err != nil {
		return fmt.Errorf("damaged %s record: %w", kind, err)
	}
	return use(&value)
}

func checkPlan(margin, confidence float64) error {
	if margin < 0 || confidence <= 0 || confidence >= 1 {
		return fmt.Errorf("impossible margin %v or confidence %v", margin, confidence)
	}
	return nil
}

func (p *parser) round(r *round) error {
	samples, err := p.samples()
	if err != nil {
		return err
	}
	w := p.run.workloads[r.Workload]
	switch {
	case w == nil:
		return fmt.Errorf("round of undeclared workload %q", r.Workload)
	case r.N != w.Rounds+1:
		return fmt.Errorf("round %d of %q follows round %d", r.N, w.Name, w.Rounds)
	case r.Repeats < 0 || r.Repeats > w.Planned():
		return fmt.Errorf("round %d of %q repeats round %d of %d", r.N, w.Name, r.Repeats, w.Planned())
	case len(samples) != len(r.Order)+r.Reported:
		return fmt.Errorf(
			"round %d of %q has %d benchmark lines, not %d",
			r.N,
			w.Name,
			len(samples),
			len(r.Order)+r.Reported,
		)
	case slices.ContainsFunc(samples, func(s Sample) bool { return p.run.workloads[s.Cell.Workload].Facts(s.Cell).Workload != w.Name }):
		return fmt.Errorf("round %d of %q holds another workload's line", r.N, w.Name)
	}
	w.addRound(Round{Samples: samples, Repeats: r.Repeats, Neighbours: r.Neighbours})
	return nil
}
