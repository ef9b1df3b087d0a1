//go:build linux

package build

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
	// commands, unless nil, gives what it runs for that many images.
	commands func(images int) [][]string
	// convert leaves Samples to its caller.
	convert func(r *profiles.Recording, images []image) (sampleFacts, error)
}

// fewestSamples is the least that says anything about a program.
const fewestSamples = 50

// prepare finds the user's file, and says whether samples are to be taken.
func (s *sampleFeedback) prepare(j *job, r *recipe) (trains bool, err error) {
	s.tolerant = slices.Contains(r.flags, tolerateStale)
	r.flags = slices.DeleteFunc(slices.Clone(r.flags), func(flag string) bool { return flag == tolerateStale })
	if s.supplied == "" {
		return true, nil
	}
	if s.supplied, err = j.locate(s.supplied); err == nil && !j.isFile(s.supplied) {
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

// apply makes the profile, and adds it to r. extra are the flags that only
// the sampled build needs.
func (s *sampleFeedback) apply(ctx context.Context, j *job, r *recipe, c converter, extra ...string) (err error) {
	if s.isFinished() {
		s.facts.Functions, err = takeFinished(ctx, j, s.supplied)
	} else {
		err = s.sample(ctx, j, withLineTables(j, r.with(extra...)), c)
	}
	// LTO applies the profile again.
	r.profile, r.link = sampleProfile{}, append(slices.Clip(r.link), sampleProfile{}.option(j))
	return err
}

// withLineTables changes no code.
func withLineTables(j *job, r recipe) recipe {
	all := slices.Concat(r.project, r.flags)
	if !slices.ContainsFunc(all, debugLevel.MatchString) || slices.Contains(all, "-g0") {
		if r = r.with("-g1"); !j.isProject() {
			r = r.with(j.debugPrefixMap())
		}
	}
	if j.isProject() || hasPrefix(slices.Concat(all, r.projectCXX), "-gsplit-dwarf") {
		r = r.with("-gno-split-dwarf")
	}
	for _, flags := range []*[]string{&r.project, &r.flags, &r.libs} {
		*flags = slices.DeleteFunc(
			slices.Clone(*flags),
			func(flag string) bool { return slices.Contains(strippingFlags, flag) },
		)
	}
	return r
}

var strippingFlags = []string{"-s", "-Wl,-s", "-Wl,--strip-all", "-Wl,-S", "-Wl,--strip-debug"}

var debugLevel = regexp.MustCompile(`^-g(gdb)?[1-3]?$`)

func (s *sampleFeedback) sample(ctx context.Context, j *job, r recipe, c converter) error {
	a, err := j.make(ctx, r)
	if err != nil {
		return fmt.Errorf("sampled build: %w", err)
	}
	from := recorded{files: []string{s.supplied}, images: a.images()}
	listed := s.supplied
	switch {
	case s.supplied == "":
		from.files, err = j.train(ctx, a, s.sampler.training())
		listed = filepath.Join(j.out, s.sampler.training().into, "0.perf")
	case !j.dry:
		from, err = s.sampler.identify(ctx, j, s.supplied, a.images())
	}
	if err != nil {
		return err
	}
	j.list(s.sampler.script(listed)...)
	if c.commands != nil {
		for _, command := range c.commands(len(from.images)) {
			j.list(command...)
		}
	}
	if j.dry {
		return nil
	}
	in := inputs{
		words: []string{c.name, s.sampler.String()},
		files: slices.Concat(from.files, j.withLibraries(ctx, append(c.tools, s.sampler.perf)...)),
	}
	for _, im := range from.images {
		in = in.and(inputs{words: []string{im.name}, files: []string{im.path}})
	}
	s.facts, err = derive(
		j,
		in,
		[]string{sampleProfile{}.path(j)},
		func() (sampleFacts, error) { return s.convert(ctx, j, from, c) },
	)
	return err
}

func (s *sampleFeedback) convert(
	ctx context.Context,
	j *job,
	from recorded,
	c converter,
) (facts sampleFacts, err error) {
	r, err := s.sampler.read(ctx, j, from.ids, from.files...)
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
	if facts, err = c.convert(r, from.images); err == nil && facts.Functions == 0 {
		err = fmt.Errorf("the profile is empty: none of the program's %d samples could be traced to its source", own)
	}
	facts.Samples = r.Count
	return facts, err
}

func (s *sampleFeedback) prove(_ context.Context, _ *job, a *artifact) (string, error) {
	use := totalUse(a.objects)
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

func (sampleProfile) path(j *job) string { return filepath.Join(j.out, "samples.prof") }

func (p sampleProfile) file(j *job, _ object) string { return p.path(j) }

func (p sampleProfile) option(j *job) string {
	return map[Family]string{GCC: "-fauto-profile=", Clang: "-fprofile-sample-use="}[j.tc.Family] + p.path(j)
}

// flags also dump the code just after the profile is applied, since neither
// compiler says otherwise which functions got counts.
func (p sampleProfile) flags(j *job, o object) []string {
	if j.tc.Family == GCC {
		return []string{p.option(j), "-fdump-ipa-afdo=" + dumpFile(o)}
	}
	flags := []string{p.option(j), "-Wno-error=backend-plugin", "-mllvm", "-print-after=sample-profile"}
	if j.tc.Major >= 16 {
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

func (sampleProfile) use(j *job, o object, log string) (use profileUse, _ error) {
	if j.tc.Family == GCC {
		dump, err := os.ReadFile(j.tree.Path(dumpFile(o)))
		if errors.Is(err, fs.ErrNotExist) {
			return use, nil
		}
		return gccSampleUse(string(dump)), errors.Join(err, os.Remove(j.tree.Path(dumpFile(o))))
	}
	counted := map[string]bool{}
	for _, m := range llvmEntries.FindAllStringSubmatch(log, -1) {
		counted[m[1]] = true
	}
	for _, m := range llvmFunction.FindAllStringSubmatch(log, -1) {
		if use.Functions++; counted[m[1]] {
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
func gccSampleUse(dump string) profileUse {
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
	return profileUse{Functions: len(all), Matched: len(matched)}
}
