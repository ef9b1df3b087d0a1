//go:build linux

package bisect

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/ianlancetaylor/demangle"

	"github.com/optbench/optbench/bench/build"
	"github.com/optbench/optbench/bench/build/driver/sources"
	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// A passSearch continues a search of flags in which clang's -O level is a culprit, since clang has no flag for each
// pass. It first finds the source file, because -opt-bisect-limit counts the passes within one file. It then stops
// both levels' pipelines at the same point, and finds the pass after which their speeds differ.
type passSearch struct {
	flags *flagSearch
	// base has the other culprits, and the level of the side given as --vs.
	base             matrix.Cell
	ofLevel, vsLevel option
	paths            []string
	// file is the position in paths of the source file that makes the change.
	file int
}

// findPass names the pass, or adds a note that says why it cannot. It does nothing unless the level is a culprit.
func (s *flagSearch) findPass(ctx context.Context, culprits []int) error {
	level, ofLevel, vsLevel := s.levels(s.cell.Workload)
	if !slices.Contains(culprits, level) {
		return nil
	}
	others := slices.DeleteFunc(slices.Clone(culprits), func(c int) bool { return c == level })
	p := passSearch{
		flags: s, base: s.cellWith("", s.build(others)),
		ofLevel: ofLevel, vsLevel: vsLevel, paths: s.cell.Workload.Sources,
	}
	if p.paths == nil || build.HasStages(p.base) {
		s.note(results.BisectionNote{Kind: results.PassNeedsSources})
		return nil
	}
	if err := p.findFile(ctx); err != nil {
		return err
	}
	return p.findInFile(ctx)
}

// withLevelIn returns the base cell with the level of --of for its first count source files.
func (p *passSearch) withLevelIn(name string, count int) matrix.Cell {
	cell := p.base
	cell.FlagSet = new(*p.base.FlagSet)
	cell.FlagSet.Name = name
	cell.FlagSet.Exceptions = map[string]matrix.Exception{}
	for _, path := range p.paths[:count] {
		cell.FlagSet.Exceptions[path] = matrix.Exception{Flags: p.ofLevel}
	}
	return cell
}

// stoppedAfter returns a cell in which the file that was found has a level, but only its first passes.
func (p *passSearch) stoppedAfter(level option, passes int) matrix.Cell {
	cell := p.withLevelIn(level.String()+"-"+strconv.Itoa(passes), p.file)
	cell.FlagSet.Exceptions[p.paths[p.file]] = matrix.Exception{Flags: level, Limited: true, Passes: passes}
	return cell
}

func (p *passSearch) findFile(ctx context.Context) error {
	found, err := narrowest(len(p.paths), func(count int) (results.Sign, error) {
		of := namedCell{p.ofLevel.String() + " in " + phrase.Plural(count, "file"), p.withLevelIn("probe", count)}
		vs := namedCell{results.NoDifferences, p.withLevelIn("reference", 0)}
		probe, err := p.flags.compare(ctx, of, vs, reaches(0.5, p.flags.lead.Ratio))
		return probe.Sign, err
	})
	p.file = found.last - 1
	return err
}

// probe compares the two levels with their pipelines stopped at a point.
func (p *passSearch) probe(ctx context.Context, at pipelinePoint, judge criterion) (results.Probe, error) {
	of := namedCell{fmt.Sprintf("%d passes", at.of), p.stoppedAfter(p.ofLevel, at.of)}
	vs := namedCell{fmt.Sprintf("%d of the other level", at.vs), p.stoppedAfter(p.vsLevel, at.vs)}
	return p.flags.compare(ctx, of, vs, judge)
}

func (p *passSearch) findInFile(ctx context.Context) error {
	s, source := p.flags, p.paths[p.file]
	ofPasses, err := s.Builder.Passes(ctx, p.stoppedAfter(p.ofLevel, 0), source)
	if err != nil {
		return Failure{err}
	}
	vsPasses, err := s.Builder.Passes(ctx, p.stoppedAfter(p.vsLevel, 0), source)
	if err != nil {
		return Failure{err}
	}
	points := alignPipelines(ofPasses, vsPasses)
	last := len(points) - 1
	inFile, err := p.probe(ctx, points[last], causes(s.lead.Ratio))
	if err != nil || inFile.Sign != results.Shows {
		s.note(results.BisectionNote{Kind: results.NoFileStandsOut})
		return err
	}
	signAt := func(i int) (results.Sign, error) {
		probe, err := p.probe(ctx, points[i], reaches(0.5, inFile.Ratio))
		return probe.Sign, err
	}
	if sign, err := signAt(0); err != nil || sign != results.Lacks {
		s.note(results.BisectionNote{Kind: results.DiffersWithoutPasses, Source: source})
		return err
	}
	found, err := narrowest(last, signAt)
	if err != nil {
		return err
	}
	before, after := points[found.first], points[found.last]
	passes, variant, from, to := ofPasses, s.Variant, before.of, after.of
	if from == to {
		// It is a pass that only the other level runs.
		passes, variant, from, to = vsPasses, s.cell.Baseline.String(), before.vs, after.vs
	}
	if found.steps() > 1 {
		s.note(results.BisectionNote{
			Kind: results.PassesUndivided, Source: source, From: strconv.Itoa(from), To: strconv.Itoa(to),
		})
		return nil
	}
	// One wrong probe would name a wrong pass, so the points on both sides of it are measured again.
	clear(s.measured)
	if confirmed, err := isStep(found, signAt); err != nil || !confirmed {
		s.note(results.BisectionNote{Kind: results.PassUnconfirmed})
		return err
	}
	pass := passes[to-1]
	s.Pass = &results.CulpritPass{
		Name: pass.Name, On: demangle.Filter(pass.On), Source: source, Number: to, Variant: variant,
	}
	return nil
}

// isStep reports whether the first position of a span lacks the change and the last shows it.
func isStep(s span, signAt func(i int) (results.Sign, error)) (bool, error) {
	if sign, err := signAt(s.first); err != nil || sign != results.Lacks {
		return false, err
	}
	sign, err := signAt(s.last)
	return sign == results.Shows, err
}

// A pipelinePoint gives how many passes of each side's pipeline have run.
type pipelinePoint struct{ of, vs int }

// alignPipelines walks two pipelines together, one pass at a time, and returns every point on the way.
// A pass that both have is a single step for both.
func alignPipelines(of, vs []sources.Pass) []pipelinePoint {
	var at pipelinePoint
	points := []pipelinePoint{at}
	for at.of < len(of) || at.vs < len(vs) {
		if at.of < len(of) && at.vs < len(vs) && of[at.of] == vs[at.vs] {
			at.of++
			at.vs++
			points = append(points, at)
			continue
		}
		skip := nearestShared(of[at.of:], vs[at.vs:])
		for range skip.vs {
			at.vs++
			points = append(points, at)
		}
		for range skip.of {
			at.of++
			points = append(points, at)
		}
	}
	return points
}

// nearestShared returns how many passes each of two pipelines must run before they reach a pass that they share.
func nearestShared(of, vs []sources.Pass) pipelinePoint {
	// Only this many passes ahead are looked at, which keeps the alignment linear.
	const window = 400
	positions := map[sources.Pass]int{}
	for i, pass := range slices.Backward(vs[:min(len(vs), window)]) {
		positions[pass] = i
	}
	nearest := pipelinePoint{len(of), len(vs)}
	for i, pass := range of[:min(len(of), window)] {
		if j, shared := positions[pass]; shared && i+j < nearest.of+nearest.vs {
			nearest = pipelinePoint{i, j}
		}
	}
	if nearest.of+nearest.vs > 2*window && len(of) > 0 && len(vs) > 0 {
		// Nothing near is shared, so both move on by one.
		return pipelinePoint{1, 1}
	}
	return nearest
}
