//go:build linux

package bench

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// A Command is something to time as it is, with its untimed hooks.
type Command struct {
	Name string
	Line cmdline.Command
	// Setup and Cleanup go around all of its executions, and Prepare and
	// Conclude around each. Any may be zero.
	Setup, Prepare, Conclude, Cleanup cmdline.Command
}

// A Comparison is commands to time against the first, in the current folder.
type Comparison struct {
	Commands []Command
	Measure  matrix.Measure
	Stdin    string
	// Warmups is how often each runs untimed, or 0 to decide by its length.
	Warmups int
	// ExitCodes holds the statuses that count as success, beside 0.
	ExitCodes []int
}

// commandsName names the one table of a comparison.
const commandsName = "commands"

// PrepareCommands is [Prepare] for a comparison, which builds nothing.
func PrepareCommands(c Comparison) (*Run, error) {
	machine, err := host.This()
	if err != nil {
		return nil, err
	}
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	w := &matrix.Workload{Name: commandsName, Dir: dir, Stdin: c.Stdin, Measure: c.Measure, ExitCodes: c.ExitCodes}
	t := &table{workload: w, row: matrix.Row{Name: commandsName}}
	r := &Run{
		matrix:     &matrix.Matrix{Dir: dir, Measure: c.Measure},
		machine:    machine,
		tables:     []*table{t},
		comparison: &c,
	}
	for i := range c.Commands {
		t.entrants = append(t.entrants, &entrant{command: &c.Commands[i]})
		t.entrants[i].baseline = t.entrants[0]
	}
	if c.Measure.Cold || c.Measure.Builds > 0 || c.Measure.Layouts > 0 {
		return nil, errors.New("start, builds and layouts need a matrix, since optbench must build the program")
	}
	return r, t.check(machine)
}

// setUpCommands runs the setup that all commands share. If theirs differ, one
// could undo another, so each goes around every execution of its command.
func (m *measurement) setUpCommands(ctx context.Context) error {
	sandbox, err := workload.InPlace(m.workspace, m.workload, m.launcher)
	if err != nil {
		return err
	}
	m.sandboxes[nil] = sandbox
	first := m.entrants[0].command
	m.takesTurns = slices.ContainsFunc(m.entrants, func(e *entrant) bool { return e.command.Setup != first.Setup })
	if m.takesTurns {
		m.note("the setups differ, so each ran again before every execution of its command")
		return nil
	}
	return sandbox.Hook(ctx, "setup", first.Setup)
}

// executeCommand runs a command between its hooks. The closing ones run
// whatever has happened, so that the next command starts clean.
func (m *measurement) executeCommand(
	ctx context.Context,
	e *entrant,
	o workload.Options,
) (result workload.Execution, err error) {
	closing := func(kind string, command cmdline.Command) {
		err = cmp.Or(err, m.sandbox(e).Hook(context.WithoutCancel(ctx), kind, command))
	}
	if m.takesTurns {
		defer closing("cleanup", e.command.Cleanup)
		if err := m.sandbox(e).Hook(ctx, "setup", e.command.Setup); err != nil {
			return result, err
		}
	}
	defer closing("conclude", e.command.Conclude)
	if err := m.sandbox(e).Hook(ctx, "prepare", e.command.Prepare); err != nil {
		return result, err
	}
	return m.sandbox(e).Execute(ctx, workload.Program{}, e.command.Line, o)
}

// finishCommands runs the cleanups of a shared setup, even after an interruption.
func (m *measurement) finishCommands(ctx context.Context) {
	var done []cmdline.Command
	for _, e := range m.entrants {
		if m.takesTurns || slices.Contains(done, e.command.Cleanup) {
			continue
		}
		done = append(done, e.command.Cleanup)
		if err := m.sandbox(e).Hook(context.WithoutCancel(ctx), "cleanup", e.command.Cleanup); err != nil {
			m.note("%s", m.secrets.hide(err.Error()))
			m.recorder.Workload(m.record)
		}
	}
}

// longExecution is when caches warm up within a small part of one execution.
const longExecution = 500 * time.Millisecond

// keepWarmUp makes the warm-up the first round if every command is long and
// single-threaded: another execution each would cost more than it tells.
func (m *measurement) keepWarmUp(warmUps map[*entrant]execution, order []*entrant) {
	if m.comparison == nil || m.comparison.Warmups > 0 || m.workload.Measure.Rounds > 0 || len(m.record.CPUs) > 1 ||
		len(warmUps) != len(m.entrants) {
		return
	}
	var samples []results.Sample
	var executed []int
	for i, e := range m.entrants {
		if warmUps[e].Wall < longExecution {
			return
		}
		samples = append(
			samples,
			results.Sample{Cell: e.record, Values: valuesOf(warmUps[e].Result, workload.Options{})},
		)
		executed = append(executed, slices.Index(m.entrants, order[i]))
	}
	m.note("the commands are long, so their first executions, which were not pinned, count as a round")
	m.recorder.Round(m.record, samples, executed)
}

// startUpTime is about what starting any process costs here, or 0 if unknown.
func startUpTime(ctx context.Context, l *launch.Launcher, dir string) float64 {
	var times []float64
	for range 5 {
		log := dir + "/start-up"
		if r, err := l.Run(
			ctx,
			launch.Spec{Args: []string{"true"}, Env: os.Environ(), Dir: dir, Stdout: log, Stderr: log},
		); err == nil {
			times = append(times, r.Wall.Seconds())
		}
	}
	if times == nil {
		return 0
	}
	return slices.Min(times)
}

func (c *Command) record(secrets redactor) *results.Cell {
	return &results.Cell{
		Workload: commandsName,
		Variant:  secrets.hide(c.Name),
		Command:  secrets.hide(c.Line.String()),
		Status:   results.OK,
	}
}
