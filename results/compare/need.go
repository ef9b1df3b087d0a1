package compare

import "github.com/optbench/optbench/results"

// A Need is a comparison that more rounds must go to.
type Need struct {
	// Cell is that of Table, which may be a reported metric's.
	Table *results.Workload
	Cell  *results.Cell
	// Against names the other side. It is empty for a cell that is measured by itself.
	Against string
	Unit    results.Unit
	// Change is how the comparison stands, or nil if it has no rounds yet.
	Change *Change
	Lack   Lack
	// WithoutBaseline says that the two sides need no company from the cell's baseline.
	WithoutBaseline bool
}

// A Lack is why a comparison needs more rounds.
type Lack int

// The lacks.
const (
	// FewRounds is that of a comparison with too few rounds for an interval, or
	// to have met a rare slow execution.
	FewRounds Lack = iota
	// WideInterval is that of one whose interval must narrow.
	WideInterval
	// Unconfirmed is that of one that looks regressed. Rounds from now on must
	// show that by themselves.
	Unconfirmed
)
