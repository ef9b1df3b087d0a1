//go:build linux

package stage

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/workload"
	profiles "github.com/optbench/optbench/internal/profile"
	"github.com/optbench/optbench/internal/testenv"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

func TestATrainingRateMustBeOneThatTheKernelKeeps(t *testing.T) {
	for _, arguments := range [][]string{{"0Hz"}, {"fast"}, {"100001Hz"}, {"10Hz", "20Hz"}} {
		if _, err := newTrainingCost(request{arguments: arguments}); err == nil {
			t.Errorf("%q was accepted", arguments)
		}
	}
}

func TestSamplingWithoutPerfIsSkippedWithTheRemedy(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	for _, c := range []struct{ perf, remedy string }{
		{"", "linux-perf"},
		{"#!/bin/sh\necho 'Error:\nConsider adjusting /proc/sys/kernel/perf_event_paranoid' >&2; exit 255", "sysctl kernel.perf_event_paranoid"},
	} {
		if c.perf != "" {
			testenv.Write(t, dir, map[string]string{"perf": c.perf})
		}
		_, err := findSampler(t.Context(), &toolchain.Toolchain{Compiler: new(matrix.Compiler)})
		if f := workload.AsFailure(err); f.Status != results.Skipped || !strings.Contains(f.Reason, c.remedy) {
			t.Errorf("got %v, want a skip that names %s", err, c.remedy)
		}
	}
}

func TestGCCsGuessedCountsAreNoEvidence(t *testing.T) {
	const code = "int f ()\n{\n  <bb 2> [count: 300]:\n}\nint g ()\n{\n  <bb 2> [%scount: 1073741824]:\n}\n"
	for version, dump := range map[int]string{
		12: fmt.Sprintf(code, "local "),
		16: "No afdo profile for g/2\nAnnotating BB profile of f/1\n Annotated bb 2 with count 3, scaled to 300\n" + fmt.Sprintf(code, ""),
	} {
		if use := gccSampleUse(dump); use != (driver.ProfileUse{Functions: 2, Matched: 1}) {
			t.Errorf("gcc %d: %+v", version, use)
		}
	}
}

func TestBoltReadsBranchRecords(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "llvm-bolt-16", "llvm-bolt-19", "llvm-bolt-22")
	// With no frame, the loop's body starts the function and its branch is 2 bytes on.
	binary := testenv.Compile(t, `asm(".text; .type spin,@function; spin: dec %edi; jnz spin; ret; .size spin,.-spin");
		int main(void) { return 0; }`)
	code, err := profiles.ReadCodeMap(binary)
	if err != nil {
		t.Fatal(err)
	}
	// GNU ld loads a position-independent program's code at its offset.
	spin := code[slices.IndexFunc(code, func(s profiles.CodeSymbol) bool { return s.Name == "spin" })].Address
	text, err := profiles.AggregatedBranches(binary, &profiles.Samples{
		Branches: map[profiles.Jump]uint64{{From: spin + 2, To: spin}: 70, {From: profiles.Outside, To: spin}: 1},
		Ranges:   map[profiles.Jump]uint64{{From: spin, To: spin + 4}: 3},
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, major := range []int{16, 19, 22} {
		dir := t.TempDir()
		testenv.Write(t, dir, map[string]string{"branches": text})
		testenv.Run(
			t,
			dir,
			boltTools{path: fmt.Sprintf("llvm-bolt-%d", major)}.aggregate(binary, "branches", "fdata")...)
		if got := testenv.Run(
			t,
			dir,
			"cat",
			"fdata",
		); !strings.Contains(got, "1 spin/1 2 1 spin/1 0 0 70") ||
			!strings.Contains(got, "1 spin/1 2 1 spin/1 4 0 3") {
			t.Errorf("BOLT %d made of\n%sthe profile\n%s", major, text, got)
		}
	}
}

func FuzzProfileReport(f *testing.F) {
	f.Add("define i32 @main() !prof !1 {\nwarning: of 3 functions, 2 have mismatched data\n")
	clang := &driver.Cell{Toolchain: &toolchain.Toolchain{Family: toolchain.Clang}}
	f.Fuzz(func(t *testing.T, log string) {
		if use, _ := (llvmProfile{}).Use(clang, driver.Object{}, log); use.Matched > use.Functions {
			t.Errorf("%d of %d functions matched", use.Matched, use.Functions)
		}
	})
}
