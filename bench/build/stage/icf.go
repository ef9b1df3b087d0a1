//go:build linux

package stage

import (
	"cmp"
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

// icf folds identical functions into one. It folds all by default, because
// with gcc's objects a linker can tell hardly any to be safe.
type icf struct{ option string }

const printFoldedSections = "-Wl,--print-icf-sections"

func newICF(r request) (stage, error) {
	if len(r.arguments) > 0 && !slices.Equal(r.arguments, []string{"safe"}) {
		return nil, errors.New("takes only the argument safe")
	}
	return icf{"--icf=" + cmp.Or(cmp.Or(r.arguments...), "all")}, nil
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
	return fmt.Sprintf(
		"identical functions folded by %s: %d",
		s.option,
		len(foldedFunction.FindAllStringIndex(a.LinkTrace, -1)),
	), nil
}
