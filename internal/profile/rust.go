package profile

import (
	"regexp"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// rustSymbol matches a name of either of rustc's schemes, without what LLVM or BOLT has added after it.
// The older scheme has dots within its names, and ends them with a hash.
var rustSymbol = regexp.MustCompile(`^(_ZN.*17h[0-9a-f]{16}E|_R[A-Z]\w+)`)

// rustName returns the path of the Rust function to which a symbol belongs, or "" for any other symbol.
// All instances of a generic function get one name, as those of a C++ template do.
func rustName(symbol string) string {
	if !strings.HasPrefix(symbol, "_R") && !strings.Contains(symbol, "17h") {
		return ""
	}
	name, err := demangle.ToString(rustSymbol.FindString(symbol), demangle.NoTemplateParams)
	if err != nil {
		return ""
	}
	return strings.NewReplacer("::<>", "", "<>", "").Replace(name)
}
