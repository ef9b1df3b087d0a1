package importers

import (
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
	reader := benchfmt.NewReader(r, s.path)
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
	return reader.Err()
}
