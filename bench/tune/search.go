//go:build linux

package tune

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"github.com/optbench/optbench/bench/tune/space"
)

// A search divides its time among its steps: racing foundations ([foundationRace]), adding moves to the best of them
// ([climber]), narrowing down failures ([faultFinder]), and choosing one build ([chooser]).
// Its figures only steer it. Whatever it chooses is measured afresh before anything is claimed.
type search struct {
	ranking
	trier  trier
	clock  *schedule
	random *rand.Rand
	// foundations is in the order in which to try them.
	foundations []space.Build
	// jobs is how many tools may run at once.
	jobs int
	// afterStep is called after each step, when the ledger is consistent.
	afterStep func() error
	// timeOnFaults is the time that has been spent on narrowing down failures.
	timeOnFaults time.Duration
}

// These are shares of a search's whole time.
const (
	// foundationsShare goes to foundations, before any move is tried.
	foundationsShare = 0.4
	// faultsShare is the most that goes to narrowing down failures.
	faultsShare = 0.3
	// buildRoundsShare is the most that the rounds of one build may take.
	buildRoundsShare = 0.02
	// The final race is planned to take between these two shares.
	leastFinalShare, mostFinalShare = 0.02, 0.06
	// pruningShare and finishingShare are the most that is kept for the builds of the final choice.
	pruningShare, finishingShare = 0.15, 0.2
)

// A searchStep does one piece of work, and reports whether it had any to do.
type searchStep func(context.Context) (acted bool, err error)

// run searches until its time is up. The leader is then its choice.
func (s *search) run(ctx context.Context) error {
	foundations := foundationRace{s}
	foundationsEnd := s.clock.spent() + s.clock.share(foundationsShare)
	// The steps are in order of priority. After one has acted, the search starts again from the first.
	steps := []searchStep{
		s.examineFault,
		func(ctx context.Context) (bool, error) {
			return foundations.tryNext(ctx, foundationsEnd-s.clock.spent())
		},
		foundations.tryFinishes,
		climber{s}.step,
		func(ctx context.Context) (bool, error) { return foundations.tryNext(ctx, s.timeToExplore()) },
	}
	next := 0
	for next < len(steps) && s.timeToExplore() > 0 {
		acted := true
		// A step that is nearly done may take some of the time that was kept for choosing.
		err := within(ctx, s.timeToExplore()+s.timeToChoose()/2, func(ctx context.Context) (err error) {
			acted, err = steps[next](ctx)
			return err
		})
		s.setLeader(s.contenders()[0])
		if err := cmp.Or(s.afterStep(), err); err != nil {
			return err
		}
		if acted {
			next = 0
		} else {
			next++
		}
	}
	err := within(ctx, s.timeLeft(), chooser{s}.choose)
	return cmp.Or(s.afterStep(), err)
}

// examineFault looks for the cause of one failure, unless too much time has been spent on failures.
func (s *search) examineFault(ctx context.Context) (bool, error) {
	f := s.ledger.Faults.unexamined()
	allowed := s.clock.share(faultsShare) - s.timeOnFaults
	if f == nil || allowed <= 0 {
		return false, nil
	}
	start := s.clock.spent()
	finder := faultFinder{trier: s.trier, baseline: s.baseline}
	err := within(ctx, allowed, func(ctx context.Context) error { return finder.examine(ctx, f) })
	s.timeOnFaults += s.clock.spent() - start
	return true, err
}

// timeLeft is the time until the search must hand its choice to the proof.
func (s *search) timeLeft() time.Duration { return s.clock.left() - s.clock.afterSearch(s.leader()) }

// timeToExplore is the time that is left to try new builds.
func (s *search) timeToExplore() time.Duration { return s.timeLeft() - s.timeToChoose() }

// timeToChoose is the time to keep for choosing among the best builds, and for pruning the choice.
func (s *search) timeToChoose() time.Duration {
	racing := min(s.clock.round*mostFinalists*finalRounds/2, s.clock.share(mostFinalShare))
	racing = max(racing, s.clock.share(leastFinalShare))
	total := s.clock.setUp + racing + s.timeToFinish()
	if moves := len(s.leader().Build.Moves); moves >= 2 {
		// Pruning builds the leader once without each move. These builds also serve to measure the moves' shares.
		building := s.clock.inBatch(s.leader().BuildCost) * time.Duration(moves)
		total += min(building, s.clock.share(pruningShare))
	}
	return total
}

// timeToFinish is the time to keep for adding costly stages to the best build.
func (s *search) timeToFinish() time.Duration {
	_, cost := s.finishedBuilds()
	return min(cost, s.clock.share(finishingShare))
}

// mostRounds returns how many rounds a build is worth: about twice the time that it takes to make, within bounds.
func (s *search) mostRounds(buildTime time.Duration) int {
	const fewest, most = 8, 24
	round := max(s.clock.round, 1)
	worthwhile := min(max(int(2*buildTime/round), fewest), most)
	affordable := max(int(s.clock.share(buildRoundsShare)/round)+1, 2)
	return min(worthwhile, affordable)
}
