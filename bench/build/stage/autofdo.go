//go:build linux

package stage

import (
	"context"
	"errors"
	"fmt"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/toolchain"
	profiles "github.com/optbench/optbench/internal/profile"
)

func init() {
	register(definition{
		name:      "autofdo",
		phase:     applyingProfile,
		rank:      30,
		traits:    usesSamples,
		excludes:  usesCounts,
		readsIR:   true,
		spelledBy: anyOption("-fauto-profile", "-fprofile-sample-use"),
		create:    newAutoFDO,
	})
}

// autofdo is profile-guided optimisation from samples of an ordinary build.
type autofdo struct{ sampleFeedback }

func newAutoFDO(r request) (stage, error) {
	supplied, err := r.file()
	return &autofdo{sampleFeedback{supplied: supplied}}, err
}

func (s *autofdo) require(ctx context.Context, c *cell, r *draft) error {
	trains, err := s.prepare(c, r)
	if err != nil || !trains {
		return err
	}
	s.sampler, err = findSampler(ctx, c.Toolchain)
	return err
}

// withDiscriminators has clang number the blocks of a line, which the sampled and the final build must do alike.
func withDiscriminators(c *cell, r driver.Recipe) driver.Recipe {
	if c.Toolchain.Family == toolchain.Clang {
		return r.With("-fdebug-info-for-profiling")
	}
	return r
}

func (s *autofdo) buildForTraining(ctx context.Context, c *cell, r driver.Recipe) (trainingBuild, error) {
	return s.buildUnlessSupplied(ctx, c, withDiscriminators(c, r))
}

func (s *autofdo) feed(ctx context.Context, c *cell, r *driver.Recipe) error {
	*r = withDiscriminators(c, *r)
	return s.apply(ctx, c, r, *r, converter{
		name: fmt.Sprint("autofdo 1 ", c.Toolchain.Family, c.Toolchain.Major),
		convert: func(r *profiles.Recording, images []driver.Image) (sampleFacts, error) {
			return writeAutoFDO(c, r, images)
		},
	})
}

func writeAutoFDO(c *cell, r *profiles.Recording, images []driver.Image) (sampleFacts, error) {
	version, dialect := profiles.GCCFormat(c.Toolchain.Major)
	encode := func(p *profiles.Source) []byte { return p.GCOV(version) }
	if c.Toolchain.Family == toolchain.Clang {
		dialect = profiles.LLVMDiscriminators
		encode = (*profiles.Source).LLVM
	}
	p := profiles.NewSource(dialect)
	for _, im := range images {
		if err := p.Add(im.Path, samplesOf(r, im)...); err != nil {
			return sampleFacts{}, unreadableImage(im, err)
		}
	}
	facts := sampleFacts{Functions: p.Functions(), Covered: p.Covered}
	return facts, c.Write(samplesPath(c.Out), string(encode(p)))
}

func unreadableImage(im driver.Image, err error) error {
	if errors.Is(err, profiles.ErrNoLines) {
		return fmt.Errorf("%s was sampled, but %w; it must be built with -g1 or more, and not stripped", im.Name, err)
	}
	return fmt.Errorf("%s: %w", im.Name, err)
}
