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
	site *site
	*lineup
	byContender map[*race.Contender]*entrant
	linker      *linker
	homes       *homes
	revisions   *revisions

	warmsBaselinesOnly bool

	// The rest is of the visit in progress. Each revision runs among its own files.
	sandboxes map[place]*workload.Sandbox
	outputs   *outputs
	reports   *reports
	// ownLauncher serves a visit in a lane. Other visits use the session's.
	ownLauncher launch.Launcher
}

func newPrograms(s *site, l *lineup) *programs {
	p := &programs{site: s, lineup: l, byContender: map[*race.Contender]*entrant{}, homes: &homes{entrants: l.entrants}}
	for _, e := range l.entrants {
		p.byContender[&e.Contender] = e
	}
	p.linker = &linker{site: s, lineup: l, homes: p.homes}
	return p
}

func (p *programs) isServer() bool { return p.workload.Serve != nil }

func (p *programs) linked() (int, time.Duration) { return p.linker.count, p.linker.took }

func (p *programs) sandbox(e *entrant) *workload.Sandbox { return p.sandboxes[e.place()] }

// alive lists the entrants that have not failed, baselines first.
func (p *programs) alive() []*entrant {
	var baselines, others []*entrant
	for _, e := range p.entrants {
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

// sharing lists the living entrants of e's sandbox, baselines first.
func (p *programs) sharing(e *entrant) []*entrant {
	return slices.DeleteFunc(p.alive(), func(other *entrant) bool { return other.place() != e.place() })
}

// setUp makes the sandboxes. The workload's setup sees the first baseline that built as $BIN.
func (p *programs) setUp(ctx context.Context) (order []*race.Contender) {
	p.sandboxes = map[place]*workload.Sandbox{}
	p.outputs = &outputs{site: p.site, programs: p, references: map[*entrant]reference{}}
	p.reports = newReports(p.site, p.lineup, p.row.Benchmarks)
	p.linker.open()
	p.homes.inLane = p.site.lanes.Shared()
	p.homes.claim(ctx)
	for _, e := range p.alive() {
		if e.ok() && p.sandbox(e) == nil && !p.site.isWithdrawn() {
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

func (p *programs) makeSandbox(ctx context.Context, e *entrant) (err error) {
	s, launcher := p.site.session, &p.site.session.launcher
	if p.site.lanes.Shared() {
		launcher = &p.ownLauncher
	}
	var sandbox *workload.Sandbox
	program := p.homes.program(e, e.product.Program)
	p.site.lanes.Aside(func() {
		var tree *workload.Tree
		if tree, err = s.Builder.Tree(ctx, e.among); err == nil {
			sandbox, err = workload.NewSandbox(ctx, s.workspace, tree, e.among, launcher, program)
		}
	})
	if err == nil {
		p.sandboxes[e.place()] = sandbox
	}
	return err
}

// reset gives e's sandbox fresh files, and sets it up with e's program.
func (p *programs) reset(ctx context.Context, e *entrant) (err error) {
	sandbox := p.sandbox(e)
	p.site.lanes.Aside(func() { err = sandbox.Reset(ctx, p.homes.program(e, e.product.Program)) })
	return err
}

// failSandbox fails every variant in e's sandbox, unless err is nil. In a lane, the table first gets a try alone.
func (p *programs) failSandbox(ctx context.Context, e *entrant, err error) {
	switch {
	case err == nil || ctx.Err() != nil:
	case p.site.lanes.Shared():
		p.site.withdraw(err)
	default:
		for _, other := range p.sharing(e) {
			p.site.out.fail(other.Cell, withGaps(err, e.among.Revision))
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
			p.site.note(results.Note{Kind: results.AltersFile, Text: file})
		}
	}
	p.revisions.examine(ctx)
}

// execute runs a build of an entrant, and checks nothing.
func (p *programs) execute(
	ctx context.Context, e *entrant, program workload.Program, o workload.Options,
) (result workload.Execution, err error) {
	o.Env = slices.Concat(o.Env, p.row.Env())
	if len(e.data) > 0 {
		program.Files = maps.Clone(program.Files)
		maps.Copy(program.Files, e.data)
	}
	sandbox, program := p.sandbox(e), p.homes.program(e, program)
	p.site.lanes.Aside(func() { result, err = sandbox.Execute(ctx, program, p.row.Command, o) })
	return result, err
}

// attempt runs a layout of an entrant, reads what it reported, and checks its output.
func (p *programs) attempt(ctx context.Context, e *entrant, layout int, o workload.Options) (execution, error) {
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

// blamesCompany reports whether another lane may have caused a failure, as through a file or
// a port that both use. It may have unless the execution also fails while the others are paused.
func (p *programs) blamesCompany(ctx context.Context, e *entrant, layout int, o workload.Options, err error) bool {
	if !p.site.lanes.Shared() || workload.AsFailure(err).Status == results.Skipped {
		return false
	}
	blamed := true
	// The reference of an unstable output may itself have been spoilt, and a home comes back only outside a lane.
	if !isUnstable(err) && !e.ignoresHome {
		p.site.lanes.Alone(func() {
			if p.reset(ctx, p.sharing(e)[0]) == nil {
				_, again := p.attempt(ctx, e, layout, o)
				blamed = again == nil || isUnstable(again)
			}
		})
	}
	return blamed
}

func (p *programs) run(ctx context.Context, c *race.Contender, layout int, o workload.Options) (execution, bool) {
	e := p.byContender[c]
	result, err := p.attempt(ctx, e, layout, o)
	if !p.site.observe(ctx, result.Execution, err) {
		return result, false
	}
	if err == nil {
		return result, true
	}
	switch blamed := p.blamesCompany(ctx, e, layout, o, err); {
	case ctx.Err() != nil:
	case blamed:
		p.site.withdraw(err)
	default:
		p.fail(ctx, e, o, err)
	}
	return result, false
}

// fail takes e out of the table, and gives the rest a fresh sandbox.
func (p *programs) fail(ctx context.Context, e *entrant, o workload.Options, err error) {
	if unstable, ok := errors.AsType[*unstableOutput](err); ok {
		for _, other := range p.sharing(e) {
			if other.baseline == e.baseline {
				p.site.out.fail(other.Cell, unstable)
			}
		}
	} else {
		p.site.out.fail(e.Cell, withGaps(p.site.inRound(o, err), e.among.Revision))
	}
	if rest := p.sharing(e); len(rest) > 0 {
		p.failSandbox(ctx, e, p.reset(ctx, rest[0]))
	}
}

func (p *programs) tearDown(ctx context.Context, complete bool) {
	if complete && slices.Contains(p.measure.Counters, matrix.SimulatedCounters) {
		simulate(ctx, p)
	}
	p.site.lanes.Aside(func() {
		for _, sandbox := range p.sandboxes {
			sandbox.Close()
		}
		p.ownLauncher.Close()
		p.linker.close()
	})
	p.homes.release()
}
