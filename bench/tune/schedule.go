//go:build linux

package tune

import (
	"context"
	"errors"
	"time"

	"github.com/optbench/optbench/bench/tune/space"
)

// A schedule divides a search's time, by what builds and rounds have cost so far.
type schedule struct {
	now   func() time.Time
	start time.Time
	total time.Duration
	// stepTime is the sum of the builds' steps. wallTime is their elapsed time, which is less if some ran at once.
	stepTime, wallTime time.Duration
	// round is the wall time of one build's execution on every workload, with its share of links and set-up.
	round time.Duration
	// roundInOneLane is the same for the runs that have no lanes, or 0 if the screenings have none either.
	roundInOneLane time.Duration
	// setUp is what any run takes before its rounds.
	setUp time.Duration
	// otherRound and otherSetUp are the same for the inputs that only the proof runs.
	otherRound, otherSetUp time.Duration
	// exports says that the answer is to be exported.
	exports bool
}

func (s *schedule) spent() time.Duration { return s.now().Sub(s.start) }
func (s *schedule) left() time.Duration  { return s.total - s.spent() }

func scale(d time.Duration, factor float64) time.Duration { return time.Duration(float64(d) * factor) }

func (s *schedule) share(part float64) time.Duration { return scale(s.total, part) }

func (s *schedule) noteBuilds(all []buildResult, took time.Duration) {
	var steps time.Duration
	for _, m := range all {
		if m.fresh && m.failure == nil {
			steps += m.cost
		}
	}
	if steps > 0 {
		s.stepTime += steps
		s.wallTime += took
	}
}

// noteRounds moves the estimate of a round halfway to what a screening took.
func (s *schedule) noteRounds(rounds float64, took time.Duration) {
	if rounds > 0 {
		measuring := max(took-s.setUp, took/4)
		s.round = (s.round + scale(measuring, 1/rounds)) / 2
	}
}

// inBatch is about the wall time that a build adds to a batch, given the time of its steps.
func (s *schedule) inBatch(cost time.Duration) time.Duration {
	if s.stepTime == 0 {
		return cost
	}
	return scale(cost, min(1, float64(s.wallTime)/float64(s.stepTime)))
}

// expectedCost estimates the time of a foundation's steps from the build of another candidate.
func expectedCost(f space.Foundation, known *candidate) time.Duration {
	return scale(known.BuildCost, relativeCost(f)/relativeCost(known.Build.Foundation))
}

// relativeCost is the typical build time of a foundation, as a multiple of a plain -O2 build.
func relativeCost(f space.Foundation) float64 {
	const ofO3, ofO0, ofLTO, ofPGO, ofRewrite = 1.3, 0.4, 1.3, 2.4, 1.5
	cost := 1.0
	switch f.Level {
	case "-O3":
		cost = ofO3
	case "-O0":
		cost = ofO0
	}
	if f.LinksIR() {
		cost *= ofLTO
	}
	if f.Profiled() {
		cost *= ofPGO
	}
	if f.Rewritten() {
		cost *= ofRewrite
	}
	return cost
}

// The rounds that a proof must have, and that it is given if they take little of the time.
const (
	fewestProofRounds = 6
	usualProofRounds  = 40
	mostProofRounds   = 256
)

func (s *schedule) proofRounds(count int) time.Duration {
	return s.setUp + s.otherSetUp + 2*time.Duration(count)*(max(s.round, s.roundInOneLane)+s.otherRound)
}

// proof is the time to keep for the fresh run of the answer.
func (s *schedule) proof() time.Duration {
	const usualShare, largestShare = 0.12, 0.3
	generous := min(s.share(usualShare), s.proofRounds(mostProofRounds*3/4))
	wanted := max(s.proofRounds(usualProofRounds), generous)
	return max(min(wanted, s.share(largestShare)), s.proofRounds(fewestProofRounds))
}

// export is the time to keep for exporting a candidate, which builds it twice more.
func (s *schedule) export(c *candidate) time.Duration {
	if !s.exports {
		return 0
	}
	return 2*c.BuildCost + time.Second/2
}

// shareRounds is how many rounds each part of an answer gets, if they take little of the time.
const shareRounds = 16

// shares is the time to keep for finding what each of a candidate's moves does.
func (s *schedule) shares(c *candidate) time.Duration {
	moves := len(c.Build.Moves)
	if moves == 0 {
		return 0
	}
	const leastShare, largestShare = 0.03, 0.1
	// The candidate and its foundation are measured too.
	builds := moves + 2
	rounds := max(s.round, s.roundInOneLane) * time.Duration(builds*shareRounds)
	return s.setUp + min(max(rounds, s.share(leastShare)), s.share(largestShare))
}

// afterSearch is all the time to keep once a candidate has been chosen.
func (s *schedule) afterSearch(c *candidate) time.Duration {
	kept := s.proof() + s.shares(c) + s.export(c)
	if c.borrowsProfile() {
		kept += c.BuildCost
	}
	return kept
}

// errOutOfTime ends a part of the search that has had its time.
var errOutOfTime = errors.New("out of time")

// within does something under a time limit. Running out of time is no error.
func within(ctx context.Context, limit time.Duration, do func(context.Context) error) error {
	if limit <= 0 {
		return nil
	}
	limited, cancel := context.WithTimeoutCause(ctx, limit, errOutOfTime)
	defer cancel()
	err := do(limited)
	if ctx.Err() == nil && limited.Err() != nil {
		return nil
	}
	return err
}
