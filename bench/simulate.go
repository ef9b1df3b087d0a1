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
	"syscall"

	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/results"
)

// simulatedEvents returns the events of cachegrind that make up each unit.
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

// simulate runs each variant once under cachegrind. It comes after the rounds,
// and no failure of its own costs a cell its times.
func simulate(ctx context.Context, p *programs) {
	unavailable := ""
	if _, err := exec.LookPath("valgrind"); err != nil {
		unavailable = "valgrind is not installed; install the package valgrind"
	}
	// A resumed run may have been here before.
	w, out := p.record, p.env.out
	w.Counters = slices.DeleteFunc(w.Counters, func(c results.Counter) bool { return c.Unit.Simulated() })
	for _, s := range simulatedEvents {
		w.Counters = append(w.Counters, results.Counter{Unit: s.unit, Unavailable: unavailable})
	}
	for _, e := range p.builtCells {
		if !e.ok() || unavailable != "" || len(e.Cell.Samples[results.SimulatedInstructions]) > 0 {
			continue
		}
		p.env.status(0, "simulating %s", e.Cell.Variant)
		values, err := cachegrind(ctx, p, e)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			out.note(&e.Cell.Notes, results.Note{Kind: results.NotSimulated, Text: err.Error()})
			out.Cell(e.Cell)
		default:
			out.Build(results.Sample{Cell: e.Cell, Values: values})
		}
	}
}

func cachegrind(ctx context.Context, p *programs, e *builtCell) ([]results.Value, error) {
	dir, err := os.MkdirTemp(p.env.session.workspace, "cachegrind")
	if err != nil {
		return nil, err
	}
	o := p.env.options()
	o.Timeout = simulationSlack * p.measure.Timeout
	o.Wrap = []string{
		"valgrind", "--tool=cachegrind", "--quiet", "--trace-children=yes", "--vgdb=no",
		"--cache-sim=yes", "--branch-sim=yes", "--cachegrind-out-file=" + strings.ReplaceAll(dir, "%", "%%") + "/%p",
		// Fixed caches give the same counts on every host.
		"--I1=32768,8,64", "--D1=32768,8,64", "--LL=8388608,16,64",
	}
	_, err = p.execute(ctx, e, e.product.Program, o)
	if err != nil {
		failure := workload.AsFailure(err)
		if failure.Signal == syscall.SIGILL || strings.Contains(failure.Log, "unhandled instruction") {
			return nil, errors.New("valgrind does not know one of its instructions, as with AVX-512; lower -march")
		}
		if strings.Contains(failure.Log, "debuginfo reader") {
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
			fields := strings.Fields(rest)
			for i, field := range fields[:min(len(events), len(fields))] {
				count, errCount := strconv.ParseFloat(field, 64)
				totals[events[i]] += count
				err = errors.Join(err, errCount)
			}
		}
	}
	return err
}
