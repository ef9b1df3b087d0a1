//go:build linux

package build

import (
	"slices"
	"testing"

	"github.com/optbench/optbench/results"
)

func TestOrderFollowsFirstCallsOfAllInputsAndChildren(t *testing.T) {
	t.Parallel()
	forEachCompiler(t, func(t *testing.T, cc string) {
		p := newProject(t, cc, interpreter)
		p.settings = "train: [$BIN 10, $BIN 10 second]"
		for _, flags := range []string{"-O2 +order", "-O2 +gold +order", "-O2 -static +order"} {
			got := functionsOf(
				t,
				p.expectLaidOut(flags, `5 of \d+ functions ran; 5 lie in first-call order`).Program.Path,
			)
			got = slices.DeleteFunc(got, func(name string) bool { return name == "never" })
			if want := []string{"main", "interpret", "dispatch", "in_child", "second_input"}; !slices.Equal(got, want) {
				t.Errorf("%s: functions lie in the order %v, want %v", flags, got, want)
			}
		}
	})
}

func TestOrderComposes(t *testing.T) {
	t.Parallel()
	forEachCompiler(t, func(t *testing.T, cc string) {
		p := newProject(t, cc, interpreter)
		lto := "+thinlto"
		if cc == "gcc" {
			lto = "+lto"
		}
		p.expectLaidOut("-O2 "+lto+" +order +strip", `3 of \d+ functions ran; 3 lie`)
		p.expectLaidOut("-O2 +lto +pgo +order", `3 of \d+ functions ran; 3 lie`)
		p.origin = withLibrary
		p.expectLaidOutOnce("-O2 +order", `4 of \d+ functions ran; 4 lie`)
	})
}

func TestOrderSurvivesAnIfuncInAStaticProgram(t *testing.T) {
	t.Parallel()
	p := newProject(t, "gcc", map[string]string{"main.c": printing(`static int seven(void) { return 7; }
		static void *resolve(void) { return seven; }
		int chosen(void) __attribute__((ifunc("resolve")));`, "chosen()")})
	p.expect("-O2 -static +order", "7", false)
}

func TestOrderNoticesThatItDidNotApply(t *testing.T) {
	t.Parallel()
	p := newProject(t, "./gcc", interpreter)
	p.write(
		map[string]string{
			"gcc": "#!/bin/sh\nexec gcc \"$@\" -fno-function-sections -fno-reorder-functions -fno-toplevel-reorder\n",
		},
	)
	p.settings = "train: [$BIN 10 second]"
	p.expectFailure("-O2 +order", results.Failed, "lie in order")
	p.settings = "train: ['true']"
	p.expectFailure("-O2 +order", results.Failed, "wrote no profile")
}
