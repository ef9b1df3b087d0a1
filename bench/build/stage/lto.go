//go:build linux

package stage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/matrix"
)

func init() {
	register(definition{
		name:      "lto",
		phase:     addingFlags,
		rank:      40,
		traits:    linksIR,
		spelledBy: spellsLTO,
		create:    newLTO,
	})
	register(definition{
		name:      "thinlto",
		phase:     addingFlags,
		rank:      50,
		traits:    linksIR,
		excludes:  linksIR,
		only:      toolchain.Clang,
		spelledBy: anyOption(thinFlag),
		create:    newThinLTO,
	})
}

const (
	thinFlag = "-flto=thin"
	// intelLTOFlag is icx's other name for -flto.
	intelLTOFlag = "-ipo"
)

// lto is link-time optimisation, whole or thin.
type lto struct{ flag string }

func spellsLTO(flag string) bool {
	return flag == "-flto" || flag == intelLTOFlag || strings.HasPrefix(flag, "-flto=") && flag != thinFlag
}

func newLTO(r request) (stage, error) { return lto{cmp.Or(r.flag, "-flto")}, r.checkNoArgument() }

func newThinLTO(r request) (stage, error) { return lto{thinFlag}, r.checkNoArgument() }

func (s lto) require(ctx context.Context, c *cell, r *draft) error {
	if c.Toolchain.Family == toolchain.Clang && r.Linker.Name != toolchain.LLD {
		// The system's linker needs LLVM's plugin, which is packaged apart.
		text, _ := toolchain.Ask(
			ctx,
			"",
			toolchain.Environment(),
			c.Toolchain.Driver,
			"-###",
			s.flag,
			"-x",
			"c",
			"/dev/null",
		)
		if !slices.ContainsFunc(
			c.FilesNamed(strings.Split(text, `"`)),
			func(f string) bool { return strings.HasSuffix(f, "LLVMgold.so") },
		) {
			_, err := c.Toolchain.Tool(ctx, "ld.lld")
			return err
		}
	}
	if c.Toolchain.Family == toolchain.GCC && r.Linker.Name == toolchain.LLD {
		return toolchain.Skip("lld cannot read gcc's IR; use bfd, gold or mold")
	}
	// ThinLTO tells static functions apart by their paths.
	r.RelativePaths = r.RelativePaths || s.flag == thinFlag
	r.Flags = slices.Insert(slices.Clone(r.Flags), 0, s.flag)
	return nil
}

func (s lto) prove(_ context.Context, c *cell, a *driver.Artifact) (string, error) {
	count, exempt := 0, 0
	for _, o := range a.Objects {
		if matrix.LanguageOf(o.Source) == matrix.Assembly {
			continue
		}
		if o.NoLTO {
			exempt++
			continue
		}
		count++
		if !o.IR {
			return "", fmt.Errorf(
				"the object of %s holds no IR; a later flag or a compiler wrapper turned LTO off",
				o.Source,
			)
		}
	}
	kind := "LLVM bitcode"
	switch {
	case count == 0:
		return "", errors.New("every source is assembly")
	case c.Toolchain.Family == toolchain.GCC:
		// mold's trace does not show what the plugin made.
		byMold := strings.Contains(a.LinkPlan, "-fuse-ld=mold") && strings.Contains(a.LinkPlan, "-plugin ") &&
			!strings.Contains(a.LinkPlan, "-fno-lto")
		kind = "GCC IR"
		if !strings.Contains(a.LinkTrace, ".ltrans") && !byMold {
			return "", errors.New(
				"the linker did not optimise the objects' IR; GCC's LTO needs its plugin, which lld cannot load",
			)
		}
	case strings.Contains(a.LinkPlan, "-plugin-opt=thinlto") != (s.flag == thinFlag):
		return "", errors.New("the link used another kind of LTO; a compiler wrapper or another flag overrode it")
	case s.flag == thinFlag:
		kind = "ThinLTO bitcode"
	}
	if exempt > 0 {
		const format = "%s in %d of %d objects, optimised at link time; the project gives the rest -fno-lto"
		return fmt.Sprintf(format, kind, count, count+exempt), nil
	}
	if count == 1 {
		return kind + " in the only object, so nothing to optimise across files", nil
	}
	return fmt.Sprintf("%s in all %d objects, optimised at link time", kind, count), nil
}
