//go:build linux

package stage

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/internal/elfinfo"
)

func init() {
	register(definition{
		name:      "pgo",
		phase:     applyingProfile,
		rank:      10,
		traits:    usesCounts,
		spelledBy: anyOption("-fprofile-use", "-fprofile-instr-use"),
		create:    newPGO,
	})
}

// totalUse adds up how well a profile fitted each object.
func totalUse(objects []driver.Object) (total driver.ProfileUse) {
	for _, o := range objects {
		total.Functions += o.Use.Functions
		total.Matched += o.Use.Matched
		total.Stale += o.Use.Stale
		total.AfterInlining += o.Use.AfterInlining
	}
	return total
}

// pgo is profile-guided optimisation by instrumentation.
type pgo struct {
	// supplied is the user's profile, or empty to train.
	supplied string
	// tolerant says that the user's flags accept stale functions.
	tolerant bool
}

func newPGO(r request) (stage, error) {
	supplied, err := r.file()
	return &pgo{supplied: supplied}, err
}

func (s *pgo) require(ctx context.Context, c *cell, r *draft) (err error) {
	s.tolerant = driver.HasPrefix(slices.Concat(r.AllOwn(), r.Flags), tolerateStale, "-Wno-coverage-mismatch")
	r.RelativePaths = true
	// Flags that silence warnings are removed, because the warnings are the evidence.
	// So is tolerateStale, which clang does not know.
	quiet := func(flag string) bool { return flag == "-w" || strings.HasSuffix(flag, "coverage-mismatch") }
	for _, flags := range []*[]string{&r.Project, &r.ProjectCXX, &r.ProjectFortran, &r.Flags} {
		*flags = slices.DeleteFunc(slices.Clone(*flags), quiet)
	}
	if s.supplied != "" {
		s.supplied, err = c.locate(s.supplied)
		return err
	}
	if c.Toolchain.Family == toolchain.Clang {
		return requireLLVMProfiling(ctx, c)
	}
	return nil
}

// tolerateStale is the flag by which a user accepts a profile that no longer fits some functions.
const tolerateStale = "-Wno-error=coverage-mismatch"

func (s *pgo) feed(ctx context.Context, c *cell, r *driver.Recipe) (err error) {
	switch {
	case s.supplied == "":
		return s.train(ctx, c, r)
	case c.Toolchain.Family == toolchain.GCC:
		r.Profile, err = suppliedGCCProfile(ctx, c, *r, s.supplied)
	default:
		r.Profile, err = suppliedLLVMProfile(ctx, c, s.supplied)
	}
	return err
}

func (s *pgo) train(ctx context.Context, c *cell, r *driver.Recipe) error {
	made, err := s.buildForTraining(ctx, c, *r)
	if err != nil {
		return err
	}
	if c.Toolchain.Family == toolchain.GCC {
		r.Profile = gccProfile{}
	} else {
		r.Profile = llvmProfile{}
	}
	_, err = c.train(ctx, made.artifact, made.training)
	return err
}

func (s *pgo) buildForTraining(ctx context.Context, c *cell, r driver.Recipe) (trainingBuild, error) {
	if s.supplied != "" {
		return trainingBuild{}, nil
	}
	r, err := savingAllCounts(ctx, c, r)
	if err != nil {
		return trainingBuild{}, err
	}
	// Threads would otherwise lose counts, and GCC then rejects the profile.
	instrumented, err := c.Make(ctx, r.With("-fprofile-generate", "-fprofile-update=prefer-atomic"))
	if err != nil {
		return trainingBuild{}, fmt.Errorf("instrumented build: %w", err)
	}
	if c.Toolchain.Family == toolchain.GCC {
		return trainingBuild{instrumented, gccTraining(c)}, nil
	}
	return trainingBuild{instrumented, llvmTraining(ctx, c)}, nil
}

func (s *pgo) scriptTraining(ctx context.Context, c *cell, e *export, fed driver.Recipe) (bool, error) {
	build := func(c *cell) (trainingBuild, error) { return s.buildForTraining(ctx, c, fed) }
	return scriptFeedback(ctx, c, e, "pgo", build, adoptGCDA(c)...)
}

func (*pgo) keepFiles(c *cell, e *export) {
	if p, ok := e.recipe.Profile.(gccProfile); ok {
		p.keepFiles(c, e)
	}
}

func (s *pgo) prove(_ context.Context, _ *cell, a *driver.Artifact) (string, error) {
	use := totalUse(a.Objects)
	evidence := fmt.Sprintf("profile matched %d of %d functions", use.Matched, use.Functions)
	if use.Stale > 0 {
		evidence += fmt.Sprintf("; it is stale for %d", use.Stale)
	}
	missesMost := s.supplied != "" && 2*use.Matched < use.Functions
	switch {
	case use.Matched == 0, missesMost && !s.tolerant:
		return "", fmt.Errorf("%s; it is empty, or from other sources, flags or another compiler", evidence)
	case use.Stale > 0 && !s.tolerant:
		return "", fmt.Errorf("%s; collect it again with these sources and flags, or accept it with %s",
			evidence, tolerateStale)
	}
	return evidence, checkNotInstrumented(a)
}

func checkNotInstrumented(a *driver.Artifact) error {
	info, err := elfinfo.Read(a.Binary)
	if err == nil && info.HasSection("__llvm_prf_") {
		return errors.New("the final binary is still instrumented")
	}
	return err
}
