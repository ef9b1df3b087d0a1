// Package results holds what a run recorded, and the file that stores it.
//
// The file is append-only text in the Go benchmark format. Measurements are
// benchmark lines; everything else is JSON in comments, where it cannot split
// benchstat's tables.
package results

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/optbench/optbench/stats"
)

// A Run is one invocation on one host.
type Run struct {
	Header
	// Tables is in declared order.
	Tables []*Table
	// Sources names the files that the run was put together from, if it was not measured as one run.
	Sources []string
	// CutShort names the sources whose own runs failed or were interrupted.
	CutShort []string
	// Finished is false for a run that was interrupted, or is still going.
	Finished bool
	// Format is the version of the file that holds it, or 0.
	Format int

	workloads map[string]*Table
	cells     map[string]*Cell // by benchmark name
}

// DefaultMatrix is the file that commands read unless they are given another.
const DefaultMatrix = "matrix.yaml"

// A Header says where, when and on what a run was made.
type Header struct {
	ID      string    `json:"id"`
	Started time.Time `json:"started"`
	Version string    `json:"version"`
	Matrix  string    `json:"matrix"`
	// Commit is the commit of the matrix's folder, and Dirty marks uncommitted edits.
	Commit    string     `json:"commit,omitempty"`
	Dirty     bool       `json:"dirty,omitempty"`
	Seed      uint64     `json:"seed"`
	Host      Host       `json:"host"`
	Compilers []Compiler `json:"compilers"`
	// Plan judges the comparisons that span workloads, such as geomeans.
	Plan stats.Plan `json:"plan"`
	// Lanes is how many workloads it may measure at once, if several.
	Lanes int `json:"lanes,omitempty"`
	// Gate or Claims are what the run was made to decide, if anything.
	Gate   *Gate   `json:"gate,omitempty"`
	Claims []Claim `json:"claims,omitempty"`
	// Sides is nil unless its tables, or its claims, set the working tree against a revision.
	Sides *Sides `json:"sides,omitempty"`

	Inputs Inputs `json:"inputs,omitzero"`
	// Shard is nil unless the run is a part of its matrix. A run that was joined
	// from such parts has Shards in its place, and the RunID that they were given.
	Shard  *Shard        `json:"shard,omitempty"`
	Shards []JoinedShard `json:"shards,omitempty"`
	RunID  string        `json:"run_id,omitempty"`
}

// A Host is the machine that measured.
type Host struct {
	Name     string `json:"name"`
	Arch     string `json:"arch"`
	CPU      string `json:"cpu"`
	CPUs     int    `json:"cpus"`
	Kernel   string `json:"kernel"`
	Governor string `json:"governor"`
}

func (h Host) String() string {
	return fmt.Sprintf("%s (%d × %s, Linux %s, governor %s)", h.Name, h.CPUs, h.CPU, h.Kernel, h.Governor)
}

// A Compiler is one of the matrix's compilers as found on the host.
type Compiler struct {
	Name    string `json:"name"`
	Path    string `json:"path"`
	Version string `json:"version"`
	Linker  string `json:"linker"`
	// Digest tells apart builds of one version.
	Digest string `json:"digest,omitempty"`
}

// A Table is one command, measured under several variants.
type Table struct {
	Name    string     `json:"name"`
	Command string     `json:"command"`
	Plan    stats.Plan `json:"plan"`
	// CPUs is where the command was pinned.
	CPUs []int `json:"cpus,omitempty"`
	// LoadCPUs is where the command that loads a server was pinned.
	LoadCPUs []int     `json:"load_cpus,omitempty"`
	Counters []Counter `json:"counters,omitempty"`
	Notes    Notes     `json:"notes,omitempty"`

	// SelfTimed says that the program reports its own metrics, so that the time
	// of the whole process says nothing. Each metric is a workload with this
	// one as its Parent, whose rounds and cells' facts it shares.
	SelfTimed bool   `json:"self_timed,omitempty"`
	Parent    string `json:"parent,omitempty"`
	// Unit is the unit of a reported metric.
	Unit           Unit `json:"unit,omitempty"`
	HigherIsBetter bool `json:"higher_is_better,omitempty"`

	// Layouts is the most link layouts that any cell ran under, if several.
	Layouts int `json:"layouts,omitempty"`
	// LayoutSpans is only in files of format 1.
	LayoutSpans []LayoutSpan `json:"fewer_layouts,omitempty"`
	// StartUp is the time in seconds that starting any process took. Throttled names what held the program back,
	// if anything did.
	StartUp   float64 `json:"start_up,omitempty"`
	Throttled string  `json:"throttled,omitempty"`

	// Unpaired marks samples from other files, whose units have Meanings.
	Unpaired bool             `json:"unpaired,omitempty"`
	Meanings map[Unit]Meaning `json:"-"`
	// Models holds the CPU models that the imported files name.
	Models []string `json:"-"`

	// Done says that its rounds came to their end, and were not cut short.
	Done bool `json:"done,omitempty"`

	Cells []*Cell `json:"-"`
	// Rounds counts all rounds, both planned and repeated.
	Rounds int `json:"-"`
	// Company records the rounds that ran beside other lanes, and the solo rounds that checked them.
	Company Company `json:"-"`

	// repeats is in order of index.
	repeats []repeat
	// format is the version of the file that the workload was read from.
	format int
	parent *Table
	// places gives the index in Cells that each variant had when it was added. It is only a hint, since callers
	// may reorder Cells.
	places map[string]int
	// partsOf is nil unless the table was joined from several shards. It maps each
	// variant to the shards' own tables that have it.
	partsOf map[string][]*Table
}

// Primary is the unit on which the workload is judged.
func (w *Table) Primary() Unit { return cmp.Or(w.Unit, Time) }

// Meaning says how to read a unit of the workload.
func (w *Table) Meaning(u Unit) Meaning {
	m := w.Meanings[u]
	m.Exact = m.Exact || u.Exact()
	switch {
	case w.HigherIsBetter:
		m.Better = Higher
	case m.Better != Unknown:
		// The imported file stated the direction.
	case w.Unpaired:
		m.Better = u.usualDirection()
	default:
		m.Better = Lower
	}
	return m
}

// Tells reports whether a unit says anything about the workload's code. For a program that times itself, most
// units do not, since it runs for the same time however slow its code is.
func (w *Table) Tells(u Unit) bool {
	return u != LostTime && (!w.SelfTimed || u.OfBuild() || u == PeakRSS)
}

// Facts returns the record that holds a cell's status, baseline and build. For a
// reported metric, that is the cell of the program that reported it.
func (w *Table) Facts(c *Cell) *Cell {
	if w.parent == nil || c == nil {
		return c
	}
	return cmp.Or(w.parent.Cell(c.Variant), c)
}

// A Counter is an event that was asked for.
type Counter struct {
	Unit     Unit `json:"unit"`
	UserOnly bool `json:"user_only,omitempty"`
	// Named says that it was asked for by its name, and is not just one of the usual ones.
	Named bool `json:"named,omitempty"`
	// Unavailable gives the cause and the remedy if it was not counted.
	Unavailable string `json:"unavailable,omitempty"`
}

// A Status says whether a cell's measurements may be used.
type Status string

// Only OK cells are compared.
const (
	OK          Status = "ok"
	Failed      Status = "failed"
	Timeout     Status = "timeout"
	WrongOutput Status = "wrong-output"
	Skipped     Status = "skipped"
)

// A Role says why a cell that the matrix does not name is there.
type Role string

// These are the roles.
const (
	// ControlRole marks another cell's control.
	ControlRole Role = "control"
	// EqualInputsRole marks one revision's code on the other revision's inputs, and the cell that it is compared
	// with.
	EqualInputsRole Role = "equal-inputs"
	// OwnFlagsRole marks a workload that is built with its own flags, because a change altered flags that the flag
	// set overrides.
	OwnFlagsRole Role = "own-flags"
)

// A Cell is one variant of one workload.
type Cell struct {
	Workload string `json:"workload"`
	// Variant is "compiler/flags", or the name of Command.
	Variant string `json:"variant"`
	Command string `json:"command,omitempty"`
	// Flags holds the words of the cell's flag set. A control has the words of its original. Older runs have none.
	Flags []string `json:"flags,omitempty"`
	// Revision is the commit that it was built from, unless that is the run's
	// own. Its variant then ends in "@" and the commit's short name.
	Revision string `json:"revision,omitempty"`
	// Layouts counts the link layouts that it took in turn, if several.
	Layouts int `json:"layouts,omitempty"`
	// Baseline is the variant to compare with. A baseline names itself.
	Baseline string `json:"baseline"`
	// Control, unless empty, is the variant that has the extra flags which this cell's stages need, but not the
	// stages.
	Control string `json:"control,omitempty"`
	Role    Role   `json:"role,omitempty"`
	Status  Status `json:"status"`
	Reason  string `json:"reason"`
	// Log is the tail of what a failed step printed, and LogFile all of it.
	Log     string  `json:"log,omitempty"`
	LogFile string  `json:"log_file,omitempty"`
	Binary  string  `json:"binary"`
	Cached  bool    `json:"cached"`
	Stages  []Stage `json:"stages"`
	// Identity digests the code and data that the program loads. Cells of a
	// workload that share one cannot differ at run time.
	Identity string   `json:"identity,omitempty"`
	Commands []string `json:"commands,omitempty"`
	Notes    Notes    `json:"notes,omitempty"`
	// Differs says how the cell's output differs from the output of its baseline's revision.
	Differs string `json:"output_differs,omitempty"`
	// ChangedInputs names the files that it reads and that differ in its baseline's revision.
	ChangedInputs []string `json:"changed_inputs,omitempty"`
	// EqualInputs, unless empty, names the variant that runs the same code as this cell, on the same inputs as the
	// baseline of that variant.
	EqualInputs string `json:"equal_inputs,omitempty"`
	// Unobserved, unless empty, says why it is not known which files the cell reads. ChangedInputs then holds all
	// the files that it might read.
	Unobserved string `json:"unobserved,omitempty"`
	// Suspected gives, for each unit, the number of rounds that had been run when the cell first looked like a
	// regression. The later rounds must confirm the regression by themselves.
	Suspected map[Unit]int `json:"suspected,omitempty"`

	// Samples is indexed by round, or by build for a build's units. A round
	// that lacks a value holds NaN, and the slice ends at the last that has one.
	Samples map[Unit][]float64 `json:"-"`

	// host is the host of the shard that measured the cell. It is nil unless the run was joined.
	host *Host
}

// A Stage is the proof that an optimisation step ran on a cell's code.
type Stage struct {
	Name     string `json:"name"`
	Applied  bool   `json:"applied"`
	Evidence string `json:"evidence"`
	// Added holds the flags that the stage needed and is not credited with.
	Added []string `json:"added,omitempty"`
}

// A Value is one measurement.
type Value struct {
	Unit  Unit
	Value float64
}

// A Sample is what one execution, or one build, of a cell measured.
type Sample struct {
	Cell   *Cell
	Values []Value
}

// Cell returns the workload's cell for a variant, or nil.
func (w *Table) Cell(variant string) *Cell {
	if i := w.Index(variant); i >= 0 {
		return w.Cells[i]
	}
	return nil
}

// Index returns the position in Cells of a variant's cell, or -1.
func (w *Table) Index(variant string) int {
	if i := w.places[variant]; i < len(w.Cells) && w.Cells[i].Variant == variant {
		return i
	}
	if variant == "" {
		return -1
	}
	return slices.IndexFunc(w.Cells, func(c *Cell) bool { return c.Variant == variant })
}

// Table returns the run's table of a name, or nil.
func (r *Run) Table(name string) *Table { return r.workloads[name] }

// Process returns the workload whose executions w's samples come from: w itself,
// unless it is a reported metric.
func (w *Table) Process() *Table { return cmp.Or(w.parent, w) }

// setWorkload declares a workload, or replaces what was said of it.
func (r *Run) setWorkload(w *Table) {
	w.parent = r.workloads[w.Parent]
	w.format = cmp.Or(w.format, r.Format)
	if old := r.workloads[w.Name]; old != nil {
		// A workload record does not hold the cells or the rounds, so those are kept.
		w.Cells = old.Cells
		w.places = old.places
		w.Rounds = old.Rounds
		w.repeats = old.repeats
		w.Company = old.Company
		*old = *w
		return
	}
	if r.workloads == nil {
		r.workloads = map[string]*Table{}
		r.cells = map[string]*Cell{}
	}
	r.workloads[w.Name] = w
	r.Tables = append(r.Tables, w)
}

// setCell declares a cell, or replaces what was said of it.
func (r *Run) setCell(c *Cell) error {
	w := r.workloads[c.Workload]
	if w == nil {
		return fmt.Errorf("cell of undeclared workload %q", c.Workload)
	}
	for unit, round := range c.Suspected {
		if round < 0 {
			return fmt.Errorf("%s of %s is suspected since round %d", unit, c.Variant, round)
		}
	}
	name := BenchmarkName(c)
	if old := r.cells[name]; old != nil {
		c.Samples = old.Samples
		*old = *c
		return nil
	}
	c.Samples = map[Unit][]float64{}
	r.cells[name] = c
	if w.places == nil {
		w.places = map[string]int{}
	}
	w.places[c.Variant] = len(w.Cells)
	w.Cells = append(w.Cells, c)
	return nil
}

func (r *Run) addBuild(s Sample) {
	for _, v := range s.Values {
		s.Cell.Samples[v.Unit] = append(s.Cell.Samples[v.Unit], v.Value)
	}
}
