//go:build linux

package toolchain

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/optbench/optbench/internal/cmdline"
)

// Intel's drivers for C and C++. Their family is [Clang], since they take its options.
const (
	ICX  = "icx"
	ICPX = "icpx"
)

// StrictMath makes icx round as gcc and clang do by default.
const StrictMath = "-fp-model=precise"

// intelVersion reads the macro __INTEL_LLVM_COMPILER, or returns "". After the year it has two digits
// for each further part of the version, and had one in the first releases.
func intelVersion(macro string) string {
	number, err := strconv.Atoi(macro)
	if err != nil {
		return ""
	}
	base := 100
	if len(macro) == len("202110") {
		base = 10
	}
	return fmt.Sprintf("%d.%d.%d", number/base/base, number/base%base, number%base)
}

// Release names the compiler and its version, as in "gcc 12.2.0".
func (t *Toolchain) Release() string {
	if t.Intel {
		return ICX + " " + t.Version
	}
	return string(t.Family) + " " + t.Version
}

// ReordersMath reports whether what icx printed for -### lets it reorder floating-point arithmetic.
// That is its default when it optimises, and no macro shows it.
func ReordersMath(plan string) bool {
	return slices.Contains(cmdline.ResponseWords(plan), "-mreassociate")
}
