package race

import (
	"context"
	"slices"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

// RoundsPerSolo is how many planned rounds a table needs for each solo round.
// Solo rounds are therefore at most a tenth of all rounds.
const RoundsPerSolo = 9

const (
	// earlyShare is the part of the error rate with which a table is withdrawn before its visit is over.
	earlyShare = 0.2
	// hintAlpha is the error rate of an interval that only hints at an effect.
	hintAlpha = 0.3
	// clearingAlpha is the error rate of an interval that clears a change of being caused by company.
	clearingAlpha = 0.01
	// soloGapGrowth is the factor by which the planned rounds grow between solo rounds, while nothing is amiss.
	soloGapGrowth = 3

	// A change gets up to mostSolos solo rounds while company seems to account for doubtfulShare of it.
	mostSolos     = 6
	doubtfulShare = 1.0 / 3
	// A table is unfit if company then accounts for unfitShare of the change, and that share is significant.
	unfitShare = 1.0 / 2
)

// A companyCheck finds out whether other lanes move the values of a table.
// It decides when to run solo rounds, and whether the table must be measured alone.
type companyCheck struct {
	*tableState
	solos soloRounds
}

// prepare links the layouts of a new table's first rounds before it enters a lane. If the table
// would have enough rounds for a verdict, but too few for a solo round, it is marked unfit instead.
func (c companyCheck) prepare(ctx context.Context) {
	if c.Record.Rounds > 0 || !c.mayGoOn(ctx) {
		return
	}
	g := c.alive()
	count := c.roundsToLook(g)
	if c.needsSoloRounds() {
		possible := int(c.Budget / max(g.cost(), 1))
		if c.Rounds > 0 {
			possible = min(possible, c.Rounds)
		}
		if possible >= c.Record.Plan.MinRounds() && possible < RoundsPerSolo {
			c.Unfit = tooShortToCheck()
			return
		}
		count = max(count, min(possible, RoundsPerSolo))
	}
	c.layouts.prepareAll(ctx, g, 0, count)
}

func tooShortToCheck() *results.Note {
	return &results.Note{Kind: results.TooShortToCheck, Count: RoundsPerSolo}
}

// afterRound runs a solo round if one is due, and marks the table unfit if company clearly moves it.
func (c companyCheck) afterRound(ctx context.Context) {
	planned := c.Record.Planned()
	if planned%RoundsPerSolo != 0 || !c.canAffordSolo() {
		return
	}
	// The gaps between solo rounds grow, since each one stops all lanes.
	solos := c.Record.Company.Solos
	isDue := len(solos) == 0 || planned >= soloGapGrowth*solos[len(solos)-1].After
	if isDue || c.hasHintOfEffect() || len(c.doubtfulChanges()) > 0 {
		c.solos.run(ctx, anyVariant)
		c.checkValues(earlyShare)
	}
}

// atLook runs solo rounds for the changes that company may have caused. It returns the
// variants that must go on, because only further planned rounds allow more solo rounds.
func (c companyCheck) atLook(ctx context.Context) (variants []string) {
	doubtful := c.doubtfulChanges()
	for len(doubtful) > 0 && c.canAffordSolo() {
		if !c.solos.run(ctx, doubtful[0].Variant) {
			break
		}
		doubtful = c.doubtfulChanges()
	}
	if c.Rounds > 0 || c.Record.Planned() >= mostSolos*RoundsPerSolo {
		return nil
	}
	for _, change := range doubtful {
		variants = append(variants, change.Variant, change.Against)
	}
	return variants
}

// doubtfulChanges lists the changes that need another solo round.
func (c companyCheck) doubtfulChanges() []compare.Inflation {
	isSettled := func(i compare.Inflation) bool {
		// A single solo round may have met a slow execution, so it clears only a change that is beyond its noise.
		isReliable := i.Pairs > 1 || i.Share.Hi < 1
		isCleared := i.Share.Center < doubtfulShare && isReliable
		return isCleared || i.Pairs >= mostSolos
	}
	return slices.DeleteFunc(compare.Inflations(c.engine.run, c.Record, clearingAlpha), isSettled)
}

// conclude ends a visit. A table that had company is unfit unless solo rounds have checked it and found no effect.
func (c companyCheck) conclude(ctx context.Context) {
	w := c.Record
	if !c.needsSoloRounds() || len(w.Company.Rounds) == 0 || w.Planned() < w.Plan.MinRounds() {
		return
	}
	if c.canAffordSolo() && (len(w.Company.Solos) == 0 || c.hasHintOfEffect()) {
		c.solos.run(ctx, anyVariant)
	}
	if !c.mayGoOn(ctx) || len(c.alive()) == 0 {
		return
	}
	if len(w.Company.Solos) == 0 {
		c.Unfit = tooShortToCheck()
		return
	}
	c.checkValues(1)
	c.checkChanges()
}

// canAffordSolo reports whether the planned rounds and the budget allow another solo round.
// The budget always allows the first, without which the table would have to start again.
func (c companyCheck) canAffordSolo() bool {
	solos := len(c.Record.Company.Solos)
	enoughRounds := c.Record.Planned() >= RoundsPerSolo*(solos+1)
	enoughTime := solos == 0 || c.spent+c.lastCost <= c.Budget
	return c.needsSoloRounds() && enoughRounds && enoughTime
}

// hasHintOfEffect reports whether the solo rounds so far hint at an effect, or are out of date.
func (c companyCheck) hasHintOfEffect() bool {
	i := compare.InterferenceOf(c.engine.run, c.Record, hintAlpha)
	return i.Shifted || i.Exceeds(c.Record.Plan.Margin/4)
}

// checkValues marks the table unfit if company changes a value by half the margin.
// It may do so wrongly at a share of the plan's error rate.
func (c companyCheck) checkValues(share float64) {
	plan := c.Record.Plan
	i := compare.InterferenceOf(c.engine.run, c.Record, share*(1-plan.Confidence))
	if c.Unfit == nil && i.Exceeds(plan.Margin/2) {
		c.Unfit = &results.Note{Kind: results.MovedByCompany, Text: i.Clearest.Variant, Ratio: i.Clearest.Ratio.Center}
	}
}

// checkChanges marks the table unfit if company accounts for much of a better or worse verdict.
func (c companyCheck) checkChanges() {
	// Only the lower bound is used, so the two-sided interval may err twice as often.
	alpha := 2 * (1 - c.Record.Plan.Confidence)
	for _, i := range compare.Inflations(c.engine.run, c.Record, alpha) {
		if c.Unfit == nil && i.Share.Center >= unfitShare && i.Share.Lo > 0 {
			c.Unfit = &results.Note{Kind: results.ChangedByCompany, Text: i.Variant, Ratio: i.Effect.Center}
		}
	}
}
