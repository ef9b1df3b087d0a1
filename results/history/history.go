// Package history follows benchmarks through a folder of runs, and finds where
// they changed.
//
// A run gives a series one point, however many samples it took: they share the
// state of the host at that time, so they cannot show how runs differ.
package history

import (
	"strings"
	"time"

	"github.com/optbench/optbench/results"
)

// A History is a folder's runs, and the series through them.
type History struct {
	Dir string
	// Runs is oldest first.
	Runs   []*RunInfo
	Series []*Series
	// Damaged holds the errors of files that look like results and cannot be
	// read, and Ignored the names of files that are no results.
	Damaged []Damage
	Ignored []string
	// Units holds those that any run measured, chosen or not.
	Units []results.Unit
}

// A Damage is why a file was left out.
type Damage struct {
	File string
	Err  error
}

// A RunInfo describes one run of a history: a file, or the shards of one stored run.
type RunInfo struct {
	// File is relative to the folder.
	File string
	// Started and Commit are zero where the file does not say.
	Started time.Time
	Commit  string
	Dirty   bool
	// Unfinished marks a stored run that was cut short.
	Unfinished bool

	// setup holds the versions of its compilers and of its host's settings.
	setup map[part]version
}

// A part is a compiler, or a setting of one type of host.
type part struct {
	name     string
	compiler bool
	host     Host
}

// A version's digest tells apart two builds of one name.
type version struct{ name, digest string }

// A Host is a type of machine. Machines of one type share their series.
type Host struct {
	CPU string
	// Machine is what else is known, such as the architecture.
	Machine string
}

func (h Host) String() string { return strings.Trim(h.CPU+", "+h.Machine, ", ") }

// A Key tells one series from another.
type Key struct {
	// Variant is empty, and Package may not be, for other tools' results.
	Workload, Variant, Package string
	Unit                       results.Unit
	Host                       Host
	// Dirty says that the runs had uncommitted edits.
	Dirty bool
}

// A Series is one metric of one cell on one type of host.
type Series struct {
	Key
	Meaning results.Meaning
	// Points is oldest first, and has none for a run in which the cell failed.
	Points []Point

	// rows holds the names that the importers give it.
	rows [2]string
	// primary says that it is the metric on which its workload is judged.
	primary bool
}

// A Point is what one run measured.
type Point struct {
	// Run is an index of [History.Runs].
	Run int
	// Value is the median of the samples.
	Value float64

	// samples counts them, and scatter is their relative deviation.
	samples int32
	scatter float32
}

// Values returns the values of the points.
func (s *Series) Values() []float64 {
	values := make([]float64, len(s.Points))
	for i, p := range s.Points {
		values[i] = p.Value
	}
	return values
}

// Last returns the newest point.
func (s *Series) Last() Point { return s.Points[len(s.Points)-1] }
