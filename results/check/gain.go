package check

import (
	"slices"
	"time"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// A gate may pass, and a claim may be decided, long before the size of a gain is known.
// Readers want that size too, so both go on measuring for it while that is cheap.

const (
	// spareTime is the most that the rounds up to the next look may take, if the verdict does not need them.
	// Each look comes 1.5 times as late as the one before, so all such rounds take about three times as long.
	spareTime = 4 * time.Second
	// overhead is about what an execution costs in addition to the program's own time, including its layout.
	overhead = 20 * time.Millisecond
)

// nextLookCost estimates how long it takes to bring the pairs to their next look.
func nextLookCost(pairs ...pair) (cost time.Duration) {
	counted := map[*results.Cell]bool{}
	for _, p := range pairs {
		process := p.table.Process()
		rounds := stats.NextLook(process.Planned()) - process.Planned()
		for _, cell := range []*results.Cell{process.Cell(p.cell.Variant), process.Cell(p.against)} {
			// The benchmarks of one program share its executions.
			if counted[cell] {
				continue
			}
			counted[cell] = true
			execution := time.Duration(compare.TypicalTime(cell)*float64(time.Second)) + overhead
			cost += time.Duration(rounds) * execution
		}
	}
	return cost
}

// refineGain asks for more rounds of a decided contest, until its gain is as precise as a table's would be.
func (j *Judge) refineGain(contest Contest, pairs []pair, changes []*compare.Change) {
	plan := stats.Plan{Margin: contest.Margin}
	if !plan.Precise(contest.mean, stats.Quotable) && nextLookCost(pairs...) <= spareTime {
		j.narrowMean(pairs, changes)
	}
}

// improves reports whether a change is for the better, and by enough to mention.
func improves(c *compare.Change, margin float64) bool {
	return !c.WithinLayout && c.Cost().Place(stats.AtMost(1-margin/2)).Side == stats.Inside
}

// noteGain marks a finding that has passed as improved, if it is shown to be better.
// If it only looks better so far, it asks for more rounds. All of the run's programs share the spare time.
func (g *gating) noteGain(f *Finding) {
	p := f.pair
	if !p.hasDirection() || !(f.Cost() < 1) {
		return
	}
	margin := g.baselines.gainMargin(p)
	c := g.baselines.change(p, min(margin, maxMargin))
	f.Improved = improves(c, margin)
	var lack compare.Lack
	switch {
	case f.Improved && c.LacksTailRounds(1-margin/2):
		lack = compare.FewRounds
		if note := (Note{Kind: MissedTail, Count: c.Totals.Rounds}); !slices.Contains(f.Notes, note) {
			f.Notes = append(f.Notes, note)
		}
	case !f.Improved && f.Cost() < 1-margin:
		lack = compare.WideInterval
	default:
		return
	}
	if g.live && p.gainsFromRounds(c) && nextLookCost(p)*time.Duration(countPrograms(g.judge.run)) <= spareTime {
		g.judge.need(p, c, lack)
	}
}

// countPrograms counts the tables that have executions of their own.
func countPrograms(run *results.Run) (n int) {
	for _, w := range run.Tables {
		if w.Parent == "" {
			n++
		}
	}
	return n
}
