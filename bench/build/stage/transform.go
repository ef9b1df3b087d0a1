//go:build linux

package stage

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
)

// transformed is what the cache keeps with a rewritten image.
type transformed struct {
	Cost step.Cost
	Log  string
}

// repeatable returns a form of a command that still works after the cell's folder is gone. It copies the files of
// that folder which the command names to the workspace.
func repeatable(c *cell, command func(in, out string) []string) (func(in, out string) []string, error) {
	var pairs []string
	for _, file := range c.FilesNamed(command("", "")[1:]) {
		if !strings.HasPrefix(file, c.Out) {
			continue
		}
		copied := filepath.Join(c.Pool.Workspace, rand.Text())
		if err := workload.CopyFile(c.Path(file), copied); err != nil {
			return nil, err
		}
		pairs = append(pairs, file, copied)
	}
	replacer := strings.NewReplacer(pairs...)
	return func(in, out string) (args []string) {
		for _, arg := range command(in, out) {
			args = append(args, replacer.Replace(arg))
		}
		return args
	}, nil
}

// A transformation is a command that makes one image from another.
type transformation struct {
	command func(in, out string) []string
	// reads lists the files that the command reads without naming them.
	reads []string
	// shifter, unless nil, returns the [driver.Rewrite.Shifting], given the paths of the old and the new image.
	shifter func(before, after string) func(bytes uint64) string
}

// transform replaces an image of a with the output of t, and returns all that the command printed.
func transform(
	ctx context.Context,
	c *cell,
	a *driver.Artifact,
	im driver.Image,
	t transformation,
) (log string, err error) {
	from, to := filepath.Join(c.Out, "in", im.Name), filepath.Join(c.Out, "rewritten")
	s := step.Step{Argv: t.command(from, to), Inputs: []string{from}, Outputs: []string{to}}
	err = c.Do(s, func() error {
		if err := errors.Join(c.Place(im.Path, from), os.RemoveAll(c.Path(to))); err != nil {
			return err
		}
		entry, err := runTransformation(ctx, c, s, t.reads)
		if err != nil {
			return err
		}
		done := driver.Rewrite{Library: im.Library, Input: im.Path, Original: t.command}
		if done.Command, err = repeatable(c, t.command); err != nil {
			return err
		}
		if t.shifter != nil {
			done.Shifting = t.shifter(im.Path, entry.Path(step.ProductFile))
		}
		a.Rewrites = append(a.Rewrites, done)
		a.Replace(im, entry.Path(step.ProductFile))
		log = entry.Facts.Log
		return nil
	})
	return log, err
}

// runTransformation runs a step unless it is cached. The key covers its tool, the files that it names, and reads.
func runTransformation(
	ctx context.Context,
	c *cell,
	s step.Step,
	reads []string,
) (entry cache.Entry[transformed], err error) {
	files := slices.Concat(c.WithLibraries(ctx, s.Argv[0]), c.FilesNamed(s.Argv[1:]), reads)
	in := step.Inputs{Words: s.Argv, Files: files}
	key, err := c.Key(in)
	if err != nil {
		return entry, err
	}
	entry, hit := step.LookUp[transformed](c.Folder, key)
	if !hit {
		var facts transformed
		if facts.Cost, facts.Log, err = c.Run(ctx, s.Argv...); err != nil {
			return entry, err
		}
		if entry, err = step.PutIfUnchanged(c.Folder, in, key, facts, s.Outputs[0]); err != nil {
			return entry, err
		}
	}
	c.Ledger.Account(entry.Facts.Cost, !hit)
	return entry, nil
}
