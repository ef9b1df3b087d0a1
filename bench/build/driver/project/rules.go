//go:build linux

package project

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
)

// A rule settles a clash between the project's flags, theirs, and the cell's, ours. Rules
// are data so that the wrapper of an exported build can be written from them.
type rule struct {
	why string
	// The rule applies to a call that has a flag of when, if when is not nil, and no flag of unless.
	when, unless driver.Patterns
	// The rule removes these flags from the project's and from ours.
	theirs, ours driver.Patterns
}

// otherMachine matches the flags of a link that cannot take an object which was compiled without them.
var otherMachine = driver.Patterns{
	"-m32", "-mx32", "--target=*", "-target", "-nostdlib", "-nodefaultlibs", "-nostartfiles",
}

// rulesOf returns the rules of a recipe, for a call to which it adds the flags ours.
func rulesOf(r driver.Recipe, ours []string) []rule {
	type flags = driver.Patterns
	library := flags{"-shared", "-fpic", "-fPIC"}
	fixedAddresses := flags{"-no-pie", "-static"}
	linkerChoice := flags{"-fuse-ld=*"}
	rules := []rule{
		{why: "A library stays position-independent.", when: library, ours: flags{"-fno-pie", "-fno-PIE"}},
		{why: "A library stays shared.", when: flags{"-shared"}, ours: fixedAddresses},
	}
	add := func(x rule) { rules = append(rules, x) }
	if fixedAddresses.Occur(ours) {
		add(rule{why: "The program has fixed addresses.", unless: library, theirs: flags{"-pie"}})
	}
	if r.Linker.Chosen {
		add(rule{why: "The flag set chooses the linker.", theirs: linkerChoice})
	} else {
		add(rule{why: "The project may choose the linker.", when: linkerChoice, ours: r.Linker.Flags})
	}
	if r.KeepSymbols {
		add(rule{why: "Stages read symbols.", theirs: flags{"-s", "-Wl,-s", "-Wl,--strip-all"}})
	}
	if r.Annotated {
		add(rule{why: "Debug information stays.", theirs: driver.StrippingFlags})
	}
	if r.Profile != nil {
		add(rule{why: "Warnings say where a profile does not fit.", theirs: flags{"-w"}})
	}
	if r.Runtime != nil && !otherMachine.Occur(ours) {
		add(rule{why: "Our object needs the usual machine and C library.", when: otherMachine, ours: r.Runtime})
	}
	removesNothing := func(x rule) bool { return x.theirs == nil && !x.ours.Occur(ours) }
	return slices.DeleteFunc(rules, removesNothing)
}

func (x rule) apply(theirs, ours []string) (keptTheirs, keptOurs []string) {
	if x.when != nil && !x.when.Occur(theirs) || x.unless.Occur(theirs) {
		return theirs, ours
	}
	keptTheirs, _ = x.theirs.Remove(theirs)
	keptOurs, _ = x.ours.Remove(ours)
	return keptTheirs, keptOurs
}

// pathOptions may have a path glued to them that leads the compiler to a header.
var pathOptions = []string{"-I", "-isystem", "-iquote", "-idirafter", "-include"}

// withRelativePaths respells the paths into the project's folder in a compile that runs
// in dir; see [driver.Recipe.RelativePaths]. They all start alike, as in ".././src/a.c",
// so that __FILE__ and debug information can be given the user's own path again.
func withRelativePaths(c *driver.Cell, dir string, args []string) ([]string, error) {
	from, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	to, err := filepath.EvalSymlinks(c.Home())
	if err != nil {
		return nil, err
	}
	top, err := filepath.Rel(from, to)
	if err != nil {
		return nil, err
	}
	top += "/."
	args = slices.Clone(args)
	for i, arg := range args {
		for _, home := range []string{c.Home(), to} {
			option, rest, found := strings.Cut(arg, home)
			isPath := option == "" || slices.Contains(pathOptions, option)
			isWithin := found && (rest == "" || rest[0] == '/')
			if isPath && isWithin {
				args[i] = option + top + rest
			}
		}
	}
	return append(args, "-ffile-prefix-map="+top+"/="+c.Workload.Dir+"/"), nil
}
