package results

import "strings"

// A Unit names a metric, as the Go benchmark format does. Lower is better.
type Unit string

// The units of every run. Counters add their own.
const (
	Time       Unit = "sec/op"
	UserTime   Unit = "user-sec/op"
	SysTime    Unit = "sys-sec/op"
	PeakRSS    Unit = "peak-rss-B"
	PageFaults Unit = "page-faults/op"
	Switches   Unit = "context-switches/op"
	TextSize   Unit = "text-B"
	FileSize   Unit = "file-B"
	BuildTime  Unit = "build-sec"
)

// StandardUnits is in the order of reports.
var StandardUnits = []Unit{Time, UserTime, SysTime, PeakRSS, PageFaults, Switches, TextSize, FileSize, BuildTime}

// CounterUnit is the unit of a perf event's count.
func CounterUnit(event string) Unit {
	name := strings.NewReplacer("/", "-", ",", "-", "=", "-", ":", "-", " ", "").Replace(strings.TrimSuffix(event, "/"))
	unit := Unit(name + "/op")
	if unit == PageFaults || unit == Switches {
		return "perf-" + unit
	}
	return unit
}

// Exact reports whether measuring u again must give the same value.
func (u Unit) Exact() bool { return u == TextSize || u == FileSize }

// OfBuild reports whether u describes a build rather than an execution.
func (u Unit) OfBuild() bool { return u.Exact() || u == BuildTime }
