//go:build linux

package stage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/driver/golang"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/bench/workload"
	profiles "github.com/optbench/optbench/internal/profile"
)

const (
	// goSamplePeriod is prime, so that no loop keeps step with it.
	goSamplePeriod = 499979 * time.Nanosecond
	// goSamplingTime gives as many samples as a minute under Go's own profiler.
	goSamplingTime = 3 * time.Second
	// mostGoSamples bounds the memory that the samples of one execution take, at 16 KiB each.
	mostGoSamples = 10_000
)

// goPGO is Go's profile-guided optimisation, from samples of the program as it is built without a profile.
type goPGO struct {
	// supplied is the user's profile, or empty to train. Named is what the user called it.
	supplied, named string
	// plain is the build without the profile, with its symbols.
	plain *driver.Artifact
	fit   golang.Fit
}

func newGoPGO(r request) (stage, error) {
	named, err := r.file()
	return &goPGO{named: named}, err
}

func (s *goPGO) require(_ context.Context, c *cell, r *draft) (err error) {
	if c.FlagSet.Project || driver.HasPrefix(r.Flags, "-pgo=") {
		// The build that is sampled must not have the project's own profile.
		r.addFreely(golang.NoProfile)
	}
	if s.named != "" {
		s.supplied, err = c.locate(s.named)
		return err
	}
	if emulator := c.Toolchain.Exec; len(emulator) > 0 {
		return toolchain.Skip("the samples would be of %s, not the program; name a profile, as in +pgo=FILE",
			emulator[0])
	}
	if err := launch.CanSample(); err != nil {
		return toolchain.Skip("sampling is unavailable: %v; or name a profile, as in +pgo=FILE", err)
	}
	return nil
}

func (s *goPGO) buildForTraining(ctx context.Context, c *cell, r driver.Recipe) (trainingBuild, error) {
	a, err := c.Make(ctx, r)
	if err != nil {
		return trainingBuild{}, fmt.Errorf("build without the profile: %w", err)
	}
	s.plain = a.Unstripped()
	if s.supplied != "" {
		return trainingBuild{}, nil
	}
	timer := sampler{}.event()
	timer.Period = uint64(goSamplePeriod)
	t := training{
		collector: &goCollector{program: s.plain}, sampling: timer, atLeast: goSamplingTime, suffix: golang.ProfileName,
	}
	return trainingBuild{s.plain, t}, nil
}

func (s *goPGO) feed(ctx context.Context, c *cell, r *driver.Recipe) error {
	made, err := s.buildForTraining(ctx, c, *r)
	if err != nil {
		return err
	}
	if s.supplied == "" {
		if _, err := c.train(ctx, made.artifact, made.training); err != nil {
			return err
		}
	}
	r.Profile = golang.Profile{}
	file := r.Profile.File(c.Cell, driver.Object{})
	// The compiler would silently accept a useless profile, and compile every package again for it.
	return c.Do(step.Step{Inputs: []string{s.plain.Binary}, Outputs: []string{file}}, func() error {
		return s.check(c, file)
	})
}

// check puts any supplied profile at file, and makes sure that the profile there fits this program.
func (s *goPGO) check(c *cell, file string) (err error) {
	if s.supplied != "" {
		if !c.IsFile(s.supplied) {
			return fmt.Errorf("%s is not a file", s.named)
		}
		if err := c.Place(s.supplied, file); err != nil {
			return err
		}
	}
	in := step.Inputs{Words: []string{"fit of a Go profile"}, Files: []string{file, s.plain.Binary}}
	s.fit, err = step.Derive(c.Folder, in, nil, func() (golang.Fit, error) {
		return golang.CheckProfile(file, s.plain.Binary)
	})
	unfit, isUnfit := errors.AsType[*golang.Unfit](err)
	switch {
	case isUnfit && s.supplied != "":
		return fmt.Errorf("%s cannot be used: %w", s.named, unfit)
	case isUnfit:
		return fmt.Errorf("the training's profile cannot be used: %w; give the program more work under train", unfit)
	}
	return err
}

func (s *goPGO) prove(_ context.Context, c *cell, a *driver.Artifact) (string, error) {
	file, guided := golang.Profile{}.File(c.Cell, driver.Object{}), a.Unstripped().Binary
	in := step.Inputs{Words: []string{"calls inlined by a Go profile"}, Files: []string{file, s.plain.Binary, guided}}
	var inlined int
	err := c.Ledger.Trial(func() (err error) {
		inlined, err = step.Derive(c.Folder, in, nil, func() (int, error) {
			return golang.NewlyInlined(file, s.plain.Binary, guided)
		})
		return err
	})
	return fmt.Sprintf("%s; %d more of its calls are inlined than without it", s.fit, inlined), err
}

// A goCollector makes the profile of a Go program.
type goCollector struct {
	program *driver.Artifact
	// profile is nil until the first execution.
	profile *profiles.GoProfile
}

func (*goCollector) String() string { return fmt.Sprint("Go samples ", goSamplePeriod, goSamplingTime) }

func (*goCollector) ask(o *workload.Options) {
	o.SamplePeriod, o.MostSamples = goSamplePeriod, mostGoSamples
}

func (g *goCollector) add(p *launch.Profile) error {
	if g.profile == nil {
		code, err := profiles.OpenGoProgram(g.program.Binary)
		if err != nil {
			return fmt.Errorf("%s: %w", g.program.Name, err)
		}
		g.profile = code.NewProfile(goSamplePeriod)
	}
	if p == nil {
		return errors.New("the execution left no samples")
	}
	for _, s := range p.Samples {
		thread := profiles.Thread{PC: s.PC, SP: s.SP, FP: s.FP, LR: s.LR, Stack: s.Stack, Base: s.SP}
		g.profile.Add(thread, p.Weight, func(pc uint64) (uint64, bool) {
			path, offset, ok := launch.Locate(p.Spaces[s.Space], pc)
			return offset, ok && strings.HasSuffix(path, "/"+g.program.Name)
		})
	}
	return nil
}

func (g *goCollector) write(dir string) error {
	var data bytes.Buffer
	if err := g.profile.Write(&data); err != nil {
		return fmt.Errorf("training: %w; the command must run $BIN, and give it some work", err)
	}
	return os.WriteFile(filepath.Join(dir, golang.ProfileName), data.Bytes(), 0o666)
}
