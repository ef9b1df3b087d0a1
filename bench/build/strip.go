package build

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/elfinfo"
)

func init() {
	register(definition{name: "strip", rank: 90, create: func(string) stage { return new(strip) }})
}

// strip removes symbols and debug information.
type strip struct{ tool, before string }

func (s *strip) require(ctx context.Context, j *job, _ *recipe) (err error) {
	s.tool, err = j.tool(ctx, map[Family]string{GCC: "strip", Clang: "llvm-strip"}[j.tc.Family])
	return err
}

func (s *strip) rewrite(ctx context.Context, j *job, a *artifact) error {
	s.before = a.binary
	return j.transform(ctx, a, func(in, out string) []string { return []string{s.tool, "--strip-all", "-o", out, in} })
}

func (s *strip) prove(_ context.Context, _ *job, a *artifact) (string, error) {
	before, errBefore := elfinfo.Read(s.before)
	after, errAfter := elfinfo.Read(a.binary)
	if err := errors.Join(errBefore, errAfter); err != nil {
		return "", err
	}
	if after.HasSection(".symtab") {
		return "", errors.New("the symbol table is still there")
	}
	return fmt.Sprintf("no symbol table; %d bytes removed", before.FileSize-after.FileSize), nil
}

// transform replaces a's binary with what a command makes of it.
func (j *job) transform(ctx context.Context, a *artifact, command func(in, out string) []string) error {
	from, to := filepath.Join(j.out, "program"), filepath.Join(j.out, "rewritten")
	args := command(from, to)
	if j.list(args...); j.dry {
		return nil
	}
	if err := j.place(a.binary, from); err != nil {
		return err
	}
	in := inputs{words: args, files: append(j.withLibraries(ctx, args[0]), j.filesNamed(args[1:], 0)...)}
	key, err := j.key(in)
	if err != nil {
		return err
	}
	entry, hit := cache.Get[time.Duration](j.Store, key)
	if !hit {
		cost, _, err := j.run(ctx, args...)
		if err != nil {
			return err
		}
		if entry, err = store(j, in, key, cost, to); err != nil {
			return err
		}
	}
	j.account(entry.Facts, !hit)
	a.binary = entry.Path(productFile)
	return nil
}
