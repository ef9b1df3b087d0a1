package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/matrix"
)

// A Program is one build of a workload.
type Program struct {
	Path string
	// Emulator runs it, unless empty.
	Emulator []string
}

// A Sandbox is a fresh copy of a workload's folder, where every variant runs
// under the same path and environment.
type Sandbox struct {
	w        *matrix.Workload
	launcher *launch.Launcher
	dir      string
	tree     *Tree
	bin      string
	env      []string
	// products are the output files that only the program creates.
	products []string
	ready    time.Time
}

// NewSandbox copies tree to a new folder in parent, and runs w's setup there
// with p as $BIN.
func NewSandbox(ctx context.Context, parent string, tree *Tree, w *matrix.Workload, l *launch.Launcher, p Program) (*Sandbox, error) {
	dir, err := os.MkdirTemp(parent, "run")
	if err != nil {
		return nil, err
	}
	s := &Sandbox{w: w, launcher: l, dir: dir}
	if err := s.fill(ctx, tree, p); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Sandbox) fill(ctx context.Context, tree *Tree, p Program) (err error) {
	if s.tree, err = tree.Copy(ctx, filepath.Join(s.dir, "files")); err != nil {
		return err
	}
	// The program lies beside the folder, so that it is not among its own
	// inputs, and amid links to the folder's files, so that $ORIGIN finds them.
	s.bin = filepath.Join(filepath.Dir(s.tree.Dir), ".optbench-bin", "program")
	if err := errors.Join(os.Mkdir(filepath.Dir(s.bin), 0o777), linkEntries(s.tree.Dir, filepath.Dir(s.bin))); err != nil {
		return err
	}
	// Instrumented programs write their profiles here unless told otherwise.
	s.env, err = Environment(s.w, "BIN="+s.bin, "PWD="+s.tree.Dir, "BUILD="+s.tree.Dir,
		"GCOV_PREFIX="+s.path("discard"), "LLVM_PROFILE_FILE="+s.path("discard/%m"))
	if err != nil {
		return err
	}
	if err := s.install(p); err != nil {
		return err
	}
	if err := s.hooks(ctx, "setup", s.w.Setup, p); err != nil {
		return err
	}
	for _, name := range s.w.Output.Files {
		if _, err := os.Lstat(s.tree.Path(name)); err != nil {
			s.products = append(s.products, s.tree.Path(name))
		}
	}
	s.ready = time.Now()
	return nil
}

// Environment is ours, then extra, then the workload's.
func Environment(w *matrix.Workload, extra ...string) ([]string, error) {
	env := WithEnv(os.Environ(), extra...)
	for _, setting := range w.Env {
		expanded, err := cmdline.Interpolate(setting, env)
		if err != nil {
			return nil, fmt.Errorf("env: %w", err)
		}
		env = WithEnv(env, expanded)
	}
	return env, nil
}

// WithEnv returns a copy of env in which each NAME=VALUE replaces that name.
func WithEnv(env []string, settings ...string) []string {
	env = slices.Clone(env)
	for _, setting := range settings {
		name, _, _ := strings.Cut(setting, "=")
		env = append(slices.DeleteFunc(env, func(old string) bool { return strings.HasPrefix(old, name+"=") }), setting)
	}
	return env
}

// Close deletes the sandbox.
func (s *Sandbox) Close() { _ = cache.RemoveAll(s.dir) }

func (s *Sandbox) path(name string) string { return filepath.Join(s.dir, name) }

// Larger programs are linked into place rather than copied.
const maxCopiedProgram = 32 << 20

// install puts p at $BIN. Each execution gets a new copy, because where a file
// lies in physical memory makes a small but steady difference to its speed.
func (s *Sandbox) install(p Program) error {
	if err := os.Remove(s.bin); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if info, err := os.Stat(p.Path); err == nil && info.Size() > maxCopiedProgram {
		return os.Link(p.Path, s.bin)
	}
	// A child forked meanwhile would hold the file open, and exec would refuse it.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return CopyFile(p.Path, s.bin)
}

// Options adjust one execution.
type Options struct {
	// Env holds further variables, which hooks do not see.
	Env    []string
	CPUs   []int
	Events []launch.Event
	// Inspect watches the execution in ways that disturb its timing: it takes a
	// census of threads, and checks that the command does use the program.
	Inspect bool
	// Timeout replaces the workload's, unless 0.
	Timeout time.Duration
}

// Execute runs the workload's prepare commands, then command with p as $BIN.
// The result is the command's alone. If it fails, so does Execute.
func (s *Sandbox) Execute(ctx context.Context, p Program, command cmdline.Command, o Options) (launch.Result, error) {
	if err := s.prepare(ctx, p); err != nil {
		return launch.Result{}, err
	}
	spec, err := s.spec(command, p, o.Env, s.w.Stdin)
	if err != nil {
		return launch.Result{}, err
	}
	spec.Stdout, spec.Stderr = s.path("stdout"), s.path("stderr")
	spec.CPUs, spec.Events, spec.Census = o.CPUs, o.Events, o.Inspect
	spec.Timeout = cmp.Or(o.Timeout, spec.Timeout)
	used := func() bool { return true }
	if o.Inspect && spec.Args[0] != s.bin {
		used = watchOpens(s.bin)
	}
	result, err := s.run(ctx, spec)
	if !used() && err == nil {
		err = fmt.Errorf("`%s` never ran the program that was built; call it as $BIN", command)
	}
	return result, err
}

func (s *Sandbox) prepare(ctx context.Context, p Program) error {
	// What an earlier variant wrote must not pass for this one's output.
	for _, path := range s.products {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	if err := s.install(p); err != nil {
		return err
	}
	return s.hooks(ctx, "prepare", s.w.Prepare, p)
}

func (s *Sandbox) hooks(ctx context.Context, kind string, commands []cmdline.Command, p Program, env ...string) error {
	for _, command := range commands {
		spec, err := s.spec(command, p, env, "")
		if err == nil {
			_, err = s.run(ctx, spec)
		}
		if err != nil {
			return fmt.Errorf("%s `%s`: %w", kind, command, err)
		}
	}
	return nil
}

func (s *Sandbox) spec(command cmdline.Command, p Program, extra []string, stdin string) (launch.Spec, error) {
	env := WithEnv(s.env, extra...)
	call, err := command.Expand(s.tree.Dir, env, p.Emulator)
	if err != nil {
		return launch.Spec{}, err
	}
	if stdin = cmp.Or(call.Stdin, stdin); stdin != "" {
		stdin = s.tree.Path(stdin)
	}
	return launch.Spec{
		Args: call.Args, Env: WithEnv(env, call.Env...), Dir: s.tree.Dir,
		Stdin: stdin, Stdout: s.path("log"), Stderr: s.path("log"), Timeout: s.w.Measure.Timeout,
	}, nil
}

func (s *Sandbox) run(ctx context.Context, spec launch.Spec) (launch.Result, error) {
	result, err := s.launcher.Run(ctx, spec)
	if err != nil {
		return result, errors.New(s.tree.Portable(err.Error()))
	}
	return result, Outcome(spec, result)
}

// Altered names a file of the workload that has changed since setup, or "".
func (s *Sandbox) Altered() string {
	for _, e := range s.tree.entries {
		if info, err := os.Lstat(s.tree.Path(e.path)); e.mode.IsRegular() && (err != nil || info.ModTime().After(s.ready)) {
			return e.path
		}
	}
	return ""
}

// watchOpens returns a function that says whether path has been opened or
// executed since, and ends the watch. It says yes if it could not watch.
func watchOpens(path string) func() bool {
	fd, err := syscall.InotifyInit1(syscall.IN_NONBLOCK | syscall.IN_CLOEXEC)
	if err == nil {
		_, err = syscall.InotifyAddWatch(fd, path, syscall.IN_OPEN)
	}
	return func() bool {
		n, _ := syscall.Read(fd, make([]byte, 256))
		_ = syscall.Close(fd)
		return err != nil || n > 0
	}
}
