//go:build linux

package bisect

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/bench/revision"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/git"
	"github.com/optbench/optbench/matrix"
)

// checkouts holds the two commits being compared. A slot moves from one commit
// to the next, so that a build in it is incremental.
type checkouts struct {
	Options
	Range
	// usesOwnMatrix says that each commit is built by its own matrix. It is false if today's matrix has uncommitted
	// edits, because those were presumably made for this search.
	usesOwnMatrix bool
	slots         [2]slot
	// workspace holds the slots.
	workspace *cache.Workspace
}

type slot struct {
	commit   string
	revision *matrix.Revision
	err      error
}

func newCheckouts(ctx context.Context, o Options, r Range) (*checkouts, error) {
	r.Source.Builds = !r.Build.IsZero()
	edited, err := r.Source.Edited(ctx, filepath.Join(o.Matrix.Dir, filepath.Base(o.Matrix.Path)))
	if err != nil {
		return nil, err
	}
	workspace, err := o.Store.NewWorkspace()
	if err != nil {
		return nil, fmt.Errorf("cannot use the cache: %w", err)
	}
	return &checkouts{Options: o, Range: r, usesOwnMatrix: !edited, workspace: workspace}, nil
}

// pair returns the cells as two commits have them, with those of vs as the baselines.
func (c *checkouts) pair(ctx context.Context, cells []matrix.Cell, of, vs string) ([]matrix.Cell, error) {
	vsCells, err := c.cellsAt(c.slot(ctx, vs, of), cells)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", git.Short(vs), err)
	}
	ofCells, err := c.cellsAt(c.slot(ctx, of, vs), cells)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", git.Short(of), err)
	}
	// A slot has other files now, and perhaps another compiler, at the same paths.
	if err := c.Refresh(); err != nil {
		return nil, err
	}
	comparison, err := c.Source.Compare(ctx, vs, of)
	if err != nil {
		return nil, err
	}
	return revision.Pair(vsCells, ofCells, comparison), nil
}

// cellsAt returns the cells as a slot's commit has them. If the commit's own matrix cannot give them, today's is used.
func (c *checkouts) cellsAt(s slot, cells []matrix.Cell) ([]matrix.Cell, error) {
	if s.err != nil {
		return nil, s.err
	}
	if c.usesOwnMatrix {
		if carried, err := c.carry(s.revision, cells, true); err == nil {
			return carried, nil
		}
	}
	return c.carry(s.revision, cells, false)
}

func (c *checkouts) carry(r *matrix.Revision, cells []matrix.Cell, ownMatrix bool) ([]matrix.Cell, error) {
	m, err := c.Matrix.At(r, ownMatrix)
	if err != nil {
		return nil, err
	}
	carried := m.Carry(cells)
	if !slices.ContainsFunc(carried, func(cell matrix.Cell) bool { return cell.Workload != nil }) {
		return nil, fmt.Errorf("it does not have the workload %s", cells[0].Workload.Name)
	}
	return carried, nil
}

// slot returns the slot that holds a commit. If none does, it checks the commit out without replacing the other one.
func (c *checkouts) slot(ctx context.Context, commit, other string) slot {
	if i := slices.IndexFunc(c.slots[:], func(s slot) bool { return s.commit == commit }); i >= 0 {
		return c.slots[i]
	}
	i := slices.IndexFunc(c.slots[:], func(s slot) bool { return s.commit != other })
	s := &c.slots[i]
	s.commit = commit
	c.Progress.Status("checking out "+git.Short(commit), 0, 0, 0)
	s.revision, s.err = c.Source.Checkout(ctx, commit, filepath.Join(c.workspace.Dir, "slot"+strconv.Itoa(i)))
	if s.err == nil && !c.Build.IsZero() {
		s.err = c.Locked(ctx, host.Building, func(ctx context.Context) error { return c.build(ctx, s.revision) })
	}
	return *s
}

func (c *checkouts) build(ctx context.Context, r *matrix.Revision) error {
	c.Progress.Status("building "+r.Name, 0, 0, 0)
	env := workload.WithEnv(os.Environ(), "PWD="+r.Copy)
	call, err := c.Build.Expand(r.Copy, env)
	if err != nil {
		return err
	}
	var launcher launch.Launcher
	defer launcher.Close()
	log := filepath.Join(c.workspace.Dir, "build.log")
	spec := launch.Spec{Args: call.Args, Env: workload.WithEnv(env, call.Env...), Dir: r.Copy, Stdout: log, Stderr: log}
	spec.Timeout = c.Matrix.Measure.BuildTimeout
	result, err := launcher.Run(ctx, spec)
	if err == nil {
		err = workload.Outcome(spec, result)
	}
	if err != nil {
		return fmt.Errorf("--build: %w%s", err, lastLine(c.Redact(workload.AsFailure(err).Log)))
	}
	return nil
}

func lastLine(log string) string {
	if log == "" {
		return ""
	}
	line := log[strings.LastIndexByte(log, '\n')+1:]
	return ": " + strings.ToValidUTF8(line[:min(len(line), 300)], "")
}
