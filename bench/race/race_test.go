package race_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/optbench/optbench/bench/race"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

func executions(c *race.Contender) int { return len(compare.Values(c.Cell, results.Time)) }

func TestEachRoundHasItsOwnOrderAndOneSeed(t *testing.T) {
	w := newWorld(t, 1)
	table := w.table(program{ratio: 1}, program{ratio: 1}, program{ratio: 1})
	table.Rounds = 60
	w.report()
	firsts, seeds := map[*race.Contender]int{}, map[uint64]bool{}
	for round := range slices.Chunk(w.log, 3) {
		firsts[round[0].Contender]++
		seeds[round[0].Seed] = true
		if round[0].Seed != round[2].Seed || round[0].Number != round[2].Number {
			t.Fatalf("one round was %+v", round)
		}
	}
	for _, c := range table.Contenders {
		if firsts[c] < 10 || executions(c) != 60 || len(seeds) != 60 {
			t.Errorf(
				"%s went first in %d of %d rounds, with %d seeds",
				c.Cell.Variant,
				firsts[c],
				executions(c),
				len(seeds),
			)
		}
	}
}

func TestAVerdictTakesTheRoundsThatItsTailCallsFor(t *testing.T) {
	for _, c := range []struct {
		ratio   float64
		unit    time.Duration
		verdict stats.Verdict
		rounds  int
	}{
		{1, 35 * time.Millisecond, stats.Same, 29},
		{0.95, 35 * time.Millisecond, stats.Better, 29},
		{0.7, 35 * time.Millisecond, stats.Better, 8},
		{1.3, 35 * time.Millisecond, stats.Worse, 8},
		{1.3, time.Second, stats.Worse, 4},
		{0.4, time.Second, stats.Better, 4},
		{1, time.Second, stats.Same, 29},
	} {
		w := newWorld(t, 1)
		w.unit = c.unit
		w.table(program{ratio: 1, linkTime: relink}, program{ratio: c.ratio, linkTime: relink})
		if got := w.change(); got.Verdict != c.verdict || w.Tables[0].Planned() != c.rounds || got.MissedTail > 0 {
			t.Errorf("%+v: %s after %d rounds", c, got.Verdict, got.N)
		}
	}
}

func TestADecidedVariantDropsOutAndTheBaselineStays(t *testing.T) {
	w := newWorld(t, 1)
	table := w.table(program{ratio: 1}, program{ratio: 3}, program{ratio: 1})
	w.report()
	for i, want := range []int{29, 8, 29} {
		if got := executions(table.Contenders[i]); got != want {
			t.Errorf("contender %d ran %d times, want %d", i, got, want)
		}
	}
}

func TestABudgetEndsATableAndTheRowSaysWhatItCouldHaveMissed(t *testing.T) {
	w := newWorld(t, 1)
	// The links alone would take the budget several times over.
	w.table(program{ratio: 1, linkTime: time.Second / 2}, program{ratio: 1, linkTime: time.Second / 2}).Budget = time.Second
	c := w.change()
	if v := w.visits[0]; v.Stop != race.OutOfBudget || v.Spent > time.Second || c.N != 14 {
		t.Errorf("%+v after %d rounds", v, c.N)
	}
	if c.Verdict != stats.Same || c.MissedTail < 0.19 || c.MissedTail > 0.2 {
		t.Errorf("%s, and could have missed %v", c.Verdict, c.MissedTail)
	}
}

func TestAHopelessTableEndsAtTheMostRounds(t *testing.T) {
	w := newWorld(t, 1)
	w.host = normal(w.random, 0.5)
	w.pair(1)
	if c := w.change(); c.N != stats.MaxRounds || w.visits[0].Stop != race.OutOfRounds || len(w.visits) != 1 {
		t.Errorf("%d rounds, and %+v", c.N, w.visits)
	}
}

func TestEachRoundHasANewLayoutAndNoneIsLinkedInVain(t *testing.T) {
	w := newWorld(t, 1)
	table := w.table(
		program{ratio: 1, linkTime: relink},
		program{ratio: 3, linkTime: relink},
		program{ratio: 1, linkTime: relink},
	)
	w.report()
	for _, e := range w.log {
		if e.Layout != e.Number {
			t.Fatalf("round %d ran under layout %d", e.Number, e.Layout)
		}
	}
	for i, want := range []int{29, 8, 29} {
		if c := table.Contenders[i]; len(w.links[c]) != want || c.Cell.Layouts != want {
			t.Errorf("contender %d had %d links and %d layouts, want %d", i, len(w.links[c]), c.Cell.Layouts, want)
		}
	}
}

func TestLayoutsCostNoMoreThanABuildOrTenSeconds(t *testing.T) {
	for _, c := range []struct {
		link, build time.Duration
		layouts     int
	}{
		{time.Minute, time.Minute, 4},
		{time.Second, time.Second, 8},
		{time.Second, time.Minute, 64},
		{time.Millisecond, time.Second, race.MaxLayouts},
	} {
		w := newWorld(t, 1)
		table := w.table(
			program{ratio: 1, linkTime: time.Millisecond},
			program{ratio: 1, linkTime: c.link, buildTime: c.build},
		)
		table.Rounds = 300
		change, costly := w.change(), table.Contenders[1]
		if len(w.links[costly]) != c.layouts || change.Layouts != c.layouts || change.N != 300 {
			t.Errorf("%+v: %d links, and an interval over %d layouts", c, len(w.links[costly]), change.Layouts)
		}
	}
}

func TestQuickProgramsAreNotLinkedForLongerThanTheyRun(t *testing.T) {
	w := newWorld(t, 1)
	w.unit, w.host = time.Millisecond, normal(w.random, 0.3)
	table := w.table(program{ratio: 1, linkTime: relink}, program{ratio: 1, linkTime: relink})
	table.Budget = 2 * time.Second
	if c := w.change(); c.N < 500 || c.Layouts != 32 {
		t.Errorf("%d layouts in %d rounds", c.Layouts, c.N)
	}
}

func TestAFixedCountOfLayoutsIsTakenInTurn(t *testing.T) {
	w := newWorld(t, 1)
	table := w.table(program{ratio: 1, linkTime: time.Hour}, program{ratio: 3, linkTime: time.Hour})
	table.Layouts = 10
	if c := w.change(); c.Layouts != 10 || c.N != 12 || len(w.links[table.Contenders[0]]) != 10 {
		t.Errorf("%d layouts in %d rounds", c.Layouts, c.N)
	}
}

func TestRoundsStopWhereOnlyMoreLayoutsCouldHelp(t *testing.T) {
	w := newWorld(t, 1)
	p := program{ratio: 1, linkTime: time.Minute, byLayout: spread(0.05)}
	w.table(p, p)
	if c := w.change(); c.Verdict != stats.Unresolved || !c.LayoutBound || c.N > 12 ||
		w.visits[0].Stop != race.Finished {
		t.Errorf("%s after %d rounds", c.Verdict, c.N)
	}
}

func TestEqualBuildsAreNotLinkedAgain(t *testing.T) {
	w := newWorld(t, 1)
	p := program{ratio: 1, linkTime: relink, identity: "one"}
	w.table(p, p)
	if g := w.gate(results.Gate{}); g.Verdict != check.Passed || len(w.log) != 2 || len(w.links) > 0 {
		t.Errorf("after %d executions and links %v: %s", len(w.log), w.links, w.headline(g))
	}
}

// at makes the executions of some numbers take so many times as long.
func at(factor float64, numbers ...int) func(int, *rand.Rand) float64 {
	return func(n int, _ *rand.Rand) float64 {
		if slices.Contains(numbers, n) {
			return factor
		}
		return 1
	}
}

func TestASlowExecutionIsBlamedOnItsLayoutOnlyIfThatIsSlowAgain(t *testing.T) {
	w := newWorld(t, 1)
	w.table(program{ratio: 1, linkTime: relink}, program{ratio: 1, linkTime: relink, byExecution: at(2, 14)})
	c := w.change()
	under14 := slices.DeleteFunc(slices.Clone(w.log), func(e logged) bool { return e.Layout != 14 })
	if len(under14) != 2*3 || c.Typical.Hi > 1.005 || c.Totals.Ratio < 1.003 || c.N < 100 {
		t.Errorf("layout 14 ran %d times; after %d rounds, %+v", len(under14), c.N, c.Comparison)
	}
}

func TestADisturbedRoundIsRunAgainAndLeftOut(t *testing.T) {
	w := newWorld(t, 1)
	quiet, executed := w.host, 0
	w.host = func() (float64, float64) {
		if executed++; executed == 11 || executed == 31 {
			return 3, 2
		}
		return quiet()
	}
	w.pair(1)
	c := w.change()
	if record := w.Tables[0]; record.Rounds != 31 || record.Planned() != 29 || c.N != 29 || c.Verdict != stats.Same {
		t.Errorf("%s after %d rounds, %d of them planned, and n = %d", c.Verdict, record.Rounds, record.Planned(), c.N)
	}
}

func TestAHostThatIsAlwaysBusyIsSoonTakenAsItIs(t *testing.T) {
	w := newWorld(t, 1)
	quiet := w.host
	w.host = func() (float64, float64) {
		factor, _ := quiet()
		return 2 * factor, factor
	}
	w.pair(1)
	if c := w.change(); c.Verdict != stats.Same || w.Tables[0].Rounds > 50 {
		t.Errorf("%s after %d rounds", c.Verdict, w.Tables[0].Rounds)
	}
}

func TestAVariantThatIsAlwaysDisturbedIsNotRunAgainAndAgain(t *testing.T) {
	w := newWorld(t, 1)
	w.host = func() (float64, float64) {
		if w.log[len(w.log)-1].Cell.Variant == "new" && w.random.IntN(20) > 0 {
			return 1.03, 0.03
		}
		return 1, 0
	}
	w.pair(0.9)
	if c := w.change(); c.Verdict != stats.Better || w.Tables[0].Rounds > 50 {
		t.Errorf("%s after %d rounds", c.Verdict, w.Tables[0].Rounds)
	}
}

func TestAFailedContenderLeavesTheRestRacing(t *testing.T) {
	w := newWorld(t, 1)
	var table *race.LiveTable
	table = w.table(
		program{ratio: 1},
		program{ratio: 1},
		program{ratio: 1, byExecution: func(n int, _ *rand.Rand) float64 {
			if n == 5 {
				table.Contenders[2].Cell.Status = results.Failed
			}
			return 1
		}},
	)
	if c := w.change(); c.Verdict != stats.Same || executions(table.Contenders[2]) != 5 {
		t.Errorf("%s, and %d samples of the one that failed", c.Verdict, executions(table.Contenders[2]))
	}
}

func TestAnInterruptedRaceGoesOnWhereItStopped(t *testing.T) {
	w := newWorld(t, 1)
	ctx, interrupt := context.WithCancel(t.Context())
	stopping := program{ratio: 1, linkTime: time.Second, byExecution: func(n int, _ *rand.Rand) float64 {
		if n == 10 {
			interrupt()
		}
		return 1
	}}
	table := w.table(program{ratio: 1, linkTime: relink}, stopping, program{ratio: 3, linkTime: relink})
	if err := w.raceUntil(ctx, check.Tables{}); !errors.Is(err, context.Canceled) || table.Record.Done {
		t.Fatalf("it ended with %v", err)
	}
	if table.Record.Rounds != 10 || w.visits[0].Stop != race.Interrupted {
		t.Errorf("%d rounds, and %+v", table.Record.Rounds, w.visits[0])
	}
	c := w.change()
	if c.N != 29 || c.Layouts != 8 || executions(table.Contenders[2]) != 8 {
		t.Errorf(
			"%d rounds over %d layouts, and %d of the one that was decided",
			c.N,
			c.Layouts,
			executions(table.Contenders[2]),
		)
	}
}

// recruiter is a policy that adds a contender once the table has begun.
type recruiter struct {
	*world
	newcomer *race.Contender
}

func (r *recruiter) Needs(run *results.Run) []compare.Need {
	table := r.tables[0]
	if r.newcomer == nil && table.Record.Rounds >= stats.FirstLook {
		r.newcomer = r.join(table, program{ratio: 0.5, linkTime: relink})
		return []compare.Need{{Table: table.Record, Cell: r.newcomer.Cell, Against: "old"}}
	}
	return check.Tables{}.Needs(run)
}

func TestAContenderMayJoinARunningTable(t *testing.T) {
	w := newWorld(t, 1)
	table := w.table(program{ratio: 1, linkTime: relink}, program{ratio: 3, linkTime: relink})
	policy := &recruiter{world: w}
	w.race(policy)
	c := compare.Against(table.Record, policy.newcomer.Cell, "old", results.Time)
	if c.Verdict != stats.Better || c.N != c.Layouts || slices.Min(w.links[policy.newcomer]) != stats.FirstLook {
		t.Errorf("%s after %d rounds under %v", c.Verdict, c.N, w.links[policy.newcomer])
	}
}
