//go:build linux

package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// simulatedEvents gives the events of cachegrind that make up each unit.
var simulatedEvents = []struct {
	unit   results.Unit
	events []string
}{
	{results.SimulatedInstructions, []string{"Ir"}},
	{results.SimulatedCodeMisses, []string{"I1mr"}},
	{results.SimulatedCacheMisses, []string{"ILmr", "DLmr", "DLmw"}},
	{results.SimulatedBranchMisses, []string{"Bcm", "Bim"}},
}

// simulationSlack is how many times its timeout a program gets under cachegrind.
const simulationSlack = 100

// simulate runs each variant once under cachegrind, if that was asked for. It
// comes after the rounds, and no failure of its own costs a cell its times.
func (m *measurement) simulate(ctx context.Context) {
	if !slices.Contains(m.workload.Measure.Counters, matrix.SimulatedCounters) {
		return
	}
	unavailable := ""
	if _, err := exec.LookPath("valgrind"); err != nil {
		unavailable = "valgrind is not installed; install the package valgrind"
	}
	// A resumed run may have been here before.
	m.record.Counters = slices.DeleteFunc(m.record.Counters, func(c results.Counter) bool { return c.Unit.Simulated() })
	for _, s := range simulatedEvents {
		m.record.Counters = append(m.record.Counters, results.Counter{Unit: s.unit, Unavailable: unavailable})
	}
	for _, e := range m.entrants {
		if !e.ok() || unavailable != "" || len(e.record.Samples[results.SimulatedInstructions]) > 0 {
			continue
		}
		m.Progress.Status(fmt.Sprintf("%s: simulating %s", m.row.Name, e.record.Variant), m.index, len(m.tables), 0)
		switch values, err := m.cachegrind(ctx, e); {
		case ctx.Err() != nil:
			return
		case err != nil:
			e.record.Notes = append(e.record.Notes, m.secrets.hide("simulated counters are unavailable: "+err.Error()))
			m.recorder.Cell(e.record)
		default:
			m.recorder.Build(results.Sample{Cell: e.record, Values: values})
		}
	}
}

func (m *measurement) cachegrind(ctx context.Context, e *entrant) ([]results.Value, error) {
	dir, err := os.MkdirTemp(m.workspace, "cachegrind")
	if err != nil {
		return nil, err
	}
	// Fixed caches give the same counts on every host.
	_, err = m.run(ctx, e, workload.Options{
		CPUs: m.record.CPUs, LoadCPUs: m.record.LoadCPUs, Timeout: simulationSlack * m.workload.Measure.Timeout,
		Wrap: []string{
			"valgrind",
			"--tool=cachegrind",
			"--quiet",
			"--trace-children=yes",
			"--cache-sim=yes",
			"--branch-sim=yes",
			"--vgdb=no",
			"--I1=32768,8,64",
			"--D1=32768,8,64",
			"--LL=8388608,16,64",
			"--cachegrind-out-file=" + strings.ReplaceAll(dir, "%", "%%") + "/%p",
		},
	})
	if err != nil {
		if log := workload.AsFailure(
			err,
		).Log; strings.Contains(log, "unhandled instruction") ||
			strings.Contains(err.Error(), "SIGILL") {
			return nil, errors.New("valgrind does not know one of its instructions, as with AVX-512; lower -march")
		} else if strings.Contains(
			log,
			"debuginfo reader",
		) {
			return nil, errors.New("valgrind cannot read its debug information; add -gdwarf-4")
		}
		return nil, fmt.Errorf("under valgrind: %w", err)
	}
	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	totals := map[string]float64{}
	for _, file := range files {
		if err := addSummary(file, totals); err != nil {
			return nil, err
		}
	}
	var values []results.Value
	for _, s := range simulatedEvents {
		v := results.Value{Unit: s.unit}
		for _, event := range s.events {
			count, ok := totals[event]
			if !ok {
				return nil, fmt.Errorf("cachegrind did not report %s", event)
			}
			v.Value += count
		}
		values = append(values, v)
	}
	return values, nil
}

// addSummary adds one process's totals from its cachegrind file.
func addSummary(file string, totals map[string]float64) error {
	text, err := os.ReadFile(file)
	var events []string
	for line := range strings.Lines(string(text)) {
		if rest, ok := strings.CutPrefix(line, "events:"); ok {
			events = strings.Fields(rest)
		} else if rest, ok := strings.CutPrefix(line, "summary:"); ok {
			for i, field := range strings.Fields(rest)[:min(len(events), len(strings.Fields(rest)))] {
				count, errCount := strconv.ParseFloat(field, 64)
				totals[events[i]], err = totals[events[i]]+count, errors.Join(err, errCount)
			}
		}
	}
	return err
}
