//go:build linux

package tune

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/optbench/optbench/bench/tune/space"
)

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
		if s.ledger.of(f).wasTried() || s.ledger.Faults.forbid(f) || s.isOutclassed(f.Compiler) {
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
	top := s.leader()
	// These stages mostly help code that does not fit in the processor's caches.
	const largeCode = 100 << 10
	allowed := s.clock.share(0.25)
	if len(s.foundations) == 0 {
		allowed = s.exploring()
	} else if math.Exp(top.Size) < largeCode {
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
		s.ledger.Finished = true
		return false, nil
	}
	e := effort{least: 4, most: s.rounds(top.BuildCost), bar: -s.price, doubt: 1, precision: s.price / 2}
	_, err := s.try(ctx, top.Build, batch, e)
	s.ledger.Finished = err == nil
	return true, err
}
