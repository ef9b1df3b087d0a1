//go:build linux

package stage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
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
	usesLLD := r.Linker.Name == toolchain.LLD
	switch {
	case c.Toolchain.Family == toolchain.GCC && usesLLD:
		return toolchain.Skip("lld cannot read gcc's IR; use bfd, gold or mold")
	case c.Toolchain.Family == toolchain.Clang && !usesLLD:
		if err := s.checkPlugin(ctx, c, r.Linker); err != nil {
			return err
		}
	}
	// ThinLTO tells static functions apart by their paths.
	r.RelativePaths = r.RelativePaths || s.flag == thinFlag
	r.Flags = slices.Insert(slices.Clone(r.Flags), 0, s.flag)
	return nil
}

// checkPlugin skips a cell whose linker cannot read clang's IR. Every linker other than lld needs
// LLVM's plugin for that, and the plugin is a package of its own.
func (s lto) checkPlugin(ctx context.Context, c *cell, linker toolchain.Linker) error {
	plan, _ := toolchain.Query(ctx, c.Toolchain.Driver, "-###", s.flag, "-x", "c", os.DevNull)
	isPlugin := func(file string) bool { return strings.HasSuffix(file, "LLVMgold.so") }
	if slices.ContainsFunc(c.FilesNamed(strings.Split(plan, `"`)), isPlugin) {
		return nil
	}
	if _, err := c.Toolchain.Tool(ctx, "ld.lld"); err != nil {
		return err
	}
	// The workload's own flags may choose lld, and icx has a plugin of another name. The link will tell.
	if !linker.Chosen || c.Toolchain.Intel {
		return nil
	}
	const format = "%s needs LLVM's plugin to read clang's IR; use +lld, or install the package llvm-%d-linker-tools"
	return toolchain.Skip(format, linker.Name, c.Toolchain.Major)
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
			return "", fmt.Errorf("the object of %s holds no IR; a later flag or a compiler wrapper turned LTO off",
				o.Source)
		}
	}
	if count == 0 {
		return "", errors.New("every source is assembly")
	}
	kind, err := s.checkLink(c.Toolchain.Family, a)
	if err != nil {
		return "", err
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

// checkLink makes sure that the link optimised the objects' IR, and names the kind of IR.
func (s lto) checkLink(family toolchain.Family, a *driver.Artifact) (kind string, err error) {
	planHas := func(option string) bool { return strings.Contains(a.LinkPlan, option) }
	if family == toolchain.GCC {
		// mold's trace does not show the objects that the plugin made.
		byMold := planHas("-fuse-ld=mold") && planHas("-plugin ") && !planHas("-fno-lto")
		if !byMold && !strings.Contains(a.LinkTrace, ".ltrans") {
			return "", errors.New("the linker did not optimise the objects' IR; " +
				"GCC's LTO needs its plugin, which lld cannot load")
		}
		return "GCC IR", nil
	}
	isThin := s.flag == thinFlag
	switch {
	case planHas("-plugin-opt=thinlto") != isThin:
		return "", errors.New("the link used another kind of LTO; a compiler wrapper or another flag overrode it")
	case isThin:
		return "ThinLTO bitcode", nil
	}
	return "LLVM bitcode", nil
}
