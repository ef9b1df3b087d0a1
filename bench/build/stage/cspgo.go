//go:build linux

package stage

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/build/toolchain"
)

func init() {
	register(definition{
		name:    "cspgo",
		phase:   applyingProfile,
		rank:    20,
		traits:  usesCounts,
		needs:   usesCounts,
		only:    toolchain.Clang,
		readsIR: true,
		create:  withoutArguments[cspgo],
	})
}

// cspgo trains a second time after PGO has inlined, so that each inlined copy
// of a function gets counts of its own.
type cspgo struct {
	// counted is the number of functions in the second profile.
	counted int
}

const contextProfileName = "context.profdata"

func (*cspgo) require(ctx context.Context, c *cell, _ *draft) error {
	return requireLLVMProfiling(ctx, c)
}

func (s *cspgo) feed(ctx context.Context, c *cell, r *driver.Recipe) error {
	made, err := s.buildForTraining(ctx, c, *r)
	if err != nil {
		return err
	}
	merged, err := c.train(ctx, made.artifact, made.training)
	if err != nil {
		return err
	}
	*r = linkedWith(c, *r, contextProfile{})
	return c.Do(step.Step{Inputs: merged}, func() (err error) {
		s.counted, err = contextProfile{}.functions(ctx, c)
		if err == nil && s.counted == 0 {
			err = errors.New("the second training counted nothing; the flags must optimise, as -O2 does")
		}
		return err
	})
}

func (s *cspgo) buildForTraining(ctx context.Context, c *cell, r driver.Recipe) (trainingBuild, error) {
	first, ok := r.Profile.(llvmProfile)
	if !ok || first.frontEnd {
		return trainingBuild{}, errors.New(
			"it builds on a profile from -fprofile-generate, not from -fprofile-instr-generate",
		)
	}
	r, err := savingAllCounts(ctx, c, r)
	if err != nil {
		return trainingBuild{}, err
	}
	r = r.With("-fcs-profile-generate", "-fprofile-update=prefer-atomic")
	instrumented, err := c.Make(ctx, linkedWith(c, r, first))
	if err != nil {
		return trainingBuild{}, fmt.Errorf("instrumented build: %w", err)
	}
	t := llvmTraining(ctx, c)
	merge := t.merge
	t.merged = contextProfileName
	t.merge = func(dir, out string) []string { return append(merge(dir, out), first.File(c.Cell, driver.Object{})) }
	return trainingBuild{instrumented, t}, nil
}

func (s *cspgo) scriptTraining(ctx context.Context, c *cell, e *export, fed driver.Recipe) (bool, error) {
	build := func(c *cell) (trainingBuild, error) { return s.buildForTraining(ctx, c, fed) }
	return scriptFeedback(ctx, c, e, "cspgo", build)
}

// linkedWith gives a profile to the link too. Under LTO the linker inlines, and so it applies the second profile.
func linkedWith(c *cell, r driver.Recipe, p driver.Profile) driver.Recipe {
	r.Profile = p
	r.Link = append(slices.Clip(r.Link), "-fprofile-use="+p.File(c.Cell, driver.Object{}))
	return r
}

func (s *cspgo) prove(_ context.Context, _ *cell, a *driver.Artifact) (string, error) {
	if slices.ContainsFunc(a.Objects, func(o driver.Object) bool { return o.IR }) {
		switch stale := strings.Count(a.LinkTrace, "(hash mismatch)"); {
		case !strings.Contains(a.LinkPlan, "cs-profile-path="):
			return "", errors.New("the linker was not given the second profile")
		case stale > 0:
			return "", fmt.Errorf("the linker found the second profile stale for %d of %d functions", stale, s.counted)
		}
		return fmt.Sprintf("the linker took counts after inlining for %d functions, none of them stale", s.counted), nil
	}
	matched := totalUse(a.Objects).AfterInlining
	if matched == 0 {
		return "", fmt.Errorf("the compiler applied none of the second profile's %d functions", s.counted)
	}
	return fmt.Sprintf("counts after inlining applied to %d functions", matched), nil
}

// A contextProfile holds the counts of both trainings.
type contextProfile struct{}

func (contextProfile) File(c *driver.Cell, _ driver.Object) string {
	return filepath.Join(c.Out, contextProfileName)
}

func (p contextProfile) Options(c *driver.Cell, o driver.Object) []string {
	return llvmProfile{}.optionsFor(p.File(c, o))
}

func (contextProfile) Reporting(c *driver.Cell, o driver.Object) []string {
	return llvmProfile{}.Reporting(c, o)
}

// Use reads a log that has the IR twice: after the first profile was applied, and after the second.
func (contextProfile) Use(c *driver.Cell, o driver.Object, log string) (driver.ProfileUse, error) {
	const heading = "*** IR Dump After "
	first, second := log, ""
	if last := strings.LastIndex(log, heading); last > strings.Index(log, heading) {
		first, second = log[:last], log[last:]
	}
	use, err := llvmProfile{}.Use(c, o, first)
	if err != nil || !strings.Contains(second, `!"CSInstrProf"`) {
		return use, err
	}
	late, err := llvmProfile{}.Use(c, o, second)
	use.AfterInlining = late.Matched
	return use, err
}

var totalFunctions = regexp.MustCompile(`Total functions: (\d+)`)

// functions counts the functions that have counts from the second training.
func (p contextProfile) functions(ctx context.Context, c *cell) (int, error) {
	profdata, err := c.Toolchain.Tool(ctx, "llvm-profdata")
	if err != nil {
		return 0, err
	}
	_, summary, err := c.Run(ctx, profdata, "show", "--showcs", p.File(c.Cell, driver.Object{}))
	if m := totalFunctions.FindStringSubmatch(summary); m != nil {
		return strconv.Atoi(m[1])
	}
	return 0, err
}
