//go:build linux

package tune

import (
	"context"
	"time"

	"github.com/optbench/optbench/bench/tune/space"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// A lab builds and measures for a search: this host, or a simulation. Its errors end the search.
type lab interface {
	now() time.Time
	// moves lists what may be added to a foundation, and learns where that spends its time.
	moves(ctx context.Context, f space.Foundation) ([]space.Offer, error)
	build(ctx context.Context, builds []space.Build) ([]buildResult, error)
	// screen measures some builds against an anchor, and checks the output of all. They have been built.
	screen(ctx context.Context, anchor space.Build, rivals []space.Build, e effort) (screening, error)
}

// A buildResult is the outcome of a build, over all workloads.
type buildResult struct {
	// code is equal for builds that the metric cannot tell apart.
	code string
	// size is the mean logarithm of the code's size.
	size float64
	// cost is the time of its steps, and fresh says that any had to run.
	cost    time.Duration
	fresh   bool
	failure *failure
}

// A failure is why a build cannot win.
type failure struct {
	Workload string
	Status   results.Status
	Reason   string
}

// A screening is the outcome of one short race.
type screening struct {
	// readings has one for each rival.
	readings []reading
	// anchorFailure, unless nil, leaves the readings without meaning.
	anchorFailure *failure
	// rounds counts the executions of all contenders, as rounds of one on every workload.
	rounds float64
}

// A reading is a rival against its anchor, in logarithms of ratios. Lower is better.
type reading struct {
	// cost is in the metric that is searched for, and noise is its standard error.
	cost, noise float64
	time        float64
	// missing says that the race ended before the rival had run on every workload.
	missing bool
	failure *failure
}

// An effort says how long a rival stays in a screening.
type effort struct {
	// least and most bound its rounds.
	least, most int
	// bar is the cost that a rival must get below to be of interest. It drops
	// out once it lies above that by doubt standard errors.
	bar, doubt float64
	// precision is the standard error at which more rounds would change no decision.
	precision float64
	// contest lowers the bar to near the best of the rivals.
	contest bool
	// afresh measures even code that has been measured before.
	afresh bool
}

// keeps reports whether a rival goes on after some rounds. Best is the lowest cost in the race.
func (e effort) keeps(r reading, rounds int, best float64) bool {
	// A rival that lies this many standard errors below the bar needs no more rounds.
	const clearErrors = 3
	// In a contest, the bar lies this far above the best rival.
	const near = 0.01
	bar := e.bar
	if e.contest {
		bar = min(bar, best+near)
	}
	isPrecise := r.noise < e.precision
	isClearlyGood := !e.contest && r.cost+clearErrors*r.noise < bar
	switch {
	case r.noise == 0, rounds >= e.most:
		return false
	case rounds < e.least:
		return true
	case rounds >= stats.Offsets && (isPrecise || isClearlyGood):
		return false
	}
	return r.cost-e.doubt*r.noise < bar
}
