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
	// lost says that the build has no reading, because it failed, is known to fail, or its anchor failed.
	lost bool
	// inert says that it has the anchor's code.
	inert bool
}

// beats reports whether the build lies below a cost.
func (o outcome) beats(cost float64) bool { return !o.lost && o.cost < cost }

// A trier builds and measures candidates, and enters all that it learns in the ledger.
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
		hasFailed := known != nil && known.Failed
		outcomes[i] = outcome{build: b, lost: hasFailed || t.ledger.Faults.forbid(b)}
		if !outcomes[i].lost {
			wanted = append(wanted, b)
		}
	}
	if err := t.build(ctx, wanted); err != nil {
		return nil, err
	}
	base := t.ledger.of(anchor)
	rivals, rivalByCode := t.fillKnown(outcomes, base, e)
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
		n, ran := rivalByCode[c.Code]
		if !ran {
			continue
		}
		o.reading = s.readings[n]
		o.lost = o.failure != nil || s.anchorFailure != nil || o.missing
		c.Failed = o.failure != nil
		c.Timed = c.Timed || rivals[n].Key() == o.build.Key()
		if !o.lost {
			c.add(o.reading, base)
		}
	}
	return outcomes, err
}

// fillKnown completes the outcomes that need no measuring, because their build failed or has code that is known.
// It returns one build for each new code, and the index of each such code among these builds.
func (t *trier) fillKnown(outcomes []outcome, base *candidate, e effort) ([]space.Build, map[string]int) {
	var rivals []space.Build
	rivalByCode := map[string]int{}
	for i := range outcomes {
		o := &outcomes[i]
		c := t.ledger.of(o.build)
		if o.lost || c.Failed || base.Failed {
			o.lost = true
			continue
		}
		_, hasRival := rivalByCode[c.Code]
		twin := t.ledger.withCode(c.Code)
		switch {
		case c.Code == base.Code:
			o.inert = true
			c.copyFigures(base)
		case twin != nil && !e.afresh:
			o.cost = twin.Cost - base.Cost
			o.time = twin.Time - base.Time
			o.noise = math.Pow(twin.Weight, -0.5)
			c.copyFigures(twin)
		case !hasRival:
			rivalByCode[c.Code] = len(rivals)
			rivals = append(rivals, o.build)
		}
	}
	return rivals, rivalByCode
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
		c.noteBuild(m)
		c.Failed = c.Failed || m.failure != nil
		if m.failure == nil {
			t.ledger.Faults.noteBuilt(builds[i])
		}
	}
	// Failures come second, so that they do not blame a move that has just compiled in another build.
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
	// A build that hung says nothing about the time of a round.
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

// best returns the outcome with the lowest cost, which is lost if all are.
func best(outcomes []outcome) outcome {
	kept := slices.DeleteFunc(slices.Clone(outcomes), func(o outcome) bool { return o.lost })
	if len(kept) == 0 {
		return outcome{lost: true}
	}
	return slices.MinFunc(kept, func(a, b outcome) int { return cmp.Compare(a.cost, b.cost) })
}

// reduce finds a subset of some parts that has a property of the whole, and from which no single part can
// be taken: it is delta debugging. Pick returns the index of one of some subsets that has the property, or -1.
// After an error, the subset is the smallest that was found.
func reduce[T any](parts []T, pick func(subsets [][]T) (int, error)) ([]T, error) {
	for pieces := 2; len(parts) > 1; {
		subsets := make([][]T, pieces)
		for i := range subsets {
			from, to := i*len(parts)/pieces, (i+1)*len(parts)/pieces
			subsets[i] = slices.Concat(parts[:from], parts[to:])
		}
		i, err := pick(subsets)
		switch {
		case err != nil:
			return parts, err
		case i >= 0:
			parts = subsets[i]
			pieces = max(pieces-1, 2)
		case pieces == len(parts):
			return parts, nil
		default:
			pieces = min(2*pieces, len(parts))
		}
	}
	return parts, nil
}
