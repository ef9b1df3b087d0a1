//go:build linux

package bench

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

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
	p.homes.claim(ctx)
	for _, e := range p.alive() {
		if e.ok() && p.sandbox(e) == nil {
			p.failSandbox(ctx, e, p.makeSandbox(ctx, e))
		}
	}
	for _, e := range p.alive() {
		if e.baseline == e || !p.warmsBaselinesOnly {
			order = append(order, &e.Contender)
		}
	}
	return order
}

func (p *programs) makeSandbox(ctx context.Context, e *entrant) error {
	s, w := p.site.session, e.among
	tree, err := s.Builder.Tree(ctx, w)
	if err != nil {
		return err
	}
	sandbox, err := workload.NewSandbox(ctx, s.workspace, tree, w, &s.launcher, e.product.Program)
	if err == nil {
		p.sandboxes[e.place()] = sandbox
	}
	return err
}

// failSandbox fails every variant in e's sandbox, unless err is nil.
func (p *programs) failSandbox(ctx context.Context, e *entrant, err error) {
	if err != nil && ctx.Err() == nil {
		for _, other := range p.sharing(e) {
			p.site.out.fail(other.Cell, withGaps(err, e.among.Revision))
		}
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
) (workload.Execution, error) {
	o.Env = slices.Concat(o.Env, p.row.Env())
	if len(e.data) > 0 {
		program.Files = maps.Clone(program.Files)
		maps.Copy(program.Files, e.data)
	}
	return p.sandbox(e).Execute(ctx, program, p.row.Command, o)
}

func (p *programs) run(ctx context.Context, c *race.Contender, layout int, o workload.Options) (execution, bool) {
	e := p.byContender[c]
	var result execution
	var err error
	result.Execution, err = p.execute(ctx, e, p.linker.program(e, layout), o)
	if err == nil {
		result.reported, err = p.reports.read(e, p.sandbox(e))
	}
	if err == nil {
		err = p.outputs.check(ctx, e, o)
	}
	if !p.site.observe(ctx, result.Execution, err) {
		return result, false
	}
	if err != nil {
		p.fail(ctx, e, o, err)
	}
	return result, err == nil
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
		p.failSandbox(ctx, e, p.sandbox(e).Reset(ctx, rest[0].product.Program))
	}
}

func (p *programs) tearDown(ctx context.Context, complete bool) {
	if complete && slices.Contains(p.measure.Counters, matrix.SimulatedCounters) {
		simulate(ctx, p)
	}
	for _, sandbox := range p.sandboxes {
		sandbox.Close()
	}
	p.linker.close()
	p.homes.release()
}
