package race

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// A group is the contenders of one round, in declared order.
type group []*Contender

// where returns the contenders that meet a condition.
func (g group) where(keep func(*Contender) bool) group {
	return slices.DeleteFunc(slices.Clone(g), func(c *Contender) bool { return !keep(c) })
}

// alive returns the contenders that have not failed.
func (g group) alive() group { return g.where((*Contender).ok) }

// ranIn returns the contenders that took part in the round at an index.
func (g group) ranIn(index int) group {
	return g.where(func(c *Contender) bool { return c.Cell.Ran(index) })
}

// disturbedIn returns the contenders from which other work took the CPU in the round at an index.
func (g group) disturbedIn(index int) group {
	return g.where(func(c *Contender) bool { return c.Cell.Disturbed(index) })
}

// cost is about how long a round of the group takes.
func (g group) cost() (total time.Duration) {
	for _, c := range g {
		total += c.Cost
	}
	return total
}

func (t *LiveTable) alive() group { return group(t.Contenders).alive() }

// named returns the contenders of some variants, except any that have failed.
func (t *LiveTable) named(variants []string) group {
	if len(variants) == 0 {
		return nil
	}
	wanted := map[string]bool{}
	for _, variant := range variants {
		wanted[variant] = true
	}
	return t.alive().where(func(c *Contender) bool { return wanted[c.Cell.Variant] })
}

// allAlike reports whether the table compares builds that cannot differ at run time.
func (t *LiveTable) allAlike() bool {
	identity := t.Contenders[0].Cell.Identity
	differs := func(c *Contender) bool { return c.Cell.Identity != identity }
	return len(t.Contenders) > 1 && identity != "" && !slices.ContainsFunc(t.Contenders, differs)
}

// A tableState is a table in progress. It is shared by the types that run the table's rounds ([rounds]),
// decide who goes on ([looks]), check for interference ([companyCheck]) and put these together ([visitor]).
type tableState struct {
	*LiveTable
	engine       *engine
	random       *rand.Rand
	layouts      *layouts
	disturbances disturbances
	// spent is how much of the budget has been used, and lastCost is the time of the last planned round.
	spent, lastCost time.Duration
	// exhausted says that another visit would add nothing.
	exhausted bool
	// usedLane says that the table has been in a lane, and so must have enough rounds for a solo round.
	usedLane bool

	// stop is why the visit in progress must end, if it is not Finished.
	stop Stop
	// earlierRounds counts the rounds before the visit in progress.
	earlierRounds int
	// lock is nil unless the visit in progress is in a lane.
	lock *activityLock
}

func newTableState(e *engine, t *LiveTable, index int) *tableState {
	// A resumed table must not repeat the orders of its first rounds.
	stream := uint64(t.Record.Rounds)<<32 + uint64(index)
	s := &tableState{LiveTable: t, engine: e, random: rand.New(rand.NewPCG(e.run.Seed, stream))}
	s.reset()
	return s
}

// reset makes the state continue from the rounds in the table's record.
func (s *tableState) reset() {
	s.layouts = newLayouts(s.LiveTable, s.engine.sink)
	s.disturbances = disturbances{}
	s.exhausted = false
	s.usedLane = false
	s.spent = 0
	for _, c := range s.Contenders {
		s.spent += c.Cell.Total(results.Time)
	}
}

// mayGoOn reports whether the visit has been neither interrupted nor withdrawn.
func (s *tableState) mayGoOn(ctx context.Context) bool {
	return s.Unfit == nil && s.engine.err(ctx) == nil
}

// mayRun reports whether the visit can have another round of a group. It ends the visit
// if the round does not fit in the budget. A table's first round always fits.
func (s *tableState) mayRun(ctx context.Context, g group) bool {
	if s.Record.Rounds > 0 && s.spent+g.cost() > s.Budget {
		s.stop = OutOfBudget
	}
	return s.stop == Finished && s.mayGoOn(ctx)
}

// needsSoloRounds reports whether a verdict of the table could depend on other lanes.
func (s *tableState) needsSoloRounds() bool {
	return !s.Unchecked && !s.allAlike() && (s.usedLane || len(s.Record.Company.Rounds) > 0)
}

// slowRound is the cost of a round from which the looks before [stats.FirstLook] are worth taking.
const slowRound = time.Second

// nextLook returns the first count of planned rounds, from n on, at which the policy is asked.
func (s *tableState) nextLook(n int, g group) int {
	isSlow := g.cost() >= slowRound
	switch {
	case s.Rounds > 0:
		return roundUp(n, s.Rounds)
	case n <= 1:
		// One round is enough for identical programs, and for exact metrics.
		return 1
	case s.Paced && (n == 2 || isSlow):
		return n
	case s.Paced:
		return roundUp(n, stats.Offsets)
	case n <= RoundsPerSolo && s.Layouts <= RoundsPerSolo && s.needsSoloRounds():
		// This look spends less of the error rate than the one at [stats.FirstLook], which it replaces.
		return RoundsPerSolo
	case !isSlow:
		n = max(n, stats.FirstLook)
	}
	return stats.NextLook(max(n, s.Layouts) - 1)
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

// roundsToLook counts the rounds of a group up to the next look, as far as the budget goes.
func (s *tableState) roundsToLook(g group) int {
	n := s.Record.Planned()
	count := s.nextLook(n+1, g) - n
	if cost := g.cost(); cost > 0 {
		count = min(count, int((s.Budget-s.spent)/cost))
	}
	return max(count, 1)
}

// timeLeft is about the time until the table can next finish.
func (s *tableState) timeLeft(g group) time.Duration {
	n := s.Record.Planned()
	count := s.nextLook(max(n+1, 2), g) - n
	if cost := g.cost(); cost > 0 && count < int((s.Budget-s.spent)/cost) {
		return cost * time.Duration(count)
	}
	return max(0, s.Budget-s.spent)
}
