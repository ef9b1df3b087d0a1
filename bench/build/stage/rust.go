//go:build linux

package stage

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/driver/cargo"
)

// Rust holds the stages of rustc.
var Rust = newDialect(dialectSpec{
	compiler: "rustc",
	has: map[string]implementation{
		"lto":      rustLTOBy(cargo.FatLTO),
		"thinlto":  rustLTOBy(cargo.ThinLTO),
		"pgo":      {create: newRustPGO, spelledBy: anyOption(rustProfileUse)},
		"bolt":     {create: newRustBolt},
		"hugify":   {},
		"strip":    {},
		"training": {},
	},
	lacks: map[string]string{
		"bfd":         chooseRustLinker + "bfd",
		"gold":        chooseRustLinker + "gold",
		"lld":         chooseRustLinker + "lld",
		"mold":        chooseRustLinker + "mold",
		"static":      "rustc links statically with the flag -Ctarget-feature=+crt-static",
		"hidden":      "rustc always hides a program's symbols",
		"gc-sections": "rustc always has the linker remove unused sections",
		"autofdo":     "only nightly versions of rustc take a sample profile; use +pgo",
	},
	annotated: func(_ *cell, r driver.Recipe) driver.Recipe {
		// At the next level of debug information, rustc keeps more variables and makes other code.
		r = r.With("-Cdebuginfo=1", "-Cstrip=none")
		return r.With("-Cremark=inline", "-Cremark=loop-vectorize", "-Cremark=slp-vectorizer")
	},
})

const chooseRustLinker = "rustc chooses its linker with the flag -Clink-arg=-fuse-ld="

// rustLTO is link-time optimisation, which rustc does itself before it calls the linker.
type rustLTO struct{ flag string }

func rustLTOBy(flag string) implementation {
	return implementation{
		create:    func(r request) (stage, error) { return rustLTO{flag}, r.checkNoArgument() },
		spelledBy: func(word string) bool { return word == flag },
	}
}

func (s rustLTO) require(_ context.Context, _ *cell, r *draft) error {
	r.addFreely(s.flag)
	return nil
}

func (s rustLTO) prove(_ context.Context, _ *cell, a *driver.Artifact) (string, error) {
	plan := cargo.ReadLinkPlan(a)
	switch {
	case plan.LTO != s.flag:
		return "", fmt.Errorf("cargo did not pass %s to rustc; the build must use cargo, "+
			"and neither its command nor its rustflags may set lto",
			s.flag)
	case plan.HasCore:
		return "", errors.New(
			"the linker was given the standard library as it came, so rustc did not optimise across crates",
		)
	}
	kind := strings.TrimPrefix(s.flag, "-Clto=")
	evidence := fmt.Sprintf("rustc ran %s LTO over %d crates and the standard library", kind, len(a.Objects))
	if len(a.Objects) == 1 {
		evidence = fmt.Sprintf("rustc ran %s LTO over the only crate and the standard library", kind)
	}
	if plan.Seen {
		evidence += ", which the linker no longer got"
	}
	return evidence, nil
}

// rustBolt is BOLT for a program that rustc links.
type rustBolt struct{ *bolt }

func newRustBolt(r request) (stage, error) {
	s, err := newBolt(r)
	if err != nil {
		return nil, err
	}
	return rustBolt{s}, nil
}

func (s rustBolt) require(ctx context.Context, c *cell, r *draft) error {
	if c.Kind() != driver.Prebuilt {
		r.add("-Clink-arg=" + emitRelocations)
	}
	return s.findTools(ctx, c, r, r.Flags)
}
