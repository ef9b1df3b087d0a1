//go:build linux

package build

import (
	"context"
	"errors"
	"fmt"

	"github.com/optbench/optbench/internal/elfinfo"
)

func init() {
	register(
		definition{name: "strip", rank: 90, prebuilt: true, create: plain(func(string) stage { return new(strip) })},
	)
}

// strip removes symbols and debug information.
type strip struct {
	tool   string
	before *artifact
}

func (s *strip) require(ctx context.Context, j *job, _ *recipe) (err error) {
	s.tool, err = j.tool(ctx, map[Family]string{GCC: "strip", Clang: "llvm-strip"}[j.tc.Family])
	return err
}

func (s *strip) rewrite(ctx context.Context, j *job, a *artifact) error {
	s.before = a.clone()
	for _, im := range a.images() {
		if _, err := j.transform(
			ctx,
			a,
			im,
			func(in, out string) []string { return []string{s.tool, "--strip-all", "-o", out, in} },
		); err != nil {
			return err
		}
	}
	return nil
}

func (s *strip) prove(_ context.Context, _ *job, a *artifact) (string, error) {
	for _, im := range a.images() {
		if info, err := elfinfo.Read(im.path); err != nil || info.HasSection(".symtab") {
			return "", errors.Join(err, fmt.Errorf("%s still has its symbol table", im.name))
		}
	}
	before, errBefore := s.before.describe()
	after, errAfter := a.describe()
	return fmt.Sprintf(
			"no symbol table; %d bytes removed",
			before.FileSize-after.FileSize,
		), errors.Join(
			errBefore,
			errAfter,
		)
}
