//go:build linux

package bench

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/bench/race"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// A runner starts the contenders of one table: built programs, or plain commands.
// It records their failures.
type runner interface {
	// setUp gives the contenders to warm up, in order. Some may come several times.
	setUp(ctx context.Context) []*race.Contender
	isServer() bool
	// warmedUp is called once the table has its CPUs.
	warmedUp(ctx context.Context, warmUps []warmUp)
	// run executes a contender once, under a layout.
	run(ctx context.Context, c *race.Contender, layout int, o workload.Options) (result execution, ok bool)
	// linked counts the layouts of the visit, and gives the time that went on them.
	linked() (int, time.Duration)
	// tearDown ends a visit. Complete says that it is the end of the table's first.
	tearDown(ctx context.Context, complete bool)
}

// An execution is what was measured of one run, and what the program reported.
type execution struct {
	workload.Execution
	reported []results.Sample
}

// A warmUp is an execution before the rounds.
type warmUp struct {
	*race.Contender
	launch.Result
}

// An executor gives a runner's executions level ground: a warm-up, pinned CPUs,
// counters and a moving stack. It implements [race.Executor].
type executor struct {
	*site
	runner runner

	// The rest is of the visit in progress. Rounds take turns at the sets of events.
	eventSets  [][]launch.Event
	throttling host.Throttling
	setUpTime  time.Duration
	// ready says that rounds can run, and revisit that the table was done before.
	ready, revisit bool
}

func (e *executor) Open(ctx context.Context) {
	e.ready, e.revisit = false, e.record.Done
	start := time.Now()
	e.status(0, "setting up")
	order := e.runner.setUp(ctx)
	e.setUpTime = time.Since(start)
	warmUps := e.warmUp(ctx, order)
	if len(warmUps) == 0 || ctx.Err() != nil {
		return
	}
	counters, events := ProbeCounters(e.measure.Counters, e.record.CPUs[0])
	if e.record.Rounds == 0 {
		e.record.Counters = counters
		e.warnOfFewRounds(warmUps)
	}
	e.eventSets = launch.Schedule(events, e.record.CPUs)
	e.out.Workload(e.record)
	e.runner.warmedUp(ctx, warmUps)
	e.session.machine.Vacate(e.record.CPUs)
	e.throttling = e.session.machine.Throttling(e.record.CPUs)
	e.ready = true
}

// warmUp executes the contenders untimed, and pins the table to as many CPUs as any could use.
func (e *executor) warmUp(ctx context.Context, order []*race.Contender) (warmUps []warmUp) {
	if e.measure.CPUs > 0 && len(order) > 0 {
		e.pin(0, e.runner.isServer())
	}
	o := e.options()
	o.Inspect = true
	if o.CPUs == nil {
		// With no count given, the program is free within the CPUs that it may have.
		o.CPUs = e.measure.Pin
	}
	threads := 0
	for _, c := range order {
		if c.Cell.Status != results.OK || ctx.Err() != nil {
			continue
		}
		e.status(0, "warming up %s", c.Cell.Variant)
		if result, ok := e.runner.run(ctx, c, race.AsBuilt, o); ok {
			c.Cost = result.Wall
			threads = max(threads, busyThreads(result.Execution))
			warmUps = append(warmUps, warmUp{c, result.Result})
		}
	}
	if len(warmUps) > 0 {
		e.pin(threads, e.runner.isServer())
	}
	return warmUps
}

func busyThreads(e workload.Execution) int {
	// The slack absorbs the coarse accounting of short executions.
	busy := (e.User + e.Sys - time.Millisecond).Seconds() / cmp.Or(e.ServerTime, e.Wall).Seconds()
	return max(e.Parallelism, int(math.Ceil(busy-0.1)))
}

// warnOfFewRounds says at once if it looks as though no verdict will fit.
func (e *executor) warnOfFewRounds(warmUps []warmUp) {
	fewest := e.record.Plan.MinRounds()
	if e.measure.Rounds > 0 && e.measure.Rounds < fewest {
		e.note(results.Note{Kind: results.TooFewRounds, Count: fewest})
		return
	}
	// Of a contender's warm-ups, the first may do work that the rest find done.
	last := map[*race.Contender]time.Duration{}
	for _, w := range warmUps {
		last[w.Contender] = w.Wall
	}
	var cost time.Duration
	for _, wall := range last {
		cost += wall
	}
	if time.Duration(fewest)*cost > e.measure.Budget {
		const format = "%s: if rounds are as slow as the warm-up, no verdict fits the budget of %v: " +
			"a round takes %v; use --budget %v, or a smaller input"
		e.session.log(format, e.record.Name, e.measure.Budget, cost.Round(time.Millisecond), e.enoughBudget(cost))
	}
}

// enoughBudget gives one that a verdict fits, if each round takes so long.
func (e *executor) enoughBudget(cost time.Duration) time.Duration {
	rounds := max(e.record.Plan.MinRounds(), stats.FirstLook)
	return (time.Duration(rounds) * cost * 5 / 4).Truncate(time.Second) + time.Second
}

const (
	// padVariable changes length each round, and with it where the stack starts.
	padVariable = "OPTBENCH_PAD"
	maxPadding  = 4096
)

func (e *executor) Execute(ctx context.Context, c *race.Contender, r race.Round) []results.Sample {
	e.status(r.Left, "round %d, %s", r.Number+1, c.Cell.Variant)
	o := e.options()
	o.Cold = e.measure.Cold
	o.Env = []string{padVariable + "=" + strings.Repeat("x", int(r.Seed%maxPadding))}
	if len(e.eventSets) > 0 {
		// Each set must meet each of the layouts' offsets.
		o.Events = e.eventSets[(r.Number%stats.Offsets+r.Number/stats.Offsets)%len(e.eventSets)]
	}
	result, ok := e.runner.run(ctx, c, r.Layout, o)
	if !ok {
		return nil
	}
	return append([]results.Sample{{Cell: c.Cell, Values: valuesOf(result.Result, o)}}, result.reported...)
}

func valuesOf(r launch.Result, o workload.Options) []results.Value {
	values := []results.Value{
		{Unit: results.Time, Value: r.Wall.Seconds()},
		{Unit: results.UserTime, Value: r.User.Seconds()},
		{Unit: results.SysTime, Value: r.Sys.Seconds()},
		{Unit: results.PeakRSS, Value: float64(r.PeakRSS)},
		{Unit: results.PageFaults, Value: float64(r.PageFaults)},
		{Unit: results.Switches, Value: float64(r.Switches)},
	}
	if lost := r.Lost(); len(o.CPUs) == 1 && o.LoadCPUs == nil && lost > 0 {
		values = append(values, results.Value{Unit: results.LostTime, Value: lost.Seconds()})
	}
	if o.Cold {
		values = append(values, results.Value{Unit: results.MajorFaults, Value: float64(r.MajorFaults)})
	}
	for i, event := range o.Events {
		if count := r.Counts[i]; !math.IsNaN(count) {
			values = append(values, results.Value{Unit: results.CounterUnit(event.Name), Value: count})
		}
	}
	return values
}

func (e *executor) Close(ctx context.Context, v race.Visit) {
	_, linking := e.runner.linked()
	if !e.revisit {
		e.done++
		e.measuring += v.Spent + linking
	}
	measured := e.ready && v.Stop != race.Interrupted
	if e.ready {
		throttling := e.session.machine.Throttling(e.record.CPUs)
		e.record.Throttled = cmp.Or(throttling.Since(e.throttling), e.record.Throttled)
	}
	if measured {
		e.noteStop(v)
		e.noteUncounted()
		e.logVisit(v)
	}
	e.runner.tearDown(ctx, measured && !e.revisit)
	e.session.machine.Vacate(nil)
}

func (e *executor) noteStop(v race.Visit) {
	rounds, budget := e.record.Planned(), e.measure.Budget
	switch {
	case v.Stop == race.OutOfRounds:
		e.note(results.Note{Kind: results.RoundLimit, Count: rounds})
	case v.Stop != race.OutOfBudget:
	case rounds < e.record.Plan.MinRounds() && v.RoundCost > 0:
		// On a busy host, a planned round also costs its repeats.
		enough := e.enoughBudget(max(v.RoundCost, v.Spent/time.Duration(max(rounds, 1))))
		e.note(results.Note{Kind: results.NoVerdictFits, Count: rounds, Budget: budget, Enough: enough})
	default:
		e.note(results.Note{Kind: results.OutOfBudget, Count: rounds, Budget: budget})
	}
}

// noteUncounted marks the events that opened and then never gave a count.
func (e *executor) noteUncounted() {
	for i, counter := range e.record.Counters {
		counted := counter.Unit.Simulated()
		for _, c := range e.record.Cells {
			counted = counted || len(c.Samples[counter.Unit]) > 0
		}
		if !counted && counter.Unavailable == "" && e.record.Rounds > 0 {
			e.record.Counters[i].Unavailable = "it never had a hardware counter to itself; stop other profilers, " +
				"set kernel.nmi_watchdog=0, or measure more rounds"
		}
	}
}

// logVisit says what the table's time went on.
func (e *executor) logVisit(v race.Visit) {
	line := fmt.Sprintf("%s in %.1fs", compare.Plural(e.record.Rounds, "round"), v.Spent.Seconds())
	if repeats := e.record.Rounds - e.record.Planned(); repeats > 0 {
		line += fmt.Sprintf(", %d of them to check others", repeats)
	}
	if count, took := e.runner.linked(); count > 0 {
		line += fmt.Sprintf("; %s in %.1fs", compare.Plural(count, "layout"), took.Seconds())
	}
	if e.setUpTime >= time.Second {
		line += fmt.Sprintf("; setting up took %.1fs", e.setUpTime.Seconds())
	}
	e.session.log("%s: %s", e.record.Name, line)
}
