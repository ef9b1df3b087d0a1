//go:build linux

// Package driver defines the input of a build, a [Recipe], and its output, an [Artifact]. Each package below it
// implements a [Driver], which makes the one from the other.
package driver

import (
	"context"
	"path/filepath"

	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/matrix"
)

// A Driver is a way to make a cell's program.
type Driver interface {
	// Make builds by a recipe. In a plan, the artifact holds only names.
	Make(ctx context.Context, r Recipe) (*Artifact, error)
}

// A Kind says where a workload's program comes from.
type Kind int

// The kinds.
const (
	// Sources are compiled and linked by optbench, which names the objects.
	Sources Kind = iota
	// Project is built by its own command.
	Project
	// Prebuilt has no source.
	Prebuilt
)

// KindOf returns the kind of a workload.
func KindOf(w *matrix.Workload) Kind {
	switch {
	case !w.Build.IsZero():
		return Project
	case w.Binary != "":
		return Prebuilt
	}
	return Sources
}

// A Cell is what is being built, and the folder in which that happens.
type Cell struct {
	*step.Folder
	FlagSet   *matrix.FlagSet
	Toolchain *toolchain.Toolchain
	// Contested holds the workload's own flags that the flag set overrides. It is complete after the build.
	Contested OwnFlags
}

// Kind returns the kind of the cell's workload.
func (c *Cell) Kind() Kind { return KindOf(c.Workload) }

// Home returns the folder in which a project is built, or "" for other kinds of workload. Its path is the same in
// every phase and every run.
func (c *Cell) Home() string {
	if c.Kind() != Project {
		return ""
	}
	return filepath.Join(filepath.Dir(c.Out), "files", filepath.Base(c.Tree.Dir))
}

// DebugPrefixMap makes debug information name the user's files, not our copy.
func (c *Cell) DebugPrefixMap() string { return "-fdebug-prefix-map=" + c.Tree.Root + "=" }

// Program says how to run an artifact of the cell.
func (c *Cell) Program(a *Artifact) workload.Program {
	p := workload.Program{
		Variables:      c.Workload.RunVariables(),
		SetupVariables: c.Workload.SetupVariables(),
		Path:           a.Binary,
		Emulator:       c.Toolchain.Exec,
		Name:           a.Name,
		Files:          a.Files,
		Libraries:      a.Libraries,
		Home:           c.Home(),
		Profiling:      a.Profiling,
	}
	if a.Sampling != nil {
		// The stage's proof has checked that it can be opened.
		event, _ := a.Sampling.Probe()
		p.Sampling = &event
	}
	return p
}
