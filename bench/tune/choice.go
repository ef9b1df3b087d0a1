//go:build linux

package tune

import (
	"context"
	"slices"
	"time"

	"github.com/optbench/optbench/bench/tune/space"
)

const (
	// mostFinalists is how many builds are raced for the choice, and finalRounds for how long if that is cheap.
	mostFinalists = 4
	finalRounds   = 24
	// behind is the cost beyond the leader's within which a build is a finalist.
	behind = 0.05
)

// choosing is the time to keep for choosing among the best builds, and for pruning the choice.
func (s *search) choosing() time.Duration {
	racing := min(s.clock.round*mostFinalists*finalRounds/2, s.clock.share(0.06))
	if racing = s.clock.setUp + max(racing, s.clock.share(0.02)); len(s.leader().Build.Moves) < 2 {
		return racing + s.finishing()
	}
	// The builds that each lack one move give the shares too.
	building := s.clock.among(s.leader().BuildCost) * time.Duration(len(s.leader().Build.Moves))
	return racing + min(building, s.clock.share(0.15)) + s.finishing()
}

// paidOff lists the costly stages that helped the foundation that they were tried on.
func (s *search) paidOff() (finished []*candidate) {
	for _, plain := range s.ledger.foundations() {
		for _, b := range s.finishes(plain.Build) {
			if c := s.ledger.of(b); c != nil && c.isMeasured() && c.Cost < plain.Cost-s.worth {
				finished = append(finished, c)
			}
		}
	}
	return finished
}

// finished gives the best build that has moves with each costly stage that has paid off.
func (s *search) finished() (builds []space.Build, cost time.Duration) {
	contenders := s.contenders()
	i := slices.IndexFunc(contenders, func(c *candidate) bool { return len(c.Build.Moves) > 0 })
	if i < 0 {
		return nil, 0
	}
	for _, b := range s.finishes(contenders[i].Build) {
		stage := b.Stages[len(b.Stages)-1]
		paid := s.paidOff()
		if k := slices.IndexFunc(paid, func(c *candidate) bool { return c.Build.Foundation.Has(stage) }); k >= 0 {
			builds, cost = append(builds, b), cost+paid[k].BuildCost
		}
	}
	return builds, cost
}

func (s *search) finishing() time.Duration {
	_, cost := s.finished()
	return min(cost, s.clock.share(0.2))
}

// choose races the best builds on fresh rounds, and then takes from the winner what it does not need.
func (s *search) choose(ctx context.Context) error {
	contenders := s.contenders()
	anchor := contenders[0]
	rivals, _ := s.finished()
	for _, c := range contenders[1:] {
		if c.Cost < anchor.Cost+behind && len(rivals) < mostFinalists-1 {
			rivals = append(rivals, c.Build)
		}
	}
	if rivals != nil {
		e := effort{least: 4, most: s.affordable(len(rivals) + 1), doubt: 1.5, contest: true, afresh: true}
		e.bar, e.precision = s.price, s.price/3
		outcomes, err := s.try(ctx, anchor.Build, rivals, e)
		if err != nil {
			return err
		}
		finalists := []*candidate{anchor}
		for _, o := range outcomes {
			finalists = append(finalists, s.ledger.of(o.build))
		}
		finalists = slices.DeleteFunc(finalists, func(c *candidate) bool { return c == nil || !c.isMeasured() })
		s.crown(slices.MinFunc(append(finalists, s.ledger.of(s.baseline)), s.byValue))
	}
	return s.prune(ctx)
}

// affordable gives the rounds that some builds can be raced for, in half of the time that is left to choose.
func (s *search) affordable(builds int) int {
	allowed := (s.clock.left() - s.clock.afterSearch(s.leader()) - s.finishing()) / 2
	return min(max(int(allowed/max(s.clock.round, 1))/builds, 2), 4*finalRounds)
}

// prune takes the leader's weakest move away, for as long as that is not worth its price.
// Later moves may have made an earlier one needless.
func (s *search) prune(ctx context.Context) error {
	for leader := s.leader().Build; len(leader.Moves) > 1; leader = s.leader().Build {
		e := effort{
			least:     4,
			most:      s.affordable(len(leader.Moves) + 1),
			bar:       s.price,
			doubt:     1.5,
			precision: s.price / 3,
		}
		outcomes, err := s.try(ctx, leader, each(leader.Moves, leader.Without), e)
		weakest := best(outcomes)
		if err != nil || !weakest.beats(s.price) {
			return err
		}
		s.crown(s.ledger.of(weakest.build))
	}
	return nil
}

// challengers lists the builds whose code is not the baseline's: the leader, and then the best first.
func (s *search) challengers() []*candidate {
	base := s.ledger.of(s.baseline)
	return slices.DeleteFunc(append([]*candidate{s.leader()}, s.contenders()...), func(c *candidate) bool {
		return c == base || !c.isMeasured() || c.Cost == base.Cost && c.Size == base.Size
	})
}
