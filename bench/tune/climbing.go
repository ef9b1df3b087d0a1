//go:build linux

package tune

import (
	"context"
	"slices"
	"time"

	"github.com/optbench/optbench/bench/tune/space"
)

// A climber is the step of a search that adds moves to foundations.
type climber struct{ *search }

// nextClimb returns the climb that is expected to reach the lowest cost, or nil if none can go on.
func (s climber) nextClimb() *climb {
	if s.ledger.Climbs == nil {
		s.ledger.Climbs = startingClimbs(s.contenders())
	}
	// These are the gains that a whole climb is expected to bring. Later climbs try the same moves again.
	const firstGain, laterGain = 0.15, 0.06
	var chosen *climb
	lowest := 0.0
	for i, c := range s.ledger.Climbs {
		if s.ledger.of(c.Anchor).Failed || s.ledger.Faults.forbid(c.Anchor) {
			c.Anchor = c.Anchor.Bare()
		}
		anchor := s.ledger.of(c.Anchor)
		if c.isOver() || !anchor.isMeasured() || s.bundleTime(c) > s.timeToClimb(c)/2 {
			continue
		}
		gain := laterGain
		if i == 0 {
			gain = firstGain
		}
		reach := anchor.Cost + c.Hinted - gain*c.promiseLeft()
		if chosen == nil || reach < lowest {
			chosen, lowest = c, reach
		}
	}
	return chosen
}

// startingClimbs picks the best foundation, and the best of each other kind, since flags have other effects there.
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
			seen[k] = true
			climbs = append(climbs, &climb{Anchor: b})
		}
	}
	return climbs
}

// timeToClimb is the time that is left for a climb. A profiled anchor that gains moves must be trained again.
func (s climber) timeToClimb(c *climb) time.Duration {
	if c.Anchor.Profiled() && !s.leader().borrowsProfile() {
		return s.timeToExplore() - s.clock.inBatch(s.ledger.of(c.Anchor).BuildCost)
	}
	return s.timeToExplore()
}

// bundleTime is about the wall time of trying one bundle.
func (s climber) bundleTime(c *climb) time.Duration {
	if c.Each > 0 {
		return c.Each
	}
	cost := s.ledger.of(c.Anchor).BuildCost
	if c.Anchor.Profiled() {
		// A bundle mostly reuses the anchor's profile, which saves the instrumented build.
		cost /= 2
	}
	const usualRounds = 4
	return s.clock.inBatch(cost) + usualRounds*s.clock.round
}

// step tries some bundles on one climb, and keeps the moves that help. It reports whether any climb could go on.
func (s climber) step(ctx context.Context) (bool, error) {
	c := s.nextClimb()
	if c == nil {
		return false, nil
	}
	if c.Offers == nil {
		offers, err := s.trier.lab.moves(ctx, c.Anchor.Foundation)
		c.begin(offers)
		return true, err
	}
	c.takeHints()
	return true, within(ctx, s.timeToClimb(c)+s.timeToChoose()/2, func(ctx context.Context) error {
		return s.tryBundles(ctx, c)
	})
}

func (s climber) tryBundles(ctx context.Context, c *climb) error {
	// Some time must be left to take a good bundle apart.
	const usualBundles = 6
	count := min(max(usualBundles, 2*s.jobs), int(s.timeToClimb(c)/2/s.bundleTime(c)))
	bundles := c.draw(s.random, count, func(m space.Move) bool { return s.ledger.Faults.excludes(c.Anchor, m) })
	start := s.clock.spent()
	known := len(s.ledger.Order)
	e := effort{least: 1, most: s.mostRounds(s.bundleTime(c)), bar: -s.worth, doubt: 1, precision: s.worth / 2}
	// If a build costs as much as this many rounds, it is not dropped on the evidence of a single round.
	const costlyBuild = 20
	if s.bundleTime(c) > costlyBuild*s.clock.round {
		e.least = 4
		e.doubt = 1.5
	}
	outcomes, err := s.trier.try(ctx, c.Anchor, each(bundles, c.Anchor.WithAll), e)
	if err != nil {
		return err
	}
	if built := len(s.ledger.Order) - known; built > 0 {
		c.Each = (s.clock.spent() - start) / time.Duration(built)
		c.Idle = 0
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
	return s.adopt(ctx, c, bundles[i], top.reading)
}

func (s climber) effectOf(o outcome) effect {
	switch {
	case o.lost:
		return failed
	case o.inert:
		return changedNothing
	case o.cost > s.worth+o.noise:
		return madeWorse
	}
	return didLittle
}

// adopt confirms a bundle that looked good, finds the moves in it that matter, and adds them to the anchor.
func (s climber) adopt(ctx context.Context, c *climb, moves []space.Move, first reading) error {
	// The best of many bundles is biased by selection, so it needs this many standard errors to go unconfirmed.
	const clearErrors = 5
	anchor := c.Anchor
	gain := first.cost
	most := s.mostRounds(s.bundleTime(c))
	if first.cost+clearErrors*first.noise > -s.worth {
		e := effort{least: 4, most: 2 * most, bar: -s.worth, doubt: 1, precision: s.worth / 3, afresh: true}
		again, err := s.trier.try(ctx, anchor, []space.Build{anchor.With(moves...)}, e)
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
		// A move that is dropped here keeps its belief, and is found again on the new anchor.
		const keptShare = 0.7
		e := effort{least: 2, most: most, bar: keptShare * gain, doubt: 1.5, precision: -gain / 6}
		outcomes, err := s.trier.try(ctx, anchor, each(subsets, anchor.WithAll), e)
		top := best(outcomes)
		if err != nil || !top.beats(e.bar) {
			return -1, err
		}
		gain = min(gain, (gain+top.cost)/2)
		return slices.IndexFunc(outcomes, func(o outcome) bool { return o.build.Key() == top.build.Key() }), nil
	})
	found := anchor.With(kept...)
	gain = s.ledger.of(found).Cost - s.ledger.of(anchor).Cost
	if gain > -s.price*float64(len(kept)) {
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
