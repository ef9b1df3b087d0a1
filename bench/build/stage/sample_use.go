//go:build linux

package stage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/build/toolchain"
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
	// Covered counts those of the Samples that are in the profile. Both are 0
	// for a finished profile.
	Samples, Covered uint64
}

// A converter writes the compiler's profile from samples.
type converter struct {
	// name changes whenever its output does, and tools are those that it runs.
	name  string
	tools []string
	// steps, unless nil, gives what it runs for that many images.
	steps func(images int) []step.Step
	// convert leaves Samples to its caller.
	convert func(r *profiles.Recording, images []driver.Image) (sampleFacts, error)
}

// fewestSamples is the least that says anything about a program.
const fewestSamples = 50

// prepare finds the user's file, and says whether samples are to be taken.
func (s *sampleFeedback) prepare(c *cell, r *draft) (trains bool, err error) {
	s.tolerant = slices.Contains(r.Flags, tolerateStale)
	r.Flags = slices.DeleteFunc(slices.Clone(r.Flags), func(flag string) bool { return flag == tolerateStale })
	if s.supplied == "" {
		return true, nil
	}
	if s.supplied, err = c.locate(s.supplied); err == nil && !c.IsFile(s.supplied) {
		err = fmt.Errorf("%s is a folder; name one profile or perf.data", s.supplied)
	}
	if err == nil && !s.isFinished() {
		s.sampler.perf, err = findPerf()
	}
	return false, err
}

func (s *sampleFeedback) isFinished() bool {
	return s.supplied != "" && !elfinfo.HasPrefix(s.supplied, "PERFILE2")
}

// apply makes the profile from a build by the recipe sampled, and adds it to r.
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
	// LTO applies the profile again.
	r.Profile, r.Link = sampleProfile{}, append(slices.Clip(r.Link), sampleProfile{}.option(c.Cell))
	return err
}

// withLineTables changes no code.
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
	for _, flags := range []*[]string{&r.Project, &r.Flags, &r.Libs} {
		*flags = slices.DeleteFunc(
			slices.Clone(*flags),
			func(flag string) bool { return slices.Contains(driver.StrippingFlags, flag) },
		)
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

// buildUnlessSupplied gives the training build of a recipe, if the stage takes its own samples.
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
		s.facts, err = step.Derive(
			c.Folder,
			in,
			products,
			func() (sampleFacts, error) { return s.convert(ctx, c, from, conversion) },
		)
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
	var own uint64
	for _, im := range from.images {
		for _, file := range samplesOf(r, im) {
			own += file.Count
		}
	}
	if own < fewestSamples {
		return facts, fmt.Errorf(
			"only %d of %d samples fell in the program; training must run $BIN, on an input that keeps its own code busy",
			own,
			r.Count,
		)
	}
	if facts, err = conversion.convert(r, from.images); err == nil && facts.Functions == 0 {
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
		evidence += fmt.Sprintf(
			"; it covers %.0f%% of %d %s",
			100*float64(s.facts.Covered)/float64(s.facts.Samples),
			s.facts.Samples,
			s.sampler,
		)
	}
	switch {
	case use.Matched == 0:
		return "", fmt.Errorf("%s; it is of another program, or the flags do not optimise", evidence)
	case s.supplied != "" && !s.tolerant && (2*use.Matched < s.facts.Functions || use.Stale > 0):
		return "", fmt.Errorf("%s; collect it again from these sources, or accept it with %s", evidence, tolerateStale)
	}
	return evidence, nil
}

// A sampleProfile is one file for the whole program.
type sampleProfile struct{}

// samplesPath is where it lies in a cell's folder.
func samplesPath(out string) string { return filepath.Join(out, "samples.prof") }

func (sampleProfile) File(c *driver.Cell, _ driver.Object) string { return samplesPath(c.Out) }

func (sampleProfile) option(c *driver.Cell) string {
	if c.Toolchain.Family == toolchain.GCC {
		return "-fauto-profile=" + samplesPath(c.Out)
	}
	return "-fprofile-sample-use=" + samplesPath(c.Out)
}

func (p sampleProfile) Options(c *driver.Cell, _ driver.Object) []string {
	if c.Toolchain.Family == toolchain.GCC {
		return []string{p.option(c)}
	}
	return []string{p.option(c), "-Wno-error=backend-plugin"}
}

// Reporting dumps the code just after the profile is applied, since neither
// compiler says otherwise which functions got counts.
func (sampleProfile) Reporting(c *driver.Cell, o driver.Object) []string {
	if c.Toolchain.Family == toolchain.GCC {
		return []string{"-fdump-ipa-afdo=" + dumpFile(o)}
	}
	flags := []string{"-mllvm", "-print-after=sample-profile"}
	if c.Toolchain.Major >= 16 {
		flags = append(flags, "-mllvm", "-report-profile-staleness")
	}
	return flags
}

var (
	gccBlockCount = regexp.MustCompile(`^ *<bb \d+> \[count: [1-9]`)
	llvmFunction  = regexp.MustCompile(`(?m)^define .*?(?: !prof (!\d+).*)?$`)
	llvmEntries   = regexp.MustCompile(`(?m)^(!\d+) = !\{!"function_entry_count", i64 [1-9]`)
	llvmStale     = regexp.MustCompile(`\((\d+)/\d+\) of functions' profile are invalid`)
)

func (sampleProfile) Use(c *driver.Cell, o driver.Object, log string) (use driver.ProfileUse, _ error) {
	if c.Toolchain.Family == toolchain.GCC {
		dump, err := os.ReadFile(c.Path(dumpFile(o)))
		if errors.Is(err, fs.ErrNotExist) {
			return use, nil
		}
		return gccSampleUse(string(dump)), errors.Join(err, os.Remove(c.Path(dumpFile(o))))
	}
	counted := map[string]bool{}
	for _, m := range llvmEntries.FindAllStringSubmatch(log, -1) {
		counted[m[1]] = true
	}
	for _, m := range llvmFunction.FindAllStringSubmatch(log, -1) {
		use.Functions++
		if counted[m[1]] {
			use.Matched++
		}
	}
	if m := llvmStale.FindStringSubmatch(log); m != nil {
		use.Stale, _ = strconv.Atoi(m[1])
	}
	return use, nil
}

// gccSampleUse counts the functions that have a block with a measured count.
// Up to GCC 15 a guess is marked "local"; later versions drop that mark, and
// log each block that they annotate.
func gccSampleUse(dump string) driver.ProfileUse {
	const annotating = "Annotating BB profile of "
	logged := strings.Contains(dump, annotating) || strings.Contains(dump, "No afdo profile for ")
	all, matched := map[string]bool{}, map[string]bool{}
	var previous, function string
	for line := range strings.Lines(dump) {
		switch {
		case line == "{\n":
			function, all[previous] = previous, true
		case strings.HasPrefix(line, annotating):
			function = line
		case logged && strings.HasPrefix(line, " Annotated bb "), !logged && gccBlockCount.MatchString(line):
			matched[function] = true
		}
		previous = line
	}
	return driver.ProfileUse{Functions: len(all), Matched: len(matched)}
}
