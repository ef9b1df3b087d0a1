//go:build linux

package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

// A measurement takes one table from its sandbox to its last round.
type measurement struct {
	*Run
	*table
	launcher *launch.Launcher
	// index is the table's place in the run, and typical what earlier ones took.
	index   int
	typical time.Duration

	// Each revision runs among its own files.
	sandboxes  map[*matrix.Revision]*workload.Sandbox
	references map[*entrant]reference
	// costs holds what one execution of each entrant takes, hooks included.
	costs map[*entrant]time.Duration
	// reported holds the tables of what the program says of itself.
	reported []*results.Workload
	// expected names those that each revision has.
	expected map[*matrix.Revision][]string
	random   *rand.Rand

	// earlier is what the rounds of earlier visits took, and since when this one's began.
	earlier time.Duration
	since   time.Time
	// exhausted says that the table can take no more rounds.
	exhausted bool
	// cutShort says that an earlier process died amid its rounds.
	cutShort bool
	// homes release the folders of its projects.
	homes []func()

	// takesTurns marks a comparison whose setups differ.
	takesTurns bool
}

func (m *measurement) sandbox(e *entrant) *workload.Sandbox { return m.sandboxes[e.revision()] }

func (e *entrant) revision() *matrix.Revision {
	if e.command != nil {
		return nil
	}
	return e.cell.Workload.Revision
}

// spent is how much of the budget has gone.
func (m *measurement) spent() time.Duration {
	if m.since.IsZero() {
		return m.earlier
	}
	return m.earlier + time.Since(m.since)
}

// do visits the table. It goes on from the rounds that there are.
func (m *measurement) do(ctx context.Context) {
	m.references, m.costs = map[*entrant]reference{}, map[*entrant]time.Duration{}
	m.sandboxes, m.expected = map[*matrix.Revision]*workload.Sandbox{}, map[*matrix.Revision][]string{}
	m.Progress.Status(m.row.Name+": warming up", m.index, len(m.tables), m.typical*time.Duration(len(m.tables)-m.index))
	m.claimHomes(ctx)
	defer m.releaseHomes()
	ready := m.setUp(ctx)
	for _, sandbox := range m.sandboxes {
		defer sandbox.Close()
		if m.comparison != nil {
			defer m.finishCommands(ctx)
		}
	}
	if !ready {
		return
	}
	wanted, warmUps, order := m.warmUp(ctx)
	if len(m.alive()) == 0 || ctx.Err() != nil {
		return
	}
	m.chooseCPUs(wanted)
	m.tellRevisionsApart()
	first := !m.record.Done
	counters, events := ProbeCounters(m.workload.Measure.Counters, m.record.CPUs[0])
	if m.record.Done = false; m.record.Rounds == 0 {
		m.record.Counters = counters
	}
	sets := launch.Schedule(events, m.record.CPUs)
	m.recorder.Workload(m.record)

	m.machine.Vacate(m.record.CPUs)
	defer m.machine.Vacate(nil)
	m.keepWarmUp(warmUps, order)
	throttling := m.machine.Throttling(m.record.CPUs)
	m.rounds(ctx, sets)
	m.record.Throttled = cmp.Or(m.machine.Throttling(m.record.CPUs).Since(throttling), m.record.Throttled)
	if ctx.Err() == nil && first {
		m.noteUncounted()
		m.simulate(ctx)
	}
	m.record.Done = ctx.Err() == nil
	m.recorder.Workload(m.record)
}

// alive lists the entrants that have not failed, baselines first.
func (m *measurement) alive() []*entrant {
	var baselines, others []*entrant
	for _, e := range m.entrants {
		switch {
		case !e.ok():
		case e.baseline == e:
			baselines = append(baselines, e)
		default:
			others = append(others, e)
		}
	}
	return append(baselines, others...)
}

func (m *measurement) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(m.record.Notes, text) {
		m.record.Notes = append(m.record.Notes, text)
	}
}

// sharing lists the living entrants of e's revision, baselines first.
func (m *measurement) sharing(e *entrant) []*entrant {
	return slices.DeleteFunc(m.alive(), func(other *entrant) bool { return other.revision() != e.revision() })
}

// setUp makes the sandboxes. Setup sees the first baseline that built as $BIN.
func (m *measurement) setUp(ctx context.Context) bool {
	for _, e := range m.alive() {
		if !e.ok() || m.sandbox(e) != nil {
			continue
		}
		if m.comparison != nil {
			m.setUpFailed(ctx, e, m.setUpCommands(ctx))
			break
		}
		tree, err := m.builder.Tree(ctx, e.cell.Workload)
		var sandbox *workload.Sandbox
		if err == nil {
			sandbox, err = workload.NewSandbox(ctx, m.workspace, tree, e.cell.Workload, m.launcher, e.product.Program)
		}
		if m.setUpFailed(ctx, e, err); err == nil {
			m.sandboxes[e.revision()] = sandbox
		}
	}
	return len(m.alive()) > 0 && ctx.Err() == nil
}

// setUpFailed fails every variant in e's sandbox, unless err is nil.
func (m *measurement) setUpFailed(ctx context.Context, e *entrant, err error) {
	if err != nil && ctx.Err() == nil {
		for _, other := range m.sharing(e) {
			m.fail(other, err)
		}
	}
}

// tellRevisionsApart keeps equal programs from counting as identical if they
// have read files that differ.
func (m *measurement) tellRevisionsApart() {
	for _, e := range m.alive() {
		old := e.baseline
		if old.ok() && old.revision() != e.revision() && old.record.Identity == e.record.Identity &&
			(m.sandbox(e).UsedChanged() || m.sandbox(old).UsedChanged()) {
			old.record.Identity = string(cache.NewKey(old.record.Identity, old.record.Revision))
			old.record.Notes = append(
				old.record.Notes,
				"the same code as "+e.record.Variant+", but files that it reads have changed",
			)
			m.recorder.Cell(old.record)
		}
	}
}

// warmUp executes each variant once, checks its output, and gives the most
// CPUs that any could use, with the executions and their order.
func (m *measurement) warmUp(ctx context.Context) (wanted int, executions map[*entrant]execution, order []*entrant) {
	if m.workload.Measure.CPUs > 0 {
		m.chooseCPUs(0)
	}
	executions, order = map[*entrant]execution{}, m.alive()
	repeats := 1
	if m.comparison != nil {
		// No output is checked, so no baseline need go first.
		repeats = max(1, m.comparison.Warmups)
		m.random.Shuffle(len(order), func(a, b int) { order[a], order[b] = order[b], order[a] })
	}
	for _, e := range slices.Repeat(order, repeats) {
		if !e.ok() {
			continue
		}
		// With no count given, the program is free within the CPUs that it may have.
		cpus := m.record.CPUs
		if cpus == nil {
			cpus = m.workload.Measure.Pin
		}
		if result, ok := m.execute(
			ctx,
			e,
			workload.Options{CPUs: cpus, LoadCPUs: m.record.LoadCPUs, Inspect: true},
		); ok {
			// The slack absorbs the coarse accounting of short executions.
			used := math.Ceil(
				(result.User+result.Sys-time.Millisecond).Seconds()/cmp.Or(result.ServerTime, result.Wall).
					Seconds() -
					0.1,
			)
			wanted, executions[e] = max(wanted, result.Parallelism, int(used)), result
		}
	}
	for _, sandbox := range m.sandboxes {
		if file := sandbox.Altered(); file != "" && len(m.workload.Prepare) == 0 {
			m.note("the program alters %s, so executions may not start alike; restore it with prepare", file)
		}
	}
	return wanted, executions, order
}

// chooseCPUs pins the table, given how many threads its program can keep busy.
func (m *measurement) chooseCPUs(wanted int) {
	if m.record.CPUs == nil {
		// Prepare has checked these.
		usable, _ := m.machine.Usable(m.workload.Measure.Pin, m.workload.Measure.CPUs)
		count := m.workload.Measure.CPUs
		if count == 0 {
			count = max(1, wanted)
			if m.workload.Serve != nil {
				// One is kept for the load.
				count = max(1, min(count, len(usable)-1))
			}
		}
		var busy map[int]float64
		if count < len(usable) {
			busy = m.machine.Busy(30 * time.Millisecond)
		}
		m.record.CPUs = m.machine.Choose(usable, count, busy)
		if m.workload.Serve != nil {
			m.record.LoadCPUs = slices.DeleteFunc(
				slices.Clone(usable),
				func(cpu int) bool { return slices.Contains(m.record.CPUs, cpu) },
			)
			if len(m.record.LoadCPUs) == 0 {
				m.record.LoadCPUs = m.record.CPUs
				m.note("no CPU is left for the load, so it shares the server's")
			}
		}
	}
	if have := len(m.record.CPUs); wanted > have {
		m.note("the program keeps %d threads busy, and they share %s", wanted, compare.Plural(have, "CPU"))
	}
}

// An execution is what was measured of one run, and what the program reported.
type execution struct {
	workload.Execution
	reported map[string]results.Value
}

// run executes an entrant as the coming round has it.
func (m *measurement) run(ctx context.Context, e *entrant, o workload.Options) (workload.Execution, error) {
	if e.command != nil {
		return m.executeCommand(ctx, e, o)
	}
	return m.sandbox(e).Execute(ctx, e.program(m.record.LayoutOf(m.record.Rounds)), m.row.Command, o)
}

// execute runs an entrant once and checks its output. A failure is recorded.
func (m *measurement) execute(ctx context.Context, e *entrant, o workload.Options) (result execution, ok bool) {
	start := time.Now()
	var err error
	if result.Execution, err = m.run(ctx, e, o); err == nil {
		result.reported, err = m.readings(e)
	}
	if err == nil && e.command == nil {
		err = m.checkOutput(ctx, e, o)
	}
	if m.costs[e] = time.Since(start); err != nil {
		m.awaitSignal(ctx, err)
	}
	if ctx.Err() != nil {
		return result, false
	}
	if result.Killed {
		m.note("the server does not stop when asked, and is killed; say how to stop it under serve")
	}
	if result.Orphans {
		m.note("the command leaves processes running; they are killed, and their work is not timed")
	}
	if unstable, ok := errors.AsType[*unstableOutput](err); ok {
		for _, other := range m.alive() {
			if other.baseline == e.baseline && other.revision() == e.revision() {
				m.fail(other, unstable)
			}
		}
	} else if err != nil {
		if !o.Inspect {
			err = fmt.Errorf("in round %d: %w", m.record.Rounds+1, err)
		}
		m.fail(e, err)
	}
	if alive := m.sharing(e); err != nil && len(alive) > 0 && e.command == nil {
		m.setUpFailed(ctx, e, m.sandbox(e).Reset(ctx, alive[0].product.Program))
	}
	return result, err == nil
}

// awaitSignal keeps a program from being blamed for a signal that is sent to
// every process of a job in turn, and has yet to reach us.
func (m *measurement) awaitSignal(ctx context.Context, failure error) {
	grace := m.Grace
	if strings.Contains(failure.Error(), "SIGTERM") {
		grace = max(grace, 250*time.Millisecond)
	}
	select {
	case <-ctx.Done():
	case <-time.After(grace):
	}
}

// noteUncounted marks the events that opened and then never gave a count.
func (m *measurement) noteUncounted() {
	for i, counter := range m.record.Counters {
		counted := slices.ContainsFunc(
			m.entrants,
			func(e *entrant) bool { return len(e.record.Samples[counter.Unit]) > 0 },
		)
		if !counted && counter.Unavailable == "" && m.record.Rounds > 0 {
			m.record.Counters[i].Unavailable = "it never had a hardware counter to itself; stop other profilers, " +
				"set kernel.nmi_watchdog=0, or measure more rounds"
		}
	}
}
