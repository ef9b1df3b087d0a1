//go:build linux

package workload

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/matrix"
)

// A Sandbox is a fresh copy of a workload's folder, where every variant runs
// under the same path and environment.
type Sandbox struct {
	w        *matrix.Workload
	launcher *launch.Launcher
	dir      string
	// tree is nil for a sandbox in place.
	tree  *Tree
	files *Copy
	setting
	// products are the files that hold an answer, by path in the tree.
	products []string
	ready    time.Time
	// installed holds the files of the last program, and homes the links made for all.
	installed map[string]File
	homes     []string
	// displaced names all that any program has installed, itself included.
	displaced map[string]bool
	// serverLauncher runs a server while launcher runs its load.
	serverLauncher launch.Launcher
	watch          watch
	// hookCPUs is where untimed commands run, or nil for anywhere.
	hookCPUs []int
}

// NewSandbox copies tree to a new folder in parent, and runs w's setup there
// with p as $BIN.
func NewSandbox(
	ctx context.Context,
	parent string,
	tree *Tree,
	w *matrix.Workload,
	l *launch.Launcher,
	p Program,
) (*Sandbox, error) {
	// Two revisions have a sandbox each, and their paths must be of one length.
	dir := filepath.Join(parent, "run"+strings.ToLower(rand.Text()[:10]))
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	s := &Sandbox{w: w, launcher: l, dir: dir, tree: tree, products: slices.Clone(w.Output.Files)}
	if p.Trains || w.Comparison != nil || tree.entries.hasBulk() {
		s.watch.start()
	}
	if err := s.Reset(ctx, p); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// InPlace gives a sandbox that is the workload's own folder, for commands that
// have no program of ours. It keeps their output in a new folder in parent.
func InPlace(parent string, w *matrix.Workload, l *launch.Launcher) (*Sandbox, error) {
	dir, err := os.MkdirTemp(parent, "run")
	inherited := setting{hookEnv: os.Environ(), programEnv: os.Environ()}
	return &Sandbox{w: w, launcher: l, dir: dir, files: &Copy{Dir: w.Dir}, setting: inherited}, err
}

// Hook runs an untimed command, unless it is zero. What it starts in the
// background, such as a server, lives until the sandbox is closed.
func (s *Sandbox) Hook(ctx context.Context, kind string, command cmdline.Command) error {
	if command.IsZero() {
		return nil
	}
	return s.hook(ctx, kind, command, Program{}, nil, true)
}

// Reset starts again from a fresh copy at the same path, so that what a failed
// execution left behind cannot fail the next.
func (s *Sandbox) Reset(ctx context.Context, p Program) error {
	err := s.setUp(ctx, p)
	if s.watch.hindered(err) {
		err = s.setUp(ctx, p)
	}
	return cmp.Or(s.watch.err(), err)
}

func (s *Sandbox) setUp(ctx context.Context, p Program) error {
	if err := cache.RemoveAll(s.path("files")); err != nil {
		return err
	}
	files, err := s.tree.mirror(ctx, s.path("files"), CopyOptions{OnDemand: s.watch.active() != nil})
	if err != nil {
		return err
	}
	s.files, s.installed, s.displaced = files, nil, map[string]bool{}
	s.watch.moveTo(files)
	if p.Name == "" {
		// The program lies amid links to the folder's files, so that $ORIGIN finds them.
		folder := filepath.Dir(s.binOf(p))
		if err := errors.Join(os.Mkdir(folder, 0o777), linkEntries(s.files.Dir, folder)); err != nil {
			return err
		}
	}
	if err := s.install(p); err != nil {
		return err
	}
	if err := s.detachOutputs(); err != nil {
		return err
	}
	if err := s.hooks(ctx, "setup", s.w.Setup, p); err != nil {
		return err
	}
	// File times follow a coarser clock than ours, so let it pass this moment.
	s.ready = time.Now()
	var now unix.Timespec
	for unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) == nil && now.Nano() <= s.ready.UnixNano() {
		time.Sleep(500 * time.Microsecond)
	}
	return nil
}

const discarded = "discarded"

// Confine keeps the workload's untimed commands on some CPUs from now on.
func (s *Sandbox) Confine(cpus []int) { s.hookCPUs = cpus }

// Close deletes the sandbox.
func (s *Sandbox) Close() {
	s.serverLauncher.Close()
	s.watch.close()
	for _, home := range s.homes {
		_ = os.Remove(home)
	}
	_ = cache.RemoveAll(s.dir)
}

func (s *Sandbox) path(name string) string { return filepath.Join(s.dir, name) }

func (s *Sandbox) hooks(ctx context.Context, kind string, commands []cmdline.Command, p Program, env ...string) error {
	for _, command := range commands {
		if err := s.hook(ctx, kind, command, p, env, false); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sandbox) hook(
	ctx context.Context,
	kind string,
	command cmdline.Command,
	p Program,
	env []string,
	linger bool,
) error {
	spec, err := s.spec(command, p.Environment(s.files.Dir, s.hookEnv), env, "")
	if spec.Linger = linger; err == nil {
		_, err = s.run(ctx, spec)
	}
	if err != nil {
		return fmt.Errorf("%s `%s`: %w", kind, command, err)
	}
	return nil
}

func (s *Sandbox) spec(command cmdline.Command, env, extra []string, stdin string) (launch.Spec, error) {
	env = WithEnv(env, extra...)
	call, err := command.ExpandWith(s.files.Dir, env, s.watch.readDir)
	if err != nil {
		return launch.Spec{}, err
	}
	if stdin = cmp.Or(call.Stdin, stdin); stdin != "" {
		stdin = s.files.path(stdin)
	}
	return launch.Spec{
		Args: call.Args, Env: WithEnv(env, call.Env...), Dir: s.files.Dir,
		Stdin: stdin, Stdout: s.path("log"), Stderr: s.path("log"), Timeout: s.w.Measure.Timeout,
		CPUs: s.hookCPUs,
	}, nil
}

func (s *Sandbox) run(ctx context.Context, spec launch.Spec) (launch.Result, error) {
	launcher := s.launcher
	if spec.Linger {
		// The usual one kills whatever is left after each execution.
		launcher = &s.serverLauncher
	}
	result, err := launcher.RunObserved(ctx, spec, s.watch.active())
	if err != nil {
		message := strings.ReplaceAll(err.Error(), s.files.root, "")
		if strings.HasSuffix(message, unix.ENOEXEC.Error()) {
			message += "; a program for another processor needs its emulator, as in {cc: …, exec: qemu-aarch64}"
		}
		return result, errors.New(message)
	}
	return result, Outcome(spec, result)
}

// Altered names a file of the workload that has changed since setup, or "".
func (s *Sandbox) Altered() string {
	for _, name := range s.files.placed {
		if s.displaced[name] || slices.Contains(s.products, name) {
			continue
		}
		if info, err := os.Lstat(s.files.path(name)); err != nil || info.ModTime().After(s.ready) {
			return name
		}
	}
	return ""
}
