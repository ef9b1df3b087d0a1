//go:build linux

package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/matrix"
)

const thinFlag = "-flto=thin"

func init() {
	register(definition{
		name: "lto", rank: 10,
		spelledBy: func(flag string) bool {
			return flag == "-flto" || strings.HasPrefix(flag, "-flto=") && flag != thinFlag
		},
		create: plain(func(flag string) stage { return lto{cmp.Or(flag, "-flto")} }),
	})
	register(definition{
		name: "thinlto", rank: 11, only: Clang, excludes: []string{"lto"},
		spelledBy: func(flag string) bool { return flag == thinFlag },
		create:    plain(func(string) stage { return lto{thinFlag} }),
	})
}

// lto is link-time optimisation, whole or thin.
type lto struct{ flag string }

func (s lto) require(ctx context.Context, j *job, r *recipe) error {
	if j.tc.Family == Clang && r.linker.name != lld {
		// The system's linker needs LLVM's plugin, which is packaged apart.
		text, _ := ask(ctx, "", environment(), j.tc.Driver, "-###", s.flag, "-x", "c", "/dev/null")
		if !slices.ContainsFunc(
			j.filesNamed(strings.Split(text, `"`), 0),
			func(f string) bool { return strings.HasSuffix(f, "LLVMgold.so") },
		) {
			_, err := j.tool(ctx, "ld.lld")
			return err
		}
	}
	if j.tc.Family == GCC && r.linker.name == lld {
		return skip("lld cannot read gcc's IR; use bfd, gold or mold")
	}
	r.flags = slices.Insert(slices.Clone(r.flags), 0, s.flag)
	return nil
}

func (s lto) prove(_ context.Context, j *job, a *artifact) (string, error) {
	count := 0
	for _, o := range a.objects {
		if matrix.LanguageOf(o.source) == matrix.Assembly {
			continue
		}
		if count++; !o.ir {
			return "", fmt.Errorf(
				"the object of %s holds no IR; a later flag or a compiler wrapper turned LTO off",
				o.source,
			)
		}
	}
	kind := "LLVM bitcode"
	switch {
	case count == 0:
		return "", errors.New("no source is C or C++")
	case j.tc.Family == GCC:
		// mold's trace does not show what the plugin made.
		byMold := strings.Contains(a.linkPlan, "-fuse-ld=mold") && strings.Contains(a.linkPlan, "-plugin ") &&
			!strings.Contains(a.linkPlan, "-fno-lto")
		if kind = "GCC IR"; !strings.Contains(a.linkTrace, ".ltrans") && !byMold {
			return "", errors.New(
				"the linker did not optimise the objects' IR; GCC's LTO needs its plugin, which lld cannot load",
			)
		}
	case strings.Contains(a.linkPlan, "-plugin-opt=thinlto") != (s.flag == thinFlag):
		return "", errors.New("the link used another kind of LTO; a compiler wrapper or another flag overrode it")
	case s.flag == thinFlag:
		kind = "ThinLTO bitcode"
	}
	if count == 1 {
		return kind + " in the only object, so nothing to optimise across files", nil
	}
	return fmt.Sprintf("%s in all %d objects, optimised at link time", kind, count), nil
}

func holdsIR(path string) bool {
	if elfinfo.IsBitcode(path) {
		return true
	}
	info, err := elfinfo.Read(path)
	return err == nil && (info.HasSection(".gnu.lto_") || info.HasSection(".llvm.lto"))
}
