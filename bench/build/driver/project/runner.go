//go:build linux

// Package project builds a workload that has its own build command. A [Runner] runs that command in a copy of the
// workload's folder, for any language. The [Driver] for gcc and clang stands in for the compiler meanwhile, and
// proves that every object of the program got the cell's flags.
package project

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/driver/cc"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/trace"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/wrapper"
)

// A Runner runs the workload's own build command, with its compiler wrapped.
// The whole build is one cached step.
type Runner struct {
	cell    *driver.Cell
	tooling Tooling
	// exemptions is the policy of the cell's last build, or nil before the first.
	exemptions exemptionPolicy
	// exempting is the log of the present attempt. A stand-in that grants no exemptions leaves it empty.
	exempting *exemptionLog
}

// NewRunner returns the runner of a cell, for the driver of any language to build with.
func NewRunner(c *driver.Cell, t Tooling) *Runner { return &Runner{cell: c, tooling: t} }

// Make builds the project by a recipe.
func (d *Runner) Make(ctx context.Context, r driver.Recipe) (*driver.Artifact, error) {
	c, w := d.cell, d.cell.Workload
	s := step.Step{
		Compiler: d.tooling.Compiler(r),
		Script:   w.Build.String(),
		Outputs:  []string{w.Binary},
	}
	a := &driver.Artifact{Binary: w.Binary, Name: w.Binary}
	err := c.Do(s, func() error {
		in, err := d.projectInputs(ctx, r)
		if err != nil {
			return err
		}
		defer func() { _ = cache.RemoveAll(c.Home()) }()
		build := func() (step.Discovery[Facts], error) { return d.buildWhole(ctx, r) }
		entry, hit, err := step.Discover(c.Folder, in, build)
		if err != nil {
			return err
		}
		c.Ledger.Account(entry.Facts.Cost, !hit)
		d.exemptions = entry.Facts.Exemptions
		for _, note := range entry.Facts.Notes {
			c.Ledger.Note(note)
		}
		if replaced := entry.Facts.Replaced; len(replaced) > 0 {
			c.Ledger.Note("the flag set replaces the project's own " + cmdline.Join(replaced))
		}
		maps.Copy(c.Contested, entry.Facts.Contested)
		a = artifactOf(entry)
		cc.NoteReorderedMath(c, a.Objects)
		return nil
	})
	return a, err
}

// projectInputs returns the inputs of the build that are known before it runs.
func (d *Runner) projectInputs(ctx context.Context, r driver.Recipe) (step.Inputs, error) {
	c := d.cell
	w := c.Workload
	how := fmt.Sprint(c.FlagSet.Project, r.KeepSymbols, r.RelativePaths, r.Pad, makesOwnFiles(w), w.Shared, exemptions)
	in := step.Inputs{Words: slices.Concat([]string{w.Build.String(), w.Binary, c.Home(), how}, d.tooling.Compiler(r))}
	in.Suffices = func(seen workload.Observation) bool { return d.wantedData(seen) == nil }
	// The project's build files may say -march=native, or probe the processor.
	in.Words = append(in.Words, c.Pool.CPU)
	more, err := d.tooling.Inputs(ctx, r)
	return in.And(more), err
}

// runProject builds once, in a fresh copy.
func (d *Runner) runProject(ctx context.Context, r driver.Recipe, v view) (a attempt) {
	c := d.cell
	observer := c.Tracing.Observer()
	h, err := newBuildCopy(ctx, c, d.tooling, v, observer)
	if err != nil {
		return attempt{err: err}
	}
	d.exempting = newExemptionLog(v.exemptions)
	standIn, err := d.tooling.Start(ctx, r)
	if err != nil {
		return attempt{err: err}
	}
	handle := func(c *wrapper.Call) { standIn.Handle(ctx, c) }
	path := h.path()
	server, err := wrapper.Serve(standIn.Tools(), path, handle)
	if err != nil {
		return attempt{err: fmt.Errorf("wrapping the compiler: %w", err)}
	}
	tool, err := d.buildCommand(h, standIn, server, observer)
	if err == nil {
		a.Facts.Cost, _, err = c.RunTool(ctx, tool)
	}
	server.Close()
	if err := checkLaunchers(observer, server); err != nil {
		return attempt{err: err}
	}
	a.exempting = d.exempting
	a.Seen = c.Tracing.Observation(observer, h.Copy, slices.Concat(server.Paths(), standIn.Scratch())...)
	if v.ownOnly {
		a.Seen.OwnOnly = true
		a.Seen.Lent = v.lent
		a.Seen.Made = h.made(observer)
	}
	if err != nil {
		if shower, ok := standIn.(commandShower); ok {
			shower.showCommand(err)
		}
		a.err = fmt.Errorf("`%s`: %w", c.Workload.Build, err)
	} else {
		a.Products, a.err = gatherProducts(h.Dir, h.before, c.Workload.Binary, &a.Facts)
	}
	if a.err != nil {
		a.incomplete = true
		a.missed = h.missed(observer, a.Seen)
		return a
	}
	a.Vocabulary = step.Vocabulary(h.ownScripts(observer))
	a.err = standIn.Account(h.before, &a.Discovery)
	return a
}

// buildCommand prepares the workload's command to run in a copy. The observer may be nil.
func (d *Runner) buildCommand(
	h *buildCopy,
	standIn StandIn,
	server *wrapper.Server,
	observer *trace.Observer,
) (step.Tool, error) {
	c := d.cell
	makeFlags, _ := c.Workload.Variables.Lookup("MAKEFLAGS")
	own := []string{
		"BUILD=" + h.Dir, "JOBS=" + strconv.Itoa(c.Pool.Jobs()),
		// A make that started optbench must not pass its own settings on.
		"MAKEFLAGS=" + makeFlags, "MAKELEVEL=", "GIT_CEILING_DIRECTORIES=" + filepath.Dir(h.Dir),
	}
	discard := workload.DiscardProfiles(filepath.Join(c.Tmp(), "discarded"))
	env := workload.WithEnv(c.EnvIn(h.Dir), slices.Concat(server.Env(), discard, own)...)
	env = standIn.Env(env, server)
	readDir := os.ReadDir
	if observer != nil {
		readDir = observer.ReadDir
	}
	call, err := c.Workload.Build.ExpandWith(h.Dir, env, readDir)
	// A path that needs quotes cannot be put into a shell script. Tracing then shows what the script does in the
	// checkout.
	if !c.Workload.Build.NeedsShell() || cmdline.Join([]string{h.Dir}) == h.Dir {
		call.Args = h.toCopy.All(call.Args)
		call.Env = h.toCopy.All(call.Env)
	}
	tool := step.Tool{Args: call.Args, Dir: h.Dir, Env: workload.WithEnv(env, call.Env...), Observer: observer}
	for _, words := range [][]string{tool.Args, tool.Env} {
		for i, word := range words {
			words[i] = withLauncherByName(word)
		}
	}
	return tool, err
}
