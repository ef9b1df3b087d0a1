package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// stepTimeout ends a build tool that hangs.
const stepTimeout = 4 * time.Hour

// A job builds one cell.
type job struct {
	*Builder
	cell matrix.Cell
	tc   *Toolchain
	tree *workload.Tree
	// out is where products go, relative to the tree. It is the same in every
	// build and run of the cell, because GCC derives a static function's
	// profile ID from the object's path.
	out string
	// A dry job lists its commands and runs none. Its artifacts are only names.
	dry bool

	mu      sync.Mutex
	product Product
	worked  bool
}

// A recipe says how to compile and link a workload's sources.
type recipe struct {
	// project holds the workload's own flags, which come first so that they lose.
	project, projectCXX []string
	// flags go to both steps.
	flags, compile, link []string
	// profile, unless nil, is used in compiling.
	profile profile
}

// with returns a copy that has further flags for both steps.
func (r recipe) with(flags ...string) recipe {
	r.flags = slices.Concat(r.flags, flags)
	return r
}

// An artifact is a linked program.
type artifact struct {
	binary  string
	objects []object
	// linkPlan is what the driver said it would run to link, and linkTrace the
	// files that the linker then read.
	linkPlan, linkTrace string
}

func (j *job) do(ctx context.Context) (err error) {
	if j.tc, err = j.Toolchain(ctx, j.cell.Compiler); err != nil {
		return err
	}
	set := j.cell.FlagSet
	stages, flags, err := stagesOf(slices.Concat(j.tc.Flags, set.Flags), set.Stages)
	if err != nil {
		return err
	}
	r := j.baseRecipe(flags)
	// Cells that would make the same objects share a folder, and take turns.
	name := cache.NewKey(slices.Concat([]string{j.cell.Workload.Name, j.tc.Name}, flags)...)
	j.out = filepath.Join(".optbench", string(name[:10]))
	if !j.dry {
		defer j.lock(j.tree.Path(j.out))()
		if err := errors.Join(os.RemoveAll(j.tree.Path(j.out)), os.MkdirAll(j.tree.Path(j.tmp()), 0o777)); err != nil {
			return err
		}
	}
	a, err := j.runStages(ctx, stages, r)
	if err != nil || j.dry {
		return err
	}
	for _, s := range stages {
		evidence, err := s.prove(ctx, j, a)
		if err != nil {
			return j.stageFailed(s, err)
		}
		j.product.Stages = append(j.product.Stages, results.Stage{Name: s.name, Applied: true, Evidence: evidence})
	}
	j.product.Program = j.program(a)
	j.product.Info, err = elfinfo.Read(a.binary)
	return err
}

func (j *job) runStages(ctx context.Context, stages []namedStage, r recipe) (*artifact, error) {
	for _, s := range stages {
		if s.only != "" && s.only != j.tc.Family {
			return nil, j.stageFailed(s, skip("only %s has this stage", s.only))
		}
		if err := s.require(ctx, j, &r); err != nil {
			return nil, j.stageFailed(s, err)
		}
	}
	for _, s := range stages {
		if feedback, ok := s.stage.(feedbackStage); ok {
			if err := feedback.feed(ctx, j, &r); err != nil {
				return nil, j.stageFailed(s, err)
			}
		}
	}
	a, err := j.make(ctx, r)
	if err != nil {
		return nil, err
	}
	for _, s := range stages {
		if rewriter, ok := s.stage.(rewriteStage); ok {
			if err := rewriter.rewrite(ctx, j, a); err != nil {
				return nil, j.stageFailed(s, err)
			}
		}
	}
	return a, nil
}

func (j *job) stageFailed(s namedStage, err error) error {
	j.product.Stages = append(j.product.Stages, results.Stage{Name: s.name, Evidence: err.Error()})
	return fmt.Errorf("%s: %w", s.name, err)
}

func (j *job) baseRecipe(flags []string) recipe {
	w := j.cell.Workload
	r := recipe{flags: flags}
	var dropped []string
	own := func(list []string) []string {
		kept, lost := overridden(list, flags, j.cell.FlagSet.Project)
		dropped = append(dropped, lost...)
		return kept
	}
	r.project, r.projectCXX, r.link = own(w.CFlags), own(w.CXXFlags), own(w.Libs)
	if len(dropped) > 0 {
		j.note("the flag set replaces the workload's own " + cmdline.Join(slices.Compact(dropped)))
	}
	all := slices.Concat(r.project, r.projectCXX, r.flags, r.link)
	if j.tc.Family == Clang {
		// Both steps get the same flags, and -Werror must not mind.
		r.flags = append(r.flags, "-Qunused-arguments")
		if j.tc.Linker != "" && !hasPrefix(all, "-fuse-ld=", "--ld-path=") {
			r.link = append(r.link, "-fuse-ld=lld", "--ld-path="+j.tc.Linker)
		}
	}
	if hasPrefix(all, "-g") {
		// Debug information should name the user's files, not our copy.
		r.flags = append(r.flags, "-fdebug-prefix-map="+j.tree.Root+"=")
	}
	return r
}

// overridden separates the workload's own flags that the flag set decides.
// Appending -O2 would leave its -flto on, and the baseline secretly LTO.
func overridden(own, set []string, asShipped bool) (kept, dropped []string) {
	for i, flag := range own {
		passedOn := i > 0 && (strings.HasPrefix(own[i-1], "-X") || own[i-1] == "-mllvm")
		level := strings.HasPrefix(flag, "-O") && hasPrefix(set, "-O")
		stage := !asShipped && hasPrefix([]string{flag}, "-flto", "-fno-lto", "-fprofile-use", "-fprofile-generate",
			"-fprofile-instr-", "-fprofile-sample-use", "-fauto-profile", "-fcs-profile-generate")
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

func (j *job) program(a *artifact) workload.Program {
	return workload.Program{Path: a.binary, Emulator: j.tc.Exec}
}

func (j *job) tmp() string { return filepath.Join(j.out, "tmp") }

func (j *job) env() []string {
	return workload.WithEnv(environment(), "TMPDIR="+j.tree.Path(j.tmp()), "PWD="+j.tree.Dir)
}

func (j *job) tool(ctx context.Context, name string) (string, error) {
	return j.tools.get([2]string{j.tc.Name, name}, func() (string, error) { return j.tc.Tool(ctx, name) })
}

func (j *job) note(text string) {
	if !slices.Contains(j.product.Notes, text) {
		j.product.Notes = append(j.product.Notes, text)
	}
}

// list records a command of the build.
func (j *job) list(args ...string) {
	j.product.Commands = append(j.product.Commands, strings.ReplaceAll(cmdline.Join(args), j.tree.Root, "$COPY"))
}

// account adds a step's cost. It is fresh unless it came from the cache.
func (j *job) account(cost time.Duration, fresh bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.product.Cost += cost
	j.worked = j.worked || fresh
}

// run executes a build tool in the tree, and gives its time and all it printed.
func (j *job) run(ctx context.Context, args ...string) (time.Duration, string, error) {
	log, err := os.CreateTemp(j.tree.Path(j.tmp()), "log")
	if err != nil {
		return 0, "", err
	}
	defer func() { _ = os.Remove(log.Name()) }()
	if err := log.Close(); err != nil {
		return 0, "", err
	}
	l, release := j.borrow()
	defer release()
	spec := launch.Spec{Args: args, Env: j.env(), Dir: j.tree.Dir, Stdout: log.Name(), Stderr: log.Name(), Timeout: stepTimeout}
	result, err := l.Run(ctx, spec)
	if err != nil {
		return 0, "", err
	}
	if err := workload.Outcome(spec, result); err != nil {
		f := workload.AsFailure(err)
		f.Log = j.tree.Portable(f.Log)
		f.Reason = cmp.Or(firstError(f.Log), filepath.Base(args[0])+": "+f.Reason)
		return 0, "", &f
	}
	text, err := os.ReadFile(log.Name())
	return result.Wall, string(text), err
}

// place makes a file appear at a path of the tree.
func (j *job) place(file, at string) error {
	at = j.tree.Path(at)
	if err := errors.Join(os.RemoveAll(at), os.MkdirAll(filepath.Dir(at), 0o777)); err != nil {
		return err
	}
	return workload.CopyFile(file, at)
}
