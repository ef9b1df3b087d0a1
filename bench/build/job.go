//go:build linux

package build

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// A job builds one cell.
type job struct {
	*Builder
	cell matrix.Cell
	tc   *Toolchain
	tree *workload.Tree
	// out is where products go: relative to the tree, or absolute for a project.
	// It is the same in every build and run of the cell, because compilers
	// derive a static function's profile ID from its paths.
	out string
	// A dry job lists its commands and runs none. Its artifacts are only names.
	dry bool
	// afresh takes nothing from the cache.
	afresh bool
	// shift, unless 0, is the bytes of padding before the code of the final link.
	shift uint64
	// waited is the time spent waiting for job slots and for the cell's folder.
	waited stopwatch
	// annotated marks a job of [Builder.Annotated].
	annotated bool

	stages []*namedStage
	// current is the stage at work.
	current *namedStage

	mu      sync.Mutex
	product Product
	worked  bool
	// artifact is the final one, once the job has succeeded.
	artifact *artifact
}

// A recipe says how to compile and link a workload's sources.
type recipe struct {
	// project holds the workload's own flags, which come first so that they lose.
	project, projectCXX, libs []string
	// plain holds the flag set's flags, without anything of its stages.
	plain []string
	// flags go to both steps.
	flags, compile, link []string
	linker               linker
	// pad holds any object of padding, which comes first in each link.
	pad []string
	// profile, unless nil, is used in compiling.
	profile profile
	// annotated marks the final build of such a job.
	annotated bool
}

// with returns a copy that has further flags for both steps.
func (r recipe) with(flags ...string) recipe {
	r.flags = slices.Concat(r.flags, flags)
	return r
}

func (j *job) do(ctx context.Context) error {
	r, err := j.gather(ctx)
	if err != nil {
		return err
	}
	start := time.Now()
	release, err := j.claimFolder(ctx)
	j.waited.addSince(start)
	if err != nil {
		return err
	}
	defer release()
	active := j.stages
	if j.cell.FlagSet.Control {
		active = j.controlStages()
	}
	if j.annotated {
		active = slices.DeleteFunc(slices.Clone(active), func(s *namedStage) bool { return s.name == "strip" })
	}
	a, err := j.runStages(ctx, active, r)
	if stopped, ok := errors.AsType[*trainee](err); ok {
		// Only the stages that merely add flags are complete.
		a, err, j.product.Stages = stopped.artifact, nil, nil
		active = slices.DeleteFunc(slices.Clone(active), func(s *namedStage) bool { return !onlyFlags(s.stage) })
	}
	if err != nil || j.dry {
		return err
	}
	for _, s := range active {
		evidence, err := s.prove(ctx, j, a)
		if err != nil {
			return j.stageFailed(s, err)
		}
		j.product.Stages = append(
			j.product.Stages,
			results.Stage{Name: s.name, Applied: true, Evidence: evidence, Added: s.added},
		)
	}
	j.product.Program, j.product.LinkTime, j.product.Remarks = j.program(a), a.linkTime, a.remarks
	j.artifact = a
	j.product.Info, err = a.describe()
	return err
}

// gather finds the cell's tools and stages, and what all its builds need.
func (j *job) gather(ctx context.Context) (r recipe, err error) {
	if j.tc, err = j.Toolchain(ctx, j.cell.Compiler); err != nil {
		return r, err
	}
	w, set := j.cell.Workload, j.cell.FlagSet
	var flags []string
	if set.Project {
		// The workload's own stages need their evidence too.
		flags = slices.DeleteFunc(
			slices.Concat(w.CFlags, w.CXXFlags, w.Libs),
			func(flag string) bool { return speller(flag) == nil },
		)
	}
	if j.stages, flags, err = stagesOf(slices.Concat(flags, j.tc.Flags, set.Flags), set.Stages); err != nil {
		return r, err
	}
	// Cells that would make the same objects share a folder, and take turns.
	origin := slices.Concat([]string{w.Dir, w.Build.String(), w.Binary, j.tc.Name}, w.Sources, flags)
	j.out = filepath.Join(".optbench", string(cache.NewKey(origin...)[:10]))
	if j.isProject() && j.Store != nil {
		j.out = filepath.Join(j.Store.TreeDir(filepath.Base(j.out)), "out")
	}
	if j.isPrebuilt() && len(flags) > 0 {
		return r, skip("%s has no source, so %s cannot apply; use the flag set project", w.Binary, cmdline.Join(flags))
	}
	r = j.baseRecipe(flags)
	for _, j.current = range j.stages {
		switch s := j.current; {
		case s.only != "" && s.only != j.tc.Family:
			err = skip("only %s has this stage", s.only)
		case j.isPrebuilt() && !s.prebuilt:
			err = skip("%s has no source to build again", w.Binary)
		default:
			err = s.require(ctx, j, &r)
		}
		if err != nil {
			return r, j.stageFailed(j.current, err)
		}
	}
	return r, nil
}

func (j *job) isProject() bool  { return !j.cell.Workload.Build.IsZero() }
func (j *job) isPrebuilt() bool { return j.cell.Workload.Binary != "" && !j.isProject() }

// claimFolder waits for j.out, and empties it.
func (j *job) claimFolder(ctx context.Context) (release func(), err error) {
	if j.dry {
		return func() {}, nil
	}
	if j.isProject() {
		release, err = cache.ClaimTree(ctx, filepath.Dir(j.out))
	} else {
		release, err = j.lock(j.tree.Path(j.out)), os.RemoveAll(j.tree.Path(j.out))
	}
	if err == nil {
		err = os.MkdirAll(j.tree.Path(j.tmp()), 0o777)
	}
	if err != nil && release != nil {
		release()
	}
	return release, err
}

// controlStages leaves out the stages that added flags, and those built on them.
func (j *job) controlStages() []*namedStage {
	left := map[string]bool{}
	for _, s := range j.stages {
		left[s.name] = s.added != nil
	}
	return slices.DeleteFunc(slices.Clone(j.stages), func(s *namedStage) bool {
		return left[s.name] || slices.ContainsFunc(s.implies, func(name string) bool { return left[name] })
	})
}

func onlyFlags(s stage) bool {
	_, feeds := s.(feedbackStage)
	_, rewrites := s.(rewriteStage)
	return !feeds && !rewrites
}

func (j *job) runStages(ctx context.Context, stages []*namedStage, r recipe) (*artifact, error) {
	for _, j.current = range stages {
		if feedback, ok := j.current.stage.(feedbackStage); ok {
			if j.stage(trainingStage) != nil && j.current == lastToTrain(stages) {
				// Its training build is the final one.
				if err := j.addPad(ctx, &r); err != nil {
					return nil, err
				}
			}
			if err := feedback.feed(ctx, j, &r); err != nil {
				return nil, j.stageFailed(j.current, err)
			}
		}
	}
	if err := j.addPad(ctx, &r); err != nil {
		return nil, err
	}
	a, err := j.make(ctx, r)
	if err == nil && j.annotated {
		a, err = j.annotate(ctx, r, a)
	}
	if err != nil {
		return nil, err
	}
	for _, j.current = range stages {
		if rewriter, ok := j.current.stage.(rewriteStage); ok {
			if err := rewriter.rewrite(ctx, j, a); err != nil {
				return nil, j.stageFailed(j.current, err)
			}
		}
	}
	return a, nil
}

func (j *job) stageFailed(s *namedStage, err error) error {
	j.product.Stages = append(j.product.Stages, results.Stage{Name: s.name, Evidence: err.Error(), Added: s.added})
	return fmt.Errorf("%s: %w", s.name, err)
}

func (j *job) baseRecipe(flags []string) recipe {
	w := j.cell.Workload
	r := recipe{flags: flags, plain: flags}
	var dropped []string
	own := func(list []string) []string {
		kept, lost := overridden(list, flags, j.cell.FlagSet.Project)
		dropped = append(dropped, lost...)
		if j.cell.FlagSet.Project {
			return slices.DeleteFunc(kept, func(flag string) bool { return speller(flag) != nil })
		}
		return kept
	}
	r.project, r.projectCXX, r.libs = own(w.CFlags), own(w.CXXFlags), own(w.Libs)
	if len(dropped) > 0 {
		j.note("the flag set replaces the workload's own " + cmdline.Join(slices.Compact(dropped)))
	}
	all := slices.Concat(r.project, r.projectCXX, r.flags, r.libs)
	if j.tc.Family == Clang {
		// Both steps get the same flags, and -Werror must not mind.
		r.flags = slices.Concat(flags, []string{"-Qunused-arguments"})
		r.plain = r.flags
		if j.tc.Linker != "" && !hasPrefix(all, "-fuse-ld=", "--ld-path=") {
			r.linker = linker{name: lld, flags: []string{"-fuse-ld=lld", "--ld-path=" + j.tc.Linker}}
		}
	}
	if hasPrefix(all, "-g") && !j.isProject() {
		r = r.with(j.debugPrefixMap())
	}
	return r
}

// overridden separates the workload's own flags that the flag set decides.
// Appending -O2 would leave its -flto on, and the baseline secretly LTO.
func overridden(own, set []string, asShipped bool) (kept, dropped []string) {
	for i, flag := range own {
		passedOn := i > 0 && (strings.HasPrefix(own[i-1], "-X") || own[i-1] == "-mllvm")
		level := strings.HasPrefix(flag, "-O") && hasPrefix(set, "-O")
		stage := !asShipped && hasPrefix(
			[]string{flag},
			"-flto",
			"-fno-lto",
			"-fprofile-use",
			"-fprofile-generate",
			"-fprofile-instr-",
			"-fprofile-sample-use",
			"-fauto-profile",
			"-fcs-profile-generate",
			"--coverage",
			"-fprofile-arcs",
			"-ftest-coverage",
			"-fbranch-probabilities",
			"-fcoverage-mapping",
			"-fno-fat-lto-objects",
			"-fwhole-program-vtables",
		)
		if !passedOn && (level || stage) {
			dropped = append(dropped, flag)
		} else {
			kept = append(kept, flag)
		}
	}
	return kept, dropped
}

// hasPrefix reports whether any flag starts with any of the prefixes.
func hasPrefix(flags []string, prefixes ...string) bool {
	return slices.ContainsFunc(flags, func(flag string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(flag, prefix) })
	})
}

// debugPrefixMap makes debug information name the user's files, not our copy.
func (j *job) debugPrefixMap() string { return "-fdebug-prefix-map=" + j.tree.Root + "=" }

func (j *job) tmp() string { return filepath.Join(j.out, "tmp") }

func (j *job) env() []string {
	return workload.WithEnv(environment(), "TMPDIR="+j.tree.Path(j.tmp()), "PWD="+j.tree.Dir)
}

func (j *job) tool(ctx context.Context, name string) (string, error) {
	return j.tools.get(
		[2]string{j.tc.Name + "\x00" + j.tc.Driver, name},
		func() (string, error) { return j.tc.Tool(ctx, name) },
	)
}

func (j *job) note(text string) {
	if !slices.Contains(j.product.Notes, text) {
		j.product.Notes = append(j.product.Notes, text)
	}
}
