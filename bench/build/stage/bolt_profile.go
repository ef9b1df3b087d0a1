//go:build linux

package stage

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/build/toolchain"
)

// methodFor chooses how to get the targets' profile.
func (s *bolt) methodFor(targets []boltTarget) (boltMethod, error) {
	obstacle := s.obstacle
	if s.static {
		obstacle = "the program is static"
	}
	for _, in := range targets {
		if !in.relocatable {
			obstacle = in.Name + " has no relocations"
		}
	}
	switch {
	case obstacle == "":
		return cmp.Or(s.method, byInstrumenting), nil
	case s.method == byInstrumenting:
		return "", toolchain.Skip("%s, so BOLT cannot instrument it; use +bolt=sample", obstacle)
	}
	return bySampling, nil
}

func imagesOf(targets []boltTarget) (images []driver.Image) {
	for _, in := range targets {
		images = append(images, in.Image)
	}
	return images
}

// instrumentingOption matches the options of BOLT that apply to instrumenting too.
var instrumentingOption = regexp.MustCompile(`^--?(instrument|conservative-instr|skip-funcs|funcs|runtime-)`)

// forInstrumenting returns the options that [instrumentingOption] matches.
func forInstrumenting(options []string) []string {
	isOther := func(option string) bool { return !instrumentingOption.MatchString(option) }
	return slices.DeleteFunc(slices.Clone(options), isOther)
}

// profile trains, and returns the path of each target's profile. Source says how the profiles were made.
func (s *bolt) profile(
	ctx context.Context,
	c *cell,
	a *driver.Artifact,
	targets []boltTarget,
) (fdata []string, source string, err error) {
	if s.used, err = s.methodFor(targets); err != nil {
		return nil, "", err
	}
	if s.used == bySampling {
		return s.sample(ctx, c, a, imagesOf(targets))
	}
	fdata, err = s.tools.countEdges(ctx, c, a, imagesOf(targets), forInstrumenting(s.options))
	return fdata, "instrumented", err
}

func (s *bolt) rewriteForTraining(ctx context.Context, c *cell, a *driver.Artifact) (trainingBuild, error) {
	targets, err := s.examine(c, a)
	if err != nil {
		return trainingBuild{}, err
	}
	method, err := s.methodFor(targets)
	if err != nil {
		return trainingBuild{}, err
	}
	if method == bySampling {
		perf, err := findSampler(ctx, c.Toolchain)
		return trainingBuild{a, perf.training()}, err
	}
	return s.tools.instrumentToMeasure(ctx, c, a, imagesOf(targets), forInstrumenting(s.options))
}

// sample records a's training, and writes a profile for each image.
func (s *bolt) sample(
	ctx context.Context,
	c *cell,
	a *driver.Artifact,
	images []driver.Image,
) (fdata []string, source string, err error) {
	perf, err := findSampler(ctx, c.Toolchain)
	if err != nil {
		return nil, "", err
	}
	files, err := c.train(ctx, a, perf.training())
	if err != nil {
		return nil, "", err
	}
	for n := range images {
		fdata = append(fdata, fdataFile(c, n))
	}
	script := perf.script("SAMPLES")
	err = c.Do(step.Step{Argv: script, Inputs: files, Outputs: fdata}, func() (err error) {
		in := step.Inputs{
			Words: append(script, "bolt"),
			Files: slices.Concat(files, c.WithLibraries(ctx, perf.perf, s.tools.path)),
		}
		for _, im := range images {
			in.Files = append(in.Files, im.Path)
		}
		source, err = step.Derive(c.Folder, in, fdata, func() (string, error) {
			return s.convertSamples(ctx, c, perf, files, images)
		})
		return err
	})
	return fdata, source, err
}

// convertSamples writes each image's profile from files of samples, and describes the samples.
func (s *bolt) convertSamples(
	ctx context.Context,
	c *cell,
	perf sampler,
	files []string,
	images []driver.Image,
) (string, error) {
	recording, err := perf.read(ctx, c, nil, files...)
	if err != nil {
		return "", err
	}
	for n, im := range images {
		samples := samplesOf(recording, im)
		if err := s.tools.writeSampled(ctx, c, im, samples, fdataFile(c, n)); err != nil {
			return "", fmt.Errorf("%s: %w", im.Name, err)
		}
	}
	own := countSamples(recording, images)
	if own == 0 {
		return "", fmt.Errorf(
			"none of %d samples fell in the program; training must run $BIN, and spend time in its own code",
			recording.Count,
		)
	}
	return fmt.Sprintf("%d %s (%d%% in its own code)", recording.Count, perf, 100*own/recording.Count), nil
}
