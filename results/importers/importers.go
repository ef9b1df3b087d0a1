// Package importers reads what other benchmark tools write, one format a file.
//
// Every format becomes records of the Go benchmark format, so that benchstat's
// filters and projections arrange them all alike.
package importers

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/perf/benchfmt"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/optbench/optbench/results"
)

// A format reads one kind of file into a sheet.
type format struct {
	// recognise is given the start of a file.
	recognise func(head []byte) bool
	read      func(r io.Reader, s *sheet) error
}

// The Go format ignores what it does not know, so it also takes what is left,
// such as a file that starts with a long log.
var formats = []format{
	{results.IsRun, readStored},
	{goResult.Match, readGoText},
	{hasKey("results"), readHyperfine},
	{hasKey("benchmarks|context"), readGoogleBenchmark},
	{hasKey("tests|__version__"), readLit},
	{isPerfStat, readPerfStat},
	{func([]byte) bool { return true }, readGoText},
}

// hasKey recognises JSON in which one of keys holds a list or an object. A
// counter or a command may be called the same, but holds neither.
func hasKey(keys string) func([]byte) bool {
	key := regexp.MustCompile(`"(` + keys + `)"\s*:\s*[\[{]`)
	return func(head []byte) bool {
		object := jsonStart.FindIndex(head)
		return object != nil && key.Match(head[object[0]:])
	}
}

var jsonStart = regexp.MustCompile(`(?m)^\s*\{`)

const headSize = 64 << 10

// open gives a file's text as UTF-8, and its start.
func open(path string) (*bufio.Reader, []byte, io.Closer, error) {
	f, err := results.Open(path)
	if err != nil {
		return nil, nil, nil, err
	}
	r := bufio.NewReaderSize(
		transform.NewReader(bufio.NewReaderSize(f, headSize), unicode.BOMOverride(transform.Nop)),
		headSize,
	)
	head, err := r.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, nil, nil, errors.Join(err, f.Close())
	}
	if results.EndsLinesInCR(head) {
		r = bufio.NewReaderSize(transform.NewReader(r, runes.Map(crToLF)), headSize)
		head, _ = r.Peek(headSize)
	}
	return r, head, f, nil
}

func crToLF(r rune) rune {
	if r == '\r' {
		return '\n'
	}
	return r
}

// read fills s from the file at its path.
func (s *sheet) read() error {
	r, head, file, err := open(s.path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return s.readFrom(r, head)
}

func (s *sheet) readFrom(r io.Reader, head []byte) error {
	for _, f := range formats {
		if !f.recognise(head) {
			continue
		}
		err := f.read(r, s)
		if at, ok := errors.AsType[*lineError](err); ok {
			return fmt.Errorf("%s:%d: %w", s.path, at.line, at.error)
		} else if placed, ok := errors.AsType[placedError](err); ok {
			return placed.error
		} else if err != nil {
			return fmt.Errorf("%s: %w", s.path, err)
		}
		break
	}
	if s.records == 0 {
		return fmt.Errorf("%s:1: %w", s.path, ErrNoResults)
	}
	return nil
}

// ErrNoResults is the error of a file in no known format, or with nothing in it.
var ErrNoResults = errors.New("no results; optbench reads its own runs, Go benchmark text, `perf stat -x,`, " +
	"and the JSON of hyperfine, Google Benchmark and lit")

// A lineError is a mistake at a line of the file being read.
type lineError struct {
	line int
	error
}

// A placedError names its file and line already.
type placedError struct{ error }

// decodeJSON reads the first JSON object of text, which may stand amid a log.
func decodeJSON[T any](text []byte) (value T, err error) {
	start := 0
	if at := jsonStart.FindIndex(text); at != nil {
		start = at[0]
	}
	decoder := json.NewDecoder(bytes.NewReader(text[start:]))
	err = decoder.Decode(&value)
	offset := int64(len(text) - start)
	if err == nil && jsonStart.Match(text[start+int(decoder.InputOffset()):]) {
		offset, err = decoder.InputOffset(), errors.New(
			"a second report follows this one; keep each in a file of its own",
		)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = syntax.Offset
	} else if kind, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset, err = kind.Offset, fmt.Errorf("%s cannot be a %s", kind.Field, kind.Value)
	}
	if err != nil {
		err = &lineError{1 + bytes.Count(text[:min(len(text), start+int(offset))], []byte("\n")), err}
	}
	return value, err
}

// record makes a result of the Go format.
func record(name string, values ...results.Value) *benchfmt.Result {
	r := &benchfmt.Result{Name: benchfmt.Name(name), Iters: 1}
	for _, v := range values {
		r.Values = append(r.Values, benchfmt.Value{Value: v.Value, Unit: string(v.Unit)})
	}
	return r
}
