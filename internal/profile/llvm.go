package profile

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// LLVM returns the profile in LLVM's text format for samples.
func (p *Source) LLVM() []byte {
	var out bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(p.functions)) {
		b := p.functions[name]
		fmt.Fprintf(&out, "%s:%d:%d\n", name, b.total(), b.entries)
		b.writeLLVM(&out, 1)
	}
	return out.Bytes()
}

func (b *body) writeLLVM(out *bytes.Buffer, depth int) {
	label := func(at position) {
		fmt.Fprint(out, strings.Repeat(" ", depth), at.offset)
		if at.block != 0 {
			fmt.Fprintf(out, ".%d", at.block)
		}
	}
	for _, at := range b.positions() {
		label(at)
		fmt.Fprintf(out, ": %d", b.counts[at])
		for _, callee := range slices.Sorted(maps.Keys(b.calls[at])) {
			fmt.Fprintf(out, " %s:%d", callee, b.calls[at][callee])
		}
		fmt.Fprintln(out)
	}
	for _, site := range b.callSites() {
		label(site.position)
		fmt.Fprintf(out, ": %s:%d\n", site.callee, b.inlined[site].total())
		b.inlined[site].writeLLVM(out, depth+1)
	}
}

// llvmHeading starts a function, or a chain of calls such as [main:3 @ leaf].
var llvmHeading = regexp.MustCompile(`(?m)^(?:\[(?:.* @ )?)?([^\s\]]+)\]?:\d+:\d+$`)

// LLVMFunctions counts the functions of a profile in LLVM's text format.
func LLVMFunctions(text string) int {
	names := map[string]bool{}
	for _, m := range llvmHeading.FindAllStringSubmatch(text, -1) {
		names[m[1]] = true
	}
	return len(names)
}
