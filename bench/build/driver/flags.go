//go:build linux

package driver

import (
	"slices"
	"strings"

	"github.com/optbench/optbench/matrix"
)

// Patterns match flags. Each is a whole flag, or the start of one followed by "*".
type Patterns []string

func (p Patterns) matches(flag string) bool {
	return slices.ContainsFunc(p, func(pattern string) bool {
		start, open := strings.CutSuffix(pattern, "*")
		return flag == pattern || open && strings.HasPrefix(flag, start)
	})
}

// Occur reports whether any of the flags matches.
func (p Patterns) Occur(flags []string) bool { return slices.ContainsFunc(flags, p.matches) }

// PassingOn matches the options whose next word is meant for another tool.
var PassingOn = Patterns{"-X*", "-mllvm"}

// Remove separates the flags that match from the rest. A flag that is passed on to another tool is always kept.
func (p Patterns) Remove(flags []string) (kept, removed []string) {
	for i, flag := range flags {
		if p.matches(flag) && (i == 0 || !PassingOn.matches(flags[i-1])) {
			removed = append(removed, flag)
		} else {
			kept = append(kept, flag)
		}
	}
	return kept, removed
}

// stageFlags are the flags for LTO, profiles and coverage. The last line holds icx's flags, whose -fast includes LTO.
var stageFlags = strings.Fields(`-flto* -fno-lto -fno-fat-lto-objects -fwhole-program-vtables
	-fprofile-use* -fprofile-generate* -fprofile-instr-* -fprofile-sample-use* -fauto-profile* -fcs-profile-generate*
	--coverage -fprofile-arcs -ftest-coverage -fbranch-probabilities -fcoverage-mapping
	-ipo -no-ipo -fast`)

// Overridden returns patterns for the workload's own flags that a flag set overrides. They must be removed: if -O2
// were only appended, the workload's -flto would stay on, and the baseline would be an LTO build. If asShipped is
// true, the workload keeps its stages.
func Overridden(set []string, asShipped bool) (own Patterns) {
	if HasPrefix(set, "-O") {
		own = append(own, "-O*")
	}
	if !asShipped {
		own = append(own, stageFlags...)
	}
	return own
}

// HasPrefix reports whether any flag starts with any of the prefixes.
func HasPrefix(flags []string, prefixes ...string) bool {
	return slices.ContainsFunc(flags, func(flag string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(flag, prefix) })
	})
}

// ForLanguage drops a -std option that is for another language.
func ForLanguage(flags []string, language matrix.Language) []string {
	return slices.DeleteFunc(flags, func(flag string) bool {
		standard, isStandard := strings.CutPrefix(flag, "-std=")
		return isStandard && languageOfStandard(standard) != language
	})
}

func languageOfStandard(standard string) matrix.Language {
	switch {
	case strings.Contains(standard, "++"):
		return matrix.CXX
	case strings.HasPrefix(standard, "f"), standard == "gnu", standard == "legacy":
		return matrix.Fortran
	}
	return matrix.C
}

// Dialect returns the language whose flags a source gets when the driver of a language compiles it. Assembly gets C's
// flags. A C++ driver uses C++'s flags for every source except Fortran.
func Dialect(source, driver matrix.Language) matrix.Language {
	switch {
	case source == matrix.Fortran, source == matrix.CXX:
		return source
	case driver == matrix.CXX:
		return matrix.CXX
	}
	return matrix.C
}

// OptionValues returns the values of some options. A value may be attached to its option, or be the next word.
func OptionValues(args []string, options ...string) (values []string) {
	for i, arg := range args {
		for _, option := range options {
			if arg == option && i+1 < len(args) {
				values = append(values, args[i+1])
			} else if value, ok := strings.CutPrefix(arg, option); ok {
				values = append(values, value)
			}
		}
	}
	return values
}

// StrippingFlags leave symbols or debug information out of a link.
var StrippingFlags = []string{"-s", "-Wl,-s", "-Wl,--strip-all", "-Wl,-S", "-Wl,--strip-debug"}
