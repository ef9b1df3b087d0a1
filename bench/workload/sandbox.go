//go:build linux

package workload

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/bench/trace"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/matrix"
)

// A Sandbox is a fresh copy of a workload's folder, where every variant runs
// under the same path and environment.
type Sandbox struct {
	// tree is nil for a sandbox that is the workload's own folder.
	tree      *Tree
	area      *workArea
	installer *installer
	runner    *runner
	outputs   *outputs
}

func assembleSandbox(area *workArea, l *launch.Launcher) *Sandbox {
	in := &installer{area: area}
	return &Sandbox{
		area:      area,
		installer: in,
		runner:    &runner{area: area, installer: in, launcher: l},
		outputs:   &outputs{area: area, installer: in},
	}
}

// NewSandbox copies tree to a new folder in parent, and runs w's setup there
// with p as $BIN.
func NewSandbox(
	ctx context.Context, parent string, tree *Tree, w *matrix.Workload, l *launch.Launcher, p Program,
) (*Sandbox, error) {
	// Two revisions have a sandbox each, and their paths must have the same length.
	const nameLength = 10
	dir := filepath.Join(parent, "run"+strings.ToLower(rand.Text()[:nameLength]))
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	s := assembleSandbox(&workArea{w: w, dir: dir}, l)
	s.tree = tree
	s.outputs.products = slices.Clone(w.Output.Files)
	if p.Trains || w.Comparison != nil || tree.entries.hasBulk() {
		s.runner.watch.start()
	}
	if err := s.Reset(ctx, p); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// InPlace returns a sandbox that is the workload's own folder, for commands whose programs
// optbench did not build. It keeps their output in a new folder in parent.
func InPlace(parent string, w *matrix.Workload, l *launch.Launcher) (*Sandbox, error) {
	dir, err := os.MkdirTemp(parent, "run")
	s := assembleSandbox(&workArea{w: w, dir: dir, files: &Copy{Dir: w.Dir}}, l)
	s.installer.env = environments{hooks: os.Environ(), program: os.Environ()}
	return s, err
}

// Hook runs an untimed command, unless it is zero. What it starts in the
// background, such as a server, lives until the sandbox is closed.
func (s *Sandbox) Hook(ctx context.Context, kind string, command cmdline.Command) error {
	if command.IsZero() {
		return nil
	}
	return s.runner.runHook(ctx, hook{kind: kind, linger: true}, command)
}

// Reset starts again from a fresh copy at the same path, so that what a failed
// execution left behind cannot fail the next.
func (s *Sandbox) Reset(ctx context.Context, p Program) error {
	err := s.setUp(ctx, p)
	if s.runner.watch.endIfInterfered(err) {
		err = s.setUp(ctx, p)
	}
	return cmp.Or(s.runner.watch.err(), err)
}

func (s *Sandbox) setUp(ctx context.Context, p Program) error {
	if err := cache.RemoveAll(s.area.copyRoot()); err != nil {
		return err
	}
	watch := &s.runner.watch
	files, err := s.tree.mirror(ctx, s.area.copyRoot(), CopyOptions{OnDemand: watch.active() != nil})
	if err != nil {
		return err
	}
	s.area.files = files
	watch.moveTo(files)
	if err := s.installer.installFirst(p); err != nil {
		return err
	}
	if err := s.outputs.detach(); err != nil {
		return err
	}
	if err := s.runner.runHooks(ctx, hook{kind: "setup", program: p}, s.area.w.Setup); err != nil {
		return err
	}
	s.outputs.setupEnd = time.Now()
	awaitFileClock(s.outputs.setupEnd)
	return nil
}

// awaitFileClock waits until a file that is written gets a time later than t.
// The kernel stamps files with a coarse clock, which lags behind [time.Now].
func awaitFileClock(t time.Time) {
	const poll = 500 * time.Microsecond
	var now unix.Timespec
	for unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) == nil && now.Nano() <= t.UnixNano() {
		time.Sleep(poll)
	}
}

// Confine keeps the workload's untimed commands on some CPUs from now on.
func (s *Sandbox) Confine(cpus []int) { s.runner.hookCPUs = cpus }

// Close deletes the sandbox.
func (s *Sandbox) Close() {
	s.runner.close()
	s.installer.removeHomeLinks()
	_ = cache.RemoveAll(s.area.dir)
}

// Altered returns the name of a file of the workload that has changed since setup, or "" if none has.
// Declared outputs and the files of programs do not count.
func (s *Sandbox) Altered() string {
	for _, name := range s.area.files.placed {
		if s.installer.everInstalled[name] || slices.Contains(s.outputs.products, name) {
			continue
		}
		info, err := os.Lstat(s.area.files.path(name))
		if err != nil || info.ModTime().After(s.outputs.setupEnd) {
			return name
		}
	}
	return ""
}

// Tree returns the snapshot that the sandbox is a copy of.
func (s *Sandbox) Tree() *Tree { return s.tree }

// Observation returns the files that the sandbox's setup, training and warm-ups have used, apart from the
// files of its programs. The sandbox must be one that trains, or one side of a comparison of revisions.
// Scratch reports whether a path is optbench's own.
func (s *Sandbox) Observation(scratch func(path string) bool) Observation {
	report := s.runner.watch.observer.Report()
	delete(report.Uses, s.installer.bin)
	for name := range s.installer.everInstalled {
		delete(report.Uses, s.area.files.path(name))
	}
	return s.tree.Observation(report, s.area.files, scratch)
}

// ProductsRead returns the names of the last program's files that were read while the sandbox was observed.
func (s *Sandbox) ProductsRead() (names []string) {
	uses := s.runner.watch.observer.Report().Uses
	for name := range s.installer.installed {
		if uses[s.area.files.path(name)].Has(trace.Read) {
			names = append(names, name)
		}
	}
	return names
}
