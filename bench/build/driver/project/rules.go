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
	// It holds for a call that has one of when, if there are any, and none of unless.
	when, unless driver.Patterns
	// It removes these.
	theirs, ours driver.Patterns
}

// otherMachine matches the flags of a link that cannot take an object which was compiled without them.
var otherMachine = driver.Patterns{
	"-m32",
	"-mx32",
	"--target=*",
	"-target",
	"-nostdlib",
	"-nodefaultlibs",
	"-nostartfiles",
}

// rulesOf gives those of a recipe whose flags for the call are ours.
func rulesOf(r driver.Recipe, ours []string) []rule {
	library := driver.Patterns{"-shared", "-fpic", "-fPIC"}
	linkerChoice := driver.Patterns{"-fuse-ld=*"}
	rules := []rule{
		{why: "A library stays position-independent.", when: library, ours: driver.Patterns{"-fno-pie", "-fno-PIE"}},
		{why: "A library stays shared.", when: library[:1], ours: driver.Patterns{"-no-pie", "-static"}},
	}
	add := func(needed bool, more rule) {
		if needed {
			rules = append(rules, more)
		}
	}
	add(
		driver.Patterns{"-no-pie", "-static"}.Occur(ours),
		rule{why: "The program has fixed addresses.", unless: library, theirs: driver.Patterns{"-pie"}},
	)
	add(r.Linker.Chosen, rule{why: "The flag set chooses the linker.", theirs: linkerChoice})
	add(!r.Linker.Chosen, rule{why: "The project may choose the linker.", when: linkerChoice, ours: r.Linker.Flags})
	add(r.KeepSymbols, rule{why: "Stages read symbols.", theirs: driver.Patterns{"-s", "-Wl,-s", "-Wl,--strip-all"}})
	add(r.Annotated, rule{why: "Debug information stays.", theirs: driver.StrippingFlags})
	add(r.Profile != nil, rule{why: "Warnings say where a profile does not fit.", theirs: driver.Patterns{"-w"}})
	add(r.Runtime != nil && !otherMachine.Occur(ours),
		rule{why: "Our object needs the usual machine and C library.", when: otherMachine, ours: r.Runtime})
	// Leave out those that can remove nothing.
	return slices.DeleteFunc(rules, func(x rule) bool { return x.theirs == nil && !x.ours.Occur(ours) })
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
			if found && (option == "" || slices.Contains(pathOptions, option)) && (rest == "" || rest[0] == '/') {
				args[i] = option + top + rest
			}
		}
	}
	return append(args, "-ffile-prefix-map="+top+"/="+c.Workload.Dir+"/"), nil
}
