//go:build linux

package stage

import (
	"context"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
)

const (
	goOptimisesAcrossPackages = "go has no link-time optimisation; it always inlines across packages"
	goHasOneProfile           = "go takes only one kind of profile; use +pgo, which is made from samples"
	goHasOwnLinker            = "go links with its own linker"
)

// Go holds the stages of the go command.
var Go = newDialect(dialectSpec{
	compiler: "go",
	has: map[string]implementation{
		"pgo":      {create: newGoPGO, spelledBy: spellsGoProfile},
		"strip":    {create: withoutArguments[goStrip]},
		"training": {},
	},
	lacks: map[string]string{
		"lto": goOptimisesAcrossPackages, "thinlto": goOptimisesAcrossPackages,
		"cspgo": goHasOneProfile, "autofdo": goHasOneProfile, "csspgo": goHasOneProfile,
		"bfd": goHasOwnLinker, "gold": goHasOwnLinker, "lld": goHasOwnLinker, "mold": goHasOwnLinker,
		"gc-sections": "go's linker always removes unreachable code",
		"static":      "go links statically unless cgo is in use; set CGO_ENABLED=0 in the flag set",
		"order":       "go's linker takes no order of functions",
		"bolt":        "BOLT does not update the tables by which Go's runtime walks stacks",
	},
})

// spellsGoProfile reports whether a flag names a profile.
func spellsGoProfile(flag string) bool {
	file, ok := strings.CutPrefix(flag, "-pgo=")
	return ok && file != "off" && file != "auto"
}

// goStrip has Go's linker leave out symbols and debug information. A prebuilt program is stripped like any other.
type goStrip struct{ strip }

func (s *goStrip) require(ctx context.Context, c *cell, r *draft) error {
	if c.Kind() == driver.Prebuilt {
		return s.strip.require(ctx, c, r)
	}
	r.addFreely("-ldflags=-s -w")
	return nil
}

func (s *goStrip) rewrite(ctx context.Context, c *cell, a *driver.Artifact) error {
	if c.Kind() == driver.Prebuilt {
		return s.strip.rewrite(ctx, c, a)
	}
	return nil
}
