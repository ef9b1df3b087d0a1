//go:build linux

package tune

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/optbench/optbench/bench/tune/space"
)

// An outcome is what a trial showed of one build, against the trial's anchor.
type outcome struct {
	build space.Build
	reading
	// lost says that it has no reading: it failed, or is known to, or its anchor did.
	lost bool
	// inert says that it has the anchor's code.
	inert bool
}

// beats reports whether the build lies below a cost.
func (o outcome) beats(cost float64) bool { return !o.lost && o.cost < cost }

// A trier puts builds to the test, and enters all that it learns in the ledger.
type trier struct {
	lab    lab
	ledger *ledger
	clock  *schedule
}

// try builds some builds, and measures those whose code is new against an anchor that has been tried.
func (t *trier) try(ctx context.Context, anchor space.Build, builds []space.Build, e effort) ([]outcome, error) {
	outcomes := make([]outcome, len(builds))
	wanted := []space.Build{anchor}
	for i, b := range builds {
		known := t.ledger.of(b)
		outcomes[i] = outcome{build: b, lost: t.ledger.Faults.forbid(b) || known != nil && known.Failed}
		if !outcomes[i].lost {
			wanted = append(wanted, b)
		}
	}
	if err := t.build(ctx, wanted); err != nil {
		return nil, err
	}
	base := t.ledger.of(anchor)
	// racing holds, by code, the one build of each that runs.
	var rivals []space.Build
	racing := map[string]int{}
	for i := range outcomes {
		o := &outcomes[i]
		c := t.ledger.of(o.build)
		if o.lost = o.lost || c.Failed || base.Failed; o.lost {
			continue
		}
		_, isRacing := racing[c.Code]
		switch twin := t.ledger.withCode(c.Code); {
		case c.Code == base.Code:
			o.inert = true
			c.Cost, c.Time, c.Weight = base.Cost, base.Time, base.Weight
		case twin != nil && !e.afresh:
			o.reading = reading{
				cost:  twin.Cost - base.Cost,
				time:  twin.Time - base.Time,
				noise: math.Pow(twin.Weight, -0.5),
			}
			c.Cost, c.Time, c.Weight = twin.Cost, twin.Time, twin.Weight
		case !isRacing:
			racing[c.Code], rivals = len(rivals), append(rivals, o.build)
		}
	}
	if rivals == nil {
		return outcomes, nil
	}
	// A screening that is cut off has the readings of its finished rounds.
	s, err := t.screen(ctx, anchor, rivals, e)
	if s.readings == nil {
		return nil, err
	}
	for i := range outcomes {
		o := &outcomes[i]
		if o.lost {
			continue
		}
		c := t.ledger.of(o.build)
		if n, ran := racing[c.Code]; ran {
			o.reading = s.readings[n]
			o.lost = o.failure != nil || s.anchorFailure != nil || o.missing
			c.Failed, c.Timed = o.failure != nil, c.Timed || rivals[n].Key() == o.build.Key()
			if !o.lost {
				c.add(o.reading, base)
			}
		}
	}
	return outcomes, err
}

// build has the lab make some builds, and enters them.
func (t *trier) build(ctx context.Context, builds []space.Build) error {
	start := t.lab.now()
	all, err := t.lab.build(ctx, builds)
	if err != nil {
		return err
	}
	t.clock.noteBuilds(all, t.lab.now().Sub(start))
	for i, m := range all {
		c := t.ledger.enter(builds[i], t.clock.spent())
		c.Code, c.Size, c.BuildCost = m.code, m.size, m.cost
		c.Failed = c.Failed || m.failure != nil
		if m.failure == nil {
			t.ledger.Faults.noteBuilt(builds[i])
		}
	}
	// Those that did build clear their moves first.
	for i, m := range all {
		if m.failure != nil {
			t.ledger.Faults.noteUnbuilt(builds[i], *m.failure)
		}
	}
	return nil
}

func (t *trier) screen(ctx context.Context, anchor space.Build, rivals []space.Build, e effort) (screening, error) {
	start := t.lab.now()
	s, err := t.lab.screen(ctx, anchor, rivals, e)
	// One that hung says nothing of what a round takes.
	if !slices.ContainsFunc(s.readings, func(r reading) bool { return r.failure != nil }) {
		t.clock.noteRounds(s.rounds, t.lab.now().Sub(start))
	}
	if s.anchorFailure != nil {
		t.ledger.of(anchor).Failed = true
		t.ledger.Faults.noteWrong(anchor, *s.anchorFailure)
	}
	for i, r := range s.readings {
		if r.failure != nil {
			t.ledger.Faults.noteWrong(rivals[i], *r.failure)
		}
	}
	return s, err
}

// best gives the outcome with the lowest cost, which is lost if all are.
func best(outcomes []outcome) outcome {
	kept := slices.DeleteFunc(slices.Clone(outcomes), func(o outcome) bool { return o.lost })
	if len(kept) == 0 {
		return outcome{lost: true}
	}
	return slices.MinFunc(kept, func(a, b outcome) int { return cmp.Compare(a.cost, b.cost) })
}

// reduce finds a subset of some parts that has a property of the whole, and from which no single part can
// be taken: it is delta debugging. Pick gives the index of one of some subsets that has the property, or -1.
// After an error, the subset is the smallest that was found.
func reduce[T any](parts []T, pick func(subsets [][]T) (int, error)) ([]T, error) {
	for pieces := 2; len(parts) > 1; {
		subsets := make([][]T, pieces)
		for i := range subsets {
			from, to := i*len(parts)/pieces, (i+1)*len(parts)/pieces
			subsets[i] = slices.Concat(parts[:from], parts[to:])
		}
		switch i, err := pick(subsets); {
		case err != nil:
			return parts, err
		case i >= 0:
			parts, pieces = subsets[i], max(pieces-1, 2)
		case pieces == len(parts):
			return parts, nil
		default:
			pieces = min(2*pieces, len(parts))
		}
	}
	return parts, nil
}
