//go:build linux

package build

import (
	"slices"
	"strings"
	"testing"

	"github.com/optbench/optbench/internal/testenv"
	"github.com/optbench/optbench/results"
)

// twins has two functions with the same code, and one that nothing calls.
var twins = map[string]string{
	"main.c": printing("int one(int), two(int);", "one(3) + two(4)"),
	"one.c":  "int one(int x) { return x * x * 77 + 5; }\nint spare(int x) { return x / 19; }",
	"two.c":  "int two(int x) { return x * x * 77 + 5; }",
}

func TestSizeStagesShrinkTheProgramAndSaySo(t *testing.T) {
	testenv.Need(t, "ld.gold", "llvm-bolt-19")
	withCompiler(t, "gcc", func(t *testing.T, cc string) {
		p := newProject(t, cc, twins)
		plain := p.build("-O2").Info
		if got := p.expectEvidence("-O2 +gc-sections", "removed: ").Info; got.TextSize >= plain.TextSize {
			t.Errorf("+gc-sections: %d bytes of code, against %d", got.TextSize, plain.TextSize)
		}
		folded := p.expectEvidence("-O2 +icf", "--icf=all: 1")
		p.control = true
		if control := p.expectEvidence(
			"-O2 +icf",
		); folded.Info.TextSize >= control.Info.TextSize ||
			!slices.Contains(folded.Stages[0].Added, "-ffunction-sections") {
			t.Errorf("+icf: %+v; its control: %+v", folded, control)
		}
		p.control = false
		p.expectEvidence("-O2 +static +lto +strip", "needs no loader", "in all 3", "no symbol table")
		p.settings = "libs: -rdynamic"
		if symbols := p.sh(
			"nm -D " + p.expectEvidence("-O2 +hidden", "left exported").Program.Path,
		); strings.Contains(
			symbols,
			"spare",
		) {
			t.Errorf("+hidden exports\n%s", symbols)
		}
		p.settings = ""
		p.expectEvidence("-O2 +gc-sections +icf +bolt", "removed: ", "--icf=all: 1", "BOLT")
	})
}

func TestEachLinkerLeavesItsMark(t *testing.T) {
	testenv.Need(t, "mold", "ld.gold")
	needClang(t)
	forEachCompiler(t, func(t *testing.T, cc string) {
		p := newProject(t, cc, twins)
		for flags, want := range map[string]string{"+bfd": "no other linker", "+gold": "gold", "-fuse-ld=lld": "LLD", "+mold": "mold"} {
			p.expectEvidence("-O1 "+flags, want)
		}
		p.expectFailure("+bfd +icf", results.Skipped, "bfd cannot do this")
	})
	newProject(t, "gcc", twins).expectFailure("+lld +lto", results.Skipped, "lld cannot read gcc's IR")
}

func TestAnExportListLimitsALibrary(t *testing.T) {
	forEachCompiler(t, func(t *testing.T, cc string) {
		p := makeProject(t, cc, "cc")
		p.write(map[string]string{"api.txt": "\ufeff# the interface\r\npar*\r\nabsent\r\n"})
		p.expectEvidence("-O1 +exports=api.txt", "exported: 1")
		p.write(map[string]string{"api.txt": "part\nns::f(int)"})
		p.expectFailure("-O1 +exports=api.txt", results.Failed, "api.txt:2: ")
	})
}

func TestAnOverriddenSizeStageFailsTheCell(t *testing.T) {
	p := newProject(t, "../cc", twins)
	p.write(
		map[string]string{
			"../cc": "#!/bin/sh\nexec gcc \"$@\" -fvisibility=default -Wl,--no-gc-sections -fuse-ld=bfd\n",
		},
	)
	p.expectFailure("+hidden", results.Failed, "no object has a hidden symbol")
	p.expectFailure("+gc-sections", results.Failed, "did not get --gc-sections")
	p.expectFailure("+gold", results.Failed, "overrode the linker")
}

func TestAnIntermediateBuildIsMadeOnce(t *testing.T) {
	p := newProject(t, "gcc", twoFiles)
	p.build("-O2 +pgo")
	if trainee := p.expectEvidence(
		"-O2 +pgo +training",
		"the build that +pgo instruments",
	); !trainee.Cached ||
		trainee.Program.Profiling == nil {
		t.Errorf("the training build: %+v", trainee)
	}
}
