package results

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/stats"
)

// Load reads a stored run. It also returns the file's text, less any tail that
// a crash left unfinished.
func Load(path string) (*Run, []byte, error) {
	runs, err := readPath(path, withText)
	if err != nil {
		return nil, nil, err
	}
	return asOneRun(runs)
}

// IsRun reports whether text, the start of a file, is of a stored run.
func IsRun(text []byte) bool {
	return bytes.HasPrefix(text, []byte(magic)) || bytes.Contains(text, []byte("\n"+magic))
}

// Parse is [Load] for the content of the file at path.
func Parse(data []byte, path string) (*Run, []byte, error) {
	runs, err := readAll(bytes.NewReader(data), path, withText)
	if err != nil {
		return nil, nil, err
	}
	return asOneRun(runs)
}

// Read is [Parse] without the text, and so in a fraction of the memory.
func Read(file io.Reader, path string) (*Run, error) {
	runs, err := readAll(file, path, withoutText)
	if err != nil {
		return nil, err
	}
	run, _, err := asOneRun(runs)
	return run, err
}

func asOneRun(runs []storedRun) (*Run, []byte, error) {
	if len(runs) == 1 {
		return runs[0].Run, runs[0].text, nil
	}
	return joinStored(runs)
}

// ParseApart reads the content of the file at path. If the file holds several shards, it returns them without
// joining them.
func ParseApart(file io.Reader, path string) ([]*Run, error) {
	stored, err := readAll(file, path, withoutText)
	return runsOf(stored), err
}

func runsOf(stored []storedRun) (runs []*Run) {
	for _, s := range stored {
		runs = append(runs, s.Run)
	}
	return runs
}

// A storedRun is a run with the part of its file that it was read from.
type storedRun struct {
	*Run
	// from and to are offsets in bytes. The text between them is nil unless it was kept.
	from, to int
	text     []byte
}

// A textMode says whether to keep the text of a run, which takes several times the memory of its samples.
type textMode bool

const (
	withText    textMode = true
	withoutText textMode = false
)

func readPath(path string, keep textMode) ([]storedRun, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return readAll(file, path, keep)
}

// readAll reads a run, or shards that follow one another.
func readAll(file io.Reader, path string, keep textMode) (runs []storedRun, err error) {
	in, _, err := AsText(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var text bytes.Buffer
	if keep {
		in = bufio.NewReaderSize(io.TeeReader(in, &text), HeadSize)
	}
	p := parser{source: newSource(in)}
	for len(runs) == 0 || p.atNextShard() {
		stored, err := p.parse()
		if p.err != nil {
			return nil, fmt.Errorf("%s: %w", path, p.err)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, p.faulty, err)
		}
		runs = append(runs, stored)
	}
	if keep {
		for i, s := range runs {
			runs[i].text = text.Bytes()[s.from:s.to]
		}
	}
	return runs, nil
}

type parser struct {
	*source
	// faulty is the number of the line that an error would be about.
	faulty int
	run    *Run
	lines  lineReader
}

// parse reads up to the end of the file, or to the next shard.
func (p *parser) parse() (storedRun, error) {
	p.run = &Run{}
	p.lines.forget()
	if err := p.findMagic(); err != nil {
		return storedRun{}, err
	}
	stored := storedRun{Run: p.run, from: p.offset, to: p.offset}
	first := p.number
	p.advance()
	for !p.atEnd() && !p.atNextShard() {
		kind, body := p.startOfRecord()
		if body == nil {
			p.lines.hold(p.line, p.number)
			p.advance()
			continue
		}
		p.faulty = p.number
		for p.advance(); p.startsWith(continuation); p.advance() {
			body = append(body, p.line[len(continuation):]...)
		}
		end := p.offset
		p.skipStubs()
		if p.atEnd() && !json.Valid(body) {
			// A crash cut the last record short.
			break
		}
		if err := p.record(kind, body); err != nil {
			return stored, err
		}
		p.lines.forget()
		stored.to = end
	}
	if p.run.ID == "" {
		p.faulty = first
		return stored, errors.New("the file ends before its header does")
	}
	return stored, nil
}

// findMagic moves to the line that opens a run, and reads its version.
func (p *parser) findMagic() error {
	for !p.atEnd() && !p.startsWith(magic) {
		p.advance()
	}
	if p.atEnd() {
		p.faulty = 1
		return fmt.Errorf("not optbench results: no line starts with %q", strings.TrimSpace(magic))
	}
	p.faulty = p.number
	version, err := strconv.Atoi(string(p.line[len(magic):]))
	switch {
	case err != nil || version < 1:
		return errors.New("the format version is damaged")
	case version > FormatVersion:
		return fmt.Errorf("written in format %d, and this optbench reads up to %d; upgrade it", version, FormatVersion)
	}
	p.run.Format = version
	return nil
}

// startOfRecord returns the kind and a copy of the JSON of a record that starts on the current line. The JSON is
// nil if no record starts there.
func (p *parser) startOfRecord() (recordKind, []byte) {
	if !p.startsWith("# ") {
		return "", nil
	}
	kind, body, _ := bytes.Cut(p.line[len("# "):], []byte(" "))
	if !bytes.HasPrefix(body, []byte("{")) {
		return "", nil
	}
	return recordKind(kind), bytes.Clone(body)
}

func (p *parser) atNextShard() bool { return p.run.Shard != nil && p.startsWith(magic) }

// skipStubs passes over the lines that hold at most the start of a continuation, as a crash may leave.
func (p *parser) skipStubs() {
	for !p.atEnd() && len(bytes.TrimLeft(p.line, "#+ \r\x00")) == 0 {
		p.advance()
	}
}

func (p *parser) record(kind recordKind, body []byte) error {
	switch kind {
	case runRecord:
		if p.run.ID != "" {
			return errors.New("a second run starts here; keep each run in a file of its own")
		}
		return decode(kind, body, p.header)
	case workloadRecord:
		return decode(kind, body, p.workload)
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

func (p *parser) header(h *Header) error {
	p.run.Header = *h
	return checkPlan(h.Plan)
}

func (p *parser) workload(w *Table) error {
	p.run.setWorkload(w)
	return checkPlan(w.Plan)
}

func checkPlan(plan stats.Plan) error {
	if plan.Margin < 0 || plan.Confidence <= 0 || plan.Confidence >= 1 {
		return fmt.Errorf("impossible margin %v or confidence %v", plan.Margin, plan.Confidence)
	}
	return nil
}

func (p *parser) round(r *round) error {
	samples, err := p.samples()
	if err != nil {
		return err
	}
	w := p.run.workloads[r.Workload]
	expected := len(r.Order) + r.Reported
	isForeign := func(s Sample) bool { return p.run.workloads[s.Cell.Workload].Facts(s.Cell).Workload != w.Name }
	switch {
	case w == nil:
		return fmt.Errorf("round of undeclared workload %q", r.Workload)
	case r.N != w.Rounds+1:
		return fmt.Errorf("round %d of %q follows round %d", r.N, w.Name, w.Rounds)
	case r.Repeats < 0 || r.Repeats > w.Planned():
		return fmt.Errorf("round %d of %q repeats round %d of %d", r.N, w.Name, r.Repeats, w.Planned())
	case len(samples) != expected:
		return fmt.Errorf("round %d of %q has %d benchmark lines, not %d", r.N, w.Name, len(samples), expected)
	case slices.ContainsFunc(samples, isForeign):
		return fmt.Errorf("round %d of %q holds another workload's line", r.N, w.Name)
	}
	w.addRound(Round{Samples: samples, Repeats: r.Repeats, Neighbours: r.Neighbours})
	return nil
}
