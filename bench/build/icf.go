package build

import (
	"context"
	"fmt"
	"strings"
)

func init() {
	register(definition{name: "icf", rank: 20, create: plain(func(string) stage { return icf{} })})
}

// icf folds identical functions into one.
type icf struct{}

func (icf) require(ctx context.Context, j *job, r *recipe) error {
	j.add(r, "-ffunction-sections")
	// lld learns which functions are safe to fold only from clang.
	if j.tc.Family == GCC {
		return j.needLinker(ctx, r, gold, mold, lld)
	}
	return j.needLinker(ctx, r, lld, gold, mold)
}

// Safe folding keeps apart functions whose addresses may be compared.
func (icf) feed(_ context.Context, _ *job, r *recipe) error {
	r.link = append(r.link, "-Wl,--icf=safe", "-Wl,--print-icf-sections")
	return nil
}

func (icf) prove(_ context.Context, _ *job, a *artifact) (string, error) {
	if err := checkLinkedWith(a, "--icf=safe", "--icf=none"); err != nil {
		return "", err
	}
	folded := strings.Count(a.linkTrace, "removing identical section") + strings.Count(a.linkTrace, "ICF folding section")
	return fmt.Sprintf("the linker folded %d identical sections", folded), nil
}
