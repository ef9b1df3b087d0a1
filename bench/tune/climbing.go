//go:build linux

package tune

import (
	"context"
	"slices"
	"time"

	"github.com/optbench/optbench/bench/tune/space"
)

// nextClimb gives the one that could well end lowest, or nil.
func (s *search) nextClimb() *climb {
	if s.ledger.Climbs == nil {
		s.ledger.Climbs = startingClimbs(s.contenders())
	}
	// Of a first climb so much is hoped. Others try the same moves again, which promises less.
	const firstHope, laterHope = 0.15, 0.06
	var chosen *climb
	lowest := 0.0
	for i, c := range s.ledger.Climbs {
		if s.ledger.of(c.Anchor).Failed || s.ledger.Faults.forbid(c.Anchor) {
			c.Anchor = c.Anchor.Bare()
		}
		anchor := s.ledger.of(c.Anchor)
		if c.isOver() || !anchor.isMeasured() || s.bundleTime(c) > s.climbing(c)/2 {
			continue
		}
		hope := laterHope
		if i == 0 {
			hope = firstHope
		}
		if reach := anchor.Cost + c.Hinted - hope*c.freshness(); chosen == nil || reach < lowest {
			chosen, lowest = c, reach
		}
	}
	return chosen
}

// startingClimbs picks the best foundation, and the best of each other kind, since flags do other things to those.
func startingClimbs(foundations []*candidate) (climbs []*climb) {
	const most = 3
	type kind struct {
		compiler         string
		profiled, modest bool
	}
	seen := map[kind]bool{}
	plain := slices.DeleteFunc(slices.Clone(foundations), func(c *candidate) bool { return c.Build.Finished() })
	if len(plain) == 0 {
		plain = foundations
	}
	for _, c := range plain {
		b := c.Build
		k := kind{b.Compiler, b.Profiled(), b.Level == "-O1" || b.Level == "-Os"}
		if !seen[k] && len(climbs) < most && (b.Level != "-O0" || len(plain) == 1) {
			seen[k], climbs = true, append(climbs, &climb{Anchor: b})
		}
	}
	return climbs
}

// climbing is the time that is left for a climb. What it adds to a profiled anchor must be trained afresh in the end.
func (s *search) climbing(c *climb) time.Duration {
	if c.Anchor.Profiled() && !s.leader().borrowsProfile() {
		return s.exploring() - s.clock.among(s.ledger.of(c.Anchor).BuildCost)
	}
	return s.exploring()
}

// bundleTime is about the wall time of trying one bundle.
func (s *search) bundleTime(c *climb) time.Duration {
	if c.Each > 0 {
		return c.Each
	}
	cost := s.ledger.of(c.Anchor).BuildCost
	if c.Anchor.Profiled() {
		cost /= 2
	}
	return s.clock.among(cost) + 4*s.clock.round
}

// climb tries some bundles, and takes over what helps.
func (s *search) climb(ctx context.Context) (bool, error) {
	c := s.nextClimb()
	if c == nil {
		return false, nil
	}
	if c.Offers == nil {
		offers, err := s.lab.moves(ctx, c.Anchor.Foundation)
		c.begin(offers)
		return true, err
	}
	c.takeHints()
	return true, within(ctx, s.climbing(c)+s.choosing()/2, func(ctx context.Context) error {
		return s.tryBundles(ctx, c)
	})
}

func (s *search) tryBundles(ctx context.Context, c *climb) error {
	// Some time must be left to take a good bundle apart.
	count := min(max(6, 2*s.jobs), int(s.climbing(c)/2/s.bundleTime(c)))
	bundles := c.draw(s.random, count, func(m space.Move) bool { return s.ledger.Faults.shuns(c.Anchor, m) })
	start, known := s.clock.spent(), len(s.ledger.Order)
	e := effort{least: 1, most: s.rounds(s.bundleTime(c)), bar: -s.worth, doubt: 1, precision: s.worth / 2}
	if s.bundleTime(c) > 20*s.clock.round {
		e.least, e.doubt = 4, 1.5
	}
	outcomes, err := s.try(ctx, c.Anchor, each(bundles, c.Anchor.WithAll), e)
	if err != nil {
		return err
	}
	if built := len(s.ledger.Order) - known; built > 0 {
		c.Each, c.Idle = (s.clock.spent()-start)/time.Duration(built), 0
	} else {
		c.Idle++
	}
	top := best(outcomes)
	for i, o := range outcomes {
		// Another bundle that did well keeps its beliefs, and so comes again on the next anchor.
		if !o.beats(-s.worth) {
			c.learn(bundles[i], s.effectOf(o))
		}
	}
	if !top.beats(-s.worth) {
		return nil
	}
	i := slices.IndexFunc(outcomes, func(o outcome) bool { return o.build.Key() == top.build.Key() })
	return s.pursue(ctx, c, bundles[i], top.reading)
}

func (s *search) effectOf(o outcome) effect {
	switch {
	case o.lost:
		return failed
	case o.inert:
		return changedNothing
	case o.cost > s.worth+o.noise:
		return harmed
	}
	return didLittle
}

// pursue makes sure of a bundle that looked good, finds the moves in it that matter, and adds those to the anchor.
func (s *search) pursue(ctx context.Context, c *climb, moves []space.Move, first reading) error {
	// Only this many standard errors are beyond the luck of being the best of many.
	const plain = 5
	anchor, gain, most := c.Anchor, first.cost, s.rounds(s.bundleTime(c))
	if first.cost+plain*first.noise > -s.worth {
		e := effort{least: 4, most: 2 * most, bar: -s.worth, doubt: 1, precision: s.worth / 3, afresh: true}
		again, err := s.try(ctx, anchor, []space.Build{anchor.With(moves...)}, e)
		if err != nil {
			return err
		}
		if o := again[0]; !o.beats(-s.worth) || !o.beats(-2*o.noise) {
			c.learn(moves, didLittle)
			return nil
		}
		gain = again[0].cost
	}
	kept, err := reduce(moves, func(subsets [][]space.Move) (int, error) {
		// What is given up here keeps its belief, and is found again on the new anchor.
		const keptShare = 0.7
		e := effort{least: 2, most: most, bar: keptShare * gain, doubt: 1.5, precision: -gain / 6}
		outcomes, err := s.try(ctx, anchor, each(subsets, anchor.WithAll), e)
		top := best(outcomes)
		if err != nil || !top.beats(e.bar) {
			return -1, err
		}
		gain = min(gain, (gain+top.cost)/2)
		return slices.IndexFunc(outcomes, func(o outcome) bool { return o.build.Key() == top.build.Key() }), nil
	})
	found := anchor.With(kept...)
	if gain = s.ledger.of(found).Cost - s.ledger.of(anchor).Cost; gain > -s.price*float64(len(kept)) {
		c.learn(kept, didLittle)
		return err
	}
	c.Anchor = found
	for _, other := range s.ledger.Climbs {
		if other != c && other.Anchor.Compiler == found.Compiler {
			other.Hints = append(other.Hints, each(kept, func(m space.Move) string { return m.Name })...)
			other.Hinted += gain
		}
	}
	return err
}
