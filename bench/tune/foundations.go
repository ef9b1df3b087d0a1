//go:build linux

package tune

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/optbench/optbench/bench/tune/space"
)

// A foundationRace is the steps of a search that try compilers, levels and stages, without any moves.
type foundationRace struct{ *search }

const (
	// batchShare is the share of the time beyond which a batch of foundations does not grow.
	batchShare = 0.15
	// A foundation is expected to take foundationRounds rounds, and a costly stage finishRounds.
	foundationRounds, finishRounds = 6, 12
	// These are the shares of the time for costly stages, on large and on small programs.
	largeFinishesShare, smallFinishesShare = 0.25, 0.03
)

// tryNext tries the next foundations that fit in the allowed time, and reports whether there were any.
func (s foundationRace) tryNext(ctx context.Context, allowed time.Duration) (bool, error) {
	base := s.ledger.of(s.baseline)
	if len(s.ledger.foundations()) == 1 {
		// Only the baseline has been measured, so the first other foundation may take all the time.
		allowed = max(allowed, s.timeToExplore())
	}
	allowed = min(allowed, s.timeToExplore())
	var batch []space.Build
	var planned time.Duration
	for _, f := range s.foundations {
		if s.ledger.of(f).wasTried() || s.ledger.Faults.forbid(f) || s.isOutclassed(f.Compiler) {
			continue
		}
		cost := s.clock.inBatch(expectedCost(f.Foundation, base)) + foundationRounds*s.clock.round
		// A batch is small enough to learn from before the time is gone.
		isFull := len(batch) >= s.jobs && planned+cost > s.clock.share(batchShare)
		if !isFull && planned+cost <= allowed {
			batch = append(batch, f)
			planned += cost
		}
	}
	if batch == nil {
		return false, nil
	}
	most := s.mostRounds(planned / time.Duration(len(batch)))
	e := effort{
		least: min(4, most), most: most,
		bar: s.leader().Cost + s.worth, doubt: 1.5, precision: s.worth / 2, contest: true,
	}
	_, err := s.trier.try(ctx, s.baseline, batch, e)
	return true, err
}

// isOutclassed reports whether a compiler's first foundations were far behind the leader.
func (s foundationRace) isOutclassed(compiler string) bool {
	const enough, far = 3, 0.15
	own := slices.DeleteFunc(s.ledger.foundations(), func(c *candidate) bool { return c.Build.Compiler != compiler })
	isNear := func(c *candidate) bool { return c.Cost < s.leader().Cost+far }
	return len(own) >= enough && !slices.ContainsFunc(own, isNear) && compiler != s.leader().Build.Compiler
}

// tryFinishes tries the costly stages on the best foundation, once. The final choice gets the stages that help.
func (s foundationRace) tryFinishes(ctx context.Context) (bool, error) {
	if s.ledger.Finished {
		return false, nil
	}
	top := s.leader()
	// These stages mostly help code that does not fit in the processor's caches.
	const largeCode = 100 << 10
	allowed := s.clock.share(largeFinishesShare)
	if len(s.foundations) == 0 {
		allowed = s.timeToExplore()
	} else if math.Exp(top.Size) < largeCode {
		allowed = s.clock.share(smallFinishesShare)
	}
	var batch []space.Build
	var planned time.Duration
	for _, b := range s.finishes(top.Build) {
		// The tool of such a stage takes a while on any program.
		planned += top.BuildCost + time.Second + finishRounds*s.clock.round
		if planned < min(s.timeToExplore(), allowed) {
			batch = append(batch, b)
		}
	}
	if batch == nil {
		s.ledger.Finished = true
		return false, nil
	}
	e := effort{least: 4, most: s.mostRounds(top.BuildCost), bar: -s.price, doubt: 1, precision: s.price / 2}
	_, err := s.trier.try(ctx, top.Build, batch, e)
	s.ledger.Finished = err == nil
	return true, err
}
