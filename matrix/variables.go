package matrix

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Variables holds NAME=value for each variable of a flag set. No name occurs twice.
type Variables []string

// Preload names the variable whose libraries are loaded into the program. It is
// the one variable that builds and hooks are not given, since its libraries would
// then be loaded into the compiler, and the build may be what makes them.
const Preload = "LD_PRELOAD"

// Lookup returns the value of a variable, and whether it is set.
func (v Variables) Lookup(name string) (value string, isSet bool) {
	for _, setting := range v {
		if value, isSet = strings.CutPrefix(setting, name+"="); isSet {
			return value, true
		}
	}
	return "", false
}

// Names lists the names of the variables.
func (v Variables) Names() (names []string) {
	for _, setting := range v {
		name, _, _ := strings.Cut(setting, "=")
		names = append(names, name)
	}
	return names
}

// Values lists the values of the variables.
func (v Variables) Values() (values []string) {
	for _, setting := range v {
		_, value, _ := strings.Cut(setting, "=")
		values = append(values, value)
	}
	return values
}

// Differing returns the sorted names of the variables that only one set has, or that have different values.
func (v Variables) Differing(other Variables) []string {
	differing := slices.DeleteFunc(slices.Concat(v, other), func(setting string) bool {
		return slices.Contains(v, setting) && slices.Contains(other, setting)
	})
	return slices.Compact(slices.Sorted(slices.Values(differing.Names())))
}

// With returns a copy in which each NAME=value replaces that name.
func (v Variables) With(settings ...string) Variables {
	for _, setting := range settings {
		name, _, _ := strings.Cut(setting, "=")
		v = append(v.without(name), setting)
	}
	return v
}

func (v Variables) without(name string) (rest Variables) {
	for _, setting := range v {
		if !strings.HasPrefix(setting, name+"=") {
			rest = append(rest, setting)
		}
	}
	return rest
}

// ForTools returns the variables for builds and hooks, which are all except [Preload].
func (v Variables) ForTools() Variables { return v.without(Preload) }

// Replace reports whether one of the variables takes the place of a setting of a
// workload's env. It does not if the setting uses the variable, as PATH=bin:$PATH does.
func (v Variables) Replace(setting string) bool {
	name, value, _ := strings.Cut(setting, "=")
	_, isSet := v.Lookup(name)
	return isSet && !slices.Contains(references(value), name)
}

// reference matches the start of $NAME, ${NAME} and ${NAME:-default}.
var reference = regexp.MustCompile(`\$\{?([A-Za-z_]\w*)`)

// references lists the names of the variables that a text expands.
func references(text string) (names []string) {
	for _, match := range reference.FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}

// optionsWithArgument take the next word as their argument, in gcc, clang, gfortran, icx, rustc or go.
var optionsWithArgument = strings.Fields(`
	-A -B -C -D -F -I -J -L -MF -MQ -MT -T -U -Z -e -l -o -u -x -z
	-idirafter -imacros -include -iprefix -iquote -isysroot -isystem -iwithprefix -iwithprefixbefore
	-mllvm -mmlir -specs -wrapper
	--assert --config --define-macro --for-assembler --for-linker --include --include-directory --param --specs
	--sysroot --undefine-macro
	--cfg --check-cfg --codegen --emit --env-set --extern --remap-path-prefix
	-asmflags -gccgoflags -gcflags -ldflags`)

func takesArgument(option string) bool {
	// The linker's own options may be passed on without their arguments, as in "-Wl,--defsym name=1".
	passedOn := strings.HasPrefix(option, "-Wl,") && linkerOptionWithArgument.MatchString(option)
	return passedOn || strings.HasPrefix(option, "-X") || slices.Contains(optionsWithArgument, option)
}

var (
	linkerOptionWithArgument = regexp.MustCompile(`,(-z|--?defsym|--?plugin-opt|--?mllvm)$`)
	assignment               = regexp.MustCompile(`^[A-Za-z_]\w*=`)
)

// IsVariable reports whether a word has the form NAME=value.
func IsVariable(word string) bool { return assignment.MatchString(word) }

// SplitVariables separates the variables among the words of a flag set from the
// rest. A word such as NDEBUG=1 is no variable if it is the argument of the option before it.
func SplitVariables(words []string) (variables Variables, rest []string) {
	isArgument := false
	for _, word := range words {
		if !isArgument && IsVariable(word) {
			variables = variables.With(word)
			continue
		}
		rest = append(rest, word)
		isArgument = !isArgument && takesArgument(word)
	}
	return variables, rest
}

// reservedVariables names the variables that optbench sets for builds and commands.
var reservedVariables = strings.Fields(
	"BIN BUILD EXPECTED GCOV_PREFIX JOBS LLVM_PROFILE_FILE OUTPUT PORT PWD TMPDIR",
)

// Check refuses a variable that could not have the value that it is given.
func (v Variables) Check() error {
	for _, name := range reservedVariables {
		if _, isSet := v.Lookup(name); isSet {
			return fmt.Errorf("optbench sets $%s itself; give the variable another name", name)
		}
	}
	return nil
}
