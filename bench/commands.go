//go:build linux

package bench

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/optbench/optbench/bench/race"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
)

// A Command is something to time as it is, with its untimed hooks.
type Command struct {
	Name string
	Line cmdline.Command
	// Setup and Cleanup go around all of its executions, and Prepare and
	// Conclude around each. Any may be zero.
	Setup, Prepare, Conclude, Cleanup cmdline.Command
}

// Commands is an experiment that times commands against the first, in the
// current folder. It builds nothing.
type Commands struct {
	List    []Command
	Measure matrix.Measure
	Stdin   string
	// Warmups is how often each runs untimed, or 0 to decide by its length.
	Warmups int
	// ExitCodes holds the statuses that count as success, beside 0.
	ExitCodes []int
}

var _ Experiment = (*Commands)(nil)

// commandsName names the one table of the experiment.
const commandsName = "commands"

// Check implements [Experiment].
func (e *Commands) Check() error {
	if e.Measure.Cold || e.Measure.Builds > 0 || e.Measure.Layouts > 1 {
		return errors.New("start, builds and layouts need a matrix, since optbench must build the program")
	}
	return checkHost(e.Measure)
}

// Units implements [Experiment].
func (e *Commands) Units() []results.Unit { return unitsWith(e.Measure.Counters) }

func (e *Commands) policy() race.Policy { return check.Tables{} }

func (e *Commands) describe(_ context.Context, _ *Session, h *results.Header) error {
	h.Plan = planOf(e.Measure, len(e.List)-1)
	return nil
}

func (e *Commands) declare(out *recording) preparation {
	r := &commandRunner{Commands: e, out: out, commands: map[*race.Contender]Command{}}
	r.record = &results.Table{Name: commandsName, Plan: out.Run.Plan}
	if e.List[0].Line.NeedsShell() {
		r.record.Notes.Add(results.Note{Kind: results.ThroughShell})
	}
	out.Table(r.record)
	for _, command := range e.List {
		cell := &results.Cell{
			Workload: commandsName, Variant: out.name(command.Name), Baseline: out.name(e.List[0].Name),
			Command: command.Line.String(), Status: results.OK,
		}
		out.Cell(cell)
		c := &race.Contender{Cell: r.record.Cell(cell.Variant)}
		r.contenders = append(r.contenders, c)
		r.commands[c] = command
		// If setups differ, one could undo another.
		r.takesTurns = r.takesTurns || command.Setup != e.List[0].Setup
	}
	return r
}

// A commandRunner is the runner of plain commands, and their preparation.
type commandRunner struct {
	*Commands
	out        *recording
	record     *results.Table
	contenders []*race.Contender
	commands   map[*race.Contender]Command
	// takesTurns says that each setup goes around every execution of its command.
	takesTurns bool

	env     *tableEnv
	sandbox *workload.Sandbox
}

func (r *commandRunner) build(context.Context) error { return nil }

func (r *commandRunner) measurement(ctx context.Context) (*measurement, error) {
	r.env = newMeasurement(ctx, r.out).newEnv(r.record, r.Measure)
	r.env.addTable(r).Contenders = r.contenders
	return r.env.measurement, nil
}

// confine has nothing to do, since one table is never in a lane.
func (r *commandRunner) confine([]int) {}

func (r *commandRunner) isServer() bool { return false }

func (r *commandRunner) linked() (int, time.Duration) { return 0, 0 }

func (r *commandRunner) setUp(ctx context.Context) []*race.Contender {
	if err := r.sharedSetUp(ctx); err != nil {
		for _, c := range r.contenders {
			if ctx.Err() == nil {
				r.out.fail(c.Cell, err)
			}
		}
		return nil
	}
	// No output is checked, so no baseline need go first.
	order := slices.Clone(r.contenders)
	random := rand.New(rand.NewPCG(r.out.Run.Seed, 1))
	random.Shuffle(len(order), func(a, b int) { order[a], order[b] = order[b], order[a] })
	return slices.Repeat(order, max(1, r.Warmups))
}

func (r *commandRunner) sharedSetUp(ctx context.Context) error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	s := r.env.session
	w := &matrix.Workload{Name: commandsName, Dir: dir, Stdin: r.Stdin, Measure: r.Measure, ExitCodes: r.ExitCodes}
	sandbox, err := workload.InPlace(s.workspace, w, &s.launcher)
	if err != nil {
		return err
	}
	r.sandbox = sandbox
	if r.takesTurns {
		r.env.note(results.Note{Kind: results.SetupsDiffer})
		return nil
	}
	return sandbox.Hook(ctx, "setup", r.List[0].Setup)
}

// longExecution is the length from which caches warm up within a small part of one execution.
const longExecution = 500 * time.Millisecond

// warmedUp makes the warm-up the first round if every command is long and
// single-threaded: another execution each would cost more than it tells.
func (r *commandRunner) warmedUp(_ context.Context, warmUps []warmUp) {
	hasFixedCounts := r.Warmups != 0 || r.Measure.Rounds != 0
	isShort := func(w warmUp) bool { return w.Wall < longExecution }
	allAreLong := len(warmUps) >= len(r.contenders) && !slices.ContainsFunc(warmUps, isShort)
	if hasFixedCounts || !allAreLong || len(r.record.CPUs) > 1 {
		return
	}
	round := results.Round{Samples: make([]results.Sample, len(warmUps))}
	for _, w := range warmUps {
		position := slices.Index(r.contenders, w.Contender)
		round.Samples[position] = results.Sample{Cell: w.Cell, Values: valuesOf(w.Result, workload.Options{})}
		round.Order = append(round.Order, position)
	}
	r.env.note(results.Note{Kind: results.WarmUpCounts})
	r.out.Round(r.record, round)
}

func (r *commandRunner) run(ctx context.Context, c *race.Contender, _ int, o workload.Options) (execution, bool) {
	result, err := r.execute(ctx, r.commands[c], o)
	if !r.env.observe(ctx, result, err) {
		return execution{}, false
	}
	if err != nil {
		r.out.fail(c.Cell, r.env.inRound(o, err))
	}
	return execution{Execution: result}, err == nil
}

// execute runs a command between its hooks. The closing ones run whatever has
// happened, so that the next command starts clean.
func (r *commandRunner) execute(ctx context.Context, c Command, o workload.Options) (_ workload.Execution, err error) {
	closing := func(kind string, command cmdline.Command) {
		err = cmp.Or(err, r.sandbox.Hook(context.WithoutCancel(ctx), kind, command))
	}
	if r.takesTurns {
		defer closing("cleanup", c.Cleanup)
		if err := r.sandbox.Hook(ctx, "setup", c.Setup); err != nil {
			return workload.Execution{}, err
		}
	}
	defer closing("conclude", c.Conclude)
	if err := r.sandbox.Hook(ctx, "prepare", c.Prepare); err != nil {
		return workload.Execution{}, err
	}
	return r.sandbox.Execute(ctx, workload.Program{}, c.Line, o)
}

// tearDown runs the cleanups of a shared setup, even after an interruption.
func (r *commandRunner) tearDown(ctx context.Context, _ bool) {
	if r.sandbox == nil {
		return
	}
	defer r.sandbox.Close()
	var done []cmdline.Command
	for _, c := range r.List {
		if r.takesTurns || slices.Contains(done, c.Cleanup) {
			continue
		}
		done = append(done, c.Cleanup)
		if err := r.sandbox.Hook(context.WithoutCancel(ctx), "cleanup", c.Cleanup); err != nil {
			r.env.note(results.Note{Kind: results.CleanupFailed, Text: err.Error()})
		}
	}
}
