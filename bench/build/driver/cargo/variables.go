//go:build linux

package cargo

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/optbench/optbench/matrix"
)

// compilerVariables would choose another compiler, or wrap it. The stand-in always runs the cell's compiler.
var compilerVariables = []string{
	"RUSTUP_TOOLCHAIN", "RUSTC", "CARGO_BUILD_RUSTC", "RUSTC_WRAPPER", "CARGO_BUILD_RUSTC_WRAPPER",
}

var (
	ltoVariable   = regexp.MustCompile(`^CARGO_PROFILE_\w+_LTO$`)
	flagsVariable = regexp.MustCompile(`^(CARGO_\w+_)?RUSTFLAGS$`)
)

// checkVariables refuses a flag set's variable that would not take effect. The
// variant would be built without it, and reported to make no difference.
func checkVariables(set *matrix.FlagSet) error {
	for _, setting := range set.Variables {
		name, value, _ := strings.Cut(setting, "=")
		if slices.Contains(compilerVariables, name) && value != "" {
			return fmt.Errorf("%s would have no effect, because each cell is built by its own rustc; "+
				"list the path of the other rustc under compilers", name)
		}
		if !set.Project && asksForStage(name, value) {
			return fmt.Errorf("%s turns on LTO or profiling, which this flag set would turn off again; "+
				"start the flag set with project, or use a stage such as +lto", name)
		}
	}
	return nil
}

// asksForStage reports whether a variable makes cargo give rustc a flag for LTO or profiles.
func asksForStage(name, value string) bool {
	if ltoVariable.MatchString(name) {
		return !slices.Contains([]string{"", "false", "off", "n", "no"}, value)
	}
	if !flagsVariable.MatchString(name) {
		return false
	}
	// CARGO_ENCODED_RUSTFLAGS has this control character between its flags.
	flags := Respell(strings.Fields(strings.ReplaceAll(value, "\x1f", " ")))
	return ltoFlags.Occur(flags) || profileFlags.Occur(flags)
}
