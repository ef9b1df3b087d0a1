//go:build linux

package stage

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/internal/elfinfo"
)

func init() {
	registerLinker(toolchain.BFD, avoidsLLD)
	registerLinker(toolchain.Gold, avoidsLLD)
	registerLinker(toolchain.LLD, 0)
	registerLinker(toolchain.Mold, avoidsLLD|ignoresOrderFiles)
}

func registerLinker(name toolchain.LinkerName, traits trait) {
	register(definition{
		name:      string(name),
		phase:     choosingLinker,
		traits:    choosesLinker | traits,
		excludes:  choosesLinker,
		spelledBy: anyOption("-fuse-ld=" + string(name)),
		create:    func(r request) (stage, error) { return linkerChoice(name), r.checkNoArgument() },
	})
}

// linkerChoice is the stage that names a linker.
type linkerChoice toolchain.LinkerName

func (s linkerChoice) require(ctx context.Context, c *cell, r *draft) (err error) {
	r.Linker, err = c.Toolchain.FindLinker(ctx, toolchain.LinkerName(s))
	return err
}

func (s linkerChoice) prove(_ context.Context, _ *cell, a *driver.Artifact) (string, error) {
	mark, err := elfinfo.Linker(a.Unstripped().Binary)
	switch {
	case err != nil:
		return "", err
	case mark == "" && toolchain.LinkerName(s) == toolchain.BFD:
		return "no other linker's mark is in the binary", nil
	case !strings.Contains(strings.ToLower(mark), string(s)):
		return "", fmt.Errorf(
			"the binary is marked as linked by %q; a compiler wrapper or another flag overrode the linker",
			mark,
		)
	}
	return "linked by " + mark, nil
}

// needLinker makes sure that the cell uses one of the able linkers. If its linker is not among them, and nobody
// chose that linker, the first able one that is installed replaces it. The cell then gets a control.
func (c *cell) needLinker(ctx context.Context, r *draft, able ...toolchain.LinkerName) error {
	if c.Toolchain.Family == toolchain.GCC && c.traits.has(linksIR) {
		able = slices.DeleteFunc(able, func(name toolchain.LinkerName) bool { return name == toolchain.LLD })
	}
	switch {
	case slices.Contains(able, r.Linker.Name):
		r.Linker.Chosen = true
		return nil
	case len(able) == 0:
		return toolchain.Skip("it needs lld, which cannot read gcc's IR")
	case r.Linker.Chosen:
		return toolchain.Skip("%s cannot do this; use +%s", r.Linker.Name, able[0])
	}
	var errs []error
	for _, name := range able {
		l, err := c.Toolchain.FindLinker(ctx, name)
		if err == nil {
			r.Linker = l
			r.added = append(r.added, l.Flags[0])
			return nil
		}
		errs = append(errs, err)
	}
	return errs[0]
}

// checkLinkedWith makes sure that the linker got an option, and nothing later undid it.
func checkLinkedWith(a *driver.Artifact, option, opposite string) error {
	if strings.LastIndex(a.LinkPlan, option) <= strings.LastIndex(a.LinkPlan, opposite) {
		return fmt.Errorf("the linker did not get %s; a compiler wrapper or another flag overrode it", option)
	}
	return nil
}
