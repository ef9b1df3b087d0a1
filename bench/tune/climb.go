//go:build linux

package tune

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/optbench/optbench/bench/tune/space"
)

// A climb adds moves to one foundation. Few moves do anything to a given program, so they are
// tried in bundles, and what a bundle does revises the belief in each of its moves.
type climb struct {
	// Anchor is the best build so far, which the next bundles are added to.
	Anchor space.Build
	// Offers is nil until the climb begins. Hope is the sum of their chances to help at that time.
	Offers []space.Offer
	Hope   float64
	// Hints holds the names of moves that have just helped elsewhere, and Hinted is the cost that they saved there.
	Hints  []string
	Hinted float64
	// Each is the wall time that one bundle has taken, or 0.
	Each time.Duration
	// Idle counts the last steps that found nothing new to build.
	Idle int
}

// expectedHelpers is the expected number of offers that help.
func expectedHelpers(offers []space.Offer) (sum float64) {
	for _, o := range offers {
		sum += o.Helps * (1 - o.Harms)
	}
	return sum
}

func (c *climb) begin(offers []space.Offer) {
	c.Offers = append([]space.Offer{}, offers...)
	c.Hope = expectedHelpers(offers)
}

// promiseLeft is the share of the expected number of helpful moves that the climb has left.
func (c *climb) promiseLeft() float64 {
	if c.Offers == nil {
		return 1
	}
	return min(1, expectedHelpers(c.Offers)/c.Hope)
}

func (c *climb) isOver() bool {
	const mostIdleSteps = 3
	return c.Offers != nil && (c.Hope == 0 || c.Idle >= mostIdleSteps)
}

// takeHints makes the moves that helped elsewhere the first to be tried.
func (c *climb) takeHints() {
	for i, o := range c.Offers {
		if slices.Contains(c.Hints, o.Name) {
			c.Offers[i].Belief = space.Belief{Helps: 0.9}
		}
	}
	c.Hints = nil
	c.Hinted = 0
}

// A bundle is the moves that one candidate adds to the anchor.
type bundle struct {
	moves []space.Move
	sum   space.Belief
}

// These bound a bundle's summed beliefs and its size. A move that makes the program
// worse would hide a move that helps, and a large bundle is slow to take apart.
const (
	mostHarm  = 0.5
	mostHelp  = 0.6
	mostMoves = 16
)

func (b *bundle) fits(o space.Offer) bool {
	if len(b.moves) == 0 {
		return true
	}
	sameOption := func(m space.Move) bool { return m.Option == o.Option }
	if len(b.moves) >= mostMoves || slices.ContainsFunc(b.moves, sameOption) {
		return false
	}
	return b.sum.Harms+o.Harms <= mostHarm && b.sum.Helps+o.Helps <= mostHelp
}

// draw deals the likeliest moves into at most count bundles. It leaves out the excluded moves.
func (c *climb) draw(random *rand.Rand, count int, isExcluded func(space.Move) bool) [][]space.Move {
	type ranked struct {
		space.Offer
		rank float64
	}
	var pool []ranked
	for _, o := range c.Offers {
		if !c.Anchor.Has(o.Move) && !isExcluded(o.Move) {
			// The random term puts a move in a different bundle each time.
			pool = append(pool, ranked{o, math.Log(o.Helps*(1-o.Harms)) + random.NormFloat64()/2})
		}
	}
	slices.SortStableFunc(pool, func(a, b ranked) int { return cmp.Compare(b.rank, a.rank) })
	bundles := make([]bundle, count)
	for _, o := range pool {
		for i := range bundles {
			// An early move needs a profile of its own, so only every third bundle takes such moves.
			keepsProfile := c.Anchor.Profiled() && i%3 != 2 && o.Helps < mostHelp/2
			if b := &bundles[i]; b.fits(o.Offer) && (!o.Early || !keepsProfile) {
				b.moves = append(b.moves, o.Move)
				b.sum.Helps += o.Helps
				b.sum.Harms += o.Harms
				break
			}
		}
	}
	bundles = slices.DeleteFunc(bundles, func(b bundle) bool { return b.moves == nil })
	return each(bundles, func(b bundle) []space.Move { return b.moves })
}

// An effect is what a bundle was seen to do.
type effect int

const (
	// changedNothing means that the bundle left the hot code as it was.
	changedNothing effect = iota
	didLittle
	madeWorse
	failed
)

// learn revises the beliefs in a bundle's moves.
func (c *climb) learn(moves []space.Move, e effect) {
	var tried []*space.Belief
	harmless := 1.0
	for i, o := range c.Offers {
		if slices.ContainsFunc(moves, func(m space.Move) bool { return m.Name == o.Name }) {
			tried = append(tried, &c.Offers[i].Belief)
			harmless *= 1 - o.Harms
		}
	}
	// together is the chance that moves make a program worse together, although none does alone.
	const together = 0.05
	// No belief becomes certain.
	const highest, lowest = 0.99, 1e-9
	for _, b := range tried {
		switch e {
		case changedNothing:
			b.Helps /= 100
			b.Harms /= 100
		case didLittle:
			b.Helps /= 5
			b.Harms /= 4
		case madeWorse:
			// This is Bayes' rule, given that the bundle made the program worse.
			prior := max(b.Harms, together/float64(len(tried)))
			b.Harms = min(highest, prior/(1-harmless*(1-together)))
			b.Helps *= 0.7
		case failed:
			b.Helps *= 0.7
		}
		b.Helps = max(b.Helps, lowest)
	}
}
