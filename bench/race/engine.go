package race

import (
	"context"
	"errors"
	"slices"

	"github.com/optbench/optbench/results"
)

// An engine decides which tables to visit, and holds what they share.
type engine struct {
	run    *results.Run
	policy Policy
	clock  Clock
	sink   Sink
	// lanes is nil if there is only one lane.
	lanes *Lanes
}

// err returns the interruption or the storage error that ends the race, or nil.
func (e *engine) err(ctx context.Context) error { return errors.Join(ctx.Err(), e.sink.Err()) }

// measure visits each unfinished table, and then visits tables again until the policy needs no more.
func (e *engine) measure(ctx context.Context, tables []*LiveTable) error {
	visitors := make([]*visitor, len(tables))
	for i, t := range tables {
		visitors[i] = newVisitor(newTableState(e, t, i))
	}
	unfinished := func(v *visitor) bool { return !v.Record.Done }
	e.visitInLanes(ctx, visitors, unfinished)
	for {
		// A table that was withdrawn from its lane is unfinished again.
		for _, v := range visitors {
			if unfinished(v) && e.err(ctx) == nil {
				v.visit(ctx)
			}
		}
		if e.err(ctx) != nil || !e.revisit(ctx, visitors) {
			return e.err(ctx)
		}
	}
}

// revisit visits the finished tables that the policy needs more of, and reports whether there were any.
func (e *engine) revisit(ctx context.Context, visitors []*visitor) (found bool) {
	needs := e.policy.Needs(e.run)
	needed := func(v *visitor) bool {
		return !v.exhausted && v.Record.Rounds > 0 && v.looks.canMeetAny(needs)
	}
	if e.visitInLanes(ctx, visitors, needed) {
		return true
	}
	for _, v := range visitors {
		if needed(v) && e.err(ctx) == nil {
			v.visit(ctx)
			found = true
			needs = e.policy.Needs(e.run)
		}
	}
	return found
}

// visitInLanes visits the wanted tables that may have company, and reports whether it did.
// It does nothing unless there are at least two of them.
func (e *engine) visitInLanes(ctx context.Context, visitors []*visitor, wanted func(*visitor) bool) bool {
	if e.lanes == nil {
		return false
	}
	chosen := slices.DeleteFunc(slices.Clone(visitors), func(v *visitor) bool {
		return v.Lanes < 2 || v.Record.MustBeAlone() || !wanted(v)
	})
	if len(chosen) < 2 {
		return false
	}
	e.lanes.visitAll(ctx, e, chosen)
	return true
}
