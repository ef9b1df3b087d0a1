//go:build linux

package build

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/optbench/optbench/results"
)

// newIntelProject skips the test unless icx is on PATH. It is too large for `make tools`, so CI lacks it too.
func newIntelProject(t *testing.T) *fixture {
	if _, err := exec.LookPath("icx"); err != nil {
		t.Skip("icx is missing")
	}
	t.Parallel()
	return newProject(t, "icx", twoFiles)
}

func notesReorderedMath(p Product) bool {
	return slices.ContainsFunc(p.Notes, func(note string) bool { return strings.Contains(note, "reorder floating") })
}

func TestICXBuildsSources(t *testing.T) {
	p := newIntelProject(t)
	if !notesReorderedMath(p.expectEvidence("-O2 -ipo +pgo", "LLVM bitcode in all 2", "matched 3 of 3 functions")) {
		t.Error("the default arithmetic is not noted")
	}
	if precise := p.build("-O2 -fp-model=precise +strip"); precise.ReordersMath || notesReorderedMath(precise) {
		t.Error("precise arithmetic is noted")
	}
	p.expectFailure("-O2 +cspgo", results.Skipped, "icx cannot print its IR")
}

func TestICXBuildsAProjectWithItsOwnOptions(t *testing.T) {
	p := newIntelProject(t)
	p.write(map[string]string{"Makefile": "app:\n\ticx -O3 -ipo -xSSE4.2 -fp-model precise -c step.c\n" +
		"\ticx -O3 -ipo -c main.c\n\ticpx -ipo main.o step.o -o app\n"})
	p.origin = "build: make, binary: app"
	notes := strings.Join(p.expectEvidence("-O2 +pgo", "matched 3 of 3 functions").Notes, "\n")
	if !strings.Contains(notes, "arithmetic in 1 of 2 objects") || !strings.Contains(notes, "own -O3 -ipo") {
		t.Errorf("the notes are\n%s", notes)
	}
}

func TestICXRefusesAProfileThatIsNotTheProgramsOwn(t *testing.T) {
	p := newIntelProject(t)
	p.write(map[string]string{"empty.profdata": "", "junk.profdata": "junk\n", "other/x.c": printing("", "1")})
	p.sh("cd other && icx -O2 -fprofile-generate x.c && LLVM_PROFILE_FILE=x.profraw ./a.out")
	p.expectFailure("-O2 +pgo=empty.profdata", results.Failed, "empty")
	p.expectFailure("-O2 +pgo=junk.profdata", results.Failed, "pgo: ")
	p.expectFailure("-O2 +pgo=other", results.Failed, "matched 0 of")
}
