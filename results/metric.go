package results

import (
	"iter"
	"slices"
	"strings"
)

// A Metric is what a threshold, a claim or a search is about. [ParseMetric] makes one of what the
// user wrote, and [Metric.In] finds it in a table. One quantity has one Metric, so == compares them.
type Metric string

const (
	// PrimaryMetric is a row's time, or the metric that it reports in its place.
	PrimaryMetric Metric = "time"
	// StartUpMetric is the time of a claim that is about starting a process.
	StartUpMetric Metric = "start-up"
)

// ParseMetric takes a unit, its label, an event of perf, or the name of a reported number.
// A standard unit becomes its label, so that "text-B" and "code" are one metric.
func ParseMetric(name string) Metric {
	// The label of sec/op would also take in the rows that report a rate.
	if unit := Unit(name); unit != Time && labels[unit] != "" {
		return unit.Metric()
	}
	return Metric(name)
}

// UnmarshalText parses the metrics of a stored run, which older versions kept as they were written.
func (m *Metric) UnmarshalText(text []byte) error {
	*m = ParseMetric(string(text))
	return nil
}

// Metric returns the metric that names u.
func (u Unit) Metric() Metric { return Metric(u.Label()) }

// Label returns the short name that reports have for m.
func (m Metric) Label() string { return Unit(m).Label() }

// Names reports whether m is u: by its own name or its label, in another scale, or as perf spells it.
func (m Metric) Names(u Unit) bool {
	name := string(m)
	if u.Is(name) || u == CounterUnit(name) {
		return true
	}
	base, _ := BaseUnit(name)
	return u.Is(string(base))
}

// Among returns the first of some units that m names, or "".
func (m Metric) Among(units []Unit) Unit { return m.first(slices.Values(units)) }

func (m Metric) first(units iter.Seq[Unit]) Unit {
	for unit := range units {
		if m.Names(unit) {
			return unit
		}
	}
	return ""
}

// IsSize reports whether m is one of a binary's sizes, which have no noise.
func (m Metric) IsSize() bool { return m == TextSize.Metric() || m == FileSize.Metric() }

// NamesReported reports whether m is a number that a program reports, by the name or the unit of that number.
func (m Metric) NamesReported(name string, unit Unit) bool { return string(m) == name || m.Names(unit) }

// In returns the unit that m means in a table, or "" if there is none. A metric of the whole process belongs to
// the program's own table, even if it was not measured.
func (m Metric) In(w *Table) Unit {
	isPrimary := m == PrimaryMetric || m == StartUpMetric
	switch {
	case isPrimary && w.SelfTimed:
		return ""
	case isPrimary, w.Parent != "" && m.NamesReported(strings.TrimPrefix(w.Name, w.Parent+"/"), w.Primary()):
		return w.Primary()
	case w.Parent != "":
		return ""
	}
	if unit := m.first(w.units()); w.Tells(unit) {
		return unit
	}
	return ""
}

// units yields a table's units, the standard ones first. It may yield a unit more than once.
func (w *Table) units() iter.Seq[Unit] {
	return func(yield func(Unit) bool) {
		for _, unit := range StandardUnits {
			if !yield(unit) {
				return
			}
		}
		for _, c := range w.Counters {
			if !yield(c.Unit) {
				return
			}
		}
		for _, cell := range w.Cells {
			for unit := range cell.Samples {
				if !yield(unit) {
					return
				}
			}
		}
	}
}
