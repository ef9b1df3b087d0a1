package importers

import (
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"

	"golang.org/x/perf/benchfmt"

	"github.com/optbench/optbench/results"
)

func init() {
	register(&tool{formats: []*format{{evidence: byHeader, recognise: results.IsRun, read: readStored}}})
}

// IsRun reports whether path is a regular file that holds one of our own runs.
func IsRun(path string) bool {
	// A pipe can be read only once.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	_, head, file, err := open(path)
	return err == nil && file.Close() == nil && results.IsRun(head)
}

// readStored reads one of our own runs as any other file, to set it beside
// another. Unlike benchstat, it leaves out the cells that failed.
func readStored(r io.Reader, s *sheet) error {
	text, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	run, _, err := results.Parse(text, s.file)
	if err != nil {
		return placedError{err}
	} else if gap := run.Partial(); gap != "" {
		return placedError{fmt.Errorf("%s is a part of a run, and cannot be set beside other results: %s", s.file, gap)}
	}
	s.cutShort = !run.Finished
	for _, w := range run.Workloads {
		for _, cell := range w.Cells {
			name, config := results.BenchmarkName(
				cell,
			), []benchfmt.Config{
				{Key: "cpu", Value: []byte(run.HostOf(cell).CPU), File: true},
			}
			named := func(values ...results.Value) *benchfmt.Result {
				r := record(name, values...)
				r.Config = config
				return r
			}
			if facts := w.Facts(cell); facts.Revision != "" {
				// It is the old side of a gate.
				continue
			} else if facts.Status != results.OK {
				s.fail(named(), facts.Reason)
				continue
			}
			for _, unit := range slices.Sorted(maps.Keys(cell.Samples)) {
				if !w.Tells(unit) {
					continue
				}
				// Two programs may report one unit, and differ on which way is good.
				s.describe(unit, "better", "lower")
				series := s.seriesOf(named())
				series.higherIsBetter, series.selfTimed = w.HigherIsBetter, w.SelfTimed
				for _, x := range slices.DeleteFunc(cell.Samples[unit], math.IsNaN) {
					if err := s.add(named(results.Value{Unit: unit, Value: x})); err != nil {
						return err
					}
				}
			}
		}
	}
	return nil
}
