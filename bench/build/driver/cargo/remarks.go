//go:build linux

package cargo

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/driver/cc"
)

// A diagnostic is one message of rustc's, as cargo has it print them.
type diagnostic struct{ Message, Level string }

// diagnosticIn reads the message that ends a line. LLVM's threads may have printed something before it.
func diagnosticIn(line string) (d diagnostic, text string, ok bool) {
	start := strings.Index(line, `{"`)
	if start < 0 {
		return d, "", false
	}
	text = line[start:]
	return d, text, json.Unmarshal([]byte(text), &d) == nil
}

// withoutReports leaves only the errors in the log of a crate that failed, if it has any in cargo's format.
func withoutReports(log string) string {
	var errors strings.Builder
	for line := range strings.Lines(log) {
		if d, text, ok := diagnosticIn(line); ok && strings.HasPrefix(d.Level, "error") {
			errors.WriteString(text)
		}
	}
	if errors.Len() == 0 {
		return log
	}
	return errors.String()
}

// remarkMessage matches a remark of LLVM's: its place, and then its text.
var remarkMessage = regexp.MustCompile(`^(.+?:\d+:\d+) [\w-]+ \(\w+\): (.*)`)

// readRemarks reads the log of a crate that was compiled in dir.
func readRemarks(c *driver.Cell, dir, log string) []driver.Remark {
	// The texts are LLVM's own, so they are read as clang's are.
	var asClang strings.Builder
	for line := range strings.Lines(log) {
		d, _, _ := diagnosticIn(line)
		// Most remarks are on the standard library's lines, which the user cannot change.
		if strings.HasPrefix(d.Message, "/rustc/") {
			continue
		}
		if m := remarkMessage.FindStringSubmatch(d.Message); m != nil {
			fmt.Fprintf(&asClang, "%s: remark: %s\n", m[1], m[2])
		}
	}
	return cc.ReadRemarks(c, dir, asClang.String())
}
