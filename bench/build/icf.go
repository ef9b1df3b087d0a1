//go:build linux

package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
)

func init() {
	register(definition{name: "icf", rank: 20, create: func(r request) (stage, error) {
		if len(r.arguments) > 0 && !slices.Equal(r.arguments, []string{"safe"}) {
			return nil, errors.New("takes only the argument safe")
		}
		return icf{"--icf=" + cmp.Or(cmp.Or(r.arguments...), "all")}, nil
	}})
}

// icf folds identical functions into one. It folds all by default, because
// with gcc's objects a linker can tell hardly any to be safe.
type icf struct{ option string }

func (icf) require(ctx context.Context, j *job, r *recipe) error {
	j.add(r, "-ffunction-sections")
	if j.stage("bolt") != nil {
		// gold crashes on the relocations that BOLT needs.
		return j.needLinker(ctx, r, lld, mold)
	}
	return j.needLinker(ctx, r, lld, gold, mold)
}

func (s icf) feed(_ context.Context, _ *job, r *recipe) error { //nolint:unparam // It is a feedbackStage.
	r.link = append(r.link, "-Wl,"+s.option, "-Wl,--print-icf-sections")
	return nil
}

var foldedFunction = regexp.MustCompile(`(removing identical section.*\(|ICF folding section ')\.text\.`)

func (s icf) prove(_ context.Context, _ *job, a *artifact) (string, error) {
	if err := checkLinkedWith(a, s.option, "--icf=none"); err != nil {
		return "", err
	}
	return fmt.Sprintf(
		"identical functions folded by %s: %d",
		s.option,
		len(foldedFunction.FindAllStringIndex(a.linkTrace, -1)),
	), nil
}
