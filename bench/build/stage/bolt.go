//go:build linux

package stage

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

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/internal/elfinfo"
)

func init() {
	register(definition{
		name:     "bolt",
		phase:    rewritingBinary,
		rank:     10,
		traits:   rewritesCode | ordersFunctions,
		prebuilt: true,
		create:   func(r request) (stage, error) { return newBolt(r) },
	})
}

// A boltMethod is a way to get BOLT's profile. With the zero value, the stage instruments if it can.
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

	tools  boltTools
	static bool
	// obstacle, unless empty, says why this host cannot instrument the program.
	obstacle string
	evidence string
	// used is how the targets were profiled.
	used    boltMethod
	targets []boltTarget
	// applied holds BOLT's command for each target that had a profile, by the target's library.
	applied map[string][]string
}

// reservedBoltOptions are the options that the stage sets itself, so that a user may not.
var reservedBoltOptions = []string{
	"o", "data", "p", "perfdata", "hugify",
	"instrument", "instrumentation-file", "instrumentation-file-append-pid", "instrumentation-sleep-time",
}

func newBolt(r request) (*bolt, error) {
	s := new(bolt)
	for _, argument := range r.arguments {
		if err := s.takeArgument(argument); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// takeArgument reads the ARG of one "+bolt=ARG".
func (s *bolt) takeArgument(argument string) error {
	if strings.HasPrefix(argument, "-") {
		if name := boltOptionName(argument); slices.Contains(reservedBoltOptions, name) {
			return fmt.Errorf("sets -%s itself; see +bolt=instrument, +bolt=sample and +hugify", name)
		}
		s.options = append(s.options, argument)
		return nil
	}
	major, err := strconv.Atoi(argument)
	isVersion := err == nil && major > 0
	method := boltMethod(argument)
	isMethod := method == byInstrumenting || method == bySampling
	switch {
	case isVersion && s.major == 0:
		s.major = major
	case isMethod && s.method == "":
		s.method = method
	default:
		return fmt.Errorf("cannot take %q: give one of instrument and sample, one LLVM version, "+
			"and any of llvm-bolt's -options", argument)
	}
	return nil
}

func boltOptionName(option string) string {
	name, _, _ := strings.Cut(strings.TrimLeft(option, "-"), "=")
	return name
}

func (s *bolt) require(ctx context.Context, c *cell, r *draft) error {
	all := slices.Concat(r.Project, r.Flags, r.Libs, r.Link)
	s.static = slices.Contains(all, "-static") || slices.Contains(all, "-static-pie")
	if c.Kind() != driver.Prebuilt {
		if r.Linker.Name == toolchain.Gold && slices.ContainsFunc(all, dropsSections.MatchString) {
			return toolchain.Skip(
				"gold crashes when it keeps relocations and drops or folds sections; use +lld or +mold",
			)
		}
		r.add(emitRelocations)
		addFixedAddresses(r)
		if c.Toolchain.Family == toolchain.GCC {
			// BOLT splits functions itself, and does badly on functions that GCC has split already.
			r.add("-fno-reorder-blocks-and-partition")
		}
		if c.Toolchain.Family == toolchain.GCC && s.static {
			// Without this table, exceptions are unwound by the frames of the old code.
			r.add("-Wl,--eh-frame-hdr")
		}
	}
	return s.findTools(ctx, c, r, all)
}

// findTools finds a BOLT that works on this host, with the runtimes that the stage needs.
// All holds the program's flags.
func (s *bolt) findTools(ctx context.Context, c *cell, r *draft, all []string) (err error) {
	if s.tools, err = findBolt(ctx, c, *r.Recipe, s.major); err != nil {
		return err
	}
	host := thisBoltHost()
	if err := host.check(s.tools.major, all, c.traits.has(wantsHugePages)); err != nil {
		return err
	}
	s.obstacle = host.instrumentingObstacle(s.tools.major, all)
	var runtimes []string
	if s.method != bySampling && !s.static && s.obstacle == "" {
		runtimes = append(runtimes, instrumentationRuntime)
	}
	if c.traits.has(wantsHugePages) {
		runtimes = append(runtimes, hugifyRuntime)
	}
	if s.tools, err = findBolt(ctx, c, *r.Recipe, s.major, runtimes...); err != nil {
		return err
	}
	return s.checkStatic()
}

func (s *bolt) checkStatic() error {
	if s.static && s.tools.major == oldestBolt {
		return toolchain.Skip("static programs crash after BOLT %d; use +bolt=19", s.tools.major)
	}
	return nil
}

var dropsSections = regexp.MustCompile(`--gc-sections|--icf=(all|safe)`)

// A boltTarget is an image that BOLT can read.
type boltTarget struct {
	driver.Image
	// relocatable says that it kept its relocations, so its functions can move.
	relocatable bool
}

func (s *bolt) rewrite(ctx context.Context, c *cell, a *driver.Artifact) error {
	targets, err := s.examine(c, a)
	if err != nil {
		return err
	}
	// An annotated build uses the profile of the plain one. A second training could give
	// another layout than the one that was timed.
	trained := cmp.Or(a.Plain, a)
	trainedTargets := slices.Clone(targets)
	for i, in := range targets {
		trainedTargets[i].Image = trained.Current(in.Image)
	}
	fdata, source, err := s.profile(ctx, c, trained, trainedTargets)
	if err != nil {
		return err
	}
	profiled := slices.Repeat([]bool{true}, len(targets))
	err = c.Do(step.Step{Inputs: fdata}, func() error {
		for i, file := range fdata {
			info, err := os.Stat(c.Path(file))
			profiled[i] = err == nil && info.Size() > 0
		}
		return nil
	})
	if err != nil {
		return err
	}
	// An image without a profile has no log.
	logs := map[boltTarget]string{}
	s.targets = targets
	s.applied = map[string][]string{}
	for i, in := range targets {
		if !profiled[i] {
			continue
		}
		options := append(s.optimising(c, a, in), "-data="+fdata[i])
		if logs[in], err = s.tools.rewrite(ctx, c, a, in.Image, options); err != nil {
			return err
		}
		for _, done := range a.RewritesOf(in.Image) {
			s.applied[in.Library] = done.Original("", "")
		}
	}
	return c.Do(step.Step{Inputs: a.Paths()}, func() error { return s.gatherEvidence(a, targets, logs, source) })
}

// gatherEvidence reads what BOLT did to each target of a. Source says how the profile was made.
func (s *bolt) gatherEvidence(
	a *driver.Artifact,
	targets []boltTarget,
	logs map[boltTarget]string,
	source string,
) error {
	var reports []string
	for _, in := range targets {
		log, ok := logs[in]
		if !ok {
			reports = append(reports, in.Name+" has no profile")
			continue
		}
		use, err := readBoltUse(log, in.Path, a.Current(in.Image).Path)
		if err != nil {
			return fmt.Errorf("%s: %w", in.Name, err)
		}
		reports = append(reports, use.describe(in, len(targets) > 1))
		if use.profiled > 0 {
			s.evidence = fmt.Sprintf("BOLT %d, %s: ", s.tools.major, source)
		}
	}
	if s.evidence == "" {
		return fmt.Errorf(
			"the profile fits no function that BOLT can optimise (%s); train for longer, on $BIN's own code",
			strings.Join(reports, "; "),
		)
	}
	s.evidence += strings.Join(reports, "; ")
	return nil
}

// examine returns the images that BOLT can read, and learns whether a is static. A dry run has no built images
// to read, and assumes that there is only the program.
func (s *bolt) examine(c *cell, a *driver.Artifact) (targets []boltTarget, err error) {
	if c.Kind() == driver.Prebuilt {
		// The file exists already, so even a dry run can read it.
		return s.readTargets(c, a)
	}
	targets = []boltTarget{{a.Images()[0], true}}
	err = c.Do(step.Step{Inputs: a.Paths()}, func() (err error) {
		targets, err = s.readTargets(c, a)
		return err
	})
	return targets, err
}

func (s *bolt) readTargets(c *cell, a *driver.Artifact) (targets []boltTarget, err error) {
	for _, im := range a.Images() {
		info, errInfo := elfinfo.Read(c.Path(im.Path))
		linkage, errLinkage := elfinfo.ReadLinkage(c.Path(im.Path))
		if err := errors.Join(errInfo, errLinkage); err != nil {
			return nil, fmt.Errorf("%s: %w", im.Name, err)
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
		if im.Library == "" {
			return nil, fmt.Errorf("%s %s", im.Name, problem)
		}
		c.Ledger.Note(fmt.Sprintf("BOLT left out %s, which %s", im.Name, problem))
	}
	if c.traits.has(wantsHugePages) && !targets[0].relocatable {
		return nil, toolchain.Skip("+hugify must move functions, and %s has no relocations; link it with %s",
			targets[0].Name, emitRelocations)
	}
	return targets, s.checkStatic()
}

// The first versions of LLVM that have some features.
const (
	firstWithCDSort = 18
	// firstWithSafeStrip is the first whose llvm-strip keeps the program headers that BOLT adds.
	firstWithSafeStrip = 19
)

// optimising returns BOLT's options for one target. An option of the user's replaces the default of the same name.
func (s *bolt) optimising(c *cell, a *driver.Artifact, in boltTarget) []string {
	options := []string{"-reorder-blocks=ext-tsp", "-split-functions", "-split-all-cold"}
	if in.relocatable {
		order := "cdsort"
		if s.tools.major < firstWithCDSort {
			order = "hfsort+"
		}
		options = append(options, "-split-eh", "-reorder-functions="+order)
	}
	if c.annotated {
		options = append(options, "-update-debug-sections")
	}
	if c.traits.has(wantsHugePages) && in.Library == "" {
		options = append(options, "-hugify")
	}
	if c.traits.has(strips) {
		// GNU strip before 2.44, and older llvm-strip, wreck BOLT's new program headers.
		// And llvm-strip refuses the .rela.plt that BOLT leaves in GNU ld's static programs.
		own := s.tools.sibling("llvm-strip")
		isRefused := s.static && c.Toolchain.Family != toolchain.Clang
		if s.tools.major >= firstWithSafeStrip && c.IsFile(own) && !isRefused {
			a.StripTool = own
		} else {
			options = append(options, "-use-gnu-stack")
			c.Ledger.Note(
				"so that it survives stripping, BOLT's output lacks the header that marks the stack as not executable",
			)
		}
	}
	for _, option := range s.options {
		isReplaced := func(old string) bool { return boltOptionName(old) == boltOptionName(option) }
		options = slices.DeleteFunc(options, isReplaced)
	}
	return append(options, s.options...)
}

func (s *bolt) prove(context.Context, *cell, *driver.Artifact) (string, error) {
	return s.evidence, nil
}
