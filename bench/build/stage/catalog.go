//go:build linux

package stage

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/matrix"
)

// A definition makes a stage known.
type definition struct {
	name string
	// only is the one family of compilers that has the stage, or empty for both.
	only toolchain.Family
	// lacking, unless empty, says why the language does not have the stage.
	lacking string
	// excludes names the stages that cannot go with this one, and implies those
	// that come with it.
	excludes, implies []string
	traits            trait
	// prebuilt says that it can work on a binary that has no source.
	prebuilt bool
	// readsIR says that its evidence is the IR that clang prints, which icx does not.
	readsIR bool
	// spelledBy reports whether a compiler's own flag asks for the stage. The
	// stage then takes that flag over. It may be nil.
	spelledBy func(flag string) bool
	// create refuses arguments that no compiler or host could take.
	create func(request) (stage, error)
}

// definitions lists the stages in the order in which a cell goes through them.
// It is the only place that says how one stage bears on another by name.
var definitions = []definition{
	linkerDefinition(toolchain.BFD),
	linkerDefinition(toolchain.Gold),
	linkerDefinition(toolchain.LLD),
	linkerDefinition(toolchain.Mold),
	{name: "static", create: plain(func() stage { return static{} })},
	{name: "hidden", create: plain(func() stage { return hidden{} })},
	{name: "gc-sections", create: plain(func() stage { return gcSections{} })},
	{name: "lto", traits: linksIR, spelledBy: spellsLTO, create: newLTO},
	{
		name: "thinlto", only: toolchain.Clang, excludes: []string{"lto"}, traits: linksIR,
		spelledBy: options(thinFlag), create: newThinLTO,
	},
	{name: "icf", create: newICF},
	{name: "exports", excludes: []string{"static"}, create: newExports},
	{name: "pgo", spelledBy: options("-fprofile-use", "-fprofile-instr-use"), create: newPGO},
	{
		name: "cspgo", only: toolchain.Clang, implies: []string{"pgo"}, readsIR: true,
		create: plain(func() stage { return new(cspgo) }),
	},
	{
		name: "autofdo", excludes: []string{"cspgo", "pgo"}, readsIR: true,
		spelledBy: options("-fauto-profile", "-fprofile-sample-use"), create: newAutoFDO,
	},
	{
		name: "csspgo", only: toolchain.Clang, excludes: []string{"autofdo", "cspgo", "pgo"}, readsIR: true,
		create: newCSSPGO,
	},
	{
		name:     "propeller",
		only:     toolchain.Clang,
		excludes: []string{"bolt", "bfd", "gold", "mold"},
		create:   plain(func() stage { return new(propeller) }),
	},
	// BOLT and Propeller order functions themselves, and mold takes no order.
	{name: "order", excludes: []string{"bolt", "propeller", "mold"}, create: plain(func() stage { return new(order) })},
	{name: "bolt", traits: rewritesCode, prebuilt: true, create: newBolt},
	{
		name:     "hugify",
		implies:  []string{"bolt"},
		traits:   wantsHugePages,
		prebuilt: true,
		create:   plain(func() stage { return new(hugify) }),
	},
	{name: "strip", traits: strips, prebuilt: true, create: plain(func() stage { return new(strip) })},
	{name: "training", prebuilt: true, create: newTrainingCost},
}

func linkerDefinition(name toolchain.LinkerName) definition {
	return definition{
		name: string(name), excludes: toolchain.LinkerNames, spelledBy: options("-fuse-ld=" + string(name)),
		create: func(r request) (stage, error) { return linkerChoice(name), r.checkNoArgument() },
	}
}

// options gives the spelledBy of flags that may be followed by "=VALUE".
func options(names ...string) func(flag string) bool {
	return func(flag string) bool {
		name, _, _ := strings.Cut(flag, "=")
		return slices.Contains(names, name) || slices.Contains(names, flag)
	}
}

// A request is how a flag set asked for a stage.
type request struct {
	// flag is the last of the compiler's own flags that did, if any.
	flag string
	// arguments holds each ARG of "+name=ARG".
	arguments []string
}

func (r request) checkNoArgument() error {
	if len(r.arguments) > 0 {
		return errors.New("takes no argument")
	}
	return nil
}

// plain is the create of a stage that takes no argument.
func plain(create func() stage) func(request) (stage, error) {
	return func(r request) (stage, error) { return create(), r.checkNoArgument() }
}

// file gives the one file that the flag or the word names, or "".
func (r request) file() (string, error) {
	files := slices.Clone(r.arguments)
	if _, file, ok := strings.Cut(r.flag, "="); ok {
		files = append(files, file)
	}
	if len(files) > 1 {
		return "", errors.New("takes one file")
	}
	return cmp.Or(files...), nil
}

// Names lists the +words, without their plus.
func Names() (names []string) {
	for _, d := range definitions {
		names = append(names, d.name)
	}
	return names
}

// NamesFor lists those that a family of compilers has, and that need no argument and no other stage.
func (l *Dialect) NamesFor(family toolchain.Family) (names []string) {
	for _, d := range l.definitions {
		_, _, err := l.New(nil, []matrix.StageWord{{Name: d.name}})
		if err == nil && d.lacking == "" && (d.only == "" || d.only == family) {
			names = append(names, d.name)
		}
	}
	return names
}

// IsFlag reports whether a compiler's own flag asks for a stage.
func (l *Dialect) IsFlag(flag string) bool { return l.spelling(flag) != "" }

// spelling names the stage that a compiler's flag asks for, or gives "".
func (l *Dialect) spelling(flag string) string {
	for _, d := range l.definitions {
		if d.spelledBy != nil && d.spelledBy(flag) {
			return d.name
		}
	}
	return ""
}

// requestsOf gives what flags and words ask of each stage, and the flags that are left.
func (l *Dialect) requestsOf(flags []string, words []matrix.StageWord) (requests map[string]*request, rest []string) {
	requests = map[string]*request{}
	askFor := func(name string) *request {
		requests[name] = cmp.Or(requests[name], new(request))
		return requests[name]
	}
	for _, flag := range flags {
		if name := l.spelling(flag); name != "" {
			askFor(name).flag = flag
		} else {
			rest = append(rest, flag)
		}
	}
	for _, word := range words {
		if r := askFor(word.Name); word.Argument != "" {
			r.arguments = append(r.arguments, word.Argument)
		}
	}
	for _, d := range l.definitions {
		if requests[d.name] != nil {
			for _, name := range d.implies {
				askFor(name)
			}
		}
	}
	return requests, rest
}
