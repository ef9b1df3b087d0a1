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
	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// A runner starts the contenders of one table: built programs, or plain commands.
// It records their failures.
type runner interface {
	// setUp returns the contenders to warm up, in order. Some may come several times.
	setUp(ctx context.Context) []*race.Contender
	isServer() bool
	// confine keeps the untimed commands of a table in a lane on its own CPUs.
	confine(cpus []int)
	// warmedUp is called after the warm-ups. Outside a lane, the table has its CPUs by then.
	warmedUp(ctx context.Context, warmUps []warmUp)
	// run executes a contender once, under a layout.
	run(ctx context.Context, c *race.Contender, layout int, o workload.Options) (result execution, ok bool)
	// linked counts the layouts of the visit, and returns the time that they took.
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

// An executor gives a runner's executions equal conditions: a warm-up, pinned CPUs,
// counters, and a stack address that changes with each round. It implements [race.Executor].
type executor struct {
	*tableEnv
	runner runner

	// The remaining fields belong to the visit in progress. Each round counts one of eventSets, in rotation.
	eventSets  [][]launch.Event
	throttling host.Throttling
	setUpTime  time.Duration
	// demand is what the warm-up showed, and assigned is the CPUs that the visit has.
	demand   demand
	assigned placement
	// warm says that some contender has been warmed up, and ready says that rounds can run.
	warm, ready bool
	// revisit says that the table had finished before this visit.
	revisit bool
}

// Open sets up and warms up. It also assigns the table its CPUs, unless the table must wait for a lane.
func (e *executor) Open(ctx context.Context) {
	e.warm = false
	e.ready = false
	e.revisit = e.record.Done
	start := time.Now()
	e.status(0, "setting up")
	order := e.runner.setUp(ctx)
	e.setUpTime = time.Since(start)
	warmUps := e.warmUp(ctx, order)
	if len(warmUps) == 0 || ctx.Err() != nil || e.isWithdrawn() {
		return
	}
	e.warm = true
	if e.record.Rounds == 0 {
		e.warnOfFewRounds(warmUps)
	}
	if e.lanes.Shared() {
		e.runner.warmedUp(ctx, warmUps)
		return
	}
	e.settle(e.placeAlone(e.demand))
	e.runner.warmedUp(ctx, warmUps)
	e.session.machine.Vacate(e.record.CPUs)
}

// settle readies the table for rounds on some CPUs.
func (e *executor) settle(p placement) {
	e.pin(p, e.demand)
	counters, events := ProbeCounters(e.measure.Counters, p.cpus[0])
	if e.record.Rounds == 0 {
		e.record.Counters = counters
	}
	e.eventSets = launch.Schedule(events, p.cpus)
	e.out.Table(e.record)
	e.throttling = e.session.machine.Throttling(p.cpus)
	e.assigned = p
	e.ready = true
}

// warmUp executes the contenders untimed, and finds out how many CPUs any of them could use.
func (e *executor) warmUp(ctx context.Context, order []*race.Contender) (warmUps []warmUp) {
	e.demand = demand{measure: e.measure}
	if e.runner.isServer() {
		e.demand.loadThreads = 1
	}
	if e.measure.CPUs > 0 && len(order) > 0 && !e.lanes.Shared() {
		e.pin(e.placeAlone(e.demand), e.demand)
	}
	o := e.options()
	o.Inspect = true
	if e.measure.CPUs > 0 && e.record.CPUs == nil && len(order) > 0 {
		// It has no lane yet, and must see no more CPUs than it will have.
		p := e.placeAlone(e.demand)
		o.CPUs, o.LoadCPUs = p.cpus, p.loadCPUs
	}
	for _, c := range order {
		if c.Cell.Status != results.OK || ctx.Err() != nil || e.isWithdrawn() {
			continue
		}
		e.status(0, "warming up %s", c.Cell.Variant)
		if result, ok := e.runner.run(ctx, c, race.AsBuilt, o); ok {
			c.Cost = result.Wall
			e.demand.threads = max(e.demand.threads, busyThreads(result.Execution))
			e.demand.loadThreads = max(e.demand.loadThreads, result.LoadParallelism)
			warmUps = append(warmUps, warmUp{c, result.Result})
		}
	}
	return warmUps
}

// busyThreads estimates how many threads an execution kept busy.
func busyThreads(e workload.Execution) int {
	// The slack absorbs the coarse accounting of short executions.
	const timeSlack, threadSlack = time.Millisecond, 0.1
	busy := (e.User + e.Sys - timeSlack).Seconds() / cmp.Or(e.ServerTime, e.Wall).Seconds()
	return max(e.Parallelism, int(math.Ceil(busy-threadSlack)))
}

// warnOfFewRounds says at once if it looks as though no verdict will fit.
func (e *executor) warnOfFewRounds(warmUps []warmUp) {
	fewest := e.record.Plan.MinRounds()
	if e.measure.Rounds > 0 && e.measure.Rounds < fewest {
		e.note(results.Note{Kind: results.TooFewRounds, Count: fewest})
		return
	}
	// A contender's last warm-up is the best guide, since its first may do work for the later ones.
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

// enoughBudget returns a budget that allows a verdict with a quarter to spare, given the cost of a round.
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
	if e.lanes.Shared() {
		// What we do between this lane's executions must not take the CPU from another's.
		host.StayOn(e.assigned.all())
	}
	o := e.options()
	o.Cold = e.measure.Cold
	o.Env = []string{padVariable + "=" + strings.Repeat("x", int(r.Seed%maxPadding))}
	if len(e.eventSets) > 0 {
		// Each set must meet each of the layouts' offsets.
		offset, block := r.Number%stats.Offsets, r.Number/stats.Offsets
		o.Events = e.eventSets[(offset+block)%len(e.eventSets)]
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
	withdrawn := v.Stop == race.Withdrawn
	switch {
	case withdrawn && e.revisit:
		e.done--
	case !withdrawn && !e.revisit:
		e.done++
		e.measuring += v.Spent + linking
	}
	if withdrawn {
		e.session.log("%s: leaves its lane, to be measured alone", e.record.Name)
	}
	measured := e.ready && v.Stop != race.Interrupted && !withdrawn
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
	if !e.lanes.Shared() {
		e.session.machine.Vacate(nil)
	}
}

func (e *executor) noteStop(v race.Visit) {
	rounds, budget := e.record.Planned(), e.measure.Budget
	switch {
	case v.Stop == race.OutOfRounds:
		e.note(results.Note{Kind: results.RoundLimit, Count: rounds})
	case v.Stop != race.OutOfBudget:
		// A table that stopped because it was decided needs no note.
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

// logVisit says how the table's time was spent.
func (e *executor) logVisit(v race.Visit) {
	line := fmt.Sprintf("%s in %.1fs", phrase.Plural(e.record.Rounds, "round"), v.Spent.Seconds())
	if repeats := e.record.Rounds - e.record.Planned(); repeats > 0 {
		line += fmt.Sprintf(", %d of them to check others", repeats)
	}
	if solos := len(e.record.Company.Solos); solos > 0 {
		line += ", and " + phrase.Plural(solos, "solo round")
	}
	if count, took := e.runner.linked(); count > 0 {
		line += fmt.Sprintf("; %s in %.1fs", phrase.Plural(count, "layout"), took.Seconds())
	}
	if e.setUpTime >= time.Second {
		line += fmt.Sprintf("; setting up took %.1fs", e.setUpTime.Seconds())
	}
	e.session.log("%s: %s", e.record.Name, line)
}
