//go:build linux

package stage

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/toolchain"
)

func init() {
	register(definition{name: "icf", phase: trimmingLink, rank: 10, create: newICF})
}

// icf folds identical functions into one. Its default is --icf=all, because
// in gcc's objects a linker can prove hardly any function safe to fold.
type icf struct{ option string }

const printFoldedSections = "-Wl,--print-icf-sections"

func newICF(r request) (stage, error) {
	if len(r.arguments) > 0 && !slices.Equal(r.arguments, []string{"safe"}) {
		return nil, errors.New("takes only the argument safe")
	}
	if len(r.arguments) > 0 {
		return icf{"--icf=safe"}, nil
	}
	return icf{"--icf=all"}, nil
}

func (icf) require(ctx context.Context, c *cell, r *draft) error {
	r.add("-ffunction-sections")
	if c.traits.has(rewritesCode) {
		// gold crashes on the relocations that BOLT needs.
		return c.needLinker(ctx, r, toolchain.LLD, toolchain.Mold)
	}
	return c.needLinker(ctx, r, toolchain.LLD, toolchain.Gold, toolchain.Mold)
}

func (s icf) feed(_ context.Context, _ *cell, r *driver.Recipe) error { //nolint:unparam // It is a feedbackStage.
	r.Link = append(r.Link, "-Wl,"+s.option, printFoldedSections)
	return nil
}

var foldedFunction = regexp.MustCompile(`(removing identical section.*\(|ICF folding section ')\.text\.`)

func (s icf) prove(_ context.Context, _ *cell, a *driver.Artifact) (string, error) {
	if err := checkLinkedWith(a, s.option, "--icf=none"); err != nil {
		return "", err
	}
	folded := len(foldedFunction.FindAllStringIndex(a.LinkTrace, -1))
	return fmt.Sprintf("identical functions folded by %s: %d", s.option, folded), nil
}
