//go:build linux

package stage

import (
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
)

// intelReporting stands in for printing the IR, which icx cannot do. It makes icx name each function that got
// counts, and each function that the profile lacks. A function that is in the profile but never ran is not named.
var intelReporting = []string{"-mllvm", "-pgo-view-raw-counts=text", "-mllvm", "-pgo-warn-missing-function"}

// intelUse reads what [intelReporting] made icx print.
func intelUse(log string) (use driver.ProfileUse) {
	missing := 0
	for line := range strings.Lines(log) {
		switch {
		case strings.HasPrefix(line, "pgo-view-raw-counts: "):
			use.Matched++
		case strings.Contains(line, "warning: ") && strings.Contains(line, "no profile data available for function"):
			missing++
		case strings.Contains(line, "warning: ") && isStaleWarning(line):
			use.Stale++
		}
	}
	use.Functions = use.Matched + use.Stale + missing
	return use
}
