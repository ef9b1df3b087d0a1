//go:build linux

package cc

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/relink"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/secret"
)

// A recording is a link that is about to run, and whose inputs will be kept for layouts.
type recording struct {
	// flags and env make link-time optimisation leave its objects in generatedDir.
	flags, env   []string
	generatedDir string
	// command is the linker's, or nil if the driver did not give one.
	command []string
}

// NewKeeper returns a keeper for the inputs beneath root of one build's links.
func NewKeeper(c *driver.Cell, root string) (*relink.Keeper, error) {
	dir, err := os.MkdirTemp(c.Path(c.Tmp()), "kept")
	return relink.NewKeeper(root, dir), err
}

// startRecording prepares to record the link command args, which runs in dir. Plan is its output under -###.
func startRecording(
	ctx context.Context,
	c *driver.Cell,
	dir string,
	args []string,
	plan string,
) (r recording, err error) {
	r.command = linkerCommand(ctx, c, dir, args, plan)
	if r.command == nil {
		return r, nil
	}
	if r.generatedDir, err = os.MkdirTemp(c.Path(c.Tmp()), "lto"); err != nil {
		return r, err
	}
	hasPlugin := slices.Contains(r.command, "-plugin")
	isLLD := strings.Contains(filepath.Base(r.command[0]), string(toolchain.LLD))
	switch {
	case c.Toolchain.Family == toolchain.Clang && (hasPlugin || isLLD):
		r.flags = []string{"-Xlinker", "-plugin-opt=obj-path=" + filepath.Join(r.generatedDir, "lto.o")}
	case hasPlugin && !isLLD:
		// The driver's own -save-temps would also write beside each input.
		r.flags = []string{"-Wl,-plugin-opt=-save-temps"}
		r.env = []string{"TMPDIR=" + r.generatedDir}
	}
	return r, nil
}

// linkerCommand returns the last command of a driver's plan, with the linker in place of GCC's collect2.
func linkerCommand(ctx context.Context, c *driver.Cell, dir string, args []string, plan string) (command []string) {
	for line := range strings.Lines(plan) {
		if strings.HasPrefix(line, " ") {
			command = cmdline.ResponseWords(line)
		}
	}
	if len(command) == 0 {
		return nil
	}
	if filepath.Base(command[0]) != "collect2" {
		return command
	}
	name := "ld"
	for _, choice := range driver.OptionValues(command, "-fuse-ld=") {
		name = "ld." + choice
	}
	var search []string
	for _, folder := range driver.OptionValues(args, "-B") {
		search = append(search, "-B"+driver.Within(dir, folder)+"/")
	}
	findLinker := func() (string, error) { return c.Toolchain.Program(ctx, dir, name, search), nil }
	command[0], _ = c.Toolchain.Once("linker "+cmdline.Join(append(search, name)), findLinker)
	if command[0] == "" {
		return nil
	}
	return command
}

// finish saves the inputs of a link that has succeeded, and returns its record.
func (r recording) finish(k *relink.Keeper, dir, output string, inputs []string) relink.Record {
	if r.command == nil {
		return relink.Record{Obstacle: "the compiler does not say how it runs the linker"}
	}
	defer func() { _ = os.RemoveAll(r.generatedDir) }()
	// The record is cached. If a secret mattered to the link, the replay differs and is not used.
	var command []string
	for _, word := range r.command {
		command = append(command, secret.Hide(word))
	}
	return k.Keep(relink.Link{Dir: dir, Output: output, Command: command, Inputs: inputs, GeneratedDir: r.generatedDir})
}
