package importers

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"

	"golang.org/x/perf/benchfmt"

	"github.com/optbench/optbench/results"
)

var goResult = regexp.MustCompile(`(?m)^Benchmark\S*\s+\d+\s+\S+\s+\S`)

// readGoText reads what `go test -bench` prints.
func readGoText(r io.Reader, s *sheet) error {
	var failures failureWatch
	reader := benchfmt.NewReader(io.TeeReader(r, &failures), s.path)
	for reader.Scan() {
		var err error
		switch record := reader.Result().(type) {
		case *benchfmt.Result:
			err = s.add(record)
		case *benchfmt.UnitMetadata:
			s.describe(results.Unit(record.Unit), record.Key, record.Value)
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
	for _, name := range failures.names {
		s.fail(record(name), "go test reports FAIL")
	}
	return reader.Err()
}

// A failureWatch notes the benchmarks that failed, which the reader passes over.
type failureWatch struct {
	names []string
	// rest is the unfinished last line.
	rest []byte
}

func (w *failureWatch) Write(chunk []byte) (int, error) {
	const mark = "--- FAIL: Benchmark"
	w.rest = append(w.rest, chunk...)
	end := bytes.LastIndexByte(w.rest, '\n') + 1
	for _, after, found := bytes.Cut(w.rest[:end], []byte(mark)); found; _, after, found = bytes.Cut(after, []byte(mark)) {
		w.names = append(w.names, string(after[:bytes.IndexAny(after, " \r\n")]))
	}
	w.rest = w.rest[:copy(w.rest, w.rest[end:])]
	return len(chunk), nil
}
