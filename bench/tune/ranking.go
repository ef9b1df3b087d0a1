//go:build linux

package tune

import (
	"cmp"
	"slices"
	"time"

	"github.com/optbench/optbench/bench/tune/space"
)

// A ranking orders the candidates of a ledger. It builds and measures nothing.
type ranking struct {
	ledger   *ledger
	baseline space.Build
	// finishes returns a build with each of the costly stages that it lacks.
	finishes func(space.Build) []space.Build
	// worth is the least gain that is investigated, and price is what one more flag or stage must gain.
	worth, price float64
}

// leader returns the best candidate so far.
func (r *ranking) leader() *candidate { return r.ledger.Candidates[r.ledger.Leader] }

func (r *ranking) setLeader(c *candidate) {
	r.ledger.Leader = c.Build.Key()
	c.Led = true
}

// value is a candidate's cost plus a penalty for each move and stage, so that the simpler of two equals wins.
func (r *ranking) value(c *candidate) float64 {
	parts := float64(len(c.Build.Moves) + len(c.Build.Stages))
	if c.Build.Key() == r.baseline.Key() {
		// Changing nothing is simpler than any other build.
		parts = -1
	}
	return c.Cost + r.price/2*parts
}

func (r *ranking) byValue(a, b *candidate) int { return cmp.Compare(r.value(a), r.value(b)) }

// contenders lists the builds that could be the answer, the best first.
func (r *ranking) contenders() []*candidate {
	list := r.ledger.foundations()
	for _, c := range r.ledger.Climbs {
		if anchor := r.ledger.of(c.Anchor); anchor.isMeasured() && !slices.Contains(list, anchor) {
			list = append(list, anchor)
		}
	}
	list = slices.DeleteFunc(list, func(c *candidate) bool { return r.ledger.Faults.forbid(c.Build) })
	slices.SortStableFunc(list, r.byValue)
	return list
}

// challengers lists the builds whose code differs from the baseline's: the leader, and then the best first.
func (r *ranking) challengers() []*candidate {
	base := r.ledger.of(r.baseline)
	all := append([]*candidate{r.leader()}, r.contenders()...)
	return slices.DeleteFunc(all, func(c *candidate) bool {
		hasBaselineCode := c.Cost == base.Cost && c.Size == base.Size
		return c == base || !c.isMeasured() || hasBaselineCode
	})
}

// helpfulFinishes lists the candidates in which a costly stage helped the foundation that it was tried on.
func (r *ranking) helpfulFinishes() (helpful []*candidate) {
	for _, plain := range r.ledger.foundations() {
		for _, b := range r.finishes(plain.Build) {
			if c := r.ledger.of(b); c != nil && c.isMeasured() && c.Cost < plain.Cost-r.worth {
				helpful = append(helpful, c)
			}
		}
	}
	return helpful
}

// finishedBuilds takes the best build that has moves, and returns it with each costly stage that has helped.
// It also estimates the time that these builds take.
func (r *ranking) finishedBuilds() (builds []space.Build, cost time.Duration) {
	contenders := r.contenders()
	i := slices.IndexFunc(contenders, func(c *candidate) bool { return len(c.Build.Moves) > 0 })
	if i < 0 {
		return nil, 0
	}
	helpful := r.helpfulFinishes()
	for _, b := range r.finishes(contenders[i].Build) {
		stage := b.Stages[len(b.Stages)-1]
		if k := slices.IndexFunc(helpful, func(c *candidate) bool { return c.Build.Foundation.Has(stage) }); k >= 0 {
			builds = append(builds, b)
			cost += helpful[k].BuildCost
		}
	}
	return builds, cost
}
