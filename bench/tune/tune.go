//go:build linux

// Package tune searches for the best build of some workloads, in a given time.
//
// It races levels and stages, and then adds the compiler's own flags to the best of
// those. All that it claims comes from a fresh run of its one choice against the baseline.
package tune

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/bench/tune/space"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
)

// Options say how a search goes.
type Options struct {
	// Time is the whole wall time, from Start.
	Start time.Time
	Time  time.Duration
	// Allowed, Extra, NoStages and OnlyExtra are as in [space.Options].
	Allowed             []space.Risk
	Extra               [][]string
	NoStages, OnlyExtra bool
	// Resume continues the last search with the same sources, compilers and options, if there is one.
	Resume bool
	// Exports keeps time for exporting the answer.
	Exports bool
	// Sink takes the run that proves the answer.
	Sink bench.Sink
}

// A tuner takes one search from the baseline to its answer.
type tuner struct {
	Options
	Metric   results.Metric
	lab      *hostLab
	clock    *schedule
	ledger   *ledger
	progress *progress
	// rowCosts holds what the baseline takes on each row, and proofCells has the other inputs' rows too.
	rowCosts   map[string]rowCost
	proofCells []matrix.Cell
	out        results.Tuning
}

// An Answer is what a search found, with the cells of the build to ship.
type Answer struct {
	*results.Tuning
	// Cells are the baseline's unless another build was confirmed.
	Cells []matrix.Cell
}

// Search finds the best build that it can in its time. If ctx ends first, the answer says what it had found.
func (j *Job) Search(ctx context.Context, s *bench.Session, o Options) (Answer, error) {
	t, err := j.newTuner(ctx, s, o)
	if err != nil {
		return Answer{}, err
	}
	outer := s.Progress
	s.Progress = t.progress
	defer func() { s.Progress = outer }()
	t.progress.show("building and running the baseline")

	chosen, err := t.run(ctx, j)
	if ctx.Err() != nil {
		t.out.Ending = results.Interrupted
		err = nil
	}
	if err != nil {
		return Answer{}, err
	}
	t.describeSearch()
	a := Answer{Tuning: &t.out, Cells: j.subjects}
	if check.ProveTuning(&t.out).Confirmed {
		a.Cells = t.lab.cells(chosen)
	}
	return a, nil
}

func (j *Job) newTuner(ctx context.Context, s *bench.Session, o Options) (*tuner, error) {
	baseline := j.subjects[0].Variant
	var toolchains []*toolchain.Toolchain
	for _, c := range j.compilers {
		tc, err := s.Builder.Toolchain(ctx, c)
		switch {
		case err == nil:
			toolchains = append(toolchains, tc)
		case c == baseline.Compiler:
			return nil, fmt.Errorf("%s: %w", c.Name, err)
		default:
			s.Progress.Log(fmt.Sprintf("%s is left out: %v", c.Name, err))
		}
	}
	builds := space.New(space.Options{
		Baseline: baseline, Toolchains: toolchains, Allowed: o.Allowed, Extra: o.Extra, ForSize: j.isForSize(),
		NoStages: o.NoStages, OnlyExtra: o.OnlyExtra, Prebuilt: isPrebuilt(j.subjects[0]),
	})
	clock := &schedule{now: time.Now, start: o.Start, total: o.Time, exports: o.Exports}
	t := &tuner{
		Options: o, Metric: j.metric, clock: clock, ledger: newLedger(), rowCosts: map[string]rowCost{},
		progress: &progress{Progress: s.Progress, clock: clock},
		lab: &hostLab{
			session: s, space: builds, metric: j.metric, subjects: ownCopies(j.subjects, o.Time),
			built: map[string]*builtCandidate{}, hot: map[string]hotCode{}, noise: map[string]float64{},
		},
	}
	t.out = results.Tuning{Metric: j.metric, Baseline: t.name(baseline), Ending: results.Completed}
	return t, nil
}

// run searches and proves, and returns the variant of the choice.
func (t *tuner) run(ctx context.Context, j *Job) (chosen matrix.Variant, err error) {
	hasBaseline := false
	err = within(ctx, t.clock.left(), func(ctx context.Context) error {
		err := t.lab.session.Locked(ctx, host.Building, t.buildBaseline)
		if err == nil {
			err = t.measureBaseline(ctx)
		}
		hasBaseline = err == nil
		return err
	})
	if err != nil || !hasBaseline {
		t.out.Ending = results.TooLittleTime
		return chosen, err
	}
	journal, err := t.openJournal()
	if err != nil {
		return chosen, err
	}
	if t.Resume {
		t.resume(journal)
	}
	s := t.newSearch(j, journal)
	t.progress.show("trying levels and stages")
	err = s.run(ctx)
	err = cmp.Or(t.save(journal), err)
	challengers := s.challengers()
	if len(challengers) == 0 {
		t.explainNoChoice(s)
		return chosen, err
	}
	choice := challengers[0]
	if err == nil {
		choice, err = t.firstBuiltInTime(ctx, challengers)
	}
	chosen = t.lab.space.Variant(choice.Build, t.tunedName())
	t.out.Best = new(t.name(chosen))
	if err != nil {
		return chosen, err
	}
	err = t.finish(ctx, choice, chosen)
	if failed := check.ProveTuning(&t.out).Failure; failed != nil && failed.Status != results.Skipped {
		// It may fail only on an input that the search does not run.
		why := failure{failed.Workload, failed.Status, failed.Reason}
		t.ledger.Faults.List = append(t.ledger.Faults.List, &fault{Build: choice.Build, Failure: why, Examined: true})
		choice.Failed = true
		t.ledger.Leader = s.baseline.Key()
	}
	return chosen, cmp.Or(t.save(journal), err)
}

func (t *tuner) resume(j journal) {
	earlier := j.read()
	if earlier == nil {
		t.progress.Log("nothing to resume with these sources, compilers and options, so this is a new search")
		return
	}
	t.ledger = earlier
	t.out.Earlier = earlier.Spent
	const format = "resuming a search that tried %s in %v"
	t.progress.Log(fmt.Sprintf(format, phrase.Plural(len(earlier.Order), "build"), earlier.Spent.Round(time.Second)))
}

const (
	// A search's worth and price are these shares of the margin, or leastSizeGain in a search for size.
	worthOfMargin, priceOfMargin = 0.75, 0.4
	leastSizeGain                = 0.003
	// savingShare is the share of the time between two saves of the ledger, which can be large.
	savingShare = 0.01
	// overrunShare is the share of the time by which a final run may be late before it is cut off.
	overrunShare = 0.05
)

func (t *tuner) newSearch(j *Job, journal journal) *search {
	builds := t.lab.space
	session := t.lab.session
	margin := t.lab.subjects[0].Workload.Measure.Margin
	s := &search{
		ranking: ranking{
			ledger: t.ledger, baseline: builds.Start(), finishes: builds.Finishes,
			worth: worthOfMargin * margin, price: priceOfMargin * margin,
		},
		trier:       trier{lab: t.lab, ledger: t.ledger, clock: t.clock},
		clock:       t.clock,
		random:      rand.New(rand.NewPCG(session.Seed, uint64(len(t.ledger.Order)))),
		foundations: builds.Foundations(),
		jobs:        session.Jobs,
	}
	if j.isForSize() {
		// A size has no noise, so a smaller gain is still a gain.
		s.worth, s.price = leastSizeGain, leastSizeGain
	}
	t.ledger.Leader = cmp.Or(t.ledger.Leader, s.baseline.Key())
	logged := s.baseline.Key()
	var saved time.Duration
	s.afterStep = func() error {
		leader := s.leader()
		best := "the baseline"
		if t.ledger.Leader != s.baseline.Key() {
			best = t.spell(leader.Build) + ", about " + phrase.Percent(math.Exp(leader.Cost))
		}
		if t.ledger.Leader != logged {
			logged = t.ledger.Leader
			t.progress.Log(fmt.Sprintf("%v: the best so far is %s", t.clock.spent().Round(time.Second), best))
		}
		t.progress.show(fmt.Sprintf("%s tried; the best is %s", phrase.Plural(len(t.ledger.Order), "build"), best))
		if t.clock.spent() < saved+t.clock.share(savingShare) {
			return nil
		}
		saved = t.clock.spent()
		return t.save(journal)
	}
	return s
}

func (t *tuner) save(j journal) error {
	saved := *t.ledger
	saved.Spent += t.clock.spent()
	return j.write(saved)
}

// explainNoChoice says whether a search that tried nothing lacked the time.
func (t *tuner) explainNoChoice(s *search) {
	if t.ledger.tried() > 1 {
		return
	}
	// This leaves room for a few builds with stages, their races and the proof.
	const builds = 12
	t.out.Ending = results.TooLittleTime
	t.out.Enough = max(2*t.Time, builds*s.leader().BuildCost+4*t.clock.proofRounds(fewestProofRounds))
}

// firstBuiltInTime builds the best candidate as a matrix would. If that leaves no time to prove it,
// the choice falls to the best that was built in that way already.
func (t *tuner) firstBuiltInTime(ctx context.Context, ranked []*candidate) (*candidate, error) {
	best := ranked[0]
	ready := slices.IndexFunc(ranked, func(c *candidate) bool { return !c.borrowsProfile() })
	if ready <= 0 {
		return best, nil
	}
	t.progress.show("training " + t.spell(best.Build))
	built := false
	allowed := t.clock.left() - t.clock.export(best) - t.clock.proofRounds(fewestProofRounds)
	err := within(ctx, allowed, func(ctx context.Context) error {
		return t.lab.session.Locked(ctx, host.Building, func(ctx context.Context) error {
			defer t.lab.session.Builder.Close()
			// The proof reports a build that fails.
			t.lab.make(ctx, t.lab.space.Variant(best.Build, t.tunedName()))
			built = ctx.Err() == nil
			return ctx.Err()
		})
	})
	if built || err != nil {
		return best, err
	}
	return ranked[ready], nil
}

// finish spends the rest of the time on the choice.
func (t *tuner) finish(ctx context.Context, choice *candidate, v matrix.Variant) error {
	t.progress.show("measuring the parts of " + t.spell(choice.Build))
	end := t.Start.Add(t.Time - t.clock.export(choice))
	// A run that is cut off keeps its rounds.
	overrun := t.clock.share(overrunShare)
	if len(choice.Build.Moves) > 0 {
		// The shares never take the proof's time.
		free := time.Until(end) - t.clock.proof()
		allowed := min(free, t.clock.shares(choice)+(free-t.clock.shares(choice))/3)
		err := within(ctx, min(allowed+overrun, free+t.clock.proof()/3), func(ctx context.Context) error {
			return t.measureShares(ctx, choice.Build, allowed)
		})
		if err != nil {
			return err
		}
	}
	t.progress.show("confirming " + t.spell(choice.Build))
	return within(ctx, time.Until(end)+overrun, func(ctx context.Context) error { return t.prove(ctx, v, end) })
}

func (t *tuner) tunedName() string {
	if t.lab.space.Baseline.FlagSet.Name == "tuned" {
		return "retuned"
	}
	return "tuned"
}

func (t *tuner) name(v matrix.Variant) results.TunedBuild {
	words := each(v.FlagSet.Words(), func(word string) string {
		// A value of the environment is spelled as its variable, which a matrix expands again.
		if hidden := t.lab.session.Redact(word); hidden != word {
			return strconv.Quote(hidden)
		}
		return cmdline.Join([]string{word})
	})
	return results.TunedBuild{Variant: v.String(), Compiler: v.Compiler.Name, Flags: strings.Join(words, " ")}
}

func (t *tuner) nameBuild(b space.Build) results.TunedBuild {
	return t.name(t.lab.space.Variant(b, ""))
}

func (t *tuner) spell(b space.Build) string {
	return b.Compiler + " " + t.nameBuild(b).Flags
}

// describeSearch puts the ledger in the answer.
func (t *tuner) describeSearch() {
	base := t.ledger.of(t.lab.space.Start())
	t.out.Candidates = max(0, t.ledger.tried()-1)
	for _, key := range t.ledger.Order {
		c := t.ledger.Candidates[key]
		if !c.isMeasured() {
			continue
		}
		if !c.Timed {
			t.out.Unchanged++
		}
		if c.Timed || c.Led {
			t.out.Trials = append(t.out.Trials, results.Trial{
				TunedBuild: t.nameBuild(c.Build), At: c.At, Led: c.Led, Shippable: c.Led || len(c.Build.Moves) == 0,
				Cost: math.Exp(c.Cost), Time: math.Exp(c.Time), Code: math.Exp(c.Size - base.Size),
			})
		}
	}
	for _, f := range t.ledger.Faults.List {
		t.out.Faults = append(t.out.Faults, results.TuningFault{
			TunedBuild: t.nameBuild(f.Build), Workload: f.Failure.Workload, Status: f.Failure.Status,
			Reason: f.Failure.Reason, InBuild: f.InBuild, Smallest: f.Smallest,
			Asked: slices.ContainsFunc(f.Build.Moves, func(m space.Move) bool { return m.Asked }),
		})
	}
	t.out.Took = t.clock.spent()
}
