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

// CPUTime is what other tools report beside a time.
const CPUTime Unit = "cpu-sec/op"

// LostTime is how long a program that was ready to run did not: a fact about
// the host, which marks a time as disturbed.
const LostTime Unit = "lost-sec/op"

// A Direction is the way in which a unit improves.
type Direction int

// These are the directions.
const (
	Unknown Direction = iota
	Lower
	Higher
)

// A Meaning says how to read a unit.
type Meaning struct {
	Better Direction
	Exact  bool
}

// usualDirection guesses a direction from the name: a higher rate is better, and a lower cost is better.
func (u Unit) usualDirection() Direction {
	switch name := string(u); {
	case strings.HasSuffix(name, "/s"), strings.HasSuffix(name, "/sec"):
		return Higher
	case strings.HasSuffix(name, "/op"),
		strings.HasSuffix(name, "sec"),
		strings.HasSuffix(name, "-B"),
		strings.HasSuffix(name, "-bytes"),
		name == "B":
		return Lower
	}
	return Unknown
}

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

var labels = map[Unit]string{
	Time:        "time",
	UserTime:    "user",
	SysTime:     "system",
	PeakRSS:     "memory",
	PageFaults:  "faults",
	Switches:    "switches",
	TextSize:    "code",
	FileSize:    "file",
	BuildTime:   "build",
	LinkTime:    "link",
	BuildPeak:   "build-memory",
	MajorFaults: "major",
}

// Label returns the short name that tables and users have for u.
func (u Unit) Label() string {
	if label, ok := labels[u]; ok {
		return label
	}
	return strings.TrimSuffix(string(u), "/op")
}

// Is reports whether name is u, or its label.
func (u Unit) Is(name string) bool { return name == string(u) || name == u.Label() }
