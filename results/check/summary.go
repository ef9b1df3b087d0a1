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
	// ByFindings means that the verdict is the outcome of the most severe finding.
	ByFindings Ground = "findings"
	// Unfinished means that the run was interrupted, or lacks shards.
	Unfinished Ground = "unfinished"
	// CutShort means that the program which wrote one of the files failed.
	CutShort Ground = "cut-short"
	// NothingCompared means that no cell has both sides.
	NothingCompared Ground = "nothing-compared"
	// LoneShard means that one shard has found nothing to fail the gate. Only the joined shards can pass it.
	LoneShard Ground = "lone-shard"
	// ByLeniency means that the gate passed with undecided findings, as `unresolved: warn` allows.
	ByLeniency Ground = "leniency"
)

// Count gives the number of findings with an outcome.
func (g *GateResult) Count(o Outcome) (n int) {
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

// conclude sorts the findings, and gives the gate its verdict.
func (g *GateResult) conclude(run *results.Run) {
	slices.SortStableFunc(g.Findings, func(a, b Finding) int {
		severity := slices.Index(bySeverity, a.Outcome) - slices.Index(bySeverity, b.Outcome)
		return cmp.Or(severity, cmp.Compare(b.Cost(), a.Cost()))
	})
	g.Verdict, g.Ground = g.verdict(run)
}

// IsLoneShard reports whether a run is one of several shards, by itself.
func IsLoneShard(run *results.Run) bool { return run.Shard != nil && run.Shard.Count > 1 }

func (g *GateResult) verdict(run *results.Run) (Outcome, Ground) {
	lone := IsLoneShard(run)
	compared := slices.ContainsFunc(g.Findings, func(f Finding) bool { return f.Change != nil })
	// A row with no interval has not been judged at all, so a warning will not do for it.
	lacksInterval := slices.ContainsFunc(g.Findings, func(f Finding) bool {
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
	case g.Count(Undecided) > 0 && (!g.Lenient || lacksInterval):
		return Undecided, ByFindings
	case lone:
		return Passed, LoneShard
	case g.Count(Undecided) > 0:
		return Passed, ByLeniency
	}
	return Passed, ByFindings
}
