//go:build linux

package step

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/bench/trace"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// A Mode says what a folder does with its steps.
type Mode int

// The modes.
const (
	// Cached performs the steps whose products are not in the cache.
	Cached Mode = iota
	// Afresh performs every step, so that the build can be timed.
	Afresh
	// Planning lists the steps and performs none.
	Planning
)

// A Folder is where the steps of one cell happen. It is safe for concurrent use.
type Folder struct {
	Pool     *Pool
	Workload *matrix.Workload
	// Tree is the snapshot of the workload's folder, in which tools run.
	Tree *workload.Tree
	// Out is where products go: relative to the tree, or absolute for a project.
	// It is the same in every build and run of the cell, because compilers
	// derive a static function's profile ID from its paths.
	Out     string
	Ledger  *Ledger
	Tracing Tracing

	mode Mode
}

// NewFolder returns a folder. Call [Folder.Claim] before its first step.
func NewFolder(p *Pool, w *matrix.Workload, tree *workload.Tree, out string, mode Mode) *Folder {
	tracing := Tracing{
		store: p.Store, tree: tree, revision: w.Revision, checkout: checkoutOf(w.Dir), isOff: mode == Afresh,
	}
	return &Folder{Pool: p, Workload: w, Tree: tree, Out: out, Ledger: new(Ledger), Tracing: tracing, mode: mode}
}

// IsTimed reports whether the steps are run to learn their cost, so that no tool may reuse earlier work.
func (f *Folder) IsTimed() bool { return f.mode == Afresh }

// Do lists a step and, unless the folder is only planning, performs it. All that
// runs a tool, writes a file or reads a product belongs inside perform.
func (f *Folder) Do(s Step, perform func() error) error {
	return f.DoAll([]Step{s}, perform)
}

// DoAll is [Folder.Do] for steps that are performed, or found in the cache, together.
func (f *Folder) DoAll(steps []Step, perform func() error) error {
	f.Ledger.addSteps(steps)
	if f.mode == Planning {
		return nil
	}
	return perform()
}

// errPlanning is returned when a caller does work outside [Folder.Do] during a dry run.
var errPlanning = errors.New("a plan cannot run a tool or write a file")

// Claim waits until no other build uses the folder, and empties it.
func (f *Folder) Claim(ctx context.Context) (release func(), err error) {
	if f.mode == Planning {
		return func() {}, nil
	}
	defer f.Ledger.addWaitSince(time.Now())
	if filepath.IsAbs(f.Out) {
		if release, err = cache.ClaimTree(ctx, filepath.Dir(f.Out)); err != nil {
			return nil, err
		}
	} else {
		release = f.Pool.Lock(f.Path(f.Out))
		err = os.RemoveAll(f.Path(f.Out))
	}
	if err == nil {
		err = os.MkdirAll(f.Path(f.Tmp()), 0o777)
	}
	if err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// Path resolves a path that is relative to the tree.
func (f *Folder) Path(path string) string { return f.Tree.Path(path) }

// Tmp is the folder for temporary files.
func (f *Folder) Tmp() string { return filepath.Join(f.Out, "tmp") }

// Env is the environment of tools that run in the tree.
func (f *Folder) Env() []string { return f.EnvIn(f.Tree.Dir) }

// EnvIn returns the environment of tools that run in dir, a copy of the workload's folder. It includes the flag
// set's variables. Any variable that names the original folder is changed to name the copy.
func (f *Folder) EnvIn(dir string) []string {
	env := workload.WithEnv(toolchain.Environment(), f.Workload.Variables.ForTools()...)
	env = workload.Redirect(f.Workload.Dir, dir).All(env)
	return workload.WithEnv(env, "TMPDIR="+f.Path(f.Tmp()), "PWD="+dir)
}

// Write creates a file at a path of the tree.
func (f *Folder) Write(path, text string) error {
	if f.mode == Planning {
		return errPlanning
	}
	return os.WriteFile(f.Path(path), []byte(text), 0o666)
}

// Run executes a build tool in the tree, and returns its cost and all it printed.
func (f *Folder) Run(ctx context.Context, args ...string) (Cost, string, error) {
	return f.RunTool(ctx, Tool{Args: args})
}

// A Tool is a command of a build.
type Tool struct {
	Args []string
	// Dir defaults to the tree's folder, and Env to [Folder.Env].
	Dir string
	Env []string
	// Observer, unless nil, traces the command.
	Observer *trace.Observer
}

// RunTool is [Folder.Run] for a tool with its own folder, environment or observer.
func (f *Folder) RunTool(ctx context.Context, t Tool) (Cost, string, error) {
	if f.mode == Planning {
		return Cost{}, "", errPlanning
	}
	log := f.Path(filepath.Join(f.Tmp(), rand.Text()+".log"))
	defer func() { _ = os.Remove(log) }()
	start := time.Now()
	l, release := f.Pool.Borrow()
	f.Ledger.addWaitSince(start)
	defer release()
	if t.Env == nil {
		t.Env = f.Env()
	}
	spec := launch.Spec{
		Args: t.Args, Env: t.Env, Dir: cmp.Or(t.Dir, f.Tree.Dir),
		Stdout: log, Stderr: log, Timeout: f.Workload.Measure.BuildTimeout,
	}
	result, err := l.RunObserved(ctx, spec, t.Observer)
	if t.Observer != nil {
		err = cmp.Or(t.Observer.Err(), err)
	}
	if err != nil {
		return Cost{}, "", err
	}
	if err := workload.Outcome(spec, result); err != nil {
		return Cost{}, "", describeFailure(f, t, err)
	}
	text, err := os.ReadFile(log)
	return Cost{result.Wall, result.PeakRSS}, string(text), err
}

// describeFailure returns the failure of a tool, with its likeliest reason.
func describeFailure(f *Folder, t Tool, outcome error) error {
	failure := workload.AsFailure(outcome)
	failure.Log = f.Tree.Portable(failure.Log)
	failure.Reason = filepath.Base(t.Args[0]) + ": " + failure.Reason
	if failure.Status == results.Timeout {
		failure.Reason += "; raise build-timeout if it needs longer"
		return &failure
	}
	failure.Reason = cmp.Or(toolchain.FirstError(failure.Log), failure.Reason)
	f.Tracing.explainRefusal(t.Observer, &failure)
	// A tool with its own folder is a project's build command. Its caller shows the compiler command that failed.
	if t.Dir == "" {
		failure.ShowCommand("optbench ran:", t.Args)
		failure.Log = f.Tree.Portable(failure.Log)
	}
	return &failure
}

// Place copies a file to a path of the tree.
func (f *Folder) Place(file, at string) error {
	if f.mode == Planning {
		return errPlanning
	}
	at = f.Path(at)
	if err := errors.Join(os.RemoveAll(at), os.MkdirAll(filepath.Dir(at), 0o777)); err != nil {
		return err
	}
	return workload.CopyFile(f.Path(file), at)
}

// IsFile reports whether a path of the tree leads to a regular file.
func (f *Folder) IsFile(name string) bool {
	info, err := os.Stat(f.Path(name))
	return err == nil && info.Mode().IsRegular()
}
