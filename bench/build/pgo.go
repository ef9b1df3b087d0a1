//go:build linux

package build

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/elfinfo"
)

func init() {
	register(definition{
		name: "pgo", rank: 30, trains: true,
		spelledBy: func(flag string) bool {
			name, _, _ := strings.Cut(flag, "=")
			return name == "-fprofile-use" || name == "-fprofile-instr-use"
		},
		create: func(r request) (stage, error) {
			supplied, err := r.file()
			return &pgo{supplied: supplied}, err
		},
	})
}

// A profile is fed to the compiler, which says how much of it fitted.
type profile interface {
	// flags make the compiler use the profile for an object, and report on it.
	flags(j *job, o object) []string
	// file is the part of the profile that the object depends on.
	file(j *job, o object) string
	// use reads the compiler's report, given what it printed.
	use(j *job, o object, log string) (profileUse, error)
}

// profileUse counts a program's functions by how the profile fitted them.
type profileUse struct {
	Functions, Matched int
	// Stale functions are in the profile with another control flow.
	Stale int
	// AfterInlining counts those that a second, context-sensitive profile fitted.
	AfterInlining int
}

func totalUse(objects []object) (total profileUse) {
	for _, o := range objects {
		total.Functions += o.use.Functions
		total.Matched += o.use.Matched
		total.Stale += o.use.Stale
		total.AfterInlining += o.use.AfterInlining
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

func (s *pgo) require(ctx context.Context, j *job, r *recipe) (err error) {
	s.tolerant = hasPrefix(slices.Concat(r.project, r.flags), tolerateStale, "-Wno-coverage-mismatch")
	// Warnings are the evidence, and clang does not know GCC's option.
	quiet := func(flag string) bool { return flag == "-w" || strings.HasSuffix(flag, "coverage-mismatch") }
	for _, flags := range []*[]string{&r.project, &r.projectCXX, &r.flags} {
		*flags = slices.DeleteFunc(slices.Clone(*flags), quiet)
	}
	if s.supplied != "" {
		s.supplied, err = j.locate(s.supplied)
		return err
	}
	if j.tc.Family == Clang {
		return requireLLVMProfiling(ctx, j)
	}
	return nil
}

const tolerateStale = "-Wno-error=coverage-mismatch"

func (s *pgo) feed(ctx context.Context, j *job, r *recipe) (err error) {
	switch {
	case j.tc.Family == GCC && s.supplied != "":
		r.profile, err = suppliedGCCProfile(ctx, j, *r, s.supplied)
	case j.tc.Family == GCC:
		r.profile, err = gccProfile{}, s.train(ctx, j, *r, gccTraining(j))
	case s.supplied != "":
		r.profile, err = suppliedLLVMProfile(ctx, j, s.supplied)
	default:
		r.profile, err = llvmProfile{}, s.train(ctx, j, *r, llvmTraining(ctx, j))
	}
	return err
}

func (s *pgo) train(ctx context.Context, j *job, r recipe, t training) error {
	// Threads would otherwise lose counts, and GCC then rejects the profile.
	instrumented, err := j.make(ctx, r.with("-fprofile-generate", "-fprofile-update=prefer-atomic"))
	if err != nil {
		return fmt.Errorf("instrumented build: %w", err)
	}
	_, err = j.train(ctx, instrumented, t)
	return err
}

func (s *pgo) prove(_ context.Context, _ *job, a *artifact) (string, error) {
	use := totalUse(a.objects)
	evidence := fmt.Sprintf("profile matched %d of %d functions", use.Matched, use.Functions)
	if use.Stale > 0 {
		evidence += fmt.Sprintf("; it is stale for %d", use.Stale)
	}
	switch {
	case use.Matched == 0, s.supplied != "" && 2*use.Matched < use.Functions && !s.tolerant:
		return "", fmt.Errorf("%s; it is empty, or from other sources, flags or another compiler", evidence)
	case use.Stale > 0 && !s.tolerant:
		return "", fmt.Errorf(
			"%s; collect it again with these sources and flags, or accept it with %s",
			evidence,
			tolerateStale,
		)
	}
	info, err := elfinfo.Read(a.binary)
	if err == nil && info.HasSection("__llvm_prf_") {
		err = errors.New("the final binary is still instrumented")
	}
	return evidence, err
}
