//go:build linux

package stage

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/matrix"
)

func init() {
	register(definition{name: "hidden", phase: addingFlags, rank: 20, create: withoutArguments[hidden]})
}

// hidden keeps symbols out of the dynamic table unless the source exports them.
type hidden struct{}

func (hidden) require(_ context.Context, _ *cell, r *draft) error {
	r.addFreely("-fvisibility=hidden")
	return nil
}

func (hidden) prove(_ context.Context, _ *cell, a *driver.Artifact) (string, error) {
	canHide := func(o driver.Object) bool { return matrix.LanguageOf(o.Source) != matrix.Fortran }
	if len(a.Objects) > 0 && !slices.ContainsFunc(a.Objects, canHide) {
		return "", toolchain.Skip("gfortran ignores -fvisibility=hidden; use +exports")
	}
	exports, count := 0, 0
	for _, o := range a.Objects {
		count += o.Hidden
	}
	for _, im := range a.Images() {
		linkage, err := elfinfo.ReadLinkage(im.Path)
		if err != nil {
			return "", err
		}
		exports += len(linkage.Exports)
	}
	if count == 0 && !slices.ContainsFunc(a.Objects, func(o driver.Object) bool { return o.IR }) {
		return "", errors.New("no object has a hidden symbol; a compiler wrapper or another flag overrode it")
	}
	return fmt.Sprintf("symbols left exported: %d", exports), nil
}
