//go:build linux

package stage

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/build/toolchain"
	profiles "github.com/optbench/optbench/internal/profile"
)

func init() {
	register(definition{
		name:     "csspgo",
		phase:    applyingProfile,
		rank:     40,
		traits:   usesSamples,
		excludes: usesCounts | usesSamples,
		only:     toolchain.Clang,
		readsIR:  true,
		create:   newCSSPGO,
	})
}

// csspgo feeds clang samples that say through which calls each block was reached.
type csspgo struct {
	sampleFeedback
	profgen, profdata string
}

// preciseEvents have no skid, so the stack and the branches are of one instant.
var preciseEvents = []string{"br_inst_retired.near_taken:uppp", "br_inst_retired.near_taken:upp"}

func newCSSPGO(r request) (stage, error) {
	supplied, err := r.file()
	feedback := sampleFeedback{supplied: supplied, sampler: sampler{branches: true, stacks: true}}
	return &csspgo{sampleFeedback: feedback}, err
}

func (s *csspgo) require(ctx context.Context, c *cell, r *draft) error {
	trains, err := s.prepare(c, r)
	if trains {
		err = s.findSampler(ctx, c)
	}
	if err == nil && !s.isFinished() {
		s.profgen, err = c.Toolchain.Tool(ctx, "llvm-profgen")
	}
	if err == nil {
		s.profdata, err = c.Toolchain.Tool(ctx, "llvm-profdata")
	}
	// Probes hold back a few optimisations.
	r.add("-fpseudo-probe-for-profiling")
	return err
}

func (s *csspgo) findSampler(ctx context.Context, c *cell) error {
	if _, err := findSampler(ctx, c.Toolchain); err != nil {
		return err
	}
	for _, event := range preciseEvents {
		s.sampler.options = []string{"-e", event, "-b", "--call-graph=fp"}
		if found, err := trySampler(ctx, c.Toolchain, s.sampler); err == nil {
			s.sampler = found
			return nil
		}
	}
	return toolchain.Skip(
		"this host has no precise branch records (Intel's LBR with PEBS); " +
			"use +autofdo or +cspgo, or give a profile as +csspgo=FILE",
	)
}

// withCallStacks lets perf walk the stack of the sampled build.
func withCallStacks(r driver.Recipe) driver.Recipe {
	return r.With("-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer", "-fno-optimize-sibling-calls")
}

func (s *csspgo) buildForTraining(ctx context.Context, c *cell, r driver.Recipe) (trainingBuild, error) {
	return s.buildUnlessSupplied(ctx, c, withCallStacks(r))
}

func (s *csspgo) feed(ctx context.Context, c *cell, r *driver.Recipe) error {
	return s.apply(ctx, c, r, withCallStacks(*r), converter{
		name: "csspgo 2", tools: []string{s.profgen, s.profdata},
		steps: func(images int) []step.Step { return s.conversionSteps(c, images) },
		convert: func(r *profiles.Recording, images []driver.Image) (sampleFacts, error) {
			return s.write(ctx, c, r, images)
		},
	})
}

// conversionSteps lists the commands that write runs for a number of images.
func (s *csspgo) conversionSteps(c *cell, images int) (steps []step.Step) {
	var parts []string
	for i := range images {
		f := traceOf(c, i)
		inputs := []string{f.binary, f.trace}
		steps = append(steps, step.Step{Argv: s.generate(f), Inputs: inputs, Outputs: []string{f.profile}})
		parts = append(parts, f.profile)
	}
	return append(steps, step.Step{Argv: s.merge(c, parts), Inputs: parts, Outputs: []string{samplesPath(c.Out)}})
}

// traceFiles are llvm-profgen's inputs and output for one image.
type traceFiles struct{ binary, trace, profile string }

func traceOf(c *cell, image int) traceFiles {
	stem := filepath.Join(c.Out, fmt.Sprint("sampled-", image))
	return traceFiles{stem, stem + ".trace", stem + ".prof"}
}

func (s *csspgo) generate(f traceFiles) []string {
	return []string{s.profgen, "--binary=" + f.binary, "--perfscript=" + f.trace, "--output=" + f.profile}
}

func (s *csspgo) merge(c *cell, parts []string) []string {
	return slices.Concat([]string{s.profdata, "merge", "--sample", "--extbinary", "-o", samplesPath(c.Out)}, parts)
}

// write has llvm-profgen make a profile for each image, and merges the profiles.
func (s *csspgo) write(
	ctx context.Context,
	c *cell,
	r *profiles.Recording,
	images []driver.Image,
) (facts sampleFacts, err error) {
	var parts []string
	for i, im := range images {
		samples := samplesOf(r, im)
		f := traceOf(c, i)
		trace, err := profiles.Trace(im.Path, samples...)
		if err != nil {
			return facts, unreadableImage(im, err)
		}
		if len(trace) == 0 {
			continue
		}
		if err := c.Place(im.Path, f.binary); err != nil {
			return facts, err
		}
		if err := c.Write(f.trace, string(trace)); err != nil {
			return facts, err
		}
		if _, _, err := c.Run(ctx, s.generate(f)...); err != nil {
			return facts, err
		}
		if !c.IsFile(f.profile) {
			return facts, errors.New("llvm-profgen succeeded but wrote nothing")
		}
		for _, file := range samples {
			facts.Covered += file.Count
		}
		parts = append(parts, f.profile)
	}
	if _, _, err := c.Run(ctx, s.merge(c, parts)...); err != nil {
		return facts, err
	}
	facts.Functions, err = countLLVMFunctions(ctx, c, samplesPath(c.Out))
	return facts, err
}
