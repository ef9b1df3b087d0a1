package results

import (
	"slices"
	"strings"
)

// A Unit names a metric, as the Go benchmark format does.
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
	LinkTime   Unit = "link-sec"
	BuildPeak  Unit = "build-rss-B"
)

// The units of cold starts, and of cachegrind.
const (
	MajorFaults Unit = "major-faults/op"

	SimulatedInstructions Unit = simulated + "instructions/op"
	SimulatedCodeMisses   Unit = simulated + "L1i-misses/op"
	SimulatedCacheMisses  Unit = simulated + "cache-misses/op"
	SimulatedBranchMisses Unit = simulated + "branch-misses/op"

	simulated = "simulated-"
)

// The units that are no counters, in the order of reports.
var (
	ResourceUnits = []Unit{UserTime, SysTime, PeakRSS, PageFaults, MajorFaults, Switches}
	BuildUnits    = []Unit{TextSize, FileSize, BuildTime, LinkTime, BuildPeak}
	StandardUnits = slices.Concat([]Unit{Time}, ResourceUnits, BuildUnits)
)

// CounterUnit is the unit of a perf event's count.
func CounterUnit(event string) Unit {
	name := strings.NewReplacer("/", "-", ",", "-", "=", "-", ":", "-", " ", "").Replace(strings.TrimSuffix(event, "/"))
	unit := Unit(name + "/op")
	if slices.Contains(StandardUnits, unit) {
		return "perf-" + unit
	}
	return unit
}

// Exact reports whether measuring u again must give the same value.
func (u Unit) Exact() bool { return u == TextSize || u == FileSize }

// OfBuild reports whether u describes a build rather than an execution.
func (u Unit) OfBuild() bool { return slices.Contains(BuildUnits, u) }

// Simulated reports whether u is counted once, by a model of a processor.
func (u Unit) Simulated() bool { return strings.HasPrefix(string(u), simulated) }
