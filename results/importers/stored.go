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
	run, err := results.Read(r, s.file)
	if err != nil {
		return placedError{err}
	} else if gap := run.Partial(); gap != "" {
		return placedError{fmt.Errorf("%s is a part of a run, and cannot be set beside other results: %s", s.file, gap)}
	}
	s.cutShort = !run.Finished
	for _, w := range run.Tables {
		for _, cell := range w.Cells {
			if err := s.addStored(w, cell, run.HostOf(cell)); err != nil {
				return err
			}
			// The sheet has its own copy.
			cell.Samples = nil
		}
	}
	return nil
}

func (s *sheet) addStored(w *results.Table, cell *results.Cell, host results.Host) error {
	result := record(results.BenchmarkName(cell))
	result.Config = []benchfmt.Config{{Key: "cpu", Value: []byte(host.CPU), File: true}}
	switch facts := w.Facts(cell); {
	case facts.Revision != "":
		// It is the old side of a gate.
		return nil
	case facts.Status != results.OK:
		s.fail(result, facts.Reason)
		return nil
	}
	for _, unit := range slices.Sorted(maps.Keys(cell.Samples)) {
		if !w.Tells(unit) {
			continue
		}
		// Two programs may report one unit, and differ on which way is good.
		s.describe(unit, "better", "lower")
		series := s.seriesOf(result)
		series.higherIsBetter, series.selfTimed = w.HigherIsBetter, w.SelfTimed
		for _, x := range slices.DeleteFunc(cell.Samples[unit], math.IsNaN) {
			result.Values = append(result.Values[:0], benchfmt.Value{Unit: string(unit), Value: x})
			if err := s.add(result); err != nil {
				return err
			}
		}
	}
	return nil
}
