//go:build linux

package explain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/bench/explain/source"
	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/results"
)

// A pair takes two builds through the steps of one explanation.
type pair struct {
	session *bench.Session
	timing  *measurement
	of, vs  *side
	// out is the explanation so far.
	out *results.Explanation
}

// An incomparable error says that samples could be taken, but that comparing them would mislead.
type incomparable results.Obstacle

func (incomparable) Error() string { return "the samples of the two builds cannot be compared" }

func (p *pair) note(notes ...results.ExplanationNote) { p.out.Notes = append(p.out.Notes, notes...) }

// noteMissing records that a part of the explanation is missing because of an error.
func (p *pair) noteMissing(kind results.ExplanationNoteKind, err error) {
	p.note(results.ExplanationNote{Kind: kind, Text: err.Error()})
}

func (p *pair) explain(ctx context.Context) *results.Explanation {
	m := p.timing
	of, vs := rowOf(m.table, m.of), rowOf(m.table, m.vs)
	e := &results.Explanation{
		Workload: m.name(),
		Status:   results.OK,
		Subject:  m.kind(),
		Plan:     m.table.Plan,
		Measured: m.table.Table,
		Of:       results.Side{Variant: m.of, Binary: of.Binary},
		Vs:       results.Side{Variant: m.vs, Binary: vs.Binary},
	}
	p.out = e
	for _, variant := range []string{m.of, m.vs} {
		if row := rowOf(m.table, variant); row.Status != results.OK {
			e.Status = row.Status
			e.Reason = variant + ": " + row.Reason
			e.Log = row.Log
			return e
		}
	}
	p.note(m.notes()...)
	if m.judged == nil {
		e.Status = results.Failed
		e.Reason = "the two builds reported no metric in common"
		if p.of.only != "" {
			e.Reason += " that --only chooses"
		}
		return e
	}
	if m.unchanged {
		e.Benchmarks = len(m.readings)
	}
	e.Metrics = m.metrics
	e.Identical = m.judged.Identical

	d := &diagnosis{timing: m, of: p.of, vs: p.vs}
	if !e.Identical {
		p.examine(ctx, d)
	}
	e.Decisions = d.decisions
	e.Edits = d.edits
	e.Assembly = d.code.assembly
	e.Culprit = d.culprit()
	e.OffCPU = d.offCPU()
	e.Inferences = d.inferences()
	return e
}

// examine gathers all available evidence beyond the metrics, and notes what is unavailable.
func (p *pair) examine(ctx context.Context, d *diagnosis) {
	e := p.out
	if err := p.session.Locked(ctx, host.Building, p.build); err != nil {
		p.noteMissing(results.OnlyMetrics, err)
		return
	}
	var err error
	e.Sections, e.Symbols, err = compareSizes(p.of, p.vs)
	if err != nil {
		p.noteMissing(results.NoSizes, err)
	}

	b, err := p.compareFunctions(ctx)
	if obstacle, ok := errors.AsType[incomparable](err); ok {
		e.Obstacle = new(results.Obstacle(obstacle))
	} else if err != nil {
		p.noteMissing(results.NoSamples, err)
	} else {
		p.examineSamples(ctx, b, d)
	}
	d.edits = p.compareRevisions()
}

func (p *pair) examineSamples(ctx context.Context, b *breakdown, d *diagnosis) {
	e := p.out
	e.Sampling = b.sampling
	e.Functions = b.functions
	e.Loops = b.loops
	e.Stacks = b.profiles.stacks()

	d.breakdown = b
	d.decisions = compareDecisions(b.profiles)
	var err error
	d.code, err = compareCode(ctx, b)
	if err != nil {
		p.noteMissing(results.NoAssembly, err)
	}

	p.note(p.of.weaknesses()...)
	p.note(p.vs.weaknesses()...)
	if f := b.functions[0]; f.Name == kernel && f.Verdict.Moved() && p.of.userOnly {
		p.note(results.ExplanationNote{Kind: results.KernelHidden})
	}
	p.note(b.transferNotes()...)
	if layouts := p.timing.judged.Layouts; layouts > 1 {
		p.note(results.ExplanationNote{Kind: results.OneLayoutSampled, Count: layouts})
	}
}

// build makes the builds that are sampled.
func (p *pair) build(ctx context.Context) error {
	defer p.session.Builder.Close()
	p.session.Progress.Status(p.out.Workload+": building with debug information", 0, 0, 0)
	var group errgroup.Group
	group.Go(func() error { return p.of.build(ctx, p.session.Builder) })
	group.Go(func() error { return p.vs.build(ctx, p.session.Builder) })
	if err := group.Wait(); err != nil {
		return err
	}
	p.out.Of.Altered = p.of.altered
	p.out.Vs.Altered = p.vs.altered
	p.note(p.of.buildNotes()...)
	p.note(p.vs.buildNotes()...)
	if p.vs.sources.Tree != p.of.sources.Tree {
		p.vs.sources.Newer = p.of.sources
	}
	return nil
}

// compareFunctions samples both builds, unless that cannot give a right answer.
func (p *pair) compareFunctions(ctx context.Context) (*breakdown, error) {
	m := p.timing
	if m.unchanged {
		return nil, incomparable{Kind: results.NoBenchmarkChanged}
	}
	if err := p.prepareSampling(); err != nil {
		return nil, err
	}
	if m.kind() == results.PrintedNumbers {
		if err := m.checkEqualWork(); err != nil {
			return nil, err
		}
	}
	if err := p.session.Locked(ctx, host.Measuring, newSampler(p.session, m, p.of, p.vs).run); err != nil {
		return nil, err
	}
	if p.of.samples == 0 || p.vs.samples == 0 {
		return nil, errors.New("the program ends before the timer first fires; give it more work")
	}
	b := newBreakdown(m, p.of, p.vs)
	if m.benchmark == "" {
		return b, cmp.Or(checkUndeclaredSuite(p.of), checkUndeclaredSuite(p.vs))
	}
	return b, cmp.Or(checkPauses(p.of), checkPauses(p.vs), checkDoubt(p.of), checkDoubt(p.vs), checkReproduced(b))
}

// prepareSampling makes sure that the code of both builds is named in the same way.
// Otherwise the functions of one build would seem to vanish in the other.
func (p *pair) prepareSampling() error {
	of, err := p.of.readSampled()
	if err != nil {
		return err
	}
	vs, err := p.vs.readSampled()
	if err != nil {
		return err
	}
	if of.HasSection(".symtab") != vs.HasSection(".symtab") {
		return errors.New("one build came stripped and the other did not; give both with their symbols")
	}
	if of.HasSection(".debug_info") != vs.HasSection(".debug_info") {
		p.of.symbolsOnly = true
		p.vs.symbolsOnly = true
	}
	return launch.CanSample()
}

// readSampled reads the headers of the program to sample. It refuses a program that runs under an emulator.
func (s *side) readSampled() (elfinfo.Info, error) {
	if emulator := s.timed.Program.Emulator; len(emulator) > 0 {
		err := fmt.Errorf("%s runs under %s, which the samples would show in its place", s.variant, emulator[0])
		return elfinfo.Info{}, err
	}
	return elfinfo.Read(s.annotated.Program.Path)
}

// compareRevisions lists the functions whose source differs between two revisions.
// The functions that have a row in the explanation come first, in the order of the rows.
func (p *pair) compareRevisions() (list []results.SourceEdit) {
	if p.vs.sources.Newer == nil {
		return nil
	}
	var edits []source.Edit
	for _, path := range sortedKeys(p.of.cell.Workload.Comparison.Changed) {
		edits = append(edits, p.vs.sources.Edits(p.of.sources.Name(path))...)
	}
	rank := func(e source.Edit) int {
		for i, f := range p.out.Functions {
			if e.Covers(f.Place) {
				return i
			}
		}
		return len(p.out.Functions)
	}
	slices.SortStableFunc(edits, func(a, b source.Edit) int { return cmp.Compare(rank(a), rank(b)) })
	for _, e := range edits {
		list = append(list, e.SourceEdit)
	}
	return list
}
