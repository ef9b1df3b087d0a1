package compare

import "github.com/optbench/optbench/results"

// A Need is a comparison that more rounds must go to.
type Need struct {
	// Cell is a cell of Table, which may be the table of a reported metric.
	Table *results.Table
	Cell  *results.Cell
	// Against names the other side. It is empty for a cell that is measured by itself.
	Against string
	Unit    results.Unit
	// Change is how the comparison stands, or nil if it has no rounds yet.
	Change *Change
	Lack   Lack
	// WithoutBaseline says that the cell's baseline need not take part in the further rounds.
	WithoutBaseline bool
}

// A Lack is why a comparison needs more rounds.
type Lack int

// These are the reasons for more rounds.
const (
	// FewRounds means that there are too few rounds for an interval, or to have met a rare slow execution.
	FewRounds Lack = iota
	// WideInterval means that the interval is too wide for a verdict.
	WideInterval
	// Unconfirmed means that the comparison looks like a regression, which the rounds from now on must show by
	// themselves.
	Unconfirmed
)
