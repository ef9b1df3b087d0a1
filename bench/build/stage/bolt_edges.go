//go:build linux

package stage

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
	profiles "github.com/optbench/optbench/internal/profile"
)

// lastingDir is a folder whose path is the same in every run. An instrumented image
// has the path of its profile built in, and is cached beyond this run's folders.
func lastingDir(c *cell) string {
	if c.Pool.Store == nil {
		return "$CACHE/bolt"
	}
	return c.Pool.Store.TreeDir("bolt-" + string(cache.NewKey(c.Out)[:10]))
}

// edgeTraining collects the profiles that instrumented images write.
var edgeTraining = training{suffix: ".fdata", into: "edges"}

// instrument returns a copy of a whose images count edges.
// Output returns the options that say where the n-th image writes its profile.
func (b boltTools) instrument(
	ctx context.Context,
	c *cell,
	a *driver.Artifact,
	images []driver.Image,
	options []string,
	output func(n int) []string,
) (*driver.Artifact, error) {
	instrumented := a.Clone()
	for n, im := range images {
		all := slices.Concat([]string{"-instrument"}, output(n), options)
		if _, err := b.rewrite(ctx, c, instrumented, im, all); err != nil {
			return nil, err
		}
	}
	return instrumented, nil
}

// discardedEdges is the profile of a training build that is only timed.
func discardedEdges(c *cell) string { return lastingDir(c) + ".discarded" }

// countingInto returns the options by which each process writes its profile to STEM.PID.fdata.
func countingInto(stem string) []string {
	return []string{"-instrumentation-file=" + stem, "-instrumentation-file-append-pid"}
}

// instrumentToMeasure returns the instrumented build that countEdges would run, so that it can be timed.
func (b boltTools) instrumentToMeasure(
	ctx context.Context,
	c *cell,
	a *driver.Artifact,
	images []driver.Image,
	options []string,
) (trainingBuild, error) {
	// Its profile is never read, but must be a regular file. An old one would count as an input.
	discarded := discardedEdges(c)
	err := c.Do(step.Step{Outputs: []string{discarded}}, func() error {
		return errors.Join(os.RemoveAll(discarded), os.MkdirAll(filepath.Dir(discarded), 0o777))
	})
	if err != nil {
		return trainingBuild{}, err
	}
	output := func(int) []string { return []string{"-instrumentation-file=" + discarded} }
	instrumented, err := b.instrument(ctx, c, a, images, options, output)
	return trainingBuild{instrumented, edgeTraining}, err
}

// countEdges instruments images of a, trains, and returns the path of each one's
// profile: the sum over all inputs and processes.
func (b boltTools) countEdges(
	ctx context.Context,
	c *cell,
	a *driver.Artifact,
	images []driver.Image,
	options []string,
) (fdata []string, err error) {
	link := filepath.Join(lastingDir(c), "raw")
	instrumented, err := b.instrument(ctx, c, a, images, options, func(n int) []string {
		return countingInto(fmt.Sprintf("%s/%d", link, n))
	})
	if err != nil {
		return nil, err
	}
	var release func()
	err = c.Do(step.Step{Outputs: []string{link}}, func() (err error) {
		if release, err = cache.ClaimTree(ctx, filepath.Dir(link)); err != nil {
			return err
		}
		return errors.Join(os.MkdirAll(filepath.Dir(link), 0o777), os.Symlink(c.Path(rawDir(c)), link))
	})
	if release != nil {
		defer release()
	}
	if err != nil {
		return nil, err
	}
	raw, err := c.train(ctx, instrumented, edgeTraining)
	if err != nil {
		return nil, blameIfuncs(err, images)
	}
	for n := range images {
		fdata = append(fdata, fdataFile(c, n))
	}
	return fdata, c.Do(step.Step{Inputs: raw, Outputs: fdata}, func() error {
		for n, im := range images {
			if err := sumEdges(c, raw, n); err != nil {
				return fmt.Errorf("%s: %w", im.Name, err)
			}
		}
		return nil
	})
}

// sumEdges writes the profile of the n-th image, from its files among raw.
func sumEdges(c *cell, raw []string, n int) error {
	sum := profiles.FdataSum{}
	for _, part := range raw {
		if !strings.HasPrefix(filepath.Base(part), strconv.Itoa(n)+".") {
			continue
		}
		text, err := os.ReadFile(c.Path(part))
		if err := errors.Join(err, sum.Add(string(text))); err != nil {
			return err
		}
	}
	return c.Write(fdataFile(c, n), sum.String())
}

// blameIfuncs adds a known cause to the failure of an image that BOLT made.
func blameIfuncs(err error, images []driver.Image) error {
	_, crashed := errors.AsType[*workload.Failure](err)
	if crashed && slices.ContainsFunc(images, func(im driver.Image) bool { return definesIfunc(im.Path) }) {
		return fmt.Errorf("%w; BOLT can break calls of ifuncs, such as target_clones functions, under GNU ld: try +lld",
			err)
	}
	return err
}

func definesIfunc(path string) bool {
	f, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	symbols, _ := f.Symbols()
	return slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return elf.ST_TYPE(s.Info) == elf.STT_GNU_IFUNC })
}
