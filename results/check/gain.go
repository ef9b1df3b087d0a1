package check

import (
	"slices"
	"time"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// A gate may pass, and a claim be decided, long before the size of a gain is
// known. Its reader wants that too, so both go on for it while that is cheap.

const (
	// spareTime is the most that the rounds up to the next look may take, if the verdict does
	// not need them. Looks are half as far apart again each time, so all of them take three times that.
	spareTime = 4 * time.Second
	// overhead is about what an execution costs beside the program's time, its layout included.
	overhead = 20 * time.Millisecond
)

// nextLookCost is about how long it takes to bring pairs to their next look.
func nextLookCost(pairs ...pair) (cost time.Duration) {
	var counted []*results.Cell
	for _, p := range pairs {
		process := p.table.Process()
		rounds := stats.NextLook(process.Planned()) - process.Planned()
		for _, cell := range []*results.Cell{process.Cell(p.cell.Variant), process.Cell(p.against)} {
			// The benchmarks of one program share its executions.
			if !slices.Contains(counted, cell) {
				counted = append(counted, cell)
				execution := time.Duration(compare.TypicalTime(cell)*float64(time.Second)) + overhead
				cost += time.Duration(rounds) * execution
			}
		}
	}
	return cost
}

// pinDown asks for more rounds of a decided contest, until its gain can be quoted as a table's can.
func (j *Judge) pinDown(contest Contest, pairs []pair, changes []*compare.Change) {
	plan := stats.Plan{Margin: contest.Margin}
	if !plan.Precise(contest.mean, stats.Quotable) && nextLookCost(pairs...) <= spareTime {
		j.sharpen(pairs, changes)
	}
}

// gainMargin gives the margin under which a pair is called better. Its whole
// interval must lie beyond half of that, and so beyond what two nights differ by.
func (g gating) gainMargin(p pair) float64 {
	if !p.table.Unpaired {
		return p.table.Plan.Margin
	}
	noise, _ := g.nightly(p)
	return max(p.table.Plan.Margin, 2*noise)
}

// improves reports whether a change is for the better, and by enough to mention.
func improves(c *compare.Change, margin float64) bool {
	return !c.WithinLayout && c.Cost().Place(stats.AtMost(1-margin/2)).Side == stats.Inside
}

// noteGain marks a row that has passed if it also got better. If it only looks
// so as yet, it asks for more rounds. The run's programs share the spare time.
func (g gating) noteGain(f *Finding) {
	p, margin := f.pair, g.gainMargin(f.pair)
	if p.limit(0).eitherWay || !(f.Cost() < 1) {
		return
	}
	c := g.change(p, min(margin, maxMargin), 0)
	f.Improved = improves(c, margin)
	lack := compare.WideInterval
	switch {
	case f.Improved && c.LacksTailRounds(1-margin/2):
		lack = compare.FewRounds
		note := Note{Kind: MissedTail, Count: c.Totals.Rounds}
		if !slices.Contains(f.Notes, note) {
			f.Notes = append(f.Notes, note)
		}
	case f.Improved || !(f.Cost() < 1-margin):
		return
	}
	if g.live && p.varies(c) && nextLookCost(p)*time.Duration(g.programs()) <= spareTime {
		g.need(p, c, lack)
	}
}

// programs counts the tables that are measured by themselves.
func (j *Judge) programs() (n int) {
	for _, w := range j.run.Workloads {
		if w.Parent == "" {
			n++
		}
	}
	return n
}
