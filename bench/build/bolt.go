//go:build linux

package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/internal/elfinfo"
	profiles "github.com/optbench/optbench/internal/profile"
)

func init() {
	register(definition{name: "bolt", rank: 70, trains: true, prebuilt: true, create: newBolt})
}

// A boltMethod is a way to get BOLT's profile. The zero value leaves it to the binary.
type boltMethod string

const (
	byInstrumenting boltMethod = "instrument"
	bySampling      boltMethod = "sample"
)

// bolt lays out the linked program and its own libraries again.
type bolt struct {
	method boltMethod
	// major is the version asked for, or 0.
	major   int
	options []string

	tools    boltTools
	static   bool
	evidence string
}

// reservedBoltOptions are those that the stage itself must decide.
var reservedBoltOptions = []string{
	"o",
	"data",
	"p",
	"perfdata",
	"instrument",
	"instrumentation-file",
	"instrumentation-file-append-pid",
	"instrumentation-sleep-time",
	"hugify",
}

func newBolt(r request) (stage, error) {
	s := new(bolt)
	for _, argument := range r.arguments {
		major, err := strconv.Atoi(argument)
		switch method := boltMethod(argument); {
		case slices.Contains(reservedBoltOptions, boltOptionName(argument)) && argument[0] == '-':
			return nil, fmt.Errorf(
				"sets -%s itself; see +bolt=instrument, +bolt=sample and +hugify",
				boltOptionName(argument),
			)
		case argument[0] == '-':
			s.options = append(s.options, argument)
		case err == nil && major > 0 && s.major == 0:
			s.major = major
		case (method == byInstrumenting || method == bySampling) && s.method == "":
			s.method = method
		default:
			return nil, fmt.Errorf(
				"cannot take %q: give one of instrument and sample, one LLVM version, and any of llvm-bolt's -options",
				argument,
			)
		}
	}
	return s, nil
}

func boltOptionName(option string) string {
	name, _, _ := strings.Cut(strings.TrimLeft(option, "-"), "=")
	return name
}

func (s *bolt) require(ctx context.Context, j *job, r *recipe) (err error) {
	all := slices.Concat(r.project, r.flags, r.libs, r.link)
	s.static = slices.Contains(all, "-static") || slices.Contains(all, "-static-pie")
	if !j.isPrebuilt() {
		if r.linker.name == gold && slices.ContainsFunc(all, dropsSections.MatchString) {
			return skip("gold crashes when it keeps relocations and drops or folds sections; use +lld or +mold")
		}
		j.add(r, emitRelocations)
		addFixedAddresses(j, r)
		if j.tc.Family == GCC {
			// BOLT splits functions itself, and handles those already split badly.
			j.add(r, "-fno-reorder-blocks-and-partition")
		}
		if j.tc.Family == GCC && s.static {
			// Without this table, exceptions are unwound by the frames of the old code.
			j.add(r, "-Wl,--eh-frame-hdr")
		}
	}
	var runtimes []string
	if s.method != bySampling && !s.static {
		runtimes = append(runtimes, instrumentationRuntime)
	}
	if j.stage(hugifyStage) != nil {
		runtimes = append(runtimes, hugifyRuntime)
	}
	if s.tools, err = findBolt(ctx, j, *r, s.major, runtimes...); err != nil {
		return err
	}
	return s.checkStatic()
}

func (s *bolt) checkStatic() error {
	if s.static && s.tools.major == oldestBolt {
		return skip("static programs crash after BOLT %d; use +bolt=19", s.tools.major)
	}
	return nil
}

var dropsSections = regexp.MustCompile(`--gc-sections|--icf=(all|safe)`)

// A boltTarget is an image that BOLT can read.
type boltTarget struct {
	image
	// relocatable says that it kept its relocations, so its functions can move.
	relocatable bool
}

func (s *bolt) rewrite(ctx context.Context, j *job, a *artifact) error {
	targets, err := s.examine(j, a)
	if err != nil {
		return err
	}
	// A second training could give another layout than the one that was timed.
	trained, trainedTargets := cmp.Or(a.plain, a), slices.Clone(targets)
	for i, in := range targets {
		trainedTargets[i].image = trained.current(in.image)
	}
	fdata, source, err := s.profile(ctx, j, trained, trainedTargets)
	if err != nil {
		return err
	}
	var reports []string
	for i, in := range targets {
		if info, err := os.Stat(j.tree.Path(fdata[i])); !j.dry && (err != nil || info.Size() == 0) {
			reports = append(reports, in.name+" has no profile")
			continue
		}
		log, err := s.tools.rewrite(ctx, j, a, in.image, append(s.optimising(j, in), "-data="+fdata[i]))
		if err != nil {
			return err
		}
		if j.dry {
			continue
		}
		after := a.current(in.image)
		use, err := readBoltUse(log, in.path, after.path)
		if err != nil {
			return fmt.Errorf("%s: %w", in.name, err)
		}
		if reports = append(reports, use.describe(in, len(targets) > 1)); use.profiled > 0 {
			s.evidence = fmt.Sprintf("BOLT %d, %s: ", s.tools.major, source)
		}
	}
	if s.evidence == "" && !j.dry {
		return fmt.Errorf(
			"the profile fits no function that BOLT can optimise (%s); train for longer, on $BIN's own code",
			strings.Join(reports, "; "),
		)
	}
	s.evidence += strings.Join(reports, "; ")
	return nil
}

// examine gives the images that BOLT can read, and learns whether a is static.
func (s *bolt) examine(j *job, a *artifact) (targets []boltTarget, err error) {
	for _, im := range a.images() {
		if j.dry && !j.isPrebuilt() {
			return []boltTarget{{im, true}}, nil
		}
		info, errInfo := elfinfo.Read(j.tree.Path(im.path))
		linkage, errLinkage := elfinfo.ReadLinkage(j.tree.Path(im.path))
		if err := errors.Join(errInfo, errLinkage); err != nil {
			return nil, fmt.Errorf("%s: %w", im.name, err)
		}
		s.static = s.static || linkage.Static
		var problem string
		switch {
		case info.HasSection(".note.bolt_info"), info.HasSection(".bolt.org."):
			problem = "has been through BOLT already; give the original"
		case !info.HasSection(".symtab"):
			problem = "is stripped, and BOLT needs its symbols"
		default:
			targets = append(targets, boltTarget{im, info.HasSection(".rela.text")})
			continue
		}
		if im.library == "" {
			return nil, fmt.Errorf("%s %s", im.name, problem)
		}
		j.note(fmt.Sprintf("BOLT left out %s, which %s", im.name, problem))
	}
	if j.stage(hugifyStage) != nil && !targets[0].relocatable {
		return nil, skip(
			"+hugify must move functions, and %s has no relocations; link it with %s",
			targets[0].name,
			emitRelocations,
		)
	}
	return targets, s.checkStatic()
}

// profile trains, and gives the path of each target's profile, and its source.
func (s *bolt) profile(
	ctx context.Context,
	j *job,
	a *artifact,
	targets []boltTarget,
) (fdata []string, source string, err error) {
	obstacle := ""
	if s.static {
		obstacle = "the program is static"
	}
	var images []image
	for _, in := range targets {
		if images = append(images, in.image); !in.relocatable {
			obstacle = in.name + " has no relocations"
		}
	}
	switch {
	case obstacle != "" && s.method == byInstrumenting:
		return nil, "", skip("%s, so BOLT cannot instrument it; use +bolt=sample", obstacle)
	case obstacle != "" || s.method == bySampling:
		return s.sample(ctx, j, a, images)
	}
	options := slices.DeleteFunc(
		slices.Clone(s.options),
		func(option string) bool { return !instrumentingOption.MatchString(option) },
	)
	fdata, err = s.tools.countEdges(ctx, j, a, images, options)
	return fdata, "instrumented", err
}

// sample records a's training, and writes a profile for each image.
func (s *bolt) sample(
	ctx context.Context,
	j *job,
	a *artifact,
	images []image,
) (fdata []string, source string, err error) {
	perf, err := j.sampler(ctx)
	if err != nil {
		return nil, "", err
	}
	files, err := j.train(ctx, a, perf.training())
	if err != nil {
		return nil, "", err
	}
	in := inputs{
		words: append(perf.script("SAMPLES"), "bolt"),
		files: slices.Concat(files, j.withLibraries(ctx, perf.perf, s.tools.path)),
	}
	for i, im := range images {
		fdata, in.files = append(fdata, fdataFile(j, i)), append(in.files, im.path)
	}
	if j.list(perf.script("SAMPLES")...); j.dry {
		return fdata, "", nil
	}
	source, err = derive(j, in, fdata, func() (string, error) {
		recording, err := perf.read(ctx, j, nil, files...)
		if err != nil {
			return "", err
		}
		var own uint64
		for i, im := range images {
			samples := samplesOf(recording, im)
			if err := s.tools.writeSampled(ctx, j, im, samples, fdata[i]); err != nil {
				return "", fmt.Errorf("%s: %w", im.name, err)
			}
			for _, file := range samples {
				own += file.Count
			}
		}
		if own == 0 {
			return "", fmt.Errorf(
				"none of %d samples fell in the program; training must run $BIN, and spend time in its own code",
				recording.Count,
			)
		}
		return fmt.Sprintf("%d %s (%d%% in its own code)", recording.Count, perf, 100*own/recording.Count), nil
	})
	return fdata, source, err
}

// instrumentingOption matches the user's options that instrumenting gets too.
var instrumentingOption = regexp.MustCompile(`^--?(instrument|conservative-instr|skip-funcs|funcs|runtime-)`)

// optimising gives the default options, less those that the user's replace, and then those.
func (s *bolt) optimising(j *job, in boltTarget) []string {
	options := []string{"-reorder-blocks=ext-tsp", "-split-functions", "-split-all-cold"}
	if in.relocatable {
		order := "cdsort"
		if s.tools.major < 18 {
			order = "hfsort+"
		}
		options = append(options, "-split-eh", "-reorder-functions="+order)
	}
	if j.annotated {
		options = append(options, "-update-debug-sections")
	}
	if j.stage(hugifyStage) != nil && in.library == "" {
		options = append(options, "-hugify")
	}
	if stripper, ok := j.stage("strip").(*strip); ok {
		// GNU strip before 2.44, and older llvm-strip, wreck BOLT's new program headers.
		// And llvm-strip refuses the .rela.plt that BOLT leaves in GNU ld's static programs.
		if own := s.tools.sibling(
			"llvm-strip",
		); s.tools.major >= 19 && j.isFile(own) &&
			(!s.static || j.tc.Family == Clang) {
			stripper.tool = own
		} else {
			options = append(options, "-use-gnu-stack")
			j.note(
				"so that it survives stripping, BOLT's output lacks the header that marks the stack as not executable",
			)
		}
	}
	for _, option := range s.options {
		options = slices.DeleteFunc(
			options,
			func(old string) bool { return boltOptionName(old) == boltOptionName(option) },
		)
	}
	return append(options, s.options...)
}

// boltUse counts an image's functions by what BOLT did with them.
type boltUse struct {
	functions, profiled, reordered, moved int
	// unsupported ones have a profile, and control flow that BOLT cannot follow.
	unsupported, stale int
}

var (
	boltProfiled = regexp.MustCompile(
		`(\d+) out of (\d+) functions in the binary .* have non-empty execution profile`,
	)
	boltReordered   = regexp.MustCompile(`reordering modified layout of (\d+) `)
	boltUnsupported = regexp.MustCompile(`(\d+) functions? with profile could not be optimized`)
	boltStale       = regexp.MustCompile(`(\d+) \(.*\) functions? ha(?:ve|s) invalid \(possibly stale\) profile`)
)

func readBoltUse(log, before, after string) (boltUse, error) {
	number := func(pattern *regexp.Regexp, group int) (n int) {
		if m := pattern.FindStringSubmatch(log); m != nil {
			n, _ = strconv.Atoi(m[group])
		}
		return n
	}
	use := boltUse{
		profiled: number(boltProfiled, 1), functions: number(boltProfiled, 2), reordered: number(boltReordered, 1),
		unsupported: number(boltUnsupported, 1), stale: number(boltStale, 1),
	}
	if 2*use.stale > use.profiled {
		return use, fmt.Errorf(
			"the profile does not fit %d of its %d functions; the training ran another build",
			use.stale,
			use.profiled,
		)
	}
	if info, err := elfinfo.Read(after); err != nil || !info.HasSection(".note.bolt_info") {
		return use, errors.Join(errors.New("llvm-bolt succeeded, but its output does not have its mark"), err)
	}
	old, errOld := profiles.ReadCodeMap(before)
	now, errNow := profiles.ReadCodeMap(after)
	use.moved = old.Moved(now)
	return use, errors.Join(errOld, errNow)
}

func (u boltUse) describe(in boltTarget, named bool) string {
	text := fmt.Sprintf(
		"%d of %d functions have a profile, %d have a new block order, ",
		u.profiled,
		u.functions,
		u.reordered,
	)
	if in.relocatable {
		text += fmt.Sprintf("%d moved", u.moved)
	} else {
		text += "none can move without relocations"
	}
	if u.unsupported > 0 {
		text += fmt.Sprintf(", %d more ran but cannot be optimised", u.unsupported)
	}
	if u.stale > 0 {
		text += fmt.Sprintf(", %d do not fit their profile", u.stale)
	}
	if named {
		text = "in " + in.name + " " + text
	}
	return text
}

func (s *bolt) prove(context.Context, *job, *artifact) (string, error) { return s.evidence, nil }
