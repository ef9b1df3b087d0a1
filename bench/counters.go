//go:build linux

package bench

import (
	"errors"
	"fmt"
	"slices"

	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// eventNames expands "auto", and drops repeats.
func eventNames(counters []string) (names []string) {
	for _, counter := range counters {
		expanded := []string{counter}
		if counter == matrix.AutoCounters {
			expanded = launch.DefaultEvents
		} else if counter == matrix.SimulatedCounters {
			continue
		}
		for _, name := range expanded {
			isSame := func(other string) bool { return results.CounterUnit(other) == results.CounterUnit(name) }
			if !slices.ContainsFunc(names, isSame) {
				names = append(names, name)
			}
		}
	}
	return names
}

// checkCounters refuses a name that is no event on any machine.
func checkCounters(counters []string) error {
	for _, name := range eventNames(counters) {
		_, err := launch.ParseEvent(name, 0)
		if err != nil && !errors.Is(err, launch.ErrNoPMU) && !errors.Is(err, launch.ErrOtherCore) {
			return fmt.Errorf("counters: %w", err)
		}
	}
	return nil
}

// ProbeCounters tries each event on a CPU. It returns a record of all of them,
// and the events that can be counted.
func ProbeCounters(counters []string, cpu int) (records []results.Counter, events []launch.Event) {
	for _, name := range eventNames(counters) {
		event, err := launch.ParseEvent(name, cpu)
		if err == nil {
			event, err = event.Probe()
		}
		record := results.Counter{Unit: results.CounterUnit(name), Named: slices.Contains(counters, name)}
		if err != nil {
			record.Unavailable = err.Error()
		} else {
			record.UserOnly = event.UserOnly
			events = append(events, event)
		}
		records = append(records, record)
	}
	return records, events
}

// unitsWith lists all that can be measured with some counters.
func unitsWith(counters []string) []results.Unit {
	units := slices.Clone(results.StandardUnits)
	for _, s := range simulatedEvents {
		units = append(units, s.unit)
	}
	for _, name := range eventNames(counters) {
		if unit := results.CounterUnit(name); !slices.Contains(units, unit) {
			units = append(units, unit)
		}
	}
	return units
}
