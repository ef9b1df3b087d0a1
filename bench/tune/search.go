//go:build linux

package tune

import (
	"cmp"
	"context"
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
