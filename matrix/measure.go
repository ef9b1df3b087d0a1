package matrix

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/optbench/optbench/internal/cpulist"
)

// Measure says how a workload is measured and judged.
type Measure struct {
	Margin, Confidence float64
	// Rounds is 0 to stop when decided.
	Rounds int
	// Budget is for all rounds of one row, Timeout for one execution.
	Budget, Timeout time.Duration
	// BuildTimeout is for one command of a build.
	BuildTimeout time.Duration
	// ExecutionLimit and TrainingLimit, unless 0, replace Timeout for measured and training commands, but not for
	// hooks. A search sets them.
	ExecutionLimit, TrainingLimit time.Duration `json:",omitzero"`
	// CPUs is 0 for as many as the program uses.
	CPUs int
	// Pin holds the CPUs to choose from, or nil for all allowed CPUs.
	Pin []int
	// Counters holds perf events, where AutoCounters stands for the usual ones.
	Counters []string
	// Cold starts each execution with the program's files out of memory.
	Cold bool
	// Builds is how often each cell is built afresh to measure that; 0 is never.
	Builds int
	// Layouts is how many link layouts the rounds take in turn, or 0 for as many
	// as they need. With 1, programs are measured as they were built.
	Layouts int
	// Lanes is the most workloads that may be measured at once, this one included. 0 is as good as 1.
	Lanes int `json:"-"`
}

// AutoLanes is the count of lanes that stands for one on each core of any host.
const AutoLanes = math.MaxInt

// Entries of [Measure.Counters] that stand for the usual events, and for
// cachegrind's simulation of some.
const (
	AutoCounters      = "auto"
	SimulatedCounters = "simulated"
)

// DefaultMeasure applies where a matrix is silent.
var DefaultMeasure = Measure{
	Margin:     0.02,
	Confidence: 0.95,
	Budget:     10 * time.Minute,
	Timeout:    5 * time.Minute,
	Counters:   []string{AutoCounters},

	BuildTimeout: 4 * time.Hour,
}

// The bounds on a fixed count of several layouts.
const (
	minLayouts = 4
	maxLayouts = 1000
)

// A Setting is a key of measure, which is also a command-line flag.
type Setting struct {
	Key, Help string
	set       func(m *Measure, text string) error
}

// Settings lists the keys of measure.
var Settings = []Setting{
	{"margin", "largest `change` that counts as none (default 2%)", func(m *Measure, text string) (err error) {
		m.Margin, err = parseFraction(text, 0, 0.5)
		return err
	}},
	{
		"confidence",
		"`chance` that all of a table's intervals hold (default 95%)",
		func(m *Measure, text string) (err error) {
			m.Confidence, err = parseFraction(text, 0.5, 1)
			return err
		},
	},
	{
		"rounds",
		"a fixed `count` of rounds, or auto to stop when decided (default auto)",
		func(m *Measure, text string) (err error) {
			m.Rounds, err = parseCount(text)
			return err
		},
	},
	{"budget", "measuring `time` per workload (default 10m)", func(m *Measure, text string) (err error) {
		m.Budget, err = ParseDuration(text)
		return err
	}},
	{"timeout", "longest `time` for one execution (default 5m)", func(m *Measure, text string) (err error) {
		m.Timeout, err = ParseDuration(text)
		return err
	}},
	{
		"build-timeout",
		"longest `time` for one command of a build (default 4h)",
		func(m *Measure, text string) (err error) {
			m.BuildTimeout, err = ParseDuration(text)
			return err
		},
	},
	{
		"cpus",
		"`count` of CPUs for the program, or auto for as many as it uses (default auto)",
		func(m *Measure, text string) (err error) {
			m.CPUs, err = parseCount(text)
			return err
		},
	},
	{
		"pin",
		"`list` of CPUs to choose from, such as 2-3,6 (default: all allowed)",
		func(m *Measure, text string) (err error) {
			m.Pin = nil
			if text != "auto" {
				m.Pin, err = cpulist.Parse(text)
			}
			return err
		},
	},
	{"counters", "`list` of perf events, auto, simulated or none (default auto)", func(m *Measure, text string) error {
		m.Counters = splitEvents(text)
		return nil
	}},
	{
		"start",
		"`state` of the program's files at its start: warm or cold (default warm)",
		func(m *Measure, text string) error {
			if text != "warm" && text != "cold" {
				return fmt.Errorf("want warm or cold, not %q", text)
			}
			m.Cold = text == "cold"
			return nil
		},
	},
	{
		"builds",
		"`count` of fresh builds of each cell, to give their costs intervals",
		func(m *Measure, text string) (err error) {
			m.Builds, err = parseCount(text)
			return err
		},
	},
	{
		"layouts",
		"`count` of link layouts to spread the rounds over; 1 times the binaries as linked (default auto)",
		func(m *Measure, text string) (err error) {
			m.Layouts, err = parseCount(text)
			if m.Layouts > 1 && (m.Layouts < minLayouts || m.Layouts > maxLayouts) {
				const problem = "an interval over layouts needs %d to %d of them, not %d; or say auto, or 1"
				return fmt.Errorf(problem, minLayouts, maxLayouts, m.Layouts)
			}
			return err
		},
	},
	{
		"lanes",
		"`count` of workloads to measure at once, each on cores of its own, or auto for all cores (default 1)",
		func(m *Measure, text string) error {
			count, err := parseCount(text)
			m.Lanes = cmp.Or(count, AutoLanes)
			return err
		},
	},
}

// MeasureKeys lists the keys of [Settings].
func MeasureKeys() (keys []string) {
	for _, s := range Settings {
		keys = append(keys, s.Key)
	}
	return keys
}

func (m *Measure) set(key, text string) error {
	return Settings[slices.Index(MeasureKeys(), key)].set(m, strings.TrimSpace(text))
}

// Override applies values given on the command line, by key.
func (m *Measure) Override(values map[string]string) error {
	for _, key := range MeasureKeys() {
		if text, ok := values[key]; ok {
			if err := m.set(key, text); err != nil {
				return fmt.Errorf("--%s: %w", key, err)
			}
		}
	}
	return nil
}

func (m *Measure) read(n node) {
	f := n.fields(MeasureKeys()...)
	for _, key := range MeasureKeys() {
		value := f[key]
		if value.absent() {
			continue
		}
		var texts []string
		for _, item := range value.items() {
			texts = append(texts, item.text())
		}
		value.check(m.set(key, strings.Join(texts, ",")))
	}
}

// parseFraction reads "2%" or "0.02", which must lie strictly between the bounds.
func parseFraction(text string, above, below float64) (float64, error) {
	digits, isPercent := strings.CutSuffix(text, "%")
	digits = strings.TrimSpace(digits)
	if isPercent {
		digits += "e-2"
	}
	x, err := strconv.ParseFloat(digits, 64)
	switch {
	case err != nil:
		return 0, fmt.Errorf("%q is not a percentage, such as 2%% or 0.5%%", text)
	case x > above && x < below:
		return x, nil
	case !isPercent && x/100 > above && x/100 < below:
		return 0, fmt.Errorf("%s is out of range (did you mean %s%%?)", text, text)
	}
	return 0, fmt.Errorf("%s must be above %g%% and below %g%%", text, 100*above, 100*below)
}

// parseShare is [parseFraction] for what may also be zero.
func parseShare(text string, below float64) (float64, error) {
	if x, err := strconv.ParseFloat(strings.TrimRight(text, "% "), 64); err == nil && x == 0 {
		return 0, nil
	}
	return parseFraction(text, 0, below)
}

// parseCount returns 0 for "auto".
func parseCount(text string) (int, error) {
	if strings.EqualFold(text, "auto") {
		return 0, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return 0, fmt.Errorf("want auto or a count of at least 1, not %q", text)
	}
	return n, nil
}

// ParseDuration reads a time as a matrix has it, such as "30s" or "10 min".
func ParseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(strings.NewReplacer(" ", "", "min", "m", "sec", "s").Replace(text))
	if err != nil || d <= 0 {
		return 0, fmt.Errorf("want a time with its unit, such as 30s or 10m, not %q", text)
	}
	return d, nil
}

// splitEvents divides a list at commas, except for commas inside "pmu/a=1,b=2/".
func splitEvents(text string) (events []string) {
	inside := false
	isSeparator := func(r rune) bool {
		if r == '/' {
			inside = !inside
		}
		return !inside && (r == ',' || r == ' ')
	}
	for _, event := range strings.FieldsFunc(text, isSeparator) {
		if !slices.Contains([]string{"none", "off", "false"}, event) {
			events = append(events, event)
		}
	}
	return events
}
