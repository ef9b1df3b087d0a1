//go:build linux

package tune

import (
	"context"
	"slices"
	"time"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/bench/tune/space"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// A deadlinePolicy steers a run that goes on until a time, whatever it measures.
type deadlinePolicy struct {
	end time.Time
	// most bounds the rounds, and costs holds about what one execution of each row takes.
	most  int
	costs map[string]rowCost
	// untimed names the rows that get one round, for their output.
	untimed []string
	// visits holds each table's share of the time, which is set at its first look.
	visits map[string]visit
}

// A visit is a table's share of the time.
type visit struct {
	start, end time.Time
	rounds     int
}

func (k *deadlinePolicy) Needs(run *results.Run) (needs []compare.Need) {
	for _, w := range run.Tables {
		process := w.Process()
		if process.Done || process.Rounds == 0 || slices.Contains(k.untimed, process.Name) || !k.hasTime(run, process) {
			continue
		}
		for _, cell := range w.Cells {
			baseline := w.Facts(cell).Baseline
			c := compare.Against(w, cell, baseline, w.Primary())
			if c == nil || c.Identical {
				continue
			}
			need := compare.Need{Table: w, Cell: cell, Against: baseline, Unit: w.Primary(), Change: c}
			// The first need keeps the rounds going. The second makes the race retest layouts that stand out.
			wide := need
			wide.Lack = compare.WideInterval
			needs = append(needs, need, wide)
		}
	}
	return needs
}

// hasTime reports whether a table's next rounds fit in its share of the time.
func (k *deadlinePolicy) hasTime(run *results.Run, w *results.Table) bool {
	now := time.Now()
	rounds := w.Planned()
	v, known := k.visits[w.Name]
	if !known {
		var waiting time.Duration
		for _, other := range run.Tables {
			if !other.Done && !slices.Contains(k.untimed, other.Name) {
				waiting += k.costs[other.Name].round
			}
		}
		share := float64(k.costs[w.Name].round) / float64(waiting)
		v = visit{start: now, end: now.Add(scale(k.end.Sub(now), share)), rounds: rounds}
		k.visits[w.Name] = v
	}
	each := k.costs[w.Name].round * time.Duration(len(w.Cells))
	if rounds > v.rounds {
		each = now.Sub(v.start) / time.Duration(rounds-v.rounds)
	}
	// A table goes on while half of its next block fits, so that it ends on time on average.
	next := each * stats.Offsets / 2
	if each >= time.Second {
		next = each / 2
	}
	return rounds < w.Plan.MinRounds() || rounds < k.most && now.Add(next).Before(v.end)
}

// timed measures some variants against the baseline until a time.
func (t *tuner) timed(
	ctx context.Context, subjects []matrix.Cell, variants []matrix.Variant, policy deadlinePolicy, sink bench.Sink,
) (*results.Run, error) {
	policy.costs = t.rowCosts
	policy.visits = map[string]visit{}
	// What is quoted is measured in one lane, since there is no time to start again if company moves it.
	question := bench.Question{Policy: &policy, Search: &bench.Search{Pace: bench.ByClock, OneLane: true}}
	return t.lab.measure(ctx, subjects, variants, question, sink)
}

// measureShares finds what each move of the choice does, and what its foundation does, on fresh rounds.
func (t *tuner) measureShares(ctx context.Context, choice space.Build, allowed time.Duration) error {
	end := time.Now().Add(allowed)
	builds := slices.Concat([]space.Build{choice, choice.Bare()}, each(choice.Moves, choice.Without))
	if _, err := t.lab.build(ctx, builds); err != nil {
		return err
	}
	var variants []matrix.Variant
	for _, b := range builds {
		if e := t.lab.built[b.Key()]; e.failure == nil && !slices.Contains(variants, e.variant) {
			variants = append(variants, e.variant)
		}
	}
	run, err := t.timed(ctx, t.lab.subjects, variants, deadlinePolicy{end: end, most: mostProofRounds}, bench.Memory{})
	if run == nil {
		return err
	}
	add := func(flags []string, with, without space.Build) {
		name := func(b space.Build) string { return t.lab.built[b.Key()].variant.String() }
		if d := check.Duel(run.Plan, run.Tables, t.Metric, name(with), name(without)); d != nil {
			t.out.Shares = append(t.out.Shares, results.FlagShare{Flags: flags, Ratio: d.Ratio})
		}
	}
	add(nil, choice.Bare(), t.lab.space.Start())
	for _, m := range choice.Moves {
		add(m.Words, choice, choice.Without(m))
	}
	return err
}

// prove builds the choice as a matrix would, and sets it against the baseline on fresh rounds, layouts and inputs.
func (t *tuner) prove(ctx context.Context, v matrix.Variant, end time.Time) (err error) {
	policy := deadlinePolicy{end: end, most: mostProofRounds, untimed: t.out.UntimedInputs}
	t.out.Proof, err = t.timed(ctx, t.proofCells, []matrix.Variant{v}, policy, t.Sink)
	return err
}
