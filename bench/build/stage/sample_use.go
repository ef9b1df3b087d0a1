//go:build linux

package stage

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/internal/elfinfo"
	profiles "github.com/optbench/optbench/internal/profile"
)

// sampleFeedback is what the stages that feed samples to the compiler share.
type sampleFeedback struct {
	// supplied is the user's profile or perf.data, or empty to train.
	supplied string
	// tolerant says that the user's flags accept a partial match.
	tolerant bool
	sampler  sampler
	facts    sampleFacts
}

// sampleFacts describes a profile.
type sampleFacts struct {
	Functions int
	// Samples counts all samples, and Covered counts the samples that are in the profile.
	// Both are 0 for a finished profile.
	Samples, Covered uint64
}

// A converter writes the compiler's profile from samples.
type converter struct {
	// name is part of the cache's key. It must change whenever the converter's output does.
	name string
	// tools holds the programs that the converter runs.
	tools []string
	// steps, unless nil, returns the commands that convert runs for a number of images.
	steps func(images int) []step.Step
	// convert writes the profile. Its caller fills in the field Samples.
	convert func(r *profiles.Recording, images []driver.Image) (sampleFacts, error)
}

// fewestSamples is the smallest number of samples from which a profile is made.
const fewestSamples = 50

// prepare finds the user's file, and says whether samples are to be taken.
func (s *sampleFeedback) prepare(c *cell, r *draft) (trains bool, err error) {
	s.tolerant = slices.Contains(r.Flags, tolerateStale)
	r.Flags = slices.DeleteFunc(slices.Clone(r.Flags), func(flag string) bool { return flag == tolerateStale })
	if s.supplied == "" {
		return true, nil
	}
	if s.supplied, err = c.locate(s.supplied); err != nil {
		return false, err
	}
	if !c.IsFile(s.supplied) {
		return false, fmt.Errorf("%s is a folder; name one profile or perf.data", s.supplied)
	}
	if !s.isFinished() {
		s.sampler.perf, err = findPerf()
	}
	return false, err
}

// isFinished reports whether the user supplied a profile that the compiler can read, and not a perf.data.
func (s *sampleFeedback) isFinished() bool {
	return s.supplied != "" && !elfinfo.HasPrefix(s.supplied, "PERFILE2")
}

// apply makes the profile and adds it to r. Sampled is the recipe of the build whose samples are taken.
func (s *sampleFeedback) apply(
	ctx context.Context,
	c *cell,
	r *driver.Recipe,
	sampled driver.Recipe,
	conversion converter,
) (err error) {
	if s.isFinished() {
		s.facts.Functions, err = takeFinished(ctx, c, s.supplied)
	} else {
		err = s.sample(ctx, c, sampled, conversion)
	}
	r.Profile = sampleProfile{}
	// Under LTO, the link applies the profile again.
	r.Link = append(slices.Clip(r.Link), sampleProfile{}.option(c.Cell))
	return err
}

// withLineTables makes a build keep the table that maps addresses to source lines. Its code stays the same.
func withLineTables(c *cell, r driver.Recipe) driver.Recipe {
	all := slices.Concat(r.Project, r.Flags)
	if !slices.ContainsFunc(all, debugLevel.MatchString) || slices.Contains(all, "-g0") {
		r = r.With("-g1")
		if c.Kind() != driver.Project {
			r = r.With(c.DebugPrefixMap())
		}
	}
	if c.Kind() == driver.Project || driver.HasPrefix(slices.Concat(all, r.AllOwn()), "-gsplit-dwarf") {
		r = r.With("-gno-split-dwarf")
	}
	isStripping := func(flag string) bool { return slices.Contains(driver.StrippingFlags, flag) }
	for _, flags := range []*[]string{&r.Project, &r.Flags, &r.Libs} {
		*flags = slices.DeleteFunc(slices.Clone(*flags), isStripping)
	}
	return r
}

var debugLevel = regexp.MustCompile(`^-g(gdb)?[1-3]?$`)

func buildForSampling(ctx context.Context, c *cell, r driver.Recipe) (*driver.Artifact, error) {
	a, err := c.Make(ctx, withLineTables(c, r))
	if err != nil {
		return nil, fmt.Errorf("sampled build: %w", err)
	}
	return a, nil
}

// buildUnlessSupplied returns the training build of a recipe, if the stage takes its own samples.
func (s *sampleFeedback) buildUnlessSupplied(ctx context.Context, c *cell, r driver.Recipe) (trainingBuild, error) {
	if s.supplied != "" {
		return trainingBuild{}, nil
	}
	a, err := buildForSampling(ctx, c, r)
	return trainingBuild{a, s.sampler.training()}, err
}

func (s *sampleFeedback) sample(ctx context.Context, c *cell, r driver.Recipe, conversion converter) error {
	a, err := buildForSampling(ctx, c, r)
	if err != nil {
		return err
	}
	from := recorded{files: []string{s.supplied}, images: a.Images()}
	listed := s.supplied
	if s.supplied == "" {
		from.files, err = c.train(ctx, a, s.sampler.training())
		listed = filepath.Join(c.Out, s.sampler.training().into, "0.perf")
	} else {
		err = c.Do(step.Step{Inputs: append(a.Paths(), s.supplied)}, func() (err error) {
			from, err = s.sampler.identify(ctx, c, s.supplied, a.Images())
			return err
		})
	}
	if err != nil {
		return err
	}
	products := []string{samplesPath(c.Out)}
	steps := []step.Step{{Argv: s.sampler.script(listed), Inputs: from.files, Outputs: products}}
	if conversion.steps != nil {
		steps = append(steps, conversion.steps(len(from.images))...)
	}
	return c.DoAll(steps, func() (err error) {
		in := step.Inputs{
			Words: []string{conversion.name, s.sampler.String()},
			Files: slices.Concat(from.files, c.WithLibraries(ctx, append(conversion.tools, s.sampler.perf)...)),
		}
		for _, im := range from.images {
			in = in.And(step.Inputs{Words: []string{im.Name}, Files: []string{im.Path}})
		}
		s.facts, err = step.Derive(c.Folder, in, products, func() (sampleFacts, error) {
			return s.convert(ctx, c, from, conversion)
		})
		return err
	})
}

func (s *sampleFeedback) convert(
	ctx context.Context,
	c *cell,
	from recorded,
	conversion converter,
) (facts sampleFacts, err error) {
	r, err := s.sampler.read(ctx, c, from.ids, from.files...)
	if err != nil {
		return facts, err
	}
	own := countSamples(r, from.images)
	if own < fewestSamples {
		return facts, fmt.Errorf("only %d of %d samples fell in the program; training must run $BIN, on an input "+
			"that keeps its own code busy",
			own, r.Count)
	}
	facts, err = conversion.convert(r, from.images)
	if err == nil && facts.Functions == 0 {
		err = fmt.Errorf("the profile is empty: none of the program's %d samples could be traced to its source", own)
	}
	facts.Samples = r.Count
	return facts, err
}

func (s *sampleFeedback) prove(_ context.Context, _ *cell, a *driver.Artifact) (string, error) {
	use := totalUse(a.Objects)
	evidence := fmt.Sprintf("profile matched %d of %d functions", use.Matched, use.Functions)
	if use.Stale > 0 {
		evidence += fmt.Sprintf(" and is stale for %d", use.Stale)
	}
	if s.isFinished() {
		evidence += fmt.Sprintf("; %s has %d", filepath.Base(s.supplied), s.facts.Functions)
	} else {
		percent := 100 * float64(s.facts.Covered) / float64(s.facts.Samples)
		evidence += fmt.Sprintf("; it covers %.0f%% of %d %s", percent, s.facts.Samples, s.sampler)
	}
	fitsBadly := 2*use.Matched < s.facts.Functions || use.Stale > 0
	switch {
	case use.Matched == 0:
		return "", fmt.Errorf("%s; it is of another program, or the flags do not optimise", evidence)
	case s.supplied != "" && !s.tolerant && fitsBadly:
		return "", fmt.Errorf("%s; collect it again from these sources, or accept it with %s", evidence, tolerateStale)
	}
	return evidence, nil
}
