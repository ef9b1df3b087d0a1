//go:build linux

package tune

import (
	"context"
	"slices"
)

const (
	// mostFinalists is how many builds are raced for the choice, and finalRounds is their rounds if those are cheap.
	mostFinalists = 4
	finalRounds   = 24
	// finalistGap is how far a finalist's cost may lie above the leader's.
	finalistGap = 0.05
)

// A chooser is the last step of a search, which settles on one build.
type chooser struct{ *search }

// choose races the best builds on fresh rounds, and then removes the moves that the winner does not need.
func (s chooser) choose(ctx context.Context) error {
	contenders := s.contenders()
	anchor := contenders[0]
	rivals, _ := s.finishedBuilds()
	for _, c := range contenders[1:] {
		if c.Cost < anchor.Cost+finalistGap && len(rivals) < mostFinalists-1 {
			rivals = append(rivals, c.Build)
		}
	}
	if rivals != nil {
		e := s.effortFor(len(rivals))
		e.contest = true
		e.afresh = true
		outcomes, err := s.trier.try(ctx, anchor.Build, rivals, e)
		if err != nil {
			return err
		}
		finalists := []*candidate{anchor}
		for _, o := range outcomes {
			finalists = append(finalists, s.ledger.of(o.build))
		}
		finalists = slices.DeleteFunc(finalists, func(c *candidate) bool { return c == nil || !c.isMeasured() })
		finalists = append(finalists, s.ledger.of(s.baseline))
		s.setLeader(slices.MinFunc(finalists, s.byValue))
	}
	return s.prune(ctx)
}

// effortFor returns the effort of a race of an anchor against some rivals. The race may take half of the time left.
func (s chooser) effortFor(rivals int) effort {
	allowed := (s.timeLeft() - s.timeToFinish()) / 2
	rounds := int(allowed/max(s.clock.round, 1)) / (rivals + 1)
	return effort{least: 4, most: min(max(rounds, 2), 4*finalRounds), bar: s.price, doubt: 1.5, precision: s.price / 3}
}

// prune removes the leader's weakest move, for as long as that move is not worth its price.
// Later moves may have made an earlier one needless.
func (s chooser) prune(ctx context.Context) error {
	for {
		leader := s.leader().Build
		if len(leader.Moves) < 2 {
			return nil
		}
		outcomes, err := s.trier.try(ctx, leader, each(leader.Moves, leader.Without), s.effortFor(len(leader.Moves)))
		if err != nil {
			return err
		}
		pruned := best(outcomes)
		if !pruned.beats(s.price) {
			return nil
		}
		s.setLeader(s.ledger.of(pruned.build))
	}
}
