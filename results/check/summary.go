package check

import (
	"cmp"
	"slices"

	"github.com/optbench/optbench/results"
)

// A Ground is what a gate's verdict rests on.
type Ground string

// The grounds.
const (
	// ByFindings is that of a verdict that is the outcome of the gravest finding.
	ByFindings Ground = "findings"
	// Unfinished is that of a run that was interrupted, or lacks shards.
	Unfinished Ground = "unfinished"
	// CutShort is that of a file whose making failed.
	CutShort Ground = "cut-short"
	// NothingCompared is that of a run in which no row has both sides.
	NothingCompared Ground = "nothing-compared"
	// LoneShard is that of a shard that has found nothing to fail the gate. Only all shards can pass it.
	LoneShard Ground = "lone-shard"
	// ByLeniency is that of a pass with undecided findings.
	ByLeniency Ground = "leniency"
)

// Count gives the number of findings with an outcome.
func (g *Gate) Count(o Outcome) (n int) {
	for _, f := range g.Findings {
		if f.Outcome == o {
			n++
		}
	}
	return n
}

// Cost is the ratio by which findings are ranked. Lower is better.
func (f Finding) Cost() float64 {
	if f.pair.table == nil || f.Change == nil {
		return 1
	}
	return f.Change.Cost().Ratio.Center
}

func (g *Gate) conclude(run *results.Run) {
	slices.SortStableFunc(g.Findings, func(a, b Finding) int {
		graver := slices.Index(gravity, a.Outcome) - slices.Index(gravity, b.Outcome)
		return cmp.Or(graver, cmp.Compare(b.Cost(), a.Cost()))
	})
	g.Verdict, g.Ground = g.verdict(run)
}

// IsLoneShard reports whether a run is one of several shards, by itself.
func IsLoneShard(run *results.Run) bool { return run.Shard != nil && run.Shard.Count > 1 }

func (g *Gate) verdict(run *results.Run) (Outcome, Ground) {
	lone := IsLoneShard(run)
	compared := slices.ContainsFunc(g.Findings, func(f Finding) bool { return f.Change != nil })
	// A row with no interval has not been judged at all, so a warning will not do for it.
	blind := slices.ContainsFunc(g.Findings, func(f Finding) bool {
		return f.Outcome == Undecided && !f.Change.Ratio.Bounded()
	})
	switch {
	case g.Count(Regressed) > 0:
		return Regressed, ByFindings
	case !run.Finished || run.Partial() != "" && !lone:
		return Unmeasured, Unfinished
	case run.CutShort != nil:
		return Unmeasured, CutShort
	case g.Count(Unmeasured) > 0:
		return Unmeasured, ByFindings
	case !compared && !lone:
		return Unmeasured, NothingCompared
	case g.Count(Undecided) > 0 && (!g.Lenient || blind):
		return Undecided, ByFindings
	case lone:
		return Passed, LoneShard
	case g.Count(Undecided) > 0:
		return Passed, ByLeniency
	}
	return Passed, ByFindings
}
