//go:build linux

package build

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	profiles "github.com/optbench/optbench/internal/profile"
)

func init() {
	register(definition{
		name: "csspgo", rank: 33, only: Clang, trains: true, excludes: []string{"autofdo", "cspgo", "pgo"},
		create: func(r request) (stage, error) {
			supplied, err := r.file()
			return &csspgo{
				sampleFeedback: sampleFeedback{supplied: supplied, sampler: sampler{branches: true, stacks: true}},
			}, err
		},
	})
}

// csspgo feeds clang samples that say through which calls each block was reached.
type csspgo struct {
	sampleFeedback
	profgen, profdata string
}

// preciseEvents have no skid, so the stack and the branches are of one instant.
var preciseEvents = []string{"br_inst_retired.near_taken:uppp", "br_inst_retired.near_taken:upp"}

func (s *csspgo) require(ctx context.Context, j *job, r *recipe) error {
	trains, err := s.prepare(j, r)
	if trains {
		err = s.findSampler(ctx, j)
	}
	if err == nil && !s.isFinished() {
		s.profgen, err = j.tool(ctx, "llvm-profgen")
	}
	if err == nil {
		s.profdata, err = j.tool(ctx, "llvm-profdata")
	}
	// Probes hold back a few optimisations.
	j.add(r, "-fpseudo-probe-for-profiling")
	return err
}

func (s *csspgo) findSampler(ctx context.Context, j *job) error {
	if _, err := j.sampler(ctx); err != nil {
		return err
	}
	for _, event := range preciseEvents {
		s.sampler.options = []string{"-e", event, "-b", "--call-graph=fp"}
		if found, err := j.trySampler(ctx, s.sampler); err == nil {
			s.sampler = found
			return nil
		}
	}
	return skip(
		"this host has no precise branch records (Intel's LBR with PEBS); use +autofdo or +cspgo, or give a profile as +csspgo=FILE",
	)
}

func (s *csspgo) feed(ctx context.Context, j *job, r *recipe) error {
	return s.apply(ctx, j, r, converter{
		name: "csspgo 1", tools: []string{s.profgen, s.profdata},
		commands: func(images int) (commands [][]string) {
			var parts []string
			for i := range images {
				commands, parts = append(commands, s.generate(traceOf(j, i))), append(parts, traceOf(j, i).profile)
			}
			return append(commands, s.merge(j, parts))
		},
		convert: func(r *profiles.Recording, images []image) (sampleFacts, error) { return s.write(ctx, j, r, images) },
	}, "-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer", "-fno-optimize-sibling-calls")
}

// traceFiles are llvm-profgen's inputs and output for one image.
type traceFiles struct{ binary, trace, profile string }

func traceOf(j *job, image int) traceFiles {
	stem := filepath.Join(j.out, fmt.Sprint("sampled-", image))
	return traceFiles{stem, stem + ".trace", stem + ".prof"}
}

func (s *csspgo) generate(f traceFiles) []string {
	return []string{s.profgen, "--binary=" + f.binary, "--perfscript=" + f.trace, "--output=" + f.profile}
}

func (s *csspgo) merge(j *job, parts []string) []string {
	return slices.Concat([]string{s.profdata, "merge", "--sample", "--extbinary", "-o", sampleProfile{}.path(j)}, parts)
}

func (s *csspgo) write(
	ctx context.Context,
	j *job,
	r *profiles.Recording,
	images []image,
) (facts sampleFacts, err error) {
	var parts []string
	for i, im := range images {
		samples, f := samplesOf(r, im), traceOf(j, i)
		trace, err := profiles.Trace(im.path, samples...)
		if err != nil {
			return facts, unreadableImage(im, err)
		}
		if len(trace) == 0 {
			continue
		}
		if err := errors.Join(
			j.place(im.path, f.binary),
			os.WriteFile(j.tree.Path(f.trace), trace, 0o666),
		); err != nil {
			return facts, err
		}
		if _, _, err := j.run(ctx, s.generate(f)...); err != nil {
			return facts, err
		}
		if !j.isFile(f.profile) {
			return facts, errors.New("llvm-profgen succeeded but wrote nothing")
		}
		for _, file := range samples {
			facts.Covered += file.Count
		}
		parts = append(parts, f.profile)
	}
	if _, _, err := j.run(ctx, s.merge(j, parts)...); err != nil {
		return facts, err
	}
	facts.Functions, err = countLLVMFunctions(ctx, j, sampleProfile{}.path(j))
	return facts, err
}
