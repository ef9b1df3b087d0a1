package race

import "context"

// A visitor carries out the visits of one table. A visit opens the executor, runs rounds until
// no contender is needed, and closes the executor.
type visitor struct {
	*tableState
	rounds  rounds
	company companyCheck
	looks   looks
	// isRevisit says that the table had finished before the visit in progress.
	isRevisit bool
}

func newVisitor(s *tableState) *visitor {
	r := rounds{s}
	company := companyCheck{s, soloRounds{s, r}}
	return &visitor{tableState: s, rounds: r, company: company, looks: looks{s, r, company}}
}

// visit carries out a visit that has the host to itself.
func (v *visitor) visit(ctx context.Context) {
	v.open(ctx)
	v.measure(ctx)
	v.close(ctx)
}

func (v *visitor) open(ctx context.Context) {
	v.earlierRounds = v.Record.Rounds
	v.isRevisit = v.Record.Done
	v.stop = Finished
	v.Executor.Open(ctx)
	if v.isRevisit {
		v.Record.Done = false
		v.engine.sink.Table(v.Record)
	}
}

func (v *visitor) measure(ctx context.Context) {
	if !v.mayGoOn(ctx) {
		return
	}
	g := v.firstGroup(ctx)
	for len(g) > 0 && v.mayRun(ctx, g) {
		v.rounds.runPlanned(ctx, g)
		g = v.looks.nextGroup(ctx, g)
	}
	if v.mayGoOn(ctx) {
		v.company.conclude(ctx)
	}
}

// firstGroup returns the contenders of the visit's first round.
func (v *visitor) firstGroup(ctx context.Context) group {
	if v.isRevisit {
		return v.looks.look(ctx)
	}
	if v.Record.Rounds == 0 {
		return v.alive()
	}
	// An interrupted run continues with the contenders of its last planned round.
	last := v.Record.Rounds - 1
	for v.Record.PlannedBefore(last) == v.Record.Planned() {
		last--
	}
	return v.looks.nextGroup(ctx, group(v.Contenders).ranIn(last))
}

func (v *visitor) close(ctx context.Context) {
	switch {
	case v.Unfit != nil:
		v.stop = Withdrawn
	case v.engine.err(ctx) != nil:
		v.stop = Interrupted
	}
	v.layouts.finish()
	v.Executor.Close(ctx, Visit{Stop: v.stop, Spent: v.spent, RoundCost: v.lastCost})
	if v.Unfit != nil {
		v.engine.sink.Withdraw(v.Record, *v.Unfit)
		v.Unfit = nil
		v.reset()
		return
	}
	v.exhausted = v.stop != Finished || v.Record.Rounds == v.earlierRounds
	v.Record.Done = v.engine.err(ctx) == nil
	v.engine.sink.Table(v.Record)
}
