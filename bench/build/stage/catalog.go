//go:build linux

package stage

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/optbench/optbench/bench/build/toolchain"
)

// A definition describes a stage. Each stage's file passes its own to [register], from an init function.
type definition struct {
	// name is the word that asks for the stage, without its plus.
	name string
	// A cell goes through its stages by phase, then by rank, then by name. Ranks are spaced by ten,
	// so that a new stage fits between two others.
	phase phase
	rank  int

	// traits say what the stage does to a cell.
	traits trait
	// excludes refuses a flag set in which another stage has any of these traits.
	excludes trait
	// needs is a trait that an earlier stage of the cell must have. If the flag set asks for no such stage,
	// the first stage with the trait is added.
	needs trait

	// only is the one family of C compilers that has the stage, or empty for both.
	only toolchain.Family
	// prebuilt says that the stage can work on a binary that has no source.
	prebuilt bool
	// readsIR says that the stage's evidence is the IR that clang prints. icx cannot print its IR.
	readsIR bool
	// lacking, unless empty, says why a language does not have the stage. A [Dialect] sets it.
	lacking string

	// spelledBy, unless nil, reports whether one of the compiler's own flags asks for the stage.
	// The stage then replaces that flag.
	spelledBy func(flag string) bool
	// create returns the stage for one cell. It refuses arguments that no compiler or host could take.
	create func(request) (stage, error)
}

// A phase is a part of the order in which a cell goes through its stages.
type phase int

const (
	// choosingLinker comes first, because later stages depend on the linker.
	choosingLinker phase = iota + 1
	// addingFlags is for stages whose flags every build of the cell gets.
	addingFlags
	// trimmingLink is for stages that fold or hide things at link time.
	trimmingLink
	// applyingProfile is for stages that give the compiler a profile.
	applyingProfile
	// orderingCode is for stages that have the linker lay out the optimised code.
	orderingCode
	// rewritingBinary is for stages that change the linked program, which still has its symbols.
	rewritingBinary
	// finishing is for stages after which no other stage could work.
	finishing
)

// A trait is something that a stage does to a cell. Stages know each other only by their traits.
type trait uint

const (
	// choosesLinker names the cell's linker.
	choosesLinker trait = 1 << iota
	// avoidsLLD chooses a linker other than lld.
	avoidsLLD
	// ignoresOrderFiles chooses a linker that takes no order of functions.
	ignoresOrderFiles
	// linksStatically leaves the program without a dynamic symbol table.
	linksStatically
	// linksIR leaves code generation to the link.
	linksIR
	// usesCounts gives the compiler a profile from instrumentation.
	usesCounts
	// usesSamples gives the compiler a profile from samples.
	usesSamples
	// ordersFunctions decides the order of the program's functions.
	ordersFunctions
	// rewritesCode lays out the linked program again, from its relocations.
	rewritesCode
	// wantsHugePages needs start-up code that asks for huge pages.
	wantsHugePages
	// strips removes the symbols.
	strips
)

// has reports whether t includes any of the other traits.
func (t trait) has(other trait) bool { return t&other != 0 }

// catalog holds every stage, in the order in which a cell goes through them.
var catalog []definition

// register adds a stage to the catalog. It panics if the definition is incomplete or its name is taken.
func register(d definition) {
	if d.name == "" || d.phase == 0 || d.create == nil {
		panic(fmt.Sprintf("the stage %q needs a name, a phase and a create function", d.name))
	}
	if slices.Contains(Names(), d.name) {
		panic(fmt.Sprintf("the stage %q is registered twice", d.name))
	}
	catalog = append(catalog, d)
	slices.SortFunc(catalog, func(a, b definition) int {
		return cmp.Or(cmp.Compare(a.phase, b.phase), cmp.Compare(a.rank, b.rank), cmp.Compare(a.name, b.name))
	})
}

// Names lists the stages in their order, without the plus.
func Names() (names []string) {
	for _, d := range catalog {
		names = append(names, d.name)
	}
	return names
}
