//go:build linux

package build

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

func init() {
	register(definition{
		name: "cspgo", rank: 31, only: Clang, trains: true, implies: []string{"pgo"},
		create: plain(func(string) stage { return new(cspgo) }),
	})
}

// cspgo trains a second time after PGO has inlined, so that each inlined copy
// of a function gets counts of its own.
type cspgo struct {
	// counted is the number of functions in the second profile.
	counted int
}

const contextProfileName = "context.profdata"

func (*cspgo) require(ctx context.Context, j *job, _ *recipe) error {
	return requireLLVMProfiling(ctx, j)
}

func (s *cspgo) feed(ctx context.Context, j *job, r *recipe) error {
	first, ok := r.profile.(llvmProfile)
	if !ok || first.frontEnd {
		return errors.New("it builds on a profile from -fprofile-generate, not from -fprofile-instr-generate")
	}
	// Under LTO the linker inlines, and so it does the second round too.
	linkedWith := func(r recipe, p profile) recipe {
		r.profile, r.link = p, append(slices.Clip(r.link), "-fprofile-use="+p.file(j, object{}))
		return r
	}
	instrumented, err := j.make(
		ctx,
		linkedWith(r.with("-fcs-profile-generate", "-fprofile-update=prefer-atomic"), first),
	)
	if err != nil {
		return fmt.Errorf("instrumented build: %w", err)
	}
	t := llvmTraining(ctx, j)
	merge := t.merge
	t.merged, t.merge = contextProfileName, func(dir, out string) []string { return append(merge(dir, out), first.file(j, object{})) }
	if _, err := j.train(ctx, instrumented, t); err != nil {
		return err
	}
	if *r = linkedWith(*r, contextProfile{}); j.dry {
		return nil
	}
	s.counted, err = contextProfile{}.functions(ctx, j)
	if err == nil && s.counted == 0 {
		err = errors.New("the second training counted nothing; the flags must optimise, as -O2 does")
	}
	return err
}

func (s *cspgo) prove(_ context.Context, _ *job, a *artifact) (string, error) {
	if slices.ContainsFunc(a.objects, func(o object) bool { return o.ir }) {
		switch stale := strings.Count(a.linkTrace, "(hash mismatch)"); {
		case !strings.Contains(a.linkPlan, "cs-profile-path="):
			return "", errors.New("the linker was not given the second profile")
		case stale > 0:
			return "", fmt.Errorf("the linker found the second profile stale for %d of %d functions", stale, s.counted)
		}
		return fmt.Sprintf("the linker took counts after inlining for %d functions, none of them stale", s.counted), nil
	}
	matched := totalUse(a.objects).AfterInlining
	if matched == 0 {
		return "", fmt.Errorf("the compiler applied none of the second profile's %d functions", s.counted)
	}
	return fmt.Sprintf("counts after inlining applied to %d functions", matched), nil
}

// A contextProfile holds the counts of both trainings.
type contextProfile struct{}

func (contextProfile) file(j *job, _ object) string { return filepath.Join(j.out, contextProfileName) }

func (p contextProfile) flags(j *job, o object) []string {
	flags := llvmProfile{}.flags(j, o)
	flags[slices.Index(flags, "-fprofile-use="+llvmProfile{}.file(j, o))] = "-fprofile-use=" + p.file(j, o)
	return flags
}

// use reads a log in which the code is printed after each round.
func (contextProfile) use(j *job, o object, log string) (profileUse, error) {
	const heading = "*** IR Dump After "
	first, second := log, ""
	if last := strings.LastIndex(log, heading); last > strings.Index(log, heading) {
		first, second = log[:last], log[last:]
	}
	use, err := llvmProfile{}.use(j, o, first)
	if err != nil || !strings.Contains(second, `!"CSInstrProf"`) {
		return use, err
	}
	late, err := llvmProfile{}.use(j, o, second)
	use.AfterInlining = late.Matched
	return use, err
}

var totalFunctions = regexp.MustCompile(`Total functions: (\d+)`)

// functions counts those that the second training has counts for.
func (p contextProfile) functions(ctx context.Context, j *job) (int, error) {
	profdata, err := j.tool(ctx, "llvm-profdata")
	if err != nil {
		return 0, err
	}
	_, summary, err := j.run(ctx, profdata, "show", "--showcs", p.file(j, object{}))
	if m := totalFunctions.FindStringSubmatch(summary); m != nil {
		return strconv.Atoi(m[1])
	}
	return 0, err
}
