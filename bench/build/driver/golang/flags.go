//go:build linux

package golang

import (
	"slices"
	"strings"
)

// valueFlags are the flags of `go build` that may have their value in the next word.
var valueFlags = strings.Fields(`-asmflags -buildmode -compiler -covermode -coverpkg -gccgoflags -gcflags
	-installsuffix -ldflags -mod -modfile -overlay -p -pgo -pkgdir -tags -toolexec`)

// Respell makes one word of each flag, with one dash.
func Respell(flags []string) (words []string) {
	for i := 0; i < len(flags); i++ {
		word := flags[i]
		if strings.HasPrefix(word, "--") {
			word = word[1:]
		}
		if slices.Contains(valueFlags, word) && i+1 < len(flags) {
			i++
			word += "=" + flags[i]
		}
		words = append(words, word)
	}
	return words
}

// OptionOf returns the name of what a flag sets. If the flag passes an option on to the assembler, compiler or
// linker, the name is followed by a space and that option.
func OptionOf(flag string) string {
	name, value, _ := strings.Cut(flag, "=")
	if !slices.Contains([]string{"-asmflags", "-gcflags", "-ldflags"}, name) {
		return name
	}
	if !strings.HasPrefix(value, "-") {
		// It starts with a pattern of packages.
		_, value, _ = strings.Cut(value, "=")
	}
	option, _, _ := strings.Cut(strings.TrimPrefix(value, "-d="), "=")
	return name + " " + option
}
