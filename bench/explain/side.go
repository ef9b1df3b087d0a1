//go:build linux

package explain

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/optbench/optbench/bench/build"
	"github.com/optbench/optbench/bench/explain/source"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// A side is one of the two builds of an explanation, with its samples.
type side struct {
	variant string
	cell    matrix.Cell
	command cmdline.Command
	only    matrix.BenchmarkFilter

	// timed is the build that was timed. annotated is the build that is sampled, with debug information and remarks.
	timed, annotated build.Product
	// annotateErr is why the annotated build failed, in which case the timed build stands in for it.
	annotateErr error
	// altered says that the two builds have different code.
	altered bool
	sources *source.Files
	// workspace is the folder that holds the sandbox, without symbolic links, as the kernel reports it.
	workspace string
	sandbox   *workload.Sandbox

	images map[string]*image
	frames map[code][]*frame
	traces map[traceID]*trace
	// symbolsOnly says that the debug information is not to be read.
	symbolsOnly bool
	// unreadable is why an image's debug information could not be used.
	unreadable error

	// executions holds, for each round, the seconds that each trace took.
	executions []map[*trace]float64
	// reports holds, for each round, what a benchmark reported about itself.
	reports       []report
	samples, lost int
	// doubtful counts the samples of a benchmark during which its timer may not have run.
	doubtful int
	// userOnly says that the kernel could not be sampled.
	userOnly bool
	// periods is the sum of the sampling periods of all rounds.
	periods time.Duration
	// waited and preempted count the voluntary and the involuntary context switches of all rounds.
	waited, preempted int64
}

func newSide(variant string, cell matrix.Cell, row matrix.Row) *side {
	return &side{
		variant: variant,
		cell:    cell,
		command: row.Command,
		only:    row.Benchmarks,
		images:  map[string]*image{},
		frames:  map[code][]*frame{},
		traces:  map[traceID]*trace{},
	}
}

// build fetches the timed build from the cache, and makes the annotated one.
func (s *side) build(ctx context.Context, builder *build.Builder) error {
	tree, err := builder.Tree(ctx, s.cell.Workload)
	if err != nil {
		return err
	}
	s.sources = source.New(tree)
	s.workspace, err = filepath.EvalSymlinks(builder.Workspace)
	if err != nil {
		return err
	}
	s.timed, err = builder.Build(ctx, s.cell)
	if err != nil {
		return err
	}
	s.annotated, s.annotateErr = builder.Annotated(ctx, s.cell)
	if s.annotateErr != nil {
		s.annotated = s.timed
	}
	if s.annotated.Info.Image != s.timed.Info.Image {
		s.altered = !slices.Equal(codeDigests(s.annotated), codeDigests(s.timed))
	}
	return nil
}

func codeDigests(p build.Product) (digests []string) {
	for _, path := range p.Program.Images() {
		digests = append(digests, elfinfo.CodeDigest(path))
	}
	return digests
}

// buildNotes says how the sampled build falls short of the timed build with debug information.
func (s *side) buildNotes() []results.ExplanationNote {
	switch {
	case s.annotateErr != nil:
		return []results.ExplanationNote{{Kind: results.NoDebugBuild, Variant: s.variant, Text: s.annotateErr.Error()}}
	case s.altered:
		return []results.ExplanationNote{{
			Kind:        results.DebugBuildDiffers,
			Variant:     s.variant,
			SampledSize: s.annotated.Info.TextSize,
			TimedSize:   s.timed.Info.TextSize,
		}}
	}
	return nil
}

// weaknesses says what the samples lack.
func (s *side) weaknesses() (notes []results.ExplanationNote) {
	// These are the seconds of all samples, of those in the workload's functions, of those among them that have a
	// source file, and of those in other code whose callers are unknown.
	var total, own, located, orphaned float64
	for _, t := range s.traces {
		total += t.time
		owner := t.frames[t.owner]
		switch {
		case owner.own:
			own += t.time
			if owner.File != "" {
				located += t.time
			}
		case t.cut:
			orphaned += t.time
		}
	}
	add := func(n results.ExplanationNote) {
		n.Variant = s.variant
		notes = append(notes, n)
	}
	switch {
	case s.unreadable != nil:
		add(results.ExplanationNote{Kind: results.DebugInfoUnreadable, Text: s.unreadable.Error()})
	case own == 0:
		add(results.ExplanationNote{Kind: results.NoOwnSamples})
	case located < own/2:
		add(results.ExplanationNote{Kind: results.NoDebugInfo})
	}
	if own > 0 && orphaned > notable*total {
		add(results.ExplanationNote{Kind: results.CallersMissing, Share: orphaned / total})
	}
	if float64(s.lost) > hot*float64(s.samples) {
		add(results.ExplanationNote{Kind: results.SamplesLost, Count: s.lost})
	}
	return notes
}
