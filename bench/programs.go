//go:build linux

package bench

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/bench/race"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// programs is the runner of a table of built cells. Each execution is in a
// sandbox, and has its output checked.
type programs struct {
	env *tableEnv
	*builtTable
	byContender map[*race.Contender]*builtCell
	linker      *linker
	folders     *buildFolders
	revisions   *revisions

	warmsBaselinesOnly bool

	// The remaining fields belong to the visit in progress. Each revision runs with its own files.
	sandboxes map[sandboxKey]*workload.Sandbox
	outputs   *outputs
	reports   *reports
	// ownLauncher serves a visit in a lane. Other visits use the session's.
	ownLauncher launch.Launcher
}

func newPrograms(s *tableEnv, l *builtTable) *programs {
	p := &programs{env: s, builtTable: l, byContender: map[*race.Contender]*builtCell{}}
	p.folders = &buildFolders{cells: l.builtCells}
	for _, e := range l.builtCells {
		p.byContender[&e.Contender] = e
	}
	p.linker = &linker{env: s, builtTable: l, folders: p.folders}
	return p
}

func (p *programs) isServer() bool { return p.workload.Serve != nil }

func (p *programs) linked() (int, time.Duration) { return p.linker.count, p.linker.took }

func (p *programs) sandbox(e *builtCell) *workload.Sandbox { return p.sandboxes[e.sandboxKey()] }

// alive lists the cells that have not failed, baselines first.
func (p *programs) alive() []*builtCell {
	var baselines, others []*builtCell
	for _, e := range p.builtCells {
		switch {
		case !e.ok():
			continue
		case e.baseline == e:
			baselines = append(baselines, e)
		default:
			others = append(others, e)
		}
	}
	return append(baselines, others...)
}

// sharing lists the cells in e's sandbox that have not failed, baselines first.
func (p *programs) sharing(e *builtCell) []*builtCell {
	return slices.DeleteFunc(p.alive(), func(other *builtCell) bool { return other.sandboxKey() != e.sandboxKey() })
}

// setUp makes the sandboxes. The workload's setup sees the first baseline that built as $BIN.
func (p *programs) setUp(ctx context.Context) (order []*race.Contender) {
	p.sandboxes = map[sandboxKey]*workload.Sandbox{}
	p.outputs = &outputs{env: p.env, programs: p, references: map[*builtCell]reference{}}
	p.reports = newReports(p.env, p.builtTable, p.row.Benchmarks)
	p.linker.open()
	p.folders.inLane = p.env.lanes.Shared()
	p.folders.claim(ctx)
	for _, e := range p.alive() {
		if e.ok() && p.sandbox(e) == nil && !p.env.isWithdrawn() {
			p.failSandbox(ctx, e, p.makeSandbox(ctx, e))
		}
	}
	for _, e := range p.alive() {
		// Only a warm-up shows that a library was preloaded.
		preloads, _ := e.product.Program.Variables.Lookup(matrix.Preload)
		if e.baseline == e || !p.warmsBaselinesOnly || preloads != "" {
			order = append(order, &e.Contender)
		}
	}
	return order
}

func (p *programs) makeSandbox(ctx context.Context, e *builtCell) (err error) {
	s := p.env.session
	launcher := &s.launcher
	if p.env.lanes.Shared() {
		launcher = &p.ownLauncher
	}
	var sandbox *workload.Sandbox
	program := p.folders.program(e, e.product.Program)
	p.env.lanes.Concurrently(func() {
		var tree *workload.Tree
		tree, err = s.Builder.Tree(ctx, e.filesOf)
		if err == nil {
			sandbox, err = workload.NewSandbox(ctx, s.workspace, tree, e.filesOf, launcher, program)
		}
	})
	if err == nil {
		p.sandboxes[e.sandboxKey()] = sandbox
	}
	return err
}

// reset gives e's sandbox fresh files, and sets it up with e's program.
func (p *programs) reset(ctx context.Context, e *builtCell) (err error) {
	sandbox := p.sandbox(e)
	p.env.lanes.Concurrently(func() { err = sandbox.Reset(ctx, p.folders.program(e, e.product.Program)) })
	return err
}

// failSandbox fails every variant in e's sandbox, unless err is nil. In a lane, the table first gets a try alone.
func (p *programs) failSandbox(ctx context.Context, e *builtCell, err error) {
	switch {
	case err == nil || ctx.Err() != nil:
		return
	case p.env.lanes.Shared():
		p.env.withdraw(err)
	default:
		for _, other := range p.sharing(e) {
			p.env.out.fail(other.Cell, withGaps(err, e.filesOf.Revision))
		}
	}
}

func (p *programs) confine(cpus []int) {
	for _, sandbox := range p.sandboxes {
		sandbox.Confine(cpus)
	}
}

func (p *programs) warmedUp(ctx context.Context, _ []warmUp) {
	for _, sandbox := range p.sandboxes {
		if file := sandbox.Altered(); file != "" && len(p.workload.Prepare) == 0 {
			p.env.note(results.Note{Kind: results.AltersFile, Text: file})
		}
	}
	p.revisions.examine(ctx)
}

// execute runs a build of a cell, and checks nothing.
func (p *programs) execute(
	ctx context.Context, e *builtCell, program workload.Program, o workload.Options,
) (result workload.Execution, err error) {
	o.Env = slices.Concat(o.Env, p.row.Env())
	if len(e.data) > 0 {
		program.Files = maps.Clone(program.Files)
		maps.Copy(program.Files, e.data)
	}
	sandbox := p.sandbox(e)
	program = p.folders.program(e, program)
	p.env.lanes.Concurrently(func() { result, err = sandbox.Execute(ctx, program, p.row.Command, o) })
	return result, err
}

// attempt runs a layout of a cell, reads what it reported, and checks its output.
func (p *programs) attempt(ctx context.Context, e *builtCell, layout int, o workload.Options) (execution, error) {
	var result execution
	var err error
	result.Execution, err = p.execute(ctx, e, p.linker.program(e, layout), o)
	if err == nil {
		result.reported, err = p.reports.read(e, p.sandbox(e))
	}
	if err == nil {
		err = p.outputs.check(ctx, e, o)
	}
	return result, err
}

// blamesCompany reports whether another lane may have caused a failure, as through a file or a port that
// both use. Company is cleared only if the execution fails again while the other lanes are paused.
func (p *programs) blamesCompany(ctx context.Context, e *builtCell, layout int, o workload.Options, err error) bool {
	if !p.env.lanes.Shared() || workload.AsFailure(err).Status == results.Skipped {
		return false
	}
	// A retry here would prove nothing. Company may have corrupted the reference
	// output itself, and the program gets its build folder back only outside a lane.
	if isUnstable(err) || e.ignoresBuildFolder {
		return true
	}
	blamed := true
	p.env.lanes.Alone(func() {
		if p.reset(ctx, p.sharing(e)[0]) == nil {
			_, again := p.attempt(ctx, e, layout, o)
			blamed = again == nil || isUnstable(again)
		}
	})
	return blamed
}

func (p *programs) run(ctx context.Context, c *race.Contender, layout int, o workload.Options) (execution, bool) {
	e := p.byContender[c]
	result, err := p.attempt(ctx, e, layout, o)
	if !p.env.observe(ctx, result.Execution, err) {
		return result, false
	}
	if err == nil {
		return result, true
	}
	blamed := p.blamesCompany(ctx, e, layout, o, err)
	switch {
	case ctx.Err() != nil:
		// The interruption may have caused the failure.
	case blamed:
		p.env.withdraw(err)
	default:
		p.fail(ctx, e, o, err)
	}
	return result, false
}

// fail takes e out of the table, and gives the rest a fresh sandbox.
func (p *programs) fail(ctx context.Context, e *builtCell, o workload.Options, err error) {
	if unstable, ok := errors.AsType[*unstableOutput](err); ok {
		for _, other := range p.sharing(e) {
			if other.baseline == e.baseline {
				p.env.out.fail(other.Cell, unstable)
			}
		}
	} else {
		p.env.out.fail(e.Cell, withGaps(p.env.inRound(o, err), e.filesOf.Revision))
	}
	if rest := p.sharing(e); len(rest) > 0 {
		p.failSandbox(ctx, e, p.reset(ctx, rest[0]))
	}
}

func (p *programs) tearDown(ctx context.Context, complete bool) {
	if complete && slices.Contains(p.measure.Counters, matrix.SimulatedCounters) {
		simulate(ctx, p)
	}
	p.env.lanes.Concurrently(func() {
		for _, sandbox := range p.sandboxes {
			sandbox.Close()
		}
		p.ownLauncher.Close()
		p.linker.close()
	})
	p.folders.release()
}
