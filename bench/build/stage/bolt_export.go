//go:build linux

package stage

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/kit"
)

// scriptTraining adds the commands that profile the linked images, for each image that BOLT rewrote.
func (s *bolt) scriptTraining(ctx context.Context, c *cell, e *export, _ driver.Recipe) (ok bool, err error) {
	var perf sampler
	if s.used == bySampling {
		if perf, err = findSampler(ctx, c.Toolchain); err != nil {
			return false, err
		}
	}
	// The script runs these commands before and after its training.
	before := []string{"make_copy"}
	var after []string
	for n, in := range s.targets {
		name := e.placeOf(in.Image)
		options, rewritten := s.applied[in.Library]
		if !rewritten {
			continue
		}
		stem := fmt.Sprintf("%s/%d", kit.Raw, n)
		if s.used == bySampling {
			convert := []string{s.tools.path, kit.Local(name), "-aggregate-only"}
			if !perf.branches {
				convert = append(convert, "-nl")
			}
			samples := kit.Var("samples")
			convert = append(convert, "-p", samples, "-o", stem+"."+kit.Var("{samples##*/}")+".fdata")
			after = append(after, `for samples in "$raw"/*.perf; do`, "\t"+e.command(ctx, kit.ToTrain, convert), "done")
		} else {
			instrument := []string{s.tools.path, kit.Local(name), "-o", kit.Copy + "/" + name, "-instrument"}
			instrument = slices.Concat(instrument, countingInto(stem), forInstrumenting(options))
			before = append(before, e.command(ctx, kit.ToTrain, instrument))
		}
		merger := e.Helper(ctx, s.tools.sibling("merge-fdata"), kit.ToTrain)
		merged := kit.Profiles + "/" + filepath.Base(fdataFile(c, n))
		after = append(after, kit.Join(merger, stem)+".*.fdata >"+kit.Quote(merged))
	}
	train := "train"
	if s.used == bySampling {
		record := append(perf.record(kit.Raw+"/"+kit.Var("n")+".perf"), kit.Var("@"))
		sample := kit.Function("sample", "n=$((${n-0} + 1))", e.command(ctx, kit.ToTrain, record))
		e.Training.Functions = append(e.Training.Functions, sample)
		train += " sample"
	}
	e.Training.BeforeFinish = slices.Concat(e.Training.BeforeFinish, before, []string{train}, after)
	return true, nil
}
