// Package importers reads what other benchmark tools write, from files and from a workload that has just run.
//
// Each tool has one file here, which calls register. Every format becomes records of the Go
// benchmark format, so that benchstat's filters and projections arrange them all alike.
package importers

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/fspath"
	"github.com/optbench/optbench/results"
)

// A tool is a program whose results can be read. Only its formats are required.
type tool struct {
	// name is what a workload's `metrics` calls it. It is empty for optbench itself.
	name    Harness
	formats []*format

	// remedy says what to do about a workload that reported nothing.
	remedy string
	// env gives the variables that make it write its results to a path, which does not exist yet.
	// Without them, or if it writes nothing there, its output is read.
	env func(report string) []string
	// check finds what is wrong with an execution before its results are read.
	check func(Output) error
	// rename makes the names of an execution's readings independent of how it was run.
	rename func([]results.Reading)

	// home is for a tool that spreads one execution over many files. For one that holds its
	// latest results, it gives the folder of them all. For any other file it gives "".
	home func(path string) string
}

// A format is one way in which a tool writes its results.
type format struct {
	evidence evidence
	// recognise is given the start of a file, or a later part of a long log.
	recognise func(text []byte) bool
	read      func(r io.Reader, s *sheet) error
	// summarises says that read makes one sample of all that an execution measured of a benchmark.
	summarises bool

	tool *tool
}

// An evidence is what a format is recognised by. Of the formats that recognise a text, the one
// with the strongest evidence reads it.
type evidence int

// These go from the strongest to the weakest.
const (
	// byHeader is a mark with which only this format starts.
	byHeader evidence = iota
	// byLine is a line that only this tool prints. It may come after a log of any length.
	byLine
	// byOwnKey is a JSON key that only this tool writes, and byKey one that others use too.
	byOwnKey
	byKey
	// byShape is an arrangement of fields, with no fixed word among them.
	byShape
)

var (
	tools = map[Harness]*tool{}
	// formats is in order of evidence.
	formats []*format
)

func register(t *tool) {
	tools[t.name] = t
	for _, f := range t.formats {
		f.tool = t
	}
	formats = append(formats, t.formats...)
	slices.SortStableFunc(formats, func(a, b *format) int { return cmp.Compare(a.evidence, b.evidence) })
}

// read fills s from the file or the folder at its path.
func (s *sheet) read() error {
	if fspath.IsDir(s.path) {
		return s.readFolder()
	}
	return s.readFile(s.path)
}

func (s *sheet) readFile(path string) error {
	r, head, file, err := open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	s.file = path
	return s.readFrom(r, head, formats)
}

// readFrom reads a text that starts with head, and is in one of the candidates.
func (s *sheet) readFrom(r io.Reader, head []byte, candidates []*format) error {
	before := s.records
	f, r, err := identify(r, head, candidates)
	if f != nil {
		err = f.read(r, s)
	}
	if at, ok := errors.AsType[*lineError](err); ok {
		return fmt.Errorf("%s:%d: %w", s.file, at.line, at.error)
	} else if placed, ok := errors.AsType[placedError](err); ok {
		return placed.error
	} else if err != nil {
		return fmt.Errorf("%s: %w", s.file, err)
	}
	if s.records == before {
		return fmt.Errorf("%s:1: %w", s.file, ErrNoResults)
	}
	if s.format != nil && s.format != f {
		return fmt.Errorf("%s is in another format than the files before it, and may repeat their results; "+
			"keep one format in a folder", s.file)
	}
	s.format = f
	return nil
}

// identify finds the format of a text, if it has one, and gives a reader of all of that text.
func identify(r io.Reader, head []byte, candidates []*format) (*format, io.Reader, error) {
	// A page or a test report may quote the lines of any format.
	isMarkup := bytes.HasPrefix(head, []byte("<?xml")) || bytes.HasPrefix(head, []byte("<testsuite"))
	for _, f := range candidates {
		if (f.evidence == byHeader || !isMarkup) && f.recognise(head) {
			return f, r, nil
		}
	}
	if isMarkup {
		return nil, r, nil
	}
	var log bytes.Buffer
	for more := true; more; {
		// The parts overlap, since a line may lie across two of them.
		from := max(0, log.Len()-headSize/16)
		_, err := io.CopyN(&log, r, headSize)
		if more = err == nil; !more && !errors.Is(err, io.EOF) {
			return nil, r, err
		}
		for _, f := range candidates {
			if f.evidence == byLine && f.recognise(log.Bytes()[from:]) {
				return f, io.MultiReader(&log, r), nil
			}
		}
	}
	if slices.Contains(candidates, goText) {
		// Its reader also finds the results that logs have split, and the failures.
		return goText, &log, nil
	}
	return nil, r, nil
}

// ErrNoResults is the error of a file in no known format, or with nothing in it.
var ErrNoResults error = noResults{}

type noResults struct{}

func (noResults) Error() string {
	return "no results; optbench reads its own runs, and the output of " + strings.Join(Harnesses(), ", ")
}

// A lineError is a mistake at a line of the file being read.
type lineError struct {
	line int
	error
}

// A placedError names its file and line already.
type placedError struct{ error }
