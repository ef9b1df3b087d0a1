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
	// Offers is nil until the climb begins. Hope is the sum of their chances to help, as it was then.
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

func hopeOf(offers []space.Offer) (sum float64) {
	for _, o := range offers {
		sum += o.Helps * (1 - o.Harms)
	}
	return sum
}

func (c *climb) begin(offers []space.Offer) {
	c.Offers, c.Hope = append([]space.Offer{}, offers...), hopeOf(offers)
}

// freshness is the share of its hope that the climb has left.
func (c *climb) freshness() float64 {
	if c.Offers == nil {
		return 1
	}
	return min(1, hopeOf(c.Offers)/c.Hope)
}

func (c *climb) isOver() bool { return c.Offers != nil && (c.Hope == 0 || c.Idle >= 3) }

// takeHints makes the moves that helped elsewhere the first to be tried.
func (c *climb) takeHints() {
	for i, o := range c.Offers {
		if slices.Contains(c.Hints, o.Name) {
			c.Offers[i].Belief = space.Belief{Helps: 0.9}
		}
	}
	c.Hints, c.Hinted = nil, 0
}

// A bundle is the moves that one candidate adds to the anchor.
type bundle struct {
	moves []space.Move
	sum   space.Belief
}

// A bundle that is likely to harm would hide the move that helps, and a large one is slow to take apart.
const (
	mostHarm  = 0.5
	mostHelp  = 0.6
	mostMoves = 16
)

func (b *bundle) fits(o space.Offer) bool {
	sameOption := func(m space.Move) bool { return m.Option == o.Option }
	return len(b.moves) == 0 || len(b.moves) < mostMoves && !slices.ContainsFunc(b.moves, sameOption) &&
		b.sum.Harms+o.Harms <= mostHarm && b.sum.Helps+o.Helps <= mostHelp
}

// draw deals the likeliest moves into at most count bundles. Shunned says which to leave out.
func (c *climb) draw(random *rand.Rand, count int, shunned func(space.Move) bool) [][]space.Move {
	type ranked struct {
		space.Offer
		rank float64
	}
	var pool []ranked
	for _, o := range c.Offers {
		if !c.Anchor.Has(o.Move) && !shunned(o.Move) {
			// Chance gives a move other company each time.
			pool = append(pool, ranked{o, math.Log(o.Helps*(1-o.Harms)) + random.NormFloat64()/2})
		}
	}
	slices.SortStableFunc(pool, func(a, b ranked) int { return cmp.Compare(b.rank, a.rank) })
	bundles := make([]bundle, count)
	for _, o := range pool {
		for i := range bundles {
			// An early move needs a profile of its own, so those keep together.
			keepsProfile := c.Anchor.Profiled() && i%3 != 2 && o.Helps < mostHelp/2
			if b := &bundles[i]; b.fits(o.Offer) && (!o.Early || !keepsProfile) {
				b.moves = append(b.moves, o.Move)
				b.sum.Helps, b.sum.Harms = b.sum.Helps+o.Helps, b.sum.Harms+o.Harms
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
	// changedNothing is that of a bundle that left the hot code as it was.
	changedNothing effect = iota
	didLittle
	harmed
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
	// Moves may do harm together that none does alone.
	const together, surest, leastHope = 0.05, 0.99, 1e-9
	for _, b := range tried {
		switch e {
		case changedNothing:
			b.Helps, b.Harms = b.Helps/100, b.Harms/100
		case didLittle:
			b.Helps, b.Harms = b.Helps/5, b.Harms/4
		case harmed:
			// This is Bayes' rule, given that at least one of them harms.
			b.Harms = min(surest, max(b.Harms, together/float64(len(tried)))/(1-harmless*(1-together)))
			b.Helps *= 0.7
		case failed:
			b.Helps *= 0.7
		}
		b.Helps = max(b.Helps, leastHope)
	}
}
