//go:build linux

// Package explain says why two builds of a workload differ.
//
// It times them as any run does. Then it builds each again with debug
// information and the compiler's remarks, checks that the code is the same,
// and samples those builds in shuffled pairs.
package explain

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/bench/build"
	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
	"github.com/optbench/optbench/results/compare"
)

// A Job is a set of pairs that has been checked against this host.
type Job struct {
	*bench.Session
	cells  []matrix.Cell
	timing *bench.Cells
}

// Prepare takes cells among which each one that is no baseline is to be
// explained. Its errors are the user's to fix.
func Prepare(ctx context.Context, m *matrix.Matrix, cells []matrix.Cell) (*Job, error) {
	// They are timed as for a table, but without controls.
	search := &bench.Search{Policy: check.Tables{}, Metric: results.PrimaryMetric, Steps: 1}
	timing, err := bench.NewCells(ctx, m, cells, bench.Question{Search: search})
	if err != nil {
		return nil, err
	}
	return &Job{cells: cells, timing: timing}, timing.Check()
}

// Do gives an explanation for each row of each pair. It stores no results,
// which would become part of a history.
func (j *Job) Do(ctx context.Context, s *bench.Session) (explanations []*results.Explanation, err error) {
	j.Session = s
	run, err := s.Measure(ctx, j.timing, bench.Memory{})
	if err != nil {
		return nil, err
	}
	report := compare.New(run)
	for _, t := range report.Tables {
		for _, row := range t.Rows {
			if t.Parent != "" || row.IsBaseline() {
				continue
			}
			p := &pair{Job: j, table: t, of: j.newSide(t, row.Variant), vs: j.newSide(t, row.Baseline)}
			if p.explain(ctx, report); ctx.Err() != nil {
				return nil, ctx.Err()
			}
			// A copy, so that the samples can be freed.
			explanations = append(explanations, new(p.Explanation))
		}
	}
	return explanations, nil
}

// A pair is an explanation in the making.
type pair struct {
	*Job
	results.Explanation
	table  compare.Table
	of, vs side
	// judged is the change in the first of the metrics.
	judged *compare.Change
	names  naming
	// looping marks the functions whose time is mostly in loops of their own.
	looping map[string]bool
	trades  map[string]trade
	// waited and preempted count the switches of the sampled executions, by whose choice they were.
	waited, preempted int64
	// sameCode marks the functions that were found to have the same instructions.
	sameCode map[string]bool
	// onlyAround says that Assembly differs only in the code around its inlined function.
	onlyAround bool
}

// A side is one build of a pair, with its samples.
type side struct {
	variant string
	cell    matrix.Cell
	command cmdline.Command
	row     compare.Row

	timed, annotated build.Product
	sources          *sources
	// workspace holds the sandbox, by the path that the kernel has for it.
	workspace string
	sandbox   *workload.Sandbox

	images map[string]*image
	frames map[code][]*frame
	traces map[traceID]*trace
	// symbolsOnly leaves its debug information unread.
	symbolsOnly bool
	// unreadable is why an image's debug information could not be used.
	unreadable error
	// executions holds the seconds of each round's traces.
	executions    []map[*trace]float64
	samples, lost int
	// userOnly says that the kernel could not be sampled.
	userOnly bool
	periods  time.Duration
}

func (j *Job) newSide(t compare.Table, variant string) side {
	s := side{variant: variant, images: map[string]*image{}, frames: map[code][]*frame{}, traces: map[traceID]*trace{}}
	s.row = t.Rows[slices.IndexFunc(t.Rows, func(r compare.Row) bool { return r.Variant == variant })]
	for _, cell := range j.cells {
		for _, row := range cell.Rows {
			if row.Name == t.Name && cell.Variant.String() == variant {
				s.cell, s.command = cell, row.Command
			}
		}
	}
	return s
}

func (p *pair) sides() []*side { return []*side{&p.of, &p.vs} }

func (p *pair) note(format string, args ...any) {
	if text := p.Redact(fmt.Sprintf(format, args...)); !slices.Contains(p.Notes, text) {
		p.Notes = append(p.Notes, text)
	}
}

func (p *pair) explain(ctx context.Context, report *compare.Report) {
	p.Explanation = results.Explanation{
		Workload: p.table.Name,
		Status:   results.OK,
		Plan:     p.table.Plan,
		Notes:    slices.Clone(p.table.Notes),
		Of: results.Side{
			Variant: p.of.variant,
			Binary:  p.of.row.Binary,
		},
		Vs: results.Side{Variant: p.vs.variant, Binary: p.vs.row.Binary},
	}
	for _, s := range p.sides() {
		if s.row.Status != results.OK {
			p.Status, p.Reason, p.Log = s.row.Status, s.variant+": "+s.row.Reason, s.row.Log
			return
		}
	}
	if lost := max(p.of.row.Lost, p.vs.row.Lost); lost > 0 {
		p.note("other work on the host took up to %.0f%% of the measured time", 100*lost)
	}
	if p.compareMetrics(report); p.judged == nil {
		p.Status, p.Reason = results.Failed, "the two builds reported no metric in common"
		return
	}
	if p.Identical = p.judged.Identical; !p.Identical {
		p.examine(ctx)
	}
	p.infer()
	p.summarise()
}

// examine adds all that can be had beyond the metrics, and notes what cannot.
func (p *pair) examine(ctx context.Context) {
	if err := p.Locked(ctx, host.Building, p.annotate); err != nil {
		p.note("nothing but the metrics can be compared: %v", err)
		return
	}
	if err := p.compareSizes(); err != nil {
		p.note("sizes are unavailable: %v", err)
	}
	err := p.prepareSampling()
	if err == nil {
		err = p.Locked(ctx, host.Measuring, p.sample)
	}
	if err == nil && (p.of.samples == 0 || p.vs.samples == 0) {
		err = errors.New("the program ends before the timer first fires; give it more work")
	}
	if err != nil {
		p.Sampling, p.Functions, p.Loops = nil, nil, nil
		p.note("there are no samples, so no functions, loops or assembly: %v", err)
		return
	}
	p.foldStacks()
	p.compareDecisions()
	if err := p.compareAssembly(ctx); err != nil {
		p.note("the assembly is unavailable: %v", err)
	}
	p.noteWeaknesses()
}

// prepareSampling makes sure that both builds' code gets its names in the same
// way, or else the one's functions would seem to vanish in the other.
func (p *pair) prepareSampling() error {
	var symbols, source [2]bool
	for i, s := range p.sides() {
		if emulator := s.timed.Program.Emulator; len(emulator) > 0 {
			return fmt.Errorf("%s runs under %s, which the samples would show in its place", s.variant, emulator[0])
		}
		info, err := elfinfo.Read(s.annotated.Program.Path)
		if err != nil {
			return err
		}
		symbols[i], source[i] = info.HasSection(".symtab"), info.HasSection(".debug_info")
	}
	if symbols[0] != symbols[1] {
		return errors.New("one build came stripped and the other did not; give both with their symbols")
	}
	p.of.symbolsOnly, p.vs.symbolsOnly = source[0] != source[1], source[0] != source[1]
	return launch.CanSample()
}

// annotate makes the builds that are sampled.
func (p *pair) annotate(ctx context.Context) error {
	defer p.Builder.Close()
	p.Progress.Status(p.Workload+": building with debug information", 0, 0, 0)
	var group errgroup.Group
	var errs [2]error
	for i, s := range p.sides() {
		group.Go(func() (err error) {
			tree, err := p.Builder.Tree(ctx, s.cell.Workload)
			if err != nil {
				return err
			}
			s.sources = &sources{tree: tree, files: map[string]*sourceFile{}}
			if s.workspace, err = filepath.EvalSymlinks(p.Builder.Workspace); err != nil {
				return err
			}
			if s.timed, err = p.Builder.Build(ctx, s.cell); err == nil {
				s.annotated, errs[i] = p.Builder.Annotated(ctx, s.cell)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, s := range p.sides() {
		record := []*results.Side{&p.Of, &p.Vs}[i]
		if errs[i] != nil {
			s.annotated = s.timed
			p.note("%s does not build with debug information, so it is sampled as it is: %v", s.variant, errs[i])
		}
		if record.Altered = s.annotated.Info.Image != s.timed.Info.Image &&
			!slices.Equal(codeOf(s.annotated), codeOf(s.timed)); record.Altered {
			p.note(
				"with debug information and remarks, %s has other code or constants (%d bytes of code for %d), so the build that "+
					"was sampled is not quite the one that was timed",
				s.variant,
				s.annotated.Info.TextSize,
				s.timed.Info.TextSize,
			)
		}
	}
	if p.vs.sources.tree != p.of.sources.tree {
		p.vs.sources.newer = p.of.sources
	}
	return nil
}

func codeOf(p build.Product) (digests []string) {
	for _, path := range loaded(p.Program) {
		digests = append(digests, elfinfo.CodeDigest(path))
	}
	return digests
}

func (p *pair) noteWeaknesses() {
	for _, s := range p.sides() {
		var total, own, located, orphaned float64
		for _, t := range s.traces {
			total += t.time
			switch owner := t.frames[t.owner]; {
			case owner.own && owner.File != "":
				own, located = own+t.time, located+t.time
			case owner.own:
				own += t.time
			case t.cut:
				orphaned += t.time
			}
		}
		switch {
		case s.unreadable != nil:
			p.note("%s has only symbols, so inlined code counts as its caller's: %v", s.variant, s.unreadable)
		case own == 0:
			p.note("no sample of %s is in a function of its own; if it came stripped, give one with symbols", s.variant)
		case located < own/2:
			p.note("a build lacks debug information, so there are no lines, and inlined code counts as its caller's")
		}
		if own > 0 && orphaned > notable*total {
			p.note(
				"%.0f%% of the time of %s is in code whose callers cannot be found, and is listed under its file",
				100*orphaned/total,
				s.variant,
			)
		}
		if float64(s.lost) > hot*float64(s.samples) {
			p.note("%d of the samples of %s were lost, and the others stand in for them", s.lost, s.variant)
		}
	}
	if f := p.Functions[0]; f.Name == kernel && moved(f.Verdict) && p.of.userOnly {
		p.note("to see which functions the kernel works for, run `sysctl kernel.perf_event_paranoid=1`")
	}
	p.noteTrades()
	if p.judged.Layouts > 1 {
		p.note("the time is over %d link layouts, and the samples are of the program as built", p.judged.Layouts)
	}
	if p.table.SelfTimed {
		p.note(
			"the program times itself; if it repeats its work for a fixed time, functions can only trade shares of that time",
		)
	}
}
