//go:build linux

package stage

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/internal/elfinfo"
)

func init() {
	register(definition{
		name:   "static",
		phase:  addingFlags,
		rank:   10,
		traits: linksStatically,
		create: withoutArguments[static],
	})
}

// static links every library into the program.
type static struct{}

func (static) require(_ context.Context, _ *cell, r *draft) error {
	r.addFreely("-static")
	r.Plain = slices.Concat(r.Plain, []string{"-static"})
	return nil
}

func (static) prove(_ context.Context, _ *cell, a *driver.Artifact) (string, error) {
	linkage, err := elfinfo.ReadLinkage(a.Binary)
	if err == nil && !linkage.Static {
		err = fmt.Errorf("the binary still needs a loader and %s", strings.Join(linkage.Needed, ", "))
	}
	return "needs no loader and no shared library", err
}
