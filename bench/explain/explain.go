//go:build linux

// Package explain says why two builds of a workload differ.
//
// It times them as any run does. Then it builds each again with debug
// information and the compiler's remarks, checks that the code is the same,
// and samples those builds in shuffled pairs.
package explain

import (
	"cmp"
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
	"github.com/optbench/optbench/stats"
)

// A Job is a set of pairs that has been checked against this host.
type Job struct {
	*bench.Session
	cells  []matrix.Cell
	timing *bench.Cells
	report *compare.Report
}

// Prepare takes cells among which each one that is no baseline is to be
// explained. Its errors are the user's to fix.
func Prepare(ctx context.Context, m *matrix.Matrix, cells []matrix.Cell) (*Job, error) {
	// They are timed as for a table, but without controls.
	search := &bench.Search{Policy: check.Tables{}, Metric: results.PrimaryMetric, Steps: 1}
	timing, err := bench.NewCells(ctx, m, withAllPatterns(cells), bench.Question{Search: search})
	if err != nil {
		return nil, err
	}
	return &Job{cells: cells, timing: timing}, timing.Check()
}

// withAllPatterns lifts the filter from programs that cannot obey it. Their
// samples are of all that they do, so all that they report must be known.
func withAllPatterns(cells []matrix.Cell) []matrix.Cell {
	cells = slices.Clone(cells)
	for i, cell := range cells {
		if cell.Workload.Metrics.IsGoogleBenchmark() {
			continue
		}
		cells[i].Rows = slices.Clone(cell.Rows)
		for j := range cell.Rows {
			cells[i].Rows[j].Benchmarks = ""
		}
	}
	return cells
}

// Do gives an explanation for each row of each pair, and for each benchmark that
// changed. It stores no results, which would become part of a history.
func (j *Job) Do(ctx context.Context, s *bench.Session) ([]*results.Explanation, error) {
	j.Session = s
	run, err := s.Measure(ctx, j.timing, bench.Memory{})
	if err != nil {
		return nil, err
	}
	j.report = compare.New(run)
	var pairs, unmatched []*pair
	for _, t := range j.report.Tables {
		for _, row := range t.Rows {
			if t.Parent != "" || row.IsBaseline() {
				continue
			}
			whole := j.newPair(t, row, subject{})
			only, metrics := whole.of.only, whole.of.cell.Workload.Metrics
			subjects := subjectsOf(readingsOf(j.report, t.Name, row.Variant), metrics, only)
			for _, about := range subjects {
				pairs = append(pairs, j.newPair(t, row, about))
			}
			switch {
			case subjects != nil:
			case only != "" && whole.of.ran() && whole.vs.ran():
				unmatched = append(unmatched, whole)
			default:
				pairs = append(pairs, whole)
			}
		}
	}
	if pairs == nil {
		// A benchmark's name is tried on every suite, and only one needs to have it.
		pairs = unmatched
	}
	explanations := make([]*results.Explanation, len(pairs))
	for i, p := range pairs {
		p.explain(ctx)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		// A copy, so that the samples can be freed.
		explanations[i], pairs[i] = new(p.Explanation), nil
	}
	return explanations, nil
}

// A pair is an explanation in the making.
type pair struct {
	*Job
	results.Explanation
	subject
	// table is the program's.
	table  compare.Table
	of, vs side
	// judged is the change in the first of the metrics.
	judged *compare.Change
	clock  clock
	// withheld, unless nil, is why no functions are compared though samples can be had.
	withheld error
	names    naming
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

// A clock is the change in elapsed time that the samples should account for.
// That is an execution's, or an iteration's for a benchmark.
type clock struct {
	// Vs is the baseline's seconds.
	Vs    float64
	Ratio stats.Interval
}

// A side is one build of a pair, with its samples.
type side struct {
	variant string
	cell    matrix.Cell
	command cmdline.Command
	only    matrix.BenchmarkFilter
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
	// doubtful counts the samples of a benchmark in which its timer may not have run.
	doubtful int
	// reports holds a benchmark's own account of each round.
	reports []report
	// userOnly says that the kernel could not be sampled.
	userOnly bool
	periods  time.Duration
}

func (j *Job) newPair(t compare.Table, row compare.Row, about subject) *pair {
	return &pair{Job: j, subject: about, table: t, of: j.newSide(t, row.Variant), vs: j.newSide(t, row.Baseline)}
}

func (j *Job) newSide(t compare.Table, variant string) side {
	s := side{variant: variant, images: map[string]*image{}, frames: map[code][]*frame{}, traces: map[traceID]*trace{}}
	s.row = rowOf(t, variant)
	for _, cell := range j.cells {
		for _, row := range cell.Rows {
			if row.Name == t.Name && cell.Variant.String() == variant {
				s.cell, s.command, s.only = cell, row.Command, row.Benchmarks
			}
		}
	}
	return s
}

// ran reports whether nothing of the side failed.
func (s *side) ran() bool { return s.row.Status == results.OK || s.row.Status == results.Skipped }

func (p *pair) sides() []*side { return []*side{&p.of, &p.vs} }

func (p *pair) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(p.Notes, text) {
		p.Notes = append(p.Notes, text)
	}
}

func (p *pair) explain(ctx context.Context) {
	p.Explanation = results.Explanation{
		Workload: p.table.Name,
		Status:   results.OK,
		Plan:     p.table.Plan,
		Measured: p.table.Workload,
		Of:       results.Side{Variant: p.of.variant, Binary: p.of.row.Binary},
		Vs:       results.Side{Variant: p.vs.variant, Binary: p.vs.row.Binary},
	}
	if p.benchmark != "" {
		p.Workload = p.readings[0].Name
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
	p.compareMetrics()
	if p.judged == nil {
		p.Status, p.Reason = results.Failed, "the two builds reported no metric in common"
		if p.of.only != "" {
			p.Reason += " that --only chooses"
		}
		return
	}
	p.Identical = p.judged.Identical
	if !p.Identical {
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
	// The edits take the order of the functions, if there are any.
	defer p.compareRevisions()
	if err := p.compareFunctions(ctx); err != nil {
		p.Sampling, p.Functions, p.Loops = nil, nil, nil
		if reason, ok := errors.AsType[incomparable](err); ok {
			p.withheld = reason
		} else {
			p.note("there are no samples, so no functions, loops or assembly: %v", err)
		}
		return
	}
	p.foldStacks()
	p.compareDecisions()
	if err := p.compareAssembly(ctx); err != nil {
		p.note("the assembly is unavailable: %v", err)
	}
	p.noteWeaknesses()
}

// compareFunctions samples both builds, if that can give a right answer.
func (p *pair) compareFunctions(ctx context.Context) error {
	if p.unchanged {
		return incomparable{errors.New("no benchmark clearly changed; name one with --only to sample it")}
	}
	if err := p.prepareSampling(); err != nil {
		return err
	}
	if p.table.SelfTimed && p.benchmark == "" {
		if err := p.checkEqualWork(); err != nil {
			return err
		}
	}
	if err := p.Locked(ctx, host.Measuring, p.sample); err != nil {
		return err
	}
	if p.of.samples == 0 || p.vs.samples == 0 {
		return errors.New("the program ends before the timer first fires; give it more work")
	}
	if p.benchmark == "" {
		return cmp.Or(p.of.checkUndeclaredSuite(), p.vs.checkUndeclaredSuite())
	}
	return cmp.Or(p.of.checkPauses(), p.vs.checkPauses(), p.of.checkDoubt(), p.vs.checkDoubt(), p.checkRepeated())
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
		sampled, timed := s.annotated.Info, s.timed.Info
		record.Altered = sampled.Image != timed.Image && !slices.Equal(codeOf(s.annotated), codeOf(s.timed))
		if record.Altered {
			p.note("with debug information and remarks, %s has other code or constants (%d bytes of code for %d), "+
				"so the build that was sampled is not quite the one that was timed",
				s.variant, sampled.TextSize, timed.TextSize)
		}
	}
	if p.vs.sources.tree != p.of.sources.tree {
		p.vs.sources.newer = p.of.sources
	}
	return nil
}

func codeOf(p build.Product) (digests []string) {
	for _, path := range p.Program.Images() {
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
			p.note("%.0f%% of the time of %s is in code whose callers cannot be found, and is listed under its file",
				100*orphaned/total, s.variant)
		}
		if float64(s.lost) > hot*float64(s.samples) {
			p.note("%d of the samples of %s were lost, and the others stand in for them", s.lost, s.variant)
		}
	}
	if f := p.Functions[0]; f.Name == kernel && f.Verdict.Moved() && p.of.userOnly {
		p.note("to see which functions the kernel works for, run `sysctl kernel.perf_event_paranoid=1`")
	}
	p.noteTrades()
	if p.judged.Layouts > 1 {
		p.note("the time is over %d link layouts, and the samples are of the program as built", p.judged.Layouts)
	}
}
