//go:build linux

package step

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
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
	// Cached performs the steps whose products the cache lacks.
	Cached Mode = iota
	// Afresh performs them all.
	Afresh
	// Planning only lists them.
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
	Out  string
	mode Mode
	// checkout is the user's folder that no step may change, or empty.
	checkout string

	mu     sync.Mutex
	ledger Ledger
}

// A Ledger says what has happened in a folder.
type Ledger struct {
	Steps []Step
	Notes []string
	// Cost is what the steps took when they ran, in this run or an earlier one.
	Cost Cost
	// Worked says that some product did not come from the cache.
	Worked bool
	// Waited is the time spent waiting for job slots and for the folder.
	Waited   time.Duration
	Evidence Evidence
}

// NewFolder returns a folder, to be claimed before its first step.
func NewFolder(p *Pool, w *matrix.Workload, tree *workload.Tree, out string, mode Mode) *Folder {
	return &Folder{Pool: p, Workload: w, Tree: tree, Out: out, mode: mode, checkout: checkoutOf(w.Dir)}
}

// Ledger gives what has happened so far.
func (f *Folder) Ledger() Ledger {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.ledger
}

func (f *Folder) update(change func(*Ledger)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change(&f.ledger)
}

// Do lists a step and, unless the folder is only planning, performs it. All that
// runs a tool, writes a file or reads a product belongs inside perform.
func (f *Folder) Do(s Step, perform func() error) error {
	return f.DoAll([]Step{s}, perform)
}

// DoAll is do for steps that are performed, or found in the cache, together.
func (f *Folder) DoAll(steps []Step, perform func() error) error {
	f.update(func(l *Ledger) { l.Steps = append(l.Steps, steps...) })
	if f.mode == Planning {
		return nil
	}
	return perform()
}

// errPlanning is the error of work that a caller left outside its step.
var errPlanning = errors.New("a plan cannot run a tool or write a file")

// Trial makes an attempt whose steps and cost are no part of the build.
func (f *Folder) Trial(attempt func() error) error {
	before := f.Ledger()
	err := attempt()
	f.update(func(l *Ledger) { l.Steps, l.Cost = before.Steps, before.Cost })
	return err
}

// Account adds a step's cost. It is fresh unless it came from the cache.
func (f *Folder) Account(cost Cost, fresh bool) {
	f.update(func(l *Ledger) {
		l.Cost = l.Cost.Plus(cost)
		l.Worked = l.Worked || fresh
	})
}

// Note adds a remark for the report, once.
func (f *Folder) Note(text string) {
	f.update(func(l *Ledger) {
		if !slices.Contains(l.Notes, text) {
			l.Notes = append(l.Notes, text)
		}
	})
}

func (f *Folder) waitedSince(start time.Time) {
	f.update(func(l *Ledger) { l.Waited += time.Since(start) })
}

// Claim waits until no other build uses the folder, and empties it.
func (f *Folder) Claim(ctx context.Context) (release func(), err error) {
	if f.mode == Planning {
		return func() {}, nil
	}
	defer f.waitedSince(time.Now())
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

// EnvIn is that of tools that run in a copy of the workload's folder. It has the
// flag set's variables, and those that name the original folder lead to the copy.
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

// Run executes a build tool in the tree, and gives its cost and all it printed.
func (f *Folder) Run(ctx context.Context, args ...string) (Cost, string, error) {
	return f.RunTool(ctx, Tool{Args: args})
}

// A Tool is a command of a build.
type Tool struct {
	Args []string
	// Dir and Env are by default the tree's.
	Dir string
	Env []string
	// Observer, unless nil, traces it.
	Observer *trace.Observer
}

// RunTool is [Folder.Run] for a tool that needs more.
func (f *Folder) RunTool(ctx context.Context, t Tool) (Cost, string, error) {
	if f.mode == Planning {
		return Cost{}, "", errPlanning
	}
	log := f.Path(filepath.Join(f.Tmp(), rand.Text()+".log"))
	defer func() { _ = os.Remove(log) }()
	start := time.Now()
	l, release := f.Pool.Borrow()
	f.waitedSince(start)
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
		return Cost{}, "", f.failureOf(t, err)
	}
	text, err := os.ReadFile(log)
	return Cost{result.Wall, result.PeakRSS}, string(text), err
}

// failureOf gives the likeliest reason why a tool failed.
func (f *Folder) failureOf(t Tool, outcome error) error {
	failure := workload.AsFailure(outcome)
	failure.Log = f.Tree.Portable(failure.Log)
	failure.Reason = filepath.Base(t.Args[0]) + ": " + failure.Reason
	if failure.Status == results.Timeout {
		failure.Reason += "; raise build-timeout if it needs longer"
		return &failure
	}
	failure.Reason = cmp.Or(toolchain.FirstError(failure.Log), failure.Reason)
	f.explainRefusal(t.Observer, &failure)
	// The caller of a command that runs elsewhere knows better what that ran in turn.
	if t.Dir == "" {
		failure.ShowCommand("optbench ran:", t.Args)
		failure.Log = f.Tree.Portable(failure.Log)
	}
	return &failure
}

// Place makes a file appear at a path of the tree.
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
