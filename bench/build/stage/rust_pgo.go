//go:build linux

package stage

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/driver/cargo"
	"github.com/optbench/optbench/bench/build/toolchain"
)

const (
	rustProfileUse = "-Cprofile-use"
	// rustTolerateStale stops the warnings by which stale functions are counted.
	rustTolerateStale = "-Cllvm-args=-no-pgo-warn-mismatch"
)

// rustPGO is profile-guided optimisation by rustc's instrumentation.
type rustPGO struct {
	// supplied is the user's profile, or empty to train.
	supplied string
	profdata string
}

func newRustPGO(r request) (stage, error) {
	supplied, err := r.file()
	return &rustPGO{supplied: supplied}, err
}

func (s *rustPGO) require(ctx context.Context, c *cell, _ *draft) (err error) {
	if s.profdata, err = c.Toolchain.Tool(ctx, "llvm-profdata"); err != nil {
		return toolchain.Skip("%v, or run `rustup component add llvm-tools`", err)
	}
	if s.supplied != "" {
		s.supplied, err = c.locate(s.supplied)
		return err
	}
	return cargo.CheckProfileRuntime(ctx, c.Toolchain)
}

func (s *rustPGO) feed(ctx context.Context, c *cell, r *driver.Recipe) error {
	if s.supplied != "" {
		r.Profile = rustProfile{}
		if _, err := suppliedLLVMProfile(ctx, c, s.supplied); err != nil {
			return fmt.Errorf("cannot use %s as a profile: %w", filepath.Base(s.supplied), err)
		}
		return nil
	}
	made, err := s.buildForTraining(ctx, c, *r)
	if err != nil {
		return err
	}
	r.Profile = rustProfile{}
	_, err = c.train(ctx, made.artifact, made.training)
	return err
}

func (s *rustPGO) buildForTraining(ctx context.Context, c *cell, r driver.Recipe) (trainingBuild, error) {
	if s.supplied != "" {
		return trainingBuild{}, nil
	}
	instrumented, err := c.Make(ctx, r.With("-Cprofile-generate"))
	if err != nil {
		return trainingBuild{}, fmt.Errorf("instrumented build: %w", err)
	}
	return trainingBuild{instrumented, llvmTraining(ctx, c)}, nil
}

func (s *rustPGO) scriptTraining(ctx context.Context, c *cell, e *export, fed driver.Recipe) (bool, error) {
	build := func(c *cell) (trainingBuild, error) { return s.buildForTraining(ctx, c, fed) }
	return scriptFeedback(ctx, c, e, "pgo", build)
}

// prove checks what LLVM did with the profile, because rustc silently accepts another program's profile.
func (s *rustPGO) prove(ctx context.Context, c *cell, a *driver.Artifact) (string, error) {
	ran, err := s.functionsThatRan(ctx, c)
	if err != nil {
		return "", err
	}
	use := totalUse(a.Objects)
	// Every Rust program has the same function main, which therefore shows nothing.
	use.Matched = max(use.Matched-1, 0)
	ran = max(ran-1, 0)
	fitsOwnCrate := a.Objects[0].Use.Matched > 1
	// A function that is compiled into several crates is counted in each.
	evidence := fmt.Sprintf("profile matched %d of its %d functions that ran", min(use.Matched, ran), ran)
	if use.Stale > 0 {
		evidence += fmt.Sprintf("; it is stale for %d", use.Stale)
	}
	switch {
	case use.Matched > 0 && !fitsOwnCrate:
		return "", fmt.Errorf("%s, but none in the program's own crate; it is of another program", evidence)
	case use.Matched == 0, s.supplied != "" && 2*use.Matched < ran:
		return "", fmt.Errorf(
			"%s; it is from other sources, another version of rustc, or other settings of cargo's profile",
			evidence,
		)
	case use.Stale > 0 && s.supplied != "":
		return "", fmt.Errorf("%s; collect it again with these sources and flags, or accept it with %s",
			evidence, rustTolerateStale)
	}
	return evidence, checkNotInstrumented(a)
}

var functionsWithCounts = regexp.MustCompile(`maximum count \(>= 1\): (\d+)`)

// functionsThatRan counts the functions that have a count in the profile.
func (s *rustPGO) functionsThatRan(ctx context.Context, c *cell) (int, error) {
	file := c.Path(rustProfile{}.File(c.Cell, driver.Object{}))
	summary, err := toolchain.Query(ctx, s.profdata, "show", "--value-cutoff=1", file)
	if err != nil {
		return 0, err
	}
	m := functionsWithCounts.FindStringSubmatch(summary)
	if m == nil {
		return 0, errors.New("llvm-profdata does not say how many functions of the profile ran")
	}
	return strconv.Atoi(m[1])
}

// A rustProfile is one indexed file for all crates.
type rustProfile struct{}

func (rustProfile) File(c *driver.Cell, _ driver.Object) string {
	return filepath.Join(c.Out, mergedProfile)
}

func (p rustProfile) Options(c *driver.Cell, o driver.Object) []string {
	return []string{rustProfileUse + "=" + p.File(c, o)}
}

// Reporting has LLVM print each function to which it gives counts that are not all zero.
func (rustProfile) Reporting(*driver.Cell, driver.Object) []string {
	return []string{"-Cllvm-args=-pgo-view-raw-counts=text"}
}

// Use counts phrases and not lines, since the threads of rustc print at once.
func (rustProfile) Use(_ *driver.Cell, _ driver.Object, log string) (use driver.ProfileUse, _ error) {
	use.Matched = strings.Count(log, "pgo-view-raw-counts: ")
	for line := range strings.Lines(log) {
		if isStaleWarning(line) {
			use.Stale++
		}
	}
	return use, nil
}
