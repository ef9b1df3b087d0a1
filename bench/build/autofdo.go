//go:build linux

package build

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	profiles "github.com/optbench/optbench/internal/profile"
)

func init() {
	register(definition{
		name: "autofdo", rank: 32, trains: true, excludes: []string{"cspgo", "pgo"},
		spelledBy: func(flag string) bool {
			name, _, _ := strings.Cut(flag, "=")
			return name == "-fauto-profile" || name == "-fprofile-sample-use"
		},
		create: func(r request) (stage, error) {
			supplied, err := r.file()
			return &autofdo{sampleFeedback{supplied: supplied}}, err
		},
	})
}

// autofdo is profile-guided optimisation from samples of an ordinary build.
type autofdo struct{ sampleFeedback }

func (s *autofdo) require(ctx context.Context, j *job, r *recipe) error {
	trains, err := s.prepare(j, r)
	if trains {
		s.sampler, err = j.sampler(ctx)
	}
	return err
}

func (s *autofdo) feed(ctx context.Context, j *job, r *recipe) error {
	if j.tc.Family == Clang {
		// It numbers the blocks of a line, which both builds must do alike.
		*r = r.with("-fdebug-info-for-profiling")
	}
	return s.apply(ctx, j, r, converter{
		name:    fmt.Sprint("autofdo 1 ", j.tc.Family, j.tc.Major),
		convert: func(r *profiles.Recording, images []image) (sampleFacts, error) { return writeAutoFDO(j, r, images) },
	})
}

func writeAutoFDO(j *job, r *profiles.Recording, images []image) (sampleFacts, error) {
	version, dialect := profiles.GCCFormat(j.tc.Major)
	encode := func(p *profiles.Source) []byte { return p.GCOV(version) }
	if j.tc.Family == Clang {
		dialect, encode = profiles.LLVMDiscriminators, (*profiles.Source).LLVM
	}
	p := profiles.NewSource(dialect)
	for _, im := range images {
		if err := p.Add(im.path, samplesOf(r, im)...); err != nil {
			return sampleFacts{}, unreadableImage(im, err)
		}
	}
	return sampleFacts{
			Functions: p.Functions(),
			Covered:   p.Covered,
		}, os.WriteFile(
			j.tree.Path(sampleProfile{}.path(j)),
			encode(p),
			0o666,
		)
}

func unreadableImage(im image, err error) error {
	if errors.Is(err, profiles.ErrNoLines) {
		return fmt.Errorf("%s was sampled, but %w; it must be built with -g1 or more, and not stripped", im.name, err)
	}
	return fmt.Errorf("%s: %w", im.name, err)
}
