package inspect

import (
	"slices"
	"strings"
)

// isRust reports whether rustc compiled any of the code.
func (u *unit) isRust() bool {
	return u.hasRustFile("") ||
		slices.ContainsFunc(u.Compilers, func(mark string) bool { return strings.Contains(mark, "rustc version") })
}

// hasRustFile reports whether symbols come from a code generation unit of a crate, or of any crate if that is "".
func (u *unit) hasRustFile(crate string) bool {
	return slices.ContainsFunc(u.files, func(file string) bool {
		name, _, _ := strings.Cut(file, ".")
		return strings.Contains(file, "-cgu.") && (crate == "" || crate == name)
	})
}

// hasMergedRustLibrary reports whether a program has the unwinding code of Rust's standard library, but not its file.
func (u *unit) hasMergedRustLibrary() bool {
	if u.isObject() || !u.hasRustFile("") || u.hasRustFile("std") {
		return false
	}
	// This function is not generic, so without LTO only the library itself could define it.
	return u.defined["rust_eh_personality"]
}

// isRustSymbol reports whether rustc named a symbol, by either of its schemes or as a constant without a name.
func isRustSymbol(name string) bool {
	return pattern(`^(_R[A-Z]|_ZN.*17h[0-9a-f]{16}E|anon\.[0-9a-f]{32}\.|alloc_[0-9a-f]{32})`).MatchString(name)
}
