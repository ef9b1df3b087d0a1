//go:build linux

package toolchain

import (
	"os"
	"testing"
)

func TestICXIsKnownByItsMacros(t *testing.T) {
	const clang = "#define __clang_major__ 21\n#define __clang_minor__ 1\n#define __clang_patchlevel__ 1\n"
	for macros, want := range map[string]string{
		clang: "clang 21.1.1",
		clang + "#define __INTEL_LLVM_COMPILER 20250302\n": "icx 2025.3.2",
		clang + "#define __INTEL_LLVM_COMPILER 202110\n":   "icx 2021.1.0",
	} {
		var tc Toolchain
		if err := tc.identify(macros); err != nil || tc.Release() != want || tc.Family != Clang || tc.Major != 21 {
			t.Errorf("got %s of the family %s %d, %v; want %s", tc.Release(), tc.Family, tc.Major, err, want)
		}
	}
	if got := cxxFor("/opt/bin/icx"); got != "/opt/bin/icpx" {
		t.Errorf("the C++ driver is %q", got)
	}
}

// The plans are those of icx 2025.3.2 for -O2, without and with -fp-model=precise.
func TestICXReordersMathByDefault(t *testing.T) {
	for model, want := range map[string]bool{"default": true, "precise": false} {
		plan, err := os.ReadFile("testdata/icx-plan-" + model + ".txt")
		if got := ReordersMath(string(plan)); err != nil || got != want {
			t.Errorf("%s: got %v, %v", model, got, err)
		}
	}
}
