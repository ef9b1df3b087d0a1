//go:build linux

package stage

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/internal/elfinfo"
)

func init() {
	register(definition{
		name:     "strip",
		phase:    finishing,
		rank:     10,
		traits:   strips,
		prebuilt: true,
		create:   withoutArguments[strip],
	})
}

// strip removes symbols and debug information.
type strip struct{ tool string }

func (s *strip) require(ctx context.Context, c *cell, _ *draft) (err error) {
	name := "strip"
	// icx comes without llvm-strip.
	if c.Toolchain.LLVM > 0 && !c.Toolchain.Intel {
		name = "llvm-strip"
	}
	s.tool, err = c.Toolchain.Tool(ctx, name)
	return err
}

func (s *strip) rewrite(ctx context.Context, c *cell, a *driver.Artifact) error {
	a.WithSymbols = a.Clone()
	tool := cmp.Or(a.StripTool, s.tool)
	stripping := transformation{
		command: func(in, out string) []string { return []string{tool, "--strip-all", "-o", out, in} },
	}
	for _, im := range a.Images() {
		if _, err := transform(ctx, c, a, im, stripping); err != nil {
			return err
		}
	}
	return nil
}

func (s *strip) prove(_ context.Context, _ *cell, a *driver.Artifact) (string, error) {
	for _, im := range a.Images() {
		info, err := elfinfo.Read(im.Path)
		if err != nil {
			return "", fmt.Errorf("%s: %w", im.Name, err)
		}
		if info.HasSection(".symtab") {
			return "", fmt.Errorf("%s still has its symbol table", im.Name)
		}
	}
	before, errBefore := a.Unstripped().Describe()
	after, errAfter := a.Describe()
	evidence := fmt.Sprintf("no symbol table; %d bytes removed", before.FileSize-after.FileSize)
	return evidence, errors.Join(errBefore, errAfter)
}
