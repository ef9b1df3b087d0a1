//go:build linux

package tune

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/optbench/optbench/bench/tune/space"
)

// A search races foundations, climbs from the best of them, and chooses one build. Its
// figures only steer it: whatever it chooses is measured afresh before anything is claimed.
type search struct {
	trier
	random   *rand.Rand
	baseline space.Build
	// foundations is in the order in which to try them, and finishes gives a build with each further stage.
	foundations []space.Build
	finishes    func(space.Build) []space.Build
	// worth is the least gain to look into, and price what one more flag or stage must gain.
	worth, price float64
	// jobs is how many tools may run at once.
	jobs int
	// stepped is called after each step, with the ledger in order.
	stepped func() error
	// examining is the time that has gone on faults.
	examining time.Duration
}

func (s *search) leader() *candidate { return s.ledger.Candidates[s.ledger.Leader] }

// value is a candidate's cost with the price of its parts, so that the simpler of two equals wins.
func (s *search) value(b space.Build, cost float64) float64 {
	parts := float64(len(b.Moves) + len(b.Stages))
	if b.Key() == s.baseline.Key() {
		parts = min(parts, 0) - 1
	}
	return cost + s.price/2*parts
}

func (s *search) byValue(a, b *candidate) int {
	return cmp.Compare(s.value(a.Build, a.Cost), s.value(b.Build, b.Cost))
}

// contenders lists the builds that could be the answer, the best first.
func (s *search) contenders() []*candidate {
	list := s.ledger.foundations()
	for _, c := range s.ledger.Climbs {
		if anchor := s.ledger.of(c.Anchor); anchor.isMeasured() && !slices.Contains(list, anchor) {
			list = append(list, anchor)
		}
	}
	list = slices.DeleteFunc(list, func(c *candidate) bool { return s.ledger.Faults.forbid(c.Build) })
	slices.SortStableFunc(list, s.byValue)
	return list
}

func (s *search) crown(c *candidate) { s.ledger.Leader, c.Led = c.Build.Key(), true }

// exploring is the time that is left to try new builds.
func (s *search) exploring() time.Duration {
	return s.clock.left() - s.clock.afterSearch(s.leader()) - s.choosing()
}

// run searches until its time is up. The leader is then its choice.
func (s *search) run(ctx context.Context) error {
	// Foundations get this share of the time, before any move is tried.
	const foundationsShare = 0.4
	foundationsEnd := s.clock.spent() + s.clock.share(foundationsShare)
	steps := []func(context.Context) (bool, error){
		s.examineFault,
		func(ctx context.Context) (bool, error) { return s.raceFoundations(ctx, foundationsEnd-s.clock.spent()) },
		s.tryFinishes,
		s.climb,
		func(ctx context.Context) (bool, error) { return s.raceFoundations(ctx, s.exploring()) },
	}
	for i := 0; i < len(steps) && s.exploring() > 0; {
		acted := true
		// A step that is nearly done is worth some of the time that was kept for choosing.
		err := within(ctx, s.exploring()+s.choosing()/2, func(ctx context.Context) (err error) {
			acted, err = steps[i](ctx)
			return err
		})
		s.crown(s.contenders()[0])
		if err := cmp.Or(s.stepped(), err); err != nil {
			return err
		}
		if i++; acted {
			i = 0
		}
	}
	err := within(ctx, s.clock.left()-s.clock.afterSearch(s.leader()), s.choose)
	return cmp.Or(s.stepped(), err)
}

// examineFault looks for the cause of one, unless too much time has gone on that.
func (s *search) examineFault(ctx context.Context) (bool, error) {
	f, allowed := s.ledger.Faults.unexamined(), s.clock.share(0.3)-s.examining
	if f == nil || allowed <= 0 {
		return false, nil
	}
	start := s.clock.spent()
	err := within(ctx, allowed, func(ctx context.Context) error { return s.examine(ctx, f, s.baseline) })
	s.examining += s.clock.spent() - start
	return true, err
}

// rounds gives the most that a build is worth, beside what it costs to make.
func (s *search) rounds(buildTime time.Duration) int {
	const fewest, most = 8, 24
	affordable := int(s.clock.share(0.02)/max(s.clock.round, 1)) + 1
	return min(max(int(2*buildTime/max(s.clock.round, 1)), fewest), most, max(affordable, 2))
}

// raceFoundations tries the next that fit in a time.
func (s *search) raceFoundations(ctx context.Context, allowed time.Duration) (bool, error) {
	base := s.ledger.of(s.baseline)
	if len(s.ledger.foundations()) == 1 {
		// Nothing matters more than the first.
		allowed = max(allowed, s.exploring())
	}
	allowed = min(allowed, s.exploring())
	var batch []space.Build
	var planned time.Duration
	for _, f := range s.foundations {
		if s.ledger.of(f) != nil || s.ledger.Faults.forbid(f) || s.isOutclassed(f.Compiler) {
			continue
		}
		cost := s.clock.among(expectedCost(f.Foundation, base)) + 6*s.clock.round
		// A batch is small enough to learn from before the time is gone.
		isFull := len(batch) >= s.jobs && planned+cost > s.clock.share(0.15)
		if !isFull && planned+cost <= allowed {
			batch, planned = append(batch, f), planned+cost
		}
	}
	if batch == nil {
		return false, nil
	}
	most := s.rounds(planned / time.Duration(len(batch)))
	e := effort{least: min(4, most), most: most, bar: s.leader().Cost + s.worth, doubt: 1.5, contest: true}
	e.precision = s.worth / 2
	_, err := s.try(ctx, s.baseline, batch, e)
	return true, err
}

// isOutclassed reports whether a compiler's first foundations were far behind the leader.
func (s *search) isOutclassed(compiler string) bool {
	const enough, far = 3, 0.15
	own := slices.DeleteFunc(s.ledger.foundations(), func(c *candidate) bool { return c.Build.Compiler != compiler })
	isNear := func(c *candidate) bool { return c.Cost < s.leader().Cost+far }
	return len(own) >= enough && !slices.ContainsFunc(own, isNear) && compiler != s.leader().Build.Compiler
}

// tryFinishes tries the costly stages on the best foundation, once. Those that pay are given to the final choice.
func (s *search) tryFinishes(ctx context.Context) (bool, error) {
	if s.ledger.Finished {
		return false, nil
	}
	s.ledger.Finished = true
	top := s.leader()
	// These stages mostly help code that does not fit in the processor's caches.
	const largeCode = 100 << 10
	allowed := s.clock.share(0.25)
	if math.Exp(top.Size) < largeCode {
		allowed = s.clock.share(0.03)
	}
	var batch []space.Build
	var planned time.Duration
	for _, b := range s.finishes(top.Build) {
		// The tool of such a stage takes a while on any program.
		cost := top.BuildCost + time.Second + 12*s.clock.round
		if planned += cost; planned < min(s.exploring(), allowed) {
			batch = append(batch, b)
		}
	}
	if batch == nil {
		return false, nil
	}
	_, err := s.try(
		ctx,
		top.Build,
		batch,
		effort{least: 4, most: s.rounds(top.BuildCost), bar: -s.price, doubt: 1, precision: s.price / 2},
	)
	return true, err
}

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
		if c.isOver() || !anchor.isMeasured() || s.bundleTime(c) > s.exploring()/2 {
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
	// Some time must be left to take a good bundle apart.
	count := min(max(6, 2*s.jobs), int(s.exploring()/2/s.bundleTime(c)))
	bundles := c.draw(s.random, count, func(m space.Move) bool { return s.ledger.Faults.shuns(c.Anchor, m) })
	start, known := s.clock.spent(), len(s.ledger.Order)
	e := effort{least: 1, most: s.rounds(s.bundleTime(c)), bar: -s.worth, doubt: 1, precision: s.worth / 2}
	if s.bundleTime(c) > 20*s.clock.round {
		e.least, e.doubt = 4, 1.5
	}
	outcomes, err := s.try(ctx, c.Anchor, each(bundles, c.Anchor.WithAll), e)
	if err != nil {
		return true, err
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
		return true, nil
	}
	i := slices.IndexFunc(outcomes, func(o outcome) bool { return o.build.Key() == top.build.Key() })
	return true, s.pursue(ctx, c, bundles[i], top.reading)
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
