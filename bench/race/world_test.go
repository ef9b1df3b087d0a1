package race_test

import (
	"cmp"
	"context"
	"encoding/csv"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/optbench/optbench/bench/race"
	"github.com/optbench/optbench/reporters"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// This file is a scripted world for the real loop: programs whose true speed is
// known, on a host whose noise is seeded or recorded.

var full = flag.Bool("full", false, "calibrate on 30 times as many trials")

func trials(n int) int {
	if *full {
		return 30 * n
	}
	return n
}

// plausible is the most failures in n trials that a true rate makes plausible.
func plausible(n int, rate float64) int {
	return int(rate*float64(n) + 2*math.Sqrt(rate*float64(n)) + 0.5)
}

// A program is a contender whose time is known.
type program struct {
	// name defaults to "old" for the first of a table, and "new" for the second.
	name string
	// against defaults to the first of the table.
	against string
	// ratio is its time in the world's unit of time.
	ratio float64
	// byOffset multiplies its time at each offset in a cache line, unless it is zero.
	byOffset [stats.Offsets]float64
	// byLayout, unless nil, draws the factor of one layout.
	byLayout func(*rand.Rand) float64
	// byExecution, unless nil, gives the factor of its execution number n, from 0.
	byExecution func(n int, random *rand.Rand) float64
	// inCompany is the share by which a neighbour in another lane slows it.
	inCompany float64
	// linkTime is what a layout costs. With 0, it cannot be linked again.
	linkTime  time.Duration
	buildTime time.Duration
	identity  string

	layouts    map[int]float64
	executions int
}

// oneIn makes one execution in so many take twice as long.
func oneIn(k int) func(int, *rand.Rand) float64 {
	return func(_ int, random *rand.Rand) float64 {
		if random.IntN(k) == 0 {
			return 2
		}
		return 1
	}
}

// A host gives the factor on each next execution, and the part of that factor
// which other work visibly took.
type host func() (factor, lost float64)

func normal(random *rand.Rand, sd float64) host {
	return func() (float64, float64) { return math.Exp(sd * random.NormFloat64()), 0 }
}

// recorded replays timings of a program against its own copy, in their order. In
// the bursty recording a neighbour shared the CPU, which the launcher would see.
func recorded(t *testing.T, name string) func(*rand.Rand) host {
	file, err := os.Open("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	var seconds []float64
	for _, field := range slices.Concat(rows[1:]...) {
		x, err := strconv.ParseFloat(field, 64)
		if err != nil {
			t.Fatal(err)
		}
		seconds = append(seconds, x)
	}
	usual := slices.Sorted(slices.Values(seconds))[len(seconds)/4]
	return func(random *rand.Rand) host {
		next := random.IntN(len(seconds))
		return func() (factor, lost float64) {
			next++
			factor = seconds[next%len(seconds)] / usual
			// The recording does not say what was lost, so only clear cases count.
			if name == "bursty-neighbour.csv" && factor > 1.15 {
				lost = factor - 1
			}
			return factor, lost
		}
	}
}

// A world is one run. It is its own clock, executor and linker.
type world struct {
	t        *testing.T
	recorder *results.Recorder
	*results.Run
	tables   []*race.LiveTable
	programs map[*race.Contender]*program
	random   *rand.Rand
	host     host
	// unit is how long a program of ratio 1 takes.
	unit time.Duration
	now  time.Time
	// firstTable numbers the first table, for a shard.
	firstTable int
	// alsoMeasures, unless nil, gives further values of an execution.
	alsoMeasures func(seconds float64) []results.Value

	// machine is nil unless the tables are measured in lanes.
	machine *machine

	// log holds each execution, and links each layout that was linked.
	log    []logged
	links  map[*race.Contender][]int
	visits []race.Visit
	// linked holds the layouts of the visit in progress.
	linked map[*race.Contender][]int
}

type logged struct {
	*race.Contender
	race.Round
}

func newWorld(t *testing.T, seed int) *world {
	random := rand.New(rand.NewPCG(uint64(seed), 1))
	plan := stats.Plan{Margin: 0.02, Confidence: 0.95, Sequential: true}
	recorder := results.InMemory(results.Header{ID: "run", Seed: uint64(seed), Plan: plan})
	return &world{
		t: t, recorder: recorder, Run: recorder.Run, random: random, host: normal(random, 0.005),
		unit: 35 * time.Millisecond, programs: map[*race.Contender]*program{}, links: map[*race.Contender][]int{},
	}
}

// table adds one, whose first program is the baseline.
func (w *world) table(programs ...program) *race.LiveTable {
	record := &results.Table{Name: fmt.Sprint("w", w.firstTable+len(w.tables)), Plan: w.Plan, StartUp: 0.001}
	w.recorder.Table(record)
	t := &race.LiveTable{Record: record, Executor: w, Linker: w, Budget: 10 * time.Minute}
	w.tables = append(w.tables, t)
	for _, p := range programs {
		w.join(t, p)
	}
	return t
}

func (w *world) join(t *race.LiveTable, p program) *race.Contender {
	usual := fmt.Sprint("v", len(t.Contenders))
	if len(t.Contenders) < 2 {
		usual = []string{"old", "new"}[len(t.Contenders)]
	}
	cell := &results.Cell{Workload: t.Record.Name, Variant: cmp.Or(p.name, usual), Status: results.OK}
	cell.Identity, cell.Baseline = cmp.Or(p.identity, cell.Variant), cmp.Or(p.against, cell.Variant)
	if len(t.Contenders) > 0 && p.against == "" {
		cell.Baseline = t.Contenders[0].Cell.Variant
	}
	if cell.Baseline != cell.Variant {
		w.Plan.Comparisons++
	}
	w.recorder.Cell(cell)
	c := &race.Contender{Cell: cell, BuildTime: p.buildTime}
	p.layouts = map[int]float64{}
	w.programs[c] = &p
	t.Contenders = append(t.Contenders, c)
	return c
}

// pair adds a table of two programs that cannot be linked again.
func (w *world) pair(ratio float64) *race.LiveTable {
	return w.table(program{ratio: 1}, program{ratio: ratio})
}

func (w *world) Now() time.Time { return w.now }

func (w *world) Open(context.Context) { w.linked = map[*race.Contender][]int{} }

func (w *world) Close(_ context.Context, v race.Visit) { w.visits = append(w.visits, v) }

func (w *world) Link(_ context.Context, numbers map[*race.Contender][]int) map[*race.Contender]time.Duration {
	costs := map[*race.Contender]time.Duration{}
	for c, layouts := range numbers {
		if each := w.programs[c].linkTime; each > 0 {
			costs[c] = each
			w.links[c] = append(w.links[c], layouts...)
			w.linked[c] = append(w.linked[c], layouts...)
			w.now = w.now.Add(each * time.Duration(len(layouts)))
		}
	}
	return costs
}

func (w *world) Execute(_ context.Context, c *race.Contender, r race.Round) []results.Sample {
	w.log = append(w.log, logged{c, r})
	p := w.programs[c]
	seconds := w.unit.Seconds() * p.ratio * w.layoutFactor(c, r.Layout)
	if p.byExecution != nil {
		seconds *= p.byExecution(p.executions, w.random)
	}
	p.executions++
	factor, lost := w.host()
	values := []results.Value{{Unit: results.Time, Value: seconds * factor}}
	if lost > 0 {
		values = append(values, results.Value{Unit: results.LostTime, Value: seconds * lost})
	}
	if w.alsoMeasures != nil {
		values = append(values, w.alsoMeasures(seconds*factor)...)
	}
	w.now = w.now.Add(time.Duration(seconds * factor * 1e9))
	return []results.Sample{{Cell: c.Cell, Values: values}}
}

// layoutFactor takes a program as built to have layout 0.
func (w *world) layoutFactor(c *race.Contender, layout int) float64 {
	if layout != race.AsBuilt && !slices.Contains(w.linked[c], layout) {
		w.t.Fatalf("%s ran under layout %d, which was not linked", c.Cell.Variant, layout)
	}
	p, layout := w.programs[c], max(layout, 0)
	if p.layouts[layout] == 0 {
		p.layouts[layout] = cmp.Or(p.byOffset[layout%stats.Offsets], 1)
		if p.byLayout != nil {
			p.layouts[layout] *= p.byLayout(w.random)
		}
	}
	return p.layouts[layout]
}

func (w *world) raceUntil(ctx context.Context, p race.Policy) error {
	for _, t := range w.tables {
		t.Record.Plan.Comparisons, t.Record.Plan.Sequential = w.Plan.Comparisons, t.Rounds == 0
	}
	if w.machine != nil {
		return w.machine.run(ctx, p)
	}
	return race.Run(ctx, w.Run, w.tables, p, w, w.recorder)
}

func (w *world) race(p race.Policy) {
	w.t.Helper()
	if err := w.raceUntil(w.t.Context(), p); err != nil {
		w.t.Fatal(err)
	}
	w.recorder.Finish()
}

// report measures as `run` does.
func (w *world) report() *compare.Report {
	w.race(check.Tables{})
	return compare.New(w.Run)
}

// change measures as `run` does, and gives the first comparison.
func (w *world) change() *compare.Change {
	return w.report().Tables[0].Rows[1].Metric(results.Time).Change
}

// gate measures as `gate` does.
func (w *world) gate(policy results.Gate) *check.GateResult {
	w.Gate = &policy
	w.race(new(check.Judge))
	return check.JudgeGate(w.Run, nil)
}

func (w *world) headline(g *check.GateResult) string {
	return reporters.GateReport{View: reporters.View{Report: &compare.Report{Run: w.Run}}, GateResult: g}.Headline()
}
