//go:build linux

// Package language holds what is particular to each language that optbench can build.
//
// A new language is a file of its own here and an entry in [All]. Other
// packages ask its [Language], and never test which language it is.
package language

import (
	"context"
	"slices"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/driver/prebuilt"
	"github.com/optbench/optbench/bench/build/driver/project"
	"github.com/optbench/optbench/bench/build/stage"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/internal/scaffold"
	"github.com/optbench/optbench/matrix"
)

// All lists the languages.
func All() []*Language {
	return []*Language{
		c,
		rust,
		goLanguage,
	}
}

// A Language says how the programs of some families of compilers are built, tuned and checked.
type Language struct {
	Families []toolchain.Family
	// Identify fills in a toolchain whose Driver is a program that is neither gcc nor clang.
	// It reports false, and changes nothing, if that is not a compiler of this language.
	Identify func(ctx context.Context, t *toolchain.Toolchain) (bool, error)
	// Respell, unless nil, rewrites each of a flag set's options as one word, in one standard spelling.
	Respell func(flags []string) []string
	// Driver returns the driver of a cell that has sources or a build command. The cell can be exported if its driver
	// is also a [driver.Exporter].
	Driver func(c *driver.Cell) (driver.Driver, error)
	// Recipe returns a cell's recipe before its stages add to it. If Recipe is nil, the recipe holds just the flags.
	Recipe func(c *driver.Cell, flags []string) driver.Recipe
	Stages *stage.Dialect
	// Pad returns the [driver.Recipe.Pad] that shifts a cell's code by some bytes. It is used for the layouts of an
	// artifact whose links cannot be replayed. If Pad is nil, such an artifact has no layouts.
	Pad func(ctx context.Context, c *driver.Cell, shift uint64) ([]string, error)
	// Search is nil for gcc and clang, which `tune` asks for their options.
	Search *Search
	// Starter is nil for C and C++, which `init` looks for when it finds no other language.
	Starter *scaffold.Starter
	Doctor  Doctor
}

// A Search is the builds that `tune` may try.
type Search struct {
	// LevelPrefix starts the flag that sets the optimisation level. It is empty if there are no levels.
	LevelPrefix string
	// Speed and Size list the levels and stages to start from, the likeliest to win first.
	Speed, Size []Plan
	// Finishes lists the costly stages that are tried last, on the best build.
	Finishes []string
	// Moves lists the safe changes that may be added to a plan. Each is its flags, with spaces between them.
	Moves []string
	// Native, ABI and Hardening list the moves that are tried only if the user allows that risk.
	Native, ABI, Hardening []string
	// OptionOf, unless nil, returns the name of what a flag sets. By default that is the text before the flag's "=".
	OptionOf func(flag string) string
	// ProfileFitsAll says that a profile from a build without the moves fits one with them.
	ProfileFitsAll bool
}

// A Plan is an optimisation level with stages.
type Plan struct {
	// Level is a flag, or empty for the workload's own level.
	Level string
	// Stages holds words such as "+lto".
	Stages []string
}

// A Doctor is what `doctor` needs to report on a language.
type Doctor struct {
	// Compilers names the compilers to report on.
	Compilers func() []string
	// Tools, unless nil, names the tools that go with a compiler, and reports any that are missing.
	Tools func(ctx context.Context, t *toolchain.Toolchain) (tools []string, problems []host.Check)
	// Workload is planned with each stage, and never built.
	Workload *matrix.Workload
}

// Find locates a compiler of any language, and identifies it if it can.
func Find(ctx context.Context, compiler *matrix.Compiler) (*toolchain.Toolchain, error) {
	t, errOfC := toolchain.Find(ctx, compiler)
	if errOfC == nil {
		return t, nil
	}
	path, err := toolchain.FindProgram(compiler.CC)
	if err != nil {
		return nil, err
	}
	for _, l := range All() {
		if l.Identify == nil {
			continue
		}
		t := &toolchain.Toolchain{Compiler: compiler, Driver: path}
		identified, err := l.Identify(ctx, t)
		if err != nil {
			return nil, err
		}
		if identified {
			return t, nil
		}
	}
	return unknownToolchain(compiler, path, errOfC), nil
}

// Of returns the language of a toolchain that [Find] has identified.
func Of(t *toolchain.Toolchain) *Language {
	for _, l := range append(All(), unknown) {
		if slices.Contains(l.Families, t.Family) {
			return l
		}
	}
	return c
}

// Respelled applies any [Language.Respell].
func (l *Language) Respelled(flags []string) []string {
	if l.Respell == nil {
		return flags
	}
	return l.Respell(flags)
}

// Begin returns a cell's driver, and its recipe before any stage has added to that.
func (l *Language) Begin(c *driver.Cell, flags []string) (driver.Driver, driver.Recipe, error) {
	r := driver.Recipe{Flags: flags, Plain: flags}
	if l.Recipe != nil {
		r = l.Recipe(c, flags)
	}
	if c.Kind() == driver.Prebuilt {
		return prebuilt.New(c), r, nil
	}
	d, err := l.Driver(c)
	if err != nil {
		return nil, r, err
	}
	if _, isUnwrapped := d.(*project.Unwrapped); isUnwrapped {
		// This build chooses its own compiler, and may use PATH to do so.
		return d, r, nil
	}
	return d, r, checkPath(c)
}

// IsStageFlag reports whether a flag asks for a stage in any language.
func IsStageFlag(flag string) bool {
	return slices.ContainsFunc(All(), func(l *Language) bool { return l.Stages.IsFlag(flag) })
}

// Starters lists what `init` looks for before it looks for C and C++.
func Starters() (starters []*scaffold.Starter) {
	for _, l := range All() {
		if l.Starter != nil {
			starters = append(starters, l.Starter)
		}
	}
	return starters
}
