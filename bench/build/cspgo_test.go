//go:build linux

package build

import (
	"strings"
	"testing"

	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

func TestCSPGOTrainsAgainAfterInlining(t *testing.T) {
	t.Parallel()
	p := newProject(t, needClang(t).Driver, twoFiles)
	p.expectEvidence("-O2 +cspgo", "pgo: profile matched 4 of 4", "cspgo: counts after inlining applied to ")
	if !p.build("-O2 +pgo +cspgo").Cached {
		t.Error("+pgo +cspgo is not the same build as +cspgo")
	}
	p.expectEvidence("-O2 +thinlto +cspgo", "thinlto: ", "pgo: ", "cspgo: the linker took counts")
	p.expectFailure("-O0 +cspgo", results.Failed, "cspgo: ")
	p.write(map[string]string{"Makefile": "app: main.o step.o\n\t$(CC) -o app $^\n"})
	p.origin = "build: make, binary: app"
	p.expectEvidence("-O2 +lto +cspgo", "lto: ", "pgo: ", "cspgo: the linker took counts")
	p.compiler = "gcc"
	p.expectFailure("-O2 +cspgo", results.Skipped, "only clang")
}

func TestCSSPGOIsSkippedWithoutBranchRecords(t *testing.T) {
	needPerf(t)
	t.Parallel()
	_, err := newProject(t, needClang(t).Driver, busyChild).try("-O2 +csspgo")
	if err == nil {
		t.Skip("this host has branch records")
	}
	if f := workload.AsFailure(
		err,
	); f.Status != results.Skipped ||
		!strings.Contains(f.Reason, "no precise branch records") {
		t.Errorf("%s: %s", f.Status, f.Reason)
	}
}

func TestACellTakesOneKindOfProfile(t *testing.T) {
	for _, pair := range [][2]string{{"autofdo", "pgo"}, {"autofdo", "cspgo"}, {"csspgo", "autofdo"}, {"csspgo", "pgo"}, {"csspgo", "cspgo"}} {
		if CheckFlags(&matrix.FlagSet{Stages: []matrix.StageWord{{Name: pair[0]}, {Name: pair[1]}}}) == nil {
			t.Errorf("%v was accepted", pair)
		}
	}
}
